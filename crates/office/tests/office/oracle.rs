//! A second, much simpler reader of WordprocessingML, which shares no code with the crate.

use roxmltree::{Document, Node};

use crate::fixture::unzip;

fn name<'a>(node: &Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn is_under(node: Node, names: &[&str]) -> bool {
    node.ancestors().skip(1).any(|above| names.contains(&name(&above)))
}

/// The parts that hold the document's text, by name.
pub fn stories(bytes: &[u8]) -> Vec<(String, String)> {
    let kinds = ["word/document", "word/header", "word/footer", "word/footnotes", "word/endnotes"];
    let parts = unzip(bytes)
        .into_iter()
        .filter(|(name, _)| kinds.iter().any(|kind| name.starts_with(kind)) && name.ends_with(".xml"));
    parts.map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())).collect()
}

/// The text of each paragraph with changes accepted. `main_flow` leaves out text boxes.
pub fn paragraphs(xml: &str, main_flow: bool) -> Vec<String> {
    let document = Document::parse(xml).unwrap();
    let text = |paragraph: Node| {
        let own =
            paragraph.descendants().filter(|node| node.ancestors().find(|above| name(above) == "p") == Some(paragraph));
        let live = own.filter(|node| !is_under(*node, &["del", "moveFrom", "rt", "pPr"]));
        let character = |node: Node| match name(&node) {
            "t" => node.text().unwrap_or_default().to_owned(),
            "tab" | "ptab" => "\t".to_owned(),
            "br" | "cr" => "\n".to_owned(),
            "noBreakHyphen" => "\u{2011}".to_owned(),
            _ => String::new(),
        };
        live.map(character).collect()
    };
    let hidden: &[&str] = if main_flow { &["txbxContent"] } else { &["Fallback"] };
    document.descendants().filter(|node| name(node) == "p" && !is_under(*node, hidden)).map(text).collect()
}

/// An element's name and attributes. Revision ids are left out, since a split renumbers them.
fn tag(node: Node) -> String {
    let is_revision = node.attributes().any(|attribute| attribute.name() == "author");
    let kept = node.attributes().filter(|attribute| !(is_revision && attribute.name() == "id"));
    format!("{}{:?}", name(&node), kept.map(|attribute| (attribute.name(), attribute.value())).collect::<Vec<_>>())
}

fn properties(node: Node, kind: &str) -> String {
    let elements = node.children().filter(|child| name(child) == kind).flat_map(|child| child.descendants().skip(1));
    elements.filter(|inner| inner.is_element() && name(inner) != "rPr").map(tag).collect()
}

/// Every character with its format and wrappers, and every paragraph, row, cell and marker, in order.
/// Two documents with the same fingerprint differ only in where their runs are split.
pub fn fingerprint(bytes: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for (part, xml) in stories(bytes) {
        lines.push(part);
        for node in Document::parse(&xml).unwrap().descendants().filter(Node::is_element) {
            match (name(&node), node.parent().filter(|parent| name(parent) == "r")) {
                ("p", _) => lines.push(format!("p {}", properties(node, "pPr"))),
                ("tr", _) => lines.push(format!("tr {}", properties(node, "trPr"))),
                ("tc", _) => lines.push(format!("tc {}", properties(node, "tcPr"))),
                (
                    "tbl" | "sdt" | "hyperlink" | "bookmarkStart" | "bookmarkEnd" | "commentRangeStart"
                    | "commentRangeEnd",
                    _,
                ) => lines.push(tag(node)),
                ("rPr", _) | (_, None) => {}
                (kind, Some(run)) => {
                    let wrappers: String =
                        run.ancestors().skip(1).take_while(|above| name(above) != "p").map(tag).collect();
                    let format = format!("{} {wrappers}", properties(run, "rPr"));
                    match kind {
                        "t" | "delText" | "instrText" | "delInstrText" => lines
                            .extend(node.text().unwrap_or_default().chars().map(|c| format!("{kind} {c} {format}"))),
                        _ => lines.push(format!("{} {format}", tag(node))),
                    }
                }
            }
        }
    }
    lines
}

/// Panics at the first difference, with a little context.
pub fn assert_same(left: &[u8], right: &[u8], what: &str) {
    let (left, right) = (fingerprint(left), fingerprint(right));
    let at = left.iter().zip(&right).position(|(a, b)| a != b).unwrap_or(left.len().min(right.len()));
    let context =
        |lines: &[String]| lines.iter().skip(at.saturating_sub(2)).take(5).cloned().collect::<Vec<_>>().join("\n");
    assert!(left == right, "{what}\n--- left\n{}\n--- right\n{}", context(&left), context(&right));
}
