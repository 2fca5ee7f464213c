//! PowerPoint presentations: read as Markdown, and edited by splicing their XML.

mod body;
mod bullets;
mod comments;
mod deck;
mod edit;
mod graphics;
mod markup;
mod read;

pub use edit::{check_editable, edit};
pub use read::read;
