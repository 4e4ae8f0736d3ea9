use belay_core::Result;

use crate::ops::product;
use crate::ops::view::swapaxes;
use crate::tape::Edge;
use crate::{Array, Call, Operand};

/// `other` is the factor that the edge does not lead to.
pub fn matmul(call: &Call, other: Array, edge: &Edge, gradient: &Array, out: Option<Array>) -> Result<Array> {
    // Both gradients are some `u`ᵀ `v`, with the axis that is summed over first.
    let [mut u, mut v] =
        if edge.at == 0 { [transposed(gradient), transposed(&other)] } else { [other, gradient.clone()] };
    let ndim = edge.layout.ndim();
    if ndim == 2 && u.ndim() > 2 {
        (u, v) = (as_one_matrix(call, &u)?, as_one_matrix(call, &v)?);
    }
    // A transposed weight gets its gradient transposed, which is the order of its memory.
    let order: Vec<_> = (0..ndim - 2).chain([ndim - 1, ndim - 2]).collect();
    let is_flipped = !edge.layout.is_contiguous() && edge.layout.permuted(&order).is_contiguous();
    let flip = |matrices: Array| if is_flipped { transposed(&matrices) } else { matrices };
    if is_flipped {
        (u, v) = (v, u);
    }
    let out = out.filter(|out| [u.ndim(), v.ndim(), ndim] == [2; 3] && out.device() == call.device()).map(flip);
    product::matmul(call, &Operand::Array(transposed(&u)), &Operand::Array(v), out.as_ref()).map(flip)
}

fn transposed(matrices: &Array) -> Array {
    swapaxes(matrices, -1, -2).expect("matrices have two axes")
}

/// A batch of matrices, one below the other. One product then also sums over the batch.
fn as_one_matrix(call: &Call, matrices: &Array) -> Result<Array> {
    let (&columns, rows) = matrices.shape().split_last().expect("matrices have two axes");
    matrices.reshaped(call, &[rows.iter().product(), columns])
}
