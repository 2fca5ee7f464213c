//! The characters that the content of a run stands for.

use std::borrow::Cow;

use roxmltree::NS_XML_URI;

use crate::word::wml::{self, Node, Wml};

pub fn text_of<'a>(node: Node<'a>) -> Cow<'a, str> {
    match node.name() {
        "t" | "delText" => stored_text(node),
        "tab" | "ptab" => "\t".into(),
        "br" | "cr" => "\n".into(),
        "noBreakHyphen" => "\u{2011}".into(),
        "softHyphen" => "\u{AD}".into(),
        "sym" => symbol(node).to_string().into(),
        "ruby" => node.child("rubyBase").map(nested_text).unwrap_or_default().into(),
        // Word stores an emoji as an extension element, with the character in the fallback.
        "" => node.children().filter(|child| child.is_compatibility("Fallback")).map(nested_text).collect(),
        _ => "".into(),
    }
}

fn nested_text(parent: Node) -> String {
    let text = |child: Node| match child.name() {
        "r" | "ins" | "moveTo" => nested_text(child),
        _ => text_of(child).into_owned(),
    };
    parent.children().map(text).collect()
}

/// Word drops the white space at either end unless told to keep it, and shows a raw line end as a space.
fn stored_text<'a>(node: Node<'a>) -> Cow<'a, str> {
    let is_space = |c: char| c.is_ascii_whitespace();
    let text: Cow<str> = match node.first_child() {
        Some(only) if only.is_text() && !only.has_siblings() => only.text().unwrap_or_default().into(),
        _ => node.children().filter(Node::is_text).filter_map(|child| child.text()).collect(),
    };
    let is_kept =
        || node.ancestors().find_map(|ancestor| ancestor.attribute((NS_XML_URI, "space"))) == Some("preserve");
    let trimmed = text.trim_matches(is_space);
    let text = if trimmed.len() == text.len() || is_kept() { text } else { trimmed.to_owned().into() };
    if text.contains(['\n', '\r']) { text.replace(['\n', '\r'], " ").into() } else { text }
}

/// Symbol fonts have no Unicode meaning, so the marks that forms and formulas rely on are translated.
fn symbol(node: Node) -> char {
    const GREEK_UPPER: &str = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ";
    const GREEK_LOWER: &str = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ";
    let code = node.attr("char").and_then(|code| u32::from_str_radix(code, 16).ok()).unwrap_or(0);
    let letter = |alphabet: &str, index: u32| alphabet.chars().nth(index as usize);
    let known = match (node.attr("font").unwrap_or_default(), code & !0xF000) {
        ("Symbol", code @ 0x41..=0x5A) => letter(GREEK_UPPER, code - 0x41),
        ("Symbol", code @ 0x61..=0x7A) => letter(GREEK_LOWER, code - 0x61),
        ("Symbol", 0xA3) => Some('≤'),
        ("Symbol", 0xAE) | ("Wingdings", 0xE0) => Some('→'),
        ("Symbol", 0xB0) => Some('°'),
        ("Symbol", 0xB1) => Some('±'),
        ("Symbol", 0xB3) => Some('≥'),
        ("Symbol", 0xB4) => Some('×'),
        ("Symbol", 0xB7) => Some('•'),
        ("Symbol", 0xB9) => Some('≠'),
        ("Wingdings", 0x6F | 0xA8) | ("Wingdings 2", 0xA3) => Some('☐'),
        ("Wingdings", 0xFB) | ("Wingdings 2", 0x4F) => Some('✗'),
        ("Wingdings", 0xFC) | ("Wingdings 2", 0x50) => Some('✓'),
        ("Wingdings", 0x78 | 0xFD) | ("Wingdings 2", 0x54) => Some('☒'),
        ("Wingdings", 0xFE) | ("Wingdings 2", 0x52) => Some('☑'),
        _ => None,
    };
    known.or_else(|| char::from_u32(code).filter(|c| !c.is_control())).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// An equation on one line, such as `(a+b)/(2)`.
pub fn equation_text(node: Node) -> String {
    let setting = |name: &str, default: &'static str| {
        let properties = node.first_element_child().into_iter().flat_map(|properties| properties.children());
        properties
            .filter(|child| child.tag_name().name() == name)
            .find_map(|child| child.attr("val"))
            .unwrap_or(default)
    };
    let parts = || {
        node.children()
            .filter(|child| child.is_element() && !child.tag_name().name().ends_with("Pr"))
            .map(equation_text)
    };
    let joined = |separator: &str| parts().collect::<Vec<_>>().join(separator);
    let wrapped = |opening: &str| {
        Some(joined("")).filter(|text| !text.is_empty()).map(|text| format!("{opening}({text})")).unwrap_or_default()
    };
    match node.tag_name().name() {
        _ if wml::is_deletion(node) => String::new(),
        "t" => node.text().unwrap_or_default().to_owned(),
        "num" => wrapped(""),
        "den" => wrapped("/"),
        "sup" => wrapped("^"),
        "sub" | "lim" => wrapped("_"),
        "deg" => wrapped("").replace('(', "[").replace(')', "]"),
        "rad" => wrapped("√"),
        "nary" => format!("{}{}", setting("chr", "∫"), joined("")),
        "d" => format!("{}{}{}", setting("begChr", "("), joined(setting("sepChr", "|")), setting("endChr", ")")),
        "func" => joined(" "),
        "mr" => joined(", "),
        "m" | "eqArr" => joined("; "),
        _ => joined(""),
    }
}
