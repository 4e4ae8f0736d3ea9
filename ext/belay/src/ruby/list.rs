//! Arrays.

use std::mem::MaybeUninit;

use rb_sys::ruby_value_type::RUBY_T_ARRAY;

use super::{Gvl, IntoValue, Result, VALUES_BETWEEN_INTERRUPTS, Value, building, check_interrupts};

/// A Ruby Array, which Ruby code may change between any two uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct List<'gvl>(Value<'gvl>);

impl<'gvl> Value<'gvl> {
    #[inline]
    pub fn as_list(self) -> Option<List<'gvl>> {
        self.is_type(RUBY_T_ARRAY).then_some(List(self))
    }
}

impl<'gvl> List<'gvl> {
    #[inline]
    pub fn with_capacity(gvl: Gvl<'gvl>, capacity: usize) -> Self {
        // SAFETY: any capacity is valid.
        Self(gvl.wrap(unsafe { rb_sys::rb_ary_new_capa(capacity as _) }))
    }

    /// For a capacity that Ruby may refuse.
    pub fn try_with_capacity(gvl: Gvl<'gvl>, capacity: usize) -> Result<Self> {
        building(|| Ok(Self::with_capacity(gvl, capacity)))
    }

    /// A new Array of a few values, each of which is safe from the GC once it has been made.
    pub fn collect(gvl: Gvl<'gvl>, values: impl ExactSizeIterator<Item = impl IntoValue>) -> Value<'gvl> {
        let list = Self::with_capacity(gvl, values.len());
        values.for_each(|value| list.push(value));
        list.0
    }

    /// As [`List::collect`], for any number of values that may fail to be made. Other threads run meanwhile.
    pub fn try_collect(gvl: Gvl<'gvl>, mut values: impl ExactSizeIterator<Item = Result<Value<'gvl>>>) -> Result<Self> {
        building(|| {
            let list = Self::with_capacity(gvl, values.len());
            for (made, value) in (1_usize..).zip(&mut values) {
                list.push(value?);
                if made.is_multiple_of(VALUES_BETWEEN_INTERRUPTS) {
                    check_interrupts()?;
                }
            }
            Ok(list)
        })
    }

    #[inline]
    pub fn push(self, value: impl IntoValue) {
        // SAFETY: this is an Array.
        unsafe { rb_sys::rb_ary_push(self.0.0, self.0.gvl().value(value).0) };
    }

    /// Adds the value of `source` at each little-endian position, or nil where it has none. Other threads run meanwhile.
    pub fn append_picked(self, source: Self, positions: &[[u8; 4]]) -> Result<()> {
        const BATCH: usize = 1 << 9;
        let gvl = self.0.gvl();
        // On the stack, where the GC sees them.
        let mut picked = [gvl.nil(); BATCH];
        for positions in positions.chunks(BATCH) {
            // SAFETY: the loop calls no Ruby.
            let values = unsafe { source.as_slice() };
            for (value, position) in picked.iter_mut().zip(positions) {
                *value = values.get(u32::from_le_bytes(*position) as usize).copied().unwrap_or(gvl.nil());
            }
            // SAFETY: this is an Array, a `Value` is a `VALUE`, and `picked` has at least this many.
            let append = || unsafe { rb_sys::rb_ary_cat(self.0.0, picked.as_ptr().cast(), positions.len() as _) };
            gvl.protect(append)?;
            check_interrupts()?;
        }
        Ok(())
    }

    #[inline]
    pub fn len(self) -> usize {
        // SAFETY: this is an Array.
        unsafe { rb_sys::RARRAY_LEN(self.0.0) as usize }
    }

    /// # Safety
    /// No Ruby code may run, nor any Ruby object be made, while the slice is in use.
    #[inline]
    unsafe fn as_slice<'a>(self) -> &'a [Value<'gvl>] {
        if self.len() == 0 {
            return &[];
        }
        // SAFETY: an Array has this many values there until it is changed or the GC runs, and a `Value` is a `VALUE`.
        unsafe { std::slice::from_raw_parts(rb_sys::RARRAY_CONST_PTR(self.0.0).cast(), self.len()) }
    }

    #[inline]
    pub fn get(self, at: usize) -> Option<Value<'gvl>> {
        // SAFETY: the slice is used at once.
        unsafe { self.as_slice() }.get(at).copied()
    }

    /// At most the values that it has now, so that an Array which grows meanwhile still ends.
    pub fn iter(self) -> impl Iterator<Item = Value<'gvl>> {
        (0..self.len()).map_while(move |at| self.get(at))
    }

    /// Fills the start of `buffer` with the low `N` bytes of each value's word, unless one has none. `word_of` must not
    /// call Ruby.
    #[inline(always)]
    pub fn pack<const N: usize>(
        self,
        buffer: &mut [MaybeUninit<u8>],
        word_of: impl Fn(Value) -> Option<belay_core::Scalar>,
    ) -> Option<&[u8]> {
        // SAFETY: nothing here calls Ruby.
        let values = unsafe { self.as_slice() };
        let elements = &mut buffer.as_chunks_mut::<N>().0[..values.len()];
        for (element, &value) in elements.iter_mut().zip(values) {
            let word = word_of(value)?.to_le_bytes();
            *element = std::array::from_fn(|at| MaybeUninit::new(word[at]));
        }
        // SAFETY: the loop has written each of these bytes.
        Some(unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), values.len() * N) })
    }

    pub fn value(self) -> Value<'gvl> {
        self.0
    }
}
