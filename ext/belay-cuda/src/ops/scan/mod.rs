//! Scans and rolling statistics.
//!
//! A thread takes a short piece of one lane, so a single lane fills the GPU. What a piece needs of the others is the
//! same problem over their states, and is solved by the same kernels, a level up.

mod pieces;

use belay_core::scan::{Accumulation, Rolling, Statistic};
use belay_core::{Kind, Result};

use crate::memory::View;
use crate::run::Run;
use pieces::{Lanes, Pass};

/// The elements in a piece of a scan.
const SCAN_PIECE: usize = 32;
/// The windows in a piece. A thread keeps a state for each in registers.
const WINDOW_PIECE: usize = 8;
/// Lanes that do not lie along memory get a thread each if there are this many, so that neighbours read neighbours.
const MANY_LANES: usize = 1 << 14;

pub fn accumulate(run: &Run, accumulation: Accumulation, (input, axis): (&View, usize), output: &View) -> Result<()> {
    let (length, size) = (input.layout.shape[axis], input.layout.size());
    if size == 0 {
        return Ok(());
    }
    let is_whole = length <= SCAN_PIECE || input.layout.strides[axis].abs() != 1 && size / length >= MANY_LANES;
    let (state, words) = match (accumulation, output.dtype.kind()) {
        (Accumulation::Sum, Kind::Float) => ("Sum<f64>", 1),
        (Accumulation::Sum, _) => ("Sum<u64>", 1),
        (Accumulation::Prod, Kind::Float) if is_whole => ("Prod<f64>", 1),
        (Accumulation::Prod, Kind::Float) => ("Scaled", 2),
        (Accumulation::Prod, _) => ("Prod<u64>", 1),
        (Accumulation::Min, Kind::Float) => ("Min<f64>", 1),
        (Accumulation::Min, Kind::Signed) => ("Min<i64>", 1),
        (Accumulation::Min, _) => ("Min<u64>", 1),
        (Accumulation::Max, Kind::Float) => ("Max<f64>", 1),
        (Accumulation::Max, Kind::Signed) => ("Max<i64>", 1),
        (Accumulation::Max, _) => ("Max<u64>", 1),
        (Accumulation::Average { .. }, _) => ("Average", 2),
        (Accumulation::SkippingAverage { .. }, _) => ("SkippingAverage", 5),
    };
    let alpha = accumulation.alpha().unwrap_or(0.0);
    let pass = Pass { run, axis, size, state, words, alpha, divisor: 1.0, takes_root: false };
    scan(&pass, &Lanes::of(input), &Lanes::of(output), if is_whole { length } else { SCAN_PIECE })
}

fn scan(pass: &Pass, input: &Lanes, output: &Lanes, piece: usize) -> Result<()> {
    let length = pass.length(input);
    let pieces = length.div_ceil(piece);
    let mut table = None;
    if pieces > 1 {
        let states = pass.summarize(input, (pieces - 1, piece))?;
        // In place, since a thread reads each state before it writes that one, and no other's.
        scan(pass, &states, &states, SCAN_PIECE)?;
        table = Some(states);
    }
    let table_stride = table.as_ref().map_or(0, |table| pass.stride(table));
    let (launch, source, threads) = pass.launch("accumulate", (pieces, piece), input, (output, piece), table.as_ref());
    launch.count(length).stride(table_stride).threads(pass.run, source, threads)
}

pub fn rolling(run: &mut Run, rolling: Rolling, (input, axis): (&View, usize), output: &View) -> Result<()> {
    let (length, size) = (input.layout.shape[axis], input.layout.size());
    let blanks = rolling.blanks(length);
    let part = |start, length| output.with_layout(output.layout.sliced(axis, start, length, 1));
    super::map(run, &Rolling::blank(output.dtype), &[], &part(0, blanks))?;
    if size == 0 || blanks == length {
        return Ok(());
    }
    let (state, words) = match rolling.statistic {
        Statistic::Sum | Statistic::Mean => ("Mean", 1),
        Statistic::Min => ("Min<f64>", 1),
        Statistic::Max => ("Max<f64>", 1),
        Statistic::Variance | Statistic::Deviation => ("Moments", 4),
    };
    let (divisor, takes_root) = (rolling.divisor(), rolling.statistic == Statistic::Deviation);
    let pass = Pass { run, axis, size, state, words, alpha: 0.0, divisor, takes_root };
    roll(&pass, &Lanes::of(input), &Lanes::of(&part(blanks, length - blanks)), rolling.width)
}

/// The output has a position for each window.
fn roll(pass: &Pass, input: &Lanes, output: &Lanes, width: usize) -> Result<()> {
    let (windows, piece) = (pass.length(output), width.min(WINDOW_PIECE));
    let (pieces, covered) = (windows.div_ceil(piece), (width - piece) / piece);
    let mut table = None;
    if covered > 0 {
        let states = pass.summarize(&pass.skipping(input, piece - 1), (pieces + covered - 1, piece))?;
        table = Some(if covered == 1 {
            states
        } else {
            let middles = pass.states(input, pieces)?;
            roll(pass, &states, &middles, covered).map(|()| middles)?
        });
    }
    let (launch, source, threads) = pass.launch("rolling", (pieces, piece), input, (output, piece), table.as_ref());
    let launch = launch.count(windows).count(width).count(covered * piece);
    launch.threads(pass.run, source.define("PIECE", WINDOW_PIECE), threads)
}
