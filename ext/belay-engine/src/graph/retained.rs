//! Memory that is kept for later outside the graph, and counts towards the backlog.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::signal::Signal;

/// No one item counts for more than this part of the limit, so one huge save is no backlog.
const LARGEST_SHARE: usize = 6;
/// Items are small, so this many are allowed however low the limit on ops is.
const ITEMS_ALWAYS_ALLOWED: usize = 1 << 16;

/// Each has a limit of its own, so that none waits for another.
#[derive(Clone, Copy)]
pub enum RetainedBy {
    Saves,
    Callbacks,
    /// Results on their way from a callback to a reactor.
    Deliveries,
}

/// What one kind of holder keeps.
#[derive(Default)]
pub struct Retained {
    items: usize,
    bytes: usize,
    /// For each piece of memory, how many items keep it and what it counts for.
    pieces: FxHashMap<usize, (usize, usize)>,
    pub release: Option<Arc<Signal>>,
}

impl Retained {
    pub fn add(&mut self, piece: usize, bytes: usize, most_bytes: usize) {
        let (items, share) = self.pieces.entry(piece).or_insert((0, bytes.min(most_bytes.div_ceil(LARGEST_SHARE))));
        self.bytes += if *items == 0 { *share } else { 0 };
        *items += 1;
        self.items += 1;
    }

    pub fn remove(&mut self, piece: usize) {
        let (items, share) = self.pieces.get_mut(&piece).expect("it was added");
        *items -= 1;
        self.items -= 1;
        if *items == 0 {
            self.bytes -= *share;
            self.pieces.remove(&piece);
        }
    }

    pub fn item_load(&self, most_ops: usize) -> f64 {
        self.items as f64 / most_ops.max(ITEMS_ALWAYS_ALLOWED) as f64
    }

    pub fn byte_load(&self, most_bytes: usize) -> f64 {
        self.bytes as f64 / most_bytes as f64
    }
}
