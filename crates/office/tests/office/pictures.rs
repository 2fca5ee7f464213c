//! Pictures, as chat clients take them.

use std::io::Cursor;

use base64::prelude::*;
use image::{ImageFormat, Rgb, RgbImage};
use office::{Error, Limits, ReadOptions, Reading};

fn encoded(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_fn(width, height, |x, y| Rgb([x as u8, y as u8, 7])).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn read(name: &str, bytes: &[u8]) -> Result<Reading, Error> {
    office::read(name, bytes, &ReadOptions::default(), &Limits::default())
}

#[test]
fn a_picture_is_passed_on_converted_or_scaled_as_it_needs() {
    for (name, format, width, media_type, shown_width) in [
        ("a.png", ImageFormat::Png, 40, "image/png", 40),
        ("named-wrongly.jpg", ImageFormat::Png, 40, "image/png", 40),
        ("a.bmp", ImageFormat::Bmp, 40, "image/jpeg", 40),
        ("a.tif", ImageFormat::Tiff, 40, "image/jpeg", 40),
        ("wide.png", ImageFormat::Png, 4_000, "image/jpeg", 2_000),
    ] {
        let picture = read(name, &encoded(width, 10, format)).unwrap().picture.unwrap();
        let shown = image::load_from_memory(&BASE64_STANDARD.decode(picture.base64).unwrap()).unwrap();
        assert_eq!((picture.media_type.as_str(), shown.width()), (media_type, shown_width), "{name}");
    }
}

#[test]
fn a_broken_picture_is_refused_rather_than_passed_on() {
    let bytes = encoded(200, 200, ImageFormat::Png);
    assert_eq!(read("a.png", &bytes[..bytes.len() / 2]), Err(Error::Truncated));
}
