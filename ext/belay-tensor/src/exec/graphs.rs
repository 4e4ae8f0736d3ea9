//! Many launches on a GPU as one task. Each passes on errors just as it would in a task of its own.
//!
//! They are recorded, and launched as one CUDA graph. That ends early where the host must hear from the GPU: before a
//! protected write whose inputs can fail. A launch that cannot be recorded, as when memory is short, is issued by itself.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_core::{Device, Progress, Result, StreamKind};
use belay_cuda::{Graph, Recording, Run};
use belay_engine::{Body, GpuTask, Lease, StreamId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::gpu::Launched;
use super::operands::Unchecked;
use super::waves::Launches;
use crate::storage::LazyRun;

/// Where a graph ends depends on what can fail at the time, so there could be very many.
const MOST_GRAPHS: usize = 256;
/// After this long, the stream's thread gets to complete other tasks, or to pause.
const TURN: Duration = Duration::from_millis(1);

/// The graphs of one sequence, which last from call to call.
pub struct Graphs {
    stream: StreamId,
    /// By their first launch and their number of launches.
    known: Mutex<FxHashMap<[usize; 2], Graph>>,
}

impl Graphs {
    pub fn new(device: Device) -> Self {
        Self { stream: (device, StreamKind::Compute), known: Mutex::default() }
    }

    /// The task must have declared all that the launches touch.
    pub(super) fn task(
        self: Arc<Self>,
        launches: impl Launches,
        lease: Arc<dyn Lease>,
        unchecked: Option<Arc<Unchecked>>,
    ) -> Body {
        let (stream, (issued, recorded, recording)) = (self.stream, Default::default());
        let task = GraphTask {
            graphs: self,
            completed: 0,
            issued,
            recorded,
            recording,
            current: None,
            unrecorded_until: 0,
            is_waiting: false,
            launches,
            _unchecked: unchecked,
            _lease: lease,
            run: LazyRun::new(stream),
        };
        Body::Gpu(stream, Box::new(task))
    }

    /// `None` if nothing has been enqueued.
    fn launch(&self, key: [usize; 2], recording: Recording, run: &Run) -> Option<Result<()>> {
        let mut known = self.known.lock();
        let has_room = known.len() < MOST_GRAPHS || known.contains_key(&key);
        has_room.then(|| recording.launch(run, known.entry(key).or_default()))?
    }
}

/// In order, its launches are completed, issued, recorded, current or yet to be made.
struct GraphTask<L> {
    graphs: Arc<Graphs>,
    completed: usize,
    issued: VecDeque<(Launched, Result<()>)>,
    recorded: Vec<Launched>,
    recording: Recording,
    current: Option<Launched>,
    /// The launches before this one are issued by themselves.
    unrecorded_until: usize,
    /// Whether it goes on only once all earlier tasks and launches are complete.
    is_waiting: bool,
    launches: L,
    _unchecked: Option<Arc<Unchecked>>,
    _lease: Arc<dyn Lease>,
    /// Last, so that whoever waits for memory hears of its end only when the arrays have been let go.
    run: LazyRun,
}

impl<L: Launches> GraphTask<L> {
    fn next(&self) -> usize {
        self.completed + self.issued.len() + self.recorded.len()
    }

    fn take_next(&mut self) -> Option<Launched> {
        let (at, count) = (self.next(), self.launches.count());
        self.current
            .take()
            .or_else(|| (at < count).then(|| Launched::new(self.graphs.stream, self.launches.launch(at))))
    }

    /// Takes one launch further. `is_settled` says that all before it are complete.
    fn advance(&mut self, is_settled: bool) -> Progress {
        let Some(mut launched) = self.take_next() else {
            return if self.flush() { Progress::Done } else { Progress::Again };
        };
        if !is_settled && launched.needs_outcomes() {
            self.is_waiting = self.flush();
        } else if self.next() < self.unrecorded_until {
            match launched.issue() {
                Ok(progress) if progress != Progress::Done => {
                    // It may be waiting for the memory of the earlier ones.
                    (self.current, self.is_waiting) = (Some(launched), true);
                    return progress;
                }
                outcome => self.issued.push_back((launched, outcome.map(drop))),
            }
        } else if launched.record(&mut self.recording) {
            self.recorded.push(launched);
            self.recording.is_full().then(|| self.flush());
        } else {
            self.unrecorded_until = self.next() + 1;
            self.flush();
        }
        Progress::Again
    }

    /// Launches what has been recorded. If the driver makes no graph of it, it goes back to issue those one by one, and
    /// returns false.
    fn flush(&mut self) -> bool {
        let (count, end, recording) = (self.recorded.len(), self.next(), std::mem::take(&mut self.recording));
        if count == 0 {
            return true;
        }
        let launch = |run: &mut Run| self.graphs.launch([end - count, count], recording, run);
        let Some(outcome) = self.run.get().ok().and_then(launch) else {
            self.recorded.clear();
            self.unrecorded_until = self.unrecorded_until.max(end);
            return false;
        };
        for mut launched in self.recorded.drain(..) {
            let outcome = launched.end_recorded(outcome.clone());
            self.issued.push_back((launched, outcome));
        }
        true
    }

    /// Completes the launches that the GPU has finished, and returns whether that is all. Earlier tasks must be complete.
    fn settle(&mut self) -> bool {
        while let Some((launched, outcome)) = self.issued.front_mut() {
            let outcome = match outcome.clone().and_then(|()| launched.is_done()) {
                Ok(false) => return false,
                outcome => outcome.map(drop),
            };
            let (launched, _) = self.issued.pop_front().expect("it was the first");
            self.complete_next(launched, outcome);
        }
        true
    }

    fn complete_next(&mut self, launched: Launched, outcome: Result<()>) {
        self.completed += 1;
        launched.complete(outcome, || self.launches.origin(self.completed - 1));
    }
}

impl<L: Launches> GpuTask for GraphTask<L> {
    fn needs_outcomes(&self) -> bool {
        self.is_waiting
    }

    fn issue(&mut self) -> Result<Progress> {
        if self.is_waiting && !self.settle() {
            return Ok(Progress::Later);
        }
        let (began, is_settled) = (Instant::now(), std::mem::take(&mut self.is_waiting));
        let mut progress = self.advance(is_settled);
        while progress == Progress::Again && !self.is_waiting && began.elapsed() < TURN {
            progress = self.advance(false);
        }
        if progress == Progress::Done {
            // Each launch finds a failure for itself.
            let _ = self.run.get().and_then(Run::end);
        }
        Ok(progress)
    }

    fn is_done(&mut self) -> Result<bool> {
        Ok(self.settle())
    }

    /// An error here is a cancellation or a panic, and ends all the launches that are left.
    fn complete(mut self: Box<Self>, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        self.recorded.clear();
        while let Some(launched) = self.issued.pop_front().map(|(it, _)| it).or_else(|| self.take_next()) {
            self.complete_next(launched, Err(error.clone()));
        }
    }
}
