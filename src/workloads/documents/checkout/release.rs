//! `sp_release`: give a checkout up without saving.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    super::{PRESETS, WRITE_SCOPES},
    holder::{self, Holder},
    record::{Checkout, Phase},
};
use crate::{
    microsoft::drive::{DriveItem, Link},
    tool::{Call, Effect, Output, Spec, Tool, ToolError},
};

const STILL_HELD: &str =
    "The file may still be checked out to you, and your working copy is kept. Call sp_release again.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
    /// Needed only to drop unsaved edits
    #[expect(dead_code, reason = "the pipeline takes it; it is here for the schema")]
    confirm: Option<bool>,
}

pub(super) fn tool() -> Tool {
    let spec = Spec {
        name: "sp_release",
        title: "Discard a checkout",
        description: "Give up your checkout of a file without saving. Asks first if that would drop edits.",
        effect: Effect::Destructive,
        everyday: true,
        presets: PRESETS,
        scopes: WRITE_SCOPES,
        requests: &[
            "GET /drives/{drive-id}/items/{item-id}",
            "POST /drives/{drive-id}/items/{item-id}/discardCheckout",
        ],
        replaces: &["sp_drive_file_checkout_discard", "sp_release"],
        keywords: "undo cancel abandon unlock revert throw away changes",
    };
    Tool::new(spec, release)
}

async fn release(call: Call, arguments: Arguments) -> Result<Output, ToolError> {
    let link = Link::parse(&arguments.url)?;
    let claim = Checkout::claim(&call, &link).await?;
    let mut checkout = match (claim.checkout, claim.item) {
        (Some(checkout), _) if !checkout.is_saved() => checkout,
        (_, Some(item)) => return not_ours(&call, &item).await,
        (Some(saved), None) => return not_ours(&call, &call.graph.item_state(saved.item()).await?).await,
        (None, None) => return Ok("That file was already released.".to_owned().into()),
    };
    let held = held_by_caller(&call, &checkout).await?;
    let state = &checkout.0.state;
    let name = state.name.clone();
    let mut losses = Vec::new();
    if checkout.has_unsaved_edits() {
        losses.push(format!("your {} (revision {})", checkout.edit_count(), state.revision));
    }
    if held.as_ref().is_some_and(|item| state.has_outside_changes || !state.mark.has_content_of(item)) {
        losses.push("whatever was saved to it from Word, the browser or another app under this checkout".to_owned());
    }
    if !losses.is_empty() {
        call.confirm(format!("Releasing {name} would drop {}. This cannot be undone.", losses.join(", and ")))?;
    }
    if held.is_some() {
        checkout.store(&call, Phase::Releasing).await?;
        if let Err(error) = call.graph.send(&checkout.item().discard_checkout()).await
            && held_by_caller(&call, &checkout).await.map_err(|error| error.and(STILL_HELD))?.is_some()
        {
            return Err(holder::explain(&name, error).and(STILL_HELD));
        }
    }
    checkout.delete(&call).await?;
    let dropped = if losses.is_empty() { String::new() } else { format!(" Dropped {}.", losses.join(", and ")) };
    Ok(format!("Released {name}: you no longer have it checked out, and no version was made.{dropped}").into())
}

async fn held_by_caller(call: &Call, checkout: &Checkout) -> Result<Option<DriveItem>, ToolError> {
    match call.graph.item_state(checkout.item()).await {
        Ok(item) => Ok(Holder::of(call, &item).await?.may_be_caller().then_some(item)),
        Err(error) if holder::is_gone(&error) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// A checkout that was not made here is never discarded: only its maker knows what it holds.
async fn not_ours(call: &Call, item: &DriveItem) -> Result<Output, ToolError> {
    let name = &item.name;
    match Holder::of(call, item).await? {
        Holder::Caller => Err(ToolError::Caller(format!(
            "You checked {name} out from Word, the browser or another app, so it was left as it is. \
             Release it there, or take it over first with sp_open and adopt: true."
        ))),
        holder => match holder.name(call, item).await {
            Some(holder) => Err(holder::checked_out_to(name, &holder)),
            None => Ok(format!("{name} is not checked out; there was nothing to release.").into()),
        },
    }
}
