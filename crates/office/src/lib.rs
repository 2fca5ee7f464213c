//! Reads office documents as text and edits them in place. Bytes in, bytes out: no I/O and no clock.
//!
//! Each format is a module with `read` and `edit`, chosen here by what `detect` finds in the bytes.
//! The formats share `package` (zip containers), `xml` (parsing and splicing) and `textmap`
//! (finding a passage and working out the smallest change to it).

mod detect;
mod edit;
mod error;
mod excerpt;
mod options;
mod package;
mod text;
mod textmap;
mod word;
mod xml;

pub use edit::{Change, Edit, EditOptions, Edited, Op, Position, edit_schema};
pub use error::{Error, Passage};
pub use options::{Format, Limits, ReadOptions, Reading, View};

use detect::Content;

/// Reads a Word document as Markdown, or a text file as it is.
pub fn read(name: &str, bytes: &[u8], options: &ReadOptions, limits: &Limits) -> Result<Reading, Error> {
    let detected = detect::detect(name, bytes, limits)?;
    let mut reading = match detected.content {
        Content::Text => text::read(bytes, options)?,
        Content::Word(package) => word::read(&package, options)?,
    };
    reading.notes.extend(detected.wrong_name.as_ref().map(Error::to_string));
    Ok(reading)
}

/// Applies every edit or none. A batch that changes nothing returns the bytes it was given.
pub fn edit(name: &str, bytes: &[u8], edits: &[Edit], options: &EditOptions, limits: &Limits) -> Result<Edited, Error> {
    let content = detect::detect(name, bytes, limits)?.rightly_named()?;
    if edits.is_empty() {
        return Err(Error::invalid("No edits were given. Send at least one."));
    }
    for (index, edit) in edits.iter().enumerate() {
        edit.check_fields().map_err(|error| error.in_edit(index, edits.len()))?;
    }
    match content {
        Content::Text => text::edit(bytes, edits),
        Content::Word(package) => word::edit(package, edits, options),
    }
}

/// Says why a file cannot be edited, before anyone checks it out.
pub fn check_editable(name: &str, bytes: &[u8], limits: &Limits) -> Result<(), Error> {
    match detect::detect(name, bytes, limits)?.rightly_named()? {
        Content::Text => text::check_editable(bytes),
        Content::Word(package) => word::check_editable(&package),
    }
}

/// Makes a .docx from Markdown. A template (.docx or .dotx) gives its styles, page setup, headers
/// and footers, and its text is left out. Nothing is tracked; `options` names the author.
pub fn create_word(
    markdown: &str,
    template: Option<&[u8]>,
    options: &EditOptions,
    limits: &Limits,
) -> Result<Vec<u8>, Error> {
    match template.map(|bytes| detect::detect("", bytes, limits)).transpose()?.map(|detected| detected.content) {
        None | Some(Content::Word(_)) => word::create(markdown, template, options, limits),
        Some(_) => Err(Error::invalid("The template is not a Word file. Use a .docx or .dotx.")),
    }
}
