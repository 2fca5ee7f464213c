//! Accepts and rejects pending changes. Bookmarks and comments outlive the text that they were on.

use std::collections::{HashMap, HashSet};

use roxmltree::NodeId;

use super::Rewritten;
use super::head::Head;
use super::spot::Touched;
use crate::word::model::{Part, is_fallback_copy};
use crate::word::read::Renderer;
use crate::word::wml::{self, Node, Wml};
use crate::xml::{self, Splices};
use crate::{Edit, Error, Op};

/// `Op::Accept` or `Op::Reject` for each revision element to be settled.
pub type Decisions = HashMap<NodeId, Op>;
/// The element name and id of each note whose reference was removed.
pub type DroppedNotes = HashSet<(String, String)>;

/// Records the decision of one edit, for each story.
pub fn choose(renderer: &Renderer, edit: &Edit, decisions: &mut [Decisions]) -> Result<Vec<Touched>, Error> {
    let mut touched = Vec::new();
    for (story, revisions) in renderer.revisions.iter().enumerate() {
        for change in revisions.changes.iter().filter(|change| edit.id.as_ref().is_none_or(|id| id.trim() == change.id))
        {
            // `all` takes whatever earlier edits have not decided.
            if edit.wants_all() && decisions[story].contains_key(&change.nodes[0].id()) {
                continue;
            }
            for node in &change.nodes {
                if decisions[story].insert(node.id(), edit.op).is_some_and(|earlier| earlier != edit.op) {
                    return Err(Error::overlap());
                }
            }
            let blocks = || {
                change.nodes.iter().map(|node| {
                    node.ancestors().find(|above| matches!(above.name(), "p" | "tr" | "tbl")).unwrap_or(*node).range()
                })
            };
            touched.push((
                story,
                blocks().map(|range| range.start).min().unwrap_or(0)
                    ..blocks().map(|range| range.end).max().unwrap_or(0),
            ));
        }
    }
    match &edit.id {
        Some(id) if touched.is_empty() => Err(Error::invalid(format!(
            "There is no pending change \"{id}\". The markup view shows each change with its id, such as r12."
        ))),
        _ => Ok(touched),
    }
}

pub fn note_cited_by(node: Node) -> Option<(String, String)> {
    let kind = node.name().strip_suffix("Reference").filter(|kind| kind.ends_with("note"))?;
    Some((kind.to_owned(), node.attr("id")?.to_owned()))
}

pub fn without_notes(part: &Part, notes: &DroppedNotes) -> Rewritten {
    let mut splices = Splices::new(part.xml.input_text());
    for note in part.xml.root_element().children() {
        if note.attr("id").is_some_and(|id| notes.contains(&(note.name().to_owned(), id.to_owned()))) {
            splices.replace(note.range(), String::new());
        }
    }
    let (text, shift) = splices.finish();
    Rewritten { part: part.name.clone(), text, shift }
}

pub fn decide(part: &str, root: Node, decisions: &Decisions, notes: &mut DroppedNotes) -> Result<Rewritten, Error> {
    let splices = Splices::new(root.document().input_text());
    let mut review = Review { decisions, dropped: HashSet::new(), rescued: HashMap::new(), splices };
    review.find_dropped(root);
    review.rescue_markers(root, notes);
    // Last first, so that whatever lies inside a node is done before the node.
    root.descendants().rev().filter(Node::is_element).for_each(|node| review.settle(node));
    Rewritten::new(part, root, review.splices)
}

struct Review<'r> {
    decisions: &'r Decisions,
    /// The elements that go, with everything in them.
    dropped: HashSet<NodeId>,
    /// Markers from dropped rows, by the paragraph that they move to the start of.
    rescued: HashMap<NodeId, String>,
    splices: Splices<'r>,
}

/// The bookmarks and comment markers in an element, once each although a text box is stored twice.
fn markers(node: Node) -> String {
    let marker = |inner: Node| match inner.name() {
        "bookmarkStart" | "bookmarkEnd" | "commentRangeStart" | "commentRangeEnd" | "permStart" | "permEnd" => {
            Some(xml::source(inner).to_owned())
        }
        "commentReference" => Some(format!("<w:r>{}</w:r>", xml::source(inner))),
        _ => None,
    };
    let is_own = |inner: &Node| !is_fallback_copy(*inner) || is_fallback_copy(node);
    node.descendants().filter(|inner| marker(*inner).is_some()).filter(is_own).filter_map(marker).collect()
}

