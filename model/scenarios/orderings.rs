//! Scenarios for loom: each place where one thread uses what another wrote without taking the graph's lock.

use std::sync::{Arc, Weak};

use belay_checker::atomic::{AtomicUsize, Ordering::Relaxed};
use belay_core::{Device, Job, Result};
use belay_engine::{self as engine, Limits, QueueSlot, Task, Work};

use crate::Scenario;
use crate::array::{Array, BYTES};
use crate::program::{Plan, Program, WHOLE};

pub const SCENARIOS: &[Scenario] = &[
    ("idle_array", idle_array),
    ("logged_write", logged_write),
    ("signal", signal),
    ("promise", promise),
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

/// Counts its output as an allocator does.
struct Allocation(Arc<Array>, Arc<AtomicUsize>);

impl Work for Allocation {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        engine::keep_promise(&*self.0, || Ok(self.1.fetch_add(BYTES, Relaxed)))?;
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}

/// Queues an allocation of a new array, which only its task keeps alive.
fn allocate(program: &Program, replaces: Option<QueueSlot>) -> (Weak<Array>, Arc<AtomicUsize>) {
    let (mut output, allocated) = (Array::new(&program.ledger), Arc::new(AtomicUsize::new(0)));
    output.is_allocated = false;
    let output = Arc::new(output);
    let (weak, accesses) = (Arc::downgrade(&output), [output.access(&WHOLE, true)].into_iter().collect());
    let task = Task::bookkeeping(accesses, Box::new(Allocation(output, allocated.clone())));
    engine::submit(Task { replaces, ..task }).unwrap();
    (weak, allocated)
}

/// As `check_room` in `belay-tensor`: at every moment an output counts as promised or as allocated, and only once.
fn promise() {
    let program = Program::new(1, Limits::default(), 0, 0);
    let (_, allocated) = allocate(&program, engine::reserve_slot(Device::Cpu, BYTES, true).ok());
    let fits = |room| engine::fits_with_promises(Device::Cpu, room, || allocated.load(Relaxed));
    assert!(!fits(BYTES - 1), "an output was neither promised nor allocated");
    assert!(fits(BYTES), "an output was counted twice");
    program.finish();
}

/// As `reclaim` in the binding, which must find the room that completed tasks have made.
fn release() {
    let program = Program::new(1, Limits::default(), 0, 0);
    let (output, _) = allocate(&program, None);
    if engine::when_drained().has_fired() {
        engine::await_releases();
        assert_eq!(output.strong_count(), 0, "a completed task still holds memory");
    }
    program.finish();
}
