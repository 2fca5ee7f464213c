//! OAuth clients: registered by the operator, registered by themselves, or described by a document.

use serde::{Deserialize, Serialize};

use super::{Auth, redirects};
use crate::{
    base::{
        clock::DAY_MS,
        config::RegisteredClient,
        crypto::{self, Secret},
        text,
    },
    store::{Placement, Record, StoreError},
};

pub const AUTH_METHODS: [&str; 3] = ["none", "client_secret_post", "client_secret_basic"];
pub const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];
/// Anyone may register, so a client that nobody signs in with does not stay.
const UNUSED_LIFETIME_MS: i64 = 7 * DAY_MS;
const MAX_NAME_CHARS: usize = 200;
const MAX_REDIRECT_BYTES: usize = 4_096;
const UNNAMED: &str = "Unnamed client";

#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub name: String,
    pub redirect_uris: Vec<String>,
    pub(super) secret_digest: Option<String>,
}

impl Record for Client {
    const KIND: &'static str = "client";
}

/// RFC 7591 metadata. Other fields are ignored.
#[derive(Deserialize)]
pub struct Registration {
    pub client_name: Option<String>,
    #[serde(default)]
    pub redirect_uris: Vec<String>,
    pub grant_types: Option<Vec<String>>,
    pub token_endpoint_auth_method: Option<String>,
}

impl Registration {
    /// RFC 7591's default.
    pub fn auth_method(&self) -> &str {
        self.token_endpoint_auth_method.as_deref().unwrap_or("client_secret_basic")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("This client is not registered here, or its registration has expired. Register it again.")]
    Unknown,
    #[error("The client's secret is missing or wrong.")]
    WrongSecret,
    #[error("The client's metadata document cannot be used: {0}.")]
    Document(String),
    #[error("{0}")]
    Metadata(String),
    #[error("The redirect_uri is not one that this client registered.")]
    RedirectMismatch,
    #[error("The redirect URI {0} is not allowed. The server's operator can add it to --allowed-redirect-uris.")]
    RedirectNotAllowed(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<&RegisteredClient> for Client {
    fn from(client: &RegisteredClient) -> Self {
        Self {
            id: client.client_id.clone(),
            name: client.client_name.clone(),
            redirect_uris: client.redirect_uris.clone(),
            secret_digest: client.client_secret.as_ref().map(|secret| crypto::digest(secret.expose())),
        }
    }
}

impl Auth {
    pub async fn register(&self, registration: &Registration) -> Result<(Client, Option<Secret>), ClientError> {
        let refuse = |problem: String| Err(ClientError::Metadata(problem));
        if !AUTH_METHODS.contains(&registration.auth_method()) {
            return refuse(format!("token_endpoint_auth_method must be one of {}.", AUTH_METHODS.join(", ")));
        }
        if registration.grant_types.as_ref().is_some_and(|types| !types.iter().any(|kind| kind == GRANT_TYPES[0])) {
            return refuse(format!("grant_types must include {}.", GRANT_TYPES[0]));
        }
        let name = text::one_line(registration.client_name.as_deref().unwrap_or_default());
        if name.chars().count() > MAX_NAME_CHARS {
            return refuse(format!("client_name is longer than {MAX_NAME_CHARS} characters."));
        }
        if registration.redirect_uris.iter().map(String::len).sum::<usize>() > MAX_REDIRECT_BYTES {
            return refuse(format!("redirect_uris are longer than {MAX_REDIRECT_BYTES} bytes in all."));
        }
        let Some(first_uri) = registration.redirect_uris.first() else {
            return refuse("redirect_uris is required.".to_owned());
        };
        // Some clients register several at once; one that is not allowed must not lock them out.
        let mut redirect_uris = registration.redirect_uris.clone();
        redirect_uris.retain(|uri| redirects::is_allowed(uri, &self.config.allowed_redirect_uris));
        if redirect_uris.is_empty() {
            return Err(ClientError::RedirectNotAllowed(first_uri.clone()));
        }
        let secret = (registration.auth_method() != "none").then(crypto::random_token);
        let client = Client {
            id: crypto::random_token(),
            name: if name.is_empty() { UNNAMED.to_owned() } else { name },
            redirect_uris,
            secret_digest: secret.as_ref().map(crypto::digest),
        };
        self.store.insert(&client.id, &client, Placement::until(self.clock.now_ms() + UNUSED_LIFETIME_MS)).await?;
        Ok((client, secret.map(Secret::from)))
    }

    pub(super) async fn keep_client(&self, client_id: &str) -> Result<(), StoreError> {
        self.store.modify::<Client, ()>(client_id, |client| client.expires_at_ms = Placement::NEVER_MS).await?;
        Ok(())
    }

    fn configured_client(&self, client_id: &str) -> Option<&RegisteredClient> {
        self.config.registered_clients.iter().find(|client| client.client_id == client_id)
    }

    fn is_document_client(&self, client_id: &str) -> bool {
        self.config.client_documents && client_id.starts_with("https://") && self.configured_client(client_id).is_none()
    }

    async fn client(&self, client_id: &str) -> Result<Client, ClientError> {
        if self.is_document_client(client_id) {
            return self.documents.client(client_id).await.map_err(ClientError::Document);
        }
        match self.configured_client(client_id) {
            Some(client) => Ok(client.into()),
            None => Ok(self.store.get(client_id).await?.ok_or(ClientError::Unknown)?.value),
        }
    }

    /// The client and the redirect URI to use. The policy is applied here, whatever kind of client it is
    /// and whenever it registered.
    pub async fn client_for_redirect(
        &self,
        client_id: &str,
        requested: Option<&str>,
    ) -> Result<(Client, String), ClientError> {
        let client = self.client(client_id).await?;
        let uri = match (requested, client.redirect_uris.as_slice()) {
            (None, [only]) => only.clone(),
            (Some(uri), registered) if registered.iter().any(|own| redirects::matches(own, uri)) => uri.to_owned(),
            _ => return Err(ClientError::RedirectMismatch),
        };
        let patterns =
            self.configured_client(client_id).map_or(&self.config.allowed_redirect_uris, |own| &own.redirect_uris);
        if !redirects::is_allowed(&uri, patterns) {
            return Err(ClientError::RedirectNotAllowed(uri));
        }
        Ok((client, uri))
    }

    pub async fn authenticate_client(&self, client_id: &str, secret: Option<&str>) -> Result<(), ClientError> {
        // Such a client has no secret, and its refresh must not depend on its document being reachable.
        if self.is_document_client(client_id) {
            return Ok(());
        }
        match self.client(client_id).await?.secret_digest {
            Some(digest) if !crypto::matches_digest(secret.unwrap_or_default(), &digest) => {
                Err(ClientError::WrongSecret)
            }
            _ => Ok(()),
        }
    }
}
