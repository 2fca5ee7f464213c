//! The formats that are only read: ods, xls and xlsb.

use std::io::{Cursor, Write};

use office::Error;
use serde_json::json;

use crate::fixture::{try_edit, try_read, zip};
use crate::sheet_fixture::*;

pub fn ods(tables: &str) -> Vec<u8> {
    let hidden = r#"<style:style style:name="off"><style:table-properties table:display="false"/></style:style>"#;
    let content = format!(
        "<office:document-content>{hidden}<office:spreadsheet>{tables}</office:spreadsheet></office:document-content>"
    );
    zip([
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest/>"),
        ("content.xml", &content),
    ])
}

pub const ODS_TABLE: &str = r#"<table:table table:name="Data" table:style-name="off">
<table:table-row table:number-rows-repeated="2" table:visibility="collapse">
  <table:table-cell table:number-columns-repeated="2" office:value-type="percentage" office:value="0.5"><text:p>50%</text:p></table:table-cell>
  <table:table-cell table:number-columns-repeated="16382"/></table:table-row>
<table:table-row table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="16384"/></table:table-row>
<table:table-row><table:table-cell table:number-columns-spanned="2"><office:annotation><dc:creator>Ines</dc:creator><dc:date>2027</dc:date>
  <text:p>check</text:p></office:annotation><text:p>a<text:s text:c="2"/>b</text:p><text:p>c</text:p></table:table-cell><table:covered-table-cell/>
  <table:table-cell table:formula="of:=SUM([.A1:.B2];[$'My.Rates'.$A$1])" office:value-type="float" office:value="2"><text:p>2</text:p></table:table-cell>
</table:table-row></table:table><table:named-range table:name="Top" table:cell-range-address="$Data.$A$1:.$B$1"/>"#;

#[test]
fn ods_shows_its_stored_text_and_repeats_only_what_is_filled() {
    let expected = "## Data (A1:C1000003, hidden)\n\n| |A|B|C|\n|-|-|-|-|\n|1 (hidden)|50%|50%|\n|2 (hidden)|50%|50%|\n\
        |1000003|a  b<br>c||=SUM(A1:B2,'My.Rates'!$A$1) → 2|\n\nMerged: A1000003:B1000003\n\n{>>A1000003 Ines: check<<}\n";
    let read = |options| try_read("a.ods", &ods(ODS_TABLE), options).unwrap().text;
    assert_eq!(read(json!({"formulas": true})), expected);
    assert_eq!(table_rows(&read(json!({"range": "Top"}))), ["|1 (hidden)|50%|50%|"]);
}

#[test]
fn an_ods_that_repeats_a_value_billions_of_times_is_over_the_limit() {
    let table = r#"<table:table><table:table-row table:number-rows-repeated="1000000">
        <table:table-cell table:number-columns-repeated="16000"><text:p>x</text:p></table:table-cell></table:table-row></table:table>"#;
    assert!(matches!(try_read("a.ods", &ods(table), json!({})), Err(Error::OverLimit(_))));
}

