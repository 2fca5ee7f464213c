//! A bound on the file bytes that calls hold in this process at once.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::lease::{LocalLease, LocalLeases};

const MEGABYTE: u64 = 1 << 20;
const TOTAL_MEGABYTES: u32 = 1_024;
/// A person handles one file of this size at a time, so that they cannot take all the room.
const LARGE_BYTES: u64 = 4 * MEGABYTE;

pub struct Memory {
    megabytes: Semaphore,
    turns: LocalLeases,
}

pub struct Reservation<'a> {
    _megabytes: Option<SemaphorePermit<'a>>,
    _turn: Option<LocalLease>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { megabytes: Semaphore::new(TOTAL_MEGABYTES as usize), turns: LocalLeases::default() }
    }
}

impl Memory {
    /// Waits for room before a file is fetched. A call must not hold two reservations at once.
    pub async fn reserve(&self, owner: &str, file_bytes: u64) -> Reservation<'_> {
        let turn = if file_bytes >= LARGE_BYTES { Some(self.turns.acquire(owner).await) } else { None };
        // Twice the size, for what comes back from the parser. A small file never queues behind a large one.
        let megabytes = (2 * (file_bytes / MEGABYTE)).min(TOTAL_MEGABYTES.into()) as u32;
        let permit = if megabytes > 0 { self.megabytes.acquire_many(megabytes).await.ok() } else { None };
        Reservation { _megabytes: permit, _turn: turn }
    }
}
