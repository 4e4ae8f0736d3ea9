//! One transform's plan: what it costs, making it, and running it.

use std::sync::Arc;

use belay_core::{DType, Element, Result, error};
use belay_cpu::Chunk;
use belay_cpu::memory::{filled, headroom};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;
use once_cell::race::OnceBox;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftNum, FftPlanner};

use super::{Factors, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub kind: Kind,
    pub dtype: DType,
    pub length: usize,
}

impl Key {
    /// The length of the complex transform that does the work.
    fn points(self) -> usize {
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

enum Plan<T> {
    Complex(Arc<dyn Fft<T>>),
    RealForward(Arc<dyn RealToComplex<T>>),
    RealInverse(Arc<dyn ComplexToReal<T>>),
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
            AnyPlan::F32(plan) => plan.run(self.key, chunk, factors),
            AnyPlan::F64(plan) => plan.run(self.key, chunk, factors),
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

impl<T: FftNum + Element + Pod> Plan<T> {
    fn new(Key { kind, length, .. }: Key) -> Self {
        match kind {
            Kind::Forward => Self::Complex(FftPlanner::new().plan_fft_forward(length)),
            Kind::Inverse => Self::Complex(FftPlanner::new().plan_fft_inverse(length)),
            Kind::RealForward => Self::RealForward(RealFftPlanner::new().plan_fft_forward(length)),
            Kind::RealInverse => Self::RealInverse(RealFftPlanner::new().plan_fft_inverse(length)),
        }
    }

    fn run(&self, Key { length, .. }: Key, chunk: Chunk, factors: Factors) -> Result<()> {
        let (input, first) = (chunk.input::<T>(0), chunk.first);
        let output = chunk.into_unset_output::<T>();
        let (taken, given) = (input.len() / input.shape()[0], output.len() / output.shape()[0]);
        let inputs = input.to_slice().expect("the input is contiguous").chunks_exact(taken).skip(first);
        let outputs = output.into_slice().expect("the result is contiguous").chunks_exact_mut(given);

        // The real transforms overwrite their input, so they get a copy.
        let (copied, needed) = match self {
            Self::Complex(plan) => (0, plan.get_inplace_scratch_len()),
            Self::RealForward(plan) => (length / 2 + 1, plan.get_scratch_len()),
            Self::RealInverse(plan) => (length / 2 + 1, plan.get_scratch_len()),
        };
        let mut work = filled(copied + needed, Complex::<T>::default)?;
        let (copy, scratch) = work.split_at_mut(copied);
        let mirrored = 2..2 * length.div_ceil(2);
        for (input, output) in inputs.zip(outputs) {
            match self {
                Self::Complex(plan) => {
                    output.copy_from_slice(input);
                    plan.process_with_scratch(cast_slice_mut(output), scratch);
                }
                Self::RealForward(plan) => {
                    let samples = &mut cast_slice_mut(copy)[..length];
                    samples.copy_from_slice(input);
                    plan.process_with_scratch(samples, cast_slice_mut(output), scratch).expect("the lengths fit");
                    scale(&mut output[mirrored.clone()], factors.mirrored);
                }
                Self::RealInverse(plan) => {
                    copy.copy_from_slice(cast_slice(input));
                    scale::<T>(&mut cast_slice_mut(copy)[mirrored.clone()], factors.mirrored);
                    copy[0].im = T::default();
                    if length.is_multiple_of(2) {
                        copy[length / 2].im = T::default();
                    }
                    plan.process_with_scratch(copy, output, scratch).expect("the lengths fit, and the ends are real");
                }
            }
            scale(output, factors.all);
        }
        Ok(())
    }
}

fn scale<T: FftNum + Element>(values: &mut [T], factor: f64) {
    if factor != 1.0 {
        let factor = <T as Element>::from_f64(factor);
        values.iter_mut().for_each(|value| *value = *value * factor);
    }
}
