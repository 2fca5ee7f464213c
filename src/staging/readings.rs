//! Files already converted to text, so that paging through one converts it once.

use std::{sync::Arc, time::Duration};

use office::{ReadOptions, Reading};

const MAX_BYTES: u64 = 64 << 20;
const FORGET_UNUSED_AFTER: Duration = Duration::from_secs(600);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReadingKey {
    pub owner: String,
    /// Changes whenever the file's bytes or name do.
    pub content: String,
    pub options: ReadOptions,
}

pub struct Readings(moka::sync::Cache<ReadingKey, Arc<Reading>>);

impl Default for Readings {
    fn default() -> Self {
        let weigh = |key: &ReadingKey, reading: &Arc<Reading>| {
            let asked = [&key.options.find, &key.options.range].into_iter().flatten().map(String::len).sum::<usize>();
            u32::try_from(reading.text.len() + asked + 512).unwrap_or(u32::MAX)
        };
        Self(
            moka::sync::Cache::builder()
                .weigher(weigh)
                .max_capacity(MAX_BYTES)
                .time_to_idle(FORGET_UNUSED_AFTER)
                .build(),
        )
    }
}

impl Readings {
    pub async fn get_or_read<E>(
        &self,
        key: ReadingKey,
        read: impl Future<Output = Result<Reading, E>>,
    ) -> Result<Arc<Reading>, E> {
        if let Some(reading) = self.0.get(&key) {
            return Ok(reading);
        }
        let reading = Arc::new(read.await?);
        self.0.insert(key, reading.clone());
        Ok(reading)
    }
}
