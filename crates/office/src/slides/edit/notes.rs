//! Gives empty notes to the slides that a batch is about to write notes for.
//!
//! A notes page needs a notes master, and a master needs a theme of its own. PowerPoint adds all
//! three only when someone first types a note.

use std::collections::BTreeSet;

use super::locate::parse_id;
use crate::package::Package;
use crate::slides::deck::{self, Part, Role};
use crate::slides::markup::{Markup, prefix};
use crate::xml::{self, Splices};
use crate::{Edit, Error, Op};

pub const PRESENTATION: &str = "http://schemas.openxmlformats.org/presentationml/2006/main";
const DRAWING: &str = "http://schemas.openxmlformats.org/drawingml/2006/main";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE_RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/package/2006/relationships";
const CONTENT_TYPE: &str = "application/vnd.openxmlformats-officedocument";
const COLOR_MAP: &str = "<p:clrMap bg1=\"lt1\" tx1=\"dk1\" bg2=\"lt2\" tx2=\"dk2\" accent1=\"accent1\" \
    accent2=\"accent2\" accent3=\"accent3\" accent4=\"accent4\" accent5=\"accent5\" accent6=\"accent6\" \
    hlink=\"hlink\" folHlink=\"folHlink\"/>";
/// Where PowerPoint's default notes master has the slide's picture and the notes: x, y, width, height.
const PICTURE_FRAME: [u32; 4] = [685_800, 1_143_000, 5_486_400, 3_086_100];
const NOTES_FRAME: [u32; 4] = [685_800, 4_400_550, 5_486_400, 3_600_450];
const EMPTY_TEXT: &str = "<p:txBody><a:bodyPr/><a:lstStyle/><a:p/></p:txBody>";

/// The id, the type and the target part of a relationship.
type Link = (String, String, String);

pub fn add_missing(package: &mut Package, edits: &[Edit]) -> Result<(), Error> {
    let writes_notes = |edit: &Edit| match (edit.op, parse_id(edit.within.as_deref()?)?) {
        _ if edit.new_text().trim().is_empty() => None,
        (Op::SetNotes, (number, _)) | (Op::Insert, (number, Some("notes"))) => Some(number),
        _ => None,
    };
    let wanted: BTreeSet<usize> = edits.iter().filter_map(writes_notes).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let parts = deck::load(package)?;
    let lacking: Vec<(String, Option<String>)> = deck::slides(&parts)
        .iter()
        .zip(&parts)
        .filter(|(slide, _)| wanted.contains(&slide.number))
        .filter(|(slide, _)| slide.shapes.iter().all(|shape| shape.role() != Some(Role::Notes)))
        .map(|(_, parts)| (parts.slide.name.clone(), parts.notes.as_ref().map(|notes| notes.name.clone())))
        .collect();
    for (slide, page) in lacking {
        match page {
            Some(page) => add_placeholder(package, &page)?,
            None => add_page(package, &slide)?,
        }
    }
    Ok(())
}

fn placeholder(id: usize, name: &str, role: &str, frame: Option<[u32; 4]>, text: &str) -> String {
    let frame = frame.map(|[x, y, width, height]| {
        format!(
            "<a:xfrm><a:off x=\"{x}\" y=\"{y}\"/><a:ext cx=\"{width}\" cy=\"{height}\"/></a:xfrm>\
             <a:prstGeom prst=\"rect\"><a:avLst/></a:prstGeom>"
        )
    });
    format!(
        "<p:sp xmlns:p=\"{PRESENTATION}\" xmlns:a=\"{DRAWING}\"><p:nvSpPr><p:cNvPr id=\"{id}\" name=\"{name}\"/>\
         <p:cNvSpPr><a:spLocks noGrp=\"1\"/></p:cNvSpPr><p:nvPr><p:ph {role}/></p:nvPr></p:nvSpPr>\
         <p:spPr>{}</p:spPr>{text}</p:sp>",
        frame.unwrap_or_default()
    )
}

fn notes_placeholder(id: usize, frame: Option<[u32; 4]>) -> String {
    placeholder(id, "Notes Placeholder", "type=\"body\" idx=\"1\"", frame, EMPTY_TEXT)
}

/// Only a master says where its placeholders are.
fn page_markup(is_master: bool) -> String {
    let (root, ending) = if is_master { ("notesMaster", COLOR_MAP) } else { ("notes", "") };
    format!(
        "{}<p:{root} xmlns:p=\"{PRESENTATION}\"><p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id=\"1\" name=\"\"/>\
         <p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>{}{}</p:spTree></p:cSld>{ending}</p:{root}>",
        xml::DECLARATION,
        placeholder(2, "Slide Image Placeholder", "type=\"sldImg\"", is_master.then_some(PICTURE_FRAME), ""),
        notes_placeholder(3, is_master.then_some(NOTES_FRAME)),
    )
}

