//! Opaque tokens that carry their own meaning, so a long run needs no table of them.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use crate::ids::random_bytes;

/// A kind of token. One kind never opens as another.
pub(crate) trait Sealed: Serialize + DeserializeOwned {
    const KIND: &str;
}

pub(crate) struct Sealer(LessSafeKey);

impl Sealer {
    pub fn new() -> Self {
        let key = UnboundKey::new(&AES_256_GCM, &random_bytes::<32>());
        Self(LessSafeKey::new(key.expect("the key has 256 bits")))
    }

    pub fn seal<T: Sealed>(&self, value: &T) -> String {
        let nonce = random_bytes::<NONCE_LEN>();
        let mut bytes = serde_json::to_vec(value).expect("tokens are plain data");
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(T::KIND), &mut bytes)
            .expect("tokens are far below the cipher's size limit");
        bytes.extend(nonce);
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn open<T: Sealed>(&self, token: &str) -> Option<T> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
        let (sealed, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let plain = self.0.open_in_place(nonce, Aad::from(T::KIND), sealed).ok()?;
        serde_json::from_slice(plain).ok()
    }
}
