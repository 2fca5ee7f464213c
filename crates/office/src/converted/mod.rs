//! Formats that are only read: each is converted to Markdown, then navigated the same way.

mod html;
mod legacy_slides;
mod mail;
mod navigate;
mod open_slides;
mod table;
mod visibility;

pub use navigate::{Navigator, Unit};
pub use table::markdown_table;

use anydoc::ConvertError;

use crate::{Error, Format, Limits, ReadOptions, Reading};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    LegacyWord,
    LegacyPowerPoint,
    OpenText,
    OpenSlides,
    Rtf,
    Html,
    Mail,
}

pub fn read(source: Source, bytes: &[u8], options: &ReadOptions, limits: &Limits) -> Result<Reading, Error> {
    if bytes.len() as u64 > limits.max_unpacked_bytes {
        return Err(Error::OverLimit(format!("it holds more than {} bytes", limits.max_unpacked_bytes)));
    }
    let mut notes = Vec::new();
    let navigator = match source {
        Source::LegacyWord => word_processing(bytes, anydoc::Format::Doc, &mut notes)?,
        Source::OpenText => word_processing(bytes, anydoc::Format::Odt, &mut notes)?,
        Source::Rtf if !closes_its_groups(bytes) => return Err(Error::Truncated),
        Source::Rtf => word_processing(bytes, anydoc::Format::Rtf, &mut notes)?,
        Source::LegacyPowerPoint => legacy_slides::convert(bytes, &mut notes)?,
        Source::OpenSlides => open_slides::convert(bytes, limits, &mut notes)?,
        Source::Html => Navigator::unpaged(&html::to_markdown(&html::decode(bytes, &mut notes), &mut notes)?),
        Source::Mail => Navigator::unpaged(&mail::to_markdown(bytes, &mut notes)?),
    };
    let text = navigator.show(options, &mut notes)?;
    Ok(Reading::new(Format::Converted, text, notes))
}

fn word_processing(bytes: &[u8], format: anydoc::Format, notes: &mut Vec<String>) -> Result<Navigator, Error> {
    notes.push(
        "Headers, footers, comments and the marks of pending changes are not read in this format. Save the file as .docx to see them, or to edit it."
            .to_owned(),
    );
    Ok(Navigator::unpaged(&to_markdown(bytes, format)?))
}

fn to_markdown(bytes: &[u8], format: anydoc::Format) -> Result<String, Error> {
    without_panic(|| anydoc::to_markdown_bytes(bytes, format))?.map_err(|error| match error {
        ConvertError::Encrypted => Error::Encrypted,
        ConvertError::ResourceLimit { detail, .. } => Error::OverLimit(detail),
        ConvertError::Unsupported(what) => Error::Unsupported(what),
        other => Error::damaged("its content", other),
    })
}

/// Runs another crate's parser, which may panic on a file that it did not foresee.
pub fn without_panic<T>(parse: impl FnOnce() -> T) -> Result<T, Error> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse))
        .map_err(|_| Error::damaged("its content", "the parser gave up"))
}

/// Rich Text is one group in braces, so a cut file leaves it open.
fn closes_its_groups(rtf: &[u8]) -> bool {
    let (mut depth, mut rest) = (0_usize, rtf);
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'{' => depth += 1,
            b'}' if depth <= 1 => return true,
            b'}' => depth -= 1,
            b'\\' => {
                // `\binN` is followed by a space and N raw bytes, which may look like braces.
                let raw = rest.strip_prefix(b"bin").and_then(|tail| {
                    let digits = tail.iter().take_while(|byte| byte.is_ascii_digit()).count();
                    str::from_utf8(&tail[..digits]).ok()?.parse::<usize>().ok()?.checked_add(digits + 4)
                });
                rest = rest.get(raw.unwrap_or(1)..).unwrap_or_default();
            }
            _ => {}
        }
    }
    // Some writers forget the last brace of a file that is whole.
    depth == 1 && rtf.trim_ascii_end().ends_with(b"}")
}
