//! The innermost loops, written once over [`Vector`] and gathered into a table for each dtype and instruction set.
#![allow(clippy::needless_range_loop, reason = "plain loops of constant length unroll, which keeps data in registers")]

mod copy;
mod dots;
mod portable;
mod tile;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use belay_core::{Bool, DType};

use super::matrix::{Matrix, Product};
use crate::simd::Isa;
use portable::Lanes;
use vector::{MAX_ROWS, Vector};

/// The most registers in a row of any kernel.
const MAX_WIDTH: usize = 4;

type Kernel = unsafe fn(&Product);

/// Kernels for every size of `c` up to `rows × columns`, which they keep in registers.
pub struct Family {
    pub rows: usize,
    pub columns: usize,
    /// The base-2 logarithm of the columns in one register.
    shift: u32,
    /// By rows, then by registers in a row, both from 1. Last in each row is the kernel for exactly `columns`.
    table: [[Kernel; MAX_WIDTH + 1]; MAX_ROWS],
}

impl Family {
    /// # Safety
    /// `tile` is valid, not empty but for `k`, at most `rows × columns`, and laid out as these kernels need.
    #[inline(always)]
    pub unsafe fn run(&self, tile: &Product) {
        let width = if tile.n == self.columns { MAX_WIDTH } else { (tile.n - 1) >> self.shift };
        // SAFETY: the caller guarantees it; `Kernels::of` hands out only what the CPU can run.
        unsafe { self.table[tile.m - 1][width](tile) }
    }
}

pub struct Kernels {
    pub element_bytes: usize,
    pub lanes: usize,
    /// Without masks, tiles read whole vectors from `b`, so its rows must be padded.
    pub has_masks: bool,
    /// Roughly what one vector's multiplication and addition take.
    pub cycles: f64,
    /// The size of a block of `b`, and its depth when there are columns enough to fill it.
    pub block_bytes: usize,
    pub stretch: usize,
    pub tiles: Family,
    pub dots: Family,
    /// See [`copy::copy`].
    pub copy: unsafe fn(&Matrix, &Matrix, usize, usize),
    /// See [`copy::add`].
    pub add: unsafe fn(*mut u8, *mut u8, usize),
}

