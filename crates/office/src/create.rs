//! New files. The name's extension decides what is made.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::detect::{self, Content};
use crate::{EditOptions, Error, Limits, NewSheet, sheet, word};

/// Without it, Excel reads a UTF-8 CSV in the system's code page.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NewFile {
    /// Markdown for a Word document; the content of a text file.
    pub text: Option<String>,
    /// For a workbook or a CSV file.
    pub sheets: Option<Vec<NewSheet>>,
}

impl NewFile {
    /// What its maker might not expect of the file of this name.
    pub fn note(&self, name: &str) -> Option<&'static str> {
        let mut texts = self.sheets.iter().flatten().flat_map(|sheet| &sheet.rows).flatten().filter_map(Value::as_str);
        if detect::extension(name) == "csv" {
            let note = "Text that starts with =, +, - or @ got an apostrophe in front, so that a spreadsheet does not \
                        run it. To write the file exactly, give `text` in place of `rows`.";
            return texts.any(looks_like_formula).then_some(note);
        }
        let note =
            "Text that starts with = was stored as text. For formulas, edit the file with set_cells and `formulas`.";
        texts.any(|text| text.starts_with('=')).then_some(note)
    }
}

/// Whether a spreadsheet that opens a CSV file would run this text.
fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err()
}

/// A template (.docx or .dotx) gives a Word document its styles, page setup, headers and footers; its text is
/// left out. Nothing is tracked; `options` names the author.
pub fn create(
    name: &str,
    content: &NewFile,
    template: Option<&[u8]>,
    options: &EditOptions,
    limits: &Limits,
) -> Result<Vec<u8>, Error> {
    let extension = detect::extension(name);
    if template.is_some() && extension != "docx" {
        return Err(Error::invalid("Only a .docx can be made on a template."));
    }
    match (extension.as_str(), content.text.as_deref(), content.sheets.as_deref()) {
        (_, Some(_), Some(_)) | (_, None, None) => Err(Error::invalid("Give either `text` or `rows`.")),
        ("", ..) => Err(Error::invalid("The name needs an extension, such as .docx, .xlsx or .md.")),
        ("docx", Some(markdown), _) => create_word(markdown, template, options, limits),
        ("xlsx", _, Some(sheets)) => sheet::create(sheets, limits),
        ("csv", _, Some([only])) => Ok(csv_of(&only.rows)),
        ("xlsx", ..) => Err(Error::invalid("An .xlsx is made from `rows`.")),
        (_, None, _) => Err(Error::invalid("`rows` makes an .xlsx or a .csv; other files are made from `text`.")),
        (_, Some(text), _) => {
            match detect::detect(name, text.as_bytes(), limits).and_then(|found| found.rightly_named()) {
                Ok(Content::Text | Content::Html) => Ok(text.into()),
                _ => Err(Error::invalid(format!(
                    "A .{extension} file cannot be made from this text. Use .docx, .xlsx or a text type."
                ))),
            }
        }
    }
}

pub fn create_word(
    markdown: &str,
    template: Option<&[u8]>,
    options: &EditOptions,
    limits: &Limits,
) -> Result<Vec<u8>, Error> {
    match template.map(|bytes| detect::detect("", bytes, limits)).transpose()?.map(|detected| detected.content) {
        None | Some(Content::Word(_)) => word::create(markdown, template, options, limits),
        Some(_) => Err(Error::invalid("The template is not a Word file. Use a .docx or .dotx.")),
    }
}

fn csv_of(rows: &[Vec<Value>]) -> Vec<u8> {
    let field = |cell: &Value| match cell {
        Value::Null => String::new(),
        Value::String(text) if looks_like_formula(text) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other["date"]
            .as_str()
            .filter(|date| date.starts_with(char::is_numeric))
            .map_or_else(|| other.to_string(), str::to_owned),
    };
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::from(BYTE_ORDER_MARK));
    for row in rows {
        writer.write_record(row.iter().map(field)).expect("writing to memory cannot fail");
    }
    writer.into_inner().expect("writing to memory cannot fail")
}
