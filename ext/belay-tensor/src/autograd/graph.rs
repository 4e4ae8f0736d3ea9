//! What a recording leaves behind.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::{DType, Device, Layout, Result};
use parking_lot::Mutex;

use super::Target;
use crate::{Array, Call};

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
    Operation(Arc<[Edge]>),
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

/// Turns the gradient of a result into that of one input, in the input's shape or one that it broadcasts to. It may
/// leave that in the array that it is offered, which has the input's shape.
pub type Pull = Box<dyn Fn(&Call, &Array, Option<&Array>) -> Result<Array> + Send + Sync>;

/// An input of an operation: these elements of the node's storage, all of which the node covers.
pub struct Edge {
    pub node: Arc<Node>,
    pub layout: Layout,
    pub pull: Pull,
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
            Self::Operation(edges) => edges.iter().map(|edge| edge.node.clone()).collect(),
            Self::Patch { old, values, .. } => old.iter().chain(values).cloned().collect(),
            _ => Vec::new(),
        }
    }
}

/// A chain can be millions of nodes long, so only the outermost drop does any dropping.
impl Drop for Node {
    fn drop(&mut self) {
        thread_local!(static DOOMED: RefCell<Option<Vec<Source>>> = const { RefCell::new(None) });
        NODES.fetch_sub(1, Relaxed);
        let source = std::mem::replace(self.source.get_mut(), Source::Spent);
        let _ = DOOMED.try_with(|doomed| {
            if let Some(waiting) = &mut *doomed.borrow_mut() {
                return waiting.push(source);
            }
            doomed.replace(Some(Vec::new()));
            let next = || doomed.borrow_mut().as_mut()?.pop();
            std::iter::once(source).chain(std::iter::from_fn(next)).for_each(drop);
            doomed.take();
        });
    }
}
