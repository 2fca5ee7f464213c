//! Small workbooks written by hand, so that no test depends on the writer that it checks.

use office::{Edited, Limits, NewFile, Reading};
use serde_json::{Value, json};

use crate::fixture::{options, try_edit, try_read, zip};

pub const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
pub const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
pub const SHEET: &str = "xl/worksheets/sheet1.xml";

/// 1: built-in date, 2: percent, 3: euros, 4: unlocked, 5: duration, 6: a format that hides its number,
/// 7: a time before its date.
const STYLES: &str = r##"<numFmts><numFmt numFmtId="164" formatCode="#,##0.00\ &quot;€&quot;"/>
<numFmt numFmtId="165" formatCode=";;;"/><numFmt numFmtId="166" formatCode="hh:mm dd/mm/yyyy mmmm"/></numFmts>
<cellXfs count="8"><xf numFmtId="0"/><xf numFmtId="14"/>
<xf numFmtId="10"/><xf numFmtId="164"/><xf><protection locked="0"/></xf><xf numFmtId="46"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs>"##;

#[derive(Default)]
pub struct Book {
    sheets: Vec<(String, String)>,
    before_sheets: String,
    after_sheets: String,
    /// The owner, relationship type, root element and content of each further part.
    parts: Vec<(&'static str, &'static str, String, String)>,
}

pub fn relationships(links: &[(String, String)]) -> String {
    let link = |((kind, target), id): (&(String, String), usize)| {
        format!(r#"<Relationship Id="rId{id}" Type="{LINKS}/{kind}" Target="{target}"/>"#)
    };
    let links: String = links.iter().zip(1..).map(link).collect();
    format!(
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>"#
    )
}

pub fn content_types(main: &str, kind: &str, more: &str) -> String {
    format!(
        r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/><Override PartName="/{main}" ContentType="{kind}"/>{more}</Types>"#
    )
}

impl Book {
    /// One sheet called Data. `after` follows its cells.
    pub fn new(rows: &str, after: &str) -> Self {
        Self::default().sheet(r#"name="Data""#, &format!("<sheetData>{rows}</sheetData>{after}"))
    }

    pub fn sheet(mut self, attributes: &str, content: &str) -> Self {
        self.sheets.push((attributes.to_owned(), content.to_owned()));
        self
    }

    pub fn workbook(self, before_sheets: &str, after_sheets: &str) -> Self {
        Self { before_sheets: before_sheets.to_owned(), after_sheets: after_sheets.to_owned(), ..self }
    }

    /// `owner` is `workbook` or `sheet`, the first one. The part is `xl/{kind}.xml`.
    pub fn part(mut self, owner: &'static str, kind: &'static str, root: &str, content: &str) -> Self {
        self.parts.push((owner, kind, root.to_owned(), content.to_owned()));
        self
    }

    pub fn bytes(self) -> Vec<u8> {
        let book = self.part("workbook", "styles", "styleSheet", STYLES);
        let element = |root: &str, content: &str| {
            format!(r#"<{root} xmlns="{MAIN}" xmlns:r="{LINKS}">{content}</{}>"#, root.split(' ').next().unwrap())
        };
        let (mut files, mut listed, mut types) = (Vec::new(), String::new(), String::new());
        let (mut of_workbook, mut of_sheet) = (Vec::new(), Vec::new());
        for ((attributes, content), id) in book.sheets.iter().zip(1..) {
            listed += &format!(r#"<sheet {attributes} sheetId="{id}" r:id="rId{id}"/>"#);
            files.push((format!("xl/worksheets/sheet{id}.xml"), element("worksheet", content)));
            of_workbook.push(("worksheet".to_owned(), format!("worksheets/sheet{id}.xml")));
        }
        for (owner, kind, root, content) in &book.parts {
            files.push((format!("xl/{kind}.xml"), element(root, content)));
            types += &format!(r#"<Override PartName="/xl/{kind}.xml" ContentType="application/xml"/>"#);
            let links = if *owner == "sheet" { &mut of_sheet } else { &mut of_workbook };
            links.push(((*kind).to_owned(), format!("/xl/{kind}.xml")));
        }
        let workbook = format!("{}<sheets>{listed}</sheets>{}", book.before_sheets, book.after_sheets);
        let kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml";
        let fixed = [
            ("[Content_Types].xml", content_types("xl/workbook.xml", kind, &types)),
            ("_rels/.rels", relationships(&[("officeDocument".to_owned(), "xl/workbook.xml".to_owned())])),
            ("xl/workbook.xml", element("workbook", &workbook)),
            ("xl/_rels/workbook.xml.rels", relationships(&of_workbook)),
            ("xl/worksheets/_rels/sheet1.xml.rels", relationships(&of_sheet)),
        ];
        zip(files.into_iter().chain(fixed.map(|(name, text)| (name.to_owned(), text))))
    }
}

pub fn text_cell(at: &str, text: &str) -> String {
    format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

/// Rows from row 1 and column A, with `,` between cells. `=A1*2>4` is a formula with its result.
pub fn rows(lines: &[&str]) -> String {
    let row = |(line, row): (&&str, usize)| {
        let cell =
            |(content, column): (&str, char)| match content.strip_prefix('=').and_then(|rest| rest.split_once('>')) {
                Some((formula, result)) => format!(r#"<c r="{column}{row}"><f>{formula}</f><v>{result}</v></c>"#),
                None if content.is_empty() => String::new(),
                None if content.parse::<f64>().is_ok() => format!(r#"<c r="{column}{row}"><v>{content}</v></c>"#),
                None => text_cell(&format!("{column}{row}"), content),
            };
        format!(r#"<row r="{row}">{}</row>"#, line.split(',').zip('A'..).map(cell).collect::<String>())
    };
    lines.iter().zip(1..).map(row).collect()
}

pub fn xlsx(lines: &[&str]) -> Vec<u8> {
    Book::new(&rows(lines), "").bytes()
}

pub fn create(sheets: Value) -> Result<Vec<u8>, office::Error> {
    let content = NewFile { text: None, sheets: Some(serde_json::from_value(sheets).unwrap()) };
    office::create("a.xlsx", &content, None, &options(false), &Limits::default())
}

pub fn reading(bytes: &[u8], options: Value) -> Reading {
    try_read("a.xlsx", bytes, options).unwrap()
}

/// The lines of the tables, without their two lines of heading.
pub fn table_rows(text: &str) -> Vec<String> {
    let is_row =
        |line: &&str| line.strip_prefix('|').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    text.lines().filter(is_row).map(str::to_owned).collect()
}

pub fn shown(bytes: &[u8]) -> Vec<String> {
    table_rows(&reading(bytes, json!({"formulas": true})).text)
}

pub fn edited(bytes: &[u8], edits: Value) -> Edited {
    try_edit("a.xlsx", bytes, edits, true).unwrap()
}

pub fn refused(bytes: &[u8], edits: Value) -> String {
    try_edit("a.xlsx", bytes, edits, true).map(|edited| edited.changes).unwrap_err().to_string()
}

pub fn set(at: &str, value: Value) -> Value {
    json!({"op": "set_cells", "in": at, "values": [[value]]})
}

pub fn set_formula(at: &str, formula: &str) -> Value {
    json!({"op": "set_cells", "in": at, "formulas": [[formula]]})
}

pub fn difference(old: &[u8], new: &[u8]) -> String {
    office::diff("a.xlsx", old, new, &Limits::default()).unwrap().text
}

#[track_caller]
pub fn assert_holds(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}
