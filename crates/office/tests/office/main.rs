//! The crate through its public API. Tests that need real files are ignored by default: run them
//! with `MS365_TEST_DATA=DIR cargo test -p office -- --ignored`, where `DIR/documents` holds the files.

mod comments;
mod comparing;
mod create;
mod detection;
mod fixture;
mod invariants;
mod oracle;
mod pictures;
mod properties;
mod reading;
mod replace;
mod review;
mod samples;
mod structure;
mod text_files;
