//! Keeping the old values for the snapshots of a storage that is about to change.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use belay_core::{Layout, Region, Result, bail};
use belay_engine::{self as engine, Memory, Task};

use crate::storage::{Holder, Ownership, Snapshot, Storage, Uninit};
use crate::{Array, Call, exec, lazy};

/// Readies a storage for a write to `region`: it is materialized if it was lazy, and its snapshots move away.
#[inline]
pub fn preserve(call: &Call, storage: &Arc<Storage>, region: impl FnOnce() -> Region) -> Result<()> {
    lazy::materialize(call, storage)?;
    if storage.ownership == Ownership::Mapped {
        bail!(Frozen, "can't modify an array that is mapped from a file");
    }
    if storage.snapshots.exist() { move_snapshots(call, storage, region()) } else { Ok(()) }
}

/// All that still read the storage, if any may read from `region`. Some may have moved in a call that was then refused.
fn snapshots_of(storage: &Arc<Storage>, region: &Region) -> Option<Vec<Arc<Snapshot>>> {
    let mut snapshots = storage.snapshots.all_if_overlapping(region)?;
    snapshots.retain(|snapshot| Arc::ptr_eq(&snapshot.view.lock().storage, storage));
    Some(snapshots)
}

fn move_snapshots(call: &Call, storage: &Arc<Storage>, region: Region) -> Result<()> {
    let registry = lazy::lock();
    let Some(snapshots) = snapshots_of(storage, &region) else { return Ok(()) };
    // The tape can keep a small part for long, so it never shares a larger copy.
    let (saved, snapshots): (Vec<_>, _) = snapshots.into_iter().partition(|it| matches!(it.holder, Holder::Tape));
    copy_each(call, &saved)?;
    if snapshots.iter().any(|snapshot| matches!(snapshot.holder, Holder::Export)) {
        return relocate(call, storage, &snapshots, true).map(drop);
    }
    let layouts: HashSet<_> = snapshots.iter().map(|snapshot| snapshot.view.lock().layout.clone()).collect();
    let span = layouts.iter().fold(Region::EMPTY, |all, layout| all.union(&Region::of(layout), 1)).bounds();
    let separately: usize = layouts.iter().map(|layout| layout.normalized().size()).sum();

    // Most lazy readers are dead temporaries that the GC has not reached, and computing those would undo fusion. It is
    // done only if it was going to be anyway, or takes less memory than the copy.
    let lazy = |it: &Arc<Snapshot>| if let Holder::Lazy(reader) = &it.holder { reader.upgrade() } else { None };
    let readers = snapshots.iter().map(lazy).collect::<Option<Vec<_>>>().filter(|readers| {
        readers.iter().all(|reader| registry.is_pending(reader))
            || readers.iter().map(|it| it.bytes()).sum::<usize>() < separately.min(span.len()) * storage.dtype.size()
    });
    if let Some(readers) = readers {
        readers.iter().try_for_each(|reader| registry.materialize(call, reader))?;
    } else if separately < span.len().max(1) {
        copy_each(call, &snapshots)?;
    } else {
        let layout = Layout { offset: span.start, ..Layout::contiguous(&[span.len()]) };
        let copy = exec::copy(call, &Array::over(storage.clone(), layout))?;
        let shifted = |it: &Layout| Layout { offset: it.offset.saturating_sub(span.start), ..it.clone() };
        repoint(&snapshots, |view| copy.viewed(shifted(&view.layout)));
    }
    storage.snapshots.clear();
    Ok(())
}

/// Snapshots of the same view share one copy.
fn copy_each(call: &Call, snapshots: &[Arc<Snapshot>]) -> Result<()> {
    let mut copies = HashMap::new();
    for snapshot in snapshots {
        let view = snapshot.get();
        *snapshot.view.lock() = match copies.entry(view.layout.clone()) {
            Entry::Occupied(copy) => Array::clone(copy.get()),
            Entry::Vacant(place) => place.insert(exec::copy(call, &view)?).clone(),
        };
    }
    Ok(())
}

fn repoint(snapshots: &[Arc<Snapshot>], to: impl Fn(&Array) -> Array) {
    for snapshot in snapshots {
        let mut view = snapshot.view.lock();
        *view = to(&view);
    }
}

/// Gives the storage new memory, and the snapshots a storage that has the old, which it returns.
fn relocate(call: &Call, storage: &Arc<Storage>, snapshots: &[Arc<Snapshot>], keeps_values: bool) -> Result<Array> {
    let old = match snapshots.iter().any(|snapshot| matches!(snapshot.holder, Holder::Export)) {
        // Allocated now, since a move that failed later would leave the write to land on the exports.
        true => Uninit::new(&[storage.length()], storage.dtype)?.into_array(),
        false => Array::unwritten(&[storage.length()], storage.dtype, storage.device())?,
    };
    old.storage.reserve()?;
    let task = storage.relocation((&old.storage, snapshots), keeps_values, call.lease());
    engine::submit(Task { refusable: !keeps_values && !call.is_admitted(), ..task })?;
    repoint(snapshots, |view| old.viewed(view.layout.clone()));
    storage.snapshots.clear();
    Ok(old)
}

/// The snapshots that can be given the old memory, with no copy, because all of `destination` is to be replaced. What
/// the tape saves is copied instead, since it can be a small part that is kept for long.
#[inline]
pub fn replaceable_snapshots(destination: &Array) -> Option<Vec<Arc<Snapshot>>> {
    let storage = &destination.storage;
    if !storage.snapshots.exist() || destination.nbytes() != storage.bytes() || !storage.can_relocate() {
        return None;
    }
    // A failed array may have no memory to give, and its write must then wait for some like any other.
    let snapshots = snapshots_of(storage, &storage.region()).filter(|_| !storage.resource().has_failures())?;
    (!snapshots.is_empty() && !snapshots.iter().any(|it| matches!(it.holder, Holder::Tape))).then_some(snapshots)
}

/// Gives the old memory to those snapshots, and returns it. The storage then holds garbage, so nothing may keep the caller
/// from launching its write.
pub fn swap_out(call: &Call, destination: &Array) -> Result<Option<Array>> {
    let _registry = lazy::lock();
    let Some(snapshots) = replaceable_snapshots(destination) else { return Ok(None) };
    relocate(call, &destination.storage, &snapshots, false).inspect(|_| call.admit()).map(Some)
}
