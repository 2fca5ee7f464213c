//! Reads and edits document bytes. No I/O.
