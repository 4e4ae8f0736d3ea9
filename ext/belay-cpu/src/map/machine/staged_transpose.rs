//! Copies a huge transposed array by way of the second-level cache, so that memory is both read and written in runs.

use belay_core::{Result, Shape};
use smallvec::smallvec;

use super::copy::copy_box;
use crate::access::Scratch;
use crate::map::cache_policy::CachePolicy;
use crate::map::program::Program;
use crate::map::space::Space;
use crate::simd::{Fence, LINE};

/// A panel is `PANEL_RUNS` runs of the source, each of `RUN_BYTES`.
const RUN_BYTES: usize = 2 << 10;
const PANEL_RUNS: usize = 128;
/// A chunk's panels follow on along the source's runs, which the CPU is already loading.
const PANELS_PER_CHUNK: usize = 4;

thread_local!(static PANEL: Scratch = const { Scratch::new() });

/// The shape of a chunk's part of the space, if the job is one to stage.
pub(super) fn cell_shape(program: &Program, space: &Space, policy: CachePolicy) -> Option<Shape> {
    let ([], [source, _], true) = (&program.instructions[..], &space.operands[..], policy.bypasses) else {
        return None;
    };
    let (across, last) = (space.transposed_axis()?, space.shape.len() - 1);
    let has_runs = source.strides[across] == source.size() as isize && space.shape[across] * source.size() >= RUN_BYTES;
    (has_runs && space.shape[last] >= PANEL_RUNS).then(|| {
        let mut cell: Shape = smallvec![1; last + 1];
        (cell[across], cell[last]) =
            (space.shape[across].min(PANELS_PER_CHUNK * RUN_BYTES / source.size()), PANEL_RUNS);
        cell
    })
}

/// Copies the first operand to the second.
///
/// # Safety
/// As for [`Program::store`], for a window of two axes on a cell of [`cell_shape`].
pub(super) unsafe fn copy(window: &Space) -> Result<()> {
    let (source, target, _fence) = (&window.operands[0], &window.operands[1], Fence);
    let (height, width, size) = (window.shape[0], window.shape[1], source.size());
    // The spare line keeps the rows from all falling into the same few sets of the cache.
    let (rows, pitch) = (RUN_BYTES / size, PANEL_RUNS * size + LINE);
    let strides = [pitch as isize, size as isize];
    Scratch::lend_bytes(&PANEL, rows * pitch, |panel| {
        for row in (0..height).step_by(rows) {
            let (origin, extents) = ([row, 0], [rows.min(height - row), width]);
            // SAFETY: the box lies within the window, and fits into the panel.
            unsafe {
                copy_box(source.width, &extents, (panel, &strides), (source.at(&origin), &source.strides), false);
                copy_box(source.width, &extents, (target.at(&origin), &target.strides), (panel, &strides), true);
            }
        }
        Ok(())
    })
}
