//! The engine against a model in which everything happens at once, on plain words instead of tensors.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use belay_core::{ErrorKind, Job, Region, Result, Scalar};
use belay_engine::{self as engine, Access, Batch, Lease, Limits, Memory, Peek, Resource, Route, Task, Work};

const LENGTH: usize = 64;

struct Words(Resource, Vec<AtomicU64>);

impl Words {
    fn new() -> Arc<Self> {
        Arc::new(Self(Resource::default(), (0..LENGTH).map(|_| AtomicU64::new(0)).collect()))
    }

    fn access(self: &Arc<Self>, span: &Range<usize>, writes: bool) -> Access {
        Access { memory: self.clone(), region: Region::span(span.start, span.len()), writes }
    }

    fn write(self: &Arc<Self>, offset: usize, word: u64) -> Result<()> {
        let (place, record) =
            ((Region::span(offset, 1), 8), move |batch: &mut Batch| batch.push_scalar(offset, word as Scalar));
        // The program may call the engine while it makes a lease, which would hang under the graph's lock.
        let lease = || -> Arc<dyn Lease> {
            engine::pending_ops();
            Arc::new(Nothing)
        };
        if engine::route_write(self, place, (2, 8), lease, record)? == Route::Direct {
            self.1[offset].store(word, Relaxed);
        }
        Ok(())
    }
}

impl engine::Reserve for Words {}

impl Memory for Words {
    fn resource(&self) -> &Resource {
        &self.0
    }

    fn bytes(&self) -> usize {
        LENGTH * 8
    }

    fn is_allocated(&self) -> bool {
        true
    }

    unsafe fn apply(&self, batch: &Batch) -> Result<()> {
        batch.writes().for_each(|write| {
            self.1[write.offset].store(u64::from_le_bytes(write.values.try_into().unwrap()), Relaxed)
        });
        Ok(())
    }
}

struct Nothing;

impl Lease for Nothing {
    fn operation(&self) -> &'static str {
        ""
    }

    fn origin(&self) -> String {
        String::new()
    }
}

/// One phase of `chunks` calls to a closure.
struct Chunks<F>(usize, F);

impl<F: Fn(usize) + Send + Sync> Job for Chunks<F> {
    fn next_phase(&mut self) -> Result<usize> {
        Ok(std::mem::take(&mut self.0))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        self.1(chunk);
        Ok(())
    }
}

type Outcome = Arc<Mutex<Option<Result<()>>>>;

struct Reporting(Option<Box<dyn Job>>, Outcome);

impl Work for Reporting {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        Ok(self.0.take())
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        *self.1.lock().unwrap() = Some(outcome);
    }
}

fn submit(accesses: Vec<Access>, chunks: usize, run: impl Fn(usize) + Send + Sync + 'static) -> Result<Outcome> {
    let outcome = Outcome::default();
    let work = Box::new(Reporting(Some(Box::new(Chunks(chunks, run))), outcome.clone()));
    engine::submit(Task {
        cost: chunks as u64,
        is_op: true,
        refusable: true,
        ..Task::bookkeeping(accesses.into(), work)
    })?;
    Ok(outcome)
}

/// Reads all of `words` until the flag that it returns is cleared.
fn hold(words: &Arc<Words>) -> Arc<AtomicBool> {
    let is_held = Arc::new(AtomicBool::new(true));
    let flag = is_held.clone();
    let wait = move |_| {
        while flag.load(Relaxed) {
            std::thread::sleep(std::time::Duration::from_micros(50))
        }
    };
    submit(vec![words.access(&(0..LENGTH), false)], 1, wait).unwrap();
    is_held
}

fn drain() {
    let drained = engine::when_drained();
    while !drained.has_fired() {
        engine::help(|| drained.has_fired());
    }
}

/// The engine is one to a process, and its submitters take turns.
fn engine_with(limits: Limits) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    engine::configure(4, limits);
    turn
}

#[test]
fn random_tasks_and_writes_give_the_serial_result() {
    let _turn = engine_with(Limits::default());
    for seed in 1..=200u64 {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let (arrays, mut model) = ([Words::new(), Words::new(), Words::new()], [[0u64; LENGTH]; 3]);
        let (is_held, released_at) = (hold(&arrays[0]), below(600));
        for step in 0..600 {
            is_held.store(step < released_at, Relaxed);
            let (to, at) = (below(3), below(LENGTH));
            match below(3) {
                0 => {
                    arrays[to].write(at, step as u64).unwrap();
                    model[to][at] = step as u64;
                }
                1 => match engine::peek(&arrays[to].0, at) {
                    Peek::InMemory => assert_eq!(arrays[to].1[at].load(Relaxed), model[to][at], "seed {seed}"),
                    Peek::Logged(word) => assert_eq!(word, model[to][at] as Scalar, "seed {seed}"),
                    Peek::Pending => {}
                },
                _ => {
                    let (from, count) = ((to + 1 + below(2)) % 3, 1 + below(8));
                    let [read, written] = [(); 2].map(|()| below(LENGTH - count)).map(|start| start..start + count);
                    (0..count)
                        .for_each(|k| model[to][written.start + k] = model[from][read.start + k].wrapping_mul(3) ^ 1);
                    let (source, target) = (arrays[from].clone(), arrays[to].clone());
                    let accesses = vec![source.access(&read, false), target.access(&written, true)];
                    let copy = move |k: usize| {
                        target.1[written.start + k]
                            .store(source.1[read.start + k].load(Relaxed).wrapping_mul(3) ^ 1, Relaxed)
                    };
                    submit(accesses, count, copy).unwrap();
                }
            }
        }
        is_held.store(false, Relaxed);
        drain();
        for (array, expected) in arrays.iter().zip(model) {
            assert!(array.1.iter().map(|word| word.load(Relaxed)).eq(expected), "seed {seed}");
            assert!(array.0.is_idle());
        }
        assert_eq!((engine::pending_ops(), engine::argument_bytes()), (0, 0));
    }
}

#[test]
fn a_panic_fails_its_own_task_only() {
    let _turn = engine_with(Limits::default());
    let words = Words::new();
    let broken = submit(vec![words.access(&(0..8), true)], 100, |chunk| assert_ne!(chunk, 7, "broken")).unwrap();
    let next = submit(vec![words.access(&(0..8), true)], 100, |_| ()).unwrap();
    drain();
    let error = broken.lock().unwrap().take().unwrap().unwrap_err();
    assert!(error.kind() == ErrorKind::Internal && error.message().contains("broken"), "{error}");
    assert_eq!(*next.lock().unwrap(), Some(Ok(())));
}

#[test]
fn a_full_log_refuses_writes_and_loses_none() {
    let _turn = engine_with(Limits { logged: 1 << 20, ..Limits::default() });
    let words = Words::new();
    let is_held = hold(&words);
    let refused = (1..1_000_000).find(|&word| words.write(5, word).is_err()).expect("the log is bounded");
    let (not_full, relief) = (engine::when_not_full(), engine::when_relieved());
    assert!(engine::is_backlogged() && !not_full.has_fired() && !relief.has_fired());
    is_held.store(false, Relaxed);
    drain();
    assert_eq!(words.1[5].load(Relaxed), refused - 1);
    assert!(!engine::is_backlogged() && engine::when_not_full().has_fired());
}
