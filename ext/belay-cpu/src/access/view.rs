use belay_core::{DType, Element, Layout};
use ndarray::{ArrayViewD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, StrideShape};

/// An array as a kernel sees it.
///
/// Whoever builds a job from views guarantees that, until the job is dropped, every element that a view reaches
/// is allocated and aligned, that nobody else writes an input's elements, and that nobody else reads or writes an
/// output's. Other elements of the same storage may be in use, so a kernel must not touch them or span them with a
/// slice. An output never has two positions on one element.
#[derive(Clone, Debug)]
pub struct View {
    /// Element 0 of the storage, to which `layout.offset` has not been added.
    pub base: *mut u8,
    pub dtype: DType,
    pub layout: Layout,
}

// SAFETY: a view is only an address; the contract above covers its use from any thread.
unsafe impl Send for View {}
// SAFETY: as for `Send`.
unsafe impl Sync for View {}

impl View {
    /// The address of the element at `offset` in the storage.
    #[inline(always)]
    pub fn at(&self, offset: usize) -> *mut u8 {
        self.base.wrapping_add(offset.wrapping_mul(self.dtype.size()))
    }

    /// The address of the view's first element.
    #[inline(always)]
    pub fn first(&self) -> *mut u8 {
        self.at(self.layout.offset)
    }

    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { base: self.base, dtype: self.dtype, layout }
    }

    /// Panics unless `T` is the view's dtype.
    ///
    /// # Safety
    /// The contract above holds, and nothing writes these elements while the result lives.
    pub unsafe fn as_array<T: Element>(&self) -> ArrayViewD<'_, T> {
        let (shape, lowest) = self.ascending(T::DTYPE);
        // SAFETY: these are the view's own elements, and any bits are a `T`.
        let mut array = unsafe { ArrayViewD::from_shape_ptr(shape, lowest.cast()) };
        self.reversed_axes().for_each(|axis| array.invert_axis(axis));
        array
    }

    /// Panics unless `T` is the view's dtype.
    ///
    /// # Safety
    /// The contract above holds for an output, and nothing else uses these elements while the result lives. So chunks
    /// that run side by side each take a view of their own part.
    #[allow(clippy::mut_from_ref, reason = "a view is only an address")]
    pub unsafe fn as_array_mut<T: Element>(&self) -> ArrayViewMutD<'_, T> {
        let (shape, lowest) = self.ascending(T::DTYPE);
        // SAFETY: as for `as_array`, and the caller guarantees that nobody else has them.
        let mut array = unsafe { ArrayViewMutD::from_shape_ptr(shape, lowest.cast()) };
        self.reversed_axes().for_each(|axis| array.invert_axis(axis));
        array
    }

    /// The elements from their lowest address up, since `ndarray` takes no negative strides.
    fn ascending(&self, dtype: DType) -> (StrideShape<IxDyn>, *mut u8) {
        assert_eq!(dtype, self.dtype, "a kernel mistook its dtype");
        let (shape, mut lowest) = (IxDyn(&self.layout.shape), self.layout.offset);
        if self.layout.size() == 0 {
            return (shape.into(), std::ptr::dangling_mut::<u128>().cast());
        }
        let mut strides = shape.clone();
        for (axis, (length, stride)) in self.layout.axes().enumerate() {
            strides[axis] = if length == 1 { 0 } else { stride.unsigned_abs() };
            lowest = lowest.wrapping_add_signed(stride.min(0) * (length as isize - 1));
        }
        (shape.strides(strides), self.at(lowest))
    }

    fn reversed_axes(&self) -> impl Iterator<Item = Axis> {
        (0..self.layout.ndim()).filter(|&axis| self.layout.strides[axis] < 0).map(Axis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Array, Dice};

    #[test]
    fn an_ndarray_view_has_the_elements_of_any_layout() {
        let dice = &mut Dice(1);
        for _ in 0..500 {
            let shape: Vec<_> = (0..dice.below(6)).map(|_| dice.pick(&[0, 1, 2, 3, 3, 5])).collect();
            let input = Array::random(dice, DType::I32, &shape, true);
            let output = Array::blank(DType::I32, dice.awkward_layout(&shape, false));
            // SAFETY: the two arrays are alive, and apart.
            unsafe { output.view.as_array_mut::<i32>().assign(&input.view.as_array()) };
            assert_eq!(output.words(), input.words());
        }
    }
}
