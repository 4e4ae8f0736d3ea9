//! Transforming rows. A real row of even length is taken as half as many complex numbers, and its spectrum is then
//! separated from theirs. `realfft` does the same, but its scalar loop takes as long as the transform.

use std::f64::consts::TAU;
use std::sync::Arc;

use belay_core::{Element, Result};
use belay_cpu::memory::filled;
use belay_cpu::{Chunk, dispatch};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::plan::Key;
use super::{Factors, Kind};

pub struct Plan<T> {
    key: Key,
    fft: Arc<dyn Fft<T>>,
    /// For [`separate`], if the rows are real and of even length.
    twiddles: Vec<Complex<T>>,
}

impl<T: FftNum + Element + Pod> Plan<T> {
    pub fn new(key: Key) -> Self {
        let (direction, sign) = match key.kind {
            Kind::Forward | Kind::RealForward => (FftDirection::Forward, -1.0),
            Kind::Inverse | Kind::RealInverse => (FftDirection::Inverse, 1.0),
        };
        let twiddle = |bin: usize| {
            let (sin, cos) = (TAU * bin as f64 / key.length as f64).sin_cos();
            Complex::new((-sin).cast(), (sign * cos).cast())
        };
        let bins = if key.points() < key.length { key.points().div_ceil(2) } else { 0 };
        Self {
            key,
            fft: FftPlanner::new().plan_fft(key.points(), direction),
            twiddles: (1..bins).map(twiddle).collect(),
        }
    }

    pub fn run(&self, chunk: Chunk, factors: Factors) -> Result<()> {
        let (input, first) = (chunk.input::<T>(0), chunk.first);
        let output = chunk.into_unset_output::<T>();
        let (taken, given) = (input.len() / input.shape()[0], output.len() / output.shape()[0]);
        let inputs = input.to_slice().expect("the input is contiguous").chunks_exact(taken).skip(first);
        let outputs = output.into_slice().expect("the result is contiguous").chunks_exact_mut(given);

        type Row<T> = fn(&Plan<T>, &[T], &mut [T], &mut [Complex<T>], Factors);
        let (length, in_place) = (self.key.length, self.fft.get_inplace_scratch_len());
        let (row, needed): (Row<T>, _) = match (self.key.kind, length.is_multiple_of(2)) {
            (Kind::Forward | Kind::Inverse, _) => (Self::complex, in_place),
            (Kind::RealForward, true) => (Self::even_forward, length + self.fft.get_outofplace_scratch_len()),
            (Kind::RealInverse, true) => (Self::even_inverse, in_place),
            (Kind::RealForward, false) => (Self::odd_forward, length + in_place),
            (Kind::RealInverse, false) => (Self::odd_inverse, length + in_place),
        };
        let mut scratch = filled(needed + 8, Complex::default)?;
        let aligned = scratch.as_ptr().align_offset(64) % 8;
        let scratch = &mut scratch[aligned..];
        inputs.zip(outputs).for_each(|(input, output)| row(self, input, output, scratch, factors));
        Ok(())
    }

    fn complex(&self, input: &[T], output: &mut [T], scratch: &mut [Complex<T>], factors: Factors) {
        // A transform reads by columns, which is slow unless a copy has brought the row into the cache.
        output.copy_from_slice(input);
        self.fft.process_with_scratch(cast_slice_mut(output), scratch);
        if factors.all != 1.0 {
            let factor = factors.all.cast();
            output.iter_mut().for_each(|part| *part = *part * factor);
        }
    }

    fn even_forward(&self, input: &[T], output: &mut [T], scratch: &mut [Complex<T>], factors: Factors) {
        let (last, bins) = cast_slice_mut(output).split_last_mut().expect("there are two bins");
        let (both, scratch) = scratch.split_at_mut(input.len());
        let (points, spectrum) = both.split_at_mut(bins.len());
        points.copy_from_slice(cast_slice(input));
        self.fft.process_outofplace_with_scratch(points, spectrum, scratch);
        let (Complex { re, im }, factor) = (spectrum[0], factors.all.cast());
        (bins[0], *last) = (Complex::from((re + im) * factor), Complex::from((re - im) * factor));
        separate(&spectrum[1..], &mut bins[1..], &self.twiddles, (factors.all * factors.mirrored / 2.0).cast());
    }

    fn even_inverse(&self, input: &[T], output: &mut [T], scratch: &mut [Complex<T>], factors: Factors) {
        let (first, last) = (input[0], input[output.len()]);
        let (bins, points) = (cast_slice(&input[..output.len()]), cast_slice_mut(output));
        points[0] = Complex::new(first + last, first - last).scale(factors.all.cast());
        separate(&bins[1..], &mut points[1..], &self.twiddles, (factors.all * factors.mirrored).cast());
        self.fft.process_with_scratch(points, scratch);
    }

    fn odd_forward(&self, input: &[T], output: &mut [T], scratch: &mut [Complex<T>], factors: Factors) {
        let (points, scratch) = scratch.split_at_mut(input.len());
        points.iter_mut().zip(input).for_each(|(point, &sample)| *point = sample.into());
        self.fft.process_with_scratch(points, scratch);
        let (bins, factor) = (cast_slice_mut::<T, Complex<T>>(output), (factors.all * factors.mirrored).cast());
        bins.iter_mut().zip(&*points).for_each(|(bin, point)| *bin = point.scale(factor));
        bins[0] = Complex::from(points[0].re * factors.all.cast());
    }

    fn odd_inverse(&self, input: &[T], output: &mut [T], scratch: &mut [Complex<T>], factors: Factors) {
        let (points, scratch) = scratch.split_at_mut(output.len());
        points[0] = Complex::from(input[0] * factors.all.cast());
        for (at, bin) in cast_slice::<T, Complex<T>>(input).iter().enumerate().skip(1) {
            points[at] = bin.scale((factors.all * factors.mirrored).cast());
            points[output.len() - at] = points[at].conj();
        }
        self.fft.process_with_scratch(points, scratch);
        output.iter_mut().zip(points).for_each(|(sample, point)| *sample = point.re);
    }
}

/// Mixes each bin with its mirror image. That turns the spectrum of pairs of samples into that of the samples, or back.
fn separate<T: FftNum>(from: &[Complex<T>], to: &mut [Complex<T>], twiddles: &[Complex<T>], factor: T) {
    let count = twiddles.len();
    let (lows, highs) = (&from[..count], &from[from.len() - count..]);
    let (to_lows, rest) = to.split_at_mut(count);
    let (middle, to_highs) = rest.split_at_mut(rest.len() - count);
    middle.iter_mut().for_each(|bin| *bin = from[count].conj().scale(factor + factor));
    dispatch(
        #[inline(always)]
        move || {
            let sources = lows.iter().zip(highs.iter().rev()).zip(twiddles);
            for (((&low, high), &twiddle), (to_low, to_high)) in
                sources.zip(to_lows.iter_mut().zip(to_highs.iter_mut().rev()))
            {
                let (sum, turned) = (low + high.conj(), (low - high.conj()) * twiddle);
                (*to_low, *to_high) = ((sum + turned).scale(factor), (sum - turned).conj().scale(factor));
            }
        },
    )
}
