//! One register across a warp, and the loops over its 32 lanes.

use std::array;
use std::iter;

use crate::program::Op;

pub const WARP_SIZE: usize = 32;

/// One bit a lane.
pub type Mask = u32;

/// Bits above a value's width are unspecified: each reader cuts to its own type. A predicate is the lowest bit.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row(pub [u64; WARP_SIZE]);

impl Row {
    #[inline(always)]
    pub fn splat(value: u64) -> Self {
        Self([value; WARP_SIZE])
    }

    #[inline(always)]
    pub fn from_fn(value_of: impl Fn(usize) -> u64) -> Self {
        let mut row = Self::splat(0);
        for (lane, value) in row.0.iter_mut().enumerate() {
            *value = value_of(lane);
        }
        row
    }

    #[inline(always)]
    pub fn assign(&mut self, values: &Self, mask: Mask) {
        if mask == Mask::MAX {
            *self = *values;
            return;
        }
        let values = *values;
        for (group, (old, new)) in self.0.as_chunks_mut::<4>().0.iter_mut().zip(values.0.as_chunks::<4>().0).enumerate()
        {
            let chosen = &SPREAD_BITS[(mask >> (4 * group) & 15) as usize];
            *old = array::from_fn(|lane| old[lane] & !chosen[lane] | new[lane] & chosen[lane]);
        }
    }

    /// The lanes in which this predicate holds.
    #[inline(always)]
    pub fn truths(&self) -> Mask {
        let mut columns = [0; 4];
        for (group, values) in self.0.as_chunks::<4>().0.iter().enumerate() {
            columns = array::from_fn(|column| columns[column] | (values[column] & 1) << (4 * group));
        }
        (columns[0] | columns[1] << 1 | columns[2] << 2 | columns[3] << 3) as Mask
    }
}

/// Four bits of a mask as four whole words. Looking them up is much quicker than testing each bit.
static SPREAD_BITS: [[u64; 4]; 16] = {
    let (mut table, mut index) = ([[0; 4]; 16], 0);
    while index < 64 {
        table[index / 4][index % 4] = ((index / 4) as u64 >> (index % 4) & 1).wrapping_neg();
        index += 1;
    }
    table
};

#[inline(always)]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

#[inline(always)]
pub fn each(mut mask: Mask) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn has_avx2_and_fma() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

/// Runs `work`, compiled for AVX2 and FMA if this CPU has them. Only code inlined into it gains.
#[inline(always)]
pub fn accelerated<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2_and_fma() {
        #[target_feature(enable = "avx2,fma")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the CPU has both features.
        return unsafe { wide(work) };
    }
    #[inline(never)]
    fn portable<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    portable(work)
}

/// Computes an op's first output from its inputs, in the lanes of the mask.
pub type Compute = Box<dyn Fn(&mut [Row], &Op, Mask) + Send + Sync>;

/// What one thread computes from `N` registers.
pub trait LaneFunction<const N: usize>: Fn([u64; N]) -> u64 + Copy + Send + Sync + 'static {}

impl<const N: usize, F: Fn([u64; N]) -> u64 + Copy + Send + Sync + 'static> LaneFunction<N> for F {}

/// For cheap functions. It evaluates idle lanes too, so the function must accept any bits.
pub fn vectorized<const N: usize>(function: impl LaneFunction<N>) -> Compute {
    #[cfg(target_arch = "x86_64")]
    if has_avx2_and_fma() {
        // The closure inherits the features, so running it needs no further check.
        #[target_feature(enable = "avx2,fma")]
        fn wide<const N: usize>(function: impl LaneFunction<N>) -> Compute {
            Box::new(move |rows, op, mask| apply(function, rows, op, mask))
        }
        // SAFETY: the CPU has both features.
        return unsafe { wide(function) };
    }
    Box::new(move |rows, op, mask| apply(function, rows, op, mask))
}

#[inline(always)]
fn apply<const N: usize>(function: impl LaneFunction<N>, rows: &mut [Row], op: &Op, mask: Mask) {
    let inputs: [&Row; N] = array::from_fn(|index| &rows[op.inputs[index]]);
    let values = Row::from_fn(
        #[inline(always)]
        move |lane| function(array::from_fn(|index| inputs[index].0[lane])),
    );
    rows[op.outputs[0]].assign(&values, mask);
}

/// For functions too costly to waste on idle lanes.
pub fn scalar<const N: usize>(function: impl LaneFunction<N>) -> Compute {
    Box::new(move |rows, op, mask| {
        for lane in each(mask) {
            rows[op.outputs[0]].0[lane] = function(array::from_fn(|index| rows[op.inputs[index]].0[lane]));
        }
    })
}
