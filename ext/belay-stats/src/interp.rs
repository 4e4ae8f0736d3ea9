//! Piecewise linear functions.

use std::hint::select_unpredictable as select;

/// Searches that go in step, so that their loads overlap.
const BATCH: usize = 16;
/// Queries in order mostly lie within this many knots of the one before.
const NEAR: [usize; 3] = [1, 4, 64];

pub struct Curve<'a> {
    /// Ascending, and not empty.
    pub knots: &'a [f64],
    pub heights: &'a [f64],
    /// The values below and above all knots, unless they are those of the nearest.
    pub outside: [Option<f64>; 2],
}

impl Curve<'_> {
    /// Visits each query with the last knot that is not above it, or else the first.
    #[inline(always)]
    fn locate(&self, queries: &[f64], mut visit: impl FnMut(usize, f64, usize)) {
        let (knots, mut hint) = (self.knots, 0);
        for (number, batch) in queries.chunks(BATCH).enumerate() {
            let sought: [f64; BATCH] =
                batch.try_into().unwrap_or_else(|_| std::array::from_fn(|at| batch[at % batch.len()]));
            let holds_all = |span: &usize| {
                let (low, high) = (knots[hint], knots.get(hint + span));
                high.is_some_and(|&high| sought.iter().fold(true, |all, &x| all & (low <= x) & (x < high)))
            };
            let (first, mut span) = NEAR.into_iter().find(holds_all).map_or((0, knots.len()), |span| (hint, span));
            let mut found = [first; BATCH];
            while span > 1 {
                let half = span / 2;
                for (found, x) in found.iter_mut().zip(sought) {
                    *found = select(knots[*found + half] <= x, *found + half, *found);
                }
                span -= half;
            }
            hint = found[BATCH - 1];
            batch.iter().zip(found).enumerate().for_each(|(at, (&x, knot))| visit(number * BATCH + at, x, knot));
        }
    }

    pub fn evaluate(&self, queries: &[f64], results: &mut [f64]) {
        let (knots, heights, last) = (self.knots, &self.heights[..self.knots.len()], self.knots.len() - 1);
        let (left, right) = (self.outside[0].unwrap_or(heights[0]), self.outside[1].unwrap_or(heights[last]));
        self.locate(queries, |at, x, knot| {
            let next = last.min(knot + 1);
            let [x0, x1, y0, y1] = [knots[knot], knots[next], heights[knot], heights[next]];
            let slope = (y1 - y0) / (x1 - x0);
            let y = slope * (x - x0) + y0;
            results[at] = match y {
                _ if x0 < x && x < x1 && !y.is_nan() => y,
                _ if x == x0 => y0,
                _ if x < x0 => left,
                _ if x > x1 => right,
                // Beside an infinity, the other end may give a number.
                _ if y0 == y1 && !x.is_nan() => y0,
                _ => slope * (x - x1) + y1,
            };
        });
    }

    /// Adds to the gradient of the queries, the knots or the heights, as `input` is 0, 1 or 2.
    pub fn add_gradient(&self, queries: &[f64], gradient: &[f64], input: usize, results: &mut [f64]) {
        let (knots, heights, last) = (self.knots, self.heights, self.knots.len() - 1);
        self.locate(queries, |at, x, knot| {
            let (g, side) = (gradient[at], usize::from(x > knots[last]));
            if x < knots[0] || x >= knots[last] {
                if input == 2 && (x == knots[last] || self.outside[side].is_none()) {
                    results[knot] += g;
                }
            } else if knot < last && !x.is_nan() && g != 0.0 {
                let run = knots[knot + 1] - knots[knot];
                let (slope, share) = ((heights[knot + 1] - heights[knot]) / run, (x - knots[knot]) / run);
                if input == 0 {
                    results[at] = g * slope;
                } else {
                    let g = if input == 1 { -g * slope } else { g };
                    results[knot] += g * (1.0 - share);
                    results[knot + 1] += g * share;
                }
            }
        });
    }
}
