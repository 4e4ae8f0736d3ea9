//! Filtering channels side by side. Each sample gets the same arithmetic in any lane, tile or piece of a signal.

use std::array::from_fn;

use belay_core::Result;
use belay_cpu::memory::filled;
use belay_cpu::ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, Axis, Ix2, Ix3, s};
use belay_cpu::{Chunk, dispatch};

use super::{Cascade, STATE, Tap, X, input, output};

/// How many channels are filtered at once.
pub const LANES: usize = 8;
/// The samples of each channel that go through all the sections before the next do.
const TILE: usize = 256;

/// With `is_sos`, each section's `a[0]` must be 1.
pub fn filter(chunk: Chunk, is_sos: bool) -> Result<()> {
    let cascade = Cascade::of(&chunk, is_sos)?;
    let (x, state, first) = (input::<Ix2>(&chunk, X), input::<Ix3>(&chunk, STATE), chunk.first);
    for (from, rows) in (first..).step_by(LANES).zip(output(chunk).axis_chunks_iter_mut(Axis(0), LANES)) {
        let channels = from..from + rows.nrows();
        let (x, state) = (x.slice(s![channels.clone(), ..]), state.slice(s![channels, .., ..]));
        let run = if rows.nrows() == 1 { filter_group::<1> } else { filter_group::<LANES> };
        run(&cascade, x, state, rows)?;
    }
    Ok(())
}

fn filter_group<const L: usize>(
    cascade: &Cascade,
    x: ArrayView2<f64>,
    initial: ArrayView3<f64>,
    mut rows: ArrayViewMut2<f64>,
) -> Result<()> {
    let (length, delays) = (x.ncols(), initial.len() / x.nrows());
    let longest = length.min(TILE);
    let spare = if cascade.has_feedback { 0 } else { longest + cascade.order };
    let mut work = filled(longest + delays + spare, || [0.0; L])?;
    let (tile, rest) = work.split_at_mut(longest);
    let (state, spare) = rest.split_at_mut(delays);
    for (lane, initial) in initial.outer_iter().enumerate() {
        state.iter_mut().zip(initial).for_each(|(delay, &value)| delay[lane] = value);
    }
    for (x, mut y) in x.axis_chunks_iter(Axis(1), TILE).zip(rows.axis_chunks_iter_mut(Axis(1), TILE)) {
        let tile = &mut tile[..x.ncols()];
        for (lane, x) in x.outer_iter().enumerate().take(L) {
            (0..x.len()).zip(&mut *tile).for_each(|(at, samples)| samples[lane] = x[at]);
        }
        cascade.run(&cascade.taps, tile, state, spare);
        for (lane, y) in y.outer_iter_mut().enumerate().take(L) {
            let y = y.into_slice().expect("the result is contiguous");
            y.iter_mut().zip(&*tile).for_each(|(y, samples)| *y = samples[lane]);
        }
    }
    for (lane, last) in rows.slice_mut(s![.., length..]).outer_iter_mut().enumerate() {
        last.into_iter().zip(&*state).for_each(|(value, delay)| *value = delay[lane]);
    }
    Ok(())
}

impl Cascade {
    /// Filters `tile` in place, by the sections that have `taps`. Without feedback, `spare` must have room for the tile and
    /// one section's state.
    pub(super) fn run<const L: usize>(
        &self,
        mut taps: &[Tap],
        tile: &mut [[f64; L]],
        mut state: &mut [[f64; L]],
        spare: &mut [[f64; L]],
    ) {
        dispatch(
            #[inline(always)]
            || {
                let is_staggered = L == 1 && tile.len() >= 4;
                while !taps.is_empty() {
                    // One section waits for its own last sample, so several are run at once, with their state in registers.
                    let done = match (self.order, taps.len() / (self.order + 1)) {
                        _ if !self.has_feedback => feed_forward(&taps[..=self.order], tile, state, spare),
                        (1, _) => in_registers::<L, 1, 1>(taps, tile, state),
                        (2, 4..) if is_staggered => {
                            staggered::<4>(taps, tile.as_flattened_mut(), state.as_flattened_mut())
                        }
                        (2, 2..) if is_staggered => {
                            staggered::<2>(taps, tile.as_flattened_mut(), state.as_flattened_mut())
                        }
                        (2, 2..) if L > 1 => in_registers::<L, 2, 2>(taps, tile, state),
                        (2, _) => in_registers::<L, 2, 1>(taps, tile, state),
                        (3, _) if L == 1 => in_registers::<L, 3, 1>(taps, tile, state),
                        (4, _) if L == 1 => in_registers::<L, 4, 1>(taps, tile, state),
                        (order, _) => {
                            tile.iter_mut().for_each(|x| *x = step(&taps[..=order], *x, &mut state[..order]));
                            1
                        }
                    };
                    taps = &taps[done * (self.order + 1)..];
                    state = &mut std::mem::take(&mut state)[done * self.order..];
                }
            },
        )
    }
}

