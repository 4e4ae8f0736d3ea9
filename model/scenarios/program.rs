//! A program that calls the engine as `belay-tensor` and the binding do, and runs each call serially beside it.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;
use std::task::Wake;

use belay_checker::thread::{self, Thread};
use belay_checker::{Mutex, MutexGuard, choose};
use belay_core::{ErrorKind, Region, Result, Scalar};
use belay_engine::{self as engine, Batch, Lease, Limits, Memory, Peek, Route, Signal, Task, Ticket, pins};

use crate::array::{Array, LENGTH, narrow};
use crate::bodies::{self, Kind};
use crate::gpu::Gpu;
use crate::lease::{self, Ledger};
use crate::op::{Cancellation, Op};

pub const WHOLE: Range<usize> = 0..LENGTH;
/// An array's object is its index, and a call's own is its number, which starts above those.
const FIRST_CALL: u64 = 100;

#[derive(Clone, Default)]
pub struct Plan {
    pub source: usize,
    pub target: usize,
    pub span: Range<usize>,
    pub kind: Kind,
    pub cost: u64,
    pub fails_from: Option<usize>,
    /// How many more arrays it allocates, and how many it keeps alive.
    pub ballast: [usize; 2],
    pub ticket: Option<Arc<Ticket>>,
    pub has_effect: bool,
}

impl Plan {
    pub fn new(source: usize, target: usize, span: Range<usize>) -> Self {
        Self { source, target, span, ..Self::default() }
    }
}

/// An op that has been queued.
#[derive(Clone)]
pub struct Receipt {
    pub call: u64,
    /// The calls that wrote what it reads.
    pub sources: Vec<u64>,
    pub cancellation: Cancellation,
}

pub struct Serial {
    next_call: u64,
    arrays: Vec<[u64; LENGTH]>,
}

pub struct Program {
    pub arrays: Vec<Arc<Array>>,
    pub ledger: Arc<Ledger>,
    /// Its lock is the GVL: calls take turns, and a wait lets go of it.
    serial: Mutex<Serial>,
}

impl Program {
    /// The host's arrays come first.
    pub fn new(threads: usize, limits: Limits, on_host: usize, on_gpu: usize) -> Arc<Self> {
        engine::configure(threads, limits);
        let (ledger, gpu) = (Arc::default(), Arc::new(Gpu::default()));
        if on_gpu > 0 {
            engine::open_streams(Gpu::DEVICE).unwrap();
        }
        let mut arrays: Vec<_> = (0..on_host + on_gpu).map(|_| Array::new(&ledger)).collect();
        arrays[on_host..].iter_mut().for_each(|array| array.gpu = Some(gpu.clone()));
        let serial = Serial { next_call: FIRST_CALL, arrays: vec![[0; LENGTH]; arrays.len()] }.into();
        Arc::new(Self { arrays: arrays.into_iter().map(Arc::new).collect(), ledger, serial })
    }

