use crate::*;

pub fn read(_: &package::Package, _: &ReadOptions) -> Result<Reading, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
pub fn edit(_: package::Package, _: &[Edit]) -> Result<Edited, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
pub fn check_editable(_: &package::Package) -> Result<(), Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
