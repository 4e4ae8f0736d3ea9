//! A record of which thread worked on what, and when.

use std::sync::Arc;

use crate::sync::atomic::{AtomicBool, Ordering::Relaxed};
use crate::sync::thread::{self, Thread};
use crate::sync::{Instant, Mutex, statics};

/// Spans beyond this many are only counted.
const MOST_SPANS: usize = 1 << 20;

statics! {
    static IS_ON: AtomicBool = AtomicBool::new(false);
    static TRACE: Mutex<Option<Trace>> = Mutex::new(None);
}

/// One run of one op, shared by all the spans of that run.
pub struct Label {
    pub name: String,
    pub origin: String,
    /// Of what it reads and writes.
    pub shapes: String,
}

pub struct Span {
    pub label: Arc<Label>,
    pub thread: Thread,
    pub began: Instant,
    pub ended: Instant,
}

pub struct Trace {
    pub began: Instant,
    pub spans: Vec<Span>,
    pub dropped: usize,
}

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Returns false if a trace is already being taken.
pub fn start() -> bool {
    TRACE.lock().get_or_insert_with(|| Trace { began: Instant::now(), spans: Vec::new(), dropped: 0 });
    !IS_ON.swap(true, Relaxed)
}

pub fn stop() -> Option<Trace> {
    IS_ON.store(false, Relaxed);
    TRACE.lock().take()
}

/// Notes that this thread has worked on something from `began` until now.
pub fn record(label: Arc<Label>, began: Instant) {
    let (thread, ended) = (thread::current(), Instant::now());
    match &mut *TRACE.lock() {
        Some(trace) if trace.spans.len() == MOST_SPANS => trace.dropped += 1,
        Some(trace) => trace.spans.push(Span { label, thread, began, ended }),
        None => {}
    }
}
