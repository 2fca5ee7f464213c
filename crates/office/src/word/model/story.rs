//! One part's text with pending changes accepted, and the structure around it.
//!
//! The text runs: the main flow, then each text box, then the boxes' fallback copies, which are
//! never shown or searched but are edited in step.

use std::ops::Range;

use super::{Part, Role};
use crate::textmap::{Span, TextMap};
use crate::word::wml::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A `w:t`, which can be split.
    Text,
    /// Shows text but cannot be split: a tab, a break, a symbol, a word with a phonetic guide.
    Symbol,
    Equation,
    ParagraphMark,
    /// A field's delimiters and instruction.
    FieldCode,
    NoteReference,
    CommentStart,
    CommentEnd,
    CommentReference,
    /// A picture, a shape or anything else in a run that has no text.
    Object,
}

#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub node: Node<'a>,
    pub kind: Kind,
    pub paragraph: usize,
    pub inserted: Option<Node<'a>>,
    /// A deleted piece has no text in the map.
    pub deleted: Option<Node<'a>>,
    /// The innermost field that the piece belongs to.
    pub field: Option<usize>,
    pub hyperlink: Option<Node<'a>>,
}

pub struct Field {
    /// From its begin character through its end character.
    pub spans: Range<usize>,
    pub instruction: String,
    pub parent: Option<usize>,
}

pub struct Label {
    pub text: String,
    /// The `numId`.
    pub list: usize,
    pub level: usize,
    pub is_bullet: bool,
}

pub struct Paragraph<'a> {
    pub node: Node<'a>,
    /// The last span is the paragraph's mark.
    pub spans: Range<usize>,
    /// Without the mark.
    pub text: Range<usize>,
    pub label: Option<Label>,
    /// From 1 to 9.
    pub heading: Option<usize>,
    pub text_boxes: Vec<usize>,
}

pub enum Block<'a> {
    Paragraph(usize),
    Table(usize),
    /// A footnote, an endnote or a comment.
    Note(Node<'a>, Vec<Block<'a>>),
}

pub struct Table<'a> {
    pub node: Node<'a>,
    pub rows: Vec<Row<'a>>,
    pub paragraphs: Range<usize>,
}

pub struct Row<'a> {
    pub node: Node<'a>,
    pub cells: Vec<Cell<'a>>,
    pub paragraphs: Range<usize>,
    pub is_deleted: bool,
}

pub struct Cell<'a> {
    pub node: Node<'a>,
    /// The grid columns that it covers, from 0.
    pub columns: Range<usize>,
    /// Whether it is merged into the cell above.
    pub continues: bool,
    pub blocks: Vec<Block<'a>>,
    pub paragraphs: Range<usize>,
}

pub struct TextBox<'a> {
    pub node: Node<'a>,
    pub blocks: Vec<Block<'a>>,
    pub paragraphs: Range<usize>,
    /// The paragraphs of its fallback copy.
    pub copy: Option<Range<usize>>,
}

pub struct Story<'a> {
    pub part: &'a Part<'a>,
    pub map: TextMap<Piece<'a>>,
    pub blocks: Vec<Block<'a>>,
    pub paragraphs: Vec<Paragraph<'a>>,
    pub tables: Vec<Table<'a>>,
    pub text_boxes: Vec<TextBox<'a>>,
    pub fields: Vec<Field>,
    /// How many paragraphs come before the fallback copies.
    pub shown_paragraphs: usize,
}

impl<'a> Story<'a> {
    pub fn root(&self) -> Node<'a> {
        self.part.xml.root_element()
    }

    pub fn text(&self, paragraph: usize) -> &str {
        &self.map.text[self.paragraphs[paragraph].text.clone()]
    }

    pub fn spans(&self, paragraph: usize) -> &[Span<Piece<'a>>] {
        &self.map.spans[self.paragraphs[paragraph].spans.clone()]
    }

    pub fn mark(&self, paragraph: usize) -> &Span<Piece<'a>> {
        &self.map.spans[self.paragraphs[paragraph].spans.end - 1]
    }

    /// The text of some paragraphs, through the last one's mark.
    pub fn text_range(&self, paragraphs: &Range<usize>) -> Range<usize> {
        if paragraphs.is_empty() {
            return 0..0;
        }
        self.paragraphs[paragraphs.start].text.start..self.mark(paragraphs.end - 1).range.end
    }

    pub fn shown_text(&self) -> &str {
        &self.map.text[..self.text_range(&(0..self.shown_paragraphs)).end]
    }

    /// The paragraphs that a non-empty range of text touches.
    pub fn paragraphs_in(&self, range: &Range<usize>) -> Range<usize> {
        let at = |offset: usize| {
            self.paragraphs.partition_point(|paragraph| paragraph.text.start <= offset).saturating_sub(1)
        };
        at(range.start)..at(range.end.saturating_sub(1).max(range.start)) + 1
    }

    /// A field and those around it, from the inside out.
    pub fn fields_around(&self, field: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(field, |field| self.fields[*field].parent)
    }

    pub fn text_box_of(&self, paragraph: usize) -> Option<&TextBox<'a>> {
        let index = self.text_boxes.partition_point(|text_box| text_box.paragraphs.end <= paragraph);
        self.text_boxes.get(index).filter(|text_box| text_box.paragraphs.contains(&paragraph))
    }

    /// The paragraphs of the text box that `paragraph` is in, or else those of the main flow.
    pub fn flow_of(&self, paragraph: usize) -> Range<usize> {
        let main_end = self.text_boxes.first().map_or(self.shown_paragraphs, |text_box| text_box.paragraphs.start);
        self.text_box_of(paragraph).map_or(0..main_end, |text_box| text_box.paragraphs.clone())
    }

    /// The shown paragraphs that start within a range of the XML.
    pub fn paragraphs_at(&self, source: &Range<usize>) -> impl Iterator<Item = usize> {
        let main = &self.paragraphs[self.flow_of(0)];
        let count_before = |offset: usize| main.partition_point(|paragraph| paragraph.node.range().start < offset);
        let in_boxes = (main.len()..self.shown_paragraphs)
            .filter(|index| source.contains(&self.paragraphs[*index].node.range().start));
        (count_before(source.start)..count_before(source.end)).chain(in_boxes)
    }

    /// `p12` in the body, `header1.p2` elsewhere.
    pub fn id(&self, local: impl std::fmt::Display) -> String {
        if self.part.role == Role::Body { local.to_string() } else { format!("{}.{local}", self.part.label) }
    }

    pub fn paragraph_id(&self, paragraph: usize) -> String {
        self.id(format_args!("p{}", paragraph + 1))
    }

    pub fn table_id(&self, table: usize) -> String {
        self.id(format_args!("t{}", table + 1))
    }
}
