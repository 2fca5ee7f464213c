//! Text files: read unchanged, and edited without disturbing their encoding or line ends.

mod edit;
mod encoding;

use std::ops::Range;

pub use edit::edit;

use crate::excerpt::counted;
use crate::textmap::fold_lowercase;
use crate::{Error, Format, ReadOptions, Reading, View};
use encoding::TextFile;

pub fn check_editable(bytes: &[u8]) -> Result<(), Error> {
    TextFile::decode(bytes).check_round_trip()
}

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Reading, Error> {
    let file = TextFile::decode(bytes);
    let mut notes = file.notes();
    let outline = options.view == View::Outline;
    if !outline && !options.ids && options.range.is_none() && options.find.is_none() {
        return Ok(Reading::new(Format::Text, file.text, notes));
    }

    let lines = Lines::new(&file.text);
    let chosen = match &options.range {
        Some(range) => {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let last = if last.trim().is_empty() { &usize::MAX.to_string() } else { last };
            let last =
                last.trim().parse::<usize>().map_or(last.to_owned(), |number| number.min(lines.len()).to_string());
            lines.between(first, &last)?
        }
        None => 0..lines.len(),
    };
    let wanted = options.find.as_deref().map(fold_lowercase);
    let numbered = outline || options.ids || wanted.is_some();
    let shown: Vec<String> = chosen
        .map(|index| (index + 1, &file.text[lines.range(index)]))
        .filter(|(_, line)| match &wanted {
            Some(wanted) => fold_lowercase(line).contains(wanted),
            None => !outline || (line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')),
        })
        .map(|(number, line)| if numbered { format!("[{number}] {line}") } else { line.to_owned() })
        .collect();
    if shown.len() < lines.len() {
        let which = if outline && wanted.is_none() { " (the Markdown headings)" } else { "" };
        notes.push(format!(
            "Showing {} of {}{which}. A range such as \"10-20\" reads by line number.",
            shown.len(),
            counted(lines.len(), "line")
        ));
    }
    Ok(Reading::new(Format::Text, shown.concat(), notes))
}

/// Where each line starts, then where the text ends. A line includes its line end.
struct Lines(Vec<usize>);

impl Lines {
    fn new(text: &str) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|(offset, _)| !text[*offset..].starts_with("\r\n"));
        let mut bounds: Vec<usize> =
            [0].into_iter().chain(ends.map(|(offset, _)| offset + 1)).chain([text.len()]).collect();
        bounds.dedup();
        Self(bounds)
    }

    fn len(&self) -> usize {
        self.0.len() - 1
    }

    fn range(&self, index: usize) -> Range<usize> {
        self.bytes(index..index + 1)
    }

    fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.0[lines.start]..self.0[lines.end]
    }

    fn index_at(&self, offset: usize) -> usize {
        (self.0.partition_point(|start| *start <= offset) - 1).min(self.len().saturating_sub(1))
    }

    /// Grows a range of bytes to whole lines.
    fn covering(&self, range: Range<usize>) -> Range<usize> {
        let last = self.index_at(range.end.saturating_sub(1).max(range.start));
        self.bytes(self.index_at(range.start)..(last + 1).min(self.len()))
    }

    /// The indexes from one line number through another.
    fn between(&self, first: &str, last: &str) -> Result<Range<usize>, Error> {
        match (first.trim().parse::<usize>(), last.trim().parse::<usize>()) {
            (Ok(first), Ok(last)) if 1 <= first && first <= last && last <= self.len() => Ok(first - 1..last),
            _ => Err(Error::invalid(format!(
                "A text file is addressed by line number, and this one has {}. \"{first}\" through \"{last}\" is not among them.",
                counted(self.len(), "line")
            ))),
        }
    }
}
