use std::io::Cursor;

use office::{Edit, Error, Format, Limits, ReadOptions};
use serde_json::json;

use crate::fixture::*;

fn error(name: &str, bytes: &[u8]) -> Error {
    try_read(name, bytes, json!({})).unwrap_err()
}

fn editable(bytes: &[u8]) -> Result<(), Error> {
    office::check_editable("a.docx", bytes, &Limits::default())
}

fn compound_file(streams: &[&str]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    streams.iter().for_each(|name| drop(file.create_stream(name).unwrap()));
    file.into_inner().into_inner()
}

fn with_settings(settings: &str) -> Vec<u8> {
    docx_with(&paragraph("Pay in 30 days."), &[("settings", settings)])
}

#[test]
fn each_kind_of_unreadable_file_has_its_own_error() {
    let whole = policy();
    assert_eq!(error("a.docx", &compound_file(&["EncryptionInfo", "EncryptedPackage"])), Error::Encrypted);
    assert_eq!(error("a.docx", &compound_file(&["DRMEncryptedTransform", "EncryptedPackage"])), Error::RightsManaged);
    assert_eq!(error("a.docx", &whole[..whole.len() - 30]), Error::Truncated);
    assert_eq!(error("a.docx", b""), Error::Empty);
    assert!(
        matches!(editable(&compound_file(&["WordDocument"])), Err(Error::Misnamed { content, .. }) if content.contains(".doc)"))
    );
    assert!(matches!(error("a.docx", b"<html>Sign in</html>"), Error::Misnamed { .. }));
    assert!(matches!(error("a.bin", b"\x7fELF\0\0"), Error::Unsupported(_)));
    assert!(matches!(error("a.docx", &docx("<w:p>")), Error::Damaged(_)));
}

#[test]
fn a_document_under_another_name_is_read_with_a_note_but_not_edited() {
    let reading = try_read("a.pdf", &policy(), json!({})).unwrap();
    assert_eq!(reading.format, Format::Word);
    assert!(reading.notes[0].contains("misnamed"));
    assert!(matches!(try_edit("a.pdf", &policy(), replace("30", "45"), true), Err(Error::Misnamed { .. })));
}

#[test]
fn size_and_depth_are_limited() {
    let over = office::read("a.docx", &policy(), &ReadOptions::default(), &Limits { max_unpacked_bytes: 1000 });
    assert!(matches!(over, Err(Error::OverLimit(limit)) if limit.contains("1000")));
    let nested = |depth: usize| {
        docx(&format!(
            "{}{}{}",
            "<w:tbl><w:tr><w:tc>".repeat(depth),
            paragraph("core"),
            "<w:p/></w:tc></w:tr></w:tbl>".repeat(depth)
        ))
    };
    assert!(matches!(error("a.docx", &nested(50_000)), Error::OverLimit(_)));
    assert!(clean(&untracked(&nested(64), replace("core", "centre")).bytes).contains("centre"));
}

#[test]
fn entity_declarations_are_refused() {
    let mut parts = unzip(&policy());
    parts.get_mut("word/document.xml").unwrap().splice(0..0, *b"<!DOCTYPE d [<!ENTITY a \"aaaa\">]>");
    assert!(matches!(error("a.docx", &zip(parts)), Error::Damaged(_)));
}

#[test]
fn signed_and_protected_documents_are_read_but_not_edited() {
    let mut parts = unzip(&policy());
    parts.insert("_xmlsignatures/sig1.xml".to_owned(), b"<Signature/>".to_vec());
    let signed = zip(parts);
    assert_eq!((editable(&signed), clean(&signed)), (Err(Error::Signed), clean(&policy())));
    let locked = with_settings(r#"<w:documentProtection w:edit="readOnly" w:enforcement="1"/>"#);
    assert!(matches!(editable(&locked), Err(Error::Protected(_))));
    assert!(refusal(&locked, replace("30", "45")).contains("restricted to reading"));
    assert_eq!(editable(&with_settings(r#"<w:documentProtection w:edit="readOnly" w:enforcement="0"/>"#)), Ok(()));
}

#[test]
fn partial_protection_allows_what_word_allows() {
    let comments_only = with_settings(r#"<w:documentProtection w:edit="comments" w:enforcement="1"/>"#);
    assert!(refusal(&comments_only, replace("30", "45")).contains("restricted to comments"));
    assert!(
        markup(&tracked(&comments_only, json!({"op": "comment", "find": "30", "text": "Why?"})).bytes).contains("Why?")
    );
    let locked_tracking = with_settings(r#"<w:documentProtection w:edit="trackedChanges" w:enforcement="1"/>"#);
    assert!(untracked(&locked_tracking, replace("30", "45")).tracked);
    assert!(refusal(&locked_tracking, json!({"op": "accept", "all": true})).contains("not accepted"));
    assert!(
        untracked(&with_settings("<w:trackRevisions/>"), replace("30", "45")).warnings[0].contains("Track Changes")
    );
}

#[test]
fn the_schema_is_flat_and_names_every_field() {
    let schema = office::edit_schema();
    let names = |value: &serde_json::Value| {
        value.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(names(&schema["properties"]), names(&json!(Edit::default())));
    assert!(["oneOf", "anyOf", "$ref", "const"].iter().all(|word| !schema.to_string().contains(word)));
    for op in schema["properties"]["op"]["enum"].as_array().unwrap() {
        assert!(serde_json::from_value::<Edit>(json!({"op": op})).is_ok());
    }
    assert!(serde_json::from_value::<Edit>(json!({"op": "replace", "with": "x"})).is_err());
}

#[test]
fn missing_and_unused_fields_are_named() {
    assert_eq!(refusal(&policy(), json!({"op": "replace", "find": "30"})), "`replace` needs `text`.");
    assert!(refusal(&policy(), json!({"op": "resolve", "id": "c1", "row": 2})).contains("does not take `row`"));
    assert!(!Edit::replace("a", "b").uses_positions());
    assert!(Edit { within: Some("p2".to_owned()), ..Edit::replace("a", "b") }.uses_positions());
}
