//! Computes list labels such as "4.2" and "(b)", which Word does not store.

use std::collections::{HashMap, HashSet};

use super::number_format::format_number;
use super::story::Label;
use super::styles::{ParagraphFormat, Styles};
use crate::word::wml::{Node, Wml};

pub const LEVELS: usize = 9;

#[derive(Clone)]
struct Level {
    start: usize,
    format: String,
    /// Such as `%1.%2`.
    pattern: String,
    style: Option<String>,
    /// Shows the levels above in digits, whatever their own format.
    is_legal: bool,
    /// The deepest level, counted from 1, whose items restart this one.
    restart_after: Option<usize>,
}

struct List {
    /// Lists that share a definition count on from one another.
    definition: usize,
    levels: [Option<Level>; LEVELS],
    restarts: [Option<usize>; LEVELS],
}

#[derive(Default)]
pub struct Numbering {
    lists: HashMap<usize, List>,
    /// The highest id of a list or a definition.
    pub highest_id: usize,
}

#[derive(Default)]
pub struct Counters {
    by_definition: HashMap<usize, [Option<usize>; LEVELS]>,
    started: HashSet<(usize, usize)>,
}

fn index(node: Node, attribute: &str) -> Option<usize> {
    node.attr(attribute)?.parse::<u32>().ok().map(|index| index as usize)
}

fn level_index(node: Node) -> Option<usize> {
    index(node, "ilvl").filter(|level| *level < LEVELS)
}

fn parse_level(node: Node) -> Level {
    // A custom format comes first inside `mc:AlternateContent`, and a standard one last.
    let format = node.descendants().rfind(|child| child.name() == "numFmt").and_then(|format| format.attr("val"));
    Level {
        start: node.number("start").unwrap_or(0),
        format: format.unwrap_or("decimal").to_owned(),
        pattern: node.value("lvlText").unwrap_or_default().to_owned(),
        style: node.value("pStyle").map(str::to_owned),
        is_legal: node.flag("isLgl"),
        restart_after: node.number("lvlRestart"),
    }
}

impl Numbering {
    pub fn parse(root: Node, styles: &Styles) -> Self {
        let by_id = |name: &str, id: &str| -> HashMap<usize, Node> {
            root.children()
                .filter(|node| node.name() == name)
                .filter_map(|node| Some((index(node, id)?, node)))
                .collect()
        };
        let (definitions, instances) = (by_id("abstractNum", "abstractNumId"), by_id("num", "numId"));
        let parse_list = |instance: Node| {
            let own = instance.number("abstractNumId")?;
            let linked = || {
                instances
                    .get(&styles.get(definitions.get(&own)?.value("numStyleLink")?)?.list?)?
                    .number("abstractNumId")
            };
            let definition = linked().unwrap_or(own);
            let mut list = List { definition, levels: Default::default(), restarts: Default::default() };
            for node in definitions.get(&definition)?.children().chain(instance.children()) {
                match (node.name(), level_index(node)) {
                    ("lvl", Some(level)) => list.levels[level] = Some(parse_level(node)),
                    ("lvlOverride", Some(level)) => {
                        list.restarts[level] = node.number("startOverride");
                        list.levels[level] = node.child("lvl").map(parse_level).or(list.levels[level].take());
                    }
                    _ => {}
                }
            }
            Some(list)
        };
        let highest_id = definitions.keys().chain(instances.keys()).copied().max().unwrap_or(0);
        Self { highest_id, lists: instances.iter().filter_map(|(id, node)| Some((*id, parse_list(*node)?))).collect() }
    }

    /// Counts the paragraph if it is in a list, and returns its label.
    pub fn next_label(&self, format: &ParagraphFormat, counters: &mut Counters) -> Option<Label> {
        let id = format.list.filter(|id| *id != 0)?;
        let list = self.lists.get(&id)?;
        let styled = |level: &Option<Level>| {
            level.as_ref().is_some_and(|level| level.style.is_some() && level.style.as_deref() == format.list_style)
        };
        let depth = format.list_level.or_else(|| list.levels.iter().position(styled)).unwrap_or(0);
        let level = list.levels.get(depth)?.as_ref()?;
        let start =
            |depth: usize| list.restarts[depth].or(list.levels[depth].as_ref().map(|level| level.start)).unwrap_or(1);

        let counts = counters.by_definition.entry(list.definition).or_default();
        let restarts = list.restarts[depth].is_some() && counters.started.insert((id, depth));
        counts[depth] = Some(counts[depth].filter(|_| !restarts).map_or(start(depth), |count| count + 1));
        for (other, count) in counts.iter_mut().enumerate() {
            let restart_after = list.levels[other].as_ref().and_then(|level| level.restart_after);
            if other < depth {
                count.get_or_insert(start(other));
            } else if other > depth && restart_after.is_none_or(|after| depth < after) {
                *count = None;
            }
        }

        if level.format == "bullet" {
            return Some(Label { text: "-".to_owned(), list: id, level: depth, is_bullet: true });
        }
        let mut text = level.pattern.clone();
        for (other, count) in counts.iter().enumerate() {
            let placeholder = format!("%{}", other + 1);
            if text.contains(&placeholder) {
                let own_format = list.levels[other].as_ref().map(|level| level.format.as_str());
                let format =
                    own_format.filter(|format| !level.is_legal || *format == "decimalZero").unwrap_or("decimal");
                text = text.replace(&placeholder, &format_number(count.unwrap_or(start(other)), format));
            }
        }
        Some(Label { text: text.trim().to_owned(), list: id, level: depth, is_bullet: false })
            .filter(|label| !label.text.is_empty())
    }
}
