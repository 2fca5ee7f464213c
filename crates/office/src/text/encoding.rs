//! Decodes a text file, and encodes new text the same way.

use std::collections::HashMap;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::Error;

pub struct TextFile<'a> {
    bytes: &'a [u8],
    pub text: String,
    encoding: &'static Encoding,
    has_bom: bool,
    has_bad_bytes: bool,
}

impl<'a> TextFile<'a> {
    pub fn decode(bytes: &'a [u8]) -> Self {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
        detector.feed(bytes, true);
        let (text, encoding, has_bad_bytes) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
        Self { bytes, text: text.into_owned(), encoding, has_bom: Encoding::for_bom(bytes).is_some(), has_bad_bytes }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let name = self.encoding.name();
        if self.encoding != UTF_8 && !self.has_bom {
            notes.push(format!("The file does not state its encoding. It was read as {name}, the likeliest."));
        }
        if self.has_bad_bytes {
            notes.push(format!("Some bytes are not valid {name} and are shown as \u{FFFD}."));
        }
        notes
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>, Error> {
        let text = if self.has_bom { format!("\u{FEFF}{text}") } else { text.to_owned() };
        // encoding_rs follows the web standard, which never writes UTF-16.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        let (bytes, _, unmappable) = self.encoding.encode(&text);
        if unmappable {
            let lacking = text.chars().find(|c| self.encoding.encode(c.encode_utf8(&mut [0; 4])).2).unwrap_or_default();
            return Err(Error::invalid(format!(
                "The file is encoded as {}, which has no \"{lacking}\". Use another character, or save the file as UTF-8 first.",
                self.encoding.name()
            )));
        }
        Ok(self.with_original_lines(&bytes))
    }

    /// Shift JIS and Big5 have two codes for some characters. A line that was not edited keeps its own.
    fn with_original_lines(&self, encoded: &[u8]) -> Vec<u8> {
        if self.encoding == UTF_8 || !self.encoding.is_ascii_compatible() {
            return encoded.to_vec();
        }
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let encoded_again =
            |line: &[u8]| self.encoding.encode(&self.encoding.decode_without_bom_handling(line).0).0.into_owned();
        let lines = self.bytes.split_inclusive(is_line_end).map(|line| (encoded_again(line), line));
        let originals: HashMap<Vec<u8>, &[u8]> = lines.filter(|(again, line)| again != line).collect();
        encoded
            .split_inclusive(is_line_end)
            .flat_map(|line| originals.get(line).copied().unwrap_or(line))
            .copied()
            .collect()
    }

    /// The text of bytes that [`TextFile::encode`] wrote.
    pub fn decode_again(&self, bytes: &[u8]) -> String {
        self.encoding.decode(bytes).0.into_owned()
    }

    pub fn check_round_trip(&self) -> Result<(), Error> {
        if self.encode(&self.text).is_ok_and(|encoded| encoded == self.bytes) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "The file holds bytes that would change if it were saved again as {}. Save it as UTF-8 in a text editor first.",
            self.encoding.name()
        )))
    }

    /// The line end that most lines use.
    pub fn line_end(&self) -> &'static str {
        let both = self.text.matches("\r\n").count();
        let counts = [
            (self.text.matches('\r').count() - both, "\r"),
            (both, "\r\n"),
            (self.text.matches('\n').count() - both, "\n"),
        ];
        counts.into_iter().max_by_key(|(count, _)| *count).map_or("\n", |(_, end)| end)
    }
}
