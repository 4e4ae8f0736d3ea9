//! Replacing each NaN by a number beside it.

use std::hint::select_unpredictable as select;
use std::sync::Arc;

use belay_core::Result;

use crate::LaneKernel;

#[derive(Clone, Copy)]
pub struct Fill {
    /// The farthest that a number is carried.
    pub limit: usize,
    pub is_backwards: bool,
}

impl Fill {
    /// Visits each position with that of its replacement, which may be itself.
    #[inline(always)]
    fn each_source(self, values: &[f64], mut visit: impl FnMut(usize, usize)) {
        let mut latest = if self.is_backwards { values.len() - 1 } else { 0 };
        let step = |at: usize| {
            latest = select(values[at].is_nan(), latest, at);
            visit(at, select(at.abs_diff(latest) > self.limit, at, latest));
        };
        if self.is_backwards { (0..values.len()).rev().for_each(step) } else { (0..values.len()).for_each(step) }
    }
}

impl LaneKernel for Fill {
    fn nanoseconds(&self) -> usize {
        1
    }

    fn run(&self, lanes: &[&[f64]], _: usize, results: &mut [f64]) -> Result<()> {
        let values = lanes[0];
        self.each_source(values, |at, source| results[at] = values[source]);
        Ok(())
    }

    fn gradient(&self) -> Option<Arc<dyn LaneKernel>> {
        Some(Arc::new(Gradient(*self)))
    }
}

struct Gradient(Fill);

impl LaneKernel for Gradient {
    fn nanoseconds(&self) -> usize {
        2
    }

    fn run(&self, lanes: &[&[f64]], _: usize, results: &mut [f64]) -> Result<()> {
        self.0.each_source(lanes[0], |at, source| results[source] += lanes[1][at]);
        Ok(())
    }
}
