//! The smallest readable change between a passage and its replacement, in whole words.

use std::borrow::Cow;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::PARAGRAPH_END;
use super::fold::fold;

/// Past this many differing tokens a passage is replaced whole, since diffing is quadratic.
const MAX_DIFFED_TOKENS: usize = 10_000;

/// Replaces `old`, a range of the passage, with `new`.
#[derive(Debug, PartialEq, Eq)]
pub struct Hunk<'a> {
    pub old: Range<usize>,
    pub new: &'a str,
}

/// `quoted` is how the caller wrote `old`. Where that is not exact, the caller cannot see the
/// passage's own quotes and spaces, so differences in those alone are not changes.
pub fn hunks<'a>(old: &str, quoted: &str, new: &'a str) -> Vec<Hunk<'a>> {
    let exact = old == quoted;
    let breaks_matter = quoted.contains('\n') || new.contains('\n');
    let (old_bounds, new_bounds) = (token_bounds(old), token_bounds(new));
    let old_keys = keys(old, &old_bounds, exact, breaks_matter);
    let new_keys = keys(new, &new_bounds, exact, breaks_matter);

    let mut changed: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for (old_tokens, new_tokens) in differing(&old_keys, &new_keys) {
        let old_range = old_bounds[old_tokens.start]..old_bounds[old_tokens.end];
        let new_range = new_bounds[new_tokens.start]..new_bounds[new_tokens.end];
        match changed.last_mut() {
            // A lone space between two changed words would chop one rewording into confetti.
            Some(last) if matches!(&old[last.0.end..old_range.start], "" | " ") => {
                (last.0.end, last.1.end) = (old_range.end, new_range.end)
            }
            _ => changed.push((old_range, new_range)),
        }
    }
    changed.into_iter().map(|(old, range)| Hunk { old, new: &new[range] }).collect()
}

fn differing(old: &[Cow<str>], new: &[Cow<str>]) -> Vec<(Range<usize>, Range<usize>)> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_middle, new_middle) = (prefix..old.len() - suffix, prefix..new.len() - suffix);
    if old_middle.len() + new_middle.len() > MAX_DIFFED_TOKENS {
        return vec![(old_middle, new_middle)];
    }
    // Counting lengths gives each change a position on both sides, whichever side it is empty on.
    let (mut old_at, mut new_at) = (prefix, prefix);
    let mut changes = Vec::new();
    for op in similar::capture_diff_slices(Algorithm::Myers, &old[old_middle], &new[new_middle]) {
        let ranges = (old_at..old_at + op.old_range().len(), new_at..new_at + op.new_range().len());
        (old_at, new_at) = (ranges.0.end, ranges.1.end);
        if op.tag() != DiffTag::Equal {
            changes.push(ranges);
        }
    }
    changes
}

fn keys<'t>(text: &'t str, bounds: &[usize], exact: bool, breaks_matter: bool) -> Vec<Cow<'t, str>> {
    let key = |token: &'t str| match token {
        _ if exact => Cow::Borrowed(token),
        _ if token.contains(PARAGRAPH_END) => Cow::Borrowed("\n\n"),
        _ if breaks_matter && token.contains('\n') => Cow::Borrowed("\n"),
        _ => Cow::Owned(fold(token)),
    };
    bounds.windows(2).map(|pair| key(&text[pair[0]..pair[1]])).collect()
}

/// Offsets that split the text into words, runs of white space and single other characters.
fn token_bounds(text: &str) -> Vec<usize> {
    // Chinese and Japanese have no spaces, so each character is a word.
    let in_word = |c: char| (c.is_alphanumeric() && !('\u{2E80}'..='\u{9FFF}').contains(&c)) || c == '\u{AD}';
    let combines = |c: char| matches!(c, '\u{300}'..='\u{36F}' | '\u{200D}' | '\u{FE0F}');
    let mut bounds = Vec::new();
    let mut previous = None;
    for (offset, c) in text.char_indices() {
        let continues = previous.is_some_and(|before: char| {
            combines(c) || (in_word(before) && in_word(c)) || (before.is_whitespace() && c.is_whitespace())
        });
        if !continues {
            bounds.push(offset);
        }
        if !combines(c) {
            previous = Some(c);
        }
    }
    bounds.push(text.len());
    bounds
}
