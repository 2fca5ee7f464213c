//! Where an authorization code may be sent.

use url::Url;

use crate::base::public_url::is_loopback;

/// Claude, VS Code, Cursor, ChatGPT and Copilot Studio.
const WELL_KNOWN: [&str; 9] = [
    "https://claude.ai/api/mcp/auth_callback",
    "https://claude.com/api/mcp/auth_callback",
    "https://vscode.dev/redirect",
    "https://insiders.vscode.dev/redirect",
    "cursor://anysphere.cursor-mcp/oauth/callback",
    "https://www.cursor.com/agents/mcp/oauth/callback",
    "https://chatgpt.com/connector_platform_oauth_redirect",
    "https://chatgpt.com/connector/oauth/*",
    "https://global.consent.azure-apim.net/redirect/*",
];

/// Parses a redirect URI that means the same to every reader of it.
fn unambiguous(uri: &str) -> Option<Url> {
    let url = Url::parse(uri).ok()?;
    let path = uri.split('?').next().unwrap_or_default().to_ascii_lowercase().replace("%2e", ".");
    let is_plain = uri.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        && !["%2f", "%5c"].iter().any(|slash| path.contains(slash))
        && !path.split('/').any(|segment| segment.starts_with("..") || segment == ".");
    (is_plain && url.fragment().is_none() && url.username().is_empty() && url.password().is_none()).then_some(url)
}

pub(super) fn is_allowed(uri: &str, operator_patterns: &[String]) -> bool {
    let Some(url) = unambiguous(uri) else { return false };
    let mut patterns = WELL_KNOWN.into_iter().chain(operator_patterns.iter().map(String::as_str));
    (matches!(url.scheme(), "http" | "https") && is_loopback(&url)) || patterns.any(|pattern| fits(pattern, uri, &url))
}

/// A final `*` stands for the rest of a path, never for part of the host.
fn fits(pattern: &str, uri: &str, url: &Url) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => {
            uri.starts_with(prefix)
                && url.query().is_none()
                && Url::parse(prefix).is_ok_and(|own| own.origin() == url.origin())
        }
        None => pattern == uri,
    }
}

/// Exact, except for the port of http on loopback, which native clients choose anew each time.
pub(super) fn matches(registered: &str, requested: &str) -> bool {
    let without_port = |uri| {
        let mut url = unambiguous(uri).filter(|url| url.scheme() == "http" && is_loopback(url))?;
        url.set_port(None).ok().map(|()| url)
    };
    registered == requested || without_port(registered).is_some_and(|url| Some(url) == without_port(requested))
}
