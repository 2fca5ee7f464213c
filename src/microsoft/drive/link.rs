//! Understands the addresses that people paste. An address is never fetched: it goes to Graph as data.

use percent_encoding::percent_decode_str;
use url::Url;
use uuid::Uuid;

use crate::microsoft::graph::encode_segment;

const MAX_CHARS: usize = 4_096;

#[derive(Debug, thiserror::Error)]
pub enum BadLink {
    #[error(
        "`url` is not a web address. Give the file's or folder's full SharePoint or OneDrive URL; sp_search finds it by name."
    )]
    NotUrl,
    #[error("`url` is longer than {MAX_CHARS} characters.")]
    TooLong,
    #[error("`url` has a \".\" or \"..\" in its path. Give the address as SharePoint shows it.")]
    DotSegment,
}

/// A path on a host, with each name decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub origin: Url,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Place(Place),
    /// A `Doc.aspx?sourcedoc=` address, whose `file=` is only a hint.
    Document {
        url: String,
        unique_id: Uuid,
    },
    /// A sharing link, or something else that only SharePoint can read.
    Opaque(String),
}

#[derive(Debug)]
pub struct Link {
    /// Likeliest first. A raw `#`, `%` or `+` may be URL syntax or part of a name.
    pub readings: Vec<Target>,
}

impl Place {
    pub fn url(&self) -> String {
        self.joined(self.names.iter().map(|name| encode_segment(name)))
    }

    pub fn unencoded_url(&self) -> String {
        self.joined(self.names.iter().cloned())
    }

    fn joined(&self, names: impl Iterator<Item = String>) -> String {
        std::iter::once(self.origin.origin().ascii_serialization()).chain(names).collect::<Vec<_>>().join("/")
    }

    /// The place that one of Graph's own `webUrl`s names.
    pub fn of_web_url(web_url: &str) -> Option<Self> {
        let origin = Url::parse(web_url).ok()?;
        Some(Self { names: split(origin.path(), true), origin })
    }
}

impl Target {
    /// The same for every spelling of one address.
    pub fn alias(&self) -> String {
        match self {
            Self::Place(place) => place.unencoded_url().to_lowercase(),
            Self::Document { unique_id, .. } => unique_id.to_string(),
            Self::Opaque(url) => url.clone(),
        }
    }
}

impl Link {
    pub fn parse(text: &str) -> Result<Self, BadLink> {
        if text.len() > MAX_CHARS {
            return Err(BadLink::TooLong);
        }
        let text = &*unwrapped(text);
        let (scheme, rest) =
            text.split_once("://").filter(|(scheme, _)| !scheme.contains('/')).unwrap_or(("https", text));
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let is_host = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.host_str().is_some_and(|host| host.contains('.'))
        };
        let origin = Url::parse(&format!("{scheme}://{authority}")).ok().filter(is_host).ok_or(BadLink::NotUrl)?;
        // "Policy.docx" would otherwise pass for a host.
        if !text.contains('/') && !authority.contains(".sharepoint") {
            return Err(BadLink::NotUrl);
        }
        // No name can hold a question mark, so it always starts the query.
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let query = query.split('#').next().unwrap_or_default();
        let before_fragment = path.split('#').next().unwrap_or_default();

        // A name that really ends in what looks like a fragment is no accident, so it comes first.
        let mut spellings =
            vec![(split(path, true), query.to_owned()), (split(before_fragment, true), query.to_owned())];
        spellings.push((split(before_fragment, true), query.replace('+', "%20")));
        if may_be_unencoded(path) {
            spellings.push((split(path, false), query.to_owned()));
        }
        let mut readings = Vec::new();
        for (names, query) in spellings {
            let reading = interpret(&origin, names, before_fragment, &query)?;
            if readings.is_empty() || (matches!(reading, Target::Place(_)) && !readings.contains(&reading)) {
                readings.push(reading);
            }
        }
        Ok(Self { readings })
    }

    /// An address for a file that does not depend on its path, from the unique id in its eTag.
    pub fn of_unique_id(url: &str, etag: &str) -> Option<String> {
        let unique_id = Uuid::try_parse(etag.trim_matches('"').split(',').next()?).ok()?;
        Some(format!(
            "{}/_layouts/15/Doc.aspx?sourcedoc={unique_id}",
            Url::parse(url).ok()?.origin().ascii_serialization()
        ))
    }

    /// Its alias, if it can be read in only one way.
    pub fn alias(&self) -> Option<String> {
        match self.readings.as_slice() {
            [only] => Some(only.alias()),
            _ => None,
        }
    }
}

