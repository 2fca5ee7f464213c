//! What every outgoing HTTP client has in common.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Certificate, ClientBuilder, Proxy, Response, redirect};

/// Microsoft gives priority to traffic that names itself in this form.
const USER_AGENT: &str = concat!("NONISV|ms365-mcp|ms365-mcp/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct Outbound {
    /// Takes the place of `HTTPS_PROXY`.
    pub proxy: Option<Proxy>,
    /// Trusted beside the system's roots.
    pub extra_roots: Vec<Certificate>,
}

impl Outbound {
    /// Redirects are never followed, so that a token reaches only the host that it was addressed to.
    pub fn client(&self) -> ClientBuilder {
        let builder = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .tls_certs_merge(self.extra_roots.clone());
        match &self.proxy {
            Some(proxy) => builder.proxy(proxy.clone()),
            None => builder,
        }
    }

    /// For services on this machine, which no proxy can reach.
    pub fn loopback_client(&self) -> ClientBuilder {
        self.client().no_proxy().tls_certs_only(self.extra_roots.clone())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the answer is larger than {0} bytes")]
    TooLarge(usize),
    #[error("the answer was cut off")]
    Interrupted { timed_out: bool },
}

pub async fn read_body(response: Response, max_bytes: usize) -> Result<Bytes, BodyError> {
    match Limited::new(reqwest::Body::from(response), max_bytes).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(BodyError::TooLarge(max_bytes)),
        Err(error) => {
            let timed_out = error.downcast_ref().is_some_and(reqwest::Error::is_timeout);
            Err(BodyError::Interrupted { timed_out })
        }
    }
}
