//! What a primitive takes to run. Both guesses are for arrays that [`Primitive::infer`] accepts.

use belay_cpu::order::SortJob;

use super::{Map, Primitive};
use crate::Array;

impl Primitive {
    /// A guess at the nanoseconds that one thread needs. `inputs` are without those that it updates.
    pub(crate) fn cost(&self, inputs: &[Array], outputs: &[Array]) -> u64 {
        let (output, sizes) = (&outputs[0], |arrays: &[Array]| total(arrays, Array::size));
        let read_list = |list: &[Array]| total(list, |array| 50 + array.nbytes() / 24);
        let nanoseconds = match self {
            Self::Map(map) | Self::Copy(map) => map.cost(inputs, Some(output)),
            Self::Reduce(map, _) => map.cost(inputs, None).max(output.size()),
            Self::Transfer => output.nbytes(),
            Self::Pairs => output.nbytes() / 16,
            Self::Gather(_) => sizes(&inputs[1..]).saturating_add(output.size()).saturating_mul(3),
            Self::Scatter(indexing) | Self::ScatterAdd(indexing) => {
                let shape = indexing.shape(output, &inputs[1..]).ok().flatten();
                let written = shape.map_or(output.size(), |shape| shape.iter().product());
                sizes(&inputs[1..]).saturating_add(written).saturating_mul(3)
            }
            Self::Join { .. } => output.size() / 2 + inputs.len() * 200,
            Self::Matmul { .. } => {
                // Bytes of multiply-adds in a nanosecond, when the matrices are large enough to fill registers.
                let (rate, depth) =
                    (if output.dtype().is_float() { 128 } else { 8 }, inputs[0].shape()[output.ndim() - 1]);
                output.nbytes().saturating_mul(depth) / rate + sizes(inputs).saturating_add(output.size()) / 4
            }
            Self::Linalg(problem) => {
                let batch = inputs[0].shape().iter().rev().skip(2 + usize::from(problem.is_complex));
                (problem.cost() as usize).saturating_mul(batch.product())
            }
            Self::Normalize { axis, dtype, .. } => {
                let has_long_rows =
                    inputs[0].is_contiguous() && matches!(output.shape()[*axis..], [length] if length >= 128);
                output.size() * dtype.widened().size() / if has_long_rows { 8 } else { 2 }
            }
            Self::CrossEntropy => output.size().saturating_mul(10),
            Self::Sort { ranking, .. } => sizes(inputs).saturating_mul(if ranking.gives_positions { 12 } else { 5 }),
            Self::Search(_) => output.size().saturating_mul(2 * (inputs[0].size().max(1).ilog2() as usize + 1)),
            Self::OneHot { .. } => sizes(inputs) + output.nbytes() / 8,
            Self::Nonzero { .. } => sizes(inputs),
            Self::Quantile { .. } => sizes(inputs).saturating_add(output.size()).saturating_mul(10),
            Self::Random { .. } => output.size() * 3,
            Self::Scan { .. } | Self::Rolling { .. } => output.size() * 2,
            Self::Step { count, .. } => 3 * read_list(&outputs[..*count]) + 2 * outputs[*count].nbytes() / 24,
            Self::SumOfSquares { .. } => read_list(inputs),
            Self::Scale { .. } => 2 * read_list(outputs),
            Self::Custom(custom) => custom.op.cost(inputs),
        };
        nanoseconds as u64
    }

    /// The most workspace that its CPU kernel can need, if that is much.
    #[inline]
    pub(crate) fn scratch_bytes(&self, inputs: &[Array]) -> usize {
        match *self {
            Self::Linalg(problem) => problem.scratch_bytes(),
            Self::Custom(ref custom) => custom.op.scratch_bytes(),
            Self::Sort { ranking, axis, kept } => {
                SortJob::scratch_bytes(inputs[0].dtype(), ranking, [inputs[0].size(), inputs[0].shape()[axis], kept])
            }
            _ => 0,
        }
    }
}

impl Map {
    pub(crate) fn cost(&self, inputs: &[Array], output: Option<&Array>) -> usize {
        let traffic = |array: &Array| {
            let has_long_runs = || matches!(array.layout.collapsed().axes().next_back(), Some((16.., 0 | 1)));
            if array.is_contiguous() || has_long_runs() { 2 * array.dtype().size() } else { 100 }
        };
        let width = self.expr.nodes().iter().map(|node| node.dtype.size()).max().unwrap_or(1);
        let hundredths = self.expr.weight() * width + inputs.iter().chain(output).map(traffic).sum::<usize>();
        self.shape.iter().product::<usize>().saturating_mul(hundredths) / 100
    }
}

fn total(arrays: &[Array], each: impl Fn(&Array) -> usize) -> usize {
    arrays.iter().map(each).fold(0, usize::saturating_add)
}
