//! What each rolling statistic keeps of some elements. Nothing is ever taken back out of a state, so an element that
//! has left a window leaves no trace. All of it is branch-free, so that slots vectorise.

use std::hint::select_unpredictable as select;

/// Only [`Moments`] uses the second number.
pub type State = (f64, f64);

pub trait Reducer {
    const EMPTY: State;
    /// Whether values are measured from a pivot, which must be one of the window's own.
    const HAS_PIVOT: bool = false;

    /// `count` includes the value.
    fn accumulate(state: State, value: f64, count: f64) -> State;

    #[inline(always)]
    fn merge(first: State, second: State, _counts: [f64; 2]) -> State {
        Self::accumulate(first, second.0, 0.0)
    }

    #[inline(always)]
    fn result(state: State) -> f64 {
        state.0
    }
}

#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    select(a.is_nan(), a, if a < b { a } else { b })
}

#[inline(always)]
pub fn greater(a: f64, b: f64) -> f64 {
    select(a.is_nan(), a, if a > b { a } else { b })
}

macro_rules! plain_reducers {
    ($($name:ident: $empty:expr, $combine:path;)+) => {$(
        pub struct $name;

        impl Reducer for $name {
            const EMPTY: State = ($empty, 0.0);

            #[inline(always)]
            fn accumulate(state: State, value: f64, _: f64) -> State {
                ($combine(state.0, value), 0.0)
            }
        }
    )+};
}

plain_reducers! {
    Total: 0.0, std::ops::Add::add;
    Least: f64::INFINITY, lesser;
    Greatest: f64::NEG_INFINITY, greater;
}

/// The mean and the sum of squared deviations from it, by Welford's update and Chan's merge. Measuring from a pivot
/// keeps a large mean from costing digits, and makes every term of a constant window 0.
pub struct Moments;

impl Reducer for Moments {
    const EMPTY: State = (0.0, 0.0);
    const HAS_PIVOT: bool = true;

    #[inline(always)]
    fn accumulate((mean, squares): State, value: f64, count: f64) -> State {
        let gap = value - mean;
        let mean = mean + gap * count.recip();
        (mean, squares + gap * (value - mean))
    }

    #[inline(always)]
    fn merge(first: State, second: State, [before, after]: [f64; 2]) -> State {
        let (gap, share) = (second.0 - first.0, after / (before + after));
        (first.0 + gap * share, first.1 + second.1 + gap * (gap * (before * share)))
    }

    #[inline(always)]
    fn result(state: State) -> f64 {
        state.1
    }
}

/// The state of some successive elements.
#[derive(Clone, Copy)]
pub struct Summary {
    pub state: State,
    pub pivot: f64,
    pub count: f64,
}

impl Summary {
    pub fn merge<F: Reducer>(self, later: Self) -> Self {
        let shifted =
            if F::HAS_PIVOT { (later.state.0 + (later.pivot - self.pivot), later.state.1) } else { later.state };
        let state = F::merge(self.state, shifted, [self.count, later.count]);
        Self { state, pivot: self.pivot, count: self.count + later.count }
    }
}
