//! What belongs to the current fiber: its default device, whether it records, and its `Belay.cancellable` block.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use belay_core::{Device, Error};
use belay_tensor::cuda;
use belay_tensor::engine::{Scope, ScopeId};
use magnus::Ruby;
use magnus::value::LazyId;
use parking_lot::Mutex;

use crate::ruby::{self, Gvl, Result, Value};

/// The variable in which `Belay.with_device` keeps an index.
static DEVICE: LazyId = LazyId::new("belay_device");
/// The variable that is true in `Belay.record`, false in `Belay.pause` and nil outside both.
static MODE: LazyId = LazyId::new("belay_recording");
/// How many fibers have a mode. While none has, no call looks for its own.
static WITH_MODE: AtomicUsize = AtomicUsize::new(0);
/// The variable that has the number of the innermost block.
static BLOCK: LazyId = LazyId::new("belay_cancellable");
/// The blocks that are running, in all fibers. While there is none, no call looks for its own.
static BLOCKS: Mutex<BTreeMap<u64, Block>> = Mutex::new(BTreeMap::new());
static BLOCK_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Interning makes objects, which the readers below may not.
pub fn init(ruby: &Ruby) {
    LazyId::force(&DEVICE, ruby);
    LazyId::force(&MODE, ruby);
    LazyId::force(&BLOCK, ruby);
}

#[inline]
pub fn default_device(gvl: Gvl) -> Device {
    if !cuda::is_in_use() {
        return Device::Cpu;
    }
    let index = gvl.fiber_local(&DEVICE).as_fixnum();
    index.and_then(|index| Device::from_index(index as usize)).unwrap_or_default()
}

#[inline]
pub fn recording_mode(gvl: Gvl) -> Option<bool> {
    if WITH_MODE.load(Relaxed) == 0 { None } else { gvl.fiber_local(&MODE).as_bool() }
}

#[inline]
pub fn is_recording(gvl: Gvl) -> bool {
    recording_mode(gvl) == Some(true)
}

pub fn set_recording_mode(new: Value) -> Result<Value> {
    let old = recording_mode(new.gvl());
    new.gvl().set_fiber_local(&MODE, new)?;
    let count = WITH_MODE.load(Relaxed) + usize::from(new.as_bool().is_some());
    WITH_MODE.store(count.saturating_sub(usize::from(old.is_some())), Relaxed);
    Ok(new)
}

/// A block of `Belay.cancellable` that is running.
pub struct Block {
    pub scope: Arc<Scope>,
    /// The scope that new arrays count as made in.
    pub made_in: ScopeId,
    /// The earliest of its own and those of the blocks around it, with the error to raise then.
    pub timeout: Option<(Instant, Error)>,
}

/// Makes no Ruby object.
#[inline]
pub fn with_block<T>(body: impl FnOnce(&mut Block) -> T) -> Option<T> {
    if BLOCK_COUNT.load(Relaxed) == 0 {
        return None;
    }
    let number = ruby::fiber_local_fixnum(&BLOCK)? as u64;
    BLOCKS.lock().get_mut(&number).map(body)
}

#[inline]
pub fn scope_id() -> Option<ScopeId> {
    with_block(|block| block.made_in)
}

/// Raises if the fiber's block has run out of time.
#[inline]
pub fn check_timeout() -> Result<()> {
    let passed =
        |block: &mut Block| block.timeout.as_ref().filter(|(at, _)| *at <= Instant::now()).map(|it| it.1.clone());
    with_block(passed).flatten().map_or(Ok(()), |error| Err(error.into()))
}

/// For a step that must not be left half done, or that the program has not asked for.
pub fn without_timeout<T>(body: impl FnOnce() -> T) -> T {
    replacing(|block| &mut block.timeout, None, body)
}

/// For arrays that something older than the block will keep, and that must not be cancelled with it.
pub fn making_in<T>(scope: ScopeId, body: impl FnOnce() -> T) -> T {
    replacing(|block| &mut block.made_in, scope, body)
}

fn replacing<F, T>(field: fn(&mut Block) -> &mut F, value: F, body: impl FnOnce() -> T) -> T {
    let before = with_block(|block| std::mem::replace(field(block), value));
    let outcome = body();
    before.and_then(|before| with_block(|block| *field(block) = before));
    outcome
}

/// A child may never leave the block that it was forked in.
pub fn forget_after_fork() {
    BLOCKS.lock().values_mut().for_each(|block| block.timeout = None);
}

/// Runs `body` with this as the fiber's innermost block.
pub fn within<T>(gvl: Gvl, block: Block, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (number, outer) = (block.scope.id.number, gvl.fiber_local(&BLOCK));
    gvl.set_fiber_local(&BLOCK, gvl.value(number))?;
    BLOCKS.lock().insert(number, block);
    BLOCK_COUNT.fetch_add(1, Relaxed);
    let outcome = body();
    BLOCK_COUNT.fetch_sub(1, Relaxed);
    BLOCKS.lock().remove(&number);
    gvl.set_fiber_local(&BLOCK, outer).and(outcome)
}
