//! What a tool gets to work with.

use std::sync::{Arc, OnceLock};

use super::ToolError;
use crate::{
    auth::Caller,
    base::{clock::Clock, config::Limits, crypto, user::User},
    lease::Leases,
    microsoft::{drive::Locator, graph::Graph},
    staging::{Memory, Parser, Readings},
    store::Store,
};

/// Shared by all calls. Whatever these cache is filed under the person that it belongs to.
pub struct Services {
    pub store: Store,
    pub leases: Leases,
    pub parser: Parser,
    pub readings: Readings,
    pub memory: Arc<Memory>,
    pub locator: Locator,
    pub limits: Limits,
    pub clock: Clock,
}

pub(super) enum Confirmation {
    Absent,
    /// `confirm: true`.
    Argument,
    /// The person accepted the preview with this digest.
    OfPreview(String),
}

/// What only the tool can tell the audit record.
#[derive(Default)]
pub(super) struct Trail {
    pub target: OnceLock<String>,
    pub version: OnceLock<String>,
}

pub struct Call {
    pub services: Arc<Services>,
    /// Refuses writes unless the tool declares that it writes.
    pub graph: Graph,
    pub(super) tool: &'static str,
    pub(super) caller: Arc<Caller>,
    pub(super) confirmation: Confirmation,
    pub(super) trail: Arc<Trail>,
}

impl Call {
    pub fn user(&self) -> &User {
        &self.caller.user
    }

    /// The key that this person's things are filed under.
    pub fn owner(&self) -> &str {
        self.graph.user_key()
    }

    /// Stops the call with this preview, unless it was confirmed.
    pub fn confirm(&self, preview: String) -> Result<(), ToolError> {
        match &self.confirmation {
            Confirmation::Argument => Ok(()),
            Confirmation::OfPreview(digest) if *digest == crypto::digest(&preview) => Ok(()),
            _ => Err(ToolError::Unconfirmed(preview)),
        }
    }

    pub fn audit_target(&self, target: String) {
        self.trail.target.get_or_init(|| target);
    }

    pub fn audit_version(&self, version: &str) {
        self.trail.version.get_or_init(|| version.to_owned());
    }
}
