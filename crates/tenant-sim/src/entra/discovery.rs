//! OpenID configuration and signing keys (Entra docs, access-tokens; Azure SDK for JS recordings).

use serde_json::{Value, json};

use super::{Authority, keys, tokens};
use crate::{
    state::State,
    wire::{Call, Reply},
};

/// `common` and `organizations` answer with this literal text in place of a tenant.
const TENANT_TEMPLATE: &str = "{tenantid}";

pub(super) fn v2_configuration(state: &mut State, _: &Call, authority: Authority) -> Reply {
    let issuer = tokens::v2_issuer(state, authority.tenant.unwrap_or(TENANT_TEMPLATE));
    configuration(state, authority, &issuer, "/v2.0")
}

pub(super) fn v1_configuration(state: &mut State, _: &Call, authority: Authority) -> Reply {
    let issuer = tokens::v1_issuer(authority.tenant.unwrap_or(TENANT_TEMPLATE));
    configuration(state, authority, &issuer, "")
}

/// Like Entra's, it advertises no PKCE method, grant type, registration or revocation.
fn configuration(state: &State, authority: Authority, issuer: &str, version: &str) -> Reply {
    let base = format!("{}/{}", state.origin, authority.canonical());
    cacheable(json!({
        "token_endpoint": format!("{base}/oauth2{version}/token"),
        "token_endpoint_auth_methods_supported": ["client_secret_post", "private_key_jwt", "client_secret_basic"],
        "jwks_uri": format!("{base}/discovery{version}/keys"),
        "response_modes_supported": ["query", "fragment", "form_post"],
        "subject_types_supported": ["pairwise"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "response_types_supported": ["code", "id_token", "code id_token", "id_token token"],
        "scopes_supported": ["openid", "profile", "email", "offline_access"],
        "issuer": issuer,
        "request_uri_parameter_supported": false,
        "userinfo_endpoint": format!("{}/oidc/userinfo", state.origin),
        "authorization_endpoint": format!("{base}/oauth2{version}/authorize"),
        "device_authorization_endpoint": format!("{base}/oauth2{version}/devicecode"),
        "end_session_endpoint": format!("{base}/oauth2{version}/logout"),
        "claims_supported": ["sub", "iss", "aud", "exp", "iat", "nonce", "preferred_username", "name", "tid", "ver", "email"],
    }))
}

pub(super) fn keys(state: &mut State, call: &Call, authority: Authority) -> Reply {
    let mut keys: Vec<Value> = keys::published(state.entra.signing_key).iter().filter_map(|key| key.jwk()).collect();
    if call.path().contains("/v2.0/") {
        let issuer = tokens::v2_issuer(state, authority.tenant.unwrap_or(TENANT_TEMPLATE));
        keys.iter_mut().for_each(|key| key["issuer"] = issuer.as_str().into());
    }
    cacheable(json!({"keys": keys}))
}

fn cacheable(body: Value) -> Reply {
    Reply::json(200, body).with("Cache-Control", "max-age=86400, private")
}