impl Review<'_> {
    /// Whether the decision on a revision element takes away what it covers.
    fn removes(&self, revision: Node) -> bool {
        match self.decisions.get(&revision.id()) {
            Some(Op::Accept) => wml::is_deletion(revision),
            Some(_) => wml::is_insertion(revision),
            None => false,
        }
    }

    fn is_gone(&self, node: Node) -> bool {
        node.ancestors().any(|above| self.dropped.contains(&above.id()))
    }

    fn loses_mark(&self, paragraph: Node) -> bool {
        paragraph.name() == "p" && wml::mark_revisions(paragraph).any(|mark| self.removes(mark))
    }

    fn has_content(&self, node: Node) -> bool {
        let is_content = |inner: &Node| {
            inner.is_element()
                && inner.parent().is_some_and(|run| run.tag_name().name() == "r")
                && !matches!(inner.tag_name().name(), "rPr" | "commentReference")
        };
        node.descendants().filter(is_content).any(|inner| !self.is_gone(inner))
    }

    fn find_dropped(&mut self, root: Node) {
        let mut emptied = HashSet::new();
        for node in root.descendants().rev() {
            let is_marked = |properties: &str| {
                node.child(properties).is_some_and(|properties| properties.children().any(|child| self.removes(child)))
            };
            let all_go = |members: &str| {
                emptied.contains(&node.id())
                    && wml::members(node, members).iter().all(|member| self.dropped.contains(&member.id()))
            };
            let is_empty = || emptied.contains(&node.id()) && !self.has_content(node);
            let goes = match node.name() {
                "tc" => is_marked("tcPr"),
                "tr" => is_marked("trPr") || all_go("tc"),
                "tbl" => all_go("tr"),
                "numPr" => node.children().any(|child| self.removes(child)),
                "hyperlink" | "fldSimple" | "smartTag" => is_empty(),
                "sdt" if node.parent().is_some_and(|parent| parent.name() == "tbl") => all_go("tr"),
                "sdt" => node.parent().is_some_and(|paragraph| self.loses_mark(paragraph)) && is_empty(),
                "" => node.tag_name().name().starts_with("oMath") && is_empty(),
                _ => {
                    self.removes(node) && node.parent().is_some_and(|parent| !parent.tag_name().name().ends_with("Pr"))
                }
            };
            if goes {
                self.dropped.insert(node.id());
                emptied.extend(node.ancestors().map(|above| above.id()));
            }
        }
    }

    fn rescue_markers(&mut self, root: Node, notes: &mut DroppedNotes) {
        let mut homeless = String::new();
        let mut last_paragraph = None;
        for node in root.descendants() {
            notes.extend(note_cited_by(node).filter(|_| self.is_gone(node)));
            match node.name() {
                "p" if !self.is_gone(node) => {
                    last_paragraph = Some(node.id());
                    if !homeless.is_empty() {
                        self.rescued.insert(node.id(), std::mem::take(&mut homeless));
                    }
                }
                _ if self.dropped.contains(&node.id())
                    && !is_inline(node)
                    && node.parent().is_some_and(|parent| !self.is_gone(parent)) =>
                {
                    homeless += &markers(node)
                }
                _ => {}
            }
        }
        if let Some(paragraph) = last_paragraph.filter(|_| !homeless.is_empty()) {
            *self.rescued.entry(paragraph).or_default() += &homeless;
        }
    }

    fn settle(&mut self, node: Node) {
        let decision = self.decisions.get(&node.id()).copied();
        match node.name() {
            _ if self.dropped.contains(&node.id()) => {
                self.splices.replace(node.range(), if is_inline(node) { markers(node) } else { String::new() })
            }
            "p" => self.settle_paragraph(node),
            "rPrChange" if decision == Some(Op::Reject) => self.restore_run_format(node),
            "del" | "moveFrom" | "ins" | "moveTo" if decision.is_some() => {
                let content = self.splices.take(xml::content_range(node));
                self.splices.replace(node.range(), content);
            }
            _ if decision.is_some() => self.splices.replace(node.range(), String::new()),
            name @ ("delText" | "delInstrText") if self.is_restored(node) => {
                let live = if name == "delText" { "t" } else { "instrText" };
                let space =
                    if node.attr("space").is_some() || name == "delInstrText" { " xml:space=\"preserve\"" } else { "" };
                let content = self.splices.take(xml::content_range(node));
                self.splices.replace(node.range(), format!("<w:{live}{space}>{content}</w:{live}>"));
            }
            "trPr" | "tcPr" | "tblPr" | "tblPrEx" | "tblGrid" | "sectPr" => self.restore_properties(node),
            _ => {}
        }
    }

    fn is_restored(&self, text: Node) -> bool {
        text.ancestors()
            .find(|above| wml::is_deletion(*above))
            .is_some_and(|deletion| self.decisions.get(&deletion.id()) == Some(&Op::Reject))
    }

    fn rejected_change<'n>(&self, properties: Option<Node<'n>>) -> Option<Node<'n>> {
        properties?
            .children()
            .find(|child| child.name().ends_with("Change") && self.decisions.get(&child.id()) == Some(&Op::Reject))
    }

    /// Leaves the `rPr` itself in place, since a paragraph mark's is taken apart later.
    fn restore_run_format(&mut self, change: Node) {
        for current in change.prev_siblings().filter(|sibling| sibling.is_element() && !wml::is_revision(*sibling)) {
            self.splices.replace(current.range(), String::new());
        }
        self.splices.replace(change.range(), wml::copied_properties(change.first_element_child(), &[]));
    }

    fn restore_properties(&mut self, properties: Node) {
        let Some(change) = self.rejected_change(Some(properties)) else { return };
        let mut kept = |keep: fn(Node) -> bool| -> String {
            properties.children().filter(|child| keep(*child)).map(|child| self.splices.take(child.range())).collect()
        };
        let (references, revisions) = (kept(|child| child.name().ends_with("Reference")), kept(wml::is_revision));
        let old = wml::copied_properties(change.first_element_child(), &[]);
        self.splices
            .replace(properties.range(), xml::with_content(properties, &format!("{references}{old}{revisions}")));
    }

    fn neighbour<'n>(&self, node: Node<'n>, step: fn(Node<'n>) -> Option<Node<'n>>) -> Option<Node<'n>> {
        std::iter::successors(step(node), |block| step(*block)).find(|block| !self.dropped.contains(&block.id()))
    }

    fn head(&mut self, paragraph: Node) -> Head {
        let mut head = Head::take(paragraph, &mut self.splices);
        if let Some(change) = self.rejected_change(paragraph.child("pPr")) {
            head.properties = wml::copied_properties(change.first_element_child(), &[]);
        }
        head
    }

    /// Joins a run of paragraphs whose marks go. The first that keeps any content gives its properties.
    fn settle_paragraph(&mut self, first: Node) {
        let has_decision = || {
            first.child("pPr").is_some_and(|properties| {
                properties.descendants().any(|inner| self.decisions.contains_key(&inner.id()))
            })
        };
        let continues_another =
            || self.neighbour(first, wml::previous_block).is_some_and(|previous| self.loses_mark(previous));
        if !(self.rescued.contains_key(&first.id()) || has_decision()) || continues_another() {
            return;
        }
        let mut joined = vec![first];
        while let Some(following) = joined
            .last()
            .filter(|last| self.loses_mark(**last))
            .and_then(|last| self.neighbour(*last, wml::next_block))
            .filter(|block| block.name() == "p")
        {
            joined.push(following);
        }
        let last = joined[joined.len() - 1];
        let lead = joined.iter().position(|paragraph| self.has_content(*paragraph));

        let (mut before, mut body) = (String::new(), String::new());
        let mut heads = Vec::new();
        let mut copied_to = first.range().start;
        for &paragraph in &joined {
            // A marker between paragraphs stays outside for as long as nothing comes before it.
            let between = self.splices.take(copied_to..paragraph.range().start);
            if body.is_empty() { &mut before } else { &mut body }.push_str(&between);
            body += &self.rescued.remove(&paragraph.id()).unwrap_or_default();
            heads.push(self.head(paragraph));
            let content = xml::content_range(paragraph);
            body += &self
                .splices
                .take(paragraph.child("pPr").map_or(content.start, |properties| properties.range().end)..content.end);
            copied_to = paragraph.range().end;
        }
        let mut head = heads[joined.len() - 1].clone();
        if let Some(winner) = lead
            .map(|lead| &heads[lead])
            .filter(|winner| winner.properties != head.properties || !winner.change.is_empty())
        {
            head = Head { mark: head.mark, ..winner.clone() };
        }
        // A paragraph that was split or appended to keeps its own pending change of format.
        let was_appended_to =
            |paragraph: Node| wml::mark_revisions(paragraph).any(|mark| wml::is_insertion(mark) && self.removes(mark));
        if head.change.is_empty() {
            let earlier = joined
                .iter()
                .zip(&heads)
                .filter(|(paragraph, earlier)| was_appended_to(**paragraph) && earlier.properties == head.properties);
            head.change =
                earlier.map(|(_, earlier)| earlier.change.clone()).max_by_key(String::len).unwrap_or_default();
        }
        let can_go = self.neighbour(last, wml::next_block).is_some()
            || self.neighbour(first, wml::previous_block).is_some_and(|block| block.name() == "p");
        let vanishes = self.loses_mark(last)
            && lead.is_none()
            && can_go
            && head.mark.section.is_empty()
            && !body.contains("commentReference");
        let text: String = if vanishes {
            joined.iter().map(|paragraph| markers(*paragraph)).collect()
        } else {
            xml::with_content(lead.map_or(last, |lead| joined[lead]), &(head.to_xml() + &body))
        };
        self.splices.replace(first.range().start..last.range().end, before + &text);
    }
}

/// Whether the element is part of a paragraph's content, as opposed to a row, a cell or a table.
fn is_inline(node: Node) -> bool {
    node.ancestors()
        .find(|above| matches!(above.name(), "p" | "tbl" | "txbxContent"))
        .is_some_and(|above| above.name() == "p")
}
