//! Builds small presentations.

use office::Edited;
use serde_json::{Value, json};

use crate::fixture::{try_edit, try_read, zip};

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
pub const BOLD: &str = r#"<a:rPr b="1"/>"#;

fn part(root: &str, attributes: &str, content: &str) -> String {
    format!(
        r#"<p:{root} xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:r="{RELATIONSHIPS}"{attributes}>{content}</p:{root}>"#
    )
}

/// Each link is its id, its kind and its target.
fn links(links: &[(&str, &str, &str)]) -> String {
    let entry = |(id, kind, target): &(&str, &str, &str)| {
        let mode = if target.contains(':') { r#" TargetMode="External""# } else { "" };
        format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"{mode}/>"#)
    };
    let entries: String = links.iter().map(entry).collect();
    format!(
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{entries}</Relationships>"#
    )
}

/// One slide for each string of shapes, with part names in the opposite order. A string that starts
/// with `!` is a hidden slide. `extras` are parts that the first slide links to, each as its kind and content.
pub fn pptx_with(slides: &[&str], extras: &[(&str, &str)]) -> Vec<u8> {
    let names: Vec<String> =
        (0..slides.len()).map(|index| format!("slides/slide{}.xml", slides.len() - index)).collect();
    let ids: Vec<String> = (0..slides.len()).map(|index| format!("s{index}")).collect();
    let list: String =
        ids.iter().zip(256..).map(|(id, number)| format!(r#"<p:sldId id="{number}" r:id="{id}"/>"#)).collect();
    let mut own = vec![("m", "slideMaster", "master.xml"), ("a", "authors", "authors.xml")];
    own.extend(ids.iter().zip(&names).map(|(id, name)| (id.as_str(), "slide", name.as_str())));
    let level = |number: usize| format!(r#"<a:lvl{number}pPr><a:buChar char="•"/></a:lvl{number}pPr>"#);
    let mut parts: Vec<(String, String)> = [
        ("[Content_Types].xml", r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Override PartName="/ppt/presentation.xml" ContentType="application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"/></Types>"#.to_owned()),
        ("_rels/.rels", links(&[("rId1", "officeDocument", "ppt/presentation.xml")])),
        ("ppt/presentation.xml", part("presentation", "", &format!("<p:sldMasterIdLst/><p:sldIdLst>{list}</p:sldIdLst>"))),
        ("ppt/_rels/presentation.xml.rels", links(&own)),
        ("ppt/authors.xml", part("authorLst", "", r#"<p:author id="1" name="Ines Valk"/>"#)),
        ("ppt/master.xml", part("sldMaster", "", &format!("<p:txStyles><p:bodyStyle>{}{}</p:bodyStyle></p:txStyles>", level(1), level(2)))),
        ("ppt/_rels/master.xml.rels", links(&[("t", "theme", "theme/theme.xml")])),
        ("ppt/theme/theme.xml", part("theme", "", "")),
        ("ppt/layout.xml", part("sldLayout", "", "")),
        ("ppt/_rels/layout.xml.rels", links(&[("m", "slideMaster", "master.xml")])),
    ]
    .map(|(name, text)| (name.to_owned(), text))
    .into();
    let targets: Vec<String> = extras.iter().map(|(kind, _)| format!("../{kind}.xml")).collect();
    parts.extend(extras.iter().map(|(kind, content)| (format!("ppt/{kind}.xml"), part("root", "", content))));
    for (index, (name, shapes)) in names.iter().zip(slides).enumerate() {
        let (show, shapes) = shapes.strip_prefix('!').map_or(("", *shapes), |shapes| (r#" show="0""#, shapes));
        parts.push((format!("ppt/{name}"), part("sld", show, &tree(shapes))));
        let mut own = vec![("l", "slideLayout", "../layout.xml"), ("site", "hyperlink", "https://example.com/plan")];
        own.extend(
            extras
                .iter()
                .zip(&targets)
                .filter(|_| index == 0)
                .map(|((kind, _), target)| (*kind, *kind, target.as_str())),
        );
        parts.push((format!("ppt/{}.rels", name.replace('/', "/_rels/")), links(&own)));
    }
    zip(parts)
}

pub fn pptx(slides: &[&str]) -> Vec<u8> {
    pptx_with(slides, &[])
}

pub fn tree(shapes: &str) -> String {
    format!("<p:cSld><p:spTree><p:grpSpPr/>{shapes}</p:spTree></p:cSld>")
}

pub fn run(format: &str, text: &str) -> String {
    format!("<a:r>{format}<a:t>{text}</a:t></a:r>")
}

pub fn line(text: &str) -> String {
    format!("<a:p>{}</a:p>", run("", text))
}

/// A placeholder of that type, or with `""` a text box.
pub fn shape(role: &str, paragraphs: &str) -> String {
    let placeholder = if role.is_empty() { String::new() } else { format!(r#"<p:ph type="{role}"/>"#) };
    format!(
        r#"<p:sp><p:nvSpPr><p:cNvPr id="2" name=""/><p:nvPr>{placeholder}</p:nvPr></p:nvSpPr><p:txBody><a:bodyPr/>{paragraphs}</p:txBody></p:sp>"#
    )
}

pub fn frame(graphic: &str) -> String {
    format!(
        r#"<p:graphicFrame><p:xfrm><a:ext cx="9" cy="100"/></p:xfrm><a:graphic><a:graphicData>{graphic}</a:graphicData></a:graphic></p:graphicFrame>"#
    )
}

/// A cell may end in `@` and its attributes.
pub fn grid(rows: &[&[&str]]) -> String {
    let cell = |cell: &&str| {
        let (text, attributes) = cell.split_once('@').unwrap_or((cell, ""));
        format!("<a:tc {attributes}><a:txBody><a:bodyPr/>{}</a:txBody><a:tcPr/></a:tc>", line(text))
    };
    let row = |cells: &&[&str]| format!(r#"<a:tr h="10">{}</a:tr>"#, cells.iter().map(cell).collect::<String>());
    let columns = r#"<a:gridCol w="1"/>"#.repeat(rows[0].len());
    frame(&format!("<a:tbl><a:tblGrid>{columns}</a:tblGrid>{}</a:tbl>", rows.iter().map(row).collect::<String>()))
}

pub fn plan() -> Vec<u8> {
    let goals = format!(
        r#"<a:p>{}{}{}</a:p><a:p><a:pPr lvl="1"/>{}</a:p>{}"#,
        run("", "Ship in "),
        run(BOLD, "30 da"),
        run(BOLD, "ys at most"),
        run("", "Pilot first"),
        line("Hire two")
    );
    let first = shape("body", &goals) + &shape("title", &line("Goals"));
    let second = shape("title", &line("Budget")) + &grid(&[&["Item", "Cost"], &["Pilot", "150"]]);
    pptx(&[&first, &second])
}

pub fn shown_with(bytes: &[u8], options: Value) -> String {
    try_read("a.pptx", bytes, options).unwrap().text.trim_end().to_owned()
}

pub fn shown(bytes: &[u8]) -> String {
    shown_with(bytes, json!({}))
}

pub fn edited(bytes: &[u8], edits: Value) -> Edited {
    try_edit("a.pptx", bytes, edits, true).unwrap()
}

pub fn refused(bytes: &[u8], edits: Value) -> String {
    try_edit("a.pptx", bytes, edits, true).map(|edited| edited.changes).unwrap_err().to_string()
}
