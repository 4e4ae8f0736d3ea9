//! Each thread's room for packed operands. It is under a megabyte, and stays in that thread's cache between chunks.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use belay_core::{Result, error};

pub const CACHE_LINE: usize = 64;

/// Tells jobs apart, since the same address may hold other values by the time of the next one.
#[derive(Clone, Copy, PartialEq)]
pub struct Owner(u64);

impl Owner {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "reached through pointers")] MaybeUninit<[u8; CACHE_LINE]>);

#[derive(Default)]
pub struct Scratch {
    lines: Vec<Line>,
    /// The block of `b` that is packed here: its job, address, rows and columns.
    pub holds: Option<(Owner, *mut u8, usize, usize)>,
}

thread_local!(static SCRATCH: Cell<Scratch> = const { Cell::new(Scratch { lines: Vec::new(), holds: None }) });

impl Scratch {
    /// Lends this thread's scratch, with room for `bytes`.
    pub fn with(bytes: usize, body: impl FnOnce(&mut Self)) -> Result<()> {
        // A thread that is exiting has lost its own, and makes do with a new one.
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        let lines = bytes.div_ceil(CACHE_LINE);
        if scratch.lines.capacity() < lines {
            scratch = Self::default();
            let refused = |_| error!(OutOfMemory, "the system refused to allocate {bytes} bytes for matmul");
            scratch.lines.try_reserve_exact(lines).map_err(refused)?;
        }
        body(&mut scratch);
        _ = SCRATCH.try_with(|slot| slot.set(scratch));
        Ok(())
    }

    pub fn start(&mut self) -> *mut u8 {
        self.lines.as_mut_ptr().cast()
    }
}
