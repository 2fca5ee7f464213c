//! Builds small documents and calls the crate with fixed settings.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use office::{Edit, EditOptions, Edited, Error, Limits, Reading};
use serde_json::{Value, json};

pub const AUTHOR: &str = "Robin Okafor";
pub const W: &str = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

pub const STYLES: &str = r#"<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/></w:style>
<w:style w:type="paragraph" w:styleId="Kop1"><w:name w:val="heading 1"/><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
<w:style w:type="paragraph" w:styleId="Clause"><w:name w:val="Clause"/><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"#;
pub const NUMBERING: &str = r#"<w:abstractNum w:abstractNumId="0">
<w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="decimal"/><w:pStyle w:val="Kop1"/><w:lvlText w:val="%1"/></w:lvl>
<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:pStyle w:val="Clause"/><w:lvlText w:val="%1.%2"/></w:lvl>
<w:lvl w:ilvl="2"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%3)"/></w:lvl>
</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>"#;

pub fn zip<N: AsRef<str>, B: AsRef<[u8]>>(parts: impl IntoIterator<Item = (N, B)>) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        writer.start_file(name.as_ref(), zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn unzip(bytes: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let entry = |index| {
        let (mut file, mut content) = (archive.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut content).unwrap();
        (file.name().to_owned(), content)
    };
    (0..zip::ZipArchive::new(Cursor::new(bytes)).unwrap().len()).map(entry).collect()
}

pub fn part(bytes: &[u8], name: &str) -> String {
    String::from_utf8(unzip(bytes).remove(name).unwrap_or_else(|| panic!("no part {name}"))).unwrap()
}

pub fn body(bytes: &[u8]) -> String {
    part(bytes, "word/document.xml")
}

/// A document with more parts, each given as its relationship kind and the content of its root.
pub fn docx_with(body: &str, others: &[(&str, &str)]) -> Vec<u8> {
    let namespaces = format!(
        r#"xmlns:w="{W}" xmlns:r="{RELATIONSHIPS}" xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math""#
    );
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let links = |links: &str| {
        format!(
            r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>"#
        )
    };
    let mut parts = vec![
        ("[Content_Types].xml".to_owned(), r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>"#.to_owned()),
        ("_rels/.rels".to_owned(), links(&link("rId1", "officeDocument", "word/document.xml"))),
        ("word/document.xml".to_owned(), format!("<w:document {namespaces}><w:body>{body}</w:body></w:document>")),
        ("word/media/logo.bin".to_owned(), "not ours to touch".to_owned()),
    ];
    let mut own = link("site", "hyperlink", "https://example.com/terms").replace("/>", r#" TargetMode="External"/>"#);
    for (kind, content) in others {
        let root = if *kind == "header" { "hdr" } else { kind };
        own += &link(kind, kind, &format!("{kind}.xml"));
        parts.push((format!("word/{kind}.xml"), format!("<w:{root} {namespaces}>{content}</w:{root}>")));
    }
    parts.push(("word/_rels/document.xml.rels".to_owned(), links(&own)));
    zip(parts)
}

pub fn docx(body: &str) -> Vec<u8> {
    docx_with(body, &[("styles", STYLES), ("numbering", NUMBERING)])
}

pub fn formatted(format: &str, text: &str) -> String {
    let format = if format.is_empty() { String::new() } else { format!("<w:rPr>{format}</w:rPr>") };
    format!(r#"<w:r>{format}<w:t xml:space="preserve">{text}</w:t></w:r>"#)
}

pub fn run(text: &str) -> String {
    formatted("", text)
}

pub fn paragraph(text: &str) -> String {
    format!("<w:p>{}</w:p>", run(text))
}

pub fn runs(content: &[&str]) -> String {
    format!("<w:p>{}</w:p>", content.concat())
}

pub fn styled(style: &str, text: &str) -> String {
    format!(r#"<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{}</w:p>"#, run(text))
}

pub fn table(rows: &[&[&str]]) -> String {
    let row = |cells: &&[&str]| {
        format!(
            "<w:tr>{}</w:tr>",
            cells.iter().map(|text| format!("<w:tc>{}</w:tc>", paragraph(text))).collect::<String>()
        )
    };
    format!("<w:tbl>{}</w:tbl>", rows.iter().map(row).collect::<String>())
}

pub fn field(instruction: &str, result: &str) -> String {
    let step = |kind: &str| format!(r#"<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>"#);
    format!(
        "{}<w:r><w:instrText>{instruction}</w:instrText></w:r>{}{}{}",
        step("begin"),
        step("separate"),
        run(result),
        step("end")
    )
}

pub fn link(text: &str) -> String {
    format!(r#"<w:hyperlink r:id="site">{}</w:hyperlink>"#, run(text))
}

pub fn text_box(text: &str) -> String {
    let content = format!("<w:txbxContent>{}</w:txbxContent>", paragraph(text));
    format!(
        r#"<w:r><mc:AlternateContent><mc:Choice Requires="w"><w:drawing>{content}</w:drawing></mc:Choice><mc:Fallback><w:pict>{content}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"#
    )
}

/// The attributes of a revision by someone else.
pub fn by_ines(id: usize) -> String {
    format!(r#"w:id="{id}" w:author="Ines Valk" w:date="2026-03-04T09:00:00Z""#)
}

pub fn inserted(id: usize, text: &str) -> String {
    format!("<w:ins {}>{}</w:ins>", by_ines(id), run(text))
}

pub fn deleted(id: usize, text: &str) -> String {
    format!("<w:del {}>{}</w:del>", by_ines(id), run(text).replace("w:t", "w:delText"))
}

pub fn policy() -> Vec<u8> {
    let item = |text: &str| {
        format!(r#"<w:p><w:pPr><w:numPr><w:ilvl w:val="2"/><w:numId w:val="1"/></w:numPr></w:pPr>{}</w:p>"#, run(text))
    };
    let blocks = [
        styled("Kop1", "Scope"),
        paragraph("This policy covers all staff."),
        styled("Kop1", "Travel"),
        styled("Clause", "Book trains where you can."),
        styled("Clause", "Claim within 30 days, with:"),
        item("receipts;"),
        item("the approval."),
        table(&[&["Grade", "Limit"], &["Staff", "150"]]),
        styled("Kop1", "Review"),
        paragraph("Finance reviews this yearly."),
    ];
    docx(&blocks.concat())
}

pub fn options(track: bool) -> EditOptions {
    EditOptions { author: AUTHOR.to_owned(), now_ms: 1_800_000_000_123, track }
}

pub fn try_edit(name: &str, bytes: &[u8], edits: Value, track: bool) -> Result<Edited, Error> {
    let edits: Vec<Edit> = serde_json::from_value(if edits.is_array() { edits } else { json!([edits]) }).unwrap();
    office::edit(name, bytes, &edits, &options(track), &Limits::default())
}

pub fn tracked(bytes: &[u8], edits: Value) -> Edited {
    try_edit("a.docx", bytes, edits, true).unwrap()
}

pub fn untracked(bytes: &[u8], edits: Value) -> Edited {
    try_edit("a.docx", bytes, edits, false).unwrap()
}

pub fn refusal(bytes: &[u8], edits: Value) -> String {
    try_edit("a.docx", bytes, edits, true).map(|edited| edited.changes).unwrap_err().to_string()
}

pub fn replace(find: &str, text: &str) -> Value {
    json!({"op": "replace", "find": find, "text": text})
}

pub fn try_read(name: &str, bytes: &[u8], options: Value) -> Result<Reading, Error> {
    office::read(name, bytes, &serde_json::from_value(options).unwrap(), &Limits::default())
}

pub fn read(bytes: &[u8], options: Value) -> String {
    try_read("a.docx", bytes, options).unwrap().text.trim_end().to_owned()
}

pub fn clean(bytes: &[u8]) -> String {
    read(bytes, json!({"view": "clean"}))
}

pub fn markup(bytes: &[u8]) -> String {
    read(bytes, json!({}))
}

/// The markup view without the labels of pending changes.
pub fn redline(bytes: &[u8]) -> String {
    regex::Regex::new(r"\{>>\S*r\d+ .*?<<\}").unwrap().replace_all(&markup(bytes), "").into_owned()
}
