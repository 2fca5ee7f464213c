//! SharePoint REST: the one call that shows each version's check-in comment.
//!
//! The shapes are those of PnP Core's `FilesTests` recordings, which ask for `odata=nometadata`.

use serde_json::{Value, json};

use crate::{
    content::{Access, ItemKey},
    directory::Who,
    entra::{ResourceToken, TokenProblem},
    state::State,
    wire::{Call, Reply, decode, iso_time},
};

pub(crate) fn handle(state: &mut State, call: &Call) -> Reply {
    let host = call.header("host").unwrap_or_default().split(':').next().unwrap_or_default();
    // A Graph token is refused (sp-dev-docs#5889). That each host needs its own is unconfirmed.
    let person = match ResourceToken::check(state, call, host).map(|token| token.person()) {
        Ok(Some(person)) => person,
        Ok(None) => return Reply::bytes(401, "text/plain", "Unsupported app only token."),
        Err(problem) => {
            if matches!(problem, TokenProblem::WrongAudience | TokenProblem::Missing) {
                state.log.violation(call, "the request has no token for this SharePoint host");
            }
            return Reply::json(401, json!({"error_description": "The token is not valid for this audience."}));
        }
    };
    let path = decode(call.path()).to_lowercase();
    let Some(request) = FileRequest::parse(call, &path) else {
        state.log.violation(call, "only GetFileById as JSON, with $select and $expand=Versions, is modelled");
        return error(
            400,
            "-1, Microsoft.SharePoint.Client.InvalidClientQueryException",
            "The request is not modelled by the simulated tenant.",
        );
    };
    let content = &state.content;
    let Some(site) = content.site_at(host, request.site_path) else {
        return Reply::bytes(404, "text/plain", "404 FILE NOT FOUND");
    };
    let item = content.item_with_guid(request.guid).filter(|item| content.drive_of(*item).site == site);
    if item.is_some_and(|item| content.drive_of(item).access_of(person) == Access::None) {
        return failure_with_status(403);
    }
    match item.and_then(|item| file_view(state, item, person)) {
        Some(file) => Reply::json(200, request.shape(file)),
        None => failure_with_status(404),
    }
}

struct FileRequest<'a> {
    site_path: &'a str,
    guid: &'a str,
    select: Option<String>,
    expand_versions: bool,
}

impl<'a> FileRequest<'a> {
    fn parse(call: &Call, path: &'a str) -> Option<Self> {
        let (site_path, argument) = path.split_once("/_api/web/getfilebyid(")?;
        let guid = argument.trim_start_matches("guid").strip_prefix('\'')?.strip_suffix("')")?;
        let mut request = Self { site_path, guid, select: None, expand_versions: false };
        for (name, value) in call.query().0 {
            match name.as_str() {
                "$select" => request.select = Some(value),
                "$expand" if value.eq_ignore_ascii_case("Versions") => request.expand_versions = true,
                _ => return None,
            }
        }
        // Without a JSON `Accept` the real service answers with Atom.
        let accept = call.header("accept")?;
        (call.method == "GET" && accept.contains("application/json") && !accept.contains("verbose")).then_some(request)
    }

    fn selects(&self, name: &str) -> bool {
        self.select.as_ref().is_none_or(|select| {
            select.split(',').any(|selected| selected == "*" || selected.eq_ignore_ascii_case(name))
        })
    }

    fn shape(&self, mut file: Value) -> Value {
        let narrowed =
            self.select.as_ref().is_some_and(|select| select.contains("Versions/")) && !self.selects("Versions");
        for version in file["Versions"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            version.retain(|name, _| !narrowed || self.selects(&format!("Versions/{name}")));
        }
        if let Some(file) = file.as_object_mut() {
            file.retain(|name, _| if name == "Versions" { self.expand_versions } else { self.selects(name) });
        }
        file
    }
}

/// The newest version is not among `Versions`: its label and comment are on the file.
fn file_view(state: &State, key: ItemKey, person: Who) -> Option<Value> {
    let (content, item) = (&state.content, &state.content[key]);
    let history: Vec<_> = content.history(key, person, &state.switches).collect();
    let (current, earlier) = history.split_last()?;
    let last_published = history.iter().rfind(|version| version.published).map(|version| version.label);
    let path_in_site = format!("{}{}", content.drive_of(key).url_name, content.path_in_drive(key));
    let versions = earlier.iter().map(|version| {
        json!({
            "CheckInComment": version.comment,
            "Created": iso_time(version.stamp.at_ms),
            "ID": version.label.ui_version(),
            "IsCurrentVersion": Some(version.label) == last_published,
            "Length": version.blob.bytes.len().to_string(),
            "Size": version.blob.bytes.len(),
            "Url": format!("_vti_history/{}/{path_in_site}", version.label.ui_version()),
            "VersionLabel": version.label.to_string(),
        })
    });
    let holder = item.file.as_ref()?.holder();
    Some(json!({
        "Versions": versions.collect::<Vec<_>>(),
        "CheckInComment": current.comment,
        "CheckOutType": if holder.is_some() { 0 } else { 2 },
        "ContentTag": format!("{:X},{},{}", item.guid.braced(), item.etag_counter, item.ctag_counter),
        "ETag": item.etag(),
        "Exists": true,
        "Length": current.blob.bytes.len().to_string(),
        "Level": if holder == Some(person) { 255 } else if current.published { 1 } else { 2 },
        "MajorVersion": current.label.major,
        "MinorVersion": current.label.minor,
        "Name": item.name,
        "ServerRelativeUrl": content.server_relative_path(key),
        "TimeCreated": iso_time(item.created.at_ms),
        "TimeLastModified": iso_time(current.stamp.at_ms),
        "UIVersion": current.label.ui_version(),
        "UIVersionLabel": current.label.to_string(),
        "UniqueId": item.guid.to_string(),
    }))
}

pub(crate) fn failure_with_status(status: u16) -> Reply {
    match status {
        403 => error(403, "-2147024891, System.UnauthorizedAccessException", "Access denied."),
        404 => error(404, "-2147024894, System.IO.FileNotFoundException", "File Not Found."),
        _ => error(status, "-1, Microsoft.SharePoint.Client.UnknownError", "Unknown Error"),
    }
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"odata.error": {"code": code, "message": {"lang": "en-US", "value": message}}}))
}
