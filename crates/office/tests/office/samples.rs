//! The invariants over real files.

use std::collections::HashSet;

use office::{Error, Limits};
use proptest::strategy::{Strategy, ValueTree};
use regex::Regex;
use serde_json::json;

use crate::fixture::*;
use crate::invariants::{check_edits, check_sentences, edit_from};
use crate::oracle;
use crate::properties::{dice, runner};

pub fn samples() -> Vec<(String, Vec<u8>)> {
    let data = std::env::var("MS365_TEST_DATA").expect("set MS365_TEST_DATA to the folder that holds `documents`");
    let entries = std::fs::read_dir(format!("{data}/documents")).expect("MS365_TEST_DATA has no `documents` folder");
    let mut files: Vec<_> = entries
        .map(Result::unwrap)
        .map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap()))
        .collect();
    files.sort();
    files
}

fn word_samples(usable: impl Fn(&str, &[u8]) -> bool) -> Vec<(String, Vec<u8>)> {
    let files: Vec<_> =
        samples().into_iter().filter(|(name, bytes)| name.ends_with(".docx") && usable(name, bytes)).collect();
    assert!(files.len() >= 25, "only {} Word samples were found", files.len());
    files
}

fn editable() -> Vec<(String, Vec<u8>)> {
    word_samples(|name, bytes| office::check_editable(name, bytes, &Limits::default()).is_ok())
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn every_sample_reads_or_is_refused_with_its_cause() {
    for (name, bytes) in samples() {
        let (read, editable) =
            (try_read(&name, &bytes, json!({})).map(drop), office::check_editable(&name, &bytes, &Limits::default()));
        let has_ending = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        match name.as_str() {
            "encrypted.docx" | "encrypted.xlsx" | "encrypted.pdf" => assert_eq!(read, Err(Error::Encrypted), "{name}"),
            "rights-managed.doc" => assert_eq!(read, Err(Error::RightsManaged)),
            "scanned.pdf" => assert_eq!(read, Err(Error::Scanned)),
            "signed.docx" => assert_eq!((read, editable), (Ok(()), Err(Error::Signed))),
            "edit-restricted.docx" => assert!(read.is_ok() && matches!(editable, Err(Error::Protected(_)))),
            _ if has_ending(&[".msg"]) => assert!(matches!(read, Err(Error::NeedsConversion(_))), "{name}: {read:?}"),
            _ if has_ending(&[".docx", ".xlsx", ".pptx", ".txt", ".csv", ".md", ".html"]) => {
                assert_eq!((read, editable), (Ok(()), Ok(())), "{name}")
            }
            _ => assert!(read.is_ok() && matches!(editable, Err(Error::ReadOnly(_))), "{name}: {read:?}"),
        }
    }
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn a_cut_sample_is_called_truncated() {
    let endings = [".docx", ".pptx", ".pdf", ".odt", ".rtf", ".doc"];
    for (name, bytes) in samples().into_iter().filter(|(name, _)| endings.iter().any(|end| name.ends_with(end))) {
        if name.starts_with("encrypted.") || name.starts_with("rights-managed.") {
            continue;
        }
        for tenths in 1..10 {
            assert_eq!(
                try_read(&name, &bytes[..bytes.len() * tenths / 10], json!({})),
                Err(Error::Truncated),
                "{name} cut at {tenths}/10"
            );
        }
    }
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn word_recall_over_all_parts_is_at_least_99_percent() {
    let word = Regex::new(r"\w+").unwrap();
    let words = |text: &str| word.find_iter(text).map(|found| found.as_str().to_lowercase()).collect::<HashSet<_>>();
    let mut recalls = Vec::new();
    for (name, bytes) in word_samples(|name, _| name != "encrypted.docx") {
        let comments = unzip(&bytes).remove("word/comments.xml").map(|xml| String::from_utf8(xml).unwrap());
        let parts = oracle::stories(&bytes).into_iter().map(|(_, xml)| xml).chain(comments);
        let expected = words(&parts.flat_map(|xml| oracle::paragraphs(&xml, false)).collect::<Vec<_>>().join(" "));
        let missing = &expected - &words(&markup(&bytes));
        println!(
            "{name}: {} of {} words missing {:?}",
            missing.len(),
            expected.len(),
            missing.iter().take(12).collect::<Vec<_>>()
        );
        recalls.push(1.0 - missing.len() as f64 / expected.len().max(1) as f64);
    }
    let mean = recalls.iter().sum::<f64>() / recalls.len() as f64;
    println!("mean recall over {} files: {mean:.4}", recalls.len());
    assert!(mean >= 0.99);
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn generated_edits_keep_the_invariants() {
    let mut runner = runner(20);
    let (mut tried, mut applied) = (0, 0);
    for (name, bytes) in editable() {
        for case in 0..runner.config().cases {
            let edits: Vec<_> =
                (0..=case % 2).map(|_| edit_from(&bytes, dice().new_tree(&mut runner).unwrap().current())).collect();
            tried += 1;
            applied += usize::from(check_edits(&name, &bytes, &edits));
        }
    }
    println!("{applied} of {tried} batches were applied, and the rest refused with a reason");
    assert!(applied * 2 > tried);
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn any_sentence_shown_can_be_found() {
    let tried: usize = editable()
        .iter()
        .flat_map(|(name, bytes)| ["markup", "clean"].map(|view| check_sentences(name, bytes, view)))
        .sum();
    println!("{tried} sentences were found");
    assert!(tried > 500);
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn deciding_all_changes_leaves_none_and_keeps_the_comments() {
    for (name, bytes) in editable() {
        let anchors = |bytes: &[u8]| body(bytes).matches("commentReference ").count();
        for op in ["accept", "reject"] {
            let decided = try_edit(&name, &bytes, json!({"op": op, "all": true}), true)
                .unwrap_or_else(|error| panic!("{name}, {op}: {error}"))
                .bytes;
            assert!(
                oracle::stories(&decided).iter().all(|(_, xml)| !xml.contains("w:author=")),
                "{name}: {op} left a revision"
            );
            assert_eq!(anchors(&decided), anchors(&bytes), "{name}, {op}");
            if op == "accept" {
                assert_eq!(clean(&decided), clean(&bytes), "{name}");
            }
        }
    }
}
