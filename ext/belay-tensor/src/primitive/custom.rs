//! Primitives that are defined whole in one place, in safe code. They run on the CPU, whatever the arrays' device.

use std::sync::Arc;

use belay_core::{Result, bail};

use super::{Primitive, Spec};
use crate::{Array, Call};
pub use belay_cpu::Chunk;

/// A row that takes longer is too much for a short chunk.
const LONGEST_SHORT_NANOSECONDS: usize = 2_000_000;

/// An operation with one result, whose first axis is split between threads.
pub trait CustomOp: Send + Sync + 'static {
    fn result(&self, inputs: &[Array]) -> Spec;

    /// A guess at the nanoseconds that the whole result takes on one thread.
    fn cost(&self, inputs: &[Array]) -> usize;

    /// Whether its inputs or its result may be complex. `run` sees each such array in place, as floats with one more
    /// axis, of length 2. Any other operation refuses them.
    fn takes_complex(&self) -> bool {
        false
    }

    /// A chunk is a multiple of this many rows, unless it is the last.
    fn rows_together(&self) -> usize {
        1
    }

    /// The most that one chunk allocates, if that is much.
    fn scratch_bytes(&self) -> usize {
        0
    }

    /// Fills one chunk of the result. The values must not depend on where chunks begin. It must take no lock, since a
    /// fork does not wait for a chunk that takes over 2 ms: the child runs it again.
    fn run(&self, chunk: Chunk) -> Result<()>;

    /// The gradient of `inputs[at]`, from that of the result. Only floats and complex numbers have one.
    fn vjp(&self, _call: &Call, _inputs: &[Array], _at: usize, _gradient: &Array) -> Result<Array> {
        bail!(Gradient, "this operation has no gradient")
    }
}

#[derive(Clone)]
pub struct Custom {
    pub(crate) op: Arc<dyn CustomOp>,
    /// Whether the smallest chunk needs a thread of its own.
    pub(crate) is_long: bool,
}

impl Primitive {
    pub fn custom(op: impl CustomOp, inputs: &[Array]) -> Self {
        let chunks = op.result(inputs).shape.first().map_or(1, |rows| rows.div_ceil(op.rows_together()).max(1));
        Self::Custom(Custom { is_long: op.cost(inputs) / chunks > LONGEST_SHORT_NANOSECONDS, op: Arc::new(op) })
    }
}
