//! `sp_save`: upload the working copy and check it in.
//!
//! Every round starts from the item's state in SharePoint, so a step whose answer was lost is recognised
//! rather than repeated.

use office::ReadOptions;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    super::{PRESETS, WRITE_SCOPES},
    holder::{self, Holder},
    record::{self, Checkout, Mark, Phase},
};
use crate::{
    base::{clock::DAY_MS, text},
    microsoft::{
        self,
        drive::{DriveItem, Link},
    },
    store::Copies,
    tool::{Call, Effect, Output, Spec, Tool, ToolError},
};

/// SharePoint's limit, in UTF-16 units.
const MAX_COMMENT_UNITS: usize = 1_023;
const ROUNDS: usize = 3;
const REMEMBER_SAVE_MS: i64 = DAY_MS;
const KEPT: &str = "Your edits are kept. Call sp_save again to finish; it never makes a second version.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
    /// What changed and why, for the version history
    comment: String,
    /// minor (default) is a draft; major publishes
    version: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Version {
    Minor,
    Major,
}

pub(super) fn tool() -> Tool {
    let spec = Spec {
        name: "sp_save",
        title: "Check in a document",
        description: "Save your edits to SharePoint as a new version with a comment, and check the file in. Safe to repeat.",
        effect: Effect::Destructive,
        everyday: true,
        presets: PRESETS,
        scopes: WRITE_SCOPES,
        requests: &[
            "GET /drives/{drive-id}/items/{item-id}",
            "PUT /drives/{drive-id}/items/{item-id}/content",
            "POST /drives/{drive-id}/items/{item-id}/checkin",
        ],
        replaces: &["sp_drive_file_checkin", "sp_save"],
        keywords: "checkin commit publish finish submit major minor draft",
    };
    Tool::new(spec, save)
}

async fn save(call: Call, arguments: Arguments) -> Result<Output, ToolError> {
    let comment = arguments.comment.trim();
    if comment.is_empty() {
        return Err(ToolError::caller(
            "`comment` is empty. Say what changed and why: it goes into the version history.",
        ));
    }
    let length = comment.encode_utf16().count();
    if length > MAX_COMMENT_UNITS {
        return Err(ToolError::Caller(format!(
            "`comment` has {length} characters, over SharePoint's limit of {MAX_COMMENT_UNITS}. Shorten it."
        )));
    }
    let claim =
        Checkout::claim(&call, &Link::parse(&arguments.url)?).await.map_err(|error| error.and("Nothing was saved."))?;
    let Some(checkout) = claim.checkout else {
        return Err(record::not_open(claim.item.as_ref().map_or("that file", |item| &item.name)));
    };
    let state = &checkout.0.state;
    match &state.phase {
        Phase::Saved { comment: earlier, report } if earlier == comment => {
            return Ok(format!("Already done, and not repeated. {report}").into());
        }
        Phase::Saved { .. } | Phase::Opening => return Err(checkout.not_open()),
        _ if !checkout.has_unsaved_edits() && !state.has_outside_changes => {
            return Err(ToolError::Caller(format!(
                "{} has no edits, so no version was made. Change it with sp_edit, or let it go with sp_release.",
                state.name
            )));
        }
        _ => {}
    }
    let version = arguments.version.unwrap_or(Version::Minor);
    let mut save = Save { call: &call, checkout, comment, version, failure: None };
    // A state read before the lease was held may be behind a save that was under way.
    let mut known = claim.item.filter(|_| save.checkout.0.state.phase == Phase::Open);
    for round in 1..=ROUNDS {
        if let Some(report) = save.round(known.take(), round < ROUNDS).await? {
            return Ok(report.into());
        }
    }
    let name = &save.checkout.0.state.name;
    Err(save
        .failure
        .map_or_else(|| ToolError::caller("The save did not finish."), |error| holder::explain(name, error))
        .and(KEPT))
}

struct Save<'a> {
    call: &'a Call,
    checkout: Checkout,
    comment: &'a str,
    version: Version,
    /// Why the last round did not finish.
    failure: Option<microsoft::Error>,
}

