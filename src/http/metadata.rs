//! The documents that tell a client how to sign in (RFC 9728 and RFC 8414).

use std::sync::Arc;

use axum::{Json, Router, routing::get};
use serde_json::{Value, json};

use super::{AUTHORIZE_PATH, REGISTER_PATH, RESOURCE_METADATA_PATH, REVOKE_PATH, TOKEN_PATH, Web};
use crate::{
    auth::{AUTH_METHODS, GRANT_TYPES, SCOPE},
    base::public_url::MCP_PATH,
};

const SERVER_METADATA_PATH: &str = "/.well-known/oauth-authorization-server";
const OPENID_METADATA_PATH: &str = "/.well-known/openid-configuration";
const KEYS_PATH: &str = "/.well-known/jwks.json";

pub(super) fn routes(web: &Web) -> Router<Arc<Web>> {
    let (resource, server) = (resource_metadata(web), server_metadata(web));
    let mut documents = vec![
        (RESOURCE_METADATA_PATH.to_owned(), resource.clone()),
        (format!("{RESOURCE_METADATA_PATH}{MCP_PATH}"), resource.clone()),
        (SERVER_METADATA_PATH.to_owned(), server.clone()),
    ];
    let prefix = web.public_url.prefix();
    if !prefix.is_empty() {
        // Only OpenID's location lies below the prefix, which may be all that the proxy routes here.
        // Clients then expect its required fields, although we issue no ID tokens.
        let mut openid = server.clone();
        openid["jwks_uri"] = web.public_url.join(KEYS_PATH).into();
        openid["subject_types_supported"] = json!(["public"]);
        openid["id_token_signing_alg_values_supported"] = json!(["RS256"]);
        documents.extend([
            (format!("{RESOURCE_METADATA_PATH}{prefix}{MCP_PATH}"), resource),
            (format!("{SERVER_METADATA_PATH}{prefix}"), server),
            (format!("{OPENID_METADATA_PATH}{prefix}"), openid.clone()),
            (OPENID_METADATA_PATH.to_owned(), openid),
            (KEYS_PATH.to_owned(), json!({"keys": []})),
        ]);
    }
    documents.into_iter().fold(Router::new(), |router, (path, document)| router.route(&path, get(Json(document))))
}

fn resource_metadata(web: &Web) -> Value {
    json!({
        "resource": web.public_url.resource(),
        "resource_name": "Microsoft 365",
        "authorization_servers": [web.public_url.base()],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    })
}

fn server_metadata(web: &Web) -> Value {
    let (url, oauth) = (&web.public_url, &web.config.oauth);
    let mut metadata = json!({
        "issuer": url.base(),
        "authorization_endpoint": url.join(AUTHORIZE_PATH),
        "token_endpoint": url.join(TOKEN_PATH),
        "revocation_endpoint": url.join(REVOKE_PATH),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "scopes_supported": [SCOPE, "offline_access"],
        "client_id_metadata_document_supported": oauth.client_documents,
        "authorization_response_iss_parameter_supported": true,
    });
    if oauth.dynamic_registration {
        metadata["registration_endpoint"] = url.join(REGISTER_PATH).into();
    }
    metadata
}
