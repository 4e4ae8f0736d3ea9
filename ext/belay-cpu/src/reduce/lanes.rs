//! Folds a cell's values, which arrive in row-major order in runs of any length.
//!
//! The values for `inner` outputs are dealt round a row of `ways × inner` accumulators, which is then halved down to
//! `inner`. The next outputs' row begins right after those, so that a cell's results end up adjacent.

use std::marker::PhantomData;

use belay_core::{DType, Element, Kind, Reduction};

use super::folds::*;
use super::order::{Cell, LANES};
use crate::isa::vectorized;

/// Room for a row of accumulators of any fold.
#[derive(Clone, Copy)]
pub(super) struct Accumulators {
    pub totals: *mut u8,
    pub extras: *mut u8,
}

/// How far the fold of a cell has come.
pub(super) struct Cursor {
    accumulators: Accumulators,
    flip: u64,
    inner: usize,
    ways: usize,
    first_position: u64,
    /// The values in one group, which gives `inner` outputs.
    group_size: usize,
    group: usize,
    /// How many of the group's values have been taken.
    taken: usize,
    turn: u64,
    lane: usize,
}

impl Cursor {
    /// Goes on after the first `done` values of `cell`.
    pub fn new(cell: &Cell, done: usize, accumulators: Accumulators, flip: u64) -> Self {
        let (inner, ways, group_size) = (cell.inner, cell.ways(), cell.depth * cell.inner);
        let (group, taken, first_position) = (done / group_size, done % group_size, cell.first_position as u64);
        let (turn, lane) = ((taken / (ways * inner)) as u64, taken % (ways * inner));
        Self { accumulators, flip, inner, ways, first_position, group_size, group, taken, turn, lane }
    }
}

/// A [`Fold`]'s loops, with its types forgotten. Each needs accumulators with room for what it touches.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    /// Takes in a run of values.
    pub feed: unsafe fn(&mut Cursor, *const u8, usize),
    /// Merges some accumulators of the second row into the first.
    pub merge: unsafe fn(Accumulators, Accumulators, usize),
    /// Turns some accumulators into results, and returns their address.
    pub finish: unsafe fn(Accumulators, usize, Settings) -> *const u8,
    /// The results' dtype, give or take the sign.
    pub result: DType,
    /// Bytes in a total and in an extra.
    pub sizes: [usize; 2],
}

impl Folder {
    /// The folder for values of `dtype`, and the [`Settings::flip`] that it needs. A sum of bools counts them.
    pub fn choose(reduction: Reduction, dtype: DType) -> (Self, u64) {
        macro_rules! by_key {
            ($fold:ident) => {
                match (dtype, dtype.size()) {
                    (DType::F32, _) => Self::of::<$fold<f32>>(),
                    (DType::F64, _) => Self::of::<$fold<f64>>(),
                    (_, 1) => Self::of::<$fold<i8>>(),
                    (DType::I16 | DType::U16, _) => Self::of::<$fold<i16>>(),
                    (_, 4) => Self::of::<$fold<i32>>(),
                    (_, 8) => Self::of::<$fold<i64>>(),
                    _ => unreachable!("{dtype} is widened before it is reduced"),
                }
            };
        }
        let folder = match (reduction, dtype) {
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
            (Kind::Float | Kind::Signed, false) => 0,
            (Kind::Float, true) | (Kind::Unsigned | Kind::Bool, false) => sign,
            (Kind::Signed, true) => !0,
            (Kind::Unsigned | Kind::Bool, true) => !sign,
        };
        (folder, flip)
    }

    fn of<F: Fold>() -> Self {
        Self {
            feed: feed::<F>,
            merge: merge::<F>,
            finish: finish::<F>,
            result: if F::LOCATES { DType::I64 } else { F::Total::DTYPE },
            sizes: [size_of::<F::Total>(), size_of::<F::Extra>()],
        }
    }
}

/// Typed accumulators. Every method needs them to be allocated as far as it reaches.
struct Row<F>(Accumulators, PhantomData<F>);

#[allow(unsafe_op_in_unsafe_fn)]
impl<F: Fold> Row<F> {
    #[inline(always)]
    fn at(Accumulators { totals, extras }: Accumulators, lane: usize) -> Self {
        let totals = totals.wrapping_add(lane * size_of::<F::Total>());
        Self(Accumulators { totals, extras: extras.wrapping_add(lane * size_of::<F::Extra>()) }, PhantomData)
    }

    /// # Safety
    /// The lane exists.
    #[inline(always)]
    unsafe fn get(&self, lane: usize) -> State<F> {
        (*self.0.totals.cast::<F::Total>().add(lane), *self.0.extras.cast::<F::Extra>().add(lane))
    }

    /// # Safety
    /// The lane exists.
    #[inline(always)]
    unsafe fn set(&self, lane: usize, state: State<F>) {
        (*self.0.totals.cast::<F::Total>().add(lane), *self.0.extras.cast::<F::Extra>().add(lane)) = state;
    }

