//! Fourier transforms of the rows of a matrix, on `rustfft`.

mod cache;
mod plan;
mod rows;

use std::sync::Arc;

use belay_core::{DType, Result};
use belay_cpu::Chunk;

use plan::{Key, Slot};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Forward,
    Inverse,
    /// From real samples to the half of their spectrum that determines the rest.
    RealForward,
    RealInverse,
}

/// A transform of `length` samples, which is planned by the first chunk that runs.
#[derive(Clone)]
pub struct Transform {
    slot: Arc<Slot>,
    factors: Factors,
    /// The nanoseconds that planning was still to take when this was made.
    planning_cost: usize,
}

#[derive(Clone, Copy)]
struct Factors {
    /// Of the whole result.
    all: f64,
    /// Of each bin of a half spectrum that stands for its mirror image too.
    mirrored: f64,
}

impl Transform {
    /// `dtype` is `F32` or `F64`, and `length` is not 0. It takes a lock, so it is for calls and not for chunks.
    pub fn new(kind: Kind, dtype: DType, length: usize, scale: f64) -> Self {
        Self::of(Key { kind, dtype, length }, Factors { all: scale, mirrored: 1.0 })
    }

    fn of(key: Key, factors: Factors) -> Self {
        let slot = cache::slot(key);
        Self { planning_cost: slot.planning_cost(), slot, factors }
    }

    /// The transpose of this, as a linear map between real and imaginary parts.
    pub fn adjoint(&self) -> Self {
        let (kind, weight) = match self.kind() {
            Kind::Forward => (Kind::Inverse, 1.0),
            Kind::Inverse => (Kind::Forward, 1.0),
            Kind::RealForward => (Kind::RealInverse, 0.5),
            Kind::RealInverse => (Kind::RealForward, 2.0),
        };
        Self::of(Key { kind, ..self.slot.key }, Factors { mirrored: self.factors.mirrored * weight, ..self.factors })
    }

    fn kind(&self) -> Kind {
        self.slot.key.kind
    }

    pub fn result_length(&self) -> usize {
        self.kind().lengths(self.slot.key.length)[1]
    }

    /// That of the input, and that of the result.
    pub fn dtypes(&self) -> [DType; 2] {
        let real = self.slot.key.dtype;
        [Kind::RealForward, Kind::RealInverse].map(|kind| if self.kind() == kind { real } else { real.to_complex() })
    }

    /// A guess at the nanoseconds for this many rows.
    pub fn cost(&self, rows: usize) -> usize {
        self.slot.key.row_cost().saturating_mul(rows).saturating_add(self.planning_cost)
    }

    /// The most that a chunk allocates.
    pub fn scratch_bytes(&self) -> usize {
        self.slot.key.plan_bytes().saturating_add(self.slot.key.work_bytes())
    }

    /// The chunk's one input is a contiguous matrix, in which a complex number is a pair of floats.
    pub fn run(&self, chunk: Chunk) -> Result<()> {
        self.slot.run(chunk, self.factors)
    }
}

impl Kind {
    /// The elements that a transform of `length` samples takes, and those that it gives.
    pub fn lengths(self, length: usize) -> [usize; 2] {
        match self {
            Self::Forward | Self::Inverse => [length, length],
            Self::RealForward => [length, length / 2 + 1],
            Self::RealInverse => [length / 2 + 1, length],
        }
    }
}
