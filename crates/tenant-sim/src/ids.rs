//! Identifiers, in the layouts that SharePoint uses.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::*;
use uuid::{Builder, Uuid};

/// A GUID that looks random and is the same on every start.
pub(crate) fn stable_guid(parts: &[&str]) -> Uuid {
    let hash = digest(&SHA256, parts.join("\n").as_bytes());
    Builder::from_random_bytes(std::array::from_fn(|i| hash.as_ref()[i])).into_uuid()
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub(crate) fn random_guid() -> Uuid {
    Builder::from_random_bytes(random_bytes()).into_uuid()
}

/// Graph's id for a library (PnP Core `DriveHelper`, and its recordings).
pub fn drive_id(site: Uuid, web: Uuid, list: Uuid) -> String {
    let bytes = [site, web, list].map(|guid| guid.to_bytes_le()).concat();
    format!("b!{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// Graph's id for a file or folder (PnP Core `DriveHelper`, `GetFileByLinkTest`).
pub fn item_id(site: Uuid, web: Uuid, unique_id: Uuid) -> String {
    let hash = digest(&SHA256, &[site.to_bytes_le(), web.to_bytes_le()].concat());
    let prefix = hash.as_ref()[..4].iter().rev().copied();
    let bytes: Vec<u8> = prefix.chain(unique_id.to_bytes_le()).collect();
    format!("01{}", data_encoding::BASE32_NOPAD.encode(&bytes))
}
