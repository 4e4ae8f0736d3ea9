//! Numbers, to Ruby and from it.

use belay_core::Number;
use magnus::value::ReprValue;
use rb_sys::ruby_value_type::{RUBY_T_BIGNUM, RUBY_T_COMPLEX, RUBY_T_FLOAT};

use super::{Gvl, Result, Value, api};

impl<'gvl> Gvl<'gvl> {
    /// An array's element, whose parts have at most 64 bits.
    #[inline]
    pub fn number(self, number: Number) -> Value<'gvl> {
        match number {
            Number::Bool(flag) => self.value(flag),
            Number::Int(negative @ ..0) => self.wrap(rb_sys::LONG2NUM(negative as _)),
            Number::Int(integer) => self.wrap(rb_sys::ULONG2NUM(integer as _)),
            Number::Float(float) | Number::Huge(float) => self.wrap(rb_sys::DBL2NUM(float)),
            Number::Complex(real, imag) => self.complex(real, imag),
        }
    }

    #[inline(never)]
    fn complex(self, real: f64, imag: f64) -> Value<'gvl> {
        // SAFETY: any two Floats make a Complex.
        self.wrap(unsafe { rb_sys::rb_complex_raw(rb_sys::DBL2NUM(real), rb_sys::DBL2NUM(imag)) })
    }
}

impl Value<'_> {
    #[inline]
    pub fn as_fixnum(self) -> Option<i64> {
        rb_sys::FIXNUM_P(self.0).then_some(self.0 as i64 >> 1)
    }

    /// The values, if they are `count` small Integers.
    #[inline]
    pub fn as_fixnums(values: &[Self], count: usize) -> Option<impl Iterator<Item = i64> + Clone> {
        let all_small = values.len() == count && values.iter().all(|value| rb_sys::FIXNUM_P(value.0));
        all_small.then(|| values.iter().map(|value| value.0 as i64 >> 1))
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        rb_sys::FIXNUM_P(self.0) || self.is_type(RUBY_T_BIGNUM)
    }

    /// A number that can be read without running Ruby code.
    #[inline(always)]
    pub fn simple_number(self) -> Option<Number> {
        if rb_sys::FLONUM_P(self.0) || self.is_type(RUBY_T_FLOAT) {
            // SAFETY: it is a Float.
            return Some(Number::Float(unsafe { rb_sys::NUM2DBL(self.0) }));
        }
        self.as_fixnum().map(|integer| Number::Int(integer as i128)).or_else(|| self.as_bool().map(Number::Bool))
    }

    /// `None` if the value is not a number.
    #[inline]
    pub fn try_number(self) -> Result<Option<Number>> {
        self.simple_number().map_or_else(|| self.rare_number(), |number| Ok(Some(number)))
    }

    fn rare_number(self) -> Result<Option<Number>> {
        if self.is_type(RUBY_T_BIGNUM) {
            const FLAGS: u32 = rb_sys::INTEGER_PACK_LSWORD_FIRST | rb_sys::INTEGER_PACK_NATIVE_BYTE_ORDER;
            let mut magnitude = 0u128;
            // SAFETY: it is an Integer, and the buffer is the one word that is asked for. Overflow gives a sign of ±2.
            let sign = unsafe { rb_sys::rb_integer_pack(self.0, (&raw mut magnitude).cast(), 1, 16, 0, FLAGS as _) };
            return Ok(Some(match i128::try_from(magnitude) {
                Ok(magnitude) if sign.abs() < 2 => Number::Int(magnitude * sign as i128),
                _ => Number::Huge(self.magnus().funcall("fdiv", (1,))?),
            }));
        }
        if self.is_type(RUBY_T_COMPLEX) {
            // SAFETY: it is a Complex.
            let parts = unsafe { [rb_sys::rb_complex_real(self.0), rb_sys::rb_complex_imag(self.0)] };
            // Marshal can make one that holds anything, even itself.
            let read = |part: Self| if part.is_type(RUBY_T_COMPLEX) { Ok(None) } else { part.try_number() };
            let [real, imag] = parts.map(|part| self.gvl().wrap(part));
            let parts = read(real)?.zip(read(imag)?);
            return Ok(parts.map(|(real, imag)| Number::Complex(real.to_f64(), imag.to_f64())));
        }
        if !self.magnus().is_kind_of(api().class_numeric()) {
            return Ok(None);
        }
        Ok(Some(Number::Float(magnus::TryConvert::try_convert(self.magnus())?)))
    }
}
