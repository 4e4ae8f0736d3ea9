//! Ruby's MemoryView protocol, in both directions.

use std::ffi::{CStr, c_int};
use std::mem::transmute;

use belay_tensor::Export;
use magnus::RClass;
use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use rb_sys::{VALUE, rb_memory_view_entry_t, rb_memory_view_t};

use super::{Result, Value, api, holds};

/// What a view points into, until it is released.
pub struct ViewData {
    pub memory: Export,
    pub format: &'static CStr,
    pub item_bytes: usize,
    pub shape: Vec<isize>,
    pub strides: Vec<isize>,
}

pub trait Exporter {
    fn is_available(object: Value) -> bool;
    /// It may raise, but not panic.
    fn export(object: Value, flags: c_int) -> Option<ViewData>;
}

pub fn export_memory_views<E: Exporter>(class: RClass) {
    unsafe extern "C" fn is_available<E: Exporter>(object: VALUE) -> bool {
        // SAFETY: Ruby passes a live object, with the GVL.
        E::is_available(unsafe { transmute::<VALUE, Value>(object) })
    }
    let entry = &const {
        rb_memory_view_entry_t {
            get_func: Some(get::<E>),
            release_func: Some(release),
            available_p_func: Some(is_available::<E>),
        }
    };
    // SAFETY: the entry is a constant, which lives for ever.
    unsafe { rb_sys::rb_memory_view_register(class.as_raw(), entry as &'static _) };
}

unsafe extern "C" fn get<E: Exporter>(object: VALUE, view: *mut rb_memory_view_t, flags: c_int) -> bool {
    // SAFETY: Ruby passes a live object, with the GVL.
    let Some(export) = E::export(unsafe { transmute::<VALUE, Value>(object) }, flags) else { return false };
    let Ok(bytes) = export.memory.bytes() else { return false };
    let filled = rb_memory_view_t {
        obj: object,
        data: bytes.as_ptr().cast_mut().cast(),
        byte_size: bytes.len() as _,
        readonly: true,
        format: export.format.as_ptr(),
        item_size: export.item_bytes as _,
        ndim: export.shape.len() as _,
        shape: export.shape.as_ptr().cast(),
        strides: export.strides.as_ptr().cast(),
        private_data: Box::into_raw(Box::new(export)).cast(),
        ..EMPTY
    };
    // SAFETY: Ruby passes space for one view.
    unsafe { view.write(filled) };
    true
}

/// May run inside a collection.
unsafe extern "C" fn release(_: VALUE, view: *mut rb_memory_view_t) -> bool {
    // SAFETY: `get` filled this view, and its pointer is cleared, so the box is dropped once.
    unsafe {
        let export = std::mem::take(&mut (*view).private_data).cast::<ViewData>();
        if !export.is_null() {
            drop(Box::from_raw(export));
        }
    }
    true
}

// SAFETY: all zeros is a view of nothing, with NULL for every pointer.
const EMPTY: rb_memory_view_t = unsafe { std::mem::zeroed() };

/// Another object's view, which is released when this is dropped.
pub struct Import<'gvl>(rb_memory_view_t, std::marker::PhantomData<Value<'gvl>>);

impl<'gvl> Import<'gvl> {
    pub fn of(object: Value<'gvl>, flags: c_int) -> Result<Option<Self>> {
        let mut view = EMPTY;
        // Ruby's lookup runs off the end of the ancestors of an object that is not an Object.
        let is_object = object.magnus().is_kind_of(api().class_object());
        // SAFETY: the view is as large as what Ruby writes.
        let is_got = is_object && holds(|| unsafe { rb_sys::rb_memory_view_get(object.0, &mut view, flags) })?;
        Ok(is_got.then(|| Self(view, std::marker::PhantomData)))
    }

    pub fn view(&self) -> &rb_memory_view_t {
        &self.0
    }
}

impl Drop for Import<'_> {
    fn drop(&mut self) {
        // SAFETY: the view was got, and is not used again.
        let _ = holds(|| unsafe { rb_sys::rb_memory_view_release(&mut self.0) });
    }
}
