//! Classes whose objects each own a Rust value.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;

use magnus::{Class as _, DataTypeFunctions, Module, RClass, RModule};
use rb_sys::rbimpl_typeddata_flags::{RUBY_TYPED_FREE_IMMEDIATELY, RUBY_TYPED_WB_PROTECTED};
use rb_sys::{VALUE, rb_data_type_t};

use super::{Global, Gvl, Result, Value, api};

/// A `T` has no Ruby object, and its destructor, which runs inside a collection, calls no Ruby.
pub struct Class<T> {
    name: &'static CStr,
    class: Global,
    /// With write-barrier protection, and without.
    types: [rb_data_type_t; 2],
    contents: PhantomData<fn(T)>,
}

// SAFETY: the types hold only pointers to constants and functions, and never change.
unsafe impl<T> Sync for Class<T> {}

/// A type with no functions, parent or flags.
pub(super) const fn data_type(name: &'static CStr) -> rb_data_type_t {
    // SAFETY: each field is a pointer, an optional function or a number, for which zero means none.
    rb_data_type_t { wrap_struct_name: name.as_ptr(), ..unsafe { std::mem::zeroed() } }
}

impl<T: DataTypeFunctions + 'static> Class<T> {
    pub const fn new(name: &'static CStr) -> Self {
        let types = [Self::with_flags(name, RUBY_TYPED_WB_PROTECTED as VALUE), Self::with_flags(name, 0)];
        Self { name, class: Global::new(), types, contents: PhantomData }
    }

    const fn with_flags(name: &'static CStr, flags: VALUE) -> rb_data_type_t {
        let mut kind = data_type(name);
        kind.function.dfree = Some(Self::free);
        kind.function.dsize = Some(Self::size);
        kind.flags = RUBY_TYPED_FREE_IMMEDIATELY as VALUE | flags;
        kind
    }

    /// Defines it under the last part of its name. Ruby code cannot make its objects.
    pub fn define(&self, parent: RModule) -> Result<RClass, magnus::Error> {
        let name = self.name.to_string_lossy();
        let class = parent.define_class(name.rsplit("::").next().unwrap_or_default(), api().class_object())?;
        class.undef_default_alloc_func();
        self.class.set(class);
        Ok(class)
    }

    /// Ruby never promotes an object that has no write barrier, so a minor collection can free it at any age.
    #[inline]
    pub fn wrap<'gvl>(&'static self, gvl: Gvl<'gvl>, contents: T, can_grow_old: bool) -> Value<'gvl> {
        let (data, kind) = (Box::into_raw(Box::new(contents)), &self.types[usize::from(!can_grow_old)]);
        // SAFETY: the type lives for ever, and its functions expect this box.
        gvl.wrap(unsafe { rb_sys::rb_data_typed_object_wrap(self.class.get(gvl).0, data.cast(), kind) })
    }

    /// The borrow is of the place that holds the object, and so keeps it where the GC sees it.
    #[inline]
    pub fn contents<'a>(&self, value: &'a Value) -> Option<&'a T> {
        let is_ours = |kind| std::ptr::eq(kind, &self.types[0]) || std::ptr::eq(kind, &self.types[1]);
        // SAFETY: each test makes the next one valid, and an object of either type holds a `T` until it is freed.
        unsafe {
            (value.is_data() && rb_sys::RTYPEDDATA_P(value.0) && is_ours(rb_sys::RTYPEDDATA_TYPE(value.0)))
                .then(|| &*rb_sys::RTYPEDDATA_GET_DATA(value.0).cast())
        }
    }

    #[inline]
    pub fn get<'a>(&self, value: &'a Value) -> Result<&'a T> {
        self.contents(value).ok_or_else(|| self.mismatch(*value).into())
    }

    #[cold]
    fn mismatch(&self, value: Value) -> belay_core::Error {
        belay_core::error!(Type, "expected a {}, not {value}", self.name.to_string_lossy())
    }

    unsafe extern "C" fn free(data: *mut c_void) {
        // SAFETY: the data is the box that `wrap` gave away, and Ruby frees an object once.
        drop(unsafe { Box::from_raw(data.cast::<T>()) });
    }

    unsafe extern "C" fn size(data: *const c_void) -> rb_sys::size_t {
        // SAFETY: the data is that box, and the object is alive.
        unsafe { &*data.cast::<T>() }.size() as _
    }
}
