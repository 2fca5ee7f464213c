//! Resolves ids such as `p12`, `t2` and `header1.p1`. They count positions and are never stored.

use std::ops::Range;

use super::Document;
use crate::Error;
use crate::excerpt::counted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Story,
    Paragraphs,
    Table(usize),
}

#[derive(Clone)]
pub struct Place {
    pub story: usize,
    pub target: Target,
    pub paragraphs: Range<usize>,
}

impl Document<'_> {
    /// `None` if `id` does not have the form of an id.
    pub fn place(&self, id: &str) -> Result<Option<Place>, Error> {
        let id = id.trim().trim_matches(['[', ']']).to_lowercase();
        let named = |label: &str| self.text_stories().find(|(_, story)| story.part.label == label);
        if let Some((index, story)) = named(&id) {
            return Ok(Some(Place { story: index, target: Target::Story, paragraphs: 0..story.shown_paragraphs }));
        }
        let (label, local) = id.split_once('.').unwrap_or(("body", &id));
        let Some((index, story)) = named(label) else { return Ok(None) };
        let position =
            |prefix: char| local.strip_prefix(prefix)?.parse::<usize>().ok().map(|number| number.wrapping_sub(1));
        let missing = |count, noun| {
            Error::invalid(format!(
                "There is no {id}: the {label} has {}. Read the document again with ids.",
                counted(count, noun)
            ))
        };
        let (target, paragraphs) = match (position('p'), position('t')) {
            (Some(paragraph), _) if paragraph < story.shown_paragraphs => {
                (Target::Paragraphs, paragraph..paragraph + 1)
            }
            (Some(_), _) => return Err(missing(story.shown_paragraphs, "paragraph")),
            (_, Some(table)) => (
                Target::Table(table),
                story.tables.get(table).ok_or_else(|| missing(story.tables.len(), "table"))?.paragraphs.clone(),
            ),
            _ => return Ok(None),
        };
        Ok(Some(Place { story: index, target, paragraphs }))
    }

    /// The place that one id names, or that runs from one id through another.
    pub fn place_through(&self, first: &str, last: Option<&str>) -> Result<Place, Error> {
        let resolve = |id: &str| {
            self.place(id)?.ok_or_else(|| Error::invalid(format!("\"{id}\" is not an id in this document. Read it with ids to see them: they look like p12, t2 or header1.p1.")))
        };
        let start = resolve(first)?;
        let Some(last) = last else { return Ok(start) };
        let end = resolve(last)?;
        if end.story != start.story || end.paragraphs.end <= start.paragraphs.start {
            return Err(Error::invalid(format!(
                "{last} does not come after {first} in the same part of the document."
            )));
        }
        Ok(Place { target: Target::Paragraphs, paragraphs: start.paragraphs.start..end.paragraphs.end, ..start })
    }
}
