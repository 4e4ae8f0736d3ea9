//! Cascades of linear filters in transposed direct form II, in `f64`.
//!
//! The inputs are `b` and `a`, with a row of coefficients for each section; `x`, with a row of samples for each channel;
//! and the state, of shape `[channels, sections, order]`. A row of the result has a channel's samples and then its state.

mod adjoint;
mod lanes;

use belay_core::{Result, bail};
use belay_cpu::Chunk;
use belay_cpu::memory::filled;
use belay_cpu::ndarray::{ArrayView, ArrayViewMut2, Dimension, Ix2};

pub use adjoint::gradient;
pub use lanes::{LANES, filter};

/// The places of the inputs. Only [`gradient`] has the last, which is the gradient of [`filter`]'s result.
pub const B: usize = 0;
pub const A: usize = 1;
pub const X: usize = 2;
pub const STATE: usize = 3;
pub const GRADIENT: usize = 4;

/// The coefficients of `x` and of `y` at one delay.
#[derive(Clone, Copy, Default)]
struct Tap {
    b: f64,
    a: f64,
}

/// Each section's `order + 1` taps, divided by its `a[0]`.
struct Cascade {
    taps: Vec<Tap>,
    order: usize,
    has_feedback: bool,
}

impl Cascade {
    fn of(chunk: &Chunk, is_sos: bool) -> Result<Self> {
        let [b, a] = [B, A].map(|at| input::<Ix2>(chunk, at));
        let length = b.ncols().max(a.ncols());
        let mut taps = filled(b.nrows() * length, Tap::default)?;
        for ((taps, b), a) in taps.chunks_exact_mut(length).zip(b.rows()).zip(a.rows()) {
            let first = a[0];
            // Nothing else tells two sections from the `[b, a]` of a filter of order 5.
            if is_sos && first != 1.0 {
                bail!(Argument, "sos[true, 3] must be all 1, not {first}; give [b, a] to lfilter, or use output: :sos");
            }
            if first == 0.0 {
                bail!(Argument, "the first coefficient of a filter's denominator cannot be 0");
            }
            taps.iter_mut().zip(b).for_each(|(tap, b)| tap.b = b / first);
            taps.iter_mut().zip(a).for_each(|(tap, a)| tap.a = a / first);
        }
        Ok(Self { taps, order: length - 1, has_feedback: a.ncols() > 1 })
    }

    fn sections(&self) -> std::slice::ChunksExact<'_, Tap> {
        self.taps.chunks_exact(self.order + 1)
    }
}

fn input<'a, D: Dimension>(chunk: &Chunk<'a>, at: usize) -> ArrayView<'a, f64, D> {
    chunk.input(at).into_dimensionality().expect("the input has its axes")
}

/// Every element must be written.
fn output(chunk: Chunk<'_>) -> ArrayViewMut2<'_, f64> {
    chunk.into_unset_output().into_dimensionality().expect("the result is a matrix")
}
