//! An object, and the proof that this thread may use it.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;

pub use magnus::IntoValue;
use magnus::Ruby;
use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::ReprValue;
use rb_sys::{VALUE, ruby_value_type as Type};

use super::{Result, protect};

pub(super) const NIL: VALUE = rb_sys::Qnil as VALUE;
const TRUE: VALUE = rb_sys::Qtrue as VALUE;
const FALSE: VALUE = rb_sys::Qfalse as VALUE;

/// Proof that this thread holds the GVL.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gvl<'gvl>(PhantomData<(&'gvl (), *const ())>);

/// A Ruby object. Two are equal if they are the same object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value<'gvl>(pub(super) VALUE, Gvl<'gvl>);

// A type that is `Send` or `Sync` has a second impl, which makes its line ambiguous and stops the build.
const _: [(); 2] = {
    trait StaysOnThread<Reason> {
        const CHECK: () = ();
    }
    impl<T> StaysOnThread<()> for T {}
    impl<T: Send> StaysOnThread<u8> for T {}
    impl<T: Sync> StaysOnThread<u16> for T {}
    [<Value as StaysOnThread<_>>::CHECK, <Gvl as StaysOnThread<_>>::CHECK]
};

pub(super) fn api() -> Ruby {
    // SAFETY: this module's functions are called with the GVL.
    unsafe { Ruby::get_unchecked() }
}

impl<'gvl> Gvl<'gvl> {
    /// `raw` is a live object that Ruby has just given.
    #[inline]
    pub(super) fn wrap(self, raw: VALUE) -> Value<'gvl> {
        Value(raw, self)
    }

    /// As [`protect`], for a C call that gives an object.
    pub(super) fn protect(self, body: impl FnOnce() -> VALUE) -> Result<Value<'gvl>> {
        protect(body).map(|raw| self.wrap(raw))
    }

    #[inline]
    pub fn nil(self) -> Value<'gvl> {
        self.wrap(NIL)
    }

    /// Converts as magnus does: `()` and `None` are nil, and a tuple or a `Vec` is an Array.
    #[inline]
    pub fn value(self, value: impl IntoValue) -> Value<'gvl> {
        self.wrap(value.into_value_with(&api()).as_raw())
    }
}

impl IntoValue for Value<'_> {
    #[inline]
    fn into_value_with(self, _: &Ruby) -> magnus::Value {
        self.magnus()
    }
}

impl<'gvl> Value<'gvl> {
    #[inline]
    pub(super) fn magnus(self) -> magnus::Value {
        // SAFETY: it is a live object.
        unsafe { magnus::Value::from_raw(self.0) }
    }

    #[inline]
    pub fn gvl(self) -> Gvl<'gvl> {
        self.1
    }

    #[inline]
    pub fn is_nil(self) -> bool {
        self.0 == NIL
    }

    #[inline]
    pub fn unless_nil(self) -> Option<Self> {
        (self.0 != NIL).then_some(self)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.0 == TRUE
    }

    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        matches!(self.0, TRUE | FALSE).then_some(self.0 == TRUE)
    }

    #[inline]
    pub(super) fn is_type(self, wanted: Type) -> bool {
        // SAFETY: anything but a special constant is a live object.
        !rb_sys::SPECIAL_CONST_P(self.0) && unsafe { rb_sys::RB_BUILTIN_TYPE(self.0) } == wanted
    }

    /// Whether it is an object that some extension has made around its own data.
    #[inline]
    pub fn is_data(self) -> bool {
        self.is_type(Type::RUBY_T_DATA)
    }

    #[inline]
    pub fn is_frozen(self) -> bool {
        self.magnus().is_frozen()
    }

    pub fn freeze_if(self, condition: bool) -> Self {
        // SAFETY: any object can be frozen.
        if condition { self.1.wrap(unsafe { rb_sys::rb_obj_freeze(self.0) }) } else { self }
    }

    pub fn call(self, method: &str, arguments: impl magnus::ArgList) -> Result<Self> {
        Ok(self.1.value(self.magnus().funcall::<_, _, magnus::Value>(method, arguments)?))
    }

    pub fn responds_to(self, method: &CStr) -> Result<bool> {
        // SAFETY: any object can be asked, and `holds` catches what its own `respond_to?` raises.
        holds(|| unsafe { rb_sys::rb_respond_to(self.0, rb_sys::rb_intern(method.as_ptr())) } != 0)
    }

    /// An instance variable, or nil. Ruby code cannot reach one whose name has no `@`.
    pub fn variable(self, name: &CStr) -> Self {
        // SAFETY: any object can be asked for a variable.
        self.1.wrap(unsafe { rb_sys::rb_iv_get(self.0, name.as_ptr()) })
    }

    pub fn set_variable(self, name: &CStr, value: Value) -> Result<()> {
        // SAFETY: any object can be given a variable, and `protect` catches the error of a frozen one.
        protect(|| unsafe { rb_sys::rb_iv_set(self.0, name.as_ptr(), value.0) }).map(drop)
    }

    /// The begin, end and step of a Range or a stepped range, and whether it includes its end.
    pub fn range_parts(self) -> Result<Option<([Self; 3], bool)>> {
        let mut parts = rb_sys::rb_arithmetic_sequence_components_t { begin: NIL, end: NIL, step: NIL, exclude_end: 0 };
        // SAFETY: it takes any value, and `parts` is on the stack, where the GC sees what is put in it.
        let found = holds(|| unsafe { rb_sys::rb_arithmetic_sequence_extract(self.0, &mut parts) } != 0)?;
        Ok(found.then_some(([parts.begin, parts.end, parts.step].map(|raw| self.1.wrap(raw)), parts.exclude_end == 0)))
    }
}

/// As [`protect`], for a C call that says yes or no.
pub(super) fn holds(test: impl FnOnce() -> bool) -> Result<bool> {
    Ok(protect(|| if test() { TRUE } else { FALSE })? == TRUE)
}

/// A few words for an error message. It runs none of the value's own code.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const MOST_BYTES: usize = 40;
        let text = self.with_name(|bytes| String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_BYTES)]).into_owned());
        match (text, self.simple_number()) {
            (Some(text), _) if self.is_string() => write!(out, "the String {text:?}"),
            (Some(text), _) => write!(out, ":{text}"),
            (_, Some(number)) => write!(out, "{number}"),
            _ if self.is_nil() => write!(out, "nil"),
            // SAFETY: the name is copied at once.
            _ => write!(out, "an instance of {}", unsafe { self.magnus().classname().into_owned() }),
        }
    }
}
