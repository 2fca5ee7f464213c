//! Writes the planned changes into one text. A paragraph or run that no change touches keeps its bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use roxmltree::Node;

use super::paragraphs::{self, Piece};
use crate::Error;
use crate::slides::body::{Body, Paragraph};
use crate::slides::markup::Markup;
use crate::textmap::PARAGRAPH_END;
use crate::xml::{self, Splices};

#[derive(Default)]
pub struct Rewrite {
    /// The passages that edits have quoted, by their start.
    claimed: BTreeMap<usize, usize>,
    hunks: Vec<(Range<usize>, String)>,
    /// New paragraphs, by the index of the one that they go before.
    inserted: BTreeMap<usize, String>,
    deleted: BTreeSet<usize>,
    pub changes_paragraph_count: bool,
}

/// A paragraph being put together, in the format of an old one.
struct Draft<'a> {
    model: Node<'a, 'a>,
    pieces: Vec<Piece<'a>>,
}

impl Rewrite {
    pub fn claim(&mut self, range: Range<usize>) -> Result<(), Error> {
        let previous = self.claimed.range(..range.end.max(range.start + 1)).next_back();
        if previous.is_some_and(|(start, end)| *end > range.start || *start == range.start) {
            return Err(Error::overlap());
        }
        self.claimed.insert(range.start, range.end);
        Ok(())
    }

    pub fn replace(&mut self, body: &Body, range: Range<usize>, text: &str) -> Result<(), Error> {
        let cuts = |offset: usize| {
            let span = body.map.span_at(offset).map(|index| &body.map.spans[index]);
            span.is_some_and(|span| span.range.start < offset && span.source.name() != "r")
        };
        if cuts(range.start) || cuts(range.end) {
            return Err(Error::invalid(
                "That would change part of an equation, or of a field that PowerPoint fills in, such as a date. Replace all of it, or none.",
            ));
        }
        let ends = |text: &str| text.matches(PARAGRAPH_END).count();
        self.changes_paragraph_count |= ends(text) != ends(&body.map.text[range.clone()]);
        self.hunks.push((range, text.to_owned()));
        Ok(())
    }

    pub fn insert(&mut self, before: usize, markup: &str) {
        self.changes_paragraph_count = true;
        self.inserted.entry(before).or_default().push_str(markup);
    }

    pub fn delete(&mut self, body: &Body, paragraphs: Range<usize>) -> Result<(), Error> {
        let (first, last) = (&body.paragraphs[paragraphs.start], &body.paragraphs[paragraphs.end - 1]);
        self.claim(first.text.start..last.text.end + PARAGRAPH_END.len_utf8())?;
        // An edit that takes the end of the paragraph before would join that one to these.
        if self.hunks.iter().any(|(range, _)| range.end == first.text.start && !range.is_empty()) {
            return Err(Error::overlap());
        }
        self.changes_paragraph_count = true;
        self.deleted.extend(paragraphs);
        Ok(())
    }

    pub fn apply(mut self, body: &Body, splices: &mut Splices) {
        self.hunks.sort_by_key(|(range, _)| (range.start, range.end));
        // An empty placeholder holds one empty paragraph, whose place the new ones take.
        if body.text().is_empty() && self.hunks.is_empty() && !self.inserted.is_empty() {
            self.deleted.insert(0);
        }
        let mut outputs = Vec::new();
        let mut open: Option<Draft> = None;
        for (index, paragraph) in body.paragraphs.iter().enumerate() {
            let mut output = self.inserted.remove(&index).unwrap_or_default();
            let first = self.hunks.partition_point(|(range, _)| range.end.max(range.start + 1) <= paragraph.text.start);
            let past = self.hunks.partition_point(|(range, _)| range.start <= paragraph.text.end);
            let hunks = &self.hunks[first.min(past)..past];
            if self.deleted.contains(&index) {
                output.extend(open.take().map(Draft::close));
            } else if hunks.is_empty() && open.is_none() {
                output += xml::source(paragraph.node);
            } else {
                open = rewrite_paragraph(body, paragraph, hunks, open, &mut output);
            }
            outputs.push(output);
        }
        if let Some(last) = outputs.last_mut() {
            last.extend(self.inserted.into_values());
        }
        if outputs.iter().all(String::is_empty) {
            outputs[0] = paragraphs::emptied(body, &body.paragraphs[0]);
        }
        for (paragraph, output) in body.paragraphs.iter().zip(outputs) {
            if output != xml::source(paragraph.node) {
                splices.replace(paragraph.node.range(), output);
            }
        }
    }
}

/// Returns the draft if a hunk takes the end of the paragraph, so that the next one continues it.
fn rewrite_paragraph<'a>(
    body: &Body<'a>,
    paragraph: &Paragraph<'a>,
    hunks: &[(Range<usize>, String)],
    open: Option<Draft<'a>>,
    output: &mut String,
) -> Option<Draft<'a>> {
    let fresh = || Draft { model: paragraph.node, pieces: Vec::new() };
    let mut draft = open.unwrap_or_else(fresh);
    let mut kept_from = paragraph.text.start;
    for (range, text) in hunks {
        if range.start >= paragraph.text.start {
            draft.keep(body, paragraph, kept_from..range.start);
            let format = paragraphs::format_at(body, paragraph, range);
            for (index, line) in text.split(PARAGRAPH_END).enumerate() {
                if index > 0 {
                    *output += &std::mem::replace(&mut draft, fresh()).close();
                }
                draft.write(format, line);
            }
        }
        kept_from = range.end;
    }
    if kept_from > paragraph.text.end {
        return Some(draft).filter(|draft| !draft.pieces.is_empty());
    }
    draft.keep(body, paragraph, kept_from..paragraph.text.end + 1);
    if draft.pieces.is_empty() && draft.model == paragraph.node {
        *output += &paragraphs::emptied(body, paragraph);
    } else {
        *output += &draft.close();
    }
    None
}

impl<'a> Draft<'a> {
    fn keep(&mut self, body: &Body<'a>, paragraph: &Paragraph, range: Range<usize>) {
        let spans = body.spans(paragraph);
        let first = spans.partition_point(|span| span.range.end < range.start);
        for span in spans[first..].iter().take_while(|span| span.range.start < range.end) {
            let kept = span.range.start.max(range.start)..span.range.end.min(range.end);
            if kept == span.range {
                self.pieces.push(Piece::Kept(span.source));
            } else if !kept.is_empty() {
                self.write(span.source.child("rPr"), &body.map.text[kept]);
            }
        }
    }

    fn write(&mut self, format: Option<Node<'a, 'a>>, text: &str) {
        match self.pieces.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Written(last, written)) if *last == format => written.push_str(text),
            _ => self.pieces.push(Piece::Written(format, text.to_owned())),
        }
    }

    fn close(self) -> String {
        paragraphs::with_pieces(self.model, &self.pieces)
    }
}
