//! An Open Packaging Conventions zip: parts are unpacked on demand, and a part that was not
//! replaced is written back as the same compressed bytes, in the same order.

mod relationships;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Cursor, Read, Write};

use roxmltree::Document;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Error, Limits, xml};

/// Several times faster than the default level, for somewhat larger parts.
const COMPRESSION_LEVEL: i64 = 2;
const END_OF_DIRECTORY: &[u8] = b"PK\x05\x06";
const EMPTY_ARCHIVE: &[u8] = b"PK\x05\x06\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

struct Part {
    name: String,
    text: OnceCell<String>,
    replaced: bool,
}

pub struct Package<'a> {
    bytes: &'a [u8],
    limits: Limits,
    archive: RefCell<ZipArchive<Cursor<&'a [u8]>>>,
    /// The archive's entries in order, then the parts added since.
    parts: Vec<Part>,
    /// Part names ignore case.
    by_name: HashMap<String, usize>,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8], limits: &Limits) -> Result<Self, Error> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| {
            let has_end =
                bytes.windows(4).rev().skip(18).take(usize::from(u16::MAX)).any(|window| window == END_OF_DIRECTORY);
            if has_end { Error::damaged("its zip directory", error) } else { Error::Truncated }
        })?;
        // A cut file can still end in the directory of a workbook that was embedded in it.
        if archive.offset() > 0 {
            return Err(Error::Truncated);
        }
        let mut parts = Vec::new();
        let mut unpacked_bytes = 0_u64;
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(|error| Error::damaged("its zip directory", error))?;
            if entry.encrypted() {
                return Err(Error::Encrypted);
            }
            unpacked_bytes = unpacked_bytes.saturating_add(entry.size());
            parts.push(Part { name: entry.name().to_owned(), text: OnceCell::new(), replaced: false });
        }
        if unpacked_bytes > limits.max_unpacked_bytes {
            return Err(Error::OverLimit(format!(
                "it unpacks to {unpacked_bytes} bytes, and the most allowed is {}",
                limits.max_unpacked_bytes
            )));
        }
        let by_name = parts.iter().enumerate().map(|(index, part)| (key(&part.name), index)).collect();
        Ok(Self { bytes, limits: limits.clone(), archive: RefCell::new(archive), parts, by_name })
    }

    /// A package that holds only its list of content types.
    pub fn empty() -> Result<Self, Error> {
        let mut package = Self::open(EMPTY_ARCHIVE, &Limits::default())?;
        package.set(relationships::CONTENT_TYPES, format!("{}{}", xml::DECLARATION, relationships::BASIC_TYPES));
        Ok(package)
    }

    /// The bytes that it was opened from.
    pub fn original(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(&key(name))
    }

    pub fn is_signed(&self) -> Result<bool, Error> {
        for origin in self.relationships("")?.iter().filter(|link| link.kind.ends_with("digital-signature/origin")) {
            if !self.relationships(&origin.target)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(self.by_name.keys().any(|name| name.starts_with("_xmlsignatures/") && name.ends_with(".xml")))
    }

    pub fn text(&self, name: &str) -> Result<&str, Error> {
        let index = *self.by_name.get(&key(name)).ok_or_else(|| Error::Damaged(format!("{name} is missing")))?;
        let cached = &self.parts[index].text;
        if let Some(text) = cached.get() {
            return Ok(text);
        }
        let text = decode(self.unpack(index).map_err(|error| Error::damaged(name, error))?)
            .ok_or_else(|| Error::damaged(name, "it is not Unicode text"))?;
        Ok(cached.get_or_init(|| text))
    }

    pub fn xml(&self, name: &str) -> Result<Document<'_>, Error> {
        xml::parse(name, self.text(name)?)
    }

    /// Hands a part to `read` without holding it whole, for parts that may be very large or binary.
    pub fn stream<T>(&self, name: &str, read: impl FnOnce(&mut dyn BufRead) -> Result<T, Error>) -> Result<T, Error> {
        let index = *self.by_name.get(&key(name)).ok_or_else(|| Error::Damaged(format!("{name} is missing")))?;
        if let Some(text) = self.parts[index].text.get() {
            return read(&mut text.as_bytes());
        }
        let mut archive = self.archive.borrow().clone();
        let entry = archive.by_index(index).map_err(|error| Error::damaged(name, error))?;
        let declared = entry.size();
        let mut reader = BufReader::with_capacity(1 << 16, entry.take(declared.saturating_add(1)));
        let start = reader.fill_buf().map_err(|error| Error::damaged(name, error))?;
        if encoding_rs::Encoding::for_bom(start).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8) {
            return read(&mut self.text(name)?.as_bytes());
        }
        read(&mut reader)
    }

    /// Stops at the size that the directory declared, which is what the limit was checked against.
    fn unpack(&self, index: usize) -> std::io::Result<Vec<u8>> {
        let mut archive = self.archive.borrow_mut();
        let entry = archive.by_index(index)?;
        let declared = entry.size();
        let mut bytes = Vec::new();
        entry.take(declared.saturating_add(1)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 != declared {
            return Err(std::io::Error::other("its size is not the one declared"));
        }
        Ok(bytes)
    }

    /// Replaces a part, or adds it.
    pub fn set(&mut self, name: &str, text: String) {
        let index = *self.by_name.entry(key(name)).or_insert(self.parts.len());
        match self.parts.get_mut(index) {
            Some(part) if part.text.get() == Some(&text) => {}
            Some(part) => (part.text, part.replaced) = (text.into(), true),
            None => self.parts.push(Part { name: name.to_owned(), text: text.into(), replaced: true }),
        }
    }

    /// The parts that will be written, each with its place in the archive.
    fn kept_parts(&self) -> impl Iterator<Item = (usize, &Part)> {
        self.parts.iter().enumerate().filter(|(_, part)| self.has(&part.name))
    }

    pub fn replaced_parts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter(|part| part.replaced).map(|part| part.name.as_str())
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        if self.replaced_parts().next().is_none() {
            return Ok(self.bytes.to_vec());
        }
        self.write().map_err(|error| Error::CheckFailed(format!("the package could not be written: {error}")))
    }

    /// Gives back the memory of new parts once they are written. After this, only `check_untouched` may be used.
    pub fn free_replaced_parts(&mut self) {
        self.parts.iter_mut().filter(|part| part.replaced).for_each(|part| drop(part.text.take()));
    }

    fn write(&self) -> zip::result::ZipResult<Vec<u8>> {
        let mut archive = self.archive.borrow_mut();
        let mut writer = ZipWriter::new(Cursor::new(Vec::with_capacity(self.bytes.len())));
        for (index, part) in self.kept_parts() {
            match part.text.get().filter(|_| part.replaced) {
                Some(text) => write_part(&mut writer, &part.name, text)?,
                None => writer.raw_copy_file(archive.by_index_raw(index)?)?,
            }
        }
        Ok(writer.finish()?.into_inner())
    }

    /// Checks that `saved` holds every part that was not replaced, with the same checksum and size.
    pub fn check_untouched(&self, saved: &Package) -> Result<(), Error> {
        let fingerprint = |package: &Package, index: usize| {
            let mut archive = package.archive.borrow_mut();
            archive.by_index_raw(index).ok().map(|entry| (entry.name().to_owned(), entry.crc32(), entry.size()))
        };
        for (saved_index, (index, part)) in self.kept_parts().enumerate() {
            if !part.replaced && fingerprint(self, index) != fingerprint(saved, saved_index) {
                return Err(Error::CheckFailed(format!("{} changed although no edit touched it", part.name)));
            }
        }
        Ok(())
    }
}

fn write_part(writer: &mut ZipWriter<Cursor<Vec<u8>>>, name: &str, text: &str) -> zip::result::ZipResult<()> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(COMPRESSION_LEVEL));
    writer.start_file(name, options)?;
    Ok(writer.write_all(text.as_bytes())?)
}

fn key(name: &str) -> String {
    name.replace('\\', "/").to_lowercase()
}

/// A part may be UTF-16. It is held, and if edited written, as UTF-8, so its declaration goes.
fn decode(bytes: Vec<u8>) -> Option<String> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, bom)) if encoding != encoding_rs::UTF_8 => {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom..])?;
            let body =
                text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(&*text, |(_, body)| body);
            Some(format!("{}{body}", xml::DECLARATION))
        }
        _ => String::from_utf8(bytes).ok(),
    }
}
