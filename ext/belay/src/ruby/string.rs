//! Strings and Symbols.

use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use rb_sys::ruby_value_type::RUBY_T_STRING;

use super::{Gvl, Result, Value, api};

impl<'gvl> Gvl<'gvl> {
    pub fn symbol(self, name: &str) -> Value<'gvl> {
        self.value(api().sym_new(name))
    }

    /// A binary String of these parts, end to end.
    pub fn binary(self, parts: &[&[u8]]) -> Result<Value<'gvl>> {
        self.protect(|| {
            let string = api().str_buf_new(parts.iter().map(|part| part.len()).sum());
            parts.iter().for_each(|part| string.cat(part));
            string.as_raw()
        })
    }

    /// A String in UTF-8, or a binary one if the bytes are not that.
    pub fn text_or_binary(self, bytes: &[u8]) -> Result<Value<'gvl>> {
        self.protect(|| {
            str::from_utf8(bytes).map_or_else(|_| api().str_from_slice(bytes), |it| api().str_new(it)).as_raw()
        })
    }

    /// A binary String, all of whose bytes `fill` must write.
    pub fn filled(self, length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Value<'gvl>> {
        // SAFETY: with a NULL source Ruby makes a String of this length, whose bytes are ours to write.
        let string = self.protect(|| unsafe { rb_sys::rb_str_new(std::ptr::null(), length as _) })?;
        // SAFETY: as above. Nothing else refers to the String, and this stack keeps it in place until it is returned.
        fill(unsafe { std::slice::from_raw_parts_mut(rb_sys::RSTRING_PTR(string.0) as _, length) }).map(|()| string)
    }
}

impl Value<'_> {
    #[inline]
    pub fn is_symbol(self) -> bool {
        // SAFETY: any value can be tested.
        unsafe { rb_sys::RB_SYMBOL_P(self.0) }
    }

    pub fn is_string(self) -> bool {
        self.is_type(RUBY_T_STRING)
    }

    /// Whether it is a String or a Symbol.
    pub fn is_name(self) -> bool {
        self.is_string() || self.is_symbol()
    }

    /// Shows the bytes of a String to `read`, which must not call Ruby.
    pub fn with_bytes<R>(self, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        // SAFETY: a String's bytes stay until it is changed or the GC runs.
        magnus::RString::from_value(self.magnus()).map(|string| read(unsafe { string.as_slice() }))
    }

    /// As [`Value::with_bytes`], for a Symbol too.
    pub fn with_name<R>(self, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        // SAFETY: every Symbol has a String.
        if self.is_symbol() { self.gvl().wrap(unsafe { rb_sys::rb_sym2str(self.0) }) } else { self }.with_bytes(read)
    }

    /// A copy of a String or a Symbol, with invalid UTF-8 replaced. Anything else gives an empty one.
    pub fn to_text(self) -> String {
        self.with_name(|name| String::from_utf8_lossy(name).into_owned()).unwrap_or_default()
    }

    /// A frozen String that shares the bytes of this one, and keeps them as they are now.
    pub fn snapshot(self) -> Result<Self> {
        assert!(self.is_string());
        // SAFETY: it is a String.
        self.gvl().protect(|| unsafe { rb_sys::rb_str_new_frozen(self.0) })
    }

    /// What `File.path` gives, frozen.
    pub fn to_path(self) -> Result<Self> {
        // SAFETY: any value may be given, and what is not a path raises.
        self.gvl().protect(|| unsafe { rb_sys::rb_get_path(self.0) })?.snapshot()
    }

    /// A String or a Symbol in UTF-8. What cannot be converted is given back as it is.
    pub fn to_utf8(self) -> Result<Self> {
        let (string, its_own) = (self.magnus().to_r_string()?.as_raw(), std::ptr::null_mut());
        // SAFETY: it is a String, whose own encoding NULL stands for.
        self.gvl().protect(|| unsafe { rb_sys::rb_str_conv_enc(string, its_own, rb_sys::rb_utf8_encoding()) })
    }
}