/// Builds the [`Kernels`] for a vector type. Tiles are rows by vectors, dots rows by columns, a block rows by bytes.
macro_rules! kernels {
    (
        $V:ty $(where $features:literal)?, tiles: $rows:literal x $width:literal,
        dots: $dot_rows:literal x $dot_columns:literal, cycles: $cycles:literal,
        block: $stretch:literal x $block_row_bytes:literal
    ) => {{
        $(#[target_feature(enable = $features)])?
        unsafe fn tile<const ROWS: usize, const WIDTH: usize, const RAGGED: bool>(product: &Product) {
            // SAFETY: the caller of `Family::run` guarantees it.
            unsafe { tile::multiply::<$V, ROWS, WIDTH, RAGGED>(product) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn dots<const ROWS: usize, const COLUMNS: usize, const UNUSED: bool>(product: &Product) {
            // SAFETY: the caller of `Family::run` guarantees it.
            unsafe { dots::multiply::<$V, ROWS, COLUMNS>(product) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn copy(from: &Matrix, to: &Matrix, rows: usize, columns: usize) {
            // SAFETY: the caller guarantees the same.
            unsafe { copy::copy::<$V>(from, to, rows, columns) }
        }
        $(#[target_feature(enable = $features)])?
        unsafe fn add(sums: *mut u8, terms: *mut u8, count: usize) {
            // SAFETY: the caller guarantees the same.
            unsafe { copy::add::<$V>(sums, terms, count) }
        }
        &const {
            Kernels {
                element_bytes: <$V>::BYTES / <$V>::LANES,
                lanes: <$V>::LANES,
                has_masks: <$V>::HAS_MASKS,
                cycles: $cycles,
                block_bytes: $stretch * $block_row_bytes,
                stretch: $stretch,
                tiles: family!(tile, $rows, $width, <$V>::LANES, !<$V>::HAS_MASKS, [1 2 3 4 5 6]),
                dots: family!(dots, $dot_rows, $dot_columns, 1usize, true, [1 2 3 4 5 6]),
                copy,
                add,
            }
        }
    }};
}

/// Sizes beyond the largest share its kernel, so they cost no build time.
macro_rules! family {
    ($kernel:ident, $rows:literal, $width:literal, $lanes:expr, $always_ragged:expr, [$($row:literal)*]) => {
        Family {
            rows: $rows,
            columns: $width * $lanes,
            shift: $lanes.ilog2(),
            table: [$([
                $kernel::<{ least($row, $rows) }, 1, true>,
                $kernel::<{ least($row, $rows) }, { least(2, $width) }, true>,
                $kernel::<{ least($row, $rows) }, { least(3, $width) }, true>,
                $kernel::<{ least($row, $rows) }, $width, true>,
                $kernel::<{ least($row, $rows) }, $width, { $always_ragged }>,
            ]),*],
        }
    };
}

const fn least(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

impl Kernels {
    /// The kernels for `dtype`, in an instruction set that the CPU has. Signed integers wrap as unsigned ones do.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn of(dtype: DType, isa: Isa) -> Option<&'static Self> {
        use DType::{BF16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        #[cfg(target_arch = "x86_64")]
        if let Some(kernels) = Self::of_wide_floats(dtype, isa) {
            return Some(kernels);
        }
        Some(match dtype {
            F32 => kernels!(Lanes<f32, 4>, tiles: 4 x 2, dots: 2 x 1, cycles: 1.0, block: 256 x 1024),
            F64 => kernels!(Lanes<f64, 2>, tiles: 4 x 2, dots: 2 x 1, cycles: 1.0, block: 256 x 1024),
            DType::Bool => kernels!(Lanes<Bool, 16>, tiles: 2 x 4, dots: 1 x 1, cycles: 1.5, block: 256 x 1024),
            I8 | U8 => kernels!(Lanes<u8, 16>, tiles: 2 x 2, dots: 1 x 1, cycles: 4.0, block: 256 x 512),
            I16 | U16 => kernels!(Lanes<u16, 8>, tiles: 2 x 4, dots: 1 x 1, cycles: 1.5, block: 256 x 1024),
            I32 | U32 => kernels!(Lanes<u32, 4>, tiles: 2 x 4, dots: 1 x 1, cycles: 3.0, block: 256 x 1024),
            I64 | U64 => kernels!(Lanes<u64, 1>, tiles: 2 x 4, dots: 1 x 1, cycles: 1.5, block: 256 x 1024),
            F16 | BF16 | DType::C64 | DType::C128 => return None,
        })
    }

    #[cfg(target_arch = "x86_64")]
    fn of_wide_floats(dtype: DType, isa: Isa) -> Option<&'static Self> {
        use x86::{F32x8, F32x16, F64x4, F64x8};
        Some(match (dtype, isa) {
            (DType::F32, Isa::Avx512) => {
                kernels!(F32x16 where "avx512f", tiles: 6 x 4, dots: 6 x 4, cycles: 0.5, block: 512 x 1024)
            }
            (DType::F64, Isa::Avx512) => {
                kernels!(F64x8 where "avx512f", tiles: 6 x 4, dots: 6 x 4, cycles: 0.5, block: 256 x 2048)
            }
            (DType::F32, Isa::Avx2) => {
                kernels!(F32x8 where "avx2,fma", tiles: 6 x 2, dots: 4 x 3, cycles: 0.5, block: 256 x 1024)
            }
            (DType::F64, Isa::Avx2) => {
                kernels!(F64x4 where "avx2,fma", tiles: 6 x 2, dots: 4 x 3, cycles: 0.5, block: 256 x 1024)
            }
            _ => return None,
        })
    }
}
