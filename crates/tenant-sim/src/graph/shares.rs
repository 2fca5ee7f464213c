//! `/shares/{token}` (Graph docs, shares-get). The failures are from PnP Core's `Unfurl…` tests.

use base64::prelude::*;

use super::{Failure, Graph, Outcome, READ_FILES, READ_OWN_FILES, WRITE_FILES, WRITE_OWN_FILES};
use crate::content::{Access, ItemKey, LinkForm, Refusal, Unresolved};

fn dead_link() -> Failure {
    Failure::new(403, "accessDenied", "The sharing link no longer exists, or you do not have permission to access it.")
}

impl Graph<'_> {
    pub(super) fn share(&mut self, token: &str, steps: &[&str]) -> Outcome {
        let steps = match steps {
            ["driveItem" | "driveitem", rest @ ..] => rest,
            ["listItem", ..] => steps,
            _ => return Err(Failure::unknown_segment(steps)),
        };
        if self.state.switches.shares_refuses_read_only_scopes {
            self.require(WRITE_FILES).or_else(|_| self.require(WRITE_OWN_FILES))?;
        } else {
            self.require(READ_FILES).or_else(|_| self.require(READ_OWN_FILES))?;
        }
        let url = token
            .strip_prefix("u!")
            .and_then(|encoded| String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok())
            .ok_or_else(|| Failure::invalid("The sharing token is not 'u!' and unpadded base64url.").violation())?;
        let item = self.shared_item(&url)?;
        self.authorize(self.state.content[item].drive)?;
        self.item(item, steps)
    }

    fn shared_item(&self, url: &str) -> Result<ItemKey, Failure> {
        let (content, switches) = (&self.state.content, &self.state.switches);
        let missing = || {
            if switches.missing_path_status == 404 { Refusal::NotFound.into() } else { dead_link() }
        };
        let (item, form) = content.resolve(url).map_err(|reason| match reason {
            Unresolved::ForeignHost => Failure::foreign_host(),
            Unresolved::MissingPath => missing(),
            Unresolved::DeadLink => dead_link(),
            Unresolved::SitePage => Failure::invalid("Site Pages cannot be accessed as a drive item"),
            Unresolved::NotADriveItem => {
                Failure::invalid("Share url does not point to a drive item or no permission to access it")
            }
        })?;
        let refused = match form {
            LinkForm::Path => switches.shares_refuses_plain_urls,
            LinkForm::DocAspx => switches.shares_refuses_doc_aspx,
            LinkForm::SharingLink => false,
        };
        if content.site_of(item).tid != self.person.tid {
            Err(Failure::foreign_host())
        } else if refused || content.drive_of(item).access_of(self.person) == Access::None {
            Err(dead_link())
        } else if !content.is_visible(item, self.person, switches) {
            Err(missing())
        } else {
            Ok(item)
        }
    }
}
