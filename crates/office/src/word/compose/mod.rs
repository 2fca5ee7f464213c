//! Writes new WordprocessingML from Markdown, in the styles of the document that receives it.

mod definitions;
mod markdown;
mod runs;

use std::collections::HashMap;

pub use definitions::Definitions;
pub use markdown::{Block, Inline, Role, parse};
pub use runs::RunFormat;

use super::model::LIST_LEVELS;
use super::wml::{self, Node, Wml};

/// The width of the text on an A4 or Letter page with one-inch margins, in twentieths of a point.
const TEXT_WIDTH: usize = 9000;

/// A paragraph to be placed. Whoever places it decides what its mark says.
#[derive(Clone, Default)]
pub struct NewParagraph {
    /// The content of `pPr` that comes before the mark's properties.
    pub properties: String,
    pub mark_format: String,
    pub runs: String,
}

#[derive(Clone)]
pub enum NewBlock {
    Paragraph(NewParagraph),
    Table { properties: String, rows: Vec<NewRow> },
}

#[derive(Clone)]
pub struct NewRow {
    /// A whole `tblPrEx`, or nothing.
    pub exceptions: String,
    pub properties: String,
    /// The content of each `tcPr`, and the cell's paragraph.
    pub cells: Vec<(String, NewParagraph)>,
}

/// Gives the attributes of a fresh tracked insertion, or nothing for content that is not tracked.
pub type Tracker<'t> = &'t dyn Fn() -> Option<String>;

fn inserted_marker(tracker: Tracker) -> String {
    tracker().map(|attributes| format!("<w:ins{attributes}/>")).unwrap_or_default()
}

impl NewParagraph {
    pub fn content(&self, tracker: Tracker) -> String {
        match tracker().filter(|_| !self.runs.is_empty()) {
            Some(attributes) => format!("<w:ins{attributes}>{}</w:ins>", self.runs),
            None => self.runs.clone(),
        }
    }

    pub fn to_xml(&self, tracker: Tracker) -> String {
        let mark = wml::element("rPr", &(inserted_marker(tracker) + &self.mark_format));
        format!("<w:p>{}{}</w:p>", wml::element("pPr", &format!("{}{mark}", self.properties)), self.content(tracker))
    }
}

impl NewRow {
    pub fn to_xml(&self, tracker: Tracker) -> String {
        let properties = wml::element("trPr", &format!("{}{}", self.properties, inserted_marker(tracker)));
        let cells = self.cells.iter().map(|(properties, paragraph)| {
            format!("<w:tc>{}{}</w:tc>", wml::element("tcPr", properties), paragraph.to_xml(tracker))
        });
        format!("<w:tr>{}{properties}{}</w:tr>", self.exceptions, cells.collect::<String>())
    }
}

impl NewBlock {
    pub fn is_table(&self) -> bool {
        matches!(self, NewBlock::Table { .. })
    }

    pub fn to_xml(&self, tracker: Tracker) -> String {
        match self {
            NewBlock::Paragraph(paragraph) => paragraph.to_xml(tracker),
            NewBlock::Table { properties, rows } => {
                format!("<w:tbl>{properties}{}</w:tbl>", rows.iter().map(|row| row.to_xml(tracker)).collect::<String>())
            }
        }
    }
}

/// The look of an existing paragraph, for a new one to copy.
#[derive(Clone, Default)]
pub struct Look<'a> {
    pub paragraph: Option<Node<'a>>,
    pub run: RunFormat,
}

impl Look<'_> {
    pub fn write(&self, inlines: &[Inline], definitions: &mut Definitions) -> NewParagraph {
        let properties = self.paragraph.and_then(|paragraph| paragraph.child("pPr"));
        NewParagraph {
            properties: wml::copied_properties(properties, &["rPr", "sectPr", "pageBreakBefore", "framePr"]),
            mark_format: wml::copied_properties(
                properties.and_then(|properties| properties.child("rPr")),
                &["vanish", "specVanish"],
            ),
            runs: self.run.write_inlines(inlines, definitions),
        }
    }
}

/// An existing list item, whose list new items of the same kind join.
pub struct ListItem<'a> {
    pub look: Look<'a>,
    pub list: usize,
    pub level: usize,
    pub is_bullet: bool,
}

/// What new content takes from the place where it goes.
#[derive(Default)]
pub struct Surroundings<'a> {
    pub body: Look<'a>,
    pub list_item: Option<ListItem<'a>>,
    /// An existing heading of each level, which may be numbered apart from its style.
    pub headings: HashMap<usize, Look<'a>>,
    /// A style id that the caller chose for plain paragraphs.
    pub style: Option<String>,
}