fn shorts(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn longs(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The stream of a workbook with a percentage, a formula, a hidden row, a merge and a note.
pub fn xls_stream(more_globals: &[u8]) -> Vec<u8> {
    let record =
        |kind: u16, fields: &[&[u8]]| [shorts(&[kind, fields.concat().len() as u16]), fields.concat()].concat();
    let start = |kind: u16| record(0x809, &[&shorts(&[0x600, kind, 0, 0, 0, 0, 0, 0])]);
    let globals = |sheet_offset: usize| {
        [
            start(5),
            more_globals.to_vec(),
            record(0x41E, &[&shorts(&[164, 4]), b"\x000.0%"]),
            record(0xE0, &[&[0; 20]]),
            record(0xE0, &[&shorts(&[0, 164]), &[0; 16]]),
            record(0x85, &[&longs(&[sheet_offset as u32]), b"\0\0\x04\0Data"]),
            record(0x0A, &[]),
        ]
        .concat()
    };
    [
        globals(globals(0).len()),
        start(0x10),
        record(0x208, &[&shorts(&[1, 0, 0, 0, 0, 0, 0x20, 0])]),
        record(0x204, &[&shorts(&[0, 0, 0, 4]), b"\0Rate"]),
        record(0x203, &[&shorts(&[1, 0, 1]), &0.025_f64.to_le_bytes()]),
        record(0x06, &[&shorts(&[1, 1, 0]), &3_f64.to_le_bytes(), &[0; 6], b"\x07\0\x1E\x01\0\x1E\x02\0\x03"]),
        record(0x5D, &[&shorts(&[0x15, 0x12, 0x19, 7])]),
        record(0x1B6, &[&shorts(&[0, 0, 0, 0, 0, 5, 0, 0, 0])]),
        record(0x3C, &[b"\0che"]),
        record(0x3C, &[b"\x01c\0k\0"]),
        record(0x1C, &[&shorts(&[1, 0, 0, 7, 4]), b"\0Ines"]),
        record(0xE5, &[&shorts(&[1, 0, 0, 0, 1])]),
        record(0x0A, &[]),
    ]
    .concat()
}

pub fn xls(stream: &[u8]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream("Workbook").unwrap().write_all(stream).unwrap();
    file.into_inner().into_inner()
}

/// The same workbook as `xls_stream`.
pub fn xlsb() -> Vec<u8> {
    let record = |kind: u16, fields: &[&[u8]]| {
        let kind = if kind < 0x80 { vec![kind as u8] } else { vec![kind as u8 | 0x80, (kind >> 7) as u8] };
        [kind, vec![fields.concat().len() as u8], fields.concat()].concat()
    };
    let wide = |text: &str| [longs(&[text.len() as u32]), shorts(&text.encode_utf16().collect::<Vec<_>>())].concat();
    let workbook = [
        record(131, &[]),
        record(143, &[]),
        record(156, &[&longs(&[0, 1]), &wide("rId1"), &wide("Data")]),
        record(144, &[]),
        record(157, &[&[0; 26]]),
        record(132, &[]),
    ];
    let styles = [
        record(615, &[&longs(&[1])]),
        record(44, &[&shorts(&[164]), &wide("0.0%")]),
        record(616, &[]),
        record(617, &[&longs(&[2])]),
        record(47, &[&[0; 16]]),
        record(47, &[&shorts(&[0, 164]), &[0; 12]]),
        record(618, &[]),
    ];
    let sheet = [
        record(129, &[]),
        record(148, &[&longs(&[0, 1, 0, 1])]),
        record(145, &[]),
        record(0, &[&[0; 17]]),
        record(6, &[&longs(&[0, 0]), &wide("Rate")]),
        record(0, &[&longs(&[1, 0]), &[0, 0, 0, 0x10], &[0; 5]]),
        record(5, &[&longs(&[0, 1]), &0.025_f64.to_le_bytes()]),
        record(
            9,
            &[&longs(&[1, 0]), &3_f64.to_le_bytes(), &[0; 2], &longs(&[7]), b"\x1E\x01\0\x1E\x02\0\x03", &[0; 4]],
        ),
        record(146, &[]),
        record(176, &[&longs(&[0, 0, 0, 1])]),
        record(130, &[]),
    ];
    let comments =
        [record(632, &[&wide("Ines")]), record(635, &[&longs(&[0, 1, 1, 0, 0])]), record(637, &[&[0], &wide("check")])];
    let links = |links: &[(&str, &str)]| {
        relationships(&links.iter().map(|(kind, target)| (kind.to_string(), target.to_string())).collect::<Vec<_>>())
            .into_bytes()
    };
    let kind = "application/vnd.ms-excel.sheet.binary.macroEnabled.main";
    zip([
        ("[Content_Types].xml", content_types("xl/workbook.bin", kind, "").into_bytes()),
        ("_rels/.rels", links(&[("officeDocument", "xl/workbook.bin")])),
        ("xl/_rels/workbook.bin.rels", links(&[("worksheet", "worksheets/sheet1.bin"), ("styles", "styles.bin")])),
        ("xl/worksheets/_rels/sheet1.bin.rels", links(&[("comments", "../comments1.bin")])),
        ("xl/workbook.bin", workbook.concat()),
        ("xl/styles.bin", styles.concat()),
        ("xl/worksheets/sheet1.bin", sheet.concat()),
        ("xl/comments1.bin", comments.concat()),
    ])
}

#[test]
fn binary_workbooks_show_formats_formulas_hidden_rows_merges_and_notes() {
    let expected = "## Data (A1:B2)\n\n| |A|B|\n|-|-|-|\n|1|Rate|\n|2 (hidden)|2.5%|=1+2 → 3|\n\nMerged: A1:B1\n\n{>>A2 Ines: check<<}\n";
    for (name, bytes) in [("a.xls", xls(&xls_stream(&[]))), ("a.xlsb", xlsb())] {
        assert_eq!(try_read(name, &bytes, json!({"formulas": true})).unwrap().text, expected, "{name}");
        assert!(matches!(try_edit(name, &bytes, set("A1", json!(1)), false), Err(Error::ReadOnly(_))), "{name}");
    }
}

#[test]
fn an_xls_with_a_password_is_called_encrypted() {
    let obfuscated = xls(&xls_stream(&shorts(&[0x2F, 6, 0, 1, 2])));
    assert_eq!(try_read("a.xls", &obfuscated, json!({})), Err(Error::Encrypted));
}
