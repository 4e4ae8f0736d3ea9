//! Ruby's MemoryView: a read-only loan of an array's memory, and a copy of anybody else's.

use std::ffi::{CStr, c_int};
use std::ptr::null;

use belay_core::{DType, MAX_AXES, Shape, bail};
use belay_files::foreign::{self, Axis, ItemFormat};
use belay_io::{Blank, Loan};
use belay_tensor::ops::{create, view};
use belay_tensor::{Array, Operand};
use magnus::RClass;
use magnus::rb_sys::AsRawValue;
use rb_sys::{rb_memory_view_entry_t, rb_memory_view_t};

use super::{borrow, deliver, wanted_device};
use crate::decode::Signature;
use crate::frame::Frame;
use crate::ruby::{self, NIL, Result, TRUE, VALUE};
use crate::{error, handle};

// The flags of a request. Those for an order also have the bits of `STRIDES`.
const WRITABLE: c_int = 1;
const FORMAT: c_int = 1 << 1;
const STRIDES: c_int = 3 << 2;
const ROW_MAJOR: c_int = 1 << 4;
const COLUMN_MAJOR: c_int = 1 << 5;
const INDIRECT: c_int = 1 << 6;

static ENTRY: rb_memory_view_entry_t =
    rb_memory_view_entry_t { get_func: Some(get), release_func: Some(release), available_p_func: Some(is_available) };

/// What a view points into, until it is released.
struct Export {
    loan: Loan,
    shape: Vec<isize>,
    strides: Vec<isize>,
}

pub fn register(class: RClass) {
    // SAFETY: the entry lives for ever.
    unsafe { rb_sys::rb_memory_view_register(class.as_raw(), &ENTRY) };
}

unsafe extern "C" fn is_available(object: VALUE) -> bool {
    handle::array_in(&object).is_some_and(|array| foreign::format_of(array.dtype()).is_some())
}

/// Raises what a read of the array would.
unsafe extern "C" fn get(object: VALUE, view: *mut rb_memory_view_t, flags: c_int) -> bool {
    let fill = |frame: &Frame| {
        frame.retain(object)?;
        let array = handle::get(&object)?;
        let Some(format) = foreign::format_of(array.dtype()).filter(|_| flags & WRITABLE == 0) else { return Ok(NIL) };
        let export = Export::new(frame, array, flags & (ROW_MAJOR | COLUMN_MAJOR) == COLUMN_MAJOR)?;
        let bytes = export.loan.bytes()?;
        let filled = rb_memory_view_t {
            obj: object,
            data: bytes.as_ptr().cast_mut().cast(),
            byte_size: bytes.len() as _,
            readonly: true,
            format: format.as_ptr(),
            item_size: array.dtype().size() as _,
            ndim: array.ndim() as _,
            shape: export.shape.as_ptr().cast(),
            strides: export.strides.as_ptr().cast(),
            sub_offsets: null(),
            private_data: Box::into_raw(Box::new(export)).cast(),
            ..empty_view()
        };
        // SAFETY: Ruby passes room for one view.
        unsafe { view.write(filled) };
        Ok(TRUE)
    };
    // Not `Frame::run`, which could raise after the view had been filled, when nobody would release it.
    error::boundary(|| ruby::check_stack().and_then(|()| fill(&Frame::new("MemoryView", NIL)))) == TRUE
}

/// May run inside a collection.
unsafe extern "C" fn release(_: VALUE, view: *mut rb_memory_view_t) -> bool {
    // SAFETY: `get` filled this view, and its pointer is cleared, so the box is dropped once.
    unsafe {
        let export = std::mem::take(&mut (*view).private_data).cast::<Export>();
        if !export.is_null() {
            drop(Box::from_raw(export));
        }
    }
    true
}

fn empty_view() -> rb_memory_view_t {
    // SAFETY: all zeros is a view of nothing, with NULL for every pointer.
    unsafe { std::mem::zeroed() }
}

impl Export {
    fn new(frame: &Frame, array: &Array, is_column_major: bool) -> Result<Self> {
        let ordered = if is_column_major { view::transpose(array, None)? } else { array.clone() };
        let loan = borrow(frame, |call| ordered.lend_or_copy(call))?;
        let mut strides = packed_strides(ordered.shape(), array.dtype().size());
        if is_column_major {
            strides.reverse();
        }
        Ok(Self { loan, shape: array.shape().iter().map(|&length| length as isize).collect(), strides })
    }
}

fn packed_strides(shape: &[usize], item_bytes: usize) -> Vec<isize> {
    belay_core::Layout::contiguous(shape).strides.iter().map(|stride| stride * item_bytes as isize).collect()
}