fn add_placeholder(package: &mut Package, page: &str) -> Result<(), Error> {
    let document = package.xml(page)?;
    let root = document.root_element();
    let last = root
        .at(&["cSld", "spTree"])
        .and_then(|tree| tree.children().rfind(|node| node.is_element() && node.name() != "extLst"));
    let last = last.ok_or_else(|| Error::damaged(page, "it has no shapes"))?;
    let id = root.below("cNvPr").filter_map(|shape| shape.count("id")).max().unwrap_or(1) + 1;
    let mut splices = Splices::new(document.input_text());
    splices.surround(last, "", &notes_placeholder(id, None));
    package.set(page, splices.finish().0);
    Ok(())
}

fn add_page(package: &mut Package, slide: &str) -> Result<(), Error> {
    let presentation = package.main_part()?.unwrap_or_default();
    let master = match package.related(&presentation, "notesMaster")? {
        Some(master) => master,
        None => add_master(package, &presentation)?,
    };
    let page = add(package, slide, "../notesSlides/notesSlide", "notesSlide", page_markup(false))?;
    let link =
        |id: &str, kind: &str, target: &str| (id.to_owned(), format!("{RELATIONSHIPS}/{kind}"), target.to_owned());
    set_links(package, &page, &[link("rId1", "notesMaster", &master), link("rId2", "slide", slide)]);
    Ok(())
}

fn add_master(package: &mut Package, presentation: &str) -> Result<String, Error> {
    let master = add(package, presentation, "notesMasters/notesMaster", "notesMaster", page_markup(true))?;
    let slide_master = package.related(presentation, "slideMaster")?.unwrap_or_default();
    let theme = package.related(&slide_master, "theme")?.ok_or_else(|| Error::Damaged("it has no theme".to_owned()))?;
    let copy = add(package, &master, "../theme/theme", "theme", package.text(&theme)?.to_owned())?;
    // A theme can hold pictures, and the copy refers to them by the same ids.
    let pictures: Vec<Link> =
        package.relationships(&theme)?.into_iter().map(|link| (link.id, link.kind, link.target)).collect();
    if !pictures.is_empty() {
        set_links(package, &copy, &pictures);
    }

    let part = Part::presentation(package)?;
    let root = part.xml.root_element();
    let id = part.links.iter().find(|(_, target)| **target == master).map(|(id, _)| id);
    let (Some(id), Some(masters)) = (id, root.child("sldMasterIdLst")) else {
        return Err(Error::damaged(presentation, "it has no list of masters"));
    };
    let list = format!(
        "<{0}notesMasterIdLst><{0}notesMasterId xmlns:r=\"{RELATIONSHIPS}\" r:id=\"{id}\"/></{0}notesMasterIdLst>",
        prefix(root)
    );
    let mut splices = Splices::new(part.xml.input_text());
    match root.child("notesMasterIdLst") {
        Some(stale) => splices.replace(stale.range(), list),
        None => splices.surround(masters, "", &list),
    }
    package.set(presentation, splices.finish().0);
    Ok(master)
}

fn add(package: &mut Package, owner: &str, stem: &str, kind: &str, text: String) -> Result<String, Error> {
    let family = if kind == "theme" { "" } else { ".presentationml" };
    package.add_part(
        owner,
        stem,
        &format!("{RELATIONSHIPS}/{kind}"),
        &format!("{CONTENT_TYPE}{family}.{kind}+xml"),
        text,
    )
}

/// Writes the relationships of a new part.
fn set_links(package: &mut Package, owner: &str, links: &[Link]) {
    let entry = |(id, kind, target): &Link| {
        let [id, kind, target] = [id, kind, &relative(owner, target)].map(|value| xml::escape(value));
        format!("<Relationship Id=\"{id}\" Type=\"{kind}\" Target=\"{target}\"/>")
    };
    let (folder, file) = owner.rsplit_once('/').unwrap_or_default();
    let entries: String = links.iter().map(entry).collect();
    let text =
        format!("{}<Relationships xmlns=\"{PACKAGE_RELATIONSHIPS}\">{entries}</Relationships>", xml::DECLARATION);
    package.set(&format!("{folder}/_rels/{file}.rels"), text);
}

fn relative(owner: &str, target: &str) -> String {
    let folders: Vec<&str> = owner.rsplit_once('/').map(|(path, _)| path.split('/').collect()).unwrap_or_default();
    let shared = folders.iter().zip(target.split('/')).take_while(|(own, other)| *own == other).count();
    "../".repeat(folders.len() - shared) + &target.split('/').skip(shared).collect::<Vec<_>>().join("/")
}
