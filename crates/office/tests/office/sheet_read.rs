//! Reading xlsx.

use office::{Error, Limits, ReadOptions};
use serde_json::json;

use crate::fixture::try_read;
use crate::sheet_fixture::*;

fn report() -> Vec<u8> {
    let names = r#"<definedNames><definedName name="Prices">Data!$C$4:$C$5</definedName>
        <definedName name="Rate">0.2</definedName></definedNames>"#;
    Book::new(&rows(&["Stock report", "", "Item,Count,Price", "Bolt,4,0.5", "Nut,,0.25", "", "Total,=B4+B5>4"]), "")
        .sheet(r#"name="Ann's notes" state="veryHidden""#, &format!("<sheetData>{}</sheetData>", rows(&["nut stock"])))
        .workbook("", names)
        .bytes()
}

#[test]
fn every_cell_keeps_its_address_and_empty_rows_take_no_room() {
    let expected = "## Data (A1:C7)\n\n| |A|B|C|\n|-|-|-|-|\n|1|Stock report|\n|3|Item|Count|Price|\n|4|Bolt|4|0.5|\n\
        |5|Nut||0.25|\n|7|Total|4|\n\n## Ann's notes (A1, hidden)\n\n| |A|\n|-|-|\n|1|nut stock|\n";
    assert_eq!(reading(&report(), json!({})).text, expected);
}

#[test]
fn the_outline_finds_the_header_under_a_title() {
    let outline = reading(&report(), json!({"view": "outline"})).text;
    assert_holds(&outline, "- Data (A1:C7): 5 rows, 1 formula\n  - Header row 3: A Item | B Count | C Price\n");
    assert_holds(&outline, "- Name Prices: Data!$C$4:$C$5");
}

#[test]
fn a_range_is_a_sheet_an_address_or_a_name() {
    let range = |range: &str| table_rows(&reading(&report(), json!({"range": range})).text);
    assert_eq!(range("data!b4:c5"), ["|4|4|0.5|", "|5||0.25|"]);
    assert_eq!(range("prices"), ["|4|0.5|", "|5|0.25|"]);
    assert_eq!(range("Data!7:7"), ["|7|Total|4|"]);
    assert_eq!(range("'Ann''s notes'!A:A"), ["|1|nut stock|"]);
    assert_eq!(range("Ann's notes"), ["|1|nut stock|"]);
    assert_holds(&reading(&report(), json!({"range": "Data!C5"})).text, "Header row 3: C Price");
    let refusal = |range: &str| try_read("a.xlsx", &report(), json!({"range": range})).unwrap_err().to_string();
    assert_holds(&refusal("Other!A1"), "The sheets are: Data, Ann's notes.");
    assert_holds(&refusal("Rate"), "stands for =0.2");
}

#[test]
fn find_shows_matching_rows_under_their_header() {
    let text = reading(&report(), json!({"find": "NUT"})).text;
    assert_holds(&text, "Found in A5\n\nHeader row 3: A Item | B Count | C Price");
    assert_eq!(table_rows(&text), ["|5|Nut|0.25|", "|1|nut stock|"]);
    assert_holds(&reading(&report(), json!({"find": "washer"})).notes[0], "Found in 0 cells");
}

#[test]
fn values_are_shown_in_their_number_formats() {
    let cells = [(1, "46418"), (2, "0.025"), (3, "-1234.5"), (5, "1.5"), (6, "7"), (0, "0.30000000000000004")];
    let more = [(0, "123456789012"), (1, "1e300"), (99, "5")];
    let row: String =
        cells.iter().chain(&more).map(|(style, value)| format!(r#"<c s="{style}"><v>{value}</v></c>"#)).collect();
    let row = format!(r#"<row>{row}<c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c><c t="d"><v>2027-01-31</v></c></row>"#);
    assert_eq!(
        shown(&Book::new(&row, "").bytes()),
        ["|1|2027-01-31|2.50%|-1,234.50 €|36:00:00|7|0.3|123456789012|1E300|5|TRUE|#N/A|2027-01-31|"]
    );
    let from_1904 =
        Book::new(r#"<row><c s="1"><v>44956</v></c></row>"#, "").workbook(r#"<workbookPr date1904="1"/>"#, "");
    assert_eq!(shown(&from_1904.bytes()), ["|1|2027-01-31|"]);
}

#[test]
fn halves_round_up_and_a_month_after_a_time_is_not_minutes() {
    let row =
        r#"<row><c s="3"><v>1.005</v></c><c s="7"><v>46418.40625</v></c><c s="7"><v>46418.99999999</v></c></row>"#;
    assert_eq!(shown(&Book::new(row, "").bytes()), ["|1|1.01 €|09:45 31/01/2027 January|00:00 01/02/2027 February|"]);
}

#[test]
fn text_is_joined_decoded_and_kept_in_its_cell() {
    let strings = "<si><r><t>a|b</t></r><r><rPr/><t>_x000D_\nc &amp; d</t></r><rPh><t>guide</t></rPh></si><si/><si><t>=1+1</t></si>";
    let row = r#"<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="s"><v>2</v></c></row>"#;
    let bytes = Book::new(row, "").part("workbook", "sharedStrings", "sst", strings).bytes();
    assert_eq!(shown(&bytes), [r"|1|a\|b<br>c & d|'=1+1|"]);
}

#[test]
fn shared_formulas_move_only_their_relative_references() {
    let formula = r#"'Q1 2027'!A1+$A$1+SUM(A:A,1:1,T[Q1])+LOG10(A$1)&amp;"A1""#;
    let cells = format!(
        r#"<row><c r="B1"><f t="shared" si="0" ref="B1:C2">{formula}</f><v>1</v></c></row>
        <row><c r="C2"><f t="shared" si="0"/></c></row>"#
    );
    let read = reading(&Book::new(&cells, "").bytes(), json!({}));
    assert_holds(&read.text, r#"|='Q1 2027'!B2+$A$1+SUM(B:B,2:2,T[Q1])+LOG10(B$1)&"A1" (not calculated)|"#);
    assert_holds(&read.notes.join(" "), "no result for 1 formula");
}

#[test]
fn hidden_and_merged_cells_and_comments_are_marked() {
    let cells = rows(&["a,b", "c,d"]).replace(r#"<row r="2""#, r#"<row r="2" hidden="1""#);
    let content = format!(
        r#"<cols><col min="2" max="2" hidden="1"/></cols><sheetData>{cells}</sheetData>
        <mergeCells><mergeCell ref="B1:C1"/></mergeCells>"#
    );
    let notes = r#"<authors><author>Ines</author></authors><commentList>
        <comment ref="A1" authorId="0"><text><r><t>Ines:</t></r><r><t> check</t></r></text></comment>
        <comment ref="A2" authorId="0"><text><t>copy of the thread</t></text></comment></commentList>"#;
    let thread = r#"<threadedComment ref="A2" personId="p" done="1"><text>Why?</text></threadedComment>"#;
    let bytes = Book::default()
        .sheet(r#"name="Data""#, &content)
        .part("sheet", "comments", "comments", notes)
        .part("sheet", "threadedComment", "ThreadedComments", thread)
        .part("workbook", "person", "personList", r#"<person id="p" displayName="Kai"/>"#)
        .bytes();
    let expected = "| |A|B (hidden)|\n|-|-|-|\n|1|a|b|\n|2 (hidden)|c|d|\n\nMerged: B1:C1\n\n\
        {>>A1 Ines: check<<}\n{>>A2 Kai (resolved): Why?<<}\n";
    assert_holds(&reading(&bytes, json!({})).text, expected);
    let clean = reading(&bytes, json!({"view": "clean"}));
    assert!(!clean.text.contains("{>>"));
    assert_holds(&clean.notes.join(" "), "2 comments");
}

#[test]
fn a_sparse_sheet_costs_what_its_cells_cost() {
    let corners =
        format!(r#"<row>{}</row><row r="1048576">{}</row>"#, text_cell("A1", "a"), text_cell("XFD1048576", "z"));
    assert_holds(
        &reading(&Book::new(&corners, "").bytes(), json!({})).text,
        "| |A|XFD|\n|-|-|-|\n|1|a|\n|1048576||z|\n",
    );

    let diagonal: Vec<Vec<_>> =
        (0..200).map(|row| (0..=row).map(|column| (column == row).then_some(1)).collect()).collect();
    let text = reading(&create(json!([{"rows": diagonal}])).unwrap(), json!({})).text;
    assert!(text.ends_with("GR200: 1\n") && text.len() < 2000, "{text}");
}

#[test]
fn deep_nesting_needs_no_stack() {
    let nested = format!("{}{}", "<x>".repeat(200_000), "</x>".repeat(200_000));
    let bytes = Book::new(&format!("<row><c><v>1</v>{nested}</c></row>"), "").bytes();
    assert_eq!(shown(&edited(&bytes, set("B1", json!(2))).bytes), ["|1|1|2|"]);
}

#[test]
fn damage_and_excess_are_refused_with_their_cause() {
    for cells in [r#"<row><c t="s"><v>7</v></c></row>"#, r#"<row><c r="XFE1"><v>1</v></c></row>"#, "<row><c>"] {
        let read = try_read("a.xlsx", &Book::new(cells, "").bytes(), json!({}));
        assert!(matches!(read, Err(Error::Damaged(_))), "{read:?}");
    }
    let long = format!("<si><t>{}</t></si>", "x".repeat(30_000));
    let repeated = format!("<row>{}</row>", r#"<c t="s"><v>0</v></c>"#.repeat(100));
    let bytes = Book::new(&repeated, "").part("workbook", "sharedStrings", "sst", &long).bytes();
    let read = office::read("a.xlsx", &bytes, &ReadOptions::default(), &Limits { max_unpacked_bytes: 1 << 20 });
    assert!(matches!(read, Err(Error::OverLimit(_))));
}
