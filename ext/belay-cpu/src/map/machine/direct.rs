//! Running one loop, with none of a job's set-up.

use std::mem::MaybeUninit;

use belay_core::{DType, Element, Op, Result, Scalar, Width, error};

use super::copy::fill;
use crate::access::{Input, Line, Output};
use crate::map::loops::{Kernel, cast_kernel, op_kernel};
use crate::runs::Run;
use crate::simd::Isa;

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// The address of adjacent elements.
    Elements(*const u8),
    /// The bits of one element, which stands for all.
    Constant(Scalar),
}

/// Applies one op to short runs of one dtype. A unary op ignores its second operand.
///
/// # Safety
/// `output` and each operand's elements are aligned runs of `count`, and no operand overlaps `output`.
#[inline]
pub unsafe fn apply_contiguous(
    op: Op,
    dtype: DType,
    operands: [Operand; 2],
    output: *mut u8,
    count: usize,
) -> Result<()> {
    let Some(kernel) = op_kernel(op, dtype, Isa::current()) else {
        return Err(error!(Internal, "{} has no kernel for {dtype}", op.name()));
    };
    // SAFETY: the caller guarantees it.
    unsafe {
        match [operands[0], operands[op.arity().min(2) - 1]] {
            _ if count == 0 => Ok(()),
            [Operand::Elements(first), Operand::Elements(second)] => kernel.run(output, [first, second, first], count),
            operands => apply_with_constants(kernel, dtype.width(), operands, output, op.result_dtype(dtype), count),
        }
    }
}

/// # Safety
/// As for [`apply_contiguous`], with operands of this `width`.
unsafe fn apply_with_constants(
    kernel: Kernel,
    width: Width,
    operands: [Operand; 2],
    output: *mut u8,
    result: DType,
    count: usize,
) -> Result<()> {
    type Splat = MaybeUninit<[Line; 16]>;
    let block = count.min(size_of::<Splat>() >> width.bytes().trailing_zeros());
    let mut splats = [Splat::uninit(); 2];
    let [first, second] = [0, 1].map(|at| match operands[at] {
        Operand::Elements(start) => (start, width.bytes()),
        Operand::Constant(word) => {
            let splat = splats[at].as_mut_ptr().cast();
            // SAFETY: a splat has space for a block.
            unsafe { fill(splat, word, width, block) };
            (splat.cast_const(), 0)
        }
    });
    let mut done = 0;
    while done < count {
        let operands = [first, second, first].map(|(start, step)| start.wrapping_add(done * step));
        // SAFETY: the block lies within the caller's runs.
        unsafe { kernel.run(output.add(done * result.size()), operands, block.min(count - done))? };
        done += block;
    }
    Ok(())
}

/// A cast that needs no intermediate dtype, between adjacent elements of an array and a slice.
pub struct Conversion {
    kernel: Kernel,
    dtypes: [DType; 2],
}

impl Conversion {
    pub fn new(from: DType, to: DType) -> Self {
        Self { kernel: cast_kernel(from, to, Isa::current()), dtypes: [from, to] }
    }

    #[inline(always)]
    pub fn load<T: Element>(&self, input: &Input, start: usize, values: &mut [T]) -> Result<()> {
        assert!(self.dtypes == [input.dtype, T::DTYPE]);
        let source = input.address(Run::adjacent(start, values.len())).cast_const();
        // SAFETY: the dtypes and the run have been checked, and no input's elements are lent mutably.
        unsafe { self.kernel.run(values.as_mut_ptr().cast(), [source; 3], values.len()) }
    }

    #[inline(always)]
    pub fn store<T: Element>(&self, values: &[T], output: &Output, start: usize) -> Result<()> {
        assert!(self.dtypes == [T::DTYPE, output.dtype]);
        let target = output.address(Run::adjacent(start, values.len()));
        // SAFETY: the dtypes and the run have been checked, and no output's elements are lent as a slice.
        unsafe { self.kernel.run(target, [values.as_ptr().cast(); 3], values.len()) }
    }
}
