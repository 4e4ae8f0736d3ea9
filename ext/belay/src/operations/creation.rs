//! The rows that make new arrays and copies.

use belay_core::{DType, Number, bail};
use belay_tensor::Operand;
use belay_tensor::ops::create;

use super::{Invocation, Rows, Scope};
use crate::ruby::{Result, Value};
use crate::{decode, device, operand};

/// The `dtype:`, once the call has been placed on the `device:`, if one is given.
pub fn placement(it: &Invocation) -> Result<Option<DType>> {
    it.optional("device", device::open)?.inspect(|&device| it.frame.place(device));
    it.optional("dtype", decode::dtype)
}

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Function, "array", "values, dtype:, device:", |it| {
        let (dtype, values) = (placement(it)?, operand::read(it.frame, operand::from_numo(it.first())?)?);
        it.compute(|call| create::array(call, &values, dtype))
    });
    for (name, like, value) in [("zeros", "zeros_like", 0), ("ones", "ones_like", 1)] {
        let value = move || Operand::Number(Number::Int(value));
        rows.add(Scope::Function, name, "*shape, dtype:, device:", move |it| {
            full(it, &decode::shape(it.first())?, value(), Some(DType::default_float()))
        });
        rows.add(Scope::Function, like, "array, dtype:, device:", move |it| full_like(it, value()));
    }
    rows.add(Scope::Function, "full", "shape, value, dtype:, device:", |it| {
        full(it, &decode::shape(it.first())?, it.operand_at(1)?, None)
    });
    rows.add(Scope::Function, "full_like", "array, value, dtype:, device:", |it| full_like(it, it.operand_at(1)?));
    rows.add(Scope::Function, "arange", "start, stop?, step?, dtype:, device:", |it| {
        let (first, step) = (decode::number(it.first(), "a bound")?, it.or("step", Number::Int(1), decode::number)?);
        let bounds =
            it.optional("stop", decode::number)?.map_or([Number::Int(0), first, step], |stop| [first, stop, step]);
        let dtype = placement(it)?;
        it.compute(|call| create::arange(call, bounds, dtype))
    });
    rows.add(Scope::Function, "linspace", "start, stop, num?, endpoint:, dtype:, device:", |it| {
        let ends = [decode::float(it.first(), "start")?, it.required("stop", decode::float)?];
        let (count, endpoint) = (it.or("num", 50, decode::count)?, it.or("endpoint", true, decode::flag)?);
        let dtype = placement(it)?.unwrap_or(DType::default_float());
        it.compute(|call| create::linspace(call, ends, count, endpoint, dtype))
    });
    rows.add(Scope::Function, "eye", "n, m?, k:, dtype:, device:", |it| {
        let rows = decode::count(it.first(), "n")?;
        let (shape, diagonal) = ([rows, it.or("m", rows, decode::count)?], it.or("k", 0, decode::integer)?);
        let dtype = placement(it)?.unwrap_or(DType::default_float());
        it.compute(|call| create::eye(call, shape, diagonal, dtype))
    });
    rows.add(Scope::Function, "from_binary", "string, shape, dtype:, device:", from_binary);
    rows.add(Scope::Method, "dup", "array", |it| {
        let array = it.array()?;
        it.compute(|call| array.copy(call))
    });
    rows.add(Scope::Method, "to", "array, device", |it| {
        let (array, device) = (it.array()?, it.required("device", device::open)?);
        if device == array.device() { Ok(it.first()) } else { it.frame.compute(|call| array.to(call, device)) }
    });
    rows.add(Scope::Method, "astype", "array, dtype", |it| {
        let (array, dtype) = (it.array()?, it.required("dtype", decode::dtype)?);
        it.compute(|call| array.astype(call, dtype))
    });
}

fn full<'gvl>(it: &Invocation<'gvl>, shape: &[usize], value: Operand, default: Option<DType>) -> Result<Value<'gvl>> {
    let dtype = placement(it)?.or(default);
    it.compute(|call| create::full(call, shape, &value, dtype))
}

fn full_like<'gvl>(it: &Invocation<'gvl>, value: Operand) -> Result<Value<'gvl>> {
    let model = it.operand_at(0)?;
    full(it, model.shape(), value, Some(Operand::common_dtype([&model])))
}

fn from_binary<'gvl>(it: &Invocation<'gvl>) -> Result<Value<'gvl>> {
    if !it.first().is_string() {
        bail!(Type, "from_binary needs a String, not {}", it.first());
    }
    let (shape, dtype) = (decode::shape(it.at(1))?, placement(it)?.unwrap_or(DType::F32));
    // Should this have to wait for memory, a frozen String that shares the bytes keeps them as they were.
    let string = it.first().snapshot()?;
    it.compute(|call| {
        string.with_bytes(|bytes| create::from_bytes(call, bytes, &shape, dtype)).expect("it is a String")
    })
}