impl Save<'_> {
    /// Returns the report once the version is made.
    async fn round(&mut self, known: Option<DriveItem>, may_write: bool) -> Result<Option<String>, ToolError> {
        let call = self.call;
        let kept = |error: microsoft::Error| ToolError::from(error).and(KEPT);
        let item = match known {
            Some(item) => item,
            None => call.graph.item_state(self.checkout.item()).await.map_err(|error| match holder::is_gone(&error) {
                true => ToolError::Caller(format!(
                    "{} was deleted, or moved to another library, so nothing was saved. Your edits are kept: sp_read \
                     shows them, and sp_save works again if the file is restored.",
                    self.checkout.0.state.name
                )),
                false => kept(error),
            })?,
        };
        self.checkout.follow(&item);
        let holder = Holder::of(call, &item).await.map_err(kept)?;
        let is_unchanged = self.checkout.0.state.mark.has_content_of(&item);
        match self.checkout.0.state.phase.clone() {
            Phase::Uploaded { comment } if !holder.may_be_caller() && !self.checkout.was_undone(&item) => {
                return self.recognise_check_in(&item, &holder, &comment).await.map(Some);
            }
            Phase::Uploading if holder.may_be_caller() && !is_unchanged && self.upload_arrived(&item).await? => {
                self.uploaded(&item).await?;
            }
            phase if !holder.may_be_caller() || !is_unchanged => {
                if phase == Phase::Uploading {
                    self.checkout.store(call, Phase::Open).await?;
                }
                return Err(stale(&item, &holder));
            }
            _ => {}
        }
        // After a definite refusal the state is read only to explain it. A 412 may be tags that moved by themselves.
        let is_refused = self
            .failure
            .as_ref()
            .is_some_and(|error| !error.outcome_is_unknown() && !matches!(error.status(), Some(409 | 412)));
        if !may_write || is_refused {
            return match self.failure.take() {
                Some(error) => Err(holder::explain(&item.name, error).and(KEPT)),
                None => Ok(None),
            };
        }
        if !matches!(self.checkout.0.state.phase, Phase::Uploaded { .. }) && !self.upload(&item).await? {
            return Ok(None);
        }
        self.check_in().await
    }

    async fn upload(&mut self, item: &DriveItem) -> Result<bool, ToolError> {
        if !self.checkout.has_unsaved_edits() {
            return self.uploaded(item).await.map(|()| true);
        }
        let etag = item
            .e_tag
            .as_deref()
            .ok_or_else(|| microsoft::Error::Malformed("a file came without its eTag".to_owned()))?;
        let bytes = self.checkout.bytes(self.call).await?;
        let was_unsure = self.checkout.0.state.phase == Phase::Uploading;
        self.checkout.store(self.call, Phase::Uploading).await?;
        match self.call.graph.json(&self.checkout.item().replace(bytes, etag)).await {
            Ok(stored) => self.uploaded(&stored).await.map(|()| true),
            Err(error) => {
                // If an earlier upload is unaccounted for, it may be the very cause of this refusal.
                if !error.outcome_is_unknown() && !was_unsure {
                    self.checkout.store(self.call, Phase::Open).await?;
                }
                self.failure = Some(error);
                Ok(false)
            }
        }
    }

    async fn uploaded(&mut self, stored: &DriveItem) -> Result<(), ToolError> {
        self.checkout.0.state.mark = Mark::of(stored);
        self.checkout.store(self.call, Phase::Uploaded { comment: self.comment.to_owned() }).await
    }

    /// Whether the content that SharePoint now holds is our upload. It rewrites Office files, so those are
    /// compared by their text, and must have been written by this app.
    async fn upload_arrived(&self, item: &DriveItem) -> Result<bool, ToolError> {
        let (call, services) = (self.call, &self.call.services);
        let theirs = call
            .graph
            .item_bytes(item, services.limits.file_bytes)
            .await
            .map_err(|error| ToolError::from(error).and(KEPT))?;
        if theirs == self.checkout.bytes(call).await? {
            return Ok(true);
        }
        let app = item.last_modified_by.application.as_ref().and_then(|app| app.id.as_deref());
        if app.is_some_and(|id| !id.eq_ignore_ascii_case(&services.app_id)) {
            return Ok(false);
        }
        let ours = self.checkout.read(call, ReadOptions::default()).await?;
        let theirs = services.parser.read(call.owner(), &item.name, &theirs, ReadOptions::default()).await;
        Ok(theirs.is_ok_and(|theirs| theirs.text == ours.text))
    }

    async fn check_in(&mut self) -> Result<Option<String>, ToolError> {
        let (graph, reference) = (&self.call.graph, self.checkout.item().clone());
        let phase = Phase::Uploaded { comment: self.comment.to_owned() };
        if self.checkout.0.state.phase != phase {
            self.checkout.store(self.call, phase).await?;
        }
        let request = reference.check_in(self.comment, self.version == Version::Major);
        let [mut checked_in, state] = graph.in_order([request.clone(), reference.state()]).await;
        if checked_in.as_ref().is_err_and(holder::may_be_refusal_of_batch) {
            checked_in = graph.send(&request).await;
        }
        if let Err(error) = checked_in {
            self.failure = Some(error);
            return Ok(None);
        }
        // The version is made; failing to read it back does not undo that.
        let item = match state.and_then(|answer| answer.json()) {
            Ok(item) => Some(item),
            Err(_) => graph.item_state(&reference).await.ok(),
        };
        self.finish(item.as_ref(), self.comment).await.map(Some)
    }

    /// The file is no longer ours, and a check-in may have been sent. It counts as saved only if SharePoint
    /// shows our content, or our comment on a newer version of the caller's.
    async fn recognise_check_in(
        &mut self,
        item: &DriveItem,
        holder: &Holder,
        sent_comment: &str,
    ) -> Result<String, ToolError> {
        let (call, state) = (self.call, &self.checkout.0.state);
        let kept = |error: microsoft::Error| ToolError::from(error).and(KEPT);
        let comment = call.graph.item_field(&state.item, "_CheckinComment").await.map_err(kept)?.unwrap_or_default();
        let author = item.last_modified_by.user.clone().unwrap_or_default();
        let is_ours = text::one_line(&comment) == text::one_line(sent_comment)
            && state.base_version.is_some()
            && item.version().is_some_and(|version| Some(version) != state.base_version.as_deref())
            && holder::is_caller(call, &author).await.map_err(kept)? == Some(true);
        if is_ours || state.mark.has_content_of(item) {
            return self.finish(Some(item), &comment).await;
        }
        Err(ToolError::Caller(format!(
            "{} was uploaded, but its checkout has since ended and the file has changed, so it is not certain that a \
             version holds your edits. They are kept: compare sp_read with and without saved: true, then sp_release.",
            item.name
        ))
        .and(&holder_now(holder)))
    }

    async fn finish(&mut self, item: Option<&DriveItem>, comment: &str) -> Result<String, ToolError> {
        let call = self.call;
        let label = match item.and_then(DriveItem::version) {
            Some(label) => Some(label.to_owned()),
            None => call.graph.newest_version(self.checkout.item()).await.ok().flatten(),
        };
        let row = &mut self.checkout.0;
        let mut report = match &label {
            Some(label) => format!("Saved {} as version {label} and checked it in", row.state.name),
            None => format!("Saved {} (its version number could not be read back) and checked it in", row.state.name),
        };
        report.push_str(&format!(", with the comment \"{}\".", text::one_line(comment)));
        if text::one_line(comment) != text::one_line(self.comment) {
            report.push_str(" That check-in was made before this call, so the comment is not this call's.");
        }
        match (label.as_ref().map(|label| label.ends_with(".0")), self.version) {
            (Some(true), Version::Minor) => {
                report.push_str(" It is a major version, so readers see it: this library may keep no drafts.")
            }
            (Some(false), Version::Major) => {
                report.push_str(" It is still a draft: this library may need approval to publish.")
            }
            _ => {}
        }
        report.push_str(&format!("\n{}", row.state.url));
        label.iter().for_each(|label| call.audit_version(label));
        if let Some(item) = item {
            row.state.mark = Mark::of(item);
        }
        (row.copies, row.state.unsaved_edits) = (Copies::default(), 0);
        row.expires_at_ms = Some(call.services.clock.now_ms() + REMEMBER_SAVE_MS);
        let phase = Phase::Saved { comment: self.comment.to_owned(), report: report.clone() };
        if let Err(error) = self.checkout.store(call, phase).await {
            tracing::warn!(?error, "a finished save could not be recorded; the next call will recognise it");
        }
        Ok(report)
    }
}

