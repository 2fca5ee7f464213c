//! Named locks within this process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

pub type LocalLease = OwnedMutexGuard<()>;

#[derive(Default)]
pub struct LocalLeases(Mutex<HashMap<String, Weak<AsyncMutex<()>>>>);

impl LocalLeases {
    pub async fn acquire(&self, name: &str) -> LocalLease {
        self.lock_named(name).lock_owned().await
    }

    fn lock_named(&self, name: &str) -> Arc<AsyncMutex<()>> {
        let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lock) = locks.get(name).and_then(Weak::upgrade) {
            return lock;
        }
        // Forgetting unused names only when the map would grow keeps the cost constant on average.
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| lock.strong_count() > 0);
        }
        let lock = Arc::default();
        locks.insert(name.to_owned(), Arc::downgrade(&lock));
        lock
    }
}
