//! A started job, and the phase of it whose chunks are being run.

use std::sync::{Arc, PoisonError};

use belay_core::{Error, ErrorKind, Job, LongPhase, Result};

use crate::panics::guarded;
use crate::scope::{self, Ticket};
use crate::stealing::ChunkQueues;
use crate::sync::atomic::{AtomicUsize, Ordering::AcqRel};
use crate::sync::{Mutex, RwLock, current_core};
use crate::work::{TaskId, Work};

/// A task that has a job.
pub struct Started {
    pub task: TaskId,
    pub ticket: Option<Arc<Ticket>>,
    work: Mutex<Option<Box<dyn Work>>>,
    /// Never contended: it is read only while chunks are unfinished, and written only when none is.
    job: RwLock<Option<Box<dyn Job>>>,
    /// The error of the lowest chunk that had one, which is the same whichever threads ran.
    error: Mutex<Option<(usize, Error)>>,
}

/// What follows a phase.
pub enum Next {
    Chunks(usize, Option<LongPhase>),
    /// The job has been dropped, and the work is to be completed.
    End(Option<Box<dyn Work>>, Result<()>),
}

impl Started {
    pub fn new(task: TaskId, ticket: Option<Arc<Ticket>>, work: Box<dyn Work>, job: Box<dyn Job>) -> Arc<Self> {
        Arc::new(Self { task, ticket, work: Some(work).into(), job: RwLock::new(Some(job)), error: None.into() })
    }

    /// For the thread that started the job, or finished its last phase.
    pub fn advance(&self) -> Next {
        let mut job = self.job.write().unwrap_or_else(PoisonError::into_inner);
        let next = match self.error.lock().take() {
            Some((_, error)) => Err(error),
            None => guarded(|| job.as_mut().map_or(Ok(0), |job| job.next_phase())),
        };
        if let Ok(chunks @ 1..) = next {
            return Next::Chunks(chunks, job.as_ref().and_then(|job| job.long_phase()));
        }
        *job = None;
        drop(job);
        Next::End(self.work.lock().take(), next.map(drop))
    }
}

pub struct Phase {
    pub started: Arc<Started>,
    queues: ChunkQueues,
    unfinished: AtomicUsize,
}

impl Phase {
    pub fn new(started: &Arc<Started>, chunks: usize, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            started: started.clone(),
            queues: ChunkQueues::new(chunks, threads),
            unfinished: chunks.into(),
        })
    }

    pub fn is_all_claimed(&self) -> bool {
        self.queues.is_over()
    }

    /// Runs chunks until there are none or `stop` says so. Returns whether that finished the phase.
    pub fn run(&self, mut stop: impl FnMut() -> bool) -> bool {
        let (mut job, mut finished) = (None, 0);
        for chunk in self.queues.for_core(current_core().unwrap_or(0)) {
            let job = job.get_or_insert_with(|| self.started.job.read().unwrap_or_else(PoisonError::into_inner));
            finished += 1;
            let run = || job.as_ref().map_or(Ok(()), |job| job.run_chunk(chunk));
            if let Err(error) = scope::check(&self.started.ticket).and_then(|()| guarded(run)) {
                // A lower chunk's error would come first, so those still run.
                finished += self.queues.withdraw_from(if error.kind() == ErrorKind::Cancelled { 0 } else { chunk });
                self.note_error(chunk, error);
            }
            if stop() {
                break;
            }
        }
        drop(job);
        finished > 0 && self.finish(finished)
    }

    pub fn note_error(&self, chunk: usize, error: Error) {
        let mut first = self.started.error.lock();
        if first.as_ref().is_none_or(|(other, _)| chunk < *other) {
            *first = Some((chunk, error));
        }
    }

    /// Counts chunks that have run or been withdrawn. Returns whether they were the last.
    pub fn finish(&self, chunks: usize) -> bool {
        self.unfinished.fetch_sub(chunks, AcqRel) == chunks
    }
}
