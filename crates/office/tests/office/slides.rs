//! Reading presentations.

use office::Error;
use serde_json::json;

use crate::fixture::try_read;
use crate::slides_fixture::*;

#[test]
fn slides_follow_the_presentations_order_with_titles_first() {
    assert_eq!(
        shown(&plan()),
        "--- Slide 1 ---\n\n# Goals\n\n- Ship in 30 days at most\n  - Pilot first\n- Hire two\n\n\
         --- Slide 2 ---\n\n# Budget\n\n| Item | Cost |\n| --- | --- |\n| Pilot | 150 |"
    );
    let with_ids = shown_with(&plan(), json!({"ids": true}));
    assert!(
        ["(s2) ---", "[s1.1] # Goals", "[s1.2] - Hire two", "[s2.t1]", "| row 2 | Pilot"]
            .iter()
            .all(|id| with_ids.contains(id))
    );
}

#[test]
fn groups_links_numbers_and_hidden_slides_are_shown() {
    let step =
        |text| format!(r#"<a:p><a:pPr><a:buAutoNum type="alphaLcPeriod" startAt="2"/></a:pPr>{}</a:p>"#, run("", text));
    let link =
        format!("<a:p>{}<a:br/>{}</a:p>", run(r#"<a:rPr><a:hlinkClick r:id="site"/></a:rPr>"#, "Plan"), run("", "v2"));
    let grouped =
        format!("!<p:grpSp><p:grpSp>{}</p:grpSp></p:grpSp>", shape("", &[step("Ask"), step("Pay"), link].concat()));
    let reading = try_read("a.pptx", &pptx(&[&grouped]), json!({})).unwrap();
    assert_eq!(reading.text, "--- Slide 1 (hidden) ---\n\nb. Ask\nc. Pay\n[Plan](https://example.com/plan)<br>v2\n");
    assert_eq!(reading.notes, ["Hidden from the slide show: slide 1."]);
}

#[test]
fn charts_diagrams_notes_and_comments_are_shown() {
    let point = |text: &str| format!(r#"<a:pt idx="0"><a:v>{text}</a:v></a:pt>"#);
    let chart = format!(
        "<a:title><a:tx>{}</a:tx></a:title><a:ser><a:tx>{}</a:tx><a:cat>{}</a:cat><a:val>{}</a:val></a:ser>",
        line("Sales"),
        point("North"),
        point("May"),
        point("12")
    );
    let diagram = format!(
        r#"<a:pt modelId="c">{}</a:pt><a:pt modelId="b">{}</a:pt><a:pt modelId="a" type="doc"/><a:cxn srcId="a" destId="b"/><a:cxn srcId="b" destId="c"/><a:cxn srcId="c" destId="b"/>"#,
        line("Clerk"),
        line("Chief")
    );
    let comments = format!(
        r#"<p:cm authorId="1" status="resolved"><p:replyLst><p:reply authorId="1"><p:txBody>{}</p:txBody></p:reply></p:replyLst><p:txBody>{}</p:txBody></p:cm>"#,
        line("Yes"),
        line("Final?")
    );
    let deck = pptx_with(
        &[&(frame(r#"<a:chart r:id="chart"/>"#) + &frame(r#"<a:relIds r:dm="diagramData"/>"#))],
        &[
            ("chart", &chart),
            ("diagramData", &diagram),
            ("comments", &comments),
            ("notesSlide", &tree(&shape("body", &line("Smile")))),
        ],
    );
    assert_eq!(
        shown(&deck),
        "--- Slide 1 ---\n\nChart (read only): Sales\n\n|  | North |\n| --- | --- |\n| May | 12 |\n\n\
         SmartArt diagram (read only):\n- Chief\n  - Clerk\n\nNotes:\nSmile\n\n\
         {>>Ines Valk (resolved): Final?<<}\n{>>Ines Valk (reply): Yes<<}"
    );
    assert!(!shown_with(&deck, json!({"view": "clean"})).contains("Final?"));
}

#[test]
fn a_long_deck_is_navigated_in_a_few_lines() {
    let slide =
        |number| shape("title", &line(&format!("Topic {number}"))) + &shape("body", &line(&format!("Fact {number}.")));
    let slides: Vec<String> = (1..=300).map(slide).collect();
    let deck = pptx(&slides.iter().map(String::as_str).collect::<Vec<_>>());
    let outline = shown_with(&deck, json!({"view": "outline"}));
    assert!(outline.starts_with("- [slides 1-15] Topic 1 (60 words)\n") && outline.len() < 1000, "{outline}");
    assert_eq!(shown_with(&deck, json!({"view": "outline", "range": "s7-s8"})).lines().count(), 2);
    assert_eq!(shown_with(&deck, json!({"find": "FACT 217."})), "[slide 217] [s217.2] - Fact 217.");
    assert_eq!(shown_with(&deck, json!({"range": "topic 30"})), shown_with(&deck, json!({"range": "30"})));
    assert!(try_read("a.pptx", &deck, json!({"range": "301"})).unwrap_err().to_string().contains("300 slides"));
    let many = try_read("a.pptx", &deck, json!({"find": "fact"})).unwrap();
    assert!(many.notes[0].contains("300 times") && many.notes[1].contains("\"slide 41-\""));
    assert!(shown_with(&deck, json!({"find": "fact", "range": "slide 41-"})).starts_with("[slide 41]"));
}

#[test]
fn endless_nesting_is_over_the_limit() {
    let nested = format!("{}{}", "<p:grpSp>".repeat(50_000), "</p:grpSp>".repeat(50_000));
    assert!(matches!(try_read("a.pptx", &pptx(&[&nested]), json!({})), Err(Error::OverLimit(_))));
}
