//! Word documents are recognised, and refused.

use crate::package::Package;
use crate::{Edit, EditOptions, Edited, Error, ReadOptions, Reading};

fn refusal() -> Error {
    Error::Unsupported("a Word document".to_owned())
}

pub fn read(_: &Package, _: &ReadOptions) -> Result<Reading, Error> {
    Err(refusal())
}

pub fn edit(_: Package, _: &[Edit], _: &EditOptions) -> Result<Edited, Error> {
    Err(refusal())
}

pub fn check_editable(_: &Package) -> Result<(), Error> {
    Err(refusal())
}
