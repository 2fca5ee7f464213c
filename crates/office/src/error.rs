//! Every refusal, worded for the person in the chat: the cause, then what to do next.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// A place in a document, offered when `find` matched nothing or too much.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub id: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    #[error(
        "The file is encrypted with a password. Open it in its own application, remove the password or save a copy without one, and try again."
    )]
    Encrypted,
    #[error(
        "The file is rights-managed (encrypted by a sensitivity label or IRM), so only Office can open it. Ask its owner for a copy without that protection."
    )]
    RightsManaged,
    #[error(
        "The file is digitally signed, and any edit would void the signature. It can still be read. To change it, remove the signature in Office or work on an unsigned copy."
    )]
    Signed,
    #[error("The document is protected: {0}. It can still be read. Ask its owner to lift the protection in Office.")]
    Protected(String),
    #[error(
        "The file is truncated: its end is missing, as after an interrupted upload. Upload it again or restore an earlier version."
    )]
    Truncated,
    #[error(
        "The file is empty: its upload never finished, or it was never saved. Upload it again or restore an earlier version."
    )]
    Empty,
    #[error(
        "The PDF has no text layer: its pages are scans or drawings, and text in pictures is not read. Run text recognition (OCR) on it, or ask for the document that it was made from."
    )]
    Scanned,
    #[error("The file is damaged: {0}. Open and repair it in Office, or restore an earlier version.")]
    Damaged(String),
    #[error("The file is misnamed: it ends in .{extension} but holds {content}. Rename it to match its content.")]
    Misnamed { extension: String, content: String },
    #[error(
        "The file holds {0}, which is not supported. Save it as .docx or as UTF-8 text, or open it in its own application."
    )]
    Unsupported(String),
    #[error(
        "The file is {0}, which can be read but not edited. Only .docx, .xlsx, .pptx and text files can be edited."
    )]
    ReadOnly(String),
    /// Whoever holds the file can have Microsoft convert it to PDF.
    #[error("The file is {0}, which can be read only once it is converted to PDF.")]
    NeedsConversion(String),
    #[error("The file is over a limit: {0}. Split it into smaller files, or open it in Office.")]
    OverLimit(String),
    #[error(
        "The text \"{find}\" was not found. Copy `find` from the document as it reads with pending changes accepted.{}",
        list(" The nearest passages:", nearest)
    )]
    NotFound { find: String, nearest: Vec<Passage> },
    #[error("The text \"{find}\" occurs {count} times. Quote more of the passage, or give `in`, `occurrence` or `all`.{}", list(&format!(" The first {}:", candidates.len()), candidates))]
    Ambiguous { find: String, count: usize, candidates: Vec<Passage> },
    /// The request is wrong, or asks for something that cannot be done safely at that place.
    #[error("{0}")]
    Invalid(String),
    #[error(
        "The edit was dropped because the result failed a safety check ({0}). The file is as it was. Try a smaller edit, or make this one in Office."
    )]
    CheckFailed(String),
    #[error("Edit {number} failed, so none was applied. {cause}")]
    InEdit { number: usize, cause: Box<Error> },
}

impl Error {
    /// The error itself, without the number of the edit that met it.
    pub fn root(&self) -> &Error {
        match self {
            Error::InEdit { cause, .. } => cause,
            other => other,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Error::Invalid(message.into())
    }

    pub(crate) fn damaged(part: &str, cause: impl Display) -> Self {
        Error::Damaged(format!("{part} cannot be read ({cause})"))
    }

    /// An error in reading back our own output is our fault, and not damage in the person's file.
    pub(crate) fn in_own_output(self) -> Self {
        match self {
            Error::Damaged(cause) => Error::CheckFailed(cause),
            other => other,
        }
    }

    pub(crate) fn overlap() -> Self {
        Error::invalid("It overlaps another edit in the batch. Combine the two, or send them in separate calls.")
    }

    pub(crate) fn in_edit(self, index: usize, batch_size: usize) -> Self {
        if batch_size == 1 {
            return self;
        }
        Error::InEdit { number: index + 1, cause: Box::new(self) }
    }
}

fn list(heading: &str, passages: &[Passage]) -> String {
    if passages.is_empty() {
        return String::new();
    }
    let lines = passages
        .iter()
        .enumerate()
        .map(|(index, passage)| format!("\n{}. [{}] {}", index + 1, passage.id, passage.text));
    heading.to_owned() + &lines.collect::<String>()
}
