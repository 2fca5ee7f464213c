use serde_json::json;

use crate::fixture::*;

fn decided(bytes: &[u8], op: &str) -> Vec<u8> {
    tracked(bytes, json!({"op": op, "all": true})).bytes
}

#[test]
fn one_change_is_decided_by_its_id_and_all_takes_the_rest() {
    let bytes = docx(&runs(&[&deleted(1, "30"), &inserted(2, "45"), &run(" days"), &inserted(3, " net")]));
    let edited = tracked(&bytes, json!({"op": "accept", "id": "r1"}));
    assert_eq!(redline(&edited.bytes), "45 days{++ net++}");
    assert!(edited.changes[0].before.starts_with("{--30--}") && edited.changes[0].after.starts_with("45 days"));
    assert_eq!(
        markup(&tracked(&bytes, json!([{"op": "reject", "id": "r1"}, {"op": "accept", "all": true}])).bytes),
        "30 days net"
    );
    assert!(refusal(&bytes, json!({"op": "accept", "id": "r9"})).contains("no pending change"));
}

#[test]
fn a_decision_covers_only_the_edits_before_it() {
    let edits = json!([replace("30", "45"), {"op": "accept", "all": true}, replace("45 days", "45 nights")]);
    assert!(redline(&tracked(&policy(), edits).bytes).contains("within 45 {--days--}{++nights++}"));
    let moved = json!([{"op": "delete", "in": "p2"}, {"op": "accept", "all": true}, {"op": "delete", "in": "p4"}]);
    assert!(refusal(&policy(), moved).contains("moved the paragraph ids"));
}

#[test]
fn both_ends_of_a_move_are_decided_together() {
    let end = |kind: &str, id: usize| {
        let start = format!(r#"<w:{kind}RangeStart {} w:name="m"/>"#, by_ines(id));
        format!(r#"{start}<w:{kind} {}>{}</w:{kind}><w:{kind}RangeEnd w:id="{id}"/>"#, by_ines(id + 1), run("moved"))
    };
    let bytes = docx(&runs(&[&end("moveFrom", 1), &run("-stays-"), &end("moveTo", 3)]));
    for (op, text) in [("accept", "-stays-moved"), ("reject", "moved-stays-")] {
        let result = tracked(&bytes, json!({"op": op, "id": "r1"})).bytes;
        assert_eq!((markup(&result).as_str(), body(&result).contains("w:move")), (text, false));
    }
}

#[test]
fn rejecting_a_format_change_restores_the_old_format() {
    let properties =
        format!(r#"<w:pPr><w:pStyle w:val="Kop1"/><w:pPrChange {}><w:pPr/></w:pPrChange></w:pPr>"#, by_ines(1));
    let bold = formatted(&format!("<w:b/><w:rPrChange {}><w:rPr><w:i/></w:rPr></w:rPrChange>", by_ines(2)), "Title");
    let bytes = docx(&runs(&[&properties, &bold]));
    assert!(markup(&bytes).contains("{>>r2 Ines Valk 2026-03-04: changed formatting<<}"));
    assert_eq!([markup(&decided(&bytes, "accept")), markup(&decided(&bytes, "reject"))], ["# 3 Title", "*Title*"]);
}

#[test]
fn comments_outlive_the_text_and_rows_that_they_were_on() {
    let edits = json!([{"op": "comment", "find": "150", "text": "Too low"}, {"op": "comment", "find": "all staff", "text": "Who?"}]);
    let commented = tracked(&policy(), edits).bytes;
    let result = markup(
        &untracked(&commented, json!([{"op": "delete_row", "find": "150"}, {"op": "delete", "in": "p2"}])).bytes,
    );
    assert!(
        result.contains("Too low") && result.contains("Who?") && !result.contains("attached to no text"),
        "{result}"
    );
}
