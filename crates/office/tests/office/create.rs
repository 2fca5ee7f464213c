use office::Limits;

use crate::fixture::*;

fn create(markdown: &str, template: Option<&[u8]>) -> Vec<u8> {
    office::create_word(markdown, template, &options(true), &Limits::default()).unwrap()
}

#[test]
fn markdown_reads_back_as_it_was_written() {
    let markdown = "# Plan\n\nSome **bold**, *italic* and a [link](https://example.com/?a=1&b=2) for <Name>.\n\n\
        3. third\n\n4. fourth\n\n- point\n\n  - inner\n\n| **A** | **B** |\n| --- | --- |\n| 1 | 2<br>3 |";
    let bytes = create(markdown, None);
    assert_eq!(markup(&bytes), markdown);
    assert!(part(&bytes, "docProps/core.xml").contains(AUTHOR));
    assert!(redline(&tracked(&bytes, replace("Plan", "Aim")).bytes).starts_with("# {--Plan--}{++Aim++}"));
}

#[test]
fn every_part_has_a_content_type_and_a_relationship() {
    let bytes = create("- a", None);
    let links = part(&bytes, "_rels/.rels") + &part(&bytes, "word/_rels/document.xml.rels");
    let parts: Vec<String> =
        unzip(&bytes).into_keys().filter(|name| name.starts_with("word/") && name.ends_with(".xml")).collect();
    assert_eq!(parts, ["word/document.xml", "word/numbering.xml", "word/settings.xml", "word/styles.xml"]);
    for name in parts {
        assert!(
            part(&bytes, "[Content_Types].xml").contains(&format!("PartName=\"/{name}\""))
                && links.contains(&name["word/".len()..]),
            "{name}"
        );
    }
    assert_eq!(markup(&create("", None)), "");
}

#[test]
fn a_template_gives_its_styles_and_headers_but_not_its_text() {
    let section = r#"<w:p><w:pPr><w:sectPr><w:headerReference w:type="default" r:id="header"/></w:sectPr></w:pPr></w:p><w:sectPr><w:pgSz w:w="9"/></w:sectPr>"#;
    let comment = format!("<w:comment {}>{}</w:comment>", by_ines(0), paragraph("Private"));
    let template = docx_with(
        &(paragraph("Sample text") + section),
        &[("styles", STYLES), ("numbering", NUMBERING), ("header", &paragraph("Letterhead")), ("comments", &comment)],
    );
    let bytes = create("# Aims\n\nGrow.", Some(&template));
    assert_eq!(markup(&bytes), "# 3 Aims\n\nGrow.\n\n---\nHeader (header1):\n\nLetterhead");
    assert!(body(&bytes).contains(r#"r:id="header"/><w:pgSz w:w="9"/>"#));
    assert_eq!(part(&bytes, "word/styles.xml"), part(&template, "word/styles.xml"));
    assert!(
        office::create_word("x", Some(b"text"), &options(true), &Limits::default())
            .unwrap_err()
            .to_string()
            .contains("not a Word file")
    );
}
