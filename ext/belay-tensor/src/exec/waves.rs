//! Going through many launches on the CPU, a wave at a time. Each passes on errors just as it would in a task of its own.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::{Error, Job, Result};
use belay_engine::guarded;
use parking_lot::Mutex;

use super::Launch;

/// Up to this many nanoseconds, a launch is over before other threads could join in.
pub const UNSHARED_COST: u64 = 12_000;
/// Such launches are shared out if their wave has this much of them, in chunks of at least a quarter of that.
const SHARED_WAVE_COST: u64 = 24_000;
/// After so many nanoseconds on its own, a thread ends the phase, so that it can see to other things.
const PHASE_COST: u64 = 400_000;

pub trait Launches: Send + Sync + 'static {
    /// The launches in a wave do not depend on each other, and only the first can cost more than [`UNSHARED_COST`].
    fn wave_ends(&self) -> &[usize];

    fn count(&self) -> usize {
        self.wave_ends().last().copied().unwrap_or(0)
    }

    fn cost(&self, at: usize) -> u64;

    /// It has no long phase.
    fn launch(&self, at: usize) -> Launch;

    fn origin(&self, at: usize) -> String;

    /// Allocates all the arrays. Returns whether that worked, and none has an error to pass on.
    fn are_sound(&self) -> bool;

    /// Does what starting the launch would, unless it has more to do than run a kernel.
    ///
    /// # Safety
    /// The arrays have been found sound, and none of these elements has failed since. Otherwise as for
    /// `Launch::start_on_host`.
    unsafe fn start_directly(&self, at: usize, runs_inline: bool) -> Option<Result<Option<Box<dyn Job>>>>;
}

pub struct Waves<L> {
    launches: L,
    /// While this holds, no launch has errors to see to.
    is_sound: AtomicBool,
    /// How many have begun.
    begun: usize,
    /// The first launch of the current wave, while its chunks are being shared out.
    shared: Option<Shared>,
    /// The phase's first chunks: the small launches of the current wave.
    groups: Vec<Range<usize>>,
}

struct Shared {
    job: Box<dyn Job>,
    at: usize,
    /// Unless it was started directly.
    launch: Option<Launch>,
    /// That of its lowest chunk that had one. The engine is not told, since the later launches must still run.
    error: Mutex<Option<(usize, Error)>>,
}

impl<L: Launches> Waves<L> {
    /// # Safety
    /// From [`Waves::begin`] until it is dropped, nothing else writes what the launches read or touches what they write.
    pub unsafe fn new(launches: L) -> Self {
        Self { launches, is_sound: false.into(), begun: 0, shared: None, groups: Vec::new() }
    }

    pub fn begin(&mut self) {
        self.is_sound = self.launches.are_sound().into();
    }

    /// Runs all of it on this thread.
    pub fn run_here(&self) {
        (0..self.launches.count()).for_each(|at| _ = self.start(at, true));
    }

    /// Gives the launch's job, or else it is over.
    fn start(&self, at: usize, runs_inline: bool) -> Option<Shared> {
        let mut launch = None;
        // SAFETY: the caller of `new` guarantees the elements, which no other launch of the wave is using.
        let started = guarded(|| unsafe {
            let direct = self.is_sound.load(Relaxed).then(|| self.launches.start_directly(at, runs_inline));
            direct.flatten().unwrap_or_else(|| launch.insert(self.launches.launch(at)).start_on_host(runs_inline))
        });
        match started {
            Ok(Some(job)) => return Some(Shared { job, at, launch, error: None.into() }),
            outcome => self.finish(at, launch, outcome.map(drop)),
        }
        None
    }

    #[inline]
    fn finish(&self, at: usize, launch: Option<Launch>, outcome: Result<()>) {
        if outcome.is_err() {
            self.is_sound.store(false, Relaxed);
        } else if launch.is_none() {
            return;
        }
        let launch = launch.unwrap_or_else(|| {
            let mut launch = self.launches.launch(at);
            launch.operands.has_begun = true;
            launch
        });
        launch.finish_on_host(outcome, || self.launches.origin(at));
    }

    fn finish_shared(&mut self, outcome: Result<()>) {
        if let Some(Shared { job, at, launch, .. }) = self.shared.take() {
            drop(job);
            self.finish(at, launch, outcome);
        }
    }

    /// The chunks in the shared launch's next phase, or 0 if it has ended.
    fn advance_shared(&mut self) -> usize {
        let Some(Shared { job, error, .. }) = &mut self.shared else { return 0 };
        match error.get_mut().take().map_or_else(|| guarded(|| job.next_phase()), |(_, error)| Err(error)) {
            Ok(chunks @ 1..) => return chunks,
            outcome => self.finish_shared(outcome.map(drop)),
        }
        0
    }

    pub fn next_phase(&mut self) -> usize {
        self.groups.clear();
        let (mut chunks, mut spent) = (self.advance_shared(), 0);
        while chunks == 0 {
            let ends = self.launches.wave_ends();
            let Some(&end) = ends.get(self.begun) else { return 0 };
            if spent >= PHASE_COST {
                return 1;
            }
            let mut small = self.begun.checked_sub(1).map_or(0, |before| ends[before])..end;
            self.begun += 1;
            if self.launches.cost(small.start) > UNSHARED_COST {
                self.shared = self.start(small.start, false);
                (chunks, small.start) = (self.advance_shared(), small.start + 1);
            }
            let cost: u64 = small.clone().map(|at| self.launches.cost(at)).sum();
            if chunks > 0 || cost >= SHARED_WAVE_COST {
                self.group(small);
                chunks += self.groups.len();
            } else {
                small.for_each(|at| _ = self.start(at, true));
                spent += cost;
            }
        }
        chunks
    }

    fn group(&mut self, launches: Range<usize>) {
        let (mut start, mut cost) = (launches.start, 0);
        for at in launches.clone() {
            cost += self.launches.cost(at);
            if cost >= SHARED_WAVE_COST / 4 || at + 1 == launches.end {
                self.groups.push(start..at + 1);
                (start, cost) = (at + 1, 0);
            }
        }
    }

    pub fn run_chunk(&self, chunk: usize) {
        if let Some(group) = self.groups.get(chunk) {
            return group.clone().for_each(|at| _ = self.start(at, true));
        }
        let (Some(shared), chunk) = (&self.shared, chunk - self.groups.len()) else { return };
        if let Err(error) = guarded(|| shared.job.run_chunk(chunk)) {
            let mut known = shared.error.lock();
            if known.as_ref().is_none_or(|(other, _)| chunk < *other) {
                *known = Some((chunk, error));
            }
        }
    }

    /// Ends all the launches that may not have ended, for a task that has been cancelled.
    pub fn abandon(mut self, error: &Error) {
        self.finish_shared(Err(error.clone()));
        let ends = self.launches.wave_ends();
        let later = self.begun.checked_sub(1).map_or(0, |before| ends[before])..self.launches.count();
        for at in self.groups.iter().cloned().flatten().chain(later) {
            self.finish(at, Some(self.launches.launch(at)), Err(error.clone()));
        }
    }
}
