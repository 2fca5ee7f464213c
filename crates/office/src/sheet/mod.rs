use crate::*;

#[derive(Clone, Copy)]
pub enum Container {
    Xlsx,
    Xlsb,
    Xls,
    Ods,
}
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct NewSheet {
    pub name: Option<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
}
pub fn read(_: Container, _: &[u8], _: &ReadOptions, _: &Limits) -> Result<Reading, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
pub fn diff(_: (Container, &[u8]), _: (Container, &[u8]), _: &Limits) -> Result<String, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
pub fn create(_: &[NewSheet], _: &Limits) -> Result<Vec<u8>, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
pub fn edit(_: package::Package, _: &[Edit]) -> Result<Edited, Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
pub fn check_editable(_: &package::Package) -> Result<(), Error> {
    Err(Error::Unsupported("this format".to_owned()))
}
