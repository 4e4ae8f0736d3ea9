use belay_core::{DType, Element};
use ndarray::{ArrayViewD, ArrayViewMutD};

use super::View;

/// What a kernel in safe code is given: its inputs whole, and some rows of its result.
pub struct Chunk<'a> {
    inputs: &'a [View],
    output: &'a View,
    /// Where these rows begin on the result's first axis.
    pub first: usize,
}

impl<'a> Chunk<'a> {
    /// # Safety
    /// [`View`]'s contract holds while the chunk lives, the output shares no element with an input, and nothing else
    /// uses the output's elements.
    pub unsafe fn new(inputs: &'a [View], output: &'a View, first: usize) -> Self {
        Self { inputs, output, first }
    }

    pub fn input_dtype(&self, at: usize) -> DType {
        self.inputs[at].dtype
    }

    pub fn output_dtype(&self) -> DType {
        self.output.dtype
    }

    /// Panics unless `T` is that input's dtype.
    pub fn input<T: Element>(&self, at: usize) -> ArrayViewD<'a, T> {
        // SAFETY: the constructor's caller guarantees that nothing writes it.
        unsafe { self.inputs[at].as_array() }
    }

    /// The rows, contiguous and set to zero. Panics unless `T` is the result's dtype.
    pub fn into_output<T: Element>(self) -> ArrayViewMutD<'a, T> {
        let mut rows = self.into_unset_output();
        rows.fill(T::default());
        rows
    }

    /// The same rows with arbitrary values, for a kernel that writes every one.
    pub fn into_unset_output<T: Element>(self) -> ArrayViewMutD<'a, T> {
        // SAFETY: only this chunk has these elements, and it gives them once.
        unsafe { self.output.as_array_mut() }
    }

    /// Panics unless that input is contiguous.
    pub fn input_slice<T: Element>(&self, at: usize) -> &'a [T] {
        self.input(at).to_slice().expect("the input is contiguous")
    }

    pub fn into_output_slice<T: Element>(self) -> &'a mut [T] {
        self.into_output().into_slice().expect("a result is contiguous")
    }
}
