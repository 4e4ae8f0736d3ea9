//! The spread of rolling windows that have gaps. Nothing is ever subtracted from a running total, so an element that has
//! left a window leaves no trace.

use std::ops::Range;
use std::sync::Arc;

use belay_core::Result;
use belay_cpu::memory::filled;

use crate::LaneKernel;

/// Each window's sum of squared deviations from its mean, with NaN passed over. The first windows are short.
#[derive(Clone, Copy)]
pub struct Squares {
    /// From 1 to the lane's length.
    pub width: usize,
}

/// Some values, by Chan's merge. Their mean is measured from one of them, so that a large one costs no digits.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    pivot: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        let spread = if value.is_finite() { 0.0 } else { f64::NAN };
        if value.is_nan() { Self::default() } else { Self { count: 1.0, pivot: value, mean: spread, squares: spread } }
    }

    #[inline(always)]
    fn then(self, later: Self) -> Self {
        if self.count == 0.0 || later.count == 0.0 {
            return if self.count == 0.0 { later } else { self };
        }
        let count = self.count + later.count;
        let (gap, share) = ((later.pivot - self.pivot) + later.mean - self.mean, later.count / count);
        let squares = self.squares + later.squares + gap * (gap * (self.count * share));
        Self { count, pivot: self.pivot, mean: self.mean + gap * share, squares }
    }
}

/// The sum over some windows of `weight * (x - mean)`, as `weight * (x - pivot) - offset`.
#[derive(Clone, Copy)]
struct Slope {
    weight: f64,
    pivot: f64,
    offset: f64,
}

impl Slope {
    fn then(this: Option<Self>, later: Option<Self>) -> Option<Self> {
        let (Some(Self { weight, pivot, offset }), Some(other)) = (this, later) else { return this.or(later) };
        let offset = offset + other.offset + other.weight * (other.pivot - pivot);
        Some(Self { weight: weight + other.weight, pivot, offset })
    }
}

/// Visits the merged elements of each window that ends in `ends`, after van Herk (1992). The lane is cut into blocks of
/// one width, so that a window is a suffix of one block and a prefix of the next.
#[inline(always)]
fn slide<S: Copy + Default>(
    (width, ends): (usize, Range<usize>),
    element: impl Fn(usize) -> S,
    merge: impl Fn(S, S) -> S,
    mut visit: impl FnMut(usize, S),
) -> Result<()> {
    let mut suffixes = filled(width + 1, S::default)?;
    for block in (ends.start / width * width..ends.end).step_by(width) {
        if block > 0 {
            let mut suffix = S::default();
            for at in (1..width).rev() {
                suffix = merge(element(block - width + at), suffix);
                suffixes[at] = suffix;
            }
        }
        let mut prefix = S::default();
        for (end, &suffix) in (block..ends.end).zip(&suffixes[1..]) {
            prefix = merge(prefix, element(end));
            if end >= ends.start {
                visit(end, merge(suffix, prefix));
            }
        }
    }
    Ok(())
}

impl Squares {
    fn each_window(self, values: &[f64], ends: Range<usize>, visit: impl FnMut(usize, Moments)) -> Result<()> {
        slide((self.width, ends), |at| Moments::of(values[at]), Moments::then, visit)
    }
}

impl LaneKernel for Squares {
    fn nanoseconds(&self) -> usize {
        8
    }

    fn stretch(&self) -> usize {
        4 * self.width
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        self.width * size_of::<Moments>()
    }

    fn run(&self, lanes: &[&[f64]], start: usize, results: &mut [f64]) -> Result<()> {
        self.each_window(lanes[0], start..start + results.len(), |end, window| results[end - start] = window.squares)
    }

    fn gradient(&self) -> Option<Arc<dyn LaneKernel>> {
        Some(Arc::new(Gradient(*self)))
    }
}

struct Gradient(Squares);

impl LaneKernel for Gradient {
    fn nanoseconds(&self) -> usize {
        2 * self.0.nanoseconds()
    }

    fn stretch(&self) -> usize {
        self.0.stretch()
    }

    fn scratch_bytes(&self, length: usize) -> usize {
        (length.min(self.stretch() + self.0.width) + self.0.width) * size_of::<Option<Slope>>()
    }

    /// The windows that hold an element are themselves a window, of the lane taken backwards.
    fn run(&self, lanes: &[&[f64]], start: usize, results: &mut [f64]) -> Result<()> {
        let (values, gradient, width) = (lanes[0], lanes[1], self.0.width);
        let (length, stop) = (values.len(), start + results.len());
        let ends = start..length.min(stop + width - 1);
        let mut slopes = filled(ends.len(), || None)?;
        self.0.each_window(values, ends, |end, Moments { count, pivot, mean, .. }| {
            let weight = 2.0 * gradient[end];
            slopes[end - start] =
                (weight != 0.0 && count > 0.0).then_some(Slope { weight, pivot, offset: weight * mean });
        })?;
        let slope = |back: usize| *slopes.get((length - 1 - back).checked_sub(start)?)?;
        slide((width, length - stop..length - start), slope, Slope::then, |back, total| {
            let at = length - 1 - back;
            if let Some(Slope { weight, pivot, offset }) = total.filter(|_| !values[at].is_nan()) {
                results[at - start] = weight * (values[at] - pivot) - offset;
            }
        })
    }
}