    /// Keeps all other calls out, as a collection or a fork does.
    pub fn take_turn(&self) -> MutexGuard<'_, Serial> {
        self.serial.lock()
    }

    /// Makes a call, waiting as often as the queue refuses it.
    fn call<T>(&self, attempt: impl Fn(u64, &mut [[u64; LENGTH]]) -> Result<T>) -> T {
        loop {
            let mut serial = self.take_turn();
            serial.next_call += 1;
            match attempt(serial.next_call, &mut serial.arrays) {
                Ok(value) => return value,
                Err(error) => assert_eq!(error.kind(), ErrorKind::Backlog),
            }
            let not_full = engine::when_not_full();
            drop(serial);
            wait(&not_full);
        }
    }

    fn op(&self, call: u64, plan: &Plan, serial: &[[u64; LENGTH]]) -> Op {
        Op {
            call,
            source: self.arrays[plan.source].clone(),
            target: self.arrays[plan.target].clone(),
            span: plan.span.clone(),
            serial: [serial[plan.source], serial[plan.target]],
            fails_from: plan.fails_from.unwrap_or(usize::MAX),
            chunks_run: 0.into(),
            cancellation: Arc::default(),
        }
    }

    pub fn submit(&self, plan: Plan) {
        self.queue(plan);
    }

    pub fn queue(&self, plan: Plan) -> Receipt {
        self.call(|call, serial| {
            let op = Arc::new(self.op(call, &plan, serial));
            let sources = serial[plan.source][plan.span.clone()].to_vec();
            let receipt = Receipt { call, sources, cancellation: op.cancellation.clone() };
            let mut accesses = vec![op.source.access(&plan.span, false), op.target.access(&plan.span, true)];
            for (is_allocated, count) in [false, true].into_iter().zip(plan.ballast) {
                let mut arrays: Vec<_> = (0..count).map(|_| Array::new(&self.ledger)).collect();
                arrays.iter_mut().for_each(|array| array.is_allocated = is_allocated);
                accesses.extend(arrays.into_iter().map(|array| Arc::new(array).access(&WHOLE, true)));
            }
            let lease = self.ledger.lease(call, &[plan.source as u64, plan.target as u64, call]);
            let (accesses, body) = (accesses.into(), bodies::body(op, plan.kind, lease.clone()));
            let Plan { cost, ticket, has_effect, .. } = plan.clone();
            let task = Task { cost, refusable: true, ticket, has_effect, ..Task::op(accesses, body) };
            engine::submit(task).inspect_err(|_| lease.end())?;
            let end = plan.fails_from.map_or(plan.span.end, |chunk| plan.span.start + chunk);
            serial[plan.target][plan.span.start..end].fill(call);
            Ok(receipt)
        })
    }

    /// Runs an op on the spot if nothing is in its way or it can catch up, and otherwise not at all.
    pub fn run_inline(&self, plan: Plan) {
        self.call(|call, serial| {
            let (op, region) = (self.op(call, &plan, serial), || Region::span(plan.span.start, plan.span.len()));
            let is_clear =
                |array: &Array, writes| array.gpu.is_none() && engine::is_clear(&array.resource, region, writes);
            let are_clear = || is_clear(&op.source, false) && is_clear(&op.target, true);
            if are_clear() || engine::catch_up(are_clear) {
                op.run()?;
                serial[plan.target][plan.span.clone()].fill(call);
            }
            Ok(())
        });
    }

    /// As `Array::write_element` in `belay-tensor`.
    pub fn write(&self, index: usize, at: usize) {
        let array = &self.arrays[index];
        self.call(|call, serial| {
            let made = OnceCell::new();
            let lease =
                || made.get_or_init(|| self.ledger.lease(call, &[index as u64, call])).clone() as Arc<dyn Lease>;
            let record = |batch: &mut Batch| batch.push_scalar(at, call as Scalar);
            // Asking for more words than it takes makes the batch grow.
            let (place, size) = ((Region::span(at, 1), LENGTH), ([2, 2, 40][choose(3)], 8));
            let is_free = array.device().is_cpu() && array.resource.is_idle();
            let route =
                if is_free { Ok(Route::Direct) } else { engine::route_write(array, place, size, lease, record) };
            // The tasks in its way may have ended while it made its lease.
            made.get().filter(|_| route != Ok(Route::Logged)).inspect(|unused| unused.end());
            if route? == Route::Direct {
                array.store(at, call);
            }
            serial[index][at] = call;
            Ok(())
        });
    }

    /// As `Array::peek` in `belay-tensor`.
    pub fn read(&self, index: usize, at: usize) {
        let (array, serial) = (&self.arrays[index], self.take_turn());
        let found = match engine::peek(&array.resource, at) {
            Peek::Logged(scalar) => narrow(scalar),
            Peek::InMemory if array.gpu.is_none() => array.words[at].get(),
            _ => return,
        };
        assert_eq!(found, serial.arrays[index][at], "not the serial order: a read");
    }

    /// Marks as Ruby's collector does, while the engine's threads go on.
    pub fn collect(&self) {
        let _turn = self.take_turn();
        let marked = lease::marked();
        let needed = self.ledger.needed();
        assert!(marked.is_superset(&needed), "a collection marked only {marked:?} of {needed:?}");
    }

    /// For when all work has been said to be done.
    pub fn check_arrays(&self) {
        let serial = self.take_turn();
        for (array, expected) in self.arrays.iter().zip(&serial.arrays) {
            assert_eq!(&array.words.each_ref().map(|word| word.get()), expected, "not the serial order: at the end");
        }
    }

    pub fn finish(&self) {
        wait(&engine::when_drained());
        self.check_arrays();
        assert_eq!(pins::count(), 0, "pins are left after the last op");
        assert!(self.ledger.needed().is_empty() && self.arrays.iter().all(|array| array.resource.is_idle()));
        assert_eq!((engine::pending_ops(), engine::argument_bytes(), engine::is_backlogged()), (0, 0, false));
    }
}

struct Waiter {
    thread: Thread,
    is_woken: Mutex<bool>,
}

impl Wake for Waiter {
    fn wake(self: Arc<Self>) {
        *self.is_woken.lock() = true;
        self.thread.unpark();
    }
}

/// As the binding's wait, but nothing makes up for a lost wake-up, as nothing would for a callback. A fiber never helps.
pub fn wait(signal: &Signal) {
    wait_after(signal, || {
        if choose(2) == 1 {
            engine::help(|| signal.has_fired());
        }
    });
}

/// A wait that leaves all the work to the engine's threads.
pub fn sleep_until(signal: &Signal) {
    wait_after(signal, || ());
}

fn wait_after(signal: &Signal, help: impl FnOnce()) {
    let waiter = Arc::new(Waiter { thread: thread::current(), is_woken: false.into() });
    let key = signal.subscribe(waiter.clone().into());
    help();
    while !*waiter.is_woken.lock() {
        thread::park();
    }
    assert!(signal.has_fired());
    signal.unsubscribe(key);
}
