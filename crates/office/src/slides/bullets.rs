//! Works out which paragraphs are list items. Most take that from their slide's layout or master.

use roxmltree::Node;

use super::markup::Markup;
use crate::Error;
use crate::package::Package;

pub const LEVELS: usize = 9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bullet {
    None,
    Symbol,
    /// Counts from `start`, in the style of `first`: `1`, `a`, `A`, `i` or `I`.
    Counter {
        first: char,
        start: usize,
    },
}

/// What a list style says for each level, if anything.
#[derive(Clone, Copy, Default)]
pub struct Levels(pub [Option<Bullet>; LEVELS]);

pub fn stated(properties: Node) -> Option<Bullet> {
    properties.children().find_map(|node| match node.tag_name().name() {
        "buNone" => Some(Bullet::None),
        "buChar" | "buBlip" => Some(Bullet::Symbol),
        "buAutoNum" => {
            let styles = [("alphaLc", 'a'), ("alphaUc", 'A'), ("romanLc", 'i'), ("romanUc", 'I')];
            let style = styles.iter().find(|(name, _)| node.attribute("type").is_some_and(|own| own.starts_with(name)));
            let start = node.attribute("startAt").and_then(|start| start.parse::<u16>().ok()).map_or(1, usize::from);
            Some(Bullet::Counter { first: style.map_or('1', |style| style.1), start: start.max(1) })
        }
        _ => None,
    })
}

/// The label of the item that is `number`th, counting from 1.
pub fn counter_label(first: char, number: usize) -> String {
    let label = match first.to_ascii_lowercase() {
        'a' if number < 1000 => char::from(b'a' + ((number - 1) % 26) as u8).to_string().repeat((number - 1) / 26 + 1),
        'i' if number < 40 => {
            "x".repeat(number / 10) + ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"][number % 10]
        }
        _ => number.to_string(),
    };
    format!("{}.", if first.is_uppercase() { label.to_uppercase() } else { label })
}

impl Levels {
    pub fn of(list_style: Option<Node>) -> Self {
        let mut levels = Self::default();
        for node in list_style.iter().flat_map(Node::children) {
            if let [b'l', b'v', b'l', digit @ b'1'..=b'9', ..] = node.tag_name().name().as_bytes() {
                levels.0[usize::from(digit - b'1')] = stated(node);
            }
        }
        levels
    }

    pub fn or(self, inherited: Self) -> Self {
        Self(std::array::from_fn(|level| self.0[level].or(inherited.0[level])))
    }
}

pub fn placeholder<'a>(shape: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    shape.at(&["nvSpPr", "nvPr", "ph"])
}

/// The list styles that a layout and its master give to the placeholders of a slide.
#[derive(Default)]
pub struct Layout {
    by_index: Vec<(usize, Levels)>,
    body: Levels,
}

impl Layout {
    pub fn load(package: &Package, name: &str) -> Result<Self, Error> {
        let mut layout = Self::default();
        for shape in package.xml(name)?.root_element().below("sp") {
            if let Some(index) = placeholder(shape).and_then(|placeholder| placeholder.count("idx")) {
                layout.by_index.push((index, Levels::of(shape.at(&["txBody", "lstStyle"]))));
            }
        }
        if let Some(master) = package.related(name, "slideMaster")? {
            layout.body = Levels::of(package.xml(&master)?.root_element().at(&["txStyles", "bodyStyle"]));
        }
        Ok(layout)
    }

    pub fn levels<'a>(&self, shape: Node<'a, 'a>) -> Levels {
        let Some(placeholder) = placeholder(shape) else { return Levels::default() };
        let own = self.by_index.iter().find(|(index, _)| Some(*index) == placeholder.count("idx"));
        let own = own.map(|(_, levels)| *levels).unwrap_or_default();
        if matches!(placeholder.attribute("type"), None | Some("body" | "obj")) { own.or(self.body) } else { own }
    }
}
