//! Builds a story from its XML. Recursion follows the XML, whose depth the parser has bounded.

use super::characters::{equation_text, text_of};
use super::numbering::Counters;
use super::story::{Block, Cell, Field, Kind, Paragraph, Piece, Row, Story, Table, TextBox};
use super::{Part, Parts};
use crate::textmap::{PARAGRAPH_END, TextMap};
use crate::word::wml::{self, Node, Wml};

/// Word allows 63. The cap keeps a damaged span from making a huge table.
const MAX_COLUMN_SPAN: usize = 64;
/// Word allows 20 levels. Fields that are never closed would otherwise nest without end.
const MAX_FIELD_DEPTH: usize = 64;

#[derive(Clone, Copy, Default)]
struct Context<'a> {
    inserted: Option<Node<'a>>,
    deleted: Option<Node<'a>>,
    hyperlink: Option<Node<'a>>,
}

impl<'a> Context<'a> {
    fn revised_by(mut self, revisions: impl Iterator<Item = Node<'a>>) -> Self {
        for node in revisions {
            if wml::is_insertion(node) {
                self.inserted = Some(node);
            } else if wml::is_deletion(node) {
                self.deleted = Some(node);
            }
        }
        self
    }

    fn within(self, properties: Option<Node<'a>>) -> Self {
        self.revised_by(properties.into_iter().flat_map(|properties| properties.children()))
    }
}

struct OpenField {
    index: usize,
    in_instruction: bool,
}

struct Builder<'a> {
    story: Story<'a>,
    parts: &'a Parts<'a>,
    counters: Counters,
    open_fields: Vec<OpenField>,
    /// Text boxes met so far, which are read once the main flow is done.
    found_boxes: Vec<(Node<'a>, Context<'a>)>,
}

pub fn build<'a>(part: &'a Part<'a>, parts: &'a Parts<'a>) -> Story<'a> {
    let story = Story {
        part,
        map: TextMap::default(),
        blocks: Vec::new(),
        paragraphs: Vec::new(),
        tables: Vec::new(),
        text_boxes: Vec::new(),
        fields: Vec::new(),
        shown_paragraphs: 0,
    };
    let mut builder =
        Builder { story, parts, counters: Counters::default(), open_fields: Vec::new(), found_boxes: Vec::new() };
    builder.story.blocks = builder.container(part.xml.root_element(), Context::default());
    while let Some(&(node, context)) = builder.found_boxes.get(builder.story.text_boxes.len()) {
        builder.open_fields.clear();
        let first = builder.story.paragraphs.len();
        let blocks = builder.container(node, context);
        let paragraphs = first..builder.story.paragraphs.len();
        builder.story.text_boxes.push(TextBox { node, blocks, paragraphs, copy: None });
    }
    builder.story.shown_paragraphs = builder.story.paragraphs.len();
    let shown_tables = builder.story.tables.len();
    for index in 0..builder.story.text_boxes.len() {
        if let Some(copy) = fallback_copy(builder.story.text_boxes[index].node) {
            builder.open_fields.clear();
            let first = builder.story.paragraphs.len();
            builder.container(copy, builder.found_boxes[index].1);
            builder.story.text_boxes[index].copy = Some(first..builder.story.paragraphs.len());
        }
    }
    builder.story.tables.truncate(shown_tables);
    builder.story
}

fn fallback_copy(text_box: Node) -> Option<Node> {
    let choice = text_box.ancestors().find(|ancestor| ancestor.is_compatibility("Choice"))?;
    let fallback = choice.next_siblings().find(|sibling| sibling.is_compatibility("Fallback"))?;
    let is_box = |node: &Node| node.name() == "txbxContent";
    let position = choice.descendants().filter(is_box).position(|node| node == text_box)?;
    fallback.descendants().filter(is_box).nth(position)
}

/// Only the first of the alternatives in `mc:AlternateContent` is read.
fn is_later_alternative(node: Node) -> bool {
    (node.is_compatibility("Fallback") || node.is_compatibility("Choice")) && node.prev_sibling_element().is_some()
}

