//! Turns files' bytes into text and edits them, on behalf of tools.

mod memory;
mod parser;
mod readings;
pub mod worker;

pub use self::{
    memory::Memory,
    parser::{ParseError, Parser},
    readings::{ReadingKey, Readings},
};
