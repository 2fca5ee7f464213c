//! What a paragraph inherits from its style: its heading level and its numbering.

use std::collections::HashMap;

use crate::word::wml::{self, Node, Wml};

/// Ends a chain of styles that loops.
const MAX_CHAIN: usize = 32;

#[derive(Clone)]
pub struct Style {
    /// In lower case. Built-in styles have English names whatever the language of their ids.
    name: String,
    is_paragraph: bool,
    based_on: Option<String>,
    outline_level: Option<usize>,
    pub list: Option<usize>,
    list_level: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Styles {
    by_id: HashMap<String, Style>,
    default_paragraph: Option<String>,
}

pub struct ParagraphFormat<'a> {
    pub heading: Option<usize>,
    pub list: Option<usize>,
    pub list_level: Option<usize>,
    /// The style that the numbering comes from.
    pub list_style: Option<&'a str>,
}

impl Styles {
    pub fn parse(root: Node) -> Self {
        let mut styles = Self::default();
        for node in root.children().filter(|node| node.name() == "style") {
            let Some(id) = node.attr("styleId") else { continue };
            let properties = node.child("pPr");
            let numbering = properties.and_then(|properties| properties.child("numPr"));
            let style = Style {
                name: node.value("name").unwrap_or(id).to_lowercase(),
                is_paragraph: node.attr("type").is_none_or(|kind| kind == "paragraph"),
                based_on: node.value("basedOn").map(str::to_owned),
                outline_level: properties.and_then(|properties| properties.number("outlineLvl")),
                list: numbering.and_then(|numbering| numbering.number("numId")),
                list_level: numbering.and_then(|numbering| numbering.number("ilvl")),
            };
            if style.is_paragraph && node.attr("default").is_some_and(wml::is_on) {
                styles.default_paragraph = Some(id.to_owned());
            }
            styles.by_id.insert(id.to_owned(), style);
        }
        styles
    }

    pub fn get(&self, id: &str) -> Option<&Style> {
        self.by_id.get(id)
    }

    /// The id of the style with that name, or with that id.
    pub fn find(&self, name: &str) -> Option<&str> {
        let lowercase = name.to_lowercase();
        let named = self.by_id.iter().filter(|(_, style)| style.name == lowercase).map(|(id, _)| id).min();
        named.or_else(|| Some(self.by_id.get_key_value(name)?.0)).map(String::as_str)
    }

    pub fn find_paragraph_style(&self, name: &str) -> Option<&str> {
        self.find(name).filter(|id| self.by_id[*id].is_paragraph)
    }

    pub fn paragraph_style_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.by_id.values().filter(|style| style.is_paragraph).map(|style| style.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    pub fn format_of(&self, paragraph: Node) -> ParagraphFormat<'_> {
        let property = |name| wml::paragraph_property(paragraph, name);
        let style = property("pStyle").and_then(|style| style.attr("val")).or(self.default_paragraph.as_deref());
        let first = style.and_then(|id| self.by_id.get_key_value(id));
        let chain = || {
            std::iter::successors(first, |(_, style)| self.by_id.get_key_value(style.based_on.as_ref()?))
                .take(MAX_CHAIN)
        };

        let named_level = |name: &str| {
            if name == "title" { Some(0) } else { name.strip_prefix("heading ")?.parse::<usize>().ok()?.checked_sub(1) }
        };
        let own_level = property("outlineLvl").and_then(|level| level.attr("val")?.parse().ok());
        let outline_level = own_level
            .or_else(|| chain().find_map(|(_, style)| style.outline_level.or_else(|| named_level(&style.name))));
        let numbering = property("numPr");
        let listed = chain().find(|(_, style)| style.list.is_some());
        ParagraphFormat {
            heading: outline_level.filter(|level| *level < 9).map(|level| level + 1),
            list: numbering.and_then(|numbering| numbering.number("numId")).or_else(|| listed?.1.list),
            list_level: numbering
                .and_then(|numbering| numbering.number("ilvl"))
                .or_else(|| chain().find_map(|(_, style)| style.list_level)),
            list_style: listed.map(|(id, _)| id.as_str()),
        }
    }
}
