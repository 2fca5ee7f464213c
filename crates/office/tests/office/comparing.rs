//! Differences between two versions of a file.

use office::{EditOptions, Limits, Reading, create_word, diff};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn compare(name: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> Reading {
    diff(name, old.as_ref(), new.as_ref(), &Limits::default()).unwrap()
}

fn word(markdown: &str) -> Vec<u8> {
    create_word(markdown, None, &EditOptions::default(), &Limits::default()).unwrap()
}

#[test]
fn a_document_shows_only_what_changed_under_its_heading() {
    let old = word("# Travel\n\nBook trains.\n\n# Claims\n\nClaim within 30 days.\n\nKeep receipts.\n\nSign it.");
    let new = word("# Travel\n\nBook trains.\n\nShare taxis.\n\n# Claims\n\nClaim within 45 days.\n\nKeep receipts.");
    let expected = "Under \"Travel\":\n{++Share taxis.++}\n\n\
        Under \"Claims\":\nClaim within {--30--}{++45++} days.\n\nUnder \"Claims\":\n{--Sign it.--}";
    assert_eq!(compare("a.docx", old, new).text, expected);
}

#[test]
fn a_long_paragraph_is_shown_around_its_change() {
    let filler = "unchanged words ".repeat(500);
    let text = compare("a.txt", format!("a\n{filler}old {filler}"), format!("a\n{filler}new {filler}")).text;
    assert!(text.starts_with("Line 2:") && text.contains("{--old--}{++new++}") && text.len() < 1_000, "{text}");
}

#[test]
fn a_difference_that_is_not_in_the_words_is_named() {
    assert_eq!(compare("a.txt", "a\n", "a\n").notes, ["The two are identical."]);
    assert!(compare("a.txt", "a\nb\n", "a\r\nb\r\n").notes[0].contains("line ends"));
    assert!(compare("a.html", "<p>a</p>", "<p class=x>a</p>").notes[0].contains("The text is the same"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn undoing_the_marks_gives_each_side_back(old in "(one|two|é| |,){1,12}", new in "(one|two|é| |,){1,12}") {
        prop_assume!(old != new);
        let text = compare("a.txt", &old, &new).text;
        let side = |dropped: &str, kept: &str| {
            let dropped = regex::Regex::new(&format!(r"\{{{dropped}.*?{dropped}\}}")).unwrap();
            let marked = dropped.replace_all(text.strip_prefix("Line 1:\n").unwrap(), "");
            marked.replace(&format!("{{{kept}"), "").replace(&format!("{kept}}}"), "")
        };
        prop_assert_eq!((side(r"\+\+", "--"), side("--", "++")), (old, new));
    }
}