impl<'a> Builder<'a> {
    fn container(&mut self, node: Node<'a>, context: Context<'a>) -> Vec<Block<'a>> {
        let mut blocks = Vec::new();
        self.story.map.push_barrier();
        self.blocks(node, context, &mut blocks);
        self.story.map.push_barrier();
        blocks
    }

    fn blocks(&mut self, parent: Node<'a>, context: Context<'a>, blocks: &mut Vec<Block<'a>>) {
        for node in parent.children().filter(|node| node.is_element() && !is_later_alternative(*node)) {
            match node.name() {
                "p" => blocks.push(self.paragraph(node, context)),
                "tbl" => blocks.push(self.table(node, context)),
                "footnote" | "endnote" | "comment" => {
                    if node.attr("type").is_none_or(|kind| kind == "normal") {
                        blocks.push(Block::Note(node, self.container(node, context)));
                    }
                }
                "sdtPr" | "tcPr" | "sectPr" => {}
                _ => self.blocks(node, context.revised_by([node].into_iter()), blocks),
            }
        }
    }

    fn table(&mut self, node: Node<'a>, context: Context<'a>) -> Block<'a> {
        let index = self.story.tables.len();
        let first = self.story.paragraphs.len();
        self.story.tables.push(Table { node, rows: Vec::new(), paragraphs: first..first });
        let rows = wml::members(node, "tr").into_iter().map(|row| self.row(row, context)).collect();
        self.story.tables[index] = Table { node, rows, paragraphs: first..self.story.paragraphs.len() };
        Block::Table(index)
    }

    fn row(&mut self, node: Node<'a>, context: Context<'a>) -> Row<'a> {
        let properties = node.child("trPr");
        let context = context.within(properties);
        let first = self.story.paragraphs.len();
        let mut column = properties.and_then(|row| row.number("gridBefore")).unwrap_or(0).min(MAX_COLUMN_SPAN);
        let mut cells = Vec::new();
        for node in wml::members(node, "tc") {
            let properties = node.child("tcPr");
            let width = properties.and_then(|cell| cell.number("gridSpan")).unwrap_or(1).clamp(1, MAX_COLUMN_SPAN);
            let continues = properties
                .and_then(|cell| cell.child("vMerge"))
                .is_some_and(|merge| merge.attr("val") != Some("restart"));
            let first = self.story.paragraphs.len();
            let blocks = self.container(node, context.within(properties));
            cells.push(Cell {
                node,
                columns: column..column + width,
                continues,
                blocks,
                paragraphs: first..self.story.paragraphs.len(),
            });
            column += width;
        }
        Row { node, cells, paragraphs: first..self.story.paragraphs.len(), is_deleted: context.deleted.is_some() }
    }

    fn paragraph(&mut self, node: Node<'a>, context: Context<'a>) -> Block<'a> {
        let (first_span, start, first_box) =
            (self.story.map.spans.len(), self.story.map.text.len(), self.found_boxes.len());
        self.inlines(node, context);
        let text = start..self.story.map.text.len();
        let mark = context.revised_by(wml::mark_revisions(node));
        self.push(node, Kind::ParagraphMark, PARAGRAPH_END.encode_utf8(&mut [0; 4]), mark);

        let format = self.parts.styles.format_of(node);
        let label =
            if mark.deleted.is_none() { self.parts.numbering.next_label(&format, &mut self.counters) } else { None };
        let spans = first_span..self.story.map.spans.len();
        let text_boxes = (first_box..self.found_boxes.len()).collect();
        self.story.paragraphs.push(Paragraph { node, spans, text, label, heading: format.heading, text_boxes });
        Block::Paragraph(self.story.paragraphs.len() - 1)
    }

    fn inlines(&mut self, parent: Node<'a>, context: Context<'a>) {
        for node in parent.children().filter(|node| node.is_element() && !is_later_alternative(*node)) {
            match node.name() {
                "r" => node.children().filter(Node::is_element).for_each(|child| self.run_child(child, context)),
                "pPr" | "sdtPr" | "sdtEndPr" => {}
                "commentRangeStart" => self.push(node, Kind::CommentStart, "", context),
                "commentRangeEnd" => self.push(node, Kind::CommentEnd, "", context),
                "hyperlink" => self.inlines(node, Context { hyperlink: Some(node), ..context }),
                "" if node.tag_name().name() == "oMath" => {
                    self.push(node, Kind::Equation, &equation_text(node), context)
                }
                _ => self.inlines(node, context.revised_by([node].into_iter())),
            }
        }
    }

    fn run_child(&mut self, node: Node<'a>, context: Context<'a>) {
        let kind = match node.name() {
            "rPr" => return,
            "fldChar" => return self.field_character(node, context),
            "instrText" | "delInstrText" => {
                if let Some(open) = self.open_fields.last().filter(|_| context.deleted.is_none()) {
                    self.story.fields[open.index].instruction += node.text().unwrap_or_default();
                }
                Kind::FieldCode
            }
            "commentReference" => Kind::CommentReference,
            _ if self.open_fields.iter().any(|open| open.in_instruction) => Kind::FieldCode,
            "footnoteReference" | "endnoteReference" => Kind::NoteReference,
            "t" | "delText" => return self.push(node, Kind::Text, &text_of(node), context),
            _ => {
                self.find_text_boxes(node, context);
                let text = text_of(node);
                return self.push(node, if text.is_empty() { Kind::Object } else { Kind::Symbol }, &text, context);
            }
        };
        self.push(node, kind, "", context);
    }

    fn field_character(&mut self, node: Node<'a>, context: Context<'a>) {
        let step = node.attr("fldCharType");
        let position = self.story.map.spans.len();
        if step == Some("begin") && self.open_fields.len() < MAX_FIELD_DEPTH {
            let parent = self.open_fields.last().map(|open| open.index);
            self.open_fields.push(OpenField { index: self.story.fields.len(), in_instruction: true });
            self.story.fields.push(Field { spans: position..position + 1, instruction: String::new(), parent });
        }
        self.push(node, Kind::FieldCode, "", context);
        match (step, self.open_fields.last_mut()) {
            (Some("separate"), Some(open)) => open.in_instruction = false,
            (Some("end"), Some(_)) => drop(self.open_fields.pop()),
            _ => {}
        }
    }

    fn find_text_boxes(&mut self, parent: Node<'a>, context: Context<'a>) {
        for node in parent.children().filter(|node| !is_later_alternative(*node)) {
            if node.name() == "txbxContent" {
                self.found_boxes.push((node, Context { deleted: context.deleted, ..Context::default() }));
            } else {
                self.find_text_boxes(node, context);
            }
        }
    }

    fn push(&mut self, node: Node<'a>, kind: Kind, text: &str, context: Context<'a>) {
        let Context { inserted, deleted, hyperlink } = context;
        let field = self.open_fields.last().map(|open| open.index);
        let piece = Piece { node, kind, paragraph: self.story.paragraphs.len(), inserted, deleted, field, hyperlink };
        self.story.map.push(if deleted.is_some() { "" } else { text }, piece);
        for open in &self.open_fields {
            self.story.fields[open.index].spans.end = self.story.map.spans.len();
        }
    }
}
