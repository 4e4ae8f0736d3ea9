//! How a recording stays true when arrays are written: saved values move out of the way, and nodes go out of date.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use belay_core::{Layout, Result};
use parking_lot::Mutex;

use super::Target;
use super::expiry::{Targets, is_noticing};
use super::graph::{Node, Source};
use crate::storage::Storage;
use crate::{Array, Call};

/// What some views of a storage share.
#[derive(Default)]
pub struct Lineage {
    /// With the storage's version when they got it.
    node: Mutex<Option<(Arc<Node>, u64)>>,
    /// Whether they came from `grad`, and so are constant only while the gradient is.
    is_gradient: bool,
}

/// A storage's part in gradients.
#[derive(Default)]
pub struct History {
    /// Whether the next write must come through [`before_write`].
    is_watched: AtomicBool,
    has_state: AtomicBool,
    state: Mutex<Option<Box<State>>>,
}

#[derive(Default)]
struct State {
    version: u64,
    /// Nothing is left of the values before this version.
    erased_at: u64,
    saved: Vec<Weak<Mutex<Array>>>,
    /// For the views that have none of their own, once a recorded write has reached them.
    lineage: Option<Arc<Lineage>>,
    /// For all of those, once the array that they are views of is a leaf.
    leaf: Weak<Lineage>,
    /// Those that wait to hear of the next write.
    watchers: Targets,
    /// Whether it holds a gradient that may go on to be part of a loss. Writes in place leave it one.
    is_nested_gradient: bool,
}

impl History {
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    fn with_state<R>(&self, body: impl FnOnce(&mut State) -> R) -> R {
        self.has_state.store(true, Relaxed);
        body(self.state.lock().get_or_insert_default())
    }

    fn watch<R>(&self, body: impl FnOnce(&mut State) -> R) -> R {
        self.is_watched.store(true, Relaxed);
        self.with_state(body)
    }

    pub(super) fn tell_of_next_write(&self, target: &Arc<Target>) {
        self.watch(|state| state.watchers.insert(target));
    }

    pub(super) fn watchers(&self) -> Vec<Arc<Target>> {
        if self.is_watched() { self.with_state(|state| state.watchers.live()) } else { Vec::new() }
    }

    pub(super) fn set_nested_gradient(&self, is_one: bool) {
        self.with_state(|state| state.is_nested_gradient = is_one);
    }

    /// For when plain numbers have replaced every element.
    #[inline]
    pub fn erase(&self) {
        if self.has_state.load(Relaxed) {
            let lineage = self.with_state(|state| {
                state.erased_at = state.version;
                state.is_nested_gradient = false;
                state.lineage.take()
            });
            drop(lineage);
        }
    }
}

impl Array {
    fn shared_lineage(&self) -> Option<Arc<Lineage>> {
        let history = &self.storage.history;
        history
            .has_state
            .load(Relaxed)
            .then(|| history.with_state(|state| state.leaf.upgrade().or_else(|| state.lineage.clone())))?
    }

    /// Makes the views that were taken while this array was a constant part of `leaf`, if it has all their elements.
    pub fn share_views_with(&self, leaf: &Self) {
        if let (None, Some(lineage), true) = (&self.lineage, &leaf.lineage, self.is_whole()) {
            self.storage.history.with_state(|state| state.leaf = Arc::downgrade(lineage));
        }
    }

    /// The node of its values, unless they are constant.
    pub(super) fn node(&self) -> Option<Arc<Node>> {
        self.recorded_node().or_else(|| {
            let history = &self.storage.history;
            let may_be = history.has_state.load(Relaxed) && self.lineage.as_ref().is_none_or(|it| it.is_gradient);
            let is_gradient = may_be && history.with_state(|state| state.is_nested_gradient);
            is_gradient.then(|| Node::of(&Array::whole(self.storage.clone()), Source::Gradient))
        })
    }