fn holder_now(holder: &Holder) -> String {
    match holder {
        Holder::Other(name) => format!("It is now checked out to {name}."),
        Holder::Nobody => "Nobody has it checked out now.".to_owned(),
        Holder::Caller | Holder::Unnamed => "It is still checked out to you.".to_owned(),
    }
}

/// The file, or its checkout, is no longer what the working copy was made from.
pub(super) fn stale(item: &DriveItem, holder: &Holder) -> ToolError {
    let editor = item.last_modified_by.user.as_ref().and_then(|user| user.describe());
    let editor = editor.map(|name| format!(" (last changed by {name})")).unwrap_or_default();
    let (what, next) = match holder {
        Holder::Caller | Holder::Unnamed => (
            "was changed outside this server while you had it open",
            "To keep that change, check the file in from Word or the browser; then sp_release, sp_open and edit again.",
        ),
        _ => (
            "is no longer checked out to you",
            "Once it is free, sp_open takes it again with your edits if it is unchanged; if not, sp_release, sp_open and edit again.",
        ),
    };
    ToolError::Caller(format!(
        "Conflict: {} {what}{editor}, so nothing was written. {} Your edits are kept: sp_read shows them, and with \
         saved: true shows SharePoint's text. {next}",
        item.name,
        holder_now(holder),
    ))
}
