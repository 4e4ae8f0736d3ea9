//! Elementary functions.

use crate::Element;

macro_rules! through_libm {
    ($($name:ident($($operand:ident),+))*) => {$(
        #[inline(always)]
        pub fn $name<T: Element>($($operand: T),+) -> T {
            T::from_f64(libm::$name($($operand.cast()),+))
        }
    )*};
}

through_libm! {
    exp(x) expm1(x) log(x) log1p(x) log2(x) log10(x) sin(x) cos(x) tan(x) asin(x) acos(x) atan(x)
    sinh(x) cosh(x) tanh(x) asinh(x) acosh(x) atanh(x) erf(x) pow(a, b) atan2(a, b) hypot(a, b)
}
