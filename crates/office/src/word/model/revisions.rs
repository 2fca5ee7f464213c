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
    /// The changes that the next element may join: those with no other live text since.
    open: Vec<usize>,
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
            "t" => self.pass_text(node.ancestors()),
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
            wml::mark_revisions(node).for_each(|mark| self.add(mark, mark.name().starts_with("move")));
            self.pass_text(wml::mark_revisions(node));
        }
    }

    /// Live text ends every open change except the one that inserted it. `around` holds its revisions.
    fn pass_text(&mut self, around: impl Iterator<Item = Node<'a>>) {
        if self.open.is_empty() {
            return;
        }
        let revisions: Vec<Node> = around.filter(|node| wml::is_insertion(*node) || wml::is_deletion(*node)).collect();
        if !revisions.iter().any(|node| wml::is_deletion(*node)) {
            self.open.retain(|open| revisions.iter().any(|node| self.by_node.get(&node.id()) == Some(open)));
        }
    }

    fn add(&mut self, node: Node<'a>, is_move: bool) {
        let (author, date) = (node.attr("author").unwrap_or_default(), node.attr("date").unwrap_or_default());
        let move_name = self.open_move.filter(|_| is_move);
        let existing = match move_name {
            Some(name) => self.moves.get(name).copied(),
            None => self
                .open
                .iter()
                .copied()
                .find(|open| (self.changes[*open].author, self.changes[*open].date) == (author, date)),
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
            self.open.clear();
        } else if existing.is_none() && !wml::is_format_change(node) {
            self.open.push(change);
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
