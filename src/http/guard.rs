//! Checks on where a request comes from: its `Host`, its `Origin` and its address.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{ConnectInfo, FromRequestParts, Request, State},
    http::{HeaderValue, StatusCode, header, request::Parts, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use url::Url;

use super::Web;
use crate::base::public_url::is_loopback;

const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// A page on another site can point its own name at this server; the name then gives it away.
pub(super) async fn check_host(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let stated = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = stated.as_ref().or(request.uri().authority()).map(Authority::host).unwrap_or_default();
    let own = web.public_url.url().host_str().into_iter().chain(LOOPBACK_HOSTS);
    if own.chain(web.config.http.allowed_hosts.iter().map(String::as_str)).any(|own| own.eq_ignore_ascii_case(host)) {
        return next.run(request).await;
    }
    let advice = "This server does not answer to that host name. Have the proxy pass the public Host on, \
                  or add the name to --allowed-hosts.\n";
    (StatusCode::FORBIDDEN, advice).into_response()
}

pub(super) fn is_allowed_origin(web: &Web, origin: &HeaderValue) -> bool {
    let Some(origin) = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok()) else { return false };
    let own = web.public_url.url();
    let is_own_by_another_name = is_loopback(own) && is_loopback(&origin) && own.port() == origin.port();
    origin.origin() == own.origin()
        || is_own_by_another_name
        || web.config.http.allowed_origins.contains(&origin.origin().ascii_serialization())
}

/// The address that a request came from, for rate limits.
pub(super) struct Source(pub String);

impl FromRequestParts<Arc<Web>> for Source {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Response> {
        let peer =
            ConnectInfo::<SocketAddr>::from_request_parts(parts, web).await.map_err(IntoResponse::into_response)?;
        let lines = parts.headers.get_all("x-forwarded-for").iter().filter_map(|line| line.to_str().ok());
        let mut hops: Vec<&str> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
        // Each trusted proxy vouches for the hop before it; the rest of the header is the client's own claim.
        let mut address = peer.ip().to_canonical();
        while web.config.http.trusted_proxies.iter().any(|network| network.contains(&address)) {
            let Some(hop) = hops.pop().and_then(parse_hop) else { break };
            address = hop.to_canonical();
        }
        Ok(Self(match address {
            IpAddr::V4(address) => address.to_string(),
            // One subscriber has a whole /64.
            IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
        }))
    }
}

/// Some proxies add the port.
fn parse_hop(hop: &str) -> Option<IpAddr> {
    hop.parse().ok().or_else(|| hop.parse::<SocketAddr>().ok().map(|address| address.ip()))
}
