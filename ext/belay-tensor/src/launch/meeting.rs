//! A launch that other processes take part in.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use belay_core::{Progress, Result, bail};
use belay_engine::{self as engine, Body, Collective, Lease, Task, trace};

use super::Launch;
use crate::{Array, Call, autograd};

/// What a meeting does. It wakes its waker before a pause if it has more to do at once.
pub struct Agenda {
    pub future: Pin<Box<dyn Future<Output = Result<()>> + Send>>,
    /// Whether it calls no driver or foreign library.
    pub suits_any_thread: bool,
    /// Earlier uses of these end before it begins, and later ones wait for it.
    pub fenced: Vec<Array>,
    /// The future sets this before anything is written to the output.
    pub is_writing: Arc<AtomicBool>,
}

impl Launch {
    /// The future has the inputs and the output to itself, as a kernel does. It must look for failed inputs itself.
    pub fn meet(self, call: &Call, agenda: Agenda) -> Result<()> {
        if call.is_recording() {
            return autograd::record_launch(call, self, Box::new(|launch| launch.meet(call, agenda)));
        }
        let Agenda { future, suits_any_thread, fenced, is_writing } = agenda;
        self.make_ready(call)?;
        let reads = self.inputs.iter().filter_map(|input| input.access(false));
        let writes = fenced.iter().chain([&self.output]).filter_map(|array| array.access(true));
        let (accesses, lease, process) = (reads.chain(writes).collect(), call.lease(), std::process::id());
        let (label, refusable) = (trace::is_on().then(|| self.label(&*lease)), !call.is_admitted());
        let meeting =
            Met { future, suits_any_thread, is_eager: Arc::default(), is_writing, process, launch: self, lease };
        let body = Body::Collective(Box::new(meeting));
        engine::submit(Task { accesses, body, cost: 1, is_op: true, refusable, replaces: None, label })?;
        call.admit();
        Ok(())
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Met {
    future: Pin<Box<dyn Future<Output = Result<()>> + Send>>,
    suits_any_thread: bool,
    is_eager: Arc<Flag>,
    is_writing: Arc<AtomicBool>,
    process: u32,
    launch: Launch,
    lease: Arc<dyn Lease>,
}

impl Collective for Met {
    fn suits_any_thread(&self) -> bool {
        self.suits_any_thread
    }

    fn poll(&mut self) -> Result<Progress> {
        if self.process != std::process::id() {
            bail!(Group, "a collective cannot go on in a forked child");
        }
        match self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.is_eager.clone()))) {
            Poll::Ready(outcome) => outcome.map(|()| Progress::Done),
            Poll::Pending if self.is_eager.0.swap(false, Relaxed) => Ok(Progress::Again),
            Poll::Pending => Ok(Progress::Later),
        }
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.launch.record(outcome, None, !self.is_writing.load(Relaxed), || self.lease.origin());
    }
}
