//! Sends requests: timeouts that cover the body, `Retry-After`, and retries only where they are safe.
//!
//! A pause that Microsoft asks for applies to the party that was refused, and to nobody else.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use url::Url;

use super::{Error, Refusal};
use crate::base::{
    clock::{Clock, SECOND_MS},
    config::MicrosoftConfig,
    crypto,
    outbound::{BodyError, Outbound, read_body},
    public_url::{is_loopback, is_protected},
    text,
};

pub(super) const ATTEMPTS: u32 = 3;
/// A longer pause is the caller's to sit out: chat clients give up on a silent call.
const LONGEST_PAUSE_MS: i64 = 10 * SECOND_MS;
const LONGEST_RETRY_AFTER_S: u64 = 3_600;
const DEFAULT_RETRY_AFTER_S: u64 = 2;
const BACKOFF_MS: u64 = 200;
const MAX_JSON_BYTES: usize = 32 << 20;
const SLOWEST_BYTES_PER_S: u64 = 500_000;
const MAX_REDIRECTS: usize = 4;

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn accepted(self) -> Result<Self, Error> {
        if self.status < 400 { Ok(self) } else { Err(Refusal::from_answer(&self).into()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        // serde's own message can quote the value, which may be a token.
        serde_json::from_slice(&self.body)
            .map_err(|error| Error::Malformed(format!("unexpected JSON at column {}", error.column())))
    }

    pub(super) fn redirect(&self) -> Option<&str> {
        self.header("location").filter(|_| (300..400).contains(&self.status))
    }

    /// The pause that this answer asks for.
    pub(super) fn retry_after_s(&self) -> Option<u64> {
        let stated = self.header("retry-after").and_then(|seconds| seconds.trim().parse::<u64>().ok());
        match self.status {
            429 => Some(stated.unwrap_or(DEFAULT_RETRY_AFTER_S)),
            503 => stated,
            _ => None,
        }
        .map(|seconds| seconds.min(LONGEST_RETRY_AFTER_S))
    }

    /// A 429 was not carried out. After a 5xx that is unknown, so only a read may go again.
    pub(super) fn invites_retry(&self, writes: bool) -> bool {
        self.status == 429 || (!writes && matches!(self.status, 500 | 502 | 503 | 504 | 509))
    }
}

/// Who a request is for, and what it risks.
#[derive(Clone, Copy)]
pub(super) struct Sending<'a> {
    pub party: &'a str,
    pub writes: bool,
    /// The size of the file that goes or comes, which lengthens the timeout.
    pub file_bytes: u64,
    pub max_answer_bytes: usize,
}

impl<'a> Sending<'a> {
    pub fn json(party: &'a str, writes: bool) -> Self {
        Self { party, writes, file_bytes: 0, max_answer_bytes: MAX_JSON_BYTES }
    }
}

pub struct Transport {
    client: Client,
    /// Entra and Graph are on this machine, so every host name means this machine.
    is_local: bool,
    timeout: Duration,
    paused_until_ms: moka::sync::Cache<String, i64>,
    clock: Clock,
}

impl Transport {
    pub fn new(config: &MicrosoftConfig, outbound: &Outbound, clock: Clock) -> reqwest::Result<Self> {
        let on_loopback = |url: &String| Url::parse(url).is_ok_and(|url| is_loopback(&url));
        let is_local = [&config.login_url, &config.graph_url].into_iter().all(on_loopback);
        let builder = if is_local { outbound.loopback_client() } else { outbound.client() };
        let paused_until_ms =
            moka::sync::Cache::builder().time_to_live(Duration::from_secs(LONGEST_RETRY_AFTER_S)).build();
        Ok(Self { client: builder.build()?, is_local, timeout: config.timeout, paused_until_ms, clock })
    }

    /// For URLs that come in Microsoft's answers.
    pub(super) fn may_carry_secret(&self, url: &Url) -> bool {
        url.scheme() == "https" || (self.is_local && (url.domain().is_some() || is_loopback(url)))
    }

