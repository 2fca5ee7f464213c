//! A Word package as stories (body, headers, footers, notes, comments), each with its text map.

mod address;
mod characters;
mod comments;
mod number_format;
mod numbering;
mod revisions;
mod story;
mod styles;
mod walk;

use std::collections::HashMap;

pub use address::{Place, Target};
pub use characters::{equation_text, text_of};
pub use comments::{Comment, comments};
pub use numbering::{LEVELS as LIST_LEVELS, Numbering};
pub use revisions::Revisions;
pub use story::{Block, Kind, Piece, Row, Story};
pub use styles::Styles;

use super::wml::{self, Node, Wml};
use crate::Error;
use crate::package::Package;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Body,
    Header,
    Footer,
    Footnotes,
    Endnotes,
    Comments,
}

pub struct Part<'p> {
    pub name: String,
    pub role: Role,
    /// How ids name the story: `body`, `header2`, `footnotes`.
    pub label: String,
    /// The id by which the body refers to this part.
    pub relationship: String,
    /// Relationship ids and their targets.
    pub links: HashMap<String, String>,
    pub xml: roxmltree::Document<'p>,
}

/// The parsed XML, which a [`Document`] borrows.
pub struct Parts<'p> {
    /// The body comes first.
    pub stories: Vec<Part<'p>>,
    pub styles: Styles,
    pub numbering: Numbering,
    pub comment_threads: Option<roxmltree::Document<'p>>,
}

pub fn main_part(package: &Package) -> Result<String, Error> {
    package.main_part()?.ok_or_else(|| Error::Damaged("it has no main part".to_owned()))
}

impl<'p> Parts<'p> {
    pub fn load(package: &'p Package) -> Result<Self, Error> {
        let main = main_part(package)?;
        let load = |name: &str, role, label: String, relationship: &str| -> Result<Part<'p>, Error> {
            let links = package.relationships(name)?.into_iter().map(|link| (link.id, link.target)).collect();
            Ok(Part {
                name: name.to_owned(),
                role,
                label,
                relationship: relationship.to_owned(),
                links,
                xml: package.xml(name)?,
            })
        };
        let mut stories = vec![load(&main, Role::Body, "body".to_owned(), "")?];
        if stories[0].xml.root_element().child("body").is_none() {
            return Err(Error::Damaged(format!("{main} has no body")));
        }
        let mut links = package.relationships(&main)?;
        links.sort_by(|a, b| (a.target.len(), &a.target).cmp(&(b.target.len(), &b.target)));
        links.dedup_by(|a, b| a.target == b.target);
        let roles = [
            ("header", Role::Header),
            ("footer", Role::Footer),
            ("footnotes", Role::Footnotes),
            ("endnotes", Role::Endnotes),
            ("comments", Role::Comments),
        ];
        for (kind, role) in roles {
            for (index, link) in links.iter().filter(|link| link.is(kind) && package.has(&link.target)).enumerate() {
                let numbered = matches!(role, Role::Header | Role::Footer);
                let label = if numbered { format!("{kind}{}", index + 1) } else { kind.to_owned() };
                stories.push(load(&link.target, role, label, &link.id)?);
            }
        }
        let related = |kind: &str| package.related(&main, kind)?.map(|name| package.xml(&name)).transpose();
        let styles = related("styles")?.map(|xml| Styles::parse(xml.root_element())).unwrap_or_default();
        let numbering =
            related("numbering")?.map(|xml| Numbering::parse(xml.root_element(), &styles)).unwrap_or_default();
        Ok(Self { stories, styles, numbering, comment_threads: related("commentsExtended")? })
    }

    pub fn namespace(&self) -> &'static str {
        let is_strict = self.stories[0].xml.root_element().tag_name().namespace() == Some(wml::STRICT);
        if is_strict { wml::STRICT } else { wml::TRANSITIONAL }
    }
}

pub struct Document<'a> {
    pub parts: &'a Parts<'a>,
    /// In the order of [`Parts::stories`].
    pub stories: Vec<Story<'a>>,
}

impl<'a> Document<'a> {
    pub fn new(parts: &'a Parts<'a>) -> Self {
        Self { parts, stories: parts.stories.iter().map(|part| walk::build(part, parts)).collect() }
    }

    pub fn body(&self) -> &Story<'a> {
        &self.stories[0]
    }

    pub fn story_with(&self, role: Role) -> Option<&Story<'a>> {
        self.stories.iter().find(|story| story.part.role == role)
    }

    /// The stories that make up the document's own text, with their indexes.
    pub fn text_stories(&self) -> impl Iterator<Item = (usize, &Story<'a>)> {
        self.stories.iter().enumerate().filter(|(_, story)| story.part.role != Role::Comments)
    }
}

/// Word stores a text box twice: once for itself, and once in `mc:Fallback` for older readers.
pub fn is_fallback_copy(node: Node) -> bool {
    node.ancestors().any(|ancestor| ancestor.is_compatibility("Fallback"))
}
