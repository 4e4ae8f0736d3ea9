//! A launch that other processes take part in.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use belay_core::{Progress, Result, bail};
use belay_engine::{self as engine, Body, Collective, Lease, Task, trace};

use super::{Operands, Propagation};
use crate::{Array, Call};

/// The future has the input and the output to itself, as a kernel does, but must look for a failed input. It wakes its
/// waker before a pause if it has more to do at once.
pub struct CollectiveOp {
    pub future: Pin<Box<dyn Future<Output = Result<()>> + Send>>,
    /// Whether it calls no driver or foreign library.
    pub suits_any_thread: bool,
    /// Earlier uses of these end before it begins, and later ones wait for it.
    pub fenced: Vec<Array>,
    /// The future sets this before anything is written to the output.
    pub is_writing: Arc<AtomicBool>,
}

pub fn queue_collective(call: &Call, mut op: CollectiveOp, input: Option<&Array>, output: &Array) -> Result<()> {
    let mut operands = Operands::new(input.into_iter().cloned().collect(), [output.clone()].into(), Propagation::Whole);
    let (mut accesses, lease) = (operands.declare(), call.lease());
    accesses.extend(op.fenced.drain(..).filter_map(|array| array.access(true)));
    let (label, refusable) = (trace::is_on().then(|| operands.label(None, &*lease)), !call.is_admitted());
    let body = Body::Collective(Box::new(Polled {
        op,
        is_eager: Arc::default(),
        process: std::process::id(),
        operands,
        lease,
    }));
    engine::submit(Task { refusable, label, has_effect: true, ..Task::op(accesses, body) }).map(|()| call.admit())
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Polled {
    op: CollectiveOp,
    is_eager: Arc<Flag>,
    process: u32,
    operands: Operands,
    lease: Arc<dyn Lease>,
}

impl Collective for Polled {
    fn suits_any_thread(&self) -> bool {
        self.op.suits_any_thread
    }

    fn poll(&mut self) -> Result<Progress> {
        if self.process != std::process::id() {
            bail!(Group, "a collective cannot go on in a forked child");
        }
        match self.op.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.is_eager.clone()))) {
            Poll::Ready(outcome) => outcome.map(|()| Progress::Done),
            Poll::Pending if self.is_eager.0.swap(false, Relaxed) => Ok(Progress::Again),
            Poll::Pending => Ok(Progress::Later),
        }
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.operands.succeed(),
            Err(error) => self.operands.fail(error, !self.op.is_writing.load(Relaxed), || self.lease.origin()),
        }
    }
}
