//! The comments on a slide, in both the 2007 format and the threaded one that replaced it.

use std::collections::HashMap;

use roxmltree::Node;

use super::markup::{Markup, paragraph_texts};
use crate::Error;
use crate::package::Package;

/// The name of each author, by id.
pub struct Authors(HashMap<String, String>);

impl Authors {
    pub fn load(package: &Package) -> Result<Self, Error> {
        let mut names = HashMap::new();
        for link in package.relationships(&package.main_part()?.unwrap_or_default())? {
            if (link.is("commentAuthors") || link.is("authors")) && package.has(&link.target) {
                let list = package.xml(&link.target)?;
                let entry =
                    |author: Node| Some((author.attribute("id")?.to_owned(), author.attribute("name")?.to_owned()));
                names.extend(list.root_element().children().filter_map(entry));
            }
        }
        Ok(Self(names))
    }

    /// One line for each comment or reply.
    pub fn comments(&self, package: &Package, slide: &str) -> Result<Vec<String>, Error> {
        let mut lines = Vec::new();
        for link in package.relationships(slide)?.iter().filter(|link| link.is("comments") && package.has(&link.target))
        {
            let list = package.xml(&link.target)?;
            let comments = list.descendants().filter(|node| matches!(node.name(), "cm" | "reply"));
            lines.extend(comments.map(|comment| self.line(comment)));
        }
        Ok(lines)
    }

    fn line<'a>(&self, comment: Node<'a, 'a>) -> String {
        let author = comment.attribute("authorId").and_then(|id| self.0.get(id)).map_or("Unknown", String::as_str);
        let text = match comment.child("txBody") {
            Some(body) => paragraph_texts(body).collect::<Vec<_>>().join(" "),
            None => comment.child("text").and_then(|text| text.text()).unwrap_or_default().replace('\n', " "),
        };
        let state = match comment.attribute("status") {
            _ if comment.name() == "reply" || comment.below("parentCm").next().is_some() => " (reply)",
            Some("resolved" | "closed") => " (resolved)",
            _ => "",
        };
        format!("{{>>{author}{state}: {text}<<}}")
    }
}
