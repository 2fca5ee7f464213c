//! Open, edit, save and release.
//!
//! SharePoint is the authority on who holds a file, and its status codes are not to be trusted on that:
//! after any failure the item's state is read again. Each step stores its intent before it changes anything
//! at Microsoft, so repeating a call finishes it. The working copy goes only once SharePoint is known to have
//! it, or the person has agreed to drop it.

mod edit;
mod holder;
mod open;
mod reconcile;
mod record;
mod release;
mod save;
mod status;

pub(super) use self::{holder::Holder, record::Checkout};
use crate::tool::Tool;

pub(super) fn tools() -> [Tool; 5] {
    [status::tool(), open::tool(), edit::tool(), save::tool(), release::tool()]
}