pub fn compose(blocks: &[Block], around: &Surroundings, definitions: &mut Definitions) -> Vec<NewBlock> {
    let mut lists = HashMap::new();
    let mut composed: Vec<NewBlock> = Vec::new();
    for block in blocks {
        // Word joins two tables that touch.
        if matches!(block, Block::Table(_)) && composed.last().is_some_and(NewBlock::is_table) {
            composed.push(NewBlock::Paragraph(NewParagraph::default()));
        }
        composed.push(match block {
            Block::Paragraph(role, inlines) => {
                NewBlock::Paragraph(paragraph(*role, inlines, around, &mut lists, definitions))
            }
            Block::Table(rows) => table(rows, &around.body.run, definitions),
        });
    }
    composed
}

fn style_reference(id: &str) -> String {
    format!("<w:pStyle w:val=\"{}\"/>", crate::xml::escape(id))
}

fn paragraph(
    role: Role,
    inlines: &[Inline],
    around: &Surroundings,
    lists: &mut HashMap<usize, usize>,
    definitions: &mut Definitions,
) -> NewParagraph {
    let styled = |id: String, definitions: &mut Definitions| NewParagraph {
        properties: style_reference(&id),
        ..Look::default().write(inlines, definitions)
    };
    let numbered = |list: usize, level: usize| {
        format!("<w:numPr><w:ilvl w:val=\"{}\"/><w:numId w:val=\"{list}\"/></w:numPr>", level.min(LIST_LEVELS - 1))
    };
    match role {
        Role::Body => match &around.style {
            Some(id) => styled(id.clone(), definitions),
            None => around.body.write(inlines, definitions),
        },
        Role::Heading(level) => match around.headings.get(&level) {
            Some(look) => look.write(inlines, definitions),
            None => styled(definitions.heading_style(level), definitions),
        },
        Role::Quote => styled(definitions.quote_style(), definitions),
        Role::Code => styled(definitions.code_style(), definitions),
        Role::Rule => NewParagraph {
            properties: "<w:pBdr><w:bottom w:val=\"single\" w:sz=\"6\" w:space=\"1\" w:color=\"auto\"/></w:pBdr>"
                .to_owned(),
            ..NewParagraph::default()
        },
        Role::Continuation => NewParagraph {
            properties: style_reference(&definitions.list_style()),
            runs: around.body.run.write_inlines(inlines, definitions),
            ..NewParagraph::default()
        },
        Role::Item { list, start, depth } => {
            match around.list_item.as_ref().filter(|item| item.is_bullet == start.is_none()) {
                Some(item) if depth == 0 => item.look.write(inlines, definitions),
                Some(item) => {
                    let style = item
                        .look
                        .paragraph
                        .and_then(|paragraph| wml::paragraph_property(paragraph, "pStyle"))
                        .map(crate::xml::source);
                    NewParagraph {
                        properties: format!("{}{}", style.unwrap_or_default(), numbered(item.list, item.level + depth)),
                        ..item.look.write(inlines, definitions)
                    }
                }
                None => {
                    let list = *lists.entry(list).or_insert_with(|| definitions.new_list(start));
                    let style = around.style.clone().unwrap_or_else(|| definitions.list_style());
                    NewParagraph {
                        properties: style_reference(&style) + &numbered(list, depth),
                        runs: around.body.run.write_inlines(inlines, definitions),
                        ..NewParagraph::default()
                    }
                }
            }
        }
    }
}

fn table(rows: &[Vec<Vec<Inline>>], format: &RunFormat, definitions: &mut Definitions) -> NewBlock {
    let columns = rows.first().map_or(1, Vec::len).max(1);
    let width = TEXT_WIDTH / columns;
    let grid = format!("<w:gridCol w:w=\"{width}\"/>").repeat(columns);
    let style = crate::xml::escape(&definitions.table_style());
    let properties = format!(
        "<w:tblPr><w:tblStyle w:val=\"{style}\"/><w:tblW w:w=\"0\" w:type=\"auto\"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
    );
    let header_format = format.clone().with("b", "<w:b/>");
    let row = |(index, cells): (usize, &Vec<Vec<Inline>>)| {
        let format = if index == 0 { &header_format } else { format };
        let cell = |inlines: &Vec<Inline>| {
            let paragraph =
                NewParagraph { runs: format.write_inlines(inlines, definitions), ..NewParagraph::default() };
            (format!("<w:tcW w:w=\"{width}\" w:type=\"dxa\"/>"), paragraph)
        };
        NewRow {
            exceptions: String::new(),
            properties: if index == 0 { "<w:tblHeader/>" } else { "" }.to_owned(),
            cells: cells.iter().map(cell).collect(),
        }
    };
    NewBlock::Table { properties, rows: rows.iter().enumerate().map(row).collect() }
}
