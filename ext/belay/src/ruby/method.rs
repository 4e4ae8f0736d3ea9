//! Defining methods, and what a method can ask about its own call.

use std::ffi::{CString, c_int};

use belay_core::bail;
use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;

use super::{ID, Result, VALUE, api, protect, value};

/// A method's code. It may raise, but not panic.
pub trait Body {
    fn run(this: VALUE, arguments: &[VALUE]) -> VALUE;
}

type Entry = unsafe extern "C" fn(c_int, *const VALUE, VALUE) -> VALUE;

#[derive(Clone, Copy)]
pub struct Method(Entry);

impl Method {
    pub fn of<B: Body>() -> Self {
        unsafe extern "C" fn entry<B: Body>(count: c_int, first: *const VALUE, this: VALUE) -> VALUE {
            // SAFETY: Ruby passes `count` values, and keeps them alive and in place until the method returns.
            B::run(this, if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } })
        }
        Self(entry::<B>)
    }
}

pub fn define(class: impl ReprValue, name: &str, Method(entry): Method) {
    let name = CString::new(name).expect("a method's name has no NUL");
    // SAFETY: with an arity of -1 Ruby calls the function with `Entry`'s signature.
    unsafe {
        let entry = std::mem::transmute::<Entry, unsafe extern "C" fn() -> VALUE>(entry);
        rb_sys::rb_define_method(class.as_raw(), name.as_ptr(), Some(entry), -1);
    }
}

pub fn define_singleton(object: impl ReprValue, name: &str, method: Method) {
    // SAFETY: a module or class always has a singleton class.
    define(value(unsafe { rb_sys::rb_singleton_class(object.as_raw()) }), name, method);
}

pub fn exactly<const N: usize>(arguments: &[VALUE]) -> Result<[VALUE; N]> {
    let wrong = |_| belay_core::error!(Argument, "wrong number of arguments (given {}, expected {N})", arguments.len());
    Ok(arguments.try_into().map_err(wrong)?)
}

/// The name that the running method was defined under, even if it was called through an alias.
#[inline]
pub fn called_name() -> ID {
    // SAFETY: it only reads the VM's stack.
    unsafe { rb_sys::rb_frame_this_func() }
}

#[inline]
pub fn has_keywords() -> bool {
    // SAFETY: it only reads the VM's stack.
    unsafe { rb_sys::rb_keyword_given_p() != 0 }
}

pub fn required_block() -> Result<VALUE> {
    if !api().block_given() {
        bail!(Argument, "a block is required");
    }
    // SAFETY: there is a block to make a Proc of.
    protect(|| unsafe { rb_sys::rb_block_proc() })
}

#[inline]
pub fn refuse_block() -> Result<()> {
    #[cold]
    fn refuse() -> Result<()> {
        // SAFETY: the running method's name is a valid ID.
        let name = super::describe(unsafe { rb_sys::rb_id2sym(called_name()) });
        let name = name.trim_start_matches(':');
        bail!(Argument, "{name} takes no block; use whole-array operations, as in a.square.sum or a.gt(0).all?")
    }
    if api().block_given() { refuse() } else { Ok(()) }
}
