//! `sp_read`: a file as text. While the caller has it open, that is their working copy.

use std::sync::Arc;

use office::{Format, ReadOptions, Reading};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{PRESETS, READ_SCOPES, check_size, checkout::Checkout, locate_file};
use crate::{
    microsoft::drive::{DriveItem, Link, Purpose},
    staging::ReadingKey,
    tool::{Call, Effect, Output, Spec, Tool, ToolError, paging},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
    /// markup (default) shows tracked changes and comments; outline gives only headings
    view: Option<View>,
    /// A clause number, heading, ids (p12-p40) or lines (10-20)
    range: Option<String>,
    /// Show only passages that hold this text
    find: Option<String>,
    /// Show paragraph ids, for sp_edit
    ids: Option<bool>,
    /// Read what SharePoint holds instead of your working copy
    saved: Option<bool>,
    max_chars: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum View {
    Markup,
    Clean,
    Outline,
}

pub(super) fn tool() -> Tool {
    let spec = Spec {
        name: "sp_read",
        title: "Read a document",
        description: "Read a SharePoint or OneDrive file as Markdown or text, in pages. Takes any link. \
            A file that you have open reads with your unsaved edits.",
        effect: Effect::Read,
        everyday: true,
        presets: PRESETS,
        scopes: READ_SCOPES,
        requests: &["GET /shares/{share-id}/driveItem", "GET /drives/{drive-id}/items/{item-id}/content"],
        replaces: &["sp_drive_file_read", "sp_read"],
        keywords: "content say view show get download summarize section word docx redline review",
    };
    Tool::new(spec, read)
}

async fn read(call: Call, arguments: Arguments) -> Result<Output, ToolError> {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let options = ReadOptions {
        view: match arguments.view {
            None | Some(View::Markup) => office::View::Markup,
            Some(View::Clean) => office::View::Clean,
            Some(View::Outline) => office::View::Outline,
        },
        range: given(arguments.range),
        find: given(arguments.find),
        ids: arguments.ids.unwrap_or_default(),
        formulas: false,
    };
    let is_whole = options.range.is_none() && options.find.is_none() && !options.ids;
    let link = Link::parse(&arguments.url)?;
    let (reading, source_note) = match source(&call, &link, arguments.saved.unwrap_or_default()).await? {
        Source::Saved(item) => (read_saved(&call, &item, options).await?, None),
        Source::Working(checkout) => (checkout.read(&call, options).await?, Some(checkout.describe_working_copy())),
    };
    let notes: Vec<&str> = source_note.iter().chain(&reading.notes).map(String::as_str).collect();
    let page = |text: &str| paging::text_page(&call, text, arguments.cursor.as_deref(), arguments.max_chars);
    // A text file comes back exactly as it is.
    if notes.is_empty() || (reading.format == Format::Text && is_whole) {
        return Ok(page(&reading.text)?.into());
    }
    Ok(page(&format!("[{}]\n\n{}", notes.join(" "), reading.text))?.into())
}

enum Source {
    Saved(DriveItem),
    Working(Checkout),
}

async fn source(call: &Call, link: &Link, saved: bool) -> Result<Source, ToolError> {
    let mut open = if saved { Vec::new() } else { Checkout::all(call).await? };
    open.retain(Checkout::has_unsaved_edits);
    if let Some(checkout) = Checkout::named_by(link, &mut open) {
        call.audit_target(checkout.item().key());
        return Ok(Source::Working(checkout));
    }
    // Without `$select`, the answer is sure to hold the download URL.
    let (item, _) = locate_file(call, link, Purpose::Read, &[]).await?;
    let reference = item.reference()?;
    Ok(open.into_iter().find(|checkout| *checkout.item() == reference).map_or(Source::Saved(item), Source::Working))
}

/// The item was just fetched as this caller, so a cached text is never shown to someone who has lost access.
async fn read_saved(call: &Call, item: &DriveItem, options: ReadOptions) -> Result<Arc<Reading>, ToolError> {
    check_size(call, &item.name, item.size)?;
    let content = format!("{} {:?}", item.reference()?.key(), (&item.name, &item.e_tag, &item.c_tag, item.hash()));
    let key = ReadingKey { owner: call.owner().to_owned(), content, options: options.clone() };
    let read = async {
        let bytes = call.graph.item_bytes(item, call.services.limits.file_bytes).await?;
        Ok(call.services.parser.read(call.owner(), &item.name, &bytes, options).await?)
    };
    call.services.readings.get_or_read(key, read).await
}
