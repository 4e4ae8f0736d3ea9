//! Rearranging small arrays that a broadcast reads many times.

use belay_core::Shape;

use super::copy::copy_box;
use crate::map::space::{Space, StridedOperand};
use crate::memory::Block;

/// A table should stay in the second-level cache.
const MOST_BYTES: usize = 256 << 10;
const LEAST_USES: usize = 16;

impl Space {
    /// Points each such operand whose columns are not adjacent at a copy in which they are, if there is memory for it.
    ///
    /// # Safety
    /// The contract of a `View` holds for each operand, and the space is not used once the copies are dropped.
    pub(crate) unsafe fn pack_tables(&mut self) -> Vec<Block> {
        let (size, shape) = (self.size(), &self.shape);
        let pack = |operand: &mut StridedOperand| {
            operand.strides.last().filter(|&&stride| stride != 0 && stride != operand.size() as isize)?;
            let lengths = shape.iter().zip(&operand.strides);
            let extents: Shape = lengths.map(|(&length, &stride)| if stride == 0 { 1 } else { length }).collect();
            let count: usize = extents.iter().product();
            if count > size / LEAST_USES || count > MOST_BYTES / operand.width?.bytes() {
                return None;
            }
            let table = Block::scratch(count * operand.size()).ok()?;
            let mut packed = StridedOperand::dense(table.as_ptr(), operand.width, &extents);
            let (target, source) =
                ((packed.start, &packed.strides[..]), (operand.start.cast_const(), &operand.strides[..]));
            // SAFETY: the caller guarantees the source, and the table is new and has space for it.
            unsafe { copy_box(operand.width, &extents, target, source, false) };
            packed.strides.iter_mut().zip(&operand.strides).filter(|(_, old)| **old == 0).for_each(|(new, _)| *new = 0);
            *operand = packed;
            Some(table)
        };
        self.operands.iter_mut().filter_map(pack).collect()
    }
}
