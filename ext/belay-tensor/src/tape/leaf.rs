//! The arrays whose gradients are wanted.

use std::sync::{Arc, Weak};

use belay_core::{Result, bail};
use parking_lot::Mutex;

use super::expiry::Status;
use super::graph::{Node, Source};
use crate::Array;
use crate::storage::Storage;

/// Where a leaf's gradient goes.
pub struct Target {
    pub gradient: Array,
    /// Whether it is added to what is there.
    pub(crate) adds: bool,
    pub(super) array: Weak<Storage>,
    pub(super) status: Mutex<Status>,
}

impl Array {
    /// The same elements as a new leaf, which has no target yet.
    pub fn to_leaf(&self) -> Result<Self> {
        if !self.dtype().is_inexact() {
            bail!(Gradient, "only float and complex arrays have gradients, and this is {}; use astype", self.dtype());
        }
        if !self.layout.has_distinct_elements() {
            bail!(
                Gradient,
                "a broadcast or a sliding window repeats elements, so it has no gradient of its own; use dup"
            );
        }
        let leaf = self.detached();
        leaf.set_node(Some(Node::of(self, Source::Leaf(None))));
        Ok(leaf)
    }

    /// For an array that [`Array::to_leaf`] made. It takes the gradient's array, and whether passes add to that.
    pub fn set_target(&self, target: Option<(Array, bool)>) -> Result<()> {
        match target.as_ref().map(|(gradient, _)| gradient) {
            Some(given) if given.shape() != self.shape() => {
                bail!(Shape, "an array of shape {:?} cannot have a gradient of shape {:?}", self.shape(), given.shape())
            }
            Some(given) if given.dtype() != self.dtype() => {
                bail!(DType, "an array of {} cannot have a gradient of {}", self.dtype(), given.dtype())
            }
            Some(given) if given.device() != self.device() => {
                bail!(Device, "an array on {} cannot have a gradient on {}", self.device(), given.device())
            }
            _ => {}
        }
        target.iter().for_each(|(gradient, _)| gradient.storage.mark_as_gradient());
        let array = Arc::downgrade(&self.storage);
        // A gradient is a constant, whatever its array was before.
        let new = |(it, adds): (Array, _)| Target { gradient: it.detached(), adds, array, status: Mutex::default() };
        let target = target.map(new).map(Arc::new).inspect(Target::note_written);
        *self.node().expect("a leaf has a node").source.lock() = Source::Leaf(target);
        self.change_epoch();
        Ok(())
    }

    /// Where the gradient goes, if this is a leaf or a view of one.
    pub fn target(&self) -> Option<Arc<Target>> {
        match &*self.node()?.source.lock() {
            Source::Leaf(target) => target.clone(),
            _ => None,
        }
    }
}
