//! Leases that order our own workers, and counters for rate limits.
//!
//! Nothing depends on a lease for correctness. If Redis fails, both fall back to this process alone.

mod local;
mod redis;

use std::{sync::Arc, time::Duration};

use ::redis::RedisError;
use tokio::time::{Instant, timeout_at};

pub use self::local::{LocalLease, LocalLeases};
use self::redis::{Redis, RedisLease};
use crate::base::{
    clock::{Clock, MINUTE_MS, SECOND_MS},
    config::RedisConfig,
};

#[derive(Debug, thiserror::Error)]
#[error("another call is still working on the same thing")]
pub struct Busy;

/// Held until dropped.
pub struct Lease {
    _shared: Option<RedisLease>,
    _local: LocalLease,
}

#[derive(Clone)]
pub struct Leases {
    local: Arc<LocalLeases>,
    counters: moka::sync::Cache<String, u64>,
    redis: Option<Redis>,
    clock: Clock,
}

impl Leases {
    pub async fn connect(config: Option<&RedisConfig>, clock: Clock) -> Result<Self, RedisError> {
        let redis = match config {
            Some(config) => Some(Redis::connect(config).await?),
            None => None,
        };
        let counters = moka::sync::Cache::builder().time_to_live(Duration::from_secs(120)).build();
        Ok(Self { local: Arc::default(), counters, redis, clock })
    }

    pub async fn acquire(&self, name: &str, patience: Duration) -> Result<Lease, Busy> {
        let deadline = Instant::now() + patience;
        let local = timeout_at(deadline, self.local.acquire(name)).await.map_err(|_| Busy)?;
        let shared = match &self.redis {
            Some(redis) => match redis.acquire(name, deadline).await {
                Ok(lease) => Some(lease.ok_or(Busy)?),
                Err(error) => without_redis(&error),
            },
            None => None,
        };
        Ok(Lease { _shared: shared, _local: local })
    }

    /// Counts one use in this minute. Past `per_minute`, fails with the seconds until the next; 0 is no limit.
    pub async fn admit(&self, name: &str, per_minute: u64) -> Result<(), u64> {
        if per_minute == 0 {
            return Ok(());
        }
        let now_ms = self.clock.now_ms();
        let counter = format!("{name}:{}", now_ms / MINUTE_MS);
        let shared = match &self.redis {
            Some(redis) => redis.increment(&counter).await.map_or_else(|error| without_redis(&error), Some),
            None => None,
        };
        let uses = shared.unwrap_or_else(|| {
            let entry = self.counters.entry(counter);
            entry.and_upsert_with(|uses| uses.map_or(1, |uses| uses.into_value() + 1)).into_value()
        });
        if uses <= per_minute { Ok(()) } else { Err((60 - now_ms % MINUTE_MS / SECOND_MS) as u64) }
    }
}

fn without_redis<T>(error: &RedisError) -> Option<T> {
    tracing::warn!(%error, "Redis failed; going on with this process's own leases and counters");
    None
}
