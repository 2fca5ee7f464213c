//! Decides which row and column of a new sheet each old one became.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::sheet::address::{Area, At};
use crate::sheet::model::{Cell, Plain, Sheet, Workbook};
use crate::sheet::{display, formula};

/// How far to look, within a run of changed rows, for the row that one became.
const LOOKAHEAD_ROWS: usize = 30;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub book: &'a Workbook,
    pub sheet: &'a Sheet,
}

/// An old row or column and the new one that it became, in order. One that was added or removed
/// lacks the other.
pub type Pair = (Option<u32>, Option<u32>);

pub struct Axis {
    pub pairs: Vec<Pair>,
    kept: Vec<(u32, u32)>,
}

impl Axis {
    fn new(pairs: Vec<Pair>) -> Self {
        Self { kept: pairs.iter().filter_map(|(old, new)| old.zip(*new)).collect(), pairs }
    }

    fn unmoved(indexes: BTreeSet<u32>) -> Self {
        Self::new(indexes.into_iter().map(|index| (Some(index), Some(index))).collect())
    }

    /// Where an old index lies now. An empty row or column moves with the nearest one before it.
    pub fn follow(&self, index: u32) -> i64 {
        let nearest = self.kept[..self.kept.partition_point(|(old, _)| *old <= index)].last();
        i64::from(index) + nearest.map_or(0, |(old, new)| i64::from(*new) - i64::from(*old))
    }

    pub fn new_of(&self, old: u32) -> Option<u32> {
        self.kept.binary_search_by_key(&old, |pair| pair.0).ok().map(|index| self.kept[index].1)
    }

    pub fn old_of(&self, new: u32) -> Option<u32> {
        self.kept.binary_search_by_key(&new, |pair| pair.1).ok().map(|index| self.kept[index].0)
    }

    pub fn is_unmoved(&self) -> bool {
        self.pairs.iter().all(|(old, new)| old == new)
    }

    /// The first of each run that moved further than what was added and removed before it explains,
    /// as it does when empty rows are inserted.
    pub fn moves(&self) -> Vec<(u32, u32)> {
        let (mut previous, mut explained, mut moves) = (0, 0, Vec::new());
        for pair in &self.pairs {
            match *pair {
                (Some(old), Some(new)) => {
                    let shift = i64::from(new) - i64::from(old);
                    moves.extend((shift != previous && shift != previous + explained).then_some((old, new)));
                    (previous, explained) = (shift, 0);
                }
                (Some(_), None) => explained -= 1,
                _ => explained += 1,
            }
        }
        moves
    }
}

pub struct Alignment {
    pub rows: Axis,
    pub columns: Axis,
    /// How many cells differ under this alignment, and how many runs moved.
    pub cost: usize,
}

/// Tries leaving rows and columns where they are and matching them by content, and keeps whichever
/// explains the difference with the least change.
pub fn align(old: Side, new: Side) -> Alignment {
    let indexes = |of: fn(At) -> u32| {
        // Collecting would first copy every cell's index into a list.
        let mut indexes = BTreeSet::new();
        indexes.extend(old.sheet.cells.iter().chain(&new.sheet.cells).map(|cell| of(cell.at)));
        indexes
    };
    let unmoved = || Axis::unmoved(indexes(|at| at.column));
    let (old_rows, new_rows) = (keyed_rows(old), keyed_rows(new));
    let evaluate = |rows: Axis, columns: Axis| {
        let cost = cost(&old_rows, &new_rows, &rows, &columns);
        Alignment { rows, columns, cost }
    };
    let mut best = evaluate(Axis::unmoved(indexes(|at| at.row)), unmoved());
    for columns in
        [Some(unmoved()), Some(columns_by_label(old, new)).filter(|axis| !axis.is_unmoved())].into_iter().flatten()
    {
        if best.cost > 0 {
            let candidate = evaluate(rows_by_content(&old_rows, &new_rows, &columns), columns);
            best = if candidate.cost < best.cost { candidate } else { best };
        }
    }
    best
}

/// Each row's cells as a column and a hash of the content. A collision can only make the alignment worse:
/// what is reported is compared cell by cell.
type Rows = BTreeMap<u32, Vec<(u32, u32)>>;

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A formula is known by its shape, since moving a row changes its references and its result.
fn keyed_rows(side: Side) -> Rows {
    let shape = |text| hash(formula::with_references(side.book.strings.get(text), |_| 0));
    let shapes: Vec<u64> = side.sheet.formulas.iter().map(|formula| shape(formula.text)).collect();
    let key = |cell: &Cell| match cell.formula {
        Some(id) => (cell.at.column, shapes[id.index()] as u32),
        None => (cell.at.column, hash(side.book.plain(cell)) as u32),
    };
    side.sheet.rows(Area::SHEET).map(|row| (row[0].at.row, row.iter().map(key).collect())).collect()
}

