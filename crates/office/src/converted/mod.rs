use crate::*;

#[derive(Clone, Copy)]
pub enum Source {
    LegacyWord,
    LegacyPowerPoint,
    OpenText,
    OpenSlides,
    Rtf,
    Html,
    Mail,
}
pub fn read(_: Source, _: &[u8], _: &ReadOptions, _: &Limits) -> Result<Reading, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
