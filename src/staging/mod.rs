//! Turns files' bytes into text and edits them, on behalf of tools.

mod parser;
mod readings;
pub mod worker;

pub use self::{
    parser::{ParseError, Parser},
    readings::{ReadingKey, Readings},
};
