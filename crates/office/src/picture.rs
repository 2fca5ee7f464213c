//! Pictures, in a form and size that chat clients take.

use std::io::Cursor;

use base64::prelude::*;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, metadata::Orientation};

use crate::{Error, Format, Picture, Reading};

/// Model providers scale anything larger down, and some refuse it.
const MAX_SIDE_PIXELS: u32 = 2_000;
/// Some clients refuse a tool result over a megabyte, and base64 adds a third.
const MAX_BYTES: usize = 700_000;
const ACCEPTED: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

pub fn read(bytes: &[u8]) -> Result<Reading, Error> {
    decode(bytes).map_err(|error| match error {
        ImageError::Limits(_) => Error::OverLimit("the picture has too many pixels".to_owned()),
        ImageError::Unsupported(error) => {
            Error::Unsupported(format!("a kind of picture that cannot be read ({error})"))
        }
        ImageError::IoError(_) => Error::Truncated,
        error => Error::damaged("the picture", error),
    })
}

fn decode(bytes: &[u8]) -> Result<Reading, ImageError> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    // Decoded even if it is passed on as it is: a client fails the whole conversation on a broken picture.
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    let mut note = format!("A picture of {} by {} pixels.", picture.width(), picture.height());
    if format == ImageFormat::Tiff {
        note.push_str(" If this TIFF has several pages, only the first is shown.");
    }
    let mut side = picture.width().max(picture.height());
    let fits = side <= MAX_SIDE_PIXELS && bytes.len() <= MAX_BYTES;
    if fits && ACCEPTED.contains(&format) && orientation == Orientation::NoTransforms {
        return Ok(reading(format, bytes, note));
    }
    // JPEG has no transparency, and would show black lines on nothing as all black.
    let format = if picture.color().has_alpha() { ImageFormat::Png } else { ImageFormat::Jpeg };
    side = side.min(MAX_SIDE_PIXELS);
    loop {
        let (scaled, mut encoded) = (picture.thumbnail(side, side), Cursor::new(Vec::new()));
        match format {
            ImageFormat::Png => scaled.to_rgba8().write_to(&mut encoded, format)?,
            _ => scaled.to_rgb8().write_to(&mut encoded, format)?,
        }
        if encoded.get_ref().len() <= MAX_BYTES {
            return Ok(reading(
                format,
                encoded.get_ref(),
                format!("{note} It is shown at {} by {}.", scaled.width(), scaled.height()),
            ));
        }
        side = side * 2 / 3;
    }
}

fn reading(format: ImageFormat, bytes: &[u8], note: String) -> Reading {
    let picture = Picture { media_type: format.to_mime_type().to_owned(), base64: BASE64_STANDARD.encode(bytes) };
    Reading { picture: Some(picture), ..Reading::new(Format::Picture, String::new(), vec![note]) }
}
