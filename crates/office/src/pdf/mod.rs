use crate::*;

pub fn read(_: &[u8], _: &ReadOptions) -> Result<Reading, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
