//! Comments and their threads.

use std::collections::HashMap;

use super::{Block, Document, Role};
use crate::word::wml::{self, Node, Wml};

pub struct Comment<'a> {
    /// The `w:id` that the markers in the text carry.
    pub number: &'a str,
    pub author: &'a str,
    pub date: &'a str,
    pub text: String,
    /// Threads are keyed by the `w14:paraId` of this paragraph.
    pub last_paragraph: Option<Node<'a>>,
    /// The number of the comment that starts the thread.
    pub parent: Option<&'a str>,
    pub is_resolved: bool,
}

pub fn comments<'a>(document: &Document<'a>) -> Vec<Comment<'a>> {
    let Some(story) = document.story_with(Role::Comments) else { return Vec::new() };
    let entries = document.parts.comment_threads.iter().flat_map(|xml| xml.root_element().children());
    let threads: HashMap<&str, Node> = entries.filter_map(|entry| Some((entry.attr("paraId")?, entry))).collect();
    let mut texts: HashMap<_, Vec<&str>> = HashMap::new();
    for (index, paragraph) in story.paragraphs[..story.shown_paragraphs].iter().enumerate() {
        texts
            .entry(paragraph.node.inside("comment").map(|comment| comment.id()))
            .or_default()
            .push(story.text(index).trim());
    }
    let nodes =
        || story.blocks.iter().filter_map(|block| if let Block::Note(node, _) = block { Some(*node) } else { None });
    let last_paragraph = |comment: Node<'a>| comment.descendants().rfind(|node| node.name() == "p");
    let numbers: HashMap<&str, &str> =
        nodes().filter_map(|node| Some((last_paragraph(node)?.attr("paraId")?, node.attr("id")?))).collect();
    let comment = |node: Node<'a>| {
        let thread = last_paragraph(node).and_then(|paragraph| threads.get(paragraph.attr("paraId")?));
        Comment {
            number: node.attr("id").unwrap_or_default(),
            author: node.attr("author").unwrap_or_default(),
            date: node.attr("date").unwrap_or_default(),
            text: texts
                .get(&Some(node.id()))
                .map(|lines| lines.join(" ").replace('\n', " ").trim().to_owned())
                .unwrap_or_default(),
            last_paragraph: last_paragraph(node),
            parent: thread.and_then(|thread| numbers.get(thread.attr("paraIdParent")?).copied()),
            is_resolved: thread.and_then(|thread| thread.attr("done")).is_some_and(wml::is_on),
        }
    };
    nodes().map(comment).collect()
}
