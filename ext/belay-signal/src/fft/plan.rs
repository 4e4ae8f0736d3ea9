//! One transform's plan: what it costs, and making it when it is first needed.

use belay_core::{DType, Result, error};
use belay_cpu::Chunk;
use belay_cpu::memory::headroom;
use once_cell::race::OnceBox;

use super::rows::Plan;
use super::{Factors, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub kind: Kind,
    pub dtype: DType,
    pub length: usize,
}

impl Key {
    /// The length of the complex transform that does the work.
    pub fn points(self) -> usize {
        let is_packed = matches!(self.kind, Kind::RealForward | Kind::RealInverse) && self.length.is_multiple_of(2);
        if is_packed { self.length / 2 } else { self.length }
    }

    /// The product of the prime factors that have no butterfly. It takes Bluestein's algorithm, at 2 to 3 times the length.
    fn rough_part(self) -> usize {
        let without = |mut rest: usize, prime| {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
            rest
        };
        [2, 3, 5, 7, 11].into_iter().fold(self.points(), without)
    }

    fn bytes(self, per_point: usize, per_rough_point: usize) -> usize {
        let [all, rough] = [self.points().saturating_mul(per_point), self.rough_part().saturating_mul(per_rough_point)];
        all.saturating_add(rough).saturating_mul(2 * self.dtype.size())
    }

    pub fn plan_bytes(self) -> usize {
        self.bytes(3, 6)
    }

    pub fn work_bytes(self) -> usize {
        self.bytes(4, 6)
    }

    pub fn row_cost(self) -> usize {
        let passes = self.points().ilog2() as usize + 4 * self.rough_part().ilog2() as usize + 6;
        20 + self.points().saturating_mul(passes * self.dtype.size()) / 32
    }
}

/// A place for a plan. Chunks may take no lock, so those that find it empty each make one, and the first is kept.
pub struct Slot {
    pub key: Key,
    plan: OnceBox<AnyPlan>,
}

enum AnyPlan {
    F32(Plan<f32>),
    F64(Plan<f64>),
}

impl Slot {
    pub fn new(key: Key) -> Self {
        Self { key, plan: OnceBox::new() }
    }

    pub fn planning_cost(&self) -> usize {
        if self.plan.get().is_some() { 0 } else { self.key.plan_bytes().saturating_add(2000) }
    }

    pub fn run(&self, chunk: Chunk, factors: Factors) -> Result<()> {
        match self.plan.get_or_try_init(|| self.make().map(Box::new))? {
            AnyPlan::F32(plan) => plan.run(chunk, factors),
            AnyPlan::F64(plan) => plan.run(chunk, factors),
        }
    }

    /// `rustfft` ends the process if it is refused memory, so the system is first asked for as much.
    fn make(&self) -> Result<AnyPlan> {
        let key = self.key;
        let bytes = key.plan_bytes().saturating_add(key.work_bytes());
        let make = || {
            let mut trial = Vec::<u8>::new();
            trial.try_reserve_exact(bytes).ok()?;
            drop(std::hint::black_box(trial));
            Some(if key.dtype == DType::F32 { AnyPlan::F32(Plan::new(key)) } else { AnyPlan::F64(Plan::new(key)) })
        };
        headroom::claim(bytes, make)
            .ok_or_else(|| error!(Exhausted, "the system refused {bytes} bytes to plan a transform of {}", key.length))
    }
}
