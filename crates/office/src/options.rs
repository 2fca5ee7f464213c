//! What a caller asks of a read, and what comes back.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The most that a file may hold once unzipped.
    pub max_unpacked_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_unpacked_bytes: 1 << 30 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    /// Shows pending changes and comments.
    #[default]
    Markup,
    /// The text with pending changes accepted, without comments.
    Clean,
    /// Headings, with their ids and sizes.
    Outline,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    pub view: View,
    /// Word: a clause number, a heading, an id or two ids (`p12-p40`). Text: lines (`10-20`).
    /// A workbook: a sheet, cells or a defined name. Otherwise: pages, slides or a heading.
    pub range: Option<String>,
    /// Shows only the paragraphs or lines that hold this text, in any case.
    pub find: Option<String>,
    /// Shows the id of each paragraph and table, or the number of each line.
    pub ids: bool,
    /// Shows formulas in place of values, in formats that have them.
    pub formulas: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    Word,
    Spreadsheet,
    Slides,
    Pdf,
    /// Any other format, as Markdown that cannot be edited.
    Converted,
    Picture,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub format: Format,
    pub text: String,
    /// Sentences on what the text leaves out or what to know before editing it.
    pub notes: Vec<String>,
    pub picture: Option<Picture>,
}

impl Reading {
    pub(crate) fn new(format: Format, text: String, notes: Vec<String>) -> Self {
        Self { format, text, notes, picture: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    pub media_type: String,
    pub base64: String,
}
