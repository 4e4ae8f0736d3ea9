//! Single elements and runs of them, in host memory.

use belay_core::{Scalar, with_word};
use belay_engine::Write;

use super::{Recorder, Run, Storage};

#[allow(clippy::unnecessary_cast, reason = "one of the widths is a scalar's own")]
impl Storage {
    /// # Safety
    /// The element exists and is allocated on the CPU, and no task is writing it.
    #[inline]
    pub(crate) unsafe fn load(&self, offset: usize) -> Scalar {
        // SAFETY: the caller guarantees the element.
        with_word!(self.dtype.width(), W => unsafe { self.base().cast::<W>().add(offset).read_unaligned() } as Scalar)
    }

    /// # Safety
    /// The element exists and is allocated on the CPU, and no task is using it.
    #[inline]
    pub(crate) unsafe fn store(&self, offset: usize, scalar: Scalar) {
        // SAFETY: as in `load`.
        with_word!(self.dtype.width(), W => unsafe { self.base().cast::<W>().add(offset).write_unaligned(scalar as W) })
    }

    /// # Safety
    /// As for [`Storage::store`], for each element of the run. Its values lie outside this storage, which gave the recorder.
    #[inline]
    pub(crate) unsafe fn store_run(&self, run: Write, recorder: Option<&Recorder>) {
        if let Some(recorder) = recorder {
            // SAFETY: the caller guarantees the elements and the recorder.
            unsafe { recorder.record(self, Run { offset: run.offset, count: run.count, stride: run.stride }) };
        }
        let start = self.base().wrapping_add(run.offset * self.dtype.size());
        if run.stride == 1 {
            // SAFETY: the caller guarantees the elements, which are adjacent.
            return unsafe { start.copy_from_nonoverlapping(run.values.as_ptr(), run.values.len()) };
        }
        with_word!(self.dtype.width(), W => {
            for (at, value) in run.values.as_chunks::<{ size_of::<W>() }>().0.iter().enumerate() {
                // SAFETY: this is an element of the run.
                unsafe { *start.cast::<[u8; size_of::<W>()]>().offset(at as isize * run.stride) = *value };
            }
        })
    }
}
