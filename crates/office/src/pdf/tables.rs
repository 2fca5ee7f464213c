//! Finds tables by the gaps in their rows, so that borders make no difference.
//!
//! A printed row is always one row, and two cells are never merged. A cell that wraps therefore
//! continues in the row below.

use super::rows::{Cell, Row};
use crate::converted::markdown_table;

/// Rows further apart than this many ems are in different tables.
const MAX_ROW_DISTANCE: f32 = 3.2;
const MAX_COLUMNS: usize = 60;

/// How many of the first rows form a table, or 0.
pub fn leading_table(rows: &[Row]) -> usize {
    let Some(first) = rows.first().filter(|row| row.cells.len() > 1) else { return 0 };
    let (mut length, mut last_divided) = (0, first);
    for (index, pair) in rows.windows(2).enumerate() {
        let row = &pair[1];
        let spanned = last_divided.cells.iter().filter(|above| overlap(above, (row.left(), row.right())) > 0.0);
        let is_interruption =
            row.cells.len() == 1 && (spanned.count() > 1 || row.size > first.size * 1.15 || index > length + 6);
        if is_interruption || pair[0].y - row.y > MAX_ROW_DISTANCE * row.size {
            break;
        }
        // The last row may wrap, which shows in a close line that starts past the first column.
        let wraps =
            length == index + 1 && pair[0].y - row.y < 1.4 * row.size && row.left() > last_divided.cells[0].right;
        if row.cells.len() > 1 {
            (length, last_divided) = (index + 2, row);
        } else if wraps {
            length = index + 2;
        }
    }
    length
}

fn overlap(cell: &Cell, (left, right): (f32, f32)) -> f32 {
    cell.right.min(right) - cell.left.max(left)
}

/// The fullest rows go first, since they show where the columns are.
fn columns(rows: &[Row]) -> Vec<(f32, f32)> {
    let mut fullest: Vec<&Row> = rows.iter().collect();
    fullest.sort_by_key(|row| std::cmp::Reverse(row.cells.len()));
    let mut columns: Vec<(f32, f32)> = Vec::new();
    for cell in fullest.iter().flat_map(|row| &row.cells) {
        let has_room = columns.len() < MAX_COLUMNS;
        let mut touched = columns.iter_mut().filter(|column| overlap(cell, **column) > 0.0);
        match (touched.next(), touched.next()) {
            (None, _) if has_room => columns.push((cell.left, cell.right)),
            (Some(only), None) => *only = (only.0.min(cell.left), only.1.max(cell.right)),
            _ => {}
        }
    }
    columns.sort_by(|a, b| a.0.total_cmp(&b.0));
    columns
}

pub fn to_markdown(rows: &[Row]) -> String {
    let columns = columns(rows);
    let texts = |row: &Row| {
        let mut texts = Vec::new();
        for cell in &row.cells {
            let column = columns.iter().position(|column| overlap(cell, *column) > 0.0).unwrap_or_default();
            texts.resize(column.max(texts.len()), String::new());
            texts.push(cell.text.clone());
        }
        texts
    };
    markdown_table(rows.iter().map(texts).collect())
}
