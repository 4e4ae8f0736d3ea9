//! The shared-memory transport of one host: a ring buffer for each ordered pair of ranks, and the status of each.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use belay_core::{Result, bail};

use crate::link::{Link, Transport};
use crate::pause::pause;
use crate::segment::Segment;
use crate::span::Span;

/// What the rings into one rank take together, if that leaves each between the two bounds.
const INBOX_BYTES: usize = 4 << 20;
const RING_BYTES: (usize, usize) = (16 << 10, 1 << 20);
/// A ring is filled and emptied in this many pieces, so that both ends work at once. Long copies are the faster.
const PIECES: usize = 2;
const MAX_RANKS: usize = 256;
const REASON_BYTES: usize = 1000;
const PRESENT: u32 = 0;
const LEAVING: u32 = 1;
const GONE: u32 = 2;

#[repr(C, align(128))]
struct Counter(AtomicUsize);

#[repr(C, align(128))]
struct Status {
    state: AtomicU32,
    /// Where the rank last polled from.
    core: AtomicU32,
    length: AtomicUsize,
    /// Written only by whoever moves the state on from `PRESENT`.
    reason: [AtomicU8; REASON_BYTES],
}

pub struct Board {
    segment: Segment,
    size: usize,
    ring_bytes: usize,
}

impl Board {
    /// For processes that will be forked from this one.
    pub fn new(size: usize) -> Result<Self> {
        if !(1..=MAX_RANKS).contains(&size) {
            bail!(Argument, "a group can have 1 to {MAX_RANKS} ranks, not {size}");
        }
        let ring_bytes = (INBOX_BYTES / size).next_power_of_two().clamp(RING_BYTES.0, RING_BYTES.1);
        let bytes = (size + 1) * size_of::<Status>() + size * size * (size_of::<[Counter; 2]>() + ring_bytes);
        Ok(Self { segment: Segment::create(bytes)?, size, ring_bytes })
    }

    /// There is one for each rank, and a last one for the group as a whole.
    fn status(&self, at: usize) -> &Status {
        assert!(at <= self.size);
        // SAFETY: the segment begins with the statuses, and all zeros is a valid one.
        unsafe { &*self.segment.start().cast::<Status>().add(at) }
    }

    /// The bytes that have been written and read, and the ring buffer.
    fn ring(&self, from: usize, to: usize) -> (&[Counter; 2], *mut u8) {
        assert!(from < self.size && to < self.size);
        let (pair, start) = (from * self.size + to, self.segment.start());
        // SAFETY: each pair's counters follow the statuses, and each pair's bytes follow those.
        unsafe {
            let counters = start.cast::<Status>().add(self.size + 1).cast::<[Counter; 2]>();
            (&*counters.add(pair), counters.add(self.size * self.size).cast::<u8>().add(pair * self.ring_bytes))
        }
    }

    /// Whoever waits for this rank from now on fails for this reason, or for one that was given before. If it was
    /// killed, so does whoever waits for any other.
    pub fn note_departure(&self, rank: usize, reason: &str, was_killed: bool) {
        if self.status(rank).leave(reason) && was_killed {
            self.status(self.size).leave(reason);
        }
    }

    pub fn join(self: Arc<Self>, rank: usize) -> Link {
        assert!(rank < self.size);
        Link::new(rank, self.size, Transport::Shared(Endpoint { board: self, rank, process: std::process::id() }))
    }
}

impl Status {
    fn leave(&self, reason: &str) -> bool {
        let is_first = self.state.compare_exchange(PRESENT, LEAVING, Acquire, Relaxed).is_ok();
        if is_first {
            self.reason.iter().zip(reason.bytes()).for_each(|(slot, byte)| slot.store(byte, Relaxed));
            self.length.store(reason.len(), Release);
        }
        // Also for a later caller, in case the first was killed halfway.
        self.state.store(GONE, Release);
        is_first
    }

    fn has_left(&self) -> bool {
        self.state.load(Acquire) == GONE
    }

    fn reason(&self) -> String {
        let bytes = self.reason.iter().take(self.length.load(Acquire)).map(|byte| byte.load(Relaxed));
        match &bytes.collect::<Vec<_>>()[..] {
            [] => "a rank has ended".into(),
            reason => String::from_utf8_lossy(reason).into(),
        }
    }
}

