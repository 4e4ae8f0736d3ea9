//! The kernels under lib/belay/operations/draws.rb. Each takes its random bits from a key that a generator has drawn,
//! so it needs nothing of its own to be replayed.

use belay_core::random::Stream;
use belay_core::{DType, Result};
use belay_stats::draws;
use belay_tensor::Array;
use belay_tensor::dispatch::apply_custom;
use belay_tensor::ndarray::s;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};

use super::{Rows, Scope};
use crate::{decode, handle};

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Native, "poisson", "key, means", |it| {
        let inputs = [it.array()?, handle::get(&it.at(1))?.clone()];
        it.compute(|call| apply_custom(call, Poisson, &inputs))
    });
    rows.add(Scope::Native, "distinct", "key, length, count", |it| {
        let op =
            Distinct { length: it.required("length", decode::count)?, count: it.required("count", decode::count)? };
        let inputs = [it.array()?];
        it.compute(|call| apply_custom(call, op, &inputs))
    });
}

fn stream(chunk: &Chunk) -> Stream {
    let key = chunk.input::<u64>(0);
    Stream { seed: key[0], draw: key[1] }
}

/// A count for each element of a float64 vector of means.
struct Poisson;

impl CustomOp for Poisson {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: inputs[1].shape().into(), dtype: DType::I64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[1].size().saturating_mul(40)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        let (stream, first) = (stream(&chunk), chunk.first);
        let means = chunk.input::<f64>(1).slice_move(s![first..]);
        draws::poisson(stream, first, means, chunk.into_output().slice_move(s![..]));
        Ok(())
    }
}

/// `count` different integers below `length`.
#[derive(Clone, Copy)]
struct Distinct {
    length: usize,
    count: usize,
}

impl CustomOp for Distinct {
    fn result(&self, _: &[Array]) -> Spec {
        Spec { shape: [self.count][..].into(), dtype: DType::I64 }
    }

    fn cost(&self, _: &[Array]) -> usize {
        self.count.saturating_mul(40)
    }

    fn rows_together(&self) -> usize {
        self.count.max(1)
    }

    fn scratch_bytes(&self) -> usize {
        self.count.saturating_mul(draws::BYTES_PER_DISTINCT)
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        draws::distinct(stream(&chunk), self.length as u64, chunk.into_output().slice_move(s![..]))
    }
}
