//! The parts of complex numbers, and the operations that are put together from real ones on those parts.
//! Elementwise arithmetic needs nothing here: an expression may be complex, and `primitive/complex` lowers it.

mod running_product;

use belay_core::{DType, Op, Result, Shape, Term, bail};

pub(crate) use running_product::{cumprod, prod};

use super::join::join;
use crate::dispatch::apply;
use crate::fused::FusedExpr;
use crate::primitive::Primitive;
use crate::{Array, Call, Operand};

pub type Function = for<'a> fn(Term<'a>) -> Term<'a>;

pub fn evaluate(call: &Call, function: Function, values: &Operand, out: Option<&Array>) -> Result<Array> {
    FusedExpr::default().with_operand(values, Operand::common_dtype([values]))?.map(function).evaluate(call, out)
}

pub fn angle(z: Term) -> Term {
    let [real, imag] = z.cast(z.dtype().to_float()).parts();
    imag.apply(Op::Atan2, real)
}

/// `z / abs(z)`, and 0 at 0.
pub(super) fn sign(z: Term) -> Term {
    let [x, y] = z.parts();
    // Over the larger part first, since `abs` may overflow or be subnormal.
    let larger = x.abs().maximum(y.abs());
    let [x, y] = [[x, y], [y, x]].map(|[part, other]| {
        let [is_infinite, is_outweighed] = [part, other].map(|it| it.unary(Op::IsInf));
        (part / larger).unless(is_infinite.ne(is_outweighed), part.sign().only_if(is_infinite))
    });
    Term::complex([x, y].map(|part| (part / x.hypot(y)).unless(larger.eq(0.0), 0.0)))
}

pub fn squared_abs(value: Term) -> Term {
    if !value.dtype().is_complex() {
        return value.square();
    }
    let [real, imag] = value.parts();
    real.square() + imag.square()
}

/// Applies a real function to a real value, or to each part of a complex one.
pub fn each_part<'a>(value: Term<'a>, function: impl Fn(Term<'a>) -> Term<'a>) -> Term<'a> {
    if value.dtype().is_complex() { Term::complex(value.parts().map(function)) } else { function(value) }
}

/// A copy as floats, with a last axis for the real and the imaginary part. A real array is made complex first.
pub fn to_pairs(call: &Call, array: &Array) -> Result<Array> {
    apply(call, Primitive::Pairs, [array.cast(call, array.dtype().to_complex())?], None)
}

/// The opposite of [`to_pairs`].
pub fn from_pairs(call: &Call, pairs: &Array) -> Result<Array> {
    if pairs.shape().last() != Some(&2) {
        bail!(Shape, "pairs need a last axis of length 2, unlike shape {:?}", pairs.shape());
    }
    apply(call, Primitive::Pairs, [pairs.cast(call, pairs.dtype().to_complex().part())?], None)
}

/// The two are real, and broadcast.
pub fn from_parts(call: &Call, [real, imag]: [&Array; 2]) -> Result<Array> {
    FusedExpr::of(real, real.dtype()).zip(imag, |real, imag| Term::complex([real, imag]))?.evaluate(call, None)
}

/// Applies a linear operation with real coefficients, by applying it to each part.
pub fn by_parts(call: &Call, array: &Array, operation: impl Fn(&Array) -> Result<Array>) -> Result<Array> {
    let of_part = |which| operation(&part(call, array, which)?);
    from_parts(call, [&of_part(0)?, &of_part(1)?])
}

/// Applies a real product, such as a convolution, by applying it to each pair of parts.
pub fn by_pairs_of_parts(
    call: &Call,
    [a, b]: [&Array; 2],
    product: impl Fn(&Array, &Array) -> Result<Array>,
) -> Result<Array> {
    let of_part = |which| {
        let a = part(call, a, which)?;
        by_parts(call, b, |b| product(&a, b))
    };
    plus_i_times(call, &of_part(0)?, &of_part(1)?)
}

/// `first + i * second`, without the NaN that multiplying an infinity by the 0 of `i` would give.
fn plus_i_times(call: &Call, first: &Array, second: &Array) -> Result<Array> {
    let sum = FusedExpr::over(first.dtype(), [first, second], |[first, second]| {
        let ([a, b], [c, d]) = (first.parts(), second.parts());
        Term::complex([a - d, b + c])
    });
    sum?.evaluate(call, None)
}

fn part(call: &Call, array: &Array, which: usize) -> Result<Array> {
    FusedExpr::of(array, array.dtype()).map(|z| z.parts()[which]).evaluate(call, None)
}

/// One real product, in which the right factor's columns are pairs. A real factor takes half the work.
pub(super) fn matmul(call: &Call, [a, b]: [&Array; 2], batch: Shape, dtype: DType) -> Result<Array> {
    let real_product =
        |a: Array, b: Array| apply(call, Primitive::Matmul { batch: batch.clone(), dtype: dtype.part() }, [a, b], None);
    let times_b = |a: Array| {
        if !b.dtype().is_complex() {
            return real_product(a, b.clone());
        }
        let (&columns, outer) = b.shape().split_last().expect("a factor is a matrix");
        let product = real_product(a, to_pairs(call, b)?.reshaped(call, &[outer, &[2 * columns]].concat())?)?;
        from_pairs(call, &product.reshaped(call, &[&product.shape()[..product.ndim() - 1], &[columns, 2]].concat())?)
    };
    if !a.dtype().is_complex() {
        return times_b(a.clone());
    }
    // The real parts of the left factor, and under them the imaginary ones.
    let (axis, rows) = (a.ndim() - 2, a.shape()[a.ndim() - 2]);
    let both = times_b(join(call, &[part(call, a, 0)?, part(call, a, 1)?], axis, dtype.part())?)?;
    let [upper, lower] = [0, rows].map(|start| both.sliced(both.ndim() - 2, start, rows));
    if !both.dtype().is_complex() {
        return from_parts(call, [&upper, &lower]);
    }
    plus_i_times(call, &upper, &lower)
}
