use serde_json::json;

use crate::fixture::*;

#[test]
fn a_thread_is_started_answered_and_resolved() {
    let started = tracked(
        &docx(&paragraph("Pay in 30 days.")),
        json!({"op": "comment", "find": "30 days", "text": "Q&A <soon>"}),
    );
    assert_eq!(started.changes[0].after, "Pay in {==30 days==}{>>c1 Robin Okafor 2027-01-15: Q&A <soon><<}.");
    assert!(part(&started.bytes, "[Content_Types].xml").contains("commentsExtended+xml"));
    let answered = tracked(&started.bytes, json!({"op": "reply", "id": "c1", "text": "Agreed"})).bytes;
    assert!(markup(&answered).ends_with("{>>c2 Robin Okafor 2027-01-15, replying to c1: Agreed<<}."));
    let resolved = tracked(&answered, json!({"op": "resolve", "id": "c2"})).bytes;
    assert_eq!(markup(&resolved).matches(", resolved:").count(), 2);
    assert_eq!((body(&resolved), clean(&resolved).as_str()), (body(&answered), "Pay in 30 days."));
}

#[test]
fn a_comment_from_before_threads_gets_a_key_when_answered() {
    let text = runs(&[
        r#"<w:commentRangeStart w:id="0"/>"#,
        &run("Fee"),
        r#"<w:commentRangeEnd w:id="0"/><w:r><w:commentReference w:id="0"/></w:r>"#,
    ]);
    let bytes =
        docx_with(&text, &[("comments", &format!("<w:comment {}>{}</w:comment>", by_ines(0), paragraph("Why?")))]);
    let answered =
        tracked(&bytes, json!([{"op": "reply", "id": "c0", "text": "Costs"}, {"op": "resolve", "id": "c0"}])).bytes;
    assert!(markup(&answered).contains("replying to c0, resolved: Costs"));
    assert!(part(&answered, "word/comments.xml").contains(r#"mc:Ignorable="w14""#));
}

#[test]
fn a_replacement_can_carry_its_reason() {
    let edited = tracked(&policy(), json!({"op": "replace", "find": "30", "text": "45", "comment": "New rule"}));
    assert!(redline(&edited.bytes).contains("{=={--30--}{++45++}==}{>>c1 Robin Okafor 2027-01-15: New rule<<}"));
}

#[test]
fn comments_need_the_main_text_and_a_known_id() {
    let bytes = docx_with(&paragraph("Body"), &[("header", &paragraph("Internal"))]);
    assert!(refusal(&bytes, json!({"op": "comment", "find": "Internal", "text": "x"})).contains("main text"));
    assert!(refusal(&bytes, json!({"op": "resolve", "id": "c4"})).contains("no comment \"c4\""));
}
