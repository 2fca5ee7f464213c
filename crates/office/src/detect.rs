//! Tells a file's type from its bytes. The name only decides whether the file is misnamed.

use std::io::{Cursor, ErrorKind};

use crate::converted::Source;
use crate::package::Package;
use crate::sheet::Container;
use crate::{Error, Limits};

const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
const SNIFFED_BYTES: usize = 8192;

pub enum Content<'a> {
    Text,
    Html,
    Word(Package<'a>),
    /// With its package, if it is a zip.
    Spreadsheet(Container, Option<Package<'a>>),
    Slides(Package<'a>),
    Pdf,
    Converted(Source),
    Picture,
    OutlookMessage,
}

pub struct Detected<'a> {
    pub content: Content<'a>,
    /// Such as "a PDF document (.pdf)".
    pub description: String,
    /// Set when the content can be read although the name says something else.
    pub wrong_name: Option<Error>,
}

impl<'a> Detected<'a> {
    pub fn rightly_named(self) -> Result<Content<'a>, Error> {
        self.wrong_name.map_or(Ok(self.content), Err)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Word,
    Excel,
    PowerPoint,
    LegacyWord,
    LegacyExcel,
    LegacyPowerPoint,
    OutlookMessage,
    OpenDocument,
    Pdf,
    Rtf,
    Picture,
    Archive,
    Binary,
}

/// Each kind, how to name it in a message, and the extensions that promise it.
const KINDS: &[(Kind, &str, &[&str])] = &[
    (Kind::Text, "plain text", &["txt", "md", "csv", "tsv", "json", "html", "htm", "eml"]),
    (Kind::Word, "a Word document (.docx)", &["docx", "docm", "dotx", "dotm"]),
    (Kind::Excel, "an Excel workbook (.xlsx)", &["xlsx", "xlsm", "xlsb", "xltx", "xltm"]),
    (Kind::PowerPoint, "a PowerPoint presentation (.pptx)", &["pptx", "pptm", "potx", "ppsx"]),
    (Kind::LegacyWord, "a Word 97-2003 document (.doc)", &["doc", "dot"]),
    (Kind::LegacyExcel, "an Excel 97-2003 workbook (.xls)", &["xls"]),
    (Kind::LegacyPowerPoint, "a PowerPoint 97-2003 presentation (.ppt)", &["ppt", "pps"]),
    (Kind::OutlookMessage, "an Outlook message (.msg)", &["msg"]),
    (Kind::OpenDocument, "an OpenDocument file", &["odt", "ods", "odp"]),
    (Kind::Pdf, "a PDF document (.pdf)", &["pdf"]),
    (Kind::Rtf, "a Rich Text document (.rtf)", &["rtf"]),
    (Kind::Picture, "a picture", &["png", "jpg", "jpeg", "gif", "webp", "tif", "tiff", "bmp"]),
    (Kind::Archive, "a zip archive", &[]),
    (Kind::Binary, "binary data of an unknown type", &[]),
];

/// In lower case; empty if the name has none.
pub fn extension(name: &str) -> String {
    name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
}

pub fn detect<'a>(name: &str, bytes: &'a [u8], limits: &Limits) -> Result<Detected<'a>, Error> {
    let extension = extension(name);
    let promised =
        KINDS.iter().find(|(_, _, extensions)| extensions.contains(&extension.as_str())).map(|entry| entry.0);
    let promises_binary = promised.is_some_and(|kind| kind != Kind::Text);
    if promises_binary && bytes.iter().all(|byte| *byte == 0) {
        return Err(Error::Empty);
    }
    if promises_binary && (b"PK\x03\x04".starts_with(bytes) || COMPOUND_FILE.starts_with(bytes)) {
        return Err(Error::Truncated);
    }

    let package = bytes.starts_with(b"PK\x03\x04").then(|| Package::open(bytes, limits)).transpose()?;
    let kind = match &package {
        Some(package) => package_kind(package)?,
        None if bytes.starts_with(COMPOUND_FILE) => compound_kind(bytes)?,
        None if promised == Some(Kind::Pdf) && crate::pdf::header_offset(bytes).is_some() => Kind::Pdf,
        None => flat_kind(bytes),
    };
    let description = KINDS.iter().find(|entry| entry.0 == kind).map_or("", |entry| entry.1).to_owned();
    let wrong_name = promised
        .is_some_and(|promised| promised != kind && (promises_binary || kind != Kind::Binary))
        .then(|| Error::Misnamed { extension: extension.clone(), content: description.clone() });

    if kind == Kind::Text && bytes.len() as u64 > limits.max_unpacked_bytes {
        return Err(Error::OverLimit(format!("it holds more than {} bytes", limits.max_unpacked_bytes)));
    }
    let content = match (kind, package) {
        // Many systems export a web page or tab-separated text under these two names, and Office opens it.
        (Kind::Text, _) if extension == "xls" || extension == "doc" => {
            Some(if starts_as_page(bytes) { Content::Html } else { Content::Text })
        }
        // Text under a document's name is usually an error page or base64, and not the document.
        (Kind::Text, _) if wrong_name.is_some() => None,
        (Kind::Text, _) => Some(match extension.as_str() {
            "html" | "htm" => Content::Html,
            "eml" => Content::Converted(Source::Mail),
            _ => Content::Text,
        }),
        (Kind::Word, Some(package)) => Some(Content::Word(package)),
        (Kind::PowerPoint, Some(package)) => Some(Content::Slides(package)),
        (Kind::Excel, Some(package)) => {
            let is_binary = package.main_part()?.is_some_and(|part| part.ends_with(".bin"));
            Some(Content::Spreadsheet(if is_binary { Container::Xlsb } else { Container::Xlsx }, Some(package)))
        }
        (Kind::OpenDocument, Some(package)) => open_document(package)?,
        (Kind::LegacyExcel, _) => Some(Content::Spreadsheet(Container::Xls, None)),
        (Kind::LegacyWord, _) => Some(Content::Converted(Source::LegacyWord)),
        (Kind::LegacyPowerPoint, _) => Some(Content::Converted(Source::LegacyPowerPoint)),
        (Kind::Rtf, _) => Some(Content::Converted(Source::Rtf)),
        (Kind::Pdf, _) => Some(Content::Pdf),
        (Kind::Picture, _) => Some(Content::Picture),
        (Kind::OutlookMessage, _) => Some(Content::OutlookMessage),
        _ => None,
    };
    match content {
        Some(content) => Ok(Detected { content, description, wrong_name }),
        None => Err(wrong_name.unwrap_or(Error::Unsupported(description))),
    }
}

