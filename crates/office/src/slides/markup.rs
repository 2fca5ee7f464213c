//! Walks and writes PresentationML. Elements are matched by local name, which Strict files share.

use roxmltree::Node;

use crate::xml;

pub trait Markup<'a>: Sized {
    fn name(self) -> &'a str;
    fn all(self, name: &'static str) -> impl Iterator<Item = Self>;
    fn child(self, name: &'static str) -> Option<Self>;
    /// Follows the first child of each name in turn.
    fn at(self, path: &[&'static str]) -> Option<Self>;
    fn below(self, name: &'static str) -> impl Iterator<Item = Self>;
    fn flag(self, attribute: &str) -> bool;
    fn count(self, attribute: &str) -> Option<usize>;
    /// An attribute that holds the id of a relationship.
    fn link(self, attribute: &str) -> Option<&'a str>;
}

impl<'a> Markup<'a> for Node<'a, 'a> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |node| node.name() == name)
    }

    fn child(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    fn at(self, path: &[&'static str]) -> Option<Self> {
        path.iter().try_fold(self, |node, name| node.child(name))
    }

    fn below(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    fn flag(self, attribute: &str) -> bool {
        matches!(self.attribute(attribute), Some("1" | "true"))
    }

    fn count(self, attribute: &str) -> Option<usize> {
        self.attribute(attribute)?.parse::<u32>().ok().map(|count| count as usize)
    }

    fn link(self, attribute: &str) -> Option<&'a str> {
        let mut attributes = self.attributes();
        attributes.find(|found| found.name() == attribute && found.namespace().is_some()).map(|found| found.value())
    }
}

/// The text of each paragraph under `node`, for parts that are only read.
pub fn paragraph_texts<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = String> {
    let piece = |inner: Node<'a, 'a>| match inner.name() {
        "t" => inner.text(),
        "br" => Some(" "),
        _ => None,
    };
    let texts = node.below("p").map(move |paragraph| paragraph.descendants().filter_map(piece).collect::<String>());
    texts.filter(|text| !text.trim().is_empty())
}

/// The prefix that the file gives this element, with its colon.
pub fn prefix(node: Node) -> String {
    let tag = xml::close_tag(node);
    tag[2..].rsplit_once(':').map(|(prefix, _)| format!("{prefix}:")).unwrap_or_default()
}

/// The element's attributes as written, without those named.
pub fn attributes_except(node: Node, names: &[&str]) -> String {
    let kept =
        node.attributes().filter(|attribute| attribute.namespace().is_none() && !names.contains(&attribute.name()));
    kept.map(|attribute| format!(" {}", &node.document().input_text()[attribute.range()])).collect()
}
