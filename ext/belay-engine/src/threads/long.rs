//! Threads for the chunks that cannot be made short, such as a library's factorisation of a large matrix.
//!
//! They take no worker's place and no waiting thread runs their chunks, so other work and interrupts go on. A pause
//! does not wait for them either: a forked child runs again the chunks that were under way.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use belay_core::{ErrorKind, LongChunk, LongPhase};
use slab::Slab;

use super::runner::Slice;
use crate::graph::graph;
use crate::panics::guarded;
use crate::pause::Active;
use crate::phase::Phase;
use crate::scope;
use crate::spawn::spawn;
use crate::sync::thread::{self, Thread};
use crate::sync::{Mutex, statics, yield_to_callers};
use crate::trace::Label;

/// A chunk does not wait for those that cost this many times as much.
const MUCH_COSTLIER: u64 = 16;

statics! {
    /// Locked only by threads that a pause waits for or takes turns with.
    static POOL: Mutex<LongPool> =
        Mutex::new(LongPool { offers: VecDeque::new(), running: Slab::new(), threads: 0, idle: Vec::new() });
}

/// A phase with chunks that have not started.
struct PendingPhase {
    phase: Arc<Phase>,
    long: LongPhase,
    chunks: Range<usize>,
    label: Option<Arc<Label>>,
}

struct Running {
    phase: Arc<Phase>,
    index: usize,
    cost: u64,
    label: Option<Arc<Label>>,
    /// Owned here and not by its thread, so that a forked child can run it and free its memory.
    chunk: LongChunk,
    has_thread: bool,
}

struct LongPool {
    offers: VecDeque<PendingPhase>,
    running: Slab<Running>,
    threads: usize,
    idle: Vec<Thread>,
}

impl LongPool {
    fn has_capacity_for(&self, offer: &PendingPhase, limit: usize) -> bool {
        let rivals = self.running.iter().filter(|(_, other)| other.cost / MUCH_COSTLIER <= offer.long.cost);
        rivals.count() < limit || scope::is_cancelled(&offer.phase.started.ticket)
    }

    fn orphan(&self) -> Option<usize> {
        self.running.iter().find(|(_, running)| !running.has_thread).map(|(key, _)| key)
    }

    /// Puts one more thread to work if there is a chunk for it. That one wakes the next.
    fn wake_if_needed(&mut self, limit: usize) {
        let has_chunk =
            || self.orphan().is_some() || self.offers.iter().any(|offer| self.has_capacity_for(offer, limit));
        // A thread that is neither idle nor running a chunk is on its way to look for one.
        let busy = self.running.iter().filter(|(_, running)| running.has_thread).count();
        if self.idle.len() + busy == self.threads && has_chunk() {
            match self.idle.pop() {
                Some(thread) => thread.unpark(),
                None => self.threads += spawn("belay-long", serve).is_ok() as usize,
            }
        }
    }

    /// Prepares a chunk of the first offer that has capacity, and sends that offer to the back.
    fn admit(&mut self, limit: usize) -> Option<usize> {
        let mut placed = self.offers.iter().enumerate().filter(|(_, offer)| self.has_capacity_for(offer, limit));
        let equip = |offer: &PendingPhase| {
            scope::check(&offer.phase.started.ticket).and_then(|()| guarded(|| (offer.long.equip)(offer.chunks.start)))
        };
        let (at, chunk) = placed.find_map(|(at, offer)| match equip(offer) {
            Ok(chunk) => Some((at, chunk)),
            // There may be memory for it once another has ended.
            Err(error) if !self.running.is_empty() && error.kind() != ErrorKind::Cancelled => None,
            Err(error) => Some((at, Box::new(move || Err(error.clone())) as LongChunk)),
        })?;
        let mut offer = self.offers.remove(at)?;
        let (phase, index, label) = (offer.phase.clone(), offer.chunks.next()?, offer.label.clone());
        let key = self.running.insert(Running { phase, index, cost: offer.long.cost, label, chunk, has_thread: false });
        if !offer.chunks.is_empty() {
            self.offers.push_back(offer);
        }
        Some(key)
    }

    /// The key of a chunk for this thread, which counts as idle if there is none.
    fn claim(&mut self, limit: usize) -> Option<usize> {
        let this = thread::current();
        self.idle.retain(|thread| thread.id() != this.id());
        let Some(key) = self.orphan().or_else(|| self.admit(limit)) else {
            self.idle.push(this);
            return None;
        };
        self.running[key].has_thread = true;
        self.wake_if_needed(limit);
        Some(key)
    }

    /// Takes back the chunks of a phase that have not started, and returns how many there were.
    fn withdraw(&mut self, phase: &Arc<Phase>) -> usize {
        let at = self.offers.iter().position(|offer| Arc::ptr_eq(&offer.phase, phase));
        at.and_then(|at| self.offers.remove(at)).map_or(0, |offer| offer.chunks.len())
    }
}

/// Queues all of a phase's chunks. Returns false, having queued none, if the system will not start a thread for them.
pub fn offer(phase: Arc<Phase>, long: LongPhase, chunks: usize, label: Option<Arc<Label>>) -> bool {
    let limit = graph().workers.limit();
    let mut pool = POOL.lock();
    pool.offers.push_back(PendingPhase { phase, long, chunks: 0..chunks, label });
    pool.wake_if_needed(limit);
    if pool.threads == 0 {
        pool.offers.pop_back();
    }
    pool.threads > 0
}

fn serve(mut active: Active) {
    yield_to_callers();
    loop {
        let limit = graph().workers.limit();
        let mut pool = POOL.lock();
        let Some(key) = pool.claim(limit) else {
            drop((pool, active));
            thread::park();
            active = Active::enter();
            continue;
        };
        let (chunk, slice) = (&raw const *pool.running[key].chunk, Slice::begin(pool.running[key].label.clone()));
        drop((pool, active));
        #[expect(unsafe_code)]
        // SAFETY: the chunk is boxed, and only this thread takes it from the pool.
        let outcome = guarded(unsafe { &*chunk });
        active = Active::enter();
        let mut pool = POOL.lock();
        let Running { phase, index, chunk, .. } = pool.running.remove(key);
        let withdrawn = if outcome.is_err() { pool.withdraw(&phase) } else { 0 };
        drop((chunk, pool));
        if let Err(error) = outcome {
            phase.note_error(index, error);
        }
        slice.finish_long(&phase, 1 + withdrawn);
    }
}

/// For a forked child, which has none of the threads.
pub fn forget_threads() {
    let mut pool = POOL.lock();
    pool.running.iter_mut().for_each(|(_, running)| running.has_thread = false);
    pool.idle.clear();
    pool.threads = 0;
}

/// Starts on the chunks that a forked child inherited, or that have been cancelled.
pub fn resume() {
    let limit = graph().workers.limit();
    POOL.lock().wake_if_needed(limit);
}
