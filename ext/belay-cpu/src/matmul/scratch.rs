//! Each thread's space for packed operands. It is under a megabyte, and stays in that thread's cache between chunks.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use belay_core::Result;

use crate::access::Lines;

/// Tells jobs apart, since the same address may hold other values by the time of the next one.
#[derive(Clone, Copy, PartialEq)]
pub struct Owner(u64);

impl Owner {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// A block of `b`, by its address, rows and columns.
type Contents = Option<(*mut u8, usize, usize)>;

/// The space while one chunk has it.
pub struct Scratch {
    pub start: *mut u8,
    /// What is packed there.
    pub holds: Contents,
}

/// The space between chunks, and the job that had it last.
#[derive(Default)]
struct Kept(Lines, Option<Owner>, Contents);

thread_local!(static KEPT: Cell<Kept> = const { Cell::new(Kept(Lines::new(), None, None)) });

impl Scratch {
    /// Lends this thread's scratch, with space for `bytes`, which is the same for all of a job's chunks.
    pub fn with(owner: Owner, bytes: usize, body: impl FnOnce(&mut Self)) -> Result<()> {
        // A thread that is exiting has lost its own, and makes do with a new one.
        let Kept(mut lines, last_owner, holds) = KEPT.try_with(Cell::take).unwrap_or_default();
        // Another job may have packed its `a` there, even if it had no `b` to pack.
        let mut scratch = Self { start: lines.reserve(bytes)?, holds: holds.filter(|_| last_owner == Some(owner)) };
        body(&mut scratch);
        _ = KEPT.try_with(|kept| kept.set(Kept(lines, Some(owner), scratch.holds)));
        Ok(())
    }
}
