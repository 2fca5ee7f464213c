//! The last look at a package before it is kept: faults that make Word refuse or repair a file.
//!
//! Real files arrive with some of these, so only an increase counts against an edit.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::model::{Parts, Role, is_fallback_copy};
use super::wml::{self, Node, Wml};
use crate::Error;
use crate::package::Package;

type Faults = BTreeMap<&'static str, usize>;

/// `saved` is `edited` opened again from its bytes, and `parts` is parsed from that.
pub fn check(original: &[u8], edited: &Package, saved: &Package, parts: &Parts) -> Result<(), Error> {
    edited.check_untouched(saved)?;
    for name in edited.replaced_parts().filter(|name| parts.stories.iter().all(|story| story.name != *name)) {
        saved.xml(name).map_err(Error::in_own_output)?;
    }
    let after = faults(parts);
    if after.is_empty() {
        return Ok(());
    }
    let before = faults(&Parts::load(&Package::open(original, saved.limits())?)?);
    match after.iter().find(|(fault, count)| **count > before.get(*fault).copied().unwrap_or(0)) {
        Some((fault, _)) => Err(Error::CheckFailed((*fault).to_owned())),
        None => Ok(()),
    }
}

fn faults(parts: &Parts) -> Faults {
    let mut faults = Faults::new();
    let mut note = |fault, count: usize| *faults.entry(fault).or_default() += count;
    let mut open_comments: HashMap<&str, isize> = HashMap::new();
    let mut referenced_comments = HashSet::new();
    let mut paragraph_ids = HashSet::new();
    for part in &parts.stories {
        let mut ids = HashSet::new();
        let mut open_fields = 0_isize;
        for node in part.xml.descendants().filter(Node::is_element) {
            let id = || node.attr("id").unwrap_or_default();
            let in_deletion = || node.ancestors().nth(2).is_some_and(|above| above.name() == "del");
            match node.name() {
                "t" | "instrText" if in_deletion() => note("deleted text is stored as live text", 1),
                "delText" if !node.ancestors().any(wml::is_deletion) => note("live text is stored as deleted text", 1),
                "tc" if !ends_in_paragraph(node) => note("a table cell does not end in a paragraph", 1),
                "tbl" if wml::members(node, "tr").is_empty() => note("a table has no rows", 1),
                "body" | "hdr" | "ftr" | "footnote" | "endnote" | "txbxContent"
                    if !node.descendants().any(|inner| inner.name() == "p") =>
                {
                    note("a part of the document has no paragraph", 1);
                }
                "sectPr" if node.next_sibling_element().is_some_and(wml::is_block) => {
                    note("the page setup is not last", 1)
                }
                "p" if node.attr("paraId").is_some_and(|id| !paragraph_ids.insert(id)) && !is_fallback_copy(node) => {
                    note("a paragraph id is used twice", 1)
                }
                "commentRangeStart" => *open_comments.entry(id()).or_default() += 1,
                "commentRangeEnd" => *open_comments.entry(id()).or_default() -= 1,
                "commentReference" => drop(referenced_comments.insert(id())),
                "fldChar" if node.attr("fldCharType") == Some("begin") => open_fields += 1,
                "fldChar" if node.attr("fldCharType") == Some("end") => open_fields -= 1,
                name if (name == "bookmarkStart" || wml::is_revision(node)) && !ids.insert(id()) => {
                    note("a revision id is used twice", 1)
                }
                _ => {}
            }
        }
        note("a field is not closed", open_fields.unsigned_abs());
    }
    let comments = parts
        .stories
        .iter()
        .filter(|part| part.role == Role::Comments)
        .flat_map(|part| part.xml.root_element().children());
    let stored: HashSet<&str> = comments.filter_map(|comment| comment.attr("id")).collect();
    note("a comment's markers do not pair up", open_comments.values().filter(|open| **open != 0).count());
    note("a comment marker has no comment", referenced_comments.difference(&stored).count());
    faults.retain(|_, count| *count > 0);
    faults
}

fn ends_in_paragraph(container: Node) -> bool {
    let last = container.children().rfind(|child| wml::is_block(*child) || child.name() == "sdtContent");
    last.is_some_and(|last| last.name() == "p" || (last.name() != "tbl" && ends_in_paragraph(last)))
}
