//! Defining methods, and what a method can ask about its own call.

use std::ffi::{CString, c_int};

use belay_core::bail;
use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::ReprValue;
use rb_sys::{ID, VALUE};

use super::{Gvl, Result, Value, api};

/// A method's code. It may raise, but not panic.
pub trait Body {
    fn run<'gvl>(this: Value<'gvl>, arguments: &[Value<'gvl>]) -> Value<'gvl>;
}

pub type Method = for<'gvl> unsafe extern "C" fn(c_int, *const Value<'gvl>, Value<'gvl>) -> Value<'gvl>;

/// # Safety
/// Only Ruby may call it.
pub unsafe extern "C" fn entry<'gvl, B: Body>(
    count: c_int,
    first: *const Value<'gvl>,
    this: Value<'gvl>,
) -> Value<'gvl> {
    // SAFETY: Ruby passes `count` values, and keeps them alive and in place until the method returns.
    B::run(this, if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } })
}

pub fn define(class: impl ReprValue, methods: &[(&str, Method)]) {
    for &(name, entry) in methods {
        let name = CString::new(name).expect("a method's name has no NUL");
        // SAFETY: with an arity of -1 Ruby calls the function with `Method`'s signature, as a `Value` is a `VALUE`.
        unsafe {
            let entry = std::mem::transmute::<Method, unsafe extern "C" fn() -> VALUE>(entry);
            rb_sys::rb_define_method(class.as_raw(), name.as_ptr(), Some(entry), -1);
        }
    }
}

pub fn define_singleton(object: impl ReprValue, methods: &[(&str, Method)]) {
    // SAFETY: a module or class always has a singleton class.
    define(unsafe { magnus::Value::from_raw(rb_sys::rb_singleton_class(object.as_raw())) }, methods);
}

#[inline]
pub fn exactly<'gvl, const N: usize>(arguments: &[Value<'gvl>]) -> Result<[Value<'gvl>; N]> {
    let wrong = |_| belay_core::error!(Argument, "wrong number of arguments (given {}, expected {N})", arguments.len());
    Ok(arguments.try_into().map_err(wrong)?)
}

impl<'gvl> Gvl<'gvl> {
    /// The name that the running method was defined under, even if it was called through an alias.
    #[inline]
    pub fn called_name(self) -> ID {
        // SAFETY: it only reads the VM's stack.
        unsafe { rb_sys::rb_frame_this_func() }
    }

    #[inline]
    pub fn has_keywords(self) -> bool {
        // SAFETY: it only reads the VM's stack.
        unsafe { rb_sys::rb_keyword_given_p() != 0 }
    }

    pub fn required_block(self) -> Result<Value<'gvl>> {
        if !api().block_given() {
            bail!(Argument, "a block is required");
        }
        Ok(self.value(api().block_proc()?))
    }

    /// Calls the running method's block, which it has, with no arguments.
    pub fn yield_to_block(self) -> Result<Value<'gvl>> {
        Ok(self.value(api().yield_values::<_, magnus::Value>(())?))
    }

    #[inline]
    pub fn refuse_block(self) -> Result<()> {
        #[cold]
        fn refuse(gvl: Gvl) -> Result<()> {
            // SAFETY: the running method's name is a valid ID.
            let name = gvl.wrap(unsafe { rb_sys::rb_id2sym(gvl.called_name()) }).to_text();
            bail!(Argument, "{name} takes no block; use whole-array operations, as in a.square.sum or a.gt(0).all?")
        }
        if api().block_given() { refuse(self) } else { Ok(()) }
    }
}
