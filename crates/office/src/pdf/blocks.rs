//! Turns the rows of a region into Markdown headings, paragraphs, list items and tables.

use std::collections::BTreeMap;

use super::rows::{Row, is_bullet, is_label, is_right_to_left};
use super::tables;

const MAX_HEADING_BYTES: usize = 120;
const SIZED_LEVELS: usize = 4;
/// Lines further apart than this many ems are in different paragraphs.
const MAX_LINE_DISTANCE: f32 = 1.65;

/// Which font sizes mean a heading in this document. Sizes are in half points.
pub struct Typography {
    body: u32,
    /// From the largest down.
    headings: Vec<u32>,
}

fn half_points(row: &Row) -> u32 {
    (row.size * 2.0).round() as u32
}

/// Words, as opposed to a formula, a figure's label or an entry in a table of contents.
fn reads_as_title(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    let is_long_enough = letters >= 3 || (letters == 2 && text.chars().all(|c| c >= '\u{2E80}'));
    text.len() <= MAX_HEADING_BYTES && is_long_enough && letters * 2 > text.chars().count()
}

/// How many parts the number before a title has: 2 for "4.2 Claims".
fn number_depth(text: &str) -> Option<usize> {
    let number = text.split_once(' ')?.0.trim_end_matches('.');
    number.split('.').all(|part| part.parse::<u8>().is_ok()).then(|| number.split('.').count())
}

impl Typography {
    pub fn of<'r, 'i: 'r>(rows: impl Iterator<Item = &'r Row<'i>>) -> Self {
        let mut amounts: BTreeMap<u32, (usize, bool)> = BTreeMap::new();
        for row in rows {
            let (text, entry) = (row.text(), amounts.entry(half_points(row)).or_default());
            *entry = (entry.0 + text.len(), entry.1 || reads_as_title(&text));
        }
        let body = amounts.iter().max_by_key(|(_, (amount, _))| *amount).map_or(0, |(size, _)| *size);
        let larger =
            amounts.iter().rev().filter(|(size, (_, has_title))| *has_title && **size as f32 > body as f32 * 1.14);
        Self { body, headings: larger.map(|(size, _)| *size).collect() }
    }

    fn level(&self, rows: &[Row], text: &str) -> Option<usize> {
        let size = half_points(&rows[0]);
        let is_bold_line = rows.iter().all(|row| row.is_bold) && size >= self.body && !text.ends_with(['.', ',', ':']);
        match self.headings.iter().position(|heading| *heading == size) {
            _ if !reads_as_title(text) || text.starts_with(is_bullet) => None,
            Some(rank) => Some((rank + 1).min(SIZED_LEVELS)),
            None if is_bold_line && rows.iter().all(|row| row.cells.len() <= 2) => {
                let below_sized = self.headings.len().min(SIZED_LEVELS);
                Some((below_sized + number_depth(text).unwrap_or(2)).min(6))
            }
            None => None,
        }
    }

    pub fn blocks(&self, mut rows: &[Row]) -> Vec<String> {
        let left = rows.iter().map(Row::left).fold(f32::MAX, f32::min);
        let right = rows.iter().map(Row::right).fold(f32::MIN, f32::max);
        let mut blocks = Vec::new();
        while let Some(first) = rows.first() {
            // "4.2   Claims" above "4.2.1   Limits" is two headings, and not a table.
            let is_title = first.cells.len() == 2
                && number_depth(&first.text()).is_some()
                && self.headings.contains(&half_points(first));
            let mut length = if is_title { 0 } else { tables::leading_table(rows) };
            if length > 0 {
                blocks.push(tables::to_markdown(&rows[..length]));
            } else {
                let carries_on = |pair: &&[Row]| {
                    self.wraps_heading(&pair[0], &pair[1]) || continues(&pair[0], &pair[1], left, right)
                };
                length = 1 + rows.windows(2).take_while(carries_on).count();
                blocks.push(self.paragraph(&rows[..length]));
            }
            rows = &rows[length..];
        }
        blocks
    }

    fn wraps_heading(&self, above: &Row, row: &Row) -> bool {
        half_points(above) == half_points(row)
            && self.headings.contains(&half_points(row))
            && above.y - row.y < row.size * 1.4
            && row.cells.len() == 1
            && number_depth(&row.cells[0].text).is_none()
    }

    fn paragraph(&self, rows: &[Row]) -> String {
        let text = rows.iter().map(Row::text).reduce(join_lines).unwrap_or_default();
        match (self.level(rows, &text), text.strip_prefix(is_bullet)) {
            (Some(level), _) => format!("{} {text}", "#".repeat(level)),
            (None, Some(item)) => format!("- {}", item.trim_start()),
            (None, None) if text.starts_with(['#', '`']) => format!("\\{text}"),
            (None, None) => text,
        }
    }
}

/// Whether `row` carries on the paragraph of `above`, in a region that spans `left` to `right`.
fn continues(above: &Row, row: &Row, left: f32, right: f32) -> bool {
    let text = &row.cells[0].text;
    let first_word = text.split(' ').next().unwrap_or_default();
    let room = if is_right_to_left(text) { above.left() - left } else { right - above.right() };
    let is_mid_sentence = text.starts_with(char::is_lowercase) || above.text().ends_with([',', '-']);
    row.cells.len() == 1
        && (above.size - row.size).abs() < 0.6
        && above.y - row.y < row.size * if is_mid_sentence { 2.4 } else { MAX_LINE_DISTANCE }
        && !is_label(first_word)
        && !text.starts_with(is_bullet)
        && (is_mid_sentence
            || (above.is_bold == row.is_bold && room < (right - left) * 0.15 && !starts_clause(above, text)))
}

fn starts_clause(above: &Row, text: &str) -> bool {
    number_depth(text).is_some() && above.text().ends_with(['.', ':', ';'])
}

/// Mends a word that was hyphenated at the end of the line.
fn join_lines(mut text: String, line: String) -> String {
    let is_unspaced = |c: char| ('\u{2E80}'..='\u{9FFF}').contains(&c);
    let stem = text.strip_suffix(['-', '\u{AD}']).filter(|stem| stem.ends_with(char::is_alphanumeric));
    match stem {
        Some(stem) if stem.ends_with(char::is_lowercase) && line.starts_with(char::is_lowercase) => {
            text.truncate(stem.len())
        }
        None if !(text.ends_with(is_unspaced) && line.starts_with(is_unspaced)) => text.push(' '),
        _ => {}
    }
    text + &line
}
