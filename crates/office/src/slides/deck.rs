//! A presentation as slides that hold shapes. The reader and the editor see it through the same ids:
//! `s3` is a slide, `s3.2` its second text shape, `s3.t1` its first table and `s3.notes` its notes.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use roxmltree::{Document, Node};

use super::body::Body;
use super::bullets::{Layout, Levels, placeholder};
use super::markup::Markup;
use crate::Error;
use crate::package::Package;

pub struct Part<'a> {
    pub name: String,
    pub xml: Document<'a>,
    /// The target of each relationship, by its id.
    pub links: HashMap<String, String>,
}

pub struct SlideParts<'a> {
    pub slide: Part<'a>,
    pub notes: Option<Part<'a>>,
    layout: Rc<Layout>,
}

impl<'a> Part<'a> {
    pub fn load(package: &'a Package, name: &str) -> Result<Self, Error> {
        let links = package.relationships(name)?.into_iter().map(|link| (link.id, link.target)).collect();
        Ok(Self { name: name.to_owned(), xml: package.xml(name)?, links })
    }

    pub fn presentation(package: &'a Package) -> Result<Self, Error> {
        Self::load(package, &package.main_part()?.unwrap_or_default())
    }
}

/// In the order of the presentation's own list, which the names of the parts need not follow.
pub fn load<'a>(package: &'a Package) -> Result<Vec<SlideParts<'a>>, Error> {
    let presentation = Part::presentation(package)?;
    let mut layouts: HashMap<String, Rc<Layout>> = HashMap::new();
    let mut seen = HashSet::new();
    let mut slides = Vec::new();
    for entry in presentation.xml.root_element().all("sldIdLst").flat_map(|list| list.all("sldId")) {
        let name =
            entry.link("id").and_then(|id| presentation.links.get(id)).filter(|name| seen.insert(name.to_lowercase()));
        let name = name.ok_or_else(|| Error::Damaged(format!("slide {} has no part of its own", slides.len() + 1)))?;
        let layout = match package.related(name, "slideLayout")?.map(|layout| layouts.entry(layout)) {
            Some(Entry::Occupied(known)) => known.get().clone(),
            Some(Entry::Vacant(new)) => {
                let layout = Layout::load(package, new.key())?;
                new.insert(Rc::new(layout)).clone()
            }
            None => Rc::default(),
        };
        let notes = package.related(name, "notesSlide")?.map(|notes| Part::load(package, &notes)).transpose()?;
        slides.push(SlideParts { slide: Part::load(package, name)?, notes, layout });
    }
    Ok(slides)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Title,
    /// The placeholder that a layout offers for the main text.
    Main,
    Notes,
    /// Another shape on the notes page, such as its header.
    NotesPage,
    Other,
}

pub struct Cell<'a> {
    pub node: Node<'a, 'a>,
    pub body: Option<Body<'a>>,
}

pub struct Row<'a> {
    pub node: Node<'a, 'a>,
    /// One for each column, merged or not.
    pub cells: Vec<Cell<'a>>,
}

pub enum Content<'a> {
    Text(Role, Box<Body<'a>>),
    Table(Vec<Row<'a>>),
    /// A picture, chart, diagram or embedded file, none of which can be edited.
    Graphic,
}

pub struct Shape<'a> {
    /// Empty for a graphic.
    pub id: String,
    pub part: &'a Part<'a>,
    pub node: Node<'a, 'a>,
    pub content: Content<'a>,
}

pub struct Slide<'a> {
    pub number: usize,
    pub part: &'a Part<'a>,
    /// The title, the others from back to front, then those of the notes page.
    pub shapes: Vec<Shape<'a>>,
}

impl Cell<'_> {
    /// Whether a merged cell to the left or above covers it.
    pub fn is_covered(&self) -> bool {
        self.node.flag("hMerge") || self.node.flag("vMerge")
    }
}

impl Shape<'_> {
    pub fn role(&self) -> Option<Role> {
        match self.content {
            Content::Text(role, _) => Some(role),
            _ => None,
        }
    }
}

pub fn slides<'a>(parts: &'a [SlideParts<'a>]) -> Vec<Slide<'a>> {
    parts.iter().enumerate().map(|(index, parts)| slide(index + 1, parts)).collect()
}

fn slide<'a>(number: usize, parts: &'a SlideParts<'a>) -> Slide<'a> {
    let mut shapes = shapes_of(&parts.slide, &parts.layout);
    shapes.sort_by_key(|shape| shape.role() != Some(Role::Title));
    let mut notes_role = Role::Notes;
    for mut shape in parts.notes.iter().flat_map(|notes| shapes_of(notes, &Layout::default())) {
        if let Content::Text(role, _) = &mut shape.content {
            *role =
                if *role == Role::Main { std::mem::replace(&mut notes_role, Role::NotesPage) } else { Role::NotesPage };
        }
        shapes.push(shape);
    }
    // Notes come before the rest of their page, and have an id that no count affects.
    shapes.sort_by_key(|shape| (shape.part.name != parts.slide.name, shape.role() == Some(Role::NotesPage)));
    let (mut texts, mut tables) = (1.., 1..);
    for shape in &mut shapes {
        shape.id = match shape.content {
            Content::Text(Role::Notes, _) => format!("s{number}.notes"),
            Content::Text(..) => format!("s{number}.{}", texts.next().unwrap_or(0)),
            Content::Table(_) => format!("s{number}.t{}", tables.next().unwrap_or(0)),
            Content::Graphic => String::new(),
        };
    }
    Slide { number, part: &parts.slide, shapes }
}

fn shapes_of<'a>(part: &'a Part<'a>, layout: &Layout) -> Vec<Shape<'a>> {
    let mut shapes = Vec::new();
    let mut pending: Vec<Node> = part.xml.root_element().at(&["cSld", "spTree"]).into_iter().collect();
    while let Some(node) = pending.pop() {
        let content = match node.name() {
            "spTree" | "grpSp" | "Choice" | "Fallback" => {
                pending.extend(node.children().rev());
                None
            }
            // Both branches hold the same shape. The first is the one that PowerPoint shows.
            "AlternateContent" => {
                pending.extend(node.first_element_child());
                None
            }
            "sp" => text(node, layout),
            "graphicFrame" => Some(node.at(&["graphic", "graphicData", "tbl"]).map_or(Content::Graphic, table)),
            "pic" => Some(Content::Graphic),
            _ => None,
        };
        shapes.extend(content.map(|content| Shape { id: String::new(), part, node, content }));
    }
    shapes
}

fn text<'a>(shape: Node<'a, 'a>, layout: &Layout) -> Option<Content<'a>> {
    let role = match placeholder(shape).map(|placeholder| placeholder.attribute("type")) {
        Some(Some("sldNum" | "sldImg")) => return None,
        Some(Some("title" | "ctrTitle")) => Role::Title,
        Some(None | Some("body" | "obj" | "subTitle")) => Role::Main,
        _ => Role::Other,
    };
    Some(Content::Text(role, Box::new(Body::new(shape.child("txBody")?, layout.levels(shape)))))
}

fn table<'a>(table: Node<'a, 'a>) -> Content<'a> {
    let cell =
        |node: Node<'a, 'a>| Cell { node, body: node.child("txBody").map(|body| Body::new(body, Levels::default())) };
    Content::Table(table.all("tr").map(|node| Row { node, cells: node.all("tc").map(cell).collect() }).collect())
}