/// The address inside brackets, quotes, a Markdown link, an Office or Teams link, or at the end of a sentence.
fn unwrapped(text: &str) -> String {
    let text = text.trim();
    // No name ends in a dot.
    let text = text.strip_suffix('.').filter(|rest| !rest.ends_with(['.', '/'])).unwrap_or(text);
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    let markdown = text.strip_prefix('[').and_then(|rest| rest.split_once("](")?.1.strip_suffix(')'));
    let office = text.strip_prefix("ms-").and_then(|rest| rest.split_once("|u|")).map(|(_, url)| url);
    let text = [('<', '>'), ('"', '"'), ('\'', '\''), ('`', '`')]
        .into_iter()
        .find_map(inside)
        .or(markdown)
        .or(office)
        .unwrap_or(text);
    let teams = text.split_once('?').filter(|(path, _)| path.contains("/l/file/"));
    teams.and_then(|(_, query)| parameter(query, &["objecturl"])).unwrap_or_else(|| text.to_owned())
}

fn split(path: &str, decode: bool) -> Vec<String> {
    let name = |segment: &str| match percent_decode_str(segment).decode_utf8() {
        Ok(decoded) if decode => decoded.into_owned(),
        _ => segment.to_owned(),
    };
    path.split('/').filter(|segment| !segment.is_empty()).map(name).collect()
}

/// A raw space at or before the first escape shows that the text was never encoded, so `%20` may be part of a name.
/// An encoded folder followed by a typed name shows no such thing.
fn may_be_unencoded(path: &str) -> bool {
    let first_escaped = path.split('/').position(|segment| segment.contains('%'));
    first_escaped.is_some_and(|position| path.split('/').take(position + 1).any(|segment| segment.contains(' ')))
}

fn interpret(origin: &Url, mut names: Vec<String>, raw_path: &str, query: &str) -> Result<Target, BadLink> {
    let mut path = raw_path;
    let pasted = |path: &str| {
        let separator = if query.is_empty() { "" } else { "?" };
        format!("{}{path}{separator}{query}", origin.origin().ascii_serialization())
    };
    // `/:w:/r/` is followed by an ordinary path; `/:w:/s/` and its kin by an opaque token.
    if names.first().is_some_and(|first| first.len() > 2 && first.starts_with(':') && first.ends_with(':')) {
        if names.get(1).is_none_or(|kind| kind != "r") {
            return Ok(Target::Opaque(pasted(path)));
        }
        names.drain(..2);
        path = path.find("/r/").map_or(path, |start| &path[start + "/r".len()..]);
    }
    let position = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    let is_page = names.last().is_some_and(|last| last.to_ascii_lowercase().ends_with(".aspx"));
    let view = names.len().checked_sub(2).filter(|&index| is_page && names[index].eq_ignore_ascii_case("forms"));
    let layouts = position("_layouts");
    let shown = parameter(query, &["id", "rootfolder"]).filter(|path| is_page && path.starts_with('/'));
    let place = |names: Vec<String>| match names.iter().any(|name| name == "." || name == "..") {
        true => Err(BadLink::DotSegment),
        false => Ok(Place { origin: origin.clone(), names }),
    };

    if let Some(shown) = shown {
        return place(split(&shown, false)).map(Target::Place);
    }
    if let Some(layouts) = layouts {
        let unique_id = parameter(query, &["sourcedoc", "uniqueid"]).and_then(|id| Uuid::try_parse(&id).ok());
        let is_onedrive_home = position("onedrive.aspx").is_some() && layouts > 0;
        names.truncate(layouts);
        return Ok(match unique_id {
            Some(unique_id) => Target::Document { url: pasted(path), unique_id },
            None if is_onedrive_home => Target::Place(place(names)?),
            None => Target::Opaque(pasted(path)),
        });
    }
    // The address bar of a site's home page is how people name the site.
    if let [site @ .., pages, home] = names.as_slice()
        && pages.eq_ignore_ascii_case("sitepages")
        && ["home.aspx", "collabhome.aspx"].iter().any(|own| own.eq_ignore_ascii_case(home))
    {
        return place(site.to_vec()).map(Target::Place);
    }
    match view {
        // The form of one item, which the library's root must not stand in for.
        Some(_) if parameter(query, &["id"]).is_some() => return Ok(Target::Opaque(pasted(path))),
        Some(forms) => names.truncate(forms),
        None => {}
    }
    place(names).map(Target::Place)
}

fn parameter(query: &str, names: &[&str]) -> Option<String> {
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(name, _)| names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name)))?;
    Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
}
