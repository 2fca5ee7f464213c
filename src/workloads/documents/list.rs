//! `sp_list`: what a folder, library or site holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PRESETS, READ_SCOPES, last_change};
use crate::{
    base::text,
    microsoft::{
        drive::{DriveItem, Found, Library, Link, Purpose, Site},
        graph::{NextPage, Page, Request, encode_segment},
    },
    tool::{Call, Effect, Output, Spec, Tool, ToolError, paging},
};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1_000;
/// Pages that one call follows, however few entries they hold.
const MAX_PAGES: usize = 10;
const CHILD_FIELDS: &str = "id,name,size,file,folder,package,publication,lastModifiedBy,lastModifiedDateTime";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// One of Graph's pages (the first, if none is named), and how many of its entries were already shown.
#[derive(Default, Serialize, Deserialize)]
struct Position(Option<NextPage>, usize);

pub(super) fn tool() -> Tool {
    let spec = Spec {
        name: "sp_list",
        title: "List a folder",
        description: "List the files in a SharePoint or OneDrive folder or library, or a site's libraries. Takes any link.",
        effect: Effect::Read,
        everyday: true,
        presets: PRESETS,
        scopes: READ_SCOPES,
        requests: &["GET /shares/{share-id}/driveItem", "GET /sites/{site-id}/drives"],
        replaces: &["sp_drive_folder_list", "sp_list"],
        keywords: "browse show contents directory children inside drive documents",
    };
    Tool::new(spec, list)
}

async fn list(call: Call, arguments: Arguments) -> Result<Output, ToolError> {
    let limit = paging::within("limit", arguments.limit, DEFAULT_LIMIT, 1..=MAX_LIMIT)?;
    let link = Link::parse(&arguments.url)?;
    let subject = link.readings[0].alias();
    let Position(mut source, skip) = call.open_cursor(&subject, arguments.cursor.as_deref())?.unwrap_or_default();
    let (own_fields, children) =
        (format!("{CHILD_FIELDS},eTag,webUrl,parentReference"), format!("children($select={CHILD_FIELDS})"));
    let options = [("$select", own_fields.as_str()), ("$expand", &children)];
    let (mut page, (mut lines, mut next)) = match source.clone() {
        Some(later) => ("Continued:".to_owned(), later_page(&call, &later).await?),
        None => match call.services.locator.locate(&call.graph, &link, Purpose::Read, &options).await?.0 {
            Found::Site(site, libraries) => {
                (site_heading(&site), (libraries.iter().map(describe_library).collect(), None))
            }
            Found::Item(item) if item.file.is_some() => {
                return Ok(format!("That is a file; sp_read reads it.\n{}", describe(&item)).into());
            }
            Found::Item(folder) => {
                call.audit_target(folder.reference()?.key());
                let (children, next) =
                    (folder.children.as_deref().unwrap_or_default(), folder.children_next_link.as_deref());
                let expected = folder.folder.as_ref().and_then(|facet| facet.child_count).unwrap_or_default();
                // An expansion can be cut without a next link (onedrive-api-docs#732); `/children` always has one.
                let entries = match call.graph.next_page(next)? {
                    None if children.len() < expected => {
                        let first =
                            Request::get(folder.reference()?.path().then("/children")).option("$select", CHILD_FIELDS);
                        later_page(&call, source.insert(first.into())).await?
                    }
                    next => (children.iter().map(describe).collect(), next),
                };
                (folder_heading(&folder), entries)
            }
        },
    };
    // A page may be empty and still have a next one.
    lines.drain(..skip.min(lines.len()));
    let (mut skip, mut wanted, mut pages) = (skip, limit, 1);
    let position = loop {
        let shown = paging::fill(&call, &mut page, lines.iter().take(wanted).cloned());
        wanted -= shown;
        match next {
            _ if shown < lines.len() => break Some(Position(source, skip + shown)),
            None => break None,
            Some(later) if wanted == 0 || pages == MAX_PAGES => break Some(Position(Some(later), 0)),
            Some(later) => {
                (lines, next) = later_page(&call, &later).await?;
                (source, skip, pages) = (Some(later), 0, pages + 1);
            }
        }
    };
    if wanted == limit && position.is_none() {
        page.push_str("\n(nothing)");
    }
    Ok(call.with_cursor(page, &subject, position).into())
}

async fn later_page(call: &Call, later: &NextPage) -> Result<(Vec<String>, Option<NextPage>), ToolError> {
    let page: Page<DriveItem> = call.graph.json(&Request::page(later)).await?;
    Ok((page.value.iter().map(describe).collect(), call.graph.next_page(page.next_link.as_deref())?))
}

fn site_heading(site: &Site) -> String {
    format!(
        "Libraries of the site {} ({}):",
        text::one_line(site.display_name.as_deref().unwrap_or_default()),
        site.web_url
    )
}

fn describe_library(library: &Library) -> String {
    format!("- {}: {}", text::one_line(&library.name), library.web_url)
}

/// One URL for the folder costs far fewer tokens than one for each entry.
fn folder_heading(folder: &DriveItem) -> String {
    format!("In {}/ (an entry's URL is this and its name):", folder.web_url.trim_end_matches('/'))
}

fn describe(item: &DriveItem) -> String {
    let (slash, extent) = match (&item.folder, &item.package) {
        (_, Some(_)) => ("", "notebook".to_owned()),
        (Some(folder), _) => ("/", folder.child_count.map_or("folder".to_owned(), |count| text::count(count, "item"))),
        _ => ("", text::size(item.size)),
    };
    let mut facts = vec![extent];
    if item.file.is_some() {
        facts.extend(item.version().map(|version| format!("v{version}")));
    }
    facts.push(last_change(item));
    if let Some(holder) = item.checked_out_by() {
        facts.push(holder.describe().map_or("checked out".to_owned(), |holder| format!("checked out by {holder}")));
    }
    if item.name.contains(['#', '%']) {
        facts.push(format!("in a URL: {}", encode_segment(&item.name)));
    }
    format!("- {}{slash} ({})", item.name, facts.join(", "))
}