    /// Deals `turns` rounds of values to `LANES` accumulators, which stay in registers meanwhile.
    ///
    /// # Safety
    /// The lanes and the values exist.
    #[inline(always)]
    unsafe fn absorb_rounds(&self, values: *const F::Value, turns: std::ops::Range<u64>, flip: u64) {
        let (totals, extras) = (self.0.totals.cast::<[F::Total; LANES]>(), self.0.extras.cast::<[F::Extra; LANES]>());
        let (mut held_totals, mut held_extras, mut round) = (*totals, *extras, values.cast::<[F::Value; LANES]>());
        for turn in turns {
            for lane in 0..LANES {
                (held_totals[lane], held_extras[lane]) =
                    F::absorb((held_totals[lane], held_extras[lane]), (*round)[lane], turn, flip);
            }
            round = round.add(1);
        }
        (*totals, *extras) = (held_totals, held_extras);
    }

    /// Merges the `count` lanes of `other` into the first ones.
    ///
    /// # Safety
    /// The lanes exist.
    #[inline(always)]
    unsafe fn merge(&self, other: &Self, count: usize) {
        for lane in 0..count {
            self.set(lane, F::merge(self.get(lane), other.get(lane)));
        }
    }

    /// Leaves one accumulator for each of `inner` outputs.
    ///
    /// # Safety
    /// There are `ways × inner` lanes.
    #[inline(always)]
    unsafe fn halve(&self, ways: usize, inner: usize, first_position: u64) {
        for way in 0..if F::LOCATES { ways } else { 0 } {
            for lane in way * inner..(way + 1) * inner {
                let (total, turn) = self.get(lane);
                self.set(lane, (total, F::relocate(turn, ways as u64, first_position + way as u64)));
            }
        }
        for level in (0..ways.ilog2()).rev() {
            self.merge(&Self::at(self.0, inner << level), inner << level);
        }
    }
}

/// # Safety
/// `values` are the next `count` of the cursor's cell, and its accumulators have room for that cell.
unsafe fn feed<F: Fold>(cursor: &mut Cursor, values: *const u8, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { vectorized!(deal::<F>(cursor, values.cast(), count)) }
}

/// # Safety
/// As for [`feed`].
#[inline(always)]
unsafe fn deal<F: Fold>(cursor: &mut Cursor, mut values: *const F::Value, mut count: usize) {
    let Cursor { accumulators, flip, inner, ways, first_position, group_size, .. } = *cursor;
    let Cursor { mut group, mut taken, mut turn, mut lane, .. } = *cursor;
    let width = ways * inner;
    while count > 0 {
        let row = Row::<F>::at(accumulators, group * inner);
        let mut step = count.min(group_size - taken);
        // SAFETY: a step stays within the run, the group and the row.
        unsafe {
            if taken == 0 {
                (0..width).for_each(|lane| row.set(lane, F::EMPTY));
            }
            if width == LANES && lane == 0 && step >= LANES {
                let rounds = step / LANES;
                row.absorb_rounds(values, turn..turn + rounds as u64, flip);
                (step, turn) = (rounds * LANES, turn + rounds as u64);
            } else {
                step = step.min(width - lane);
                let rest = Row::<F>::at(row.0, lane);
                for at in 0..step {
                    rest.set(at, F::absorb(rest.get(at), *values.add(at), turn, flip));
                }
                (lane, turn) = if lane + step == width { (0, turn + 1) } else { (lane + step, turn) };
            }
            (values, count, taken) = (values.add(step), count - step, taken + step);
            if taken == group_size {
                match (ways, inner) {
                    // Known lengths let the compiler do this in registers, which matters for short rows.
                    (LANES, 1) => row.halve(LANES, 1, first_position),
                    _ => row.halve(ways, inner, first_position),
                }
                (group, taken, turn, lane) = (group + 1, 0, 0, 0);
            }
        }
    }
    (cursor.group, cursor.taken, cursor.turn, cursor.lane) = (group, taken, turn, lane);
}

/// # Safety
/// Both rows have `count` accumulators.
unsafe fn merge<F: Fold>(first: Accumulators, second: Accumulators, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { Row::<F>::at(first, 0).merge(&Row::at(second, 0), count) }
}

/// # Safety
/// There are `count` accumulators.
unsafe fn finish<F: Fold>(accumulators: Accumulators, count: usize, settings: Settings) -> *const u8 {
    if F::LOCATES {
        return accumulators.extras;
    }
    let (row, totals) = (Row::<F>::at(accumulators, 0), accumulators.totals.cast::<F::Total>());
    // SAFETY: the caller's promise.
    let finish =
        |settings| (0..count).for_each(|lane| unsafe { *totals.add(lane) = F::finish(row.get(lane), settings) });
    // The constant lets the compiler drop the division.
    if settings.divisor == 1.0 {
        finish(Settings { divisor: 1.0, ..settings })
    } else {
        finish(settings)
    }
    accumulators.totals
}
