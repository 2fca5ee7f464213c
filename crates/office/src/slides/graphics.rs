//! The text of pictures, charts and SmartArt. The last two keep theirs in parts of their own.

use std::collections::{BTreeMap, HashMap};

use roxmltree::Node;

use super::bullets::LEVELS;
use super::deck::Shape;
use super::markup::{Markup, paragraph_texts};
use crate::Error;
use crate::converted::markdown_table;
use crate::package::Package;

pub fn describe(package: &Package, shape: &Shape) -> Result<String, Error> {
    let properties = shape.node.below("cNvPr").next();
    let description = properties.and_then(|properties| properties.attribute("descr")).unwrap_or_default();
    let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    let Some(graphic) = shape.node.at(&["graphic", "graphicData"]) else {
        return Ok(format!("![{description}](picture)"));
    };
    let part = |name, attribute| {
        let target = shape.part.links.get(graphic.child(name)?.link(attribute)?)?;
        package.has(target).then(|| package.xml(target))
    };
    Ok(if let Some(data) = part("chart", "id") {
        chart(data?.root_element())
    } else if let Some(data) = part("relIds", "dm") {
        diagram(data?.root_element())
    } else {
        format!("![{description}](embedded object, not read)")
    })
}

/// The cached values under `source`, by their position. The levels of a category are joined.
fn points<'a>(source: Option<Node<'a, 'a>>) -> BTreeMap<usize, String> {
    let mut values: BTreeMap<usize, String> = BTreeMap::new();
    for point in source.into_iter().flat_map(|source| source.below("pt")) {
        let text = point.child("v").unwrap_or(point).text().unwrap_or_default();
        let value = values.entry(point.count("idx").unwrap_or_default()).or_default();
        *value = if value.is_empty() { text.to_owned() } else { format!("{text} / {value}") };
    }
    values
}

fn label<'a>(owner: Node<'a, 'a>) -> String {
    let source = owner.child("tx").into_iter();
    let typed = source.clone().flat_map(paragraph_texts);
    let cached = source.flat_map(|source| source.below("v")).filter_map(|value| value.text().map(str::to_owned));
    typed.chain(cached).collect::<Vec<_>>().join(" ")
}

/// The titles, then a table for each stretch of series that share their categories.
fn chart<'a>(root: Node<'a, 'a>) -> String {
    let titles: Vec<String> = root.below("title").map(label).filter(|title| !title.is_empty()).collect();
    let mut blocks = vec![format!("Chart (read only): {}", titles.join("; ")).trim_end().to_owned()];
    // Waterfall, treemap and the other kinds added in 2016 keep their data apart from their series.
    let mut apart = root.below("data");
    let series: Vec<_> = root
        .descendants()
        .filter(|node| matches!(node.name(), "ser" | "series"))
        .map(|series| {
            let data = if series.name() == "series" { apart.next() } else { Some(series) };
            let first = |names: [&'static str; 3]| points(names.into_iter().find_map(|name| data?.child(name)));
            (label(series), first(["cat", "xVal", "strDim"]), first(["val", "yVal", "numDim"]))
        })
        .collect();
    for group in series.chunk_by(|a, b| a.1 == b.1) {
        let mut rows: BTreeMap<usize, Vec<String>> =
            group[0].1.iter().map(|(index, name)| (*index, vec![name.clone()])).collect();
        for (column, (_, _, values)) in group.iter().enumerate() {
            for (index, value) in values {
                let row = rows.entry(*index).or_insert_with(|| vec![(index + 1).to_string()]);
                row.resize(column + 1, String::new());
                row.push(value.clone());
            }
        }
        let header = [String::new()].into_iter().chain(group.iter().map(|series| series.0.clone())).collect();
        blocks.push(markdown_table([header].into_iter().chain(rows.into_values()).collect()));
    }
    blocks.join("\n\n")
}

/// A nested list, in the order of the diagram's own text pane.
fn diagram<'a>(root: Node<'a, 'a>) -> String {
    let id = |point: Node<'a, 'a>| point.attribute("modelId").unwrap_or_default();
    let mut children: HashMap<&str, Vec<Node>> = HashMap::new();
    for link in root.below("cxn").filter(|link| matches!(link.attribute("type"), None | Some("parOf"))) {
        children.entry(link.attribute("srcId").unwrap_or_default()).or_default().push(link);
    }
    let mut unvisited: HashMap<&str, Node> = root.below("pt").map(|point| (id(point), point)).collect();
    // Every point is queued behind the root, so that one with no parent is still shown.
    let mut points: Vec<Node> = root.below("pt").collect();
    points.sort_by_key(|point| point.attribute("type") != Some("doc"));
    let mut pending: Vec<(&str, usize)> = points.into_iter().rev().map(|point| (id(point), 0)).collect();
    let mut lines = vec!["SmartArt diagram (read only):".to_owned()];
    while let Some((name, depth)) = pending.pop() {
        let Some(point) = unvisited.remove(name) else { continue };
        let indent = "  ".repeat(depth.saturating_sub(1).min(LEVELS));
        lines.extend(paragraph_texts(point).map(|text| format!("{indent}- {text}")));
        let mut links = children.remove(name).unwrap_or_default();
        links.sort_by_key(|link| link.count("srcOrd"));
        pending.extend(links.iter().rev().filter_map(|link| Some((link.attribute("destId")?, depth + 1))));
    }
    lines.join("\n")
}
