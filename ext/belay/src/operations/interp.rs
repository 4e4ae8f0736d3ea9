//! The kernel of `interp`. lib/ has checked its arguments.

use belay_core::{DType, Result};
use belay_stats::interp::Curve;
use belay_tensor::dispatch::apply_custom;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Call};

use super::{Rows, Scope};
use crate::{decode, operand};

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Native, "interp", "x, xp, fp, left:, right:", |it| {
        let [x, xp, fp] = [0, 1, 2].map(|at| operand::to_array(it.frame, it.operand_at(at)?));
        let vectors = [x?, xp?, fp?];
        let outside = [it.optional("left", decode::float)?, it.optional("right", decode::float)?];
        it.compute(|call| Interp { outside, gradient_of: None }.of(call, &vectors))
    });
}

#[derive(Clone, Copy)]
struct Interp {
    outside: [Option<f64>; 2],
    /// The input whose gradient this gives instead, and its length. A fourth input is then the result's gradient.
    gradient_of: Option<(usize, usize)>,
}

impl Interp {
    fn of(self, call: &Call, vectors: &[Array]) -> Result<Array> {
        let inputs = vectors.iter().map(|vector| vector.cast(call, DType::F64)?.contiguous(call));
        apply_custom(call, self, &inputs.collect::<Result<Vec<_>>>()?)
    }
}

impl CustomOp for Interp {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [self.gradient_of.map_or(inputs[0].size(), |(_, length)| length)][..].into(), dtype: DType::F64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size().saturating_mul(2 + inputs[1].size().max(1).ilog2() as usize / 2)
    }

    fn rows_together(&self) -> usize {
        self.gradient_of.map_or(1, |(_, length)| length.max(1))
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        let [queries, knots, heights] = [0, 1, 2].map(|at| chunk.input_slice(at));
        let (curve, first) = (Curve { knots, heights, outside: self.outside }, chunk.first);
        if let Some((input, _)) = self.gradient_of {
            curve.add_gradient(queries, chunk.input_slice(3), input, chunk.into_output_slice());
        } else {
            let results = chunk.into_output_slice();
            curve.evaluate(&queries[first..][..results.len()], results);
        }
        Ok(())
    }

    fn vjp(&self, call: &Call, inputs: &[Array], at: usize, gradient: &Array) -> Result<Array> {
        let gradient_of = Some((at, inputs[at].size()));
        Self { gradient_of, ..*self }.of(call, &[inputs, std::slice::from_ref(gradient)].concat())
    }
}
