//! Real workbooks.

use serde_json::{Value, json};

use crate::fixture::{try_read, unzip};
use crate::sheet_fixture::*;

fn folder() -> String {
    std::env::var("MS365_TEST_DATA").expect("set MS365_TEST_DATA to the folder that holds `documents`") + "/documents"
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/{name}", folder())).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn samples_show_what_they_were_chosen_for() {
    let expected: &[(&str, &[&str])] = &[
        ("dates-1904.xlsx", &["|1|2021-01-01|", "|255:10:10|"]),
        ("errors.xlsx", &["=5/0 → #DIV/0!"]),
        ("hidden-sheets.xlsx", &["## VeryHidden (empty, hidden)", "## Chart (chart sheet)"]),
        ("large-arabic.xlsx", &["(A1:Q2501)", "|000002|خالد|", "=F3*G3 → $ 504.00"]),
        ("legacy.xls", &["|1|Alpha|Beta|Gamma|Delta|"]),
        ("merged.xlsx", &["Merged: A1:A4, B1:B2"]),
        ("number-formats.xlsx", &["|($1,599.99)|", "|2.50%|", "|2 1/2|", "on Thursday May 17, 2007"]),
        ("phonetic.xlsx", &["|豊田|豊田車会社|"]),
        ("prefixed-xml.xlsx", &["|1|a|b|"]),
        ("shared-formulas.xlsx", &["|=A3*2 → 6|"]),
        ("threaded-comments.xlsx", &["{>>A1 John Reviewer: Why", "{>>F7 Marcus Sterling (MS): I never"]),
    ];
    for (name, passages) in expected {
        let text = try_read(name, &sample(name), json!({"formulas": true})).unwrap().text;
        passages.iter().for_each(|passage| assert_holds(&text, passage));
    }
}

#[test]
#[ignore = "needs MS365_TEST_DATA"]
fn an_edit_of_any_sample_changes_only_its_cells_and_the_parts_that_it_must() {
    let names = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.ends_with(".xlsx") && name != "encrypted.xlsx").collect();
    assert!(names.len() >= 13, "only {} workbooks were found", names.len());
    for name in names {
        let bytes = sample(&name);
        let outline = reading(&bytes, json!({"view": "outline"})).text;
        let sheet = outline.lines().next().unwrap()[2..].split(" (").next().unwrap();
        let values: Value = json!([["=text", 1.5, {"date": "2027-01-31"}]]);
        let done = edited(&bytes, json!({"op": "set_cells", "in": format!("{sheet}!ZZ9000"), "values": values}));
        let expected = format!("## {sheet}\nRow 9000 added: ZZ '=text | AAA 1.5 | AAB 2027-01-31\n");
        assert_eq!(difference(&bytes, &done.bytes), expected, "{name}");
        let new = unzip(&done.bytes);
        let changed: Vec<_> =
            unzip(&bytes).into_iter().filter(|(part, old)| new.get(part) != Some(old)).map(|(part, _)| part).collect();
        let is_bookkeeping =
            |part: &&String| ["workbook.xml", "styles.xml", "Content_Types"].iter().any(|word| part.contains(word));
        assert_eq!(changed.iter().filter(|part| !is_bookkeeping(part)).count(), 1, "{name}: {changed:?}");
    }
}
