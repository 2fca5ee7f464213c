//! Leases and counters shared between replicas. A lease has an owner, is renewed while held, and expires
//! if its process dies.

use std::time::Duration;

use redis::{
    Client, RedisResult, TlsCertificates,
    aio::{ConnectionManager, ConnectionManagerConfig},
};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout},
};

use crate::base::{config::RedisConfig, crypto};

const LEASE_MS: u64 = 15_000;
const RENEW_EVERY: Duration = Duration::from_millis(LEASE_MS / 3);
const POLL_EVERY: Duration = Duration::from_millis(25);
const TIMEOUT: Duration = Duration::from_secs(2);
const COUNTER_LIFETIME_S: i64 = 120;
/// An expiry of zero deletes the key, so this both renews and releases.
const EXPIRE_IF_OWNED: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('PEXPIRE', KEYS[1], ARGV[2]) end return 0";

#[derive(Clone)]
pub(super) struct Redis(ConnectionManager);

/// Dropping it wakes the task that renews the lease, which then releases it.
pub(super) struct RedisLease {
    _held: oneshot::Sender<()>,
}

impl Redis {
    pub(super) async fn connect(config: &RedisConfig) -> RedisResult<Self> {
        let client = match config.root_certificate.clone() {
            None => Client::open(config.url.expose())?,
            root_cert => Client::build_with_tls(config.url.expose(), TlsCertificates { client_tls: None, root_cert })?,
        };
        // Without retries a call falls back at once while Redis is down; the next call reconnects.
        let options = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        Ok(Self(ConnectionManager::new_with_config(client, options).await?))
    }

    /// `None` if someone else still holds the lease at the deadline.
    pub(super) async fn acquire(&self, name: &str, deadline: Instant) -> RedisResult<Option<RedisLease>> {
        let (key, owner) = (key_of("lease", name), crypto::random_token());
        let mut claim = redis::cmd("SET");
        claim.arg(&key).arg(&owner).arg("NX").arg("PX").arg(LEASE_MS);
        while !claim.query_async::<bool>(&mut self.0.clone()).await? {
            if Instant::now() >= deadline {
                return Ok(None);
            }
            sleep(POLL_EVERY).await;
        }
        let (held, mut dropped) = oneshot::channel();
        let redis = self.clone();
        tokio::spawn(async move {
            while timeout(RENEW_EVERY, &mut dropped).await.is_err() {
                redis.expire(&key, &owner, LEASE_MS).await;
            }
            redis.expire(&key, &owner, 0).await;
        });
        Ok(Some(RedisLease { _held: held }))
    }

    async fn expire(&self, key: &str, owner: &str, after_ms: u64) {
        let mut command = redis::cmd("EVAL");
        command.arg(EXPIRE_IF_OWNED).arg(1).arg(key).arg(owner).arg(after_ms);
        if let Err(error) = command.exec_async(&mut self.0.clone()).await {
            tracing::warn!(%error, "could not renew or release a lease; it will expire");
        }
    }

    pub(super) async fn increment(&self, name: &str) -> RedisResult<u64> {
        let key = key_of("count", name);
        let mut commands = redis::pipe();
        commands.atomic().incr(&key, 1).expire(&key, COUNTER_LIFETIME_S).ignore();
        let (uses,) = commands.query_async(&mut self.0.clone()).await?;
        Ok(uses)
    }
}

/// Names hold people's ids and addresses, which Redis has no need to see.
fn key_of(kind: &str, name: &str) -> String {
    format!("ms365-mcp:{kind}:{}", crypto::digest(name))
}