    /// Any status but throttling comes back as an answer.
    pub(super) async fn send(
        &self,
        sending: Sending<'_>,
        build: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Answer, Error> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            self.sit_out_pause(sending.party).await?;
            let (outcome, timed_out) = self.exchange(sending, build(&self.client)).await;
            let pause_s = outcome.as_ref().ok().and_then(|answer| self.note_pause(sending.party, answer));
            let may_retry = match &outcome {
                Ok(answer) => answer.invites_retry(sending.writes),
                Err(Error::Unreachable(_)) => !timed_out,
                Err(Error::Unanswered(_)) => !timed_out && !sending.writes,
                Err(_) => false,
            };
            match pause_s {
                _ if !may_retry => return outcome,
                Some(retry_after_s) if attempt == ATTEMPTS => return Err(Error::Throttled { retry_after_s }),
                None if attempt == ATTEMPTS => return outcome,
                Some(_) => {}
                None => {
                    let jitter_ms = crypto::random_number().unsigned_abs() % BACKOFF_MS;
                    tokio::time::sleep(Duration::from_millis(BACKOFF_MS * u64::from(attempt - 1) + jitter_ms)).await;
                }
            }
        }
    }

    async fn exchange(&self, sending: Sending<'_>, request: RequestBuilder) -> (Result<Answer, Error>, bool) {
        let timeout = self.timeout + Duration::from_secs(sending.file_bytes / SLOWEST_BYTES_PER_S);
        let mut response = match request.timeout(timeout).send().await {
            Ok(response) => response,
            Err(error) => {
                let (unsent, timed_out) = (error.is_connect() || error.is_builder(), error.is_timeout());
                // A download's URL is a credential.
                let reason = text::chain(&error.without_url());
                return (Err(if unsent { Error::Unreachable(reason) } else { Error::Unanswered(reason) }), timed_out);
            }
        };
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        match read_body(response, sending.max_answer_bytes).await {
            Ok(body) => (Ok(Answer { status, headers, body }), false),
            Err(BodyError::TooLarge(limit)) => (Err(Error::TooLarge(limit)), false),
            Err(BodyError::Interrupted { timed_out }) => {
                let reason = if timed_out { "it timed out part-way" } else { "it was cut off" };
                (Err(Error::Unanswered(reason.to_owned())), timed_out)
            }
        }
    }

    pub(super) fn note_pause(&self, party: &str, answer: &Answer) -> Option<u64> {
        let seconds = answer.retry_after_s()?;
        let until_ms = self.clock.now_ms() + seconds as i64 * SECOND_MS;
        let entry = self.paused_until_ms.entry_by_ref(party);
        entry.and_upsert_with(|earlier| earlier.map_or(until_ms, |earlier| earlier.into_value().max(until_ms)));
        Some(seconds)
    }

    async fn sit_out_pause(&self, party: &str) -> Result<(), Error> {
        match self.paused_until_ms.get(party).map_or(0, |until_ms| until_ms - self.clock.now_ms()) {
            ..=0 => {}
            left_ms @ 1..=LONGEST_PAUSE_MS => tokio::time::sleep(Duration::from_millis(left_ms as u64)).await,
            left_ms => return Err(Error::Throttled { retry_after_s: (left_ms as u64).div_ceil(SECOND_MS as u64) }),
        }
        Ok(())
    }

    /// Fetches a pre-authenticated URL that Microsoft gave us. It never gets a bearer.
    pub(super) async fn download(&self, sending: Sending<'_>, url: &str) -> Result<Bytes, Error> {
        let mut url = Url::parse(url);
        for _ in 0..=MAX_REDIRECTS {
            let Some(address) = url.ok().filter(|url| self.may_carry_secret(url) || is_protected(url)) else {
                return Err(Error::Malformed("a download URL is not https".to_owned()));
            };
            let answer = self.send(sending, |client| client.get(address.clone())).await?.accepted()?;
            match answer.redirect() {
                Some(location) => url = address.join(location),
                None if answer.status == 200 => return Ok(answer.body),
                None => return Err(Error::Malformed(format!("a download answered {}", answer.status))),
            }
        }
        Err(Error::Malformed("a download was redirected too often".to_owned()))
    }
}
