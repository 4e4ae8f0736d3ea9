//! Scenarios for loom: each place where one thread uses what another wrote without taking the graph's lock.

use std::sync::Arc;

use belay_core::{Job, Result};
use belay_engine::{self as engine, Limits, Task, Work};

use crate::Scenario;
use crate::array::{Array, BYTES};
use crate::program::{Plan, Program, WHOLE};

pub const SCENARIOS: &[Scenario] = &[
    ("idle_array", idle_array),
    ("logged_write", logged_write),
    ("signal", signal),
    ("reservation", reservation),
    ("release", release),
];

fn with_one_op() -> Arc<Program> {
    let program = Program::new(1, Limits::default(), 2, 0);
    program.submit(Plan::new(0, 1, 0..1));
    program
}

/// A call that finds an array idle touches it directly.
fn idle_array() {
    let program = with_one_op();
    program.read(1, 0);
    program.finish();
}

/// A write is stored directly or handed to a worker, and then read from the log or from memory.
fn logged_write() {
    let program = with_one_op();
    program.write(0, 0);
    program.read(0, 0);
    program.finish();
}

/// A thread that sees a signal has fired, without sleeping, sees the work behind it.
fn signal() {
    let program = with_one_op();
    if engine::when_drained().has_fired() {
        program.check_arrays();
    }
    program.finish();
}

/// Ends without allocating its output, as a task that fails does.
struct Abandon(Arc<Array>);

impl Work for Abandon {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        assert_eq!(self.0.reserved.get(), BYTES as u64, "an output was not reserved for its task");
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}

/// Queues a write to a new array.
fn queue_output(program: &Program) -> Arc<Array> {
    let mut output = Array::new(&program.ledger);
    output.is_allocated = false;
    let output = Arc::new(output);
    let accesses = [output.access(&WHOLE, true)].into_iter().collect();
    engine::submit(Task::bookkeeping(accesses, Box::new(Abandon(output.clone())))).unwrap();
    output
}

/// As `Storage::reserve` in `belay-tensor`, which takes an idle array's reservation to be its own to change.
fn reservation() {
    let program = Program::new(1, Limits::default(), 0, 0);
    let output = queue_output(&program);
    if output.resource.is_idle() {
        assert_eq!(output.reserved.get(), 0, "an idle array is still reserved");
    }
    program.finish();
}

/// As `reclaim` in the binding, which must find the memory that completed tasks have freed.
fn release() {
    let program = Program::new(1, Limits::default(), 0, 0);
    let output = Arc::downgrade(&queue_output(&program));
    if engine::when_drained().has_fired() {
        engine::await_releases();
        assert_eq!(output.strong_count(), 0, "a completed task still holds memory");
    }
    program.finish();
}
