//! A filter's gradients, by running it backwards in time.
//!
//! A section's output, followed by its final state, is the sequence `e[t] = state[t] + Σ b[k] x[t - k] - Σ a[k] y[t - k]`,
//! where the second sum starts at 1. So each gradient follows from that of `e`.

use belay_core::Result;
use belay_cpu::Chunk;
use belay_cpu::memory::filled;
use belay_cpu::ndarray::{ArrayViewMut1, Ix2, Ix3, aview1, s};

use super::{A, B, Cascade, GRADIENT, STATE, Tap, X, input, output};

/// Fills each row with one channel's share of the gradient of the input at `wanted`.
pub fn gradient(chunk: Chunk, wanted: usize, is_sos: bool) -> Result<()> {
    let cascade = Cascade::of(&chunk, is_sos)?;
    let [a, x, gradients] = [A, X, GRADIENT].map(|at| input::<Ix2>(&chunk, at));
    let (states, first) = (input::<Ix3>(&chunk, STATE), chunk.first);
    let (length, order, count) = (x.ncols(), cascade.order, a.nrows());
    let needs_signals = matches!(wanted, A | B);
    // Each section's input, and then the last one's output.
    let mut signals = filled(if needs_signals { (count + 1).saturating_mul(length) } else { 0 }, || 0.0)?;
    let mut e = filled(length + order, || 0.0)?;
    let mut state = filled(order, || [0.0])?;

    for (channel, mut row) in (first..).zip(output(chunk).outer_iter_mut()) {
        if needs_signals {
            signals.iter_mut().zip(x.row(channel)).for_each(|(signal, &x)| *signal = x);
            for (at, taps) in cascade.sections().enumerate() {
                state.iter_mut().zip(states.slice(s![channel, at, ..])).for_each(|(delay, &value)| *delay = [value]);
                signals.copy_within(at * length..(at + 1) * length, (at + 1) * length);
                let samples = signals[(at + 1) * length..][..length].as_chunks_mut().0;
                cascade.run(taps, samples, &mut state, e.as_chunks_mut().0);
            }
        }
        let (gradient, width) = (gradients.row(channel), row.len() / count);
        e.iter_mut().zip(gradient).for_each(|(e, &gradient)| *e = gradient);
        for (at, taps) in cascade.sections().enumerate().rev() {
            e[length..].iter_mut().zip(gradient.slice(s![length + at * order..])).for_each(|(e, &it)| *e = it);
            if cascade.has_feedback {
                for t in (0..length).rev() {
                    e[t] -= taps.iter().zip(&e[t..]).skip(1).map(|(tap, e)| tap.a * e).sum::<f64>();
                }
            }
            let mut share = row.slice_mut(s![at * width..(at + 1) * width]);
            if needs_signals {
                let (x, y) = signals[at * length..][..2 * length].split_at(length);
                coefficients(share.view_mut(), wanted, (taps, a[[at, 0]]), [x, y, &e]);
                if is_sos && wanted == A {
                    // It must stay 1 when the sections are trained.
                    share[0] = 0.0;
                }
            } else if wanted == STATE {
                share.assign(&aview1(&e[..order]));
            }
            for t in 0..length {
                e[t] = taps.iter().zip(&e[t..]).map(|(tap, e)| tap.b * e).sum();
            }
        }
        if wanted == X {
            row.assign(&aview1(&e[..length]));
        }
    }
    Ok(())
}

/// The gradient of one section's `b` or `a`, as they were before they were divided by `divisor`.
fn coefficients(mut result: ArrayViewMut1<f64>, wanted: usize, (taps, divisor): (&[Tap], f64), [x, y, e]: [&[f64]; 3]) {
    let lagged = |signal: &[f64], delay: usize| aview1(signal).dot(&aview1(&e[delay..][..signal.len()])) / divisor;
    for (delay, gradient) in result.iter_mut().enumerate() {
        *gradient = if wanted == B { lagged(x, delay) } else { -lagged(y, delay) };
    }
    if wanted == A {
        // Scaling all of `b` and `a` together changes nothing.
        let of_b: f64 = taps.iter().enumerate().map(|(delay, tap)| tap.b * lagged(x, delay)).sum();
        let of_a: f64 = taps.iter().zip(&result).skip(1).map(|(tap, gradient)| tap.a * gradient).sum();
        result[0] = -(of_b + of_a);
    }
}
