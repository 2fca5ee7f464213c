//! Times reading and editing a generated document of 300 pages, and one ten times as long.
//!
//! `cargo run --release -p office --example bench`

use std::error::Error;
use std::io::{Cursor, Read, Write};
use std::time::Instant;

use office::{Edit, EditOptions, Limits, ReadOptions, View};

const PARAGRAPHS_A_PAGE: usize = 10;
const RUNS_A_PARAGRAPH: usize = 10;
const WORDS_A_RUN: usize = 5;
const WORDS: &str = "the supplier shall deliver goods within thirty days of each order and buyer may inspect reject or \
    return any item that fails to meet agreed terms unless notice is given in writing before payment falls due";

/// As Word saves it: many short runs, each with its own format and editing-session id.
fn body(pages: usize) -> String {
    let words: Vec<&str> = WORDS.split(' ').collect();
    let mut state = 1_u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize
    };
    let mut xml = String::new();
    for page in 0..pages {
        xml += &format!(r#"<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Part {page}</w:t></w:r></w:p>"#);
        for paragraph in 0..PARAGRAPHS_A_PAGE {
            xml += &format!(
                r#"<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr><w:jc w:val="both"/></w:pPr><w:r><w:t>Rule {page}-{paragraph}:</w:t></w:r>"#
            );
            for _ in 0..RUNS_A_PARAGRAPH {
                let text: String = (0..WORDS_A_RUN).flat_map(|_| [" ", words[random() % words.len()]]).collect();
                let format = r#"<w:rPr><w:rFonts w:ascii="Arial" w:hAnsi="Arial"/><w:sz w:val="20"/></w:rPr>"#;
                xml += &format!(
                    r#"<w:r w:rsidR="{:08X}">{format}<w:t xml:space="preserve">{text}</w:t></w:r>"#,
                    random() % 200
                );
            }
            xml += "</w:p>";
        }
    }
    xml
}

fn document(body: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let seed = office::create_word("# Title\n\n1. Item", None, &EditOptions::default(), &Limits::default())?;
    let mut archive = zip::ZipArchive::new(Cursor::new(seed))?;
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let (mut entry, mut text) = (archive.by_index(index)?, String::new());
        entry.read_to_string(&mut text)?;
        writer.start_file(entry.name(), zip::write::SimpleFileOptions::default())?;
        writer.write_all(text.replace("<w:body>", &format!("<w:body>{body}")).as_bytes())?;
    }
    Ok(writer.finish()?.into_inner())
}

fn time<T>(name: &str, job: impl Fn() -> Result<T, office::Error>) -> Result<(), office::Error> {
    let mut best = f64::MAX;
    for _ in 0..5 {
        let start = Instant::now();
        job()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("  {name:<24}{:>6.0} ms", best * 1000.0);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let limits = Limits::default();
    for pages in [300, 3000] {
        let body = body(pages);
        let bytes = document(&body)?;
        println!("{pages} pages, {:.1} MB of XML, best of 5", body.len() as f64 / 1e6);
        let read = |view| office::read("a.docx", &bytes, &ReadOptions { view, ..ReadOptions::default() }, &limits);
        let edit = |count: usize, track| {
            let edits: Vec<Edit> =
                (0..count).map(|page| Edit::replace(format!("Rule {page}-3:"), format!("Duty {page}-3:"))).collect();
            office::edit("a.docx", &bytes, &edits, &EditOptions { track, ..EditOptions::default() }, &limits)
        };
        time("read", || read(View::Markup))?;
        time("outline", || read(View::Outline))?;
        time("1 tracked edit", || edit(1, true))?;
        time("1 untracked edit", || edit(1, false))?;
        time("100 tracked edits", || edit(100, true))?;
    }
    Ok(())
}
