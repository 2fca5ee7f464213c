//! What must hold for any edit of any document, and a way to make edits from random numbers.

use office::Error;
use regex::Regex;
use serde_json::{Value, json};

use crate::fixture::*;
use crate::oracle::{self, assert_same};

pub type Dice = [usize; 5];

/// An edit that fits the document, though it may well be one that has to be refused.
pub fn edit_from(bytes: &[u8], [kind, place, start, length, variant]: Dice) -> Value {
    let paragraphs = oracle::paragraphs(&body(bytes), true);
    let index = place % paragraphs.len();
    let id = format!("p{}", index + 1);
    let words: Vec<&str> = paragraphs[index].split_inclusive(' ').collect();
    let find: String = words.iter().skip(start % words.len().max(1)).take(1 + length % 6).copied().collect();
    let position = ["before", "after"][variant % 2];
    let new_words = [
        String::new(),
        "R&D <new>".to_owned(),
        format!("{find} more"),
        format!("Now {find}"),
        find.replacen(' ', " quite\t", 1),
        find.to_uppercase(),
    ];
    match kind % 12 {
        0..=4 if !find.is_empty() => {
            json!({"op": "replace", "in": id, "find": find, "occurrence": 1, "text": new_words[variant % 6]})
        }
        5 if !find.is_empty() => {
            json!({"op": "replace", "in": id, "find": find, "occurrence": 1, "text": format!("{find}\n\nSplit")})
        }
        6 => json!({"op": "delete", "in": id}),
        7 => {
            json!({"op": "delete", "in": id, "through": format!("p{}", (index + 1 + length % 4).min(paragraphs.len()))})
        }
        8 => json!({"op": "delete_row", "in": id}),
        9 => json!({"op": "insert_row", "in": id, "position": position, "cells": vec!["New"; 1 + length % 3]}),
        _ => {
            let texts = [
                "Plain **bold** [link](https://example.com)",
                "# Heading\n\nBody",
                "- one\n- two",
                "| a | b |\n|---|---|\n| 1 | 2 |",
            ];
            json!({"op": "insert", "in": id, "position": position, "text": texts[length % 4]})
        }
    }
}

/// Accepts or rejects the changes that the markup view shows under our name.
fn decide_ours(bytes: &[u8], op: &str) -> Vec<u8> {
    let shown = markup(bytes);
    let labels = Regex::new(&format!(r"\{{>>(\S*r\d+) {AUTHOR}")).unwrap();
    let edits: Vec<Value> = labels.captures_iter(&shown).map(|label| json!({"op": op, "id": label[1]})).collect();
    if edits.is_empty() { bytes.to_vec() } else { tracked(bytes, edits.into()).bytes }
}

/// False if the edits were refused for a stated reason.
pub fn check_edits(name: &str, original: &[u8], edits: &[Value]) -> bool {
    let context = format!("{name}: {}", json!(edits));
    let edited = match try_edit("a.docx", original, edits.into(), true) {
        Ok(edited) => edited,
        Err(error) if matches!(error.root(), Error::Invalid(_) | Error::Protected(_) | Error::NotFound { .. }) => {
            return false;
        }
        Err(error) => panic!("{context}: {error}"),
    };
    assert_eq!(edited.changes.len(), edits.len());

    let (before, after) = (unzip(original), unzip(&edited.bytes));
    let may_add_definitions = edits.iter().any(|edit| edit["op"] == "insert");
    let definitions = ["word/styles.xml", "word/numbering.xml", "[Content_Types].xml", "word/_rels/document.xml.rels"];
    for (part, content) in before.iter().filter(|(part, _)| *part != "word/document.xml") {
        assert!(
            after[part] == *content || (may_add_definitions && definitions.contains(&part.as_str())),
            "{context}: {part} changed"
        );
    }

    assert_same(original, &decide_ours(&edited.bytes, "reject"), &format!("rejecting gives the original; {context}"));
    let direct = untracked(original, edits.into());
    if !direct.tracked {
        assert!(!body(&direct.bytes).contains(AUTHOR), "{context}: an untracked edit left a revision");
        assert_same(
            &direct.bytes,
            &decide_ours(&edited.bytes, "accept"),
            &format!("accepting gives the untracked edit; {context}"),
        );
    }

    if let [edit] = edits
        && edit["op"] == "replace"
    {
        let index = edit["in"].as_str().unwrap()[1..].parse::<usize>().unwrap() - 1;
        let mut expected = oracle::paragraphs(&body(original), true);
        let reworded = expected[index].replacen(
            edit["find"].as_str().unwrap(),
            &edit["text"].as_str().unwrap().replace("\n\n", "¶"),
            1,
        );
        expected[index] = reworded;
        let plain = |paragraphs: Vec<String>| paragraphs.join("¶").replace('\n', "");
        assert_eq!(plain(oracle::paragraphs(&body(&edited.bytes), true)), plain(expected), "{context}");
    }
    true
}

/// Quotes back each sentence of a view, marks and all. Returns how many were tried.
pub fn check_sentences(name: &str, bytes: &[u8], view: &str) -> usize {
    let layout = Regex::new(r"^[> ]*(Text box:|(Header|Footer) \(.*|Footnotes:|Endnotes:|Comments that are .*|\[t\d+\]|\(table t\d+ below\)|\(merged with above\))$").unwrap();
    let asides = Regex::new(r"(?s)\{>>.*?<<\}|\{--.*?--\}|!\[[^\]]*\]\(\w+\)").unwrap();
    let sentence = Regex::new(
        r"(?s)(?:\{>>.*?<<\}|\{--.*?--\}|!\[[^\]]*\]\(\w+\)|\[[^\]]*\]\([^) ]*\)|[^\n])+?(?:\w\w\w[.?!] |\n|$)",
    )
    .unwrap();
    let two_words = Regex::new(r"\p{L}{2}.* .*\p{L}{2}|\p{Han}").unwrap();
    let shown = read(bytes, json!({"view": view}));
    let shown = shown.split("SmartArt diagram").next().unwrap().replace(" | ", "\n").replace("<br>", "\n");
    let sentences = sentence.find_iter(&shown).map(|found| found.as_str().trim_matches([' ', '\n', '|']));
    let sentences: Vec<&str> =
        sentences.filter(|text| two_words.is_match(&asides.replace_all(text, "")) && !layout.is_match(text)).collect();
    // A comment finds its text as a replacement does, and many comments can share a batch.
    for chunk in sentences.chunks(100) {
        let mut pending = chunk;
        while !pending.is_empty() {
            let edits: Vec<Value> = pending
                .iter()
                .map(|text| json!({"op": "comment", "find": text, "occurrence": 1, "text": "Found"}))
                .collect();
            let Err(error) = try_edit("a.docx", bytes, edits.into(), true) else { break };
            assert!(error.to_string().contains("only be attached to the main text"), "{name}, {view} view: {error}");
            pending = if let Error::InEdit { number, .. } = error { &pending[number..] } else { &[] };
        }
    }
    sentences.len()
}
