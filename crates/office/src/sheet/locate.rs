//! Turns what a caller names (a sheet, a range, a table or a defined name) into cells.

use super::address::{Area, unquote};
use super::model::Workbook;
use crate::Error;

#[derive(Clone, Copy)]
pub struct Place {
    /// Missing when the address names no sheet and the workbook has several.
    pub sheet: Option<usize>,
    pub area: Area,
    pub table: Option<usize>,
}

pub fn locate(book: &Workbook, text: &str) -> Result<Place, Error> {
    let whole_sheet = |sheet| Place { sheet: Some(sheet), area: Area::SHEET, table: None };
    let bare = text.trim().trim_start_matches('=');
    if let Some(sheet) = book.sheet_named(text).or_else(|| book.sheet_named(&unquote(bare))) {
        return Ok(whole_sheet(sheet));
    }
    let (sheet, rest) = match bare.rsplit_once('!') {
        Some((name, rest)) => (Some(book.sheet_named(&unquote(name)).ok_or_else(|| unknown(book, name))?), rest),
        None => (None, bare),
    };
    if let Some(sheet) = sheet.filter(|_| rest.is_empty()) {
        return Ok(whole_sheet(sheet));
    }
    let is_named = |name: &str| name.to_lowercase() == rest.to_lowercase();
    for (index, holder) in book.sheets.iter().enumerate() {
        if let Some(table) = holder.tables.iter().position(|table| is_named(&table.name)) {
            return Ok(Place { sheet: Some(index), area: holder.tables[table].area, table: Some(table) });
        }
    }
    let names: Vec<_> = book.names.iter().filter(|name| is_named(&name.name)).collect();
    let in_scope = |scope| names.iter().find(|name| name.sheet == scope);
    match (in_scope(sheet).or_else(|| in_scope(None)), names.as_slice()) {
        (Some(name), _) | (None, [name]) => range_of(book, &name.target).ok_or_else(|| {
            Error::invalid(format!(
                "The name {} stands for ={}, which is not one range of this workbook. Give an address instead.",
                name.name, name.target
            ))
        }),
        (None, []) => {
            let area = Area::parse(rest).ok_or_else(|| unknown(book, rest))?;
            Ok(Place { sheet: sheet.or((book.sheets.len() == 1).then_some(0)), area, table: None })
        }
        _ => Err(Error::invalid(format!("Several sheets define the name {rest}. Write it as Sheet!{rest}."))),
    }
}

fn range_of(book: &Workbook, target: &str) -> Option<Place> {
    let (sheet, area) = target.rsplit_once('!')?;
    Some(Place { sheet: Some(book.sheet_named(&unquote(sheet))?), area: Area::parse(area)?, table: None })
}

pub fn sheet_names(book: &Workbook) -> String {
    book.sheets.iter().map(|sheet| sheet.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn unknown(book: &Workbook, text: &str) -> Error {
    Error::invalid(format!(
        "\"{text}\" is not a sheet, a table, a defined name or an address such as Sheet!A1:C20. The sheets are: {}.",
        sheet_names(book)
    ))
}
