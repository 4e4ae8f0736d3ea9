//! The eigenvalues alone of a symmetric tridiagonal matrix, by Pal, Walker and Kahan's QL iteration. It works on the
//! squares of the elements beside the diagonal, so a rotation needs no square root.

use belay_core::{Result, bail};
use faer::dyn_stack::{MemStack, StackReq};

use crate::matrix::Real;
use crate::scalar::power_of_two;

const MOST_SWEEPS_PER_VALUE: usize = 30;
const EPSILON_SQUARED: f64 = f64::EPSILON * f64::EPSILON / 4.0;

pub fn stack(n: usize) -> StackReq {
    StackReq::new::<f64>(n).array(2)
}

/// Replaces the diagonal with the eigenvalues, in no order.
pub fn eigenvalues<T: Real>(diagonal: &mut [T], beside: &[T], stack: &mut MemStack) -> Result<()> {
    let (n, links) = (diagonal.len(), &beside[..diagonal.len() - 1]);
    let scale = power_of_two(diagonal.iter().chain(links).map(|x| x.widened().abs()).fold(0.0, f64::max));
    let (mut values, stack) = stack.make_with(n, |at| diagonal[at].widened() / scale);
    let (mut squares, _) = stack.make_with(n - 1, |at| (links[at].widened() / scale).powi(2));
    // Small eigenvalues stay accurate if the small end of a graded matrix comes first.
    if values[n - 1].abs() < values[0].abs() {
        values.reverse();
        squares.reverse();
    }
    iterate(&mut values, &mut squares)?;
    diagonal.iter_mut().zip(values.iter()).for_each(|(element, value)| *element = T::of(value * scale));
    Ok(())
}

fn iterate(values: &mut [f64], squares: &mut [f64]) -> Result<()> {
    let mut first = 0;
    for _ in 0..MOST_SWEEPS_PER_VALUE * values.len() {
        let is_cut =
            |&at: &usize| squares[at] <= EPSILON_SQUARED * (values[at] * values[at + 1]).abs().max(EPSILON_SQUARED);
        let Some(start) = (first..squares.len()).find(|at| !is_cut(at)) else { return Ok(()) };
        let last = (start..squares.len()).find(is_cut).unwrap_or(squares.len());
        if let Some(square) = squares.get_mut(last) {
            *square = 0.0;
        }
        sweep(&mut values[start..=last], &mut squares[start..last]);
        first = start;
    }
    bail!(LinAlg, "the eigenvalues did not converge")
}

/// One step with Wilkinson's shift. `cosine` and `sine` are squared too.
fn sweep(values: &mut [f64], squares: &mut [f64]) {
    let (last, half_gap) = (squares.len(), (values[1] - values[0]) / 2.0);
    let shift = values[0] - squares[0] / (half_gap + (half_gap * half_gap + squares[0]).sqrt().copysign(half_gap));
    let (mut cosine, mut sine, mut gamma) = (1.0, 0.0, values[last] - shift);
    let mut pivot = gamma * gamma;
    for at in (0..last).rev() {
        let (square, value, old_cosine, old_gamma) = (squares[at], values[at], cosine, gamma);
        let sum = pivot + square;
        if at + 1 < last {
            squares[at + 1] = sine * sum;
        }
        (cosine, sine) = (pivot / sum, square / sum);
        gamma = cosine * (value - shift) - sine * old_gamma;
        values[at + 1] = old_gamma + (value - gamma);
        // The division by the pivot need not wait for gamma. A pivot near underflow has too few digits for it.
        pivot = if pivot > f64::MIN_POSITIVE.sqrt() { gamma * gamma * (sum / pivot) } else { old_cosine * square };
    }
    (squares[0], values[0]) = (sine * pivot, shift + gamma);
}
