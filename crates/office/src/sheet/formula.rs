//! Formula text: its tokens, and how its references move. Nothing here calculates.

use super::address::{At, COLUMNS, ROWS, column_name, parse_column, parse_row, unquote};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A reference, name, number, function or unquoted sheet.
    Word,
    Text,
    QuotedSheet,
    /// A table's columns, or the number of another workbook.
    Brackets,
    /// A quotation or bracket that never closes.
    Unclosed,
    Sign,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

pub fn tokens(formula: &str) -> Vec<Token<'_>> {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '\\' | '?');
    let mut tokens = Vec::new();
    let mut rest = formula;
    while let Some(first) = rest.chars().next() {
        let (kind, length) = match first {
            '"' => (Kind::Text, quoted_length(rest, first)),
            '\'' => (Kind::QuotedSheet, quoted_length(rest, first)),
            '[' => (Kind::Brackets, bracketed_length(rest)),
            _ if is_in_word(first) => (Kind::Word, rest.find(|c| !is_in_word(c)).or(Some(rest.len()))),
            _ => (Kind::Sign, Some(first.len_utf8())),
        };
        let (text, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(Token { kind: if length.is_some() { kind } else { Kind::Unclosed }, text });
        rest = after;
    }
    tokens
}

/// A doubled quote stands for itself.
fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut end = 0;
    while text[end..].starts_with(quote) {
        end += text[end + 1..].find(quote)? + 2;
    }
    Some(end)
}

/// Inside brackets an apostrophe escapes the next character.
fn bracketed_length(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut bytes = text.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'\'' => drop(bytes.next()),
            b'[' => depth += 1,
            b']' if depth == 1 => return Some(offset + 1),
            b']' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The row or the column of a reference.
#[derive(Clone, Copy)]
pub struct Coordinate<'a> {
    pub sheet: Option<&'a str>,
    pub is_row: bool,
    pub is_absolute: bool,
    pub index: u32,
}

/// Rewrites every reference. One that `place` puts off the sheet becomes `#REF!`.
pub fn with_references(formula: &str, place: impl Fn(Coordinate) -> i64) -> String {
    let tokens = tokens(formula);
    let text = |index: Option<usize>| index.and_then(|index| tokens.get(index)).map_or("", |token| token.text);
    let mut out = String::with_capacity(formula.len());
    let mut sheet = None;
    for (index, token) in tokens.iter().enumerate() {
        let (before, after) = (|steps| text(index.checked_sub(steps)), |steps| text(Some(index + steps)));
        if after(1) == "!" {
            sheet = Some(unquote(token.text));
        } else if token.kind == Kind::Sign && !matches!(token.text, "!" | ":") {
            sheet = None;
        }
        let is_name = matches!(after(1), "(" | "!") || after(1).starts_with('[');
        // A bare `B` or `2` is a reference only as one end of `B:C` or `2:9`.
        let is_range_end = |parse: fn(&str) -> Option<u32>| {
            parse(token.text).is_some()
                && ((after(1) == ":" && parse(after(2)).is_some() && after(3) != "!")
                    || (before(1) == ":" && parse(before(2)).is_some()))
        };
        let row_start = if token.kind != Kind::Word || is_name {
            None
        } else if At::parse(token.text).is_some() {
            token.text.rfind(|c: char| c.is_ascii_alphabetic()).map(|offset| offset + 1)
        } else if is_range_end(parse_column) {
            Some(token.text.len())
        } else {
            is_range_end(parse_row).then_some(0)
        };
        match row_start.map(|offset| token.text.split_at(offset)) {
            Some((column, row)) => out += &placed(column, row, sheet.as_deref(), &place).unwrap_or("#REF!".to_owned()),
            None => out += token.text,
        }
    }
    out
}

fn placed(column: &str, row: &str, sheet: Option<&str>, place: impl Fn(Coordinate) -> i64) -> Option<String> {
    let mut out = String::new();
    for (text, is_row) in [(column, false), (row, true)].into_iter().filter(|(text, _)| !text.is_empty()) {
        let (index, count) = if is_row { (parse_row(text)?, ROWS) } else { (parse_column(text)?, COLUMNS) };
        let is_absolute = text.starts_with('$');
        let index =
            u32::try_from(place(Coordinate { sheet, is_row, is_absolute, index })).ok().filter(|i| *i < count)?;
        out += if is_absolute { "$" } else { "" };
        out += &if is_row { (index + 1).to_string() } else { column_name(index) };
    }
    Some(out)
}

/// The formula as it reads when copied from one cell to another.
pub fn copied(formula: &str, from: At, to: At) -> String {
    if from == to {
        return formula.to_owned();
    }
    with_references(formula, |coordinate| {
        let (from, to) = if coordinate.is_row { (from.row, to.row) } else { (from.column, to.column) };
        i64::from(coordinate.index) + if coordinate.is_absolute { 0 } else { i64::from(to) - i64::from(from) }
    })
}

/// The formula as Excel shows it, without the prefixes that the file gives newer functions.
pub fn displayed(formula: &str) -> String {
    let mut out = String::from("=");
    for token in tokens(formula) {
        out += ["_xlfn.", "_xlws.", "_xlpm."].iter().fold(token.text, |text, prefix| text.trim_start_matches(prefix));
    }
    out
}