fn open_document(package: Package<'_>) -> Result<Option<Content<'_>>, Error> {
    let manifest = package.text("META-INF/manifest.xml")?;
    if manifest.contains("encryption-data") {
        return Err(Error::Encrypted);
    }
    let media_type = if package.has("mimetype") { package.text("mimetype")? } else { manifest };
    Ok(if media_type.contains("opendocument.text") {
        Some(Content::Converted(Source::OpenText))
    } else if media_type.contains("opendocument.presentation") {
        Some(Content::Converted(Source::OpenSlides))
    } else if media_type.contains("opendocument.spreadsheet") {
        Some(Content::Spreadsheet(Container::Ods, Some(package)))
    } else {
        None
    })
}

fn package_kind(package: &Package) -> Result<Kind, Error> {
    let Some(main) = package.main_part()? else {
        return Ok(if package.has("META-INF/manifest.xml") { Kind::OpenDocument } else { Kind::Archive });
    };
    let content_type = package.content_type(&main)?.unwrap_or_default();
    let names = |words: [&str; 2]| words.iter().any(|word| content_type.contains(word));
    Ok(if names(["wordprocessingml", "ms-word"]) {
        Kind::Word
    } else if names(["spreadsheetml", "ms-excel"]) {
        Kind::Excel
    } else if names(["presentationml", "ms-powerpoint"]) {
        Kind::PowerPoint
    } else {
        Kind::Archive
    })
}

/// The container of Office 97-2003 files also wraps every encrypted Office file ([MS-OFFCRYPTO]).
fn compound_kind(bytes: &[u8]) -> Result<Kind, Error> {
    let file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(|error| {
        let points_past_the_end = error.kind() == ErrorKind::UnexpectedEof || error.to_string().contains("count");
        if points_past_the_end || !bytes.len().is_multiple_of(512) {
            Error::Truncated
        } else {
            Error::damaged("its container", error)
        }
    })?;
    let names: Vec<String> = file.walk().map(|entry| entry.name().to_owned()).collect();
    if names.iter().any(|name| name.trim_start_matches(char::is_control).starts_with("DRM")) {
        return Err(Error::RightsManaged);
    }
    if file.exists("EncryptedPackage") {
        return Err(Error::Encrypted);
    }
    let streams = [
        ("WordDocument", Kind::LegacyWord),
        ("Workbook", Kind::LegacyExcel),
        ("Book", Kind::LegacyExcel),
        ("PowerPoint Document", Kind::LegacyPowerPoint),
        ("__properties_version1.0", Kind::OutlookMessage),
    ];
    Ok(streams.iter().find(|(stream, _)| file.exists(stream)).map_or(Kind::Binary, |entry| entry.1))
}

fn starts_as_page(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(SNIFFED_BYTES)]).to_lowercase();
    start.contains("<html") || (start.contains("<table") && start.contains("<tr"))
}

fn flat_kind(bytes: &[u8]) -> Kind {
    let starts = |magics: &[&[u8]]| magics.iter().any(|magic| bytes.starts_with(magic));
    if starts(&[b"%PDF-"]) {
        Kind::Pdf
    } else if starts(&[b"{\\rtf"]) {
        Kind::Rtf
    } else if starts(&[b"\x89PNG", b"\xFF\xD8\xFF", b"II*\0", b"MM\0*"])
        || (starts(&[b"GIF87a", b"GIF89a"]) && bytes.contains(&0))
        || bytes.get(8..15) == Some(b"WEBPVP8")
        || (starts(&[b"BM"]) && bytes.get(6..10) == Some(&[0; 4]))
    {
        Kind::Picture
    } else if encoding_rs::Encoding::for_bom(bytes).is_none() && bytes.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0)
    {
        Kind::Binary
    } else {
        Kind::Text
    }
}
