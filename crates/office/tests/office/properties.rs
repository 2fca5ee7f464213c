//! The invariants over generated documents, from a fixed seed.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::fixture::*;
use crate::invariants::{Dice, check_edits, check_sentences, edit_from};

const WORDS: [&str; 10] =
    ["the ", "supplier ", "pays ", "within ", "30 days. ", "“net” ", "co", "ntract ", "a*b ", "naïve 合同 "];

/// A larger `PROPTEST_CASES` searches further.
pub fn runner(cases: u32) -> TestRunner {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(365),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })
}

pub fn dice() -> impl Strategy<Value = Dice> {
    proptest::array::uniform5(0..10_000_usize)
}

/// Each `@` stands for an id that is filled in later.
fn inline() -> impl Strategy<Value = String> {
    (0..16, vec(prop::sample::select(&WORDS[..]), 1..4)).prop_map(|(kind, words)| {
        let text = words.concat();
        let theirs = by_ines(0).replace("\"0\"", "\"@\"");
        match kind {
            0 => formatted("<w:b/>", &text),
            1 => formatted(r#"<w:i/><w:color w:val="FF0000"/>"#, &text),
            2 => link(&text),
            3 => field("REF clause", &text),
            4 => format!("<w:ins {theirs}>{}</w:ins>", run(&text)),
            5 => format!("<w:del {theirs}>{}</w:del>", run(&text).replace("w:t", "w:delText")),
            6 => format!(r#"<w:bookmarkStart w:id="@" w:name="b"/>{}<w:bookmarkEnd w:id="@"/>"#, run(&text)),
            7 => format!("<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>", run(&text)),
            8 => formatted(&format!("<w:b/><w:rPrChange {theirs}><w:rPr/></w:rPrChange>"), &text),
            9 => run(&text).replace("</w:r>", "<w:tab/><w:t>then</w:t></w:r>"),
            10 => format!(r#"<w:fldSimple w:instr="TITLE">{}</w:fldSimple>"#, run(&text)),
            _ => run(&text),
        }
    })
}

fn generated_paragraph() -> impl Strategy<Value = String> {
    (0..9, vec(inline(), 0..5)).prop_map(|(kind, inlines)| {
        let theirs = by_ines(0).replace("\"0\"", "\"@\"");
        let properties = match kind {
            0 => r#"<w:pPr><w:pStyle w:val="Kop1"/></w:pPr>"#.to_owned(),
            1 => r#"<w:pPr><w:pStyle w:val="Clause"/><w:rPr><w:b/></w:rPr></w:pPr>"#.to_owned(),
            2 => format!(r#"<w:pPr><w:jc w:val="center"/><w:rPr><w:ins {theirs}/></w:rPr></w:pPr>"#),
            3 => format!(r#"<w:pPr><w:keepNext/><w:pPrChange {theirs}><w:pPr/></w:pPrChange></w:pPr>"#),
            _ => String::new(),
        };
        format!("<w:p>{properties}{}</w:p>", inlines.concat())
    })
}

fn document() -> impl Strategy<Value = Vec<u8>> {
    let cell = vec(generated_paragraph(), 1..3).prop_map(|paragraphs| format!("<w:tc>{}</w:tc>", paragraphs.concat()));
    let row = vec(cell, 2).prop_map(|cells| format!("<w:tr>{}</w:tr>", cells.concat()));
    let table = (vec(row, 1..3), generated_paragraph())
        .prop_map(|(rows, after)| format!("<w:tbl>{}</w:tbl>{after}", rows.concat()));
    vec(prop_oneof![4 => generated_paragraph(), 1 => table], 1..6).prop_map(|blocks| {
        let body: String = blocks
            .concat()
            .split_inclusive('@')
            .enumerate()
            .map(|(id, piece)| piece.replace('@', &id.to_string()))
            .collect();
        docx(&body)
    })
}

#[test]
fn edits_keep_other_parts_and_can_be_accepted_or_rejected() {
    let (tried, applied) = (Cell::new(0), Cell::new(0));
    let outcome = runner(300).run(&(document(), vec(dice(), 1..3)), |(bytes, rolls)| {
        let edits: Vec<_> = rolls.into_iter().map(|roll| edit_from(&bytes, roll)).collect();
        tried.set(tried.get() + 1);
        applied.set(applied.get() + usize::from(check_edits(&body(&bytes), &bytes, &edits)));
        Ok(())
    });
    outcome.map_err(|error| error.to_string().chars().take(6000).collect::<String>()).unwrap();
    assert!(applied.get() * 2 > tried.get(), "only {} of {} batches were applied", applied.get(), tried.get());
}

#[test]
fn any_sentence_shown_can_be_found() {
    let tried = Cell::new(0);
    let outcome = runner(60).run(&document(), |bytes| {
        tried.set(
            tried.get()
                + check_sentences("generated", &bytes, "markup")
                + check_sentences("generated", &bytes, "clean"),
        );
        Ok(())
    });
    outcome.map_err(|error| error.to_string().chars().take(3000).collect::<String>()).unwrap();
    assert!(tried.get() > 100);
}

#[test]
fn mangled_xml_is_read_or_refused_without_a_panic() {
    let readable = Cell::new(0);
    let names = [
        "p",
        "r",
        "t",
        "tbl",
        "tr",
        "tc",
        "ins",
        "del",
        "pPr",
        "rPr",
        "sdt",
        "txbxContent",
        "hyperlink",
        "fldChar",
        "footnote",
        "sectPr",
        "ruby",
    ];
    let mut runner = runner(200);
    let outcome = runner.run(&(document(), vec(dice(), 3)), |(bytes, rolls)| {
        let edits =
            [edit_from(&bytes, rolls[0]), json!({"op": "accept", "all": true}), json!({"op": "reject", "all": true})];
        let mut xml = body(&bytes);
        for [at, name, ..] in &rolls[1..] {
            let parsed = roxmltree::Document::parse(&xml).unwrap();
            let elements: Vec<_> = parsed.descendants().skip(3).filter(|node| node.is_element()).collect();
            let (range, name) = (elements[at % elements.len()].range(), names[name % names.len()]);
            let replacement = if at % 3 == 0 {
                format!("<w:{name}/>")
            } else {
                format!("<w:{name}>{}</w:{name}>", &xml[range.clone()])
            };
            xml.replace_range(range, &replacement);
        }
        let mut parts = unzip(&bytes);
        parts.insert("word/document.xml".to_owned(), xml.into_bytes());
        let mangled = zip(parts);
        for options in
            [json!({"ids": true}), json!({"view": "outline"}), json!({"find": "pays"}), json!({"range": "p1"})]
        {
            readable.set(readable.get() + usize::from(try_read("a.docx", &mangled, options).is_ok()));
        }
        for edited in edits.into_iter().filter_map(|edit| try_edit("a.docx", &mangled, edit, rolls[0][0] % 2 == 0).ok())
        {
            assert!(try_read("a.docx", &edited.bytes, json!({})).is_ok());
        }
        Ok(())
    });
    outcome.map_err(|error| error.to_string().chars().take(1000).collect::<String>()).unwrap();
    assert!(readable.get() > 2 * runner.config().cases as usize);
}
