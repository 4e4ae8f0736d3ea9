//! Keeping old values for the recipes that read an array which is about to change. Computing those recipes instead
//! would undo fusion, as most of them are dead temporaries that the GC has not reached.

use std::collections::HashMap;
use std::sync::Arc;

use belay_core::{Layout, Region, Result};
use belay_engine::{self as engine, Memory, Task};

use super::{TURN, force_in_turn, start};
use crate::storage::{Storage, regain};
use crate::{Array, Call, autograd};

/// Readies a storage for a write to `region`: it is computed if it was deferred, and its readers, borrowers and
/// recordings keep the old values.
#[inline]
pub fn preserve(call: &Call, storage: &Arc<Storage>, region: impl FnOnce() -> Region) -> Result<()> {
    super::force(call, storage)?;
    regain(storage)?;
    autograd::before_write(call, storage)?;
    if storage.links.has_readers() { call.unrecorded(|| copy_for_readers(call, storage, region())) } else { Ok(()) }
}

fn copy_for_readers(call: &Call, storage: &Arc<Storage>, region: Region) -> Result<()> {
    let turn = TURN.lock();
    let Some(mut readers) = storage.links.readers_if_overlapping(&region) else { return Ok(()) };
    // Held recipes were going to be computed anyway, so for them alone no copy is needed.
    if readers.iter().all(|reader| reader.links.with_recipe(|recipe| recipe.held.is_some()) == Some(true)) {
        readers.drain(..).for_each(|reader| start(&reader, &turn, || None));
    }

    let mut views = HashMap::new();
    each_view(&readers, storage, |view| drop(views.insert(view.layout.clone(), view.clone())));
    let span = views.values().fold(Region::EMPTY, |all, view| all.union(&view.region(), 1)).bounds();
    let separately: usize = views.keys().map(|layout| layout.normalized().size()).sum();
    if readers.iter().map(|reader| reader.bytes()).sum::<usize>() < separately.min(span.len()) * storage.dtype.size() {
        readers.iter().try_for_each(|reader| force_in_turn(call, reader, &turn))?;
    } else if separately < span.len() {
        for view in views.values_mut() {
            *view = view.snapshot(call)?;
        }
        each_view(&readers, storage, |view| *view = views[&view.layout].clone());
    } else if !readers.is_empty() {
        let layout = Layout { offset: span.start, ..Layout::contiguous(&[span.len()]) };
        let copy = Array::over(storage.clone(), layout).snapshot(call)?;
        each_view(&readers, storage, |view| {
            *view = copy.viewed(Layout { offset: view.layout.offset - span.start, ..view.layout.clone() })
        });
    }
    storage.links.forget_readers();
    Ok(())
}

/// Visits the readers' inputs that are views of `storage`.
fn each_view(readers: &[Arc<Storage>], storage: &Arc<Storage>, mut visit: impl FnMut(&mut Array)) {
    for reader in readers {
        reader.links.with_recipe(|recipe| {
            recipe.formula.inputs.iter_mut().filter(|input| Arc::ptr_eq(&input.storage, storage)).for_each(&mut visit);
        });
    }
}

/// Whether a write to `destination` replaces all that its storage holds.
pub fn can_swap_out(destination: &Array) -> bool {
    destination.nbytes() == destination.storage.bytes() && destination.storage.can_swap()
}

/// Before a write of all of a storage, gives its memory to its readers and returns where the old values now are. The
/// storage then holds garbage, so nothing may keep the caller from launching that write.
pub fn swap_out(call: &Call, destination: &Array) -> Result<Option<Arc<Storage>>> {
    let storage = &destination.storage;
    if !storage.links.has_readers() || !can_swap_out(destination) {
        return Ok(None);
    }
    let _turn = TURN.lock();
    let readers = storage.links.readers_if_overlapping(&destination.region()).unwrap_or_default();
    if readers.is_empty() {
        return Ok(None);
    }
    let old = Array::unwritten(&[destination.size()], destination.dtype(), destination.device())?;
    old.storage.reserve()?;
    engine::submit(Task { refusable: !call.is_admitted(), ..storage.swap_task(&old.storage, call.lease()) })?;
    call.admit();
    each_view(&readers, storage, |view| view.storage = old.storage.clone());
    storage.links.forget_readers();
    Ok(Some(old.storage))
}
