//! OpenDocument presentations, with slide numbers.
//!
//! The converter runs all slides together, so a page that holds only a divider is put before each.

use std::collections::HashSet;

use roxmltree::Node;

use super::{Navigator, Unit};
use crate::package::Package;
use crate::xml::{self, Splices};
use crate::{Error, Limits};

const CONTENT: &str = "content.xml";
const DRAWING: &str = "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0";
const TEXT: &str = "urn:oasis:names:tc:opendocument:xmlns:text:1.0";
/// Unicode sets this noncharacter aside for a program's own use.
const DIVIDER: char = '\u{FDD0}';

pub fn convert(bytes: &[u8], limits: &Limits, notes: &mut Vec<String>) -> Result<Navigator, Error> {
    let mut package = Package::open(bytes, limits)?;
    let source = package.text(CONTENT)?.replace(DIVIDER, "");
    let content = xml::parse(CONTENT, &source)?;
    let hiding_styles: HashSet<&str> = content
        .descendants()
        .filter(|node| xml::attribute(*node, "visibility") == Some("hidden"))
        .filter_map(|properties| xml::attribute(properties.parent()?, "name"))
        .collect();
    let pages: Vec<Node> = content.descendants().filter(|node| node.has_tag_name((DRAWING, "page"))).collect();
    let divider =
        format!("<d:page xmlns:d=\"{DRAWING}\" xmlns:t=\"{TEXT}\"><d:rect><t:p>{DIVIDER}</t:p></d:rect></d:page>");
    let mut splices = Splices::new(&source);
    pages.iter().rev().for_each(|page| splices.surround(*page, &divider, ""));
    package.set(CONTENT, splices.finish().0);

    let markdown = super::to_markdown(&package.to_bytes()?, anydoc::Format::Odp)?;
    let mut navigator = Navigator::paged(Unit::Slide, pages.len());
    for (index, (text, page)) in markdown.splitn(pages.len() + 1, DIVIDER).skip(1).zip(&pages).enumerate() {
        let is_hidden = xml::attribute(*page, "style-name").is_some_and(|style| hiding_styles.contains(style));
        navigator.push_page(index + 1, is_hidden.then_some("hidden"), text.trim());
    }
    notes.push(
        "Speaker notes are shown as quotations. Footers, charts and comments are not read in this format. Save the file as .pptx to see them, or to edit it."
            .to_owned(),
    );
    Ok(navigator)
}
