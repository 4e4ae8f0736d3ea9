//! One row for each elementwise op: variant, name, operands, dtype rule, weight, and a body for each class of types.
//! `T` is the element type. The Ruby method, the kernels and the fused form all follow from the row.

use super::scalar::{FloorDivision, has_long_quotient, negative_power, short_divmod, wrapping_power, zero_division};
use super::{Body, BodyVisitor, Rule};
use crate::{Bool, DType, Element, Result, math};

declare_ops! {
    Add "add" (a, b) Same 1 { bool: Bool(a.0 | b.0); int: a.wrapping_add(b); float: a + b; }
    Subtract "subtract" (a, b) Same 1 { int: a.wrapping_sub(b); float: a - b; }
    Multiply "multiply" (a, b) Same 1 { bool: Bool(a.0 & b.0); int: a.wrapping_mul(b); float: a * b; }
    Divide "divide" (a, b) Quotient 4 { float: a / b; }
    Div "div" (a, b) Numeric 20 {
        signed: a.floor_divmod(b).0, unless b == 0 => zero_division();
        unsigned: a / b.max(1), unless b == 0 => zero_division();
        float: short_divmod(a, b).0, unless has_long_quotient(a, b) => Ok(a.floor_divmod(b).0);
    }
    Mod "mod" (a, b) Numeric 20 {
        signed: a.floor_divmod(b).1, unless b == 0 => zero_division();
        unsigned: a % b.max(1), unless b == 0 => zero_division();
        float: short_divmod(a, b).1, unless has_long_quotient(a, b) => Ok(a.floor_divmod(b).1);
    }
    Pow "pow" (a, b) Numeric 65 {
        signed: wrapping_power(a as u64, b as u64) as T, unless b < 0 => negative_power();
        unsigned: wrapping_power(a as u64, b as u64) as T;
        float: math::pow(a, b);
    }
    Maximum "maximum" (a, b) Same 1 {
        bool: Bool(a.0 | b.0); int: a.max(b); float: if (a > b) | a.is_nan() { a } else { b };
    }
    Minimum "minimum" (a, b) Same 1 {
        bool: Bool(a.0 & b.0); int: a.min(b); float: if (a < b) | a.is_nan() { a } else { b };
    }
    Atan2 "atan2" (a, b) Float 20 { float: math::atan2(a, b); }
    Hypot "hypot" (a, b) Float 15 { float: math::hypot(a, b); }
    LogicalAnd "logical_and" (a, b) Logical 1 { bool: Bool(a.0 & b.0); }
    LogicalOr "logical_or" (a, b) Logical 1 { bool: Bool(a.0 | b.0); }
    LogicalXor "logical_xor" (a, b) Logical 1 { bool: Bool(a.0 ^ b.0); }

    BitwiseAnd "bitwise_and" (a, b) Same 1 { bool: Bool(a.0 & b.0); int: a & b; }
    BitwiseOr "bitwise_or" (a, b) Same 1 { bool: Bool(a.0 | b.0); int: a | b; }
    BitwiseXor "bitwise_xor" (a, b) Same 1 { bool: Bool(a.0 ^ b.0); int: a ^ b; }
    Invert "invert" (x) Same 1 { bool: x.0 == 0; int: !x; }
    LeftShift "left_shift" (a, b) Numeric 2 { int: a.unbounded_shl((b as u64).min(64) as u32); }
    RightShift "right_shift" (a, b) Numeric 2 { int: a.unbounded_shr((b as u64).min(64) as u32); }

    Equal "eq" (a, b) Test 1 { any: a == b; }
    NotEqual "ne" (a, b) Test 1 { any: a != b; }
    Less "lt" (a, b) Test 1 { any: a < b; }
    LessEqual "le" (a, b) Test 1 { any: a <= b; }
    Greater "gt" (a, b) Test 1 { any: a > b; }
    GreaterEqual "ge" (a, b) Test 1 { any: a >= b; }

    Negative "negative" (x) Same 1 { int: x.wrapping_neg(); float: -x; }
    Abs "abs" (x) Same 1 { bool: x; signed: x.wrapping_abs(); unsigned: x; float: x.abs(); }
    Sign "sign" (x) Same 1 { signed: x.signum(); unsigned: x != 0; float: if x == 0.0 { 0.0 } else { x.signum() }; }
    Square "square" (x) Numeric 1 { int: x.wrapping_mul(x); float: x * x; }
    Sqrt "sqrt" (x) Float 6 { float: x.sqrt(); }
    Rsqrt "rsqrt" (x) Float 10 { float: 1.0 / x.sqrt(); }
    Reciprocal "reciprocal" (x) Numeric 4 {
        signed: if (x == 1) | (x == -1) { x } else { 0 }, unless x == 0 => zero_division();
        unsigned: x == 1, unless x == 0 => zero_division();
        float: 1.0 / x;
    }
    Exp "exp" (x) Float 10 { float: math::modest_exp(x), unless math::is_huge_exponent(x) => Ok(math::exp(x)); }
    Expm1 "expm1" (x) Float 12 { float: math::expm1(x); }
    Log "log" (x) Float 18 { float: math::log(x); }
    Log1p "log1p" (x) Float 22 { float: math::log1p(x); }
    Log2 "log2" (x) Float 18 { float: math::log2(x); }
    Log10 "log10" (x) Float 20 { float: math::log10(x); }
    Sin "sin" (x) Float 15 { float: math::sin(x), unless math::is_huge_angle(x) => Ok(libm::sin(x as f64) as T); }
    Cos "cos" (x) Float 15 { float: math::cos(x), unless math::is_huge_angle(x) => Ok(libm::cos(x as f64) as T); }
    Tan "tan" (x) Float 18 { float: math::tan(x), unless math::is_huge_angle(x) => Ok(libm::tan(x as f64) as T); }
    Asin "asin" (x) Float 15 { float: math::asin(x); }
    Acos "acos" (x) Float 15 { float: math::acos(x); }
    Atan "atan" (x) Float 15 { float: math::atan(x); }
    Sinh "sinh" (x) Float 18 { float: math::sinh(x); }
    Cosh "cosh" (x) Float 16 { float: math::cosh(x); }
    Tanh "tanh" (x) Float 14 { float: math::tanh(x); }
    Asinh "asinh" (x) Float 40 { float: math::asinh(x); }
    Acosh "acosh" (x) Float 35 { float: math::acosh(x); }
    Atanh "atanh" (x) Float 28 { float: math::atanh(x); }
    Erf "erf" (x) Float 20 { float: math::erf(x); }
    Floor "floor" (x) Same 1 { bool: x; int: x; float: x.floor(); }
    Ceil "ceil" (x) Same 1 { bool: x; int: x; float: x.ceil(); }
    Round "round" (x) Same 1 { bool: x; int: x; float: x.round_ties_even(); }
    Trunc "trunc" (x) Same 1 { bool: x; int: x; float: x.trunc(); }
    IsNan "isnan" (x) Test 1 { bool: false; int: false; float: x.is_nan(); }
    IsInf "isinf" (x) Test 1 { bool: false; int: false; float: x.is_infinite(); }
    IsFinite "isfinite" (x) Test 1 { bool: true; int: true; float: x.is_finite(); }
    LogicalNot "logical_not" (x) Logical 1 { bool: x.0 == 0; }

    Relu "relu" (x) Same 1 { bool: x; signed: x.max(0); unsigned: x; float: if x < 0.0 { 0.0 } else { x }; }
    Sigmoid "sigmoid" (x) Float 16 { float: math::sigmoid(x); }
    Silu "silu" (x) Float 16 { float: math::silu(x); }
    Gelu "gelu" (x) Float 26 { float: math::gelu(x); }
    GeluTanh "gelu_tanh" (x) Float 24 { float: math::gelu_tanh(x); }
}
