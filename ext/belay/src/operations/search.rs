//! The kernels of `isin` and `histogram`. lib/ has checked their arguments.

use belay_core::{DType, Element, Result};
use belay_stats::search::{bitmap_bytes, find_members, number_bins};
use belay_tensor::Array;
use belay_tensor::dispatch::apply_custom;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};

use super::{Rows, Scope};
use crate::operand;

/// Each chunk makes a bitmap of its own, so it has enough values to pay for that.
const FEWEST_VALUES: usize = 1 << 17;

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Native, "find_members", "array, members", |it| {
        let (values, members) = (it.array()?, operand::to_array(it.frame, it.operand_at(1)?)?);
        it.compute(|call| {
            let [values, members] = [&values, &members].map(|vector| vector.cast(call, DType::I64)?.contiguous(call));
            let inputs = [values?, members?];
            apply_custom(call, Members { count: inputs[1].size() }, &inputs)
        })
    });
    rows.add(Scope::Native, "number_bins", "array, edges", |it| {
        let (values, edges) = (it.array()?, operand::to_array(it.frame, it.operand_at(1)?)?);
        it.compute(|call| {
            let [values, edges] = [&values, &edges].map(|vector| vector.cast(call, DType::F64)?.contiguous(call));
            apply_custom(call, BinNumbers, &[values?, edges?])
        })
    });
}

fn unset_slice<T: Element>(chunk: Chunk<'_>) -> &mut [T] {
    chunk.into_unset_output().into_slice().expect("a result is contiguous")
}

struct Members {
    count: usize,
}

impl CustomOp for Members {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [inputs[0].size()][..].into(), dtype: DType::Bool }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size().saturating_add(self.count).saturating_mul(4)
    }

    fn rows_together(&self) -> usize {
        FEWEST_VALUES.max(self.count)
    }

    fn scratch_bytes(&self) -> usize {
        bitmap_bytes(self.count)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        find_members(chunk.input_slice(1), &chunk.input_slice(0)[chunk.first..], unset_slice(chunk))
    }
}

struct BinNumbers;

impl CustomOp for BinNumbers {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [inputs[0].size()][..].into(), dtype: DType::I64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size().saturating_mul(3)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        number_bins(chunk.input_slice(1), &chunk.input_slice(0)[chunk.first..], unset_slice(chunk));
        Ok(())
    }
}