/// One sample through one section, whose order is at least 1.
#[inline(always)]
fn step<const L: usize>(taps: &[Tap], x: [f64; L], state: &mut [[f64; L]]) -> [f64; L] {
    let order = state.len();
    let mut y = state[0];
    for lane in 0..L {
        y[lane] += taps[0].b * x[lane];
    }
    for delay in 1..order + 1 {
        // Adding -0.0 changes no number, so the compiler leaves it out.
        let (Tap { b, a }, mut sums) = (taps[delay], if delay < order { state[delay] } else { [-0.0; L] });
        for lane in 0..L {
            sums[lane] = (sums[lane] + b * x[lane]) - a * y[lane];
        }
        state[delay - 1] = sums;
    }
    y
}

/// Runs the first `SECTIONS` sections, and returns that count.
#[inline(always)]
fn in_registers<const L: usize, const ORDER: usize, const SECTIONS: usize>(
    taps: &[Tap],
    tile: &mut [[f64; L]],
    state: &mut [[f64; L]],
) -> usize {
    let taps = &taps[..SECTIONS * (ORDER + 1)];
    let kept = state.as_chunks_mut::<ORDER>().0.first_chunk_mut::<SECTIONS>().expect("each section has a state");
    let mut state = *kept;
    for samples in tile {
        let mut x = *samples;
        for section in 0..SECTIONS {
            x = step(&taps[section * (ORDER + 1)..][..ORDER + 1], x, &mut state[section]);
        }
        *samples = x;
    }
    *kept = state;
    SECTIONS
}

/// As [`in_registers`], for one channel with at least `SECTIONS` samples. Second-order sections take the lanes, each a
/// sample behind the one before it.
fn staggered<const SECTIONS: usize>(taps: &[Tap], samples: &mut [f64], state: &mut [f64]) -> usize {
    let (taps, state) = (&taps.as_chunks::<3>().0[..SECTIONS], &mut state.as_chunks_mut::<2>().0[..SECTIONS]);
    for lane in 0..SECTIONS {
        second_order(&taps[lane], &mut samples[..SECTIONS - 1 - lane], &mut state[lane]);
    }
    let b = [0, 1, 2].map(|delay| from_fn(|lane| taps[lane][delay].b));
    let a = [1, 2].map(|delay| from_fn(|lane| taps[lane][delay].a));
    let z = |delay: usize| from_fn(|lane| state[lane][delay]);
    let mut carried = [from_fn(|lane| samples[SECTIONS - 1 - lane]), z(0), z(1)];
    step_staggered::<SECTIONS>(&b, &a, &mut carried, samples);
    let [x, z1, z2] = carried;
    let end = samples.len();
    (1..SECTIONS).for_each(|lane| samples[end - lane] = x[lane]);
    for lane in 0..SECTIONS {
        state[lane] = [z1[lane], z2[lane]];
        second_order(&taps[lane], &mut samples[end - lane..], &mut state[lane]);
    }
    SECTIONS
}

/// `carried` has each section's next input, and its state. The compiler vectorises this only if it is given whole lanes.
#[inline(never)]
fn step_staggered<const N: usize>(
    b: &[[f64; N]; 3],
    a: &[[f64; N]; 2],
    carried: &mut [[f64; N]; 3],
    samples: &mut [f64],
) {
    dispatch(
        #[inline(always)]
        move || {
            let ([b0, b1, b2], [a1, a2], [mut x, mut z1, mut z2]) = (*b, *a, *carried);
            for at in N - 1..samples.len() {
                let mut y = z1;
                x[0] = samples[at];
                for lane in 0..N {
                    y[lane] += b0[lane] * x[lane];
                    z1[lane] = (z2[lane] + b1[lane] * x[lane]) - a1[lane] * y[lane];
                    z2[lane] = b2[lane] * x[lane] - a2[lane] * y[lane];
                }
                samples[at + 1 - N] = y[N - 1];
                (1..N).for_each(|lane| x[lane] = y[lane - 1]);
            }
            *carried = [x, z1, z2];
        },
    )
}

#[inline(never)]
fn second_order(taps: &[Tap; 3], samples: &mut [f64], state: &mut [f64; 2]) {
    in_registers::<1, 2, 1>(taps, samples.as_chunks_mut().0, state.as_chunks_mut().0);
}

/// Runs one section that has no feedback, and returns 1. Nothing waits for an earlier output, so it goes a tap at a time.
#[inline(always)]
fn feed_forward<const L: usize>(
    taps: &[Tap],
    tile: &mut [[f64; L]],
    state: &mut [[f64; L]],
    spare: &mut [[f64; L]],
) -> usize {
    let (length, order) = (tile.len(), taps.len() - 1);
    let sums = &mut spare[..length + order];
    sums[..order].copy_from_slice(&state[..order]);
    sums[order..].fill([0.0; L]);
    for (delay, &Tap { b, .. }) in taps.iter().enumerate().rev() {
        sums[delay..].as_flattened_mut().iter_mut().zip(tile.as_flattened()).for_each(|(sum, x)| *sum += b * x);
    }
    tile.copy_from_slice(&sums[..length]);
    state[..order].copy_from_slice(&sums[length..]);
    1
}
