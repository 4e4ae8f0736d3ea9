//! Holding the queue still, so that a spec need not race real work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_core::{Progress, Result};
use belay_engine::{self as engine, Body, Collective, Task};
use parking_lot::Mutex;

use crate::{Array, Call};

/// One queued operation that keeps an array unready, uses no worker and changes no value. Dropping it opens it.
pub struct Latch(OpensAt);

#[derive(Clone, Default)]
struct OpensAt(Arc<Mutex<Option<Instant>>>);

impl Latch {
    pub fn new(call: &Call, array: &Array) -> Result<Self> {
        engine::open_collectives()?;
        array.start(call)?;
        let (opens_at, accesses) = (OpensAt::default(), array.access(true).into_iter().collect());
        let body = Body::Collective(Box::new(opens_at.clone()));
        engine::submit(Task::op(accesses, body))?;
        Ok(Self(opens_at))
    }

    pub fn open_after(&self, delay: Duration) {
        *self.0.0.lock() = Some(Instant::now() + delay);
    }
}

impl Drop for Latch {
    /// A time that has been set stands.
    fn drop(&mut self) {
        self.0.0.lock().get_or_insert_with(Instant::now);
    }
}

impl Collective for OpensAt {
    fn suits_any_thread(&self) -> bool {
        false
    }

    fn poll(&mut self) -> Result<Progress> {
        Ok(if self.0.lock().is_some_and(|at| at <= Instant::now()) { Progress::Done } else { Progress::Later })
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}
