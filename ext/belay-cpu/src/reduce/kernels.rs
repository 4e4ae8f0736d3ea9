use belay_core::{DType, Element, Kind, Reduction};

use super::lanes::{Accumulators, Cursor, clear, feed, finish, halve, merge};
use super::reducers::*;

/// A [`Reducer`]'s loops, with its types forgotten. Each needs accumulators with space for what it touches.
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    /// Takes in a run of values, with a gap of some bytes after each turn's worth.
    pub feed: unsafe fn(&mut Cursor, *const u8, usize, isize),
    /// Empties some accumulators.
    pub clear: unsafe fn(Accumulators, usize),
    /// Does for some groups, of `ways × inner` accumulators each, what `feed` does after their last values.
    pub halve: unsafe fn(Accumulators, [usize; 3], Accumulators),
    /// Merges some accumulators of the second row into the first.
    pub merge: unsafe fn(Accumulators, Accumulators, usize),
    /// Turns some accumulators into results, and returns their address.
    pub finish: unsafe fn(Accumulators, usize, Settings) -> *const u8,
    /// The results' dtype, give or take the sign.
    pub result: DType,
    /// Bytes in a total and in an extra.
    pub sizes: [usize; 2],
    /// As [`Reducer::LANES`].
    pub lanes: usize,
}

impl Kernels {
    /// The kernels for values of `dtype`, and the [`Settings::flip`] that they need. A sum of bools counts them.
    pub fn choose(reduction: Reduction, dtype: DType) -> (Self, u64) {
        macro_rules! by_key {
            ($reducer:ident) => {
                match dtype {
                    DType::F32 => Self::of::<$reducer<f32>>(),
                    DType::F64 => Self::of::<$reducer<f64>>(),
                    DType::Bool | DType::I8 | DType::U8 => Self::of::<$reducer<i8>>(),
                    DType::I16 | DType::U16 => Self::of::<$reducer<i16>>(),
                    DType::I32 | DType::U32 => Self::of::<$reducer<i32>>(),
                    DType::I64 | DType::U64 => Self::of::<$reducer<i64>>(),
                    DType::F16 | DType::BF16 => unreachable!("{dtype} is widened before it is reduced"),
                    DType::C64 | DType::C128 => unreachable!("{dtype} has no order"),
                }
            };
        }
        let kernels = match (reduction, dtype) {
            (Reduction::Sum, DType::Bool) => Self::of::<Count>(),
            (Reduction::Sum, DType::I64 | DType::U64) => Self::of::<IntegerSum>(),
            (Reduction::Sum, DType::F32) => Self::of::<SingleSum>(),
            (Reduction::Sum, DType::F64) => Self::of::<DoubleSum>(),
            (Reduction::Prod, DType::I64 | DType::U64) => Self::of::<IntegerProduct>(),
            (Reduction::Prod, DType::F32) => Self::of::<SingleProduct>(),
            (Reduction::Prod, DType::F64) => Self::of::<DoubleProduct>(),
            (Reduction::Sum | Reduction::Prod, _) => unreachable!("{dtype} is widened before it is reduced"),
            (Reduction::Min | Reduction::Max, _) => by_key!(Greatest),
            (Reduction::ArgMin | Reduction::ArgMax, _) => by_key!(FirstGreatest),
        };
        let sign = 1 << (8 * dtype.size() - 1);
        let flip = match (dtype.kind(), matches!(reduction, Reduction::Min | Reduction::ArgMin)) {
            (Kind::Float | Kind::Signed, false) | (Kind::Complex, _) => 0,
            (Kind::Float, true) | (Kind::Unsigned | Kind::Bool, false) => sign,
            (Kind::Signed, true) => !0,
            (Kind::Unsigned | Kind::Bool, true) => !sign,
        };
        (kernels, flip)
    }

    pub fn skip(&self, Accumulators { totals, extras }: Accumulators, count: usize) -> Accumulators {
        let [total, extra] = self.sizes.map(|size| size * count);
        Accumulators { totals: totals.wrapping_add(total), extras: extras.wrapping_add(extra) }
    }

    fn of<F: Reducer>() -> Self {
        Self {
            feed: feed::<F>,
            clear: clear::<F>,
            halve: halve::<F>,
            merge: merge::<F>,
            finish: finish::<F>,
            result: if F::LOCATES { DType::I64 } else { F::Total::DTYPE },
            sizes: [size_of::<F::Total>(), size_of::<F::Extra>()],
            lanes: F::LANES,
        }
    }
}
