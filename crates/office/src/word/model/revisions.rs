//! Groups revision elements into the changes that a person sees and decides on.
//!
//! One change is a stretch of elements by one author at one time with no unchanged text between
//! them. The two ends of a move, and the two copies of a text box, are always decided together.

use std::collections::HashMap;

use roxmltree::NodeId;

use super::{Story, is_fallback_copy};
use crate::word::wml::{self, Node, Wml};

pub struct Revision<'a> {
    /// `r` and the `w:id` of its first element.
    pub id: String,
    pub author: &'a str,
    pub date: &'a str,
    pub nodes: Vec<Node<'a>>,
}

#[derive(Default)]
pub struct Revisions<'a> {
    pub changes: Vec<Revision<'a>>,
    by_node: HashMap<NodeId, usize>,
    /// The change that the next element may join.
    open: Option<usize>,
    /// The name of the move whose range we are in.
    open_move: Option<&'a str>,
    moves: HashMap<&'a str, usize>,
    move_ranges: HashMap<&'a str, Node<'a>>,
}

impl<'a> Revisions<'a> {
    pub fn of(story: &Story<'a>) -> Self {
        let mut revisions = Self::default();
        revisions.visit(story.root());
        for change in &mut revisions.changes {
            change.id = story.id(&change.id);
        }
        revisions
    }

    pub fn change_of(&self, node: Node) -> Option<&Revision<'a>> {
        self.by_node.get(&node.id()).map(|index| &self.changes[*index])
    }

    fn visit(&mut self, node: Node<'a>) {
        match node.name() {
            "t" if !node.ancestors().any(|above| wml::is_insertion(above) || wml::is_deletion(above)) => {
                self.open = None
            }
            "moveFromRangeStart" | "moveToRangeStart" => {
                self.open_move = node.attr("name");
                self.move_ranges.extend(node.attr("id").map(|id| (id, node)));
                self.add(node, true);
            }
            "moveFromRangeEnd" | "moveToRangeEnd" => {
                let start = node.attr("id").and_then(|id| self.by_node.get(&self.move_ranges.get(id)?.id()));
                start.copied().into_iter().for_each(|change| self.join(change, node));
            }
            // The old properties inside a format change are not changes of their own.
            _ if wml::is_format_change(node) => return self.add(node, false),
            "" if node.is_compatibility("Fallback") && node.prev_sibling_element().is_some() => {
                return self.join_copies(node);
            }
            _ if wml::is_revision(node) && !is_paragraph_mark(node) => {
                self.add(node, matches!(node.name(), "moveFrom" | "moveTo"))
            }
            _ => {}
        }
        node.children().for_each(|child| self.visit(child));
        // A paragraph's mark is stored at its start but stands at its end.
        if node.name() == "p" {
            if wml::mark_revisions(node).next().is_none() {
                self.open = None;
            }
            wml::mark_revisions(node).for_each(|mark| self.add(mark, mark.name().starts_with("move")));
        }
    }

    fn add(&mut self, node: Node<'a>, is_move: bool) {
        let (author, date) = (node.attr("author").unwrap_or_default(), node.attr("date").unwrap_or_default());
        let move_name = self.open_move.filter(|_| is_move);
        let existing = match move_name {
            Some(name) => self.moves.get(name).copied(),
            None => self.open.filter(|open| (self.changes[*open].author, self.changes[*open].date) == (author, date)),
        };
        let change = existing.unwrap_or_else(|| {
            self.changes.push(Revision {
                id: format!("r{}", node.attr("id").unwrap_or("0")),
                author,
                date,
                nodes: Vec::new(),
            });
            self.changes.len() - 1
        });
        self.join(change, node);
        if let Some(name) = move_name {
            self.moves.insert(name, change);
            self.open = None;
        } else if !wml::is_format_change(node) {
            self.open = Some(change);
        }
    }

    fn join(&mut self, change: usize, node: Node<'a>) {
        self.changes[change].nodes.push(node);
        self.by_node.insert(node.id(), change);
    }

    fn join_copies(&mut self, fallback: Node<'a>) {
        let choice = fallback.prev_siblings().filter(Node::is_element).last().unwrap_or(fallback);
        let mut originals = choice.descendants().filter(|node| wml::is_revision(*node) && !is_fallback_copy(*node));
        for copy in fallback.descendants().filter(|node| wml::is_revision(*node)) {
            match originals.next().and_then(|original| self.by_node.get(&original.id())) {
                Some(&change) => self.join(change, copy),
                None => self.add(copy, false),
            }
        }
    }
}

fn is_paragraph_mark(revision: Node) -> bool {
    revision.ancestors().skip(1).take(2).map(Wml::name).eq(["rPr", "pPr"])
}
