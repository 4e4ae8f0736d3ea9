//! Gradients, in reverse mode. Each primitive's `vjp` is written with operations, and so needs no kernel of its own.

mod accumulator;
mod backward;
mod elementwise;
mod index;
mod leaf;
mod matmul;
mod network;
mod order;
mod scan;
mod terms;

use belay_core::{Result, bail};

pub use crate::tape::{Target, live_nodes, unnoticed};
pub use backward::Backward;

use crate::ops::complex;
use crate::primitive::Primitive;
use crate::tape::{Edge, Operation};
use crate::{Array, Call};

/// Turns the gradient of an operation's result into that of one input, in the input's shape or one that it broadcasts
/// to. It may leave that in the array that `out` offers. `tape::Operation` saves the values that each arm reads.
fn vjp(
    call: &Call,
    op: &Operation,
    edge: &Edge,
    gradient: &Array,
    out: impl FnOnce() -> Option<Array>,
) -> Result<Array> {
    match op.primitive {
        Primitive::Map(ref map) => elementwise::map(call, op, (map, edge), gradient),
        Primitive::Reduce(ref map, ref reduce) => elementwise::reduce(call, op, (map, edge), reduce, gradient),
        Primitive::Copy(_) | Primitive::Transfer => Ok(gradient.clone()),
        Primitive::Pairs if gradient.dtype().is_complex() => complex::to_pairs(call, gradient),
        Primitive::Pairs => complex::from_pairs(call, gradient),
        Primitive::Join { axis, ref bounds, .. } => Ok(gradient.sliced(axis, bounds[edge.at], edge.layout.shape[axis])),
        Primitive::Gather(ref indexing) => index::gather(call, (op, indexing), &edge.layout.shape, gradient),
        Primitive::Scatter(ref indexing) => index::scatter(call, (op, indexing), edge, gradient),
        Primitive::ScatterAdd(_) if edge.at == 0 => Ok(gradient.clone()),
        Primitive::ScatterAdd(ref indexing) => index::select(call, (op, indexing), gradient, gradient)?.gather(call),
        Primitive::Matmul { .. } => matmul::matmul(call, op.saved(call, 1 - edge.at)?, edge, gradient, out()),
        Primitive::Normalize { form, axis, has, dtype } => {
            network::normalize(call, (op, edge.at), (form, axis, has[0]), dtype.widened(), gradient)
        }
        Primitive::CrossEntropy => network::cross_entropy(call, &op.saved(call, 0)?, &op.saved(call, 1)?, gradient),
        Primitive::Sort { ranking, axis, .. } => {
            order::sort(call, (&op.saved(call, 0)?, axis), ranking.descending, gradient)
        }
        Primitive::Quantile { lane_axes, ref quantiles, skips_nan, .. } => {
            order::quantile(call, (&op.saved(call, 0)?, lane_axes), (quantiles, skips_nan), gradient)
        }
        Primitive::Scan { accumulation, axis, .. } => scan::accumulate(call, op, accumulation, axis, gradient),
        Primitive::Rolling { rolling, axis, .. } => scan::rolling(call, op, rolling, axis, gradient),
        Primitive::Custom(ref custom) => {
            let inputs = (0..op.input_count()).map(|at| op.saved(call, at)).collect::<Result<Vec<_>>>()?;
            custom.op.vjp(call, &inputs, edge.at, gradient)
        }
        _ => bail!(Internal, "internal error: a primitive with no gradient was recorded"),
    }
}