/// Another object's view, which is released when this is dropped.
struct Import(rb_memory_view_t);

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: the view was got, and is not used again.
        let _ = ruby::protect(|| ruby::boolean(unsafe { rb_sys::rb_memory_view_release(&mut self.0) }));
    }
}

pub fn import(arguments: &[VALUE]) -> Result<VALUE> {
    let signature = Signature::parse("object, device:");
    let arguments = signature.bind("from_memory_view", None, arguments)?;
    let (object, device) = (arguments.first(), wanted_device(&arguments)?);
    Frame::run("from_memory_view", None, |frame| {
        let is_lossy = |array: &&Array| matches!(array.dtype(), DType::Bool | DType::F16 | DType::BF16);
        if let Some(array) = handle::array_in(&object).filter(is_lossy) {
            frame.place(device);
            return handle::wrap(frame.attempt(|call| create::array(call, &Operand::Array(array.clone()), None))?);
        }
        let array = Import::of(object)?.copy(frame)?;
        deliver(frame, &array, device)
    })
}

impl Import {
    fn of(object: VALUE) -> Result<Self> {
        let mut view = empty_view();
        // Ruby's lookup runs off the end of the ancestors of an object that is not an Object.
        let is_object = magnus::value::ReprValue::is_kind_of(ruby::value(object), ruby::api().class_object());
        // The second request is for exporters that refuse any flag that they do not know.
        for flags in [FORMAT | STRIDES | INDIRECT, 0].into_iter().filter(|_| is_object) {
            // SAFETY: the view has room for what Ruby writes.
            if ruby::protect(|| ruby::boolean(unsafe { rb_sys::rb_memory_view_get(object, &mut view, flags) }))? == TRUE
            {
                return Ok(Self(view));
            }
        }
        bail!(Type, "{} does not export a MemoryView", ruby::describe(object))
    }

    fn copy(&self, frame: &Frame) -> Result<Array> {
        let view = &self.0;
        // SAFETY: a view's format is NULL, which stands for bytes, or a C string.
        let format =
            ItemFormat::parse(unsafe { view.format.as_ref().map_or(c"C", |it| CStr::from_ptr(it)) }.to_bytes())?;
        let item_bytes = format.count.saturating_mul(format.dtype.size());
        if item_bytes == 0 || item_bytes != view.item_size as usize {
            bail!(DType, "this MemoryView's items have {} bytes, and its format has {item_bytes}", view.item_size);
        }
        let axes = self.axes(item_bytes)?;
        let shape: Shape =
            axes.iter().map(|axis| axis.length).chain((format.count > 1).then_some(format.count)).collect();
        let mut blank = frame.attempt(|_| Blank::new(&shape, format.dtype))?;
        // SAFETY: the exporter keeps these items readable until the view is released, and the blank is new.
        unsafe { foreign::gather(view.data.cast(), &axes, blank.bytes_mut()) };
        belay_files::normalize(blank.bytes_mut(), format.dtype, format.is_big_endian);
        Ok(blank.into_array())
    }

    fn axes(&self, item_bytes: usize) -> Result<Vec<Axis>> {
        let (view, ndim) = (&self.0, self.0.ndim as usize);
        if ndim > MAX_AXES || (ndim > 1 && view.shape.is_null()) {
            bail!(Shape, "this MemoryView has {} axes; it needs a shape, of at most {MAX_AXES}", view.ndim);
        }
        // SAFETY: each of a view's lists is NULL or has a number for every axis.
        let list = |start: *const isize| (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, ndim) });
        let length = |at| list(view.shape.cast()).map_or(view.byte_size as usize / item_bytes, |shape| shape[at] as _);
        let shape: Shape = (0..ndim).map(length).collect();
        let bytes = belay_core::checked_size(&[&shape[..], &[item_bytes]].concat())?;
        let packed = packed_strides(&shape, item_bytes);
        let (strides, sub_offsets) = (list(view.strides.cast()).unwrap_or(&packed), list(view.sub_offsets.cast()));
        let is_packed = strides == packed && sub_offsets.is_none();
        if bytes > 0 && (view.data.is_null() || is_packed && bytes as i64 > view.byte_size) {
            bail!(Shape, "this MemoryView's shape {shape:?} needs {bytes} bytes, which it does not have");
        }
        let axis =
            |at| Axis { length: shape[at], stride: strides[at], sub_offset: sub_offsets.map_or(-1, |it| it[at]) };
        Ok((0..ndim).map(axis).collect())
    }
}