    fn recorded_node(&self) -> Option<Arc<Node>> {
        let (node, version) = self.lineage.clone().or_else(|| self.shared_lineage())?.node.lock().clone()?;
        if matches!(*node.source.lock(), Source::Leaf(_)) {
            return Some(node);
        }
        match self.storage.history.with_state(|state| (state.version, state.erased_at)) {
            (current, _) if current == version => Some(node),
            (_, erased_at) if erased_at > version => None,
            _ => Some(Node::of(&Array::whole(self.storage.clone()), Source::Overwritten)),
        }
    }

    /// Whether a gradient would flow through it.
    pub fn is_tracked(&self) -> bool {
        self.node().is_some()
    }

    /// Gives a node to this view and to all that share its lineage.
    pub(super) fn set_node(&self, node: Option<Arc<Node>>) {
        let (lineage, version) = self.storage.history.watch(|state| {
            (self.lineage.clone().unwrap_or_else(|| state.lineage.get_or_insert_default().clone()), state.version)
        });
        let old = std::mem::replace(&mut *lineage.node.lock(), node.map(|node| (node, version)));
        drop(old);
    }

    /// The same elements as a constant.
    pub fn detached(&self) -> Self {
        Self { lineage: Some(Arc::default()), ..self.clone() }
    }

    /// The same elements as `grad` gives them. The lineage is new each time, since a recorded write would otherwise
    /// make the leaf own a node that leads back to the leaf.
    pub fn as_gradient(&self) -> Self {
        Self { lineage: Some(Arc::new(Lineage { is_gradient: true, ..Lineage::default() })), ..self.clone() }
    }
}

/// An array's values as they were when an operation read them. They are copied only if they are about to change.
#[derive(Clone)]
pub struct Saved(Arc<Mutex<Array>>);

impl Saved {
    pub fn new(call: &Call, array: &Array) -> Result<Self> {
        // A slot of the argument pool must go back when its op ends.
        let mut array = if array.storage.is_argument() { array.snapshot(call)? } else { array.clone() };
        // Or else a node that saves its own result would keep itself alive.
        array.lineage = None;
        let storage = array.storage.clone();
        let saved = Arc::new(Mutex::new(array));
        storage.history.watch(|state| {
            if state.saved.len() == state.saved.capacity() {
                state.saved.retain(|other| other.strong_count() > 0);
                state.saved.reserve(state.saved.len());
            }
            state.saved.push(Arc::downgrade(&saved));
        });
        Ok(Self(saved))
    }

    pub fn get(&self) -> Array {
        self.0.lock().clone()
    }
}

/// Readies a storage for a write to any part of it.
#[inline]
pub fn before_write(call: &Call, storage: &Storage) -> Result<()> {
    if storage.history.is_watched() { before_watched_write(call, storage) } else { Ok(()) }
}

#[cold]
fn before_watched_write(call: &Call, storage: &Storage) -> Result<()> {
    let history = &storage.history;
    call.unrecorded(|| copy_saved(call, history))?;
    let told = history.with_state(|state| {
        state.version += 1;
        let told = is_noticing().then(|| std::mem::take(&mut state.watchers));
        history.is_watched.store(!state.watchers.is_empty(), Relaxed);
        told
    });
    told.iter().flat_map(Targets::live).for_each(|target| target.notice(storage));
    Ok(())
}

/// All that is saved is copied, wherever the write goes, so that the writes after it are as quick as any.
fn copy_saved(call: &Call, history: &History) -> Result<()> {
    let mut copies = std::collections::HashMap::<Layout, Array>::new();
    while let Some(saved) = history.with_state(|state| state.saved.last().cloned()) {
        if let Some(saved) = saved.upgrade() {
            let original = saved.lock().clone();
            let copy = copies.get(&original.layout).cloned().map_or_else(|| original.snapshot(call), Ok)?;
            *saved.lock() = copy.clone();
            copies.insert(original.layout, copy);
        }
        history.with_state(|state| state.saved.pop());
    }
    Ok(())
}
