//! Runs a program over a space, tile by tile.

use std::ptr::null_mut;

use belay_core::{Result, Shape};
use smallvec::{SmallVec, smallvec};

use super::copy::{copy_box, fill};
use super::grid;
use super::program::Program;
use super::scratch::{LINE, Scratch};
use super::space::{Space, Track, copy_of};

/// What all registers together may take of the first-level cache.
const REGISTERS_BYTES: usize = 24 << 10;
/// Limits on one register: shorter loops are mostly overhead, and longer ones leave memory idle between loads.
const REGISTER_BYTES: std::ops::RangeInclusive<usize> = 1 << 10..=4 << 10;
/// A transposed tile needs several lines in each row and in each column.
const TRANSPOSED_REGISTER_BYTES: usize = 16 << 10;

thread_local!(static REGISTERS: Scratch = const { Scratch::new() });

/// Where results go.
enum Sink<'a> {
    Store(&'a Track),
    Stream(&'a mut dyn FnMut(*const u8, usize)),
}

#[derive(Clone, Copy)]
struct Register {
    /// Where the current tile's values are: in `home`, or in an array.
    values: *mut u8,
    home: *mut u8,
    /// The address of the tile that was last gathered into `home`. A broadcast meets the same one again and again.
    gathered: Option<*mut u8>,
}

impl Program {
    /// Writes the result for each position of `space` to its last track.
    ///
    /// # Safety
    /// `space` is not empty, and is a part of the one that the program was compiled with, plus a track for the
    /// output. The promise of a `View` holds for each track, except that an input may be the output itself.
    pub(crate) unsafe fn store(&self, space: &Space) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(space, space.transposed_axis(), Sink::Store(&space.tracks[self.sources])) }
    }

    /// Shows `consume` the results in row-major order, as runs of adjacent elements.
    ///
    /// # Safety
    /// As for [`Program::store`], with no output.
    pub(crate) unsafe fn stream(&self, space: &Space, consume: &mut dyn FnMut(*const u8, usize)) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(space, None, Sink::Stream(consume)) }
    }

    /// # Safety
    /// As for [`Program::store`].
    unsafe fn run(&self, space: &Space, across: Option<usize>, mut sink: Sink) -> Result<()> {
        let (shape, tracks) = (&space.shape[..], &space.tracks[..self.sources]);
        let bytes = match across {
            Some(_) => TRANSPOSED_REGISTER_BYTES,
            None => (REGISTERS_BYTES / self.registers).clamp(*REGISTER_BYTES.start(), *REGISTER_BYTES.end()),
        };
        let tile = grid::cell_shape(shape, bytes >> self.widest.trailing_zeros(), across);
        let capacity = tile.iter().product::<usize>();
        let spacing = (capacity * self.widest).next_multiple_of(LINE);
        Scratch::lend(&REGISTERS, spacing * self.registers, |scratch| {
            let mut registers = SmallVec::<[Register; 16]>::new();
            for home in (0..self.registers).map(|at| scratch.wrapping_add(at * spacing)) {
                registers.push(Register { values: home, home, gathered: None });
            }
            let registers = &mut registers[..];
            for constant in &self.constants {
                // SAFETY: a register has room for a tile.
                unsafe {
                    fill(registers[constant.register as usize].home, constant.word, constant.dtype.size(), capacity)
                };
            }
            let (mut origin, mut extents): (Shape, Shape) = (smallvec![0; shape.len()], copy_of(&tile));
            let (origin, extents, tile) = (&mut origin[..], &mut extents[..], &tile[..]);
            loop {
                for axis in 0..shape.len() {
                    let extent = tile[axis].min(shape[axis] - origin[axis]);
                    if std::mem::replace(&mut extents[axis], extent) != extent {
                        registers.iter_mut().for_each(|register| register.gathered = None);
                    }
                }
                // SAFETY: the tile lies within the space, and fits into a register.
                unsafe { self.run_tile(tracks, origin, extents, registers, &mut sink)? };
                if !grid::advance(shape, tile, origin) {
                    return Ok(());
                }
            }
        })
    }

    /// # Safety
    /// As for [`Program::store`], for a tile that fits into each register's home.
    #[inline(always)]
    unsafe fn run_tile(
        &self,
        tracks: &[Track],
        origin: &[usize],
        extents: &[usize],
        registers: &mut [Register],
        sink: &mut Sink,
    ) -> Result<()> {
        let (count, result) = (extents.iter().product::<usize>(), self.result as usize);
        let (target, mut writes_directly) = match sink {
            Sink::Store(output) => (output.at(origin), output.is_dense(extents)),
            Sink::Stream(_) => (null_mut(), false),
        };
        // SAFETY: the caller's promise. No loop writes to an operand of its own.
        unsafe {
            for (track, register) in tracks.iter().zip(&mut *registers) {
                let source = track.at(origin);
                if track.is_dense(extents) {
                    register.values = source;
                } else if writes_directly && self.instructions.is_empty() {
                    register.values = target;
                    gather(target, track, source, extents);
                } else {
                    register.values = register.home;
                    if register.gathered.replace(source) != Some(source) {
                        gather(register.home, track, source, extents);
                    }
                }
            }
            if let Some(last) = self.instructions.last() {
                writes_directly &= last.operands.iter().all(|&operand| registers[operand as usize].values != target);
                registers[result].values = if writes_directly { target } else { registers[result].home };
            }
            for instruction in &self.instructions {
                let operands = instruction.operands.map(|operand| registers[operand as usize].values.cast_const());
                instruction.kernel.run(registers[instruction.result as usize].values, operands, count)?;
            }
            let values = registers[result].values;
            match sink {
                Sink::Stream(consume) => consume(values, count),
                Sink::Store(_) if values == target => {}
                Sink::Store(output) if output.is_dense(extents) => {
                    target.copy_from_nonoverlapping(values, count * output.size);
                }
                Sink::Store(output) => {
                    let dense = Track::dense(values, output.size, extents);
                    copy_box(output.size, extents, (target, &output.strides), (values, &dense.strides));
                }
            }
        }
        Ok(())
    }
}

/// Packs the tile of `track` that begins at `source`.
///
/// # Safety
/// The tile exists, and `target` has room for it.
unsafe fn gather(target: *mut u8, track: &Track, source: *const u8, extents: &[usize]) {
    let dense = Track::dense(target, if track.size == 0 { size_of::<i64>() } else { track.size }, extents);
    // SAFETY: the caller's promise.
    unsafe { copy_box(track.size, extents, (target, &dense.strides), (source, &track.strides)) }
}
