//! A paragraph's properties, taken apart so that they can be put back in the order the schema sets.

use crate::word::wml::{self, Node, Wml};
use crate::xml::Splices;

#[derive(Clone, Default)]
pub struct Head {
    /// Style, numbering, spacing and the rest.
    pub properties: String,
    /// A tracked change of `properties`.
    pub change: String,
    pub mark: Mark,
}

/// What belongs to the end of the paragraph, and so goes to the last half when it is split.
#[derive(Clone, Default)]
pub struct Mark {
    pub inserted: String,
    pub deleted: String,
    /// Tracked moves, then the mark's character format.
    pub format: String,
    pub section: String,
}

impl Head {
    pub fn take(paragraph: Node, splices: &mut Splices) -> Self {
        let mut head = Self::default();
        for child in paragraph.child("pPr").iter().flat_map(Node::children).filter(Node::is_element) {
            match child.name() {
                "rPr" => head.mark.take_format(child, splices),
                "sectPr" => head.mark.section += &splices.take(child.range()),
                "pPrChange" => head.change += &splices.take(child.range()),
                _ => head.properties += &splices.take(child.range()),
            }
        }
        head
    }

    pub fn to_xml(&self) -> String {
        let Mark { inserted, deleted, format, section } = &self.mark;
        let mark = wml::element("rPr", &format!("{inserted}{deleted}{format}"));
        wml::element("pPr", &format!("{}{mark}{section}{}", self.properties, self.change))
    }
}

impl Mark {
    fn take_format(&mut self, properties: Node, splices: &mut Splices) {
        for child in properties.children().filter(Node::is_element) {
            let field = match child.name() {
                "ins" => &mut self.inserted,
                "del" => &mut self.deleted,
                _ => &mut self.format,
            };
            *field += &splices.take(child.range());
        }
    }
}
