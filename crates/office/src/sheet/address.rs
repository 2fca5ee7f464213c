//! A1 addresses. Rows and columns count from 0 in code and from 1 (or A) in text.

use std::fmt::{self, Display};

pub const ROWS: u32 = 1 << 20;
pub const COLUMNS: u32 = 1 << 14;

/// A cell's position, ordered as a sheet stores its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub row: u32,
    pub column: u32,
}

impl At {
    pub fn new(row: u32, column: u32) -> Self {
        Self { row, column }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (letters, digits) = text.split_at(text.bytes().position(|byte| byte.is_ascii_digit())?);
        Some(Self { row: parse_row(digits)?, column: parse_column(letters.strip_suffix('$').unwrap_or(letters))? })
    }

    pub fn is_on_sheet(self) -> bool {
        self.row < ROWS && self.column < COLUMNS
    }
}

impl Display for At {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", column_name(self.column), u64::from(self.row) + 1)
    }
}

pub fn parse_row(text: &str) -> Option<u32> {
    let digits = text.strip_prefix('$').unwrap_or(text);
    digits.parse::<u32>().ok()?.checked_sub(1).filter(|row| *row < ROWS && !digits.starts_with('+'))
}

pub fn parse_column(text: &str) -> Option<u32> {
    let letters = text.strip_prefix('$').unwrap_or(text);
    if letters.len() > 3 || !letters.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let number = letters.bytes().fold(0, |number, byte| number * 26 + u32::from(byte.to_ascii_uppercase() - b'A') + 1);
    number.checked_sub(1).filter(|column| *column < COLUMNS)
}

pub fn column_name(column: u32) -> String {
    let mut name = String::new();
    let mut rest = u64::from(column) + 1;
    while rest > 0 {
        name.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    name
}

/// A rectangle of cells, both corners included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub first: At,
    pub last: At,
}

impl Area {
    pub const SHEET: Self = Self { first: At { row: 0, column: 0 }, last: At { row: ROWS - 1, column: COLUMNS - 1 } };

    pub fn cell(at: At) -> Self {
        Self { first: at, last: at }
    }

    pub fn between(one: At, other: At) -> Self {
        Self::cell(one).including(other)
    }

    pub fn around(cells: impl IntoIterator<Item = At>) -> Option<Self> {
        let mut cells = cells.into_iter();
        let first = Self::cell(cells.next()?);
        Some(cells.fold(first, Self::including))
    }

    /// `B2`, `B2:C9`, `B:C` or `2:9`.
    pub fn parse(text: &str) -> Option<Self> {
        let Some((first, last)) = text.split_once(':') else {
            return At::parse(text.trim()).map(Self::cell);
        };
        let (first, last) = (first.trim(), last.trim());
        let columns = || Some((At::new(0, parse_column(first)?), At::new(ROWS - 1, parse_column(last)?)));
        let rows = || Some((At::new(parse_row(first)?, 0), At::new(parse_row(last)?, COLUMNS - 1)));
        let (first, last) = At::parse(first).zip(At::parse(last)).or_else(columns).or_else(rows)?;
        Some(Self::between(first, last))
    }

    pub fn including(self, at: At) -> Self {
        Self {
            first: At::new(self.first.row.min(at.row), self.first.column.min(at.column)),
            last: At::new(self.last.row.max(at.row), self.last.column.max(at.column)),
        }
    }

    pub fn contains(self, at: At) -> bool {
        self.overlaps(Self::cell(at))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first.row <= other.last.row
            && other.first.row <= self.last.row
            && self.first.column <= other.last.column
            && other.first.column <= self.last.column
    }

    pub fn height(self) -> usize {
        (self.last.row - self.first.row) as usize + 1
    }

    pub fn width(self) -> usize {
        (self.last.column - self.first.column) as usize + 1
    }

    pub fn cells(self) -> impl Iterator<Item = At> {
        let columns = self.first.column..=self.last.column;
        (self.first.row..=self.last.row).flat_map(move |row| columns.clone().map(move |column| At::new(row, column)))
    }
}

impl Display for Area {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.first == self.last { self.first.fmt(out) } else { write!(out, "{}:{}", self.first, self.last) }
    }
}

/// A sheet's name without the quotes that a reference puts around it.
pub fn unquote(name: &str) -> String {
    match name.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(inner) => inner.replace("''", "'"),
        None => name.to_owned(),
    }
}
