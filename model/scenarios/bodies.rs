//! An op as each kind of work that the engine takes.

use std::sync::Arc;

use belay_checker::choose;
use belay_core::{Job, LongChunk, LongPhase, Progress, Result, StreamKind};
use belay_engine::{Body, Collective, Work};

use crate::gpu::{Gpu, Launch};
use crate::lease::Record;
use crate::op::Op;

/// How an op on the host is run.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Chunks,
    /// Each chunk is a phase.
    Phases,
    Long,
    Collective,
}

pub fn body(op: Arc<Op>, kind: Kind, lease: Arc<Record>) -> Body {
    let (stream, gpu) = match (op.source.gpu.clone(), op.target.gpu.clone()) {
        (None, None) if kind == Kind::Collective => {
            return Body::Collective(Box::new(Polled { op, lease, is_public: choose(2) == 0 }));
        }
        (None, None) => return Body::Host(Box::new(Queued { op, kind, lease })),
        (None, Some(gpu)) => (StreamKind::Upload, gpu),
        (Some(gpu), None) => (StreamKind::Download, gpu),
        (Some(gpu), Some(_)) => (StreamKind::Compute, gpu),
    };
    let running = op.clone();
    let launch = Launch::new(gpu, move || running.run().unwrap(), move |outcome| op.complete(outcome, lease));
    Body::Gpu((Gpu::DEVICE, stream), Box::new(launch))
}

struct Queued {
    op: Arc<Op>,
    kind: Kind,
    lease: Arc<Record>,
}

impl Work for Queued {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        Ok(Some(Box::new(Running { op: self.op.clone(), kind: self.kind, first: 0, end: 0 })))
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        assert_eq!(Arc::strong_count(&self.op), 1, "call {} was completed while its job was alive", self.op.call);
        self.op.complete(outcome, self.lease);
    }
}

struct Running {
    op: Arc<Op>,
    kind: Kind,
    /// The current phase's elements.
    first: usize,
    end: usize,
}

impl Job for Running {
    fn next_phase(&mut self) -> Result<usize> {
        let most = if self.kind == Kind::Phases { self.end + 1 } else { usize::MAX };
        (self.first, self.end) = (self.end, most.min(self.op.span.len()));
        Ok(self.end - self.first)
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        self.op.run_chunk(self.first + chunk)
    }

    fn long_phase(&self) -> Option<LongPhase> {
        let op = self.op.clone();
        let equip = move |chunk| {
            let op = op.clone();
            Ok(Box::new(move || op.run_chunk(chunk)) as LongChunk)
        };
        (self.kind == Kind::Long).then(|| LongPhase { cost: 1, equip: Box::new(equip) })
    }
}

struct Polled {
    op: Arc<Op>,
    lease: Arc<Record>,
    is_public: bool,
}

impl Collective for Polled {
    fn suits_any_thread(&self) -> bool {
        self.is_public
    }

    fn poll(&mut self) -> Result<Progress> {
        match choose(4) {
            0 => Ok(Progress::Again),
            1 => Ok(Progress::Later),
            _ => self.op.run().map(|()| Progress::Done),
        }
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.op.complete(outcome, self.lease);
    }
}
