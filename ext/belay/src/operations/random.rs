//! A generator is a seed and a count of draws, kept in instance variables so that Ruby can copy and marshal it.

use std::ffi::CStr;

use belay_core::{DType, bail};
use belay_tensor::ops::random::{self, Distribution, Stream};

use super::creation::placement;
use super::{Home, Invocation, Rows};
use crate::error::Result;
use crate::ruby::{self, VALUE};
use crate::{decode, handle};

const SEED: &CStr = c"@seed";
const DRAWS: &CStr = c"@draws";

pub fn declare(rows: &mut Rows) {
    rows.add(Home::Generator, "uniform", "generator, shape, low:, high:, dtype:, device:", |it| {
        let (low, high) = (it.or("low", 0.0, decode::float)?, it.or("high", 1.0, decode::float)?);
        draw(it, Distribution::Uniform { low, high }, &decode::shape(it.at(1))?, DType::F32)
    });
    rows.add(Home::Generator, "normal", "generator, shape, mean:, std:, dtype:, device:", |it| {
        let (mean, std) = (it.or("mean", 0.0, decode::float)?, it.or("std", 1.0, decode::float)?);
        draw(it, Distribution::Normal { mean, std }, &decode::shape(it.at(1))?, DType::F32)
    });
    rows.add(Home::Generator, "integers", "generator, shape, low:, high!, dtype:, device:", |it| {
        let (low, high) = (it.or("low", 0, decode::wide_integer)?, it.required("high", decode::wide_integer)?);
        draw(it, Distribution::Integers { low, high }, &decode::shape(it.at(1))?, DType::I64)
    });
    rows.add(Home::Generator, "permutation", "generator, n, dtype:, device:", |it| {
        draw(it, Distribution::Permutation, &[it.required("n", decode::count)?], DType::I64)
    });
}

/// Reads the state and moves it on with no Ruby code between, so no two threads get one stream, and an error moves nothing.
fn draw(it: &Invocation, distribution: Distribution, shape: &[usize], default: DType) -> Result<VALUE> {
    let (generator, dtype) = (it.first(), placement(it)?.unwrap_or(default));
    if ruby::is_frozen(generator) {
        bail!(Frozen, "can't draw from a frozen Belay::Random");
    }
    // SAFETY: any object can be asked for a variable.
    let variable = |name: &CStr| unsafe { rb_sys::rb_iv_get(generator, name.as_ptr()) };
    let seed = decode::wide_integer(variable(SEED), "the generator's seed")? as u64;
    let (array, draws) = it.frame.attempt(|call| {
        let draws = ruby::as_fixnum(variable(DRAWS)).unwrap_or(0) as u64;
        Ok((random::draw(call, Stream { seed, draw: draws }, distribution, shape, dtype)?, draws))
    })?;
    // SAFETY: `protect` catches the error if it has been frozen since.
    ruby::protect(|| unsafe {
        rb_sys::rb_iv_set(generator, DRAWS.as_ptr(), ruby::integer(draws.wrapping_add(1) as usize))
    })?;
    handle::wrap(array)
}
