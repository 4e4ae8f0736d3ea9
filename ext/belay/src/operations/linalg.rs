//! The functions of `Belay::Linalg`.

use belay_core::bail;
use belay_tensor::ops::linalg::{self, Extent, Order};
use belay_tensor::{Array, Call};

use super::{Invocation, Rows, Scope};
use crate::decode;
use crate::ruby::{Result, Value};

const QR_MODES: &[(&str, Option<Extent>)] =
    &[("reduced", Some(Extent::Reduced)), ("complete", Some(Extent::Complete)), ("r", None)];
const IS_UPPER: &[(&str, bool)] = &[("lower", false), ("upper", true), ("L", false), ("U", true)];

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Linalg, "solve", "a, b, out:", |it| {
        let (a, b) = (it.operand_at(0)?, it.operand_at(1)?);
        it.compute(|call| linalg::solve(call, &a, &b))
    });
    rows.add(Scope::Linalg, "inv", "a, out:", |it| {
        let a = it.operand_at(0)?;
        it.compute(|call| linalg::inv(call, &a))
    });
    rows.add(Scope::Linalg, "det", "a, out:", |it| {
        let a = it.operand_at(0)?;
        it.compute(|call| linalg::det(call, &a))
    });
    rows.add(Scope::Linalg, "cholesky", "a, upper:, out:", |it| {
        let (a, upper) = (it.operand_at(0)?, it.or("upper", false, decode::flag)?);
        it.compute(|call| linalg::cholesky(call, &a, upper))
    });
    rows.add(Scope::Linalg, "qr", "a, mode:, out:", |it| {
        let extent = it.or("mode", Some(Extent::Reduced), |mode, what| decode::choice(mode, what, QR_MODES))?;
        let a = it.operand_at(0)?;
        factors(it, extent.is_some(), |call| linalg::qr(call, &a, extent))
    });
    rows.add(Scope::Linalg, "svd", "a, full_matrices:, compute_uv:, out:", |it| {
        let extent = if it.or("full_matrices", true, decode::flag)? { Extent::Complete } else { Extent::Reduced };
        let vectors = it.or("compute_uv", true, decode::flag)?.then_some(extent);
        let a = it.operand_at(0)?;
        factors(it, vectors.is_some(), |call| linalg::svd(call, &a, vectors))
    });
    rows.add(Scope::Linalg, "eigh", "a, uplo:", |it| {
        let (a, upper) = (it.operand_at(0)?, it.or("uplo", false, |uplo, what| decode::choice(uplo, what, IS_UPPER))?);
        factors(it, true, |call| linalg::eigh(call, &a, upper))
    });
    rows.add(Scope::Linalg, "lstsq", "a, b, rcond:, out:", |it| {
        let (a, b, rcond) = (it.operand_at(0)?, it.operand_at(1)?, it.optional("rcond", decode::float)?);
        it.compute(|call| linalg::lstsq(call, &a, &b, rcond))
    });
    rows.add(Scope::Linalg, "norm", "array, ord?, axis:, keepdims:, out:", |it| {
        let axes = it.optional("axis", decode::axes)?;
        let (order, keepdims) = (it.optional("ord", order)?, it.or("keepdims", false, decode::flag)?);
        let array = it.array()?;
        it.compute(|call| linalg::norm(call, &array, order, axes.as_deref(), keepdims))
    });
}

fn order(value: Value, what: &str) -> Result<Order> {
    if value.is_name() {
        return decode::choice(value, what, &[("fro", Order::Frobenius), ("nuc", Order::Nuclear)]);
    }
    match decode::float(value, what)? {
        power if power.is_nan() => bail!(Argument, "{what} must be a number, not NaN"),
        power => Ok(Order::Power(power)),
    }
}

/// Several results come as an Array, and one by itself.
fn factors<'gvl>(
    it: &Invocation<'gvl>,
    are_several: bool,
    compute: impl Fn(&Call) -> belay_core::Result<Vec<Array>>,
) -> Result<Value<'gvl>> {
    if !are_several {
        return it.compute(|call| Ok(compute(call)?.swap_remove(0)));
    }
    if it.get("out").is_some() {
        bail!(Argument, "out: takes one array, and this call computes several");
    }
    it.several(it.frame.attempt(compute)?)
}
