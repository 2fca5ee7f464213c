//! Signing keys and the compact JWT form.
//!
//! This uses RSA directly instead of a JWT library, so that a mistake in a client's use of such a
//! library is not mirrored here.

use std::sync::{Arc, Mutex, PoisonError};

use aws_lc_rs::{
    digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest},
    signature::{RSA_PKCS1_2048_8192_SHA256, RSA_PSS_2048_8192_SHA256, UnparsedPublicKey},
};
use base64::prelude::*;
use rcgen::{CertificateParams, KeyPair, PKCS_RSA_SHA256, SigningKey as _};
use serde_json::{Value, json};
use x509_parser::{parse_x509_certificate, public_key::PublicKey};

pub(super) struct SigningKey {
    pair: KeyPair,
    pub certificate: Vec<u8>,
    pub kid: String,
}

/// The key with this number. Making one is slow, so all tenants of a process share them.
pub(super) fn key(number: usize) -> Arc<SigningKey> {
    static KEYS: Mutex<Vec<Arc<SigningKey>>> = Mutex::new(Vec::new());
    let mut keys = KEYS.lock().unwrap_or_else(PoisonError::into_inner);
    while keys.len() <= number {
        keys.push(Arc::new(SigningKey::generate().expect("an RSA key can be generated")));
    }
    keys[number].clone()
}

/// Several keys are valid at once (Entra docs, signing-key-rollover): here the last two.
pub(super) fn published(current: usize) -> [Arc<SigningKey>; 2] {
    [key(current - 1), key(current)]
}

impl SigningKey {
    fn generate() -> Result<Self, rcgen::Error> {
        let pair = KeyPair::generate_for(&PKCS_RSA_SHA256)?;
        let certificate = CertificateParams::default().self_signed(&pair)?.der().to_vec();
        Ok(Self { kid: sha1_thumbprint(&certificate), pair, certificate })
    }

    /// The published form, which has no `alg` (Entra docs, access-tokens).
    pub fn jwk(&self) -> Option<Value> {
        let (_, certificate) = parse_x509_certificate(&self.certificate).ok()?;
        let PublicKey::RSA(rsa) = certificate.public_key().parsed().ok()? else {
            return None;
        };
        Some(json!({
            "kty": "RSA",
            "use": "sig",
            "kid": self.kid,
            "x5t": self.kid,
            "n": BASE64_URL_SAFE_NO_PAD.encode(rsa.modulus.strip_prefix(&[0]).unwrap_or(rsa.modulus)),
            "e": BASE64_URL_SAFE_NO_PAD.encode(rsa.exponent),
            "x5c": [BASE64_STANDARD.encode(&self.certificate)],
        }))
    }

    pub fn sign(&self, claims: &Value) -> String {
        let mut header = json!({"typ": "JWT", "alg": "RS256", "kid": self.kid});
        if claims["ver"] == "1.0" {
            header["x5t"] = self.kid.as_str().into();
        }
        let message = [&header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = self.pair.sign(message.as_bytes()).expect("a generated key can sign");
        format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
    }
}

pub(super) fn sha1_thumbprint(der: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, der))
}

pub(super) fn sha256_base64url(bytes: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, bytes))
}

/// A JWT that is parsed and not yet verified.
pub(super) struct Jwt<'a> {
    pub header: Value,
    pub claims: Value,
    message: &'a str,
    signature: Vec<u8>,
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a str) -> Option<Self> {
        let (message, signature) = token.rsplit_once('.')?;
        let (header, claims) = message.split_once('.')?;
        let json = |part| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
        Some(Self { header: json(header)?, claims: json(claims)?, message, signature })
    }

    pub fn is_signed_by(&self, certificate: &[u8]) -> bool {
        let algorithm = match self.header["alg"].as_str() {
            Some("RS256") => &RSA_PKCS1_2048_8192_SHA256,
            Some("PS256") => &RSA_PSS_2048_8192_SHA256,
            _ => return false,
        };
        parse_x509_certificate(certificate).is_ok_and(|(_, certificate)| {
            UnparsedPublicKey::new(algorithm, &certificate.public_key().subject_public_key.data)
                .verify(self.message.as_bytes(), &self.signature)
                .is_ok()
        })
    }

    /// Allows five minutes of skew before `nbf`, and none after `exp`.
    pub fn is_current(&self, now_ms: i64) -> bool {
        let now = now_ms as f64 / 1000.0;
        self.claims["exp"].as_f64().is_some_and(|exp| now < exp)
            && self.claims["nbf"].as_f64().is_none_or(|nbf| nbf <= now + 300.0)
    }
}