/// How many cells the two rows have in common.
fn common(old: &[(u32, u32)], new: &[(u32, u32)], columns: &Axis) -> usize {
    let is_kept =
        |(column, key): &&(u32, u32)| columns.new_of(*column).is_some_and(|to| new.binary_search(&(to, *key)).is_ok());
    old.iter().filter(is_kept).count()
}

fn cost(old: &Rows, new: &Rows, rows: &Axis, columns: &Axis) -> usize {
    let cost = |(from, to): &Pair| {
        let old = from.and_then(|row| old.get(&row)).map_or(&[][..], Vec::as_slice);
        let new = to.and_then(|row| new.get(&row)).map_or(&[][..], Vec::as_slice);
        old.len() + new.len() - 2 * common(old, new, columns)
    };
    // A move counts for more than one cell changed, which is two: one gone and one come.
    rows.pairs.iter().map(cost).sum::<usize>() + 3 * (rows.moves().len() + columns.moves().len())
}

fn columns_by_label(old: Side, new: Side) -> Axis {
    fn labelled(side: Side<'_>) -> (Vec<u32>, Vec<Plain<'_>>) {
        let mut labels: BTreeMap<_, _> = BTreeMap::new();
        for cell in &side.sheet.cells {
            labels.entry(cell.at.column).or_insert(Plain::Nothing);
        }
        let row = display::leading_row(side.sheet).unwrap_or_default();
        labels.extend(row.iter().map(|cell| (cell.at.column, side.book.plain(cell))));
        labels.into_iter().unzip()
    }
    let ((old_columns, old_labels), (new_columns, new_labels)) = (labelled(old), labelled(new));
    let mut pairs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old_labels, &new_labels) {
        let (old, new) = (&old_columns[operation.old_range()], &new_columns[operation.new_range()]);
        pairs.extend((0..old.len().max(new.len())).map(|index| (old.get(index).copied(), new.get(index).copied())));
    }
    Axis::new(pairs)
}

fn rows_by_content(old: &Rows, new: &Rows, columns: &Axis) -> Axis {
    let keys = |rows: &Rows, column: &dyn Fn(u32) -> Option<u32>| -> Vec<u64> {
        let kept =
            |row: &Vec<(u32, u32)>| row.iter().filter_map(|(at, key)| Some((column(*at)?, *key))).collect::<Vec<_>>();
        rows.values().map(|row| hash(kept(row))).collect()
    };
    let old_keys = keys(old, &|column| columns.new_of(column));
    let new_keys = keys(new, &|column| columns.old_of(column).map(|_| column));
    let (old_rows, new_rows): (Vec<u32>, Vec<u32>) = (old.keys().copied().collect(), new.keys().copied().collect());
    let is_alike = |from: &u32, to: &u32| {
        let (old, new) = (&old[from], &new[to]);
        common(old, new, columns) * 2 > old.len().min(new.len())
    };
    let mut pairs = Vec::new();
    let mut shift = 0;
    for operation in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        let (mut from, mut to) = (&old_rows[operation.old_range()], &new_rows[operation.new_range()]);
        while let (Some(first), Some(other)) = (from.first(), to.first()) {
            let gap = i64::from(*other) - i64::from(*first) - shift;
            let reappears = |rows: &[u32], test: &dyn Fn(&u32) -> bool| rows.iter().take(LOOKAHEAD_ROWS).any(test);
            let (takes_old, takes_new) = if operation.tag() == DiffTag::Equal || is_alike(first, other) {
                (true, true)
            } else if to.len() > from.len() && reappears(to, &|later| is_alike(first, later)) {
                (false, true)
            } else if from.len() > to.len() && reappears(from, &|later| is_alike(later, other)) {
                (true, false)
            } else {
                (gap >= 0, gap <= 0)
            };
            shift += if takes_old && takes_new { gap } else { 0 };
            pairs.push((takes_old.then_some(*first), takes_new.then_some(*other)));
            (from, to) = (&from[usize::from(takes_old)..], &to[usize::from(takes_new)..]);
        }
        pairs.extend(from.iter().map(|row| (Some(*row), None)).chain(to.iter().map(|row| (None, Some(*row)))));
    }
    Axis::new(pairs)
}
