//! The nodes of the tape.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::{DType, Device, Layout};
use parking_lot::Mutex;

use super::{Operation, Target};
use crate::Array;

static NODES: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn live_nodes() -> usize {
    NODES.load(Relaxed)
}

/// One state of some elements of a storage.
pub struct Node {
    /// Where they lie. Its gradient has this shape.
    pub layout: Layout,
    pub dtype: DType,
    pub device: Device,
    pub source: Mutex<Source>,
}

/// Where a node's values came from, and so where its gradient goes.
#[derive(Clone)]
pub enum Source {
    Leaf(Option<Arc<Target>>),
    Operation(Arc<Operation>),
    /// All of a storage after a write to part of it. A side with no node is constant.
    Patch {
        old: Option<Arc<Node>>,
        place: Layout,
        values: Option<Arc<Node>>,
    },
    /// An operation of this name, which has no gradient.
    Opaque(&'static str),
    /// A gradient whose own derivative may be wanted, or what was computed from one.
    Gradient,
    /// Values that a write has changed behind the recording's back.
    Overwritten,
    /// An operation that a backward pass has been through and let go of.
    Spent,
}

impl Node {
    pub fn of(array: &Array, source: Source) -> Arc<Self> {
        Self::new(array.layout.clone(), array.dtype(), array.device(), source)
    }

    pub fn new(layout: Layout, dtype: DType, device: Device, source: Source) -> Arc<Self> {
        NODES.fetch_add(1, Relaxed);
        Arc::new(Self { layout, dtype, device, source: source.into() })
    }
}

impl Source {
    /// One for each edge.
    pub fn inputs(&self) -> Vec<Arc<Node>> {
        match self {
            Self::Operation(operation) => operation.edges.iter().map(|edge| edge.node.clone()).collect(),
            Self::Patch { old, values, .. } => old.iter().chain(values).cloned().collect(),
            _ => Vec::new(),
        }
    }
}

/// A chain can be millions of nodes long, so only the outermost drop does any dropping.
impl Drop for Node {
    fn drop(&mut self) {
        thread_local!(static DROPPED: RefCell<Option<Vec<Source>>> = const { RefCell::new(None) });
        NODES.fetch_sub(1, Relaxed);
        let source = std::mem::replace(self.source.get_mut(), Source::Spent);
        let _ = DROPPED.try_with(|dropped| {
            if let Some(waiting) = &mut *dropped.borrow_mut() {
                return waiting.push(source);
            }
            dropped.replace(Some(Vec::new()));
            let next = || dropped.borrow_mut().as_mut()?.pop();
            std::iter::once(source).chain(std::iter::from_fn(next)).for_each(drop);
            dropped.take();
        });
    }
}
