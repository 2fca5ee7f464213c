//! Puts a page in reading order, one column of prose after another.
//!
//! A gap that runs down the page divides columns only if there is running text on both sides of it.
//! Any other such gap is left for the table finder.

use std::collections::BTreeMap;
use std::ops::Range;

use pdf_inspector::TextItem;

use super::rows::{Cell, Row, close_loose_lines, is_right_to_left, rows};

/// Each level splits a region in two.
const MAX_LEVELS: usize = 4;
const LEAST_LINES: usize = 4;
const CANDIDATE_GUTTERS: usize = 4;

/// The regions of the page, each as its rows.
pub fn in_reading_order(items: &[TextItem]) -> Vec<Vec<Row<'_>>> {
    let mut regions = Vec::new();
    let mut pending = vec![(rows(items.iter().collect()), 0)];
    while let Some((mut above, level)) = pending.pop() {
        let Some((gutter, band)) = find_gutter(&above).filter(|_| level < MAX_LEVELS) else {
            close_loose_lines(&mut above);
            regions.push(above);
            continue;
        };
        let below = above.split_off(band.end);
        let divided = above.split_off(band.start);
        let cells = || divided.iter().flat_map(|row| &row.cells);
        let (mut first, mut second) = cells().flat_map(|cell| &cell.items).partition(|item| item.x < gutter);
        if is_right_to_left(&cells().map(|cell| cell.text.as_str()).collect::<String>()) {
            std::mem::swap(&mut first, &mut second);
        }
        pending.extend([below, rows(second), rows(first), above].map(|region| (region, level + 1)));
    }
    regions
}

fn is_prose(cell: &Cell) -> bool {
    let is_unspaced = cell.text.chars().filter(|c| *c >= '\u{2E80}').count() >= 10;
    let words = cell.text.split(' ').filter(|word| word.chars().filter(|c| c.is_alphabetic()).count() > 1);
    is_unspaced || words.count() >= 3
}

/// Where a gap runs between two columns, and the rows that it divides.
fn find_gutter(rows: &[Row]) -> Option<(f32, Range<usize>)> {
    let left = rows.iter().map(Row::left).reduce(f32::min)?;
    let width = rows.iter().map(Row::right).reduce(f32::max)? - left;
    let mut starts: BTreeMap<i32, usize> = BTreeMap::new();
    for cell in rows.iter().flat_map(|row| &row.cells).filter(|cell| cell.left > left + width / 6.0 && is_prose(cell)) {
        *starts.entry(cell.left as i32).or_default() += 1;
    }
    let mut starts: Vec<(i32, usize)> = starts.into_iter().filter(|(_, count)| *count > 1).collect();
    starts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let gutters = starts.into_iter().take(CANDIDATE_GUTTERS).map(|(start, _)| start as f32 - 2.0);
    let bands = gutters.flat_map(|gutter| {
        let crosses = move |row: &Row| row.cells.iter().any(|cell| cell.left < gutter && gutter < cell.right);
        let mut start = 0;
        rows.split(crosses).map(move |band| {
            let range = start..start + band.len();
            start = range.end + 1;
            (gutter, range)
        })
    });
    bands.filter(|(gutter, band)| divides_prose(&rows[band.clone()], *gutter, width)).max_by_key(|(_, band)| band.len())
}

/// Running text fills its column line after line. The cells of a table mostly do not.
fn divides_prose(band: &[Row], gutter: f32, width: f32) -> bool {
    let has_full_lines = |on_left: bool| {
        let beside: Vec<&Cell> = band
            .iter()
            .filter_map(|row| match on_left {
                true => row.cells.iter().rfind(|cell| cell.left < gutter),
                false => row.cells.iter().find(|cell| cell.left >= gutter),
            })
            .collect();
        let mut widths: Vec<f32> =
            beside.iter().filter(|cell| is_prose(cell)).map(|cell| cell.right - cell.left).collect();
        widths.sort_by(|a, b| b.total_cmp(a));
        let full = widths.get(1).copied().unwrap_or_default();
        let count = widths.iter().filter(|width| **width > full * 0.8).count();
        // Each cell of a table starts anew, but a sentence carries on from the line above.
        let carried_on =
            beside.iter().filter(|cell| cell.text.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase()));
        full > width / 6.0 && count >= LEAST_LINES && count * 5 >= beside.len() * 2 && carried_on.count() * 4 >= count
    };
    let has_row_labels =
        band.iter().filter(|row| row.cells.first().is_some_and(|cell| !is_prose(cell)) && row.cells.len() > 2);
    has_full_lines(true) && has_full_lines(false) && has_row_labels.count() * 3 < band.len()
}
