//! The last look at a presentation before it is kept: faults that make PowerPoint repair a file.
//!
//! Real files arrive with some of these, so only an increase counts against an edit.

use roxmltree::{Document, Node};

use crate::Error;
use crate::package::Package;
use crate::slides::markup::Markup;

/// `saved` is `edited` opened again from its bytes.
pub fn check(edited: &Package, saved: &Package) -> Result<(), Error> {
    edited.check_untouched(saved)?;
    let original = Package::open(edited.original(), edited.limits())?;
    for name in edited.replaced_parts() {
        let after = faults(&saved.xml(name).map_err(Error::in_own_output)?);
        let before = if after.is_empty() || !original.has(name) { Vec::new() } else { faults(&original.xml(name)?) };
        if after.len() > before.len() {
            let new = after.iter().find(|fault| !before.contains(fault)).unwrap_or(&after[0]);
            return Err(Error::CheckFailed((*new).to_owned()));
        }
        if !original.has(name) && saved.relationships(name)?.iter().any(|link| !saved.has(&link.target)) {
            return Err(Error::CheckFailed(format!("{name} refers to a part that is missing")));
        }
    }
    Ok(())
}

fn faults(part: &Document) -> Vec<&'static str> {
    part.descendants().filter_map(fault).collect()
}

fn fault<'a>(node: Node<'a, 'a>) -> Option<&'static str> {
    match node.name() {
        "txBody" if node.child("p").is_none() => Some("a shape has no paragraph"),
        "pPr" if node.prev_sibling_element().is_some() => Some("a paragraph's format is not first"),
        "endParaRPr" if node.next_sibling_element().is_some() => Some("a paragraph goes on after its end"),
        "tbl" if node.child("tr").is_none() => Some("a table has no rows"),
        "tbl" => table_fault(node),
        _ => None,
    }
}

fn table_fault<'a>(table: Node<'a, 'a>) -> Option<&'static str> {
    let width = table.child("tblGrid")?.all("gridCol").count();
    // For each column, how many more rows the cell above reaches into.
    let mut reach = vec![0; width];
    for row in table.all("tr") {
        if row.all("tc").count() != width {
            return Some("a table row does not fit the grid");
        }
        for (cell, reach) in row.all("tc").zip(&mut reach).filter(|(cell, _)| !cell.flag("hMerge")) {
            if cell.flag("vMerge") != (*reach > 0) {
                return Some("merged cells do not add up");
            }
            *reach = if *reach > 0 { *reach } else { cell.count("rowSpan").unwrap_or(1).max(1) } - 1;
        }
    }
    reach.iter().any(|reach| *reach > 0).then_some("merged cells do not add up")
}
