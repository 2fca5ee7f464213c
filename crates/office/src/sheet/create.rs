//! A new xlsx from rows of values.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::address::{Area, At, COLUMNS, ROWS};
use super::content::{Content, encode};
use super::number_format::{DATE, DATE_TIME, TIME, general};
use crate::package::Package;
use crate::{Error, Limits, xml};

const NAMESPACE: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const MAX_NAME_LENGTH: usize = 31;
/// The number format of each cell style in a new workbook.
const STYLE_FORMATS: [u32; 4] = [0, DATE, DATE_TIME, TIME];
/// In characters. A date or number that does not fit its column is shown as `###`.
const MIN_WIDTH: usize = 9;
const MAX_WIDTH: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSheet {
    pub name: Option<String>,
    /// Numbers, booleans and `{"date": "2027-01-31"}` are typed. Strings stay text, even `=1+1`.
    pub rows: Vec<Vec<Value>>,
}

pub fn create(sheets: &[NewSheet], limits: &Limits) -> Result<Vec<u8>, Error> {
    let names = sheet_names(sheets)?;
    let entry = |(name, number): (&String, usize)| {
        format!("<sheet name=\"{}\" sheetId=\"{number}\" r:id=\"rId{number}\"/>", encode(name))
    };
    let entries: String = names.iter().zip(1..).map(entry).collect();
    let workbook =
        format!("<workbook xmlns=\"{NAMESPACE}\" xmlns:r=\"{RELATIONSHIPS}\"><sheets>{entries}</sheets></workbook>");
    let mut package = Package::empty()?;
    let main = add_part(&mut package, "", "xl/workbook", ("officeDocument", "sheet.main"), &workbook)?;
    // Relationships are numbered in the order added, so the sheets come first.
    for ((sheet, name), number) in sheets.iter().zip(&names).zip(1..) {
        let stem = format!("worksheets/sheet{number}");
        add_part(&mut package, &main, &stem, ("worksheet", "worksheet"), &worksheet(name, &sheet.rows)?)?;
    }
    add_styles(&mut package, &main, &STYLE_FORMATS)?;
    let bytes = package.to_bytes()?;
    // A workbook over the limit could not be read back.
    Package::open(&bytes, limits)?;
    Ok(bytes)
}

/// `types` holds the ends of the relationship type and of the content type.
fn add_part(package: &mut Package, owner: &str, stem: &str, types: (&str, &str), body: &str) -> Result<String, Error> {
    let content_type = format!("application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml", types.1);
    let text = format!("{}{body}", xml::DECLARATION);
    package.add_part(owner, stem, &format!("{RELATIONSHIPS}/{}", types.0), &content_type, text)
}

/// Adds a style sheet with one cell style for each number format.
pub fn add_styles(package: &mut Package, main: &str, formats: &[u32]) -> Result<String, Error> {
    add_part(package, main, "styles", ("styles", "styles"), &style_sheet(formats))
}

pub fn style_sheet(formats: &[u32]) -> String {
    let plain = "fontId=\"0\" fillId=\"0\" borderId=\"0\"";
    let style = |format| format!("<xf numFmtId=\"{format}\" {plain} xfId=\"0\" applyNumberFormat=\"1\"/>");
    format!(
        "<styleSheet xmlns=\"{NAMESPACE}\">\
         <fonts count=\"1\"><font><sz val=\"11\"/><name val=\"Calibri\"/></font></fonts>\
         <fills count=\"2\"><fill><patternFill patternType=\"none\"/></fill><fill><patternFill patternType=\"gray125\"/></fill></fills>\
         <borders count=\"1\"><border><left/><right/><top/><bottom/><diagonal/></border></borders>\
         <cellStyleXfs count=\"1\"><xf numFmtId=\"0\" {plain}/></cellStyleXfs>\
         <cellXfs count=\"{}\">{}</cellXfs>\
         <cellStyles count=\"1\"><cellStyle name=\"Normal\" xfId=\"0\" builtinId=\"0\"/></cellStyles></styleSheet>",
        formats.len(),
        formats.iter().map(style).collect::<String>()
    )
}

fn sheet_names(sheets: &[NewSheet]) -> Result<Vec<String>, Error> {
    if sheets.is_empty() {
        return Err(Error::invalid("A workbook needs at least one sheet."));
    }
    let mut taken = HashSet::new();
    for name in sheets.iter().filter_map(|sheet| sheet.name.as_deref()) {
        xml::check_characters(name)?;
        let is_allowed = (1..=MAX_NAME_LENGTH).contains(&name.encode_utf16().count())
            && !name.contains(|c: char| c.is_control() || "\\/?*[]:".contains(c))
            && name.trim_matches('\'') == name
            && !name.eq_ignore_ascii_case("History");
        if !is_allowed {
            return Err(Error::invalid(format!(
                "Excel does not allow the sheet name \"{name}\". Use 1 to {MAX_NAME_LENGTH} characters, none of \\ / ? * [ ] :, \
                 no apostrophe at either end, and not \"History\"."
            )));
        }
        if !taken.insert(name.to_lowercase()) {
            return Err(Error::invalid(format!("Two sheets are named \"{name}\". Give each its own name.")));
        }
    }
    let mut free =
        (1_u64..).map(|number| format!("Sheet{number}")).filter(|name| !taken.contains(&name.to_lowercase()));
    Ok(sheets.iter().filter_map(|sheet| sheet.name.clone().or_else(|| free.next())).collect())
}

fn worksheet(name: &str, rows: &[Vec<Value>]) -> Result<String, Error> {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    if rows.len() > ROWS as usize || width > COLUMNS as usize {
        return Err(Error::invalid(format!("A sheet holds at most {ROWS} rows of {COLUMNS} cells. Split {name}.")));
    }
    let mut widths = vec![MIN_WIDTH; width];
    let mut data = String::new();
    for (values, row) in rows.iter().zip(0..) {
        data += &format!("<row r=\"{}\">", row + 1);
        for ((value, column), width) in values.iter().zip(0..).zip(&mut widths) {
            let at = At::new(row, column);
            let content =
                Content::from_json(value, false).map_err(|error| Error::invalid(format!("{name}!{at}: {error}")))?;
            let Some(content) = content.filter(|content| *content != Content::Nothing) else { continue };
            let (format, characters) = match &content {
                Content::Date(_, DATE_TIME) => (DATE_TIME, "2027-01-31 09:30".len()),
                Content::Date(_, format) => (*format, "2027-01-31".len()),
                Content::Number(number) => (0, general(*number).len()),
                Content::Text(text) => (0, text.chars().count()),
                _ => (0, 0),
            };
            *width = characters.min(MAX_WIDTH).max(*width);
            let style = STYLE_FORMATS.iter().position(|known| *known == format).unwrap_or(0);
            data += &content.to_xml("", at, style as u32);
        }
        data += "</row>";
    }
    let column = |(width, number): (&usize, usize)| {
        format!("<col min=\"{number}\" max=\"{number}\" width=\"{}\" customWidth=\"1\"/>", width + 2)
    };
    let columns: String = widths.iter().zip(1..).map(column).collect();
    let columns = if columns.is_empty() { columns } else { format!("<cols>{columns}</cols>") };
    let last = At::new(rows.len().saturating_sub(1) as u32, width.saturating_sub(1) as u32);
    let extent = Area::between(At::default(), last);
    Ok(format!(
        "<worksheet xmlns=\"{NAMESPACE}\"><dimension ref=\"{extent}\"/>{columns}<sheetData>{data}</sheetData></worksheet>"
    ))
}
