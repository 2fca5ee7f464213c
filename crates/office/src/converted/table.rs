//! Writes a Markdown table.

/// The first row is the header. Only it is padded, which keeps a ragged table small.
pub fn markdown_table(mut rows: Vec<Vec<String>>) -> String {
    let Some(width) = rows.iter().map(Vec::len).max().filter(|width| *width > 0) else { return String::new() };
    rows[0].resize(width, String::new());
    rows.insert(1, vec!["---".to_owned(); width]);
    let cell = |text: &String| {
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines.join("<br>").replace("\\|", "|").replace('|', "\\|")
    };
    let line = |row: &Vec<String>| format!("| {} |", row.iter().map(cell).collect::<Vec<_>>().join(" | "));
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