/// One rank's end of the shared-memory transport.
pub(crate) struct Endpoint {
    board: Arc<Board>,
    rank: usize,
    process: u32,
}

impl Endpoint {
    pub fn leave(&self, reason: &str) {
        if self.process == std::process::id() {
            self.board.note_departure(self.rank, reason, false);
        }
    }

    /// # Safety
    /// As for `Link::exchange`.
    pub async unsafe fn exchange(&mut self, sends: &mut [Span], receives: &mut [Span]) -> Result<()> {
        let board = &*self.board;
        loop {
            let (mut has_progressed, mut is_done) = (false, true);
            for peer in (1..board.size).map(|step| (self.rank + step) % board.size) {
                // Looked at first, since all that a rank sent before it left can still be received.
                let gone =
                    [peer, self.rank, board.size].map(|at| board.status(at)).into_iter().find(|it| it.has_left());
                // SAFETY: the caller guarantees that the sends can be read and the receives written.
                let has_moved = unsafe { self.send(peer, &mut sends[peer]) | self.receive(peer, &mut receives[peer]) };
                let is_unfinished = sends[peer].bytes + receives[peer].bytes > 0;
                if let Some(status) = gone.filter(|_| is_unfinished && !has_moved) {
                    bail!(Group, "{}", status.reason());
                }
                has_progressed |= has_moved;
                is_done &= !is_unfinished;
            }
            if is_done {
                return Ok(());
            }
            if !has_progressed {
                self.avoid_sharing_a_core();
            }
            pause(has_progressed).await;
        }
    }

    /// A peer on this core cannot answer while this rank polls, and the scheduler is slow to separate threads that take
    /// turns. The higher of the two moves, if it can.
    fn avoid_sharing_a_core(&self) {
        let (core, own) = (belay_os::current_core().unwrap_or(0) as u32 + 1, &self.board.status(self.rank).core);
        if own.load(Relaxed) != core {
            own.store(core, Relaxed);
        }
        let taken = || (0..self.board.size).map(|rank| self.board.status(rank).core.load(Relaxed));
        let neighbour = taken().enumerate().position(|(rank, other)| other == core && rank != self.rank);
        let moves = || belay_os::move_away_from(taken().filter_map(|core| (core as usize).checked_sub(1)));
        if neighbour.is_some_and(|rank| rank > self.rank || !moves()) {
            std::thread::yield_now();
        }
    }

    /// Where in a ring the next piece lies, and how long it is.
    fn piece(&self, position: usize, available: usize, span: &Span) -> (usize, usize) {
        let (capacity, at) = (self.board.ring_bytes, position % self.board.ring_bytes);
        (at, span.bytes.min(available).min(capacity - at).min(capacity / PIECES))
    }

    /// # Safety
    /// The span can be read.
    unsafe fn send(&self, peer: usize, span: &mut Span) -> bool {
        let ([Counter(written), Counter(read)], ring) = self.board.ring(self.rank, peer);
        span.bytes > 0 && {
            let position = written.load(Relaxed);
            let free = self.board.ring_bytes.saturating_sub(position.wrapping_sub(read.load(Acquire)));
            let (at, bytes) = self.piece(position, free, span);
            if bytes > 0 {
                // SAFETY: the caller guarantees a readable span, and the peer has finished reading this part.
                unsafe { ring.add(at).copy_from_nonoverlapping(span.take(bytes).start, bytes) };
                written.store(position.wrapping_add(bytes), Release);
            }
            bytes > 0
        }
    }

    /// # Safety
    /// The span can be written.
    unsafe fn receive(&self, peer: usize, span: &mut Span) -> bool {
        let ([Counter(written), Counter(read)], ring) = self.board.ring(peer, self.rank);
        span.bytes > 0 && {
            let position = read.load(Relaxed);
            let (at, bytes) = self.piece(position, written.load(Acquire).wrapping_sub(position), span);
            if bytes > 0 {
                // SAFETY: the caller guarantees a writable span, and the peer has finished writing this part.
                unsafe { ring.add(at).copy_to_nonoverlapping(span.take(bytes).start, bytes) };
                read.store(position.wrapping_add(bytes), Release);
            }
            bytes > 0
        }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.leave(&format!("rank {} has ended", self.rank));
    }
}
