//! The rows that make new arrays and copies.

use belay_core::{DType, Number, bail};
use belay_tensor::Operand;
use belay_tensor::ops::create;

use super::{Invocation, Rows, Scope};
use crate::ruby::{Result, Value};
use crate::{decode, device, operand};

const ZERO: Operand = Operand::Number(Number::Int(0));
const ONE: Operand = Operand::Number(Number::Int(1));

/// The `dtype:`, once the call has been placed on the `device:`, if one is given.
pub fn placement(it: &Invocation) -> Result<Option<DType>> {
    it.optional("device", device::open)?.inspect(|&device| it.frame.place(device));
    it.optional("dtype", decode::dtype)
}

pub fn declare(rows: &mut Rows) {
    //| # Creation
    //| A new array of the numbers in a nested Array, as `:bool`, `:int64` or `:float64` unless `dtype` is given.
    //| An NDArray is copied, and NDArrays inside an Array are stacked.
    //| @param values: operand | _Numo
    //|   Belay.array([[1, 2], [3, 4.5]]).to_a # => [[1.0, 2.0], [3.0, 4.5]]
    rows.add(Scope::Function, "array", "values, dtype:, device:", |it| {
        let (dtype, values) = (placement(it)?, operand::read(it.frame, operand::from_numo(it.first())?)?);
        it.compute(|call| create::array(call, &values, dtype))
    });
    //| A new array of zeros, which are floats unless `dtype` is given. The shape is an Array, or its lengths.
    //|   Belay.zeros(2, 3).to_a # => [[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    rows.add(Scope::Function, "zeros", "*shape, dtype:, device:", |it| {
        full(it, &decode::shape(it.first())?, ZERO, Some(DType::default_float()))
    });
    //| A new array of ones, which are floats unless `dtype` is given. The shape is an Array, or its lengths.
    //|   Belay.ones([2, 1], dtype: :int8).to_a # => [[1], [1]]
    rows.add(Scope::Function, "ones", "*shape, dtype:, device:", |it| {
        full(it, &decode::shape(it.first())?, ONE, Some(DType::default_float()))
    });
    //| A new array of zeros with the shape and dtype of `array`.
    //|   Belay.zeros_like([4, 5]).to_a # => [0, 0]
    rows.add(Scope::Function, "zeros_like", "array, dtype:, device:", |it| full_like(it, ZERO));
    //| A new array of ones with the shape and dtype of `array`.
    //|   Belay.ones_like([4.5, 5]).to_a # => [1.0, 1.0]
    rows.add(Scope::Function, "ones_like", "array, dtype:, device:", |it| full_like(it, ONE));
    //| A new array filled with `value`, which is broadcast to the shape and decides the dtype.
    //|   Belay.full([2, 2], 7).to_a # => [[7, 7], [7, 7]]
    rows.add(Scope::Function, "full", "shape, value, dtype:, device:", |it| {
        full(it, &decode::shape(it.first())?, it.operand_at(1)?, None)
    });
    //| A new array filled with `value`, with the shape and dtype of `array`.
    //|   Belay.full_like([4.5, 5], 7).to_a # => [7.0, 7.0]
    rows.add(Scope::Function, "full_like", "array, value, dtype:, device:", |it| full_like(it, it.operand_at(1)?));
    //| The numbers from `start` up to but not including `stop`, `step` apart. `arange(stop)` starts from 0.
    //| @param start: Numeric; stop: Numeric; step: Numeric = 1
    //|   Belay.arange(4).to_a # => [0, 1, 2, 3]
    //|   Belay.arange(1, 2, 0.25).to_a # => [1.0, 1.25, 1.5, 1.75]
    rows.add(Scope::Function, "arange", "start, stop?, step?, dtype:, device:", |it| {
        let (first, step) = (decode::number(it.first(), "a bound")?, it.or("step", Number::Int(1), decode::number)?);
        let bounds =
            it.optional("stop", decode::number)?.map_or([Number::Int(0), first, step], |stop| [first, stop, step]);
        let dtype = placement(it)?;
        it.compute(|call| create::arange(call, bounds, dtype))
    });
    //| Gives `num` evenly spaced numbers from `start` to `stop`. With `endpoint: false` they end one step earlier.
    //| @param start: Numeric; stop: Numeric; num: Integer = 50; endpoint: bool = true
    //|   Belay.linspace(0, 1, 5).to_a # => [0.0, 0.25, 0.5, 0.75, 1.0]
    rows.add(Scope::Function, "linspace", "start, stop, num?, endpoint:, dtype:, device:", |it| {
        let ends = [decode::float(it.first(), "start")?, it.required("stop", decode::float)?];
        let (count, endpoint) = (it.or("num", 50, decode::count)?, it.or("endpoint", true, decode::flag)?);
        let dtype = placement(it)?.unwrap_or(DType::default_float());
        it.compute(|call| create::linspace(call, ends, count, endpoint, dtype))
    });
    //| A matrix of `n` rows and `m` columns (by default `n`), with ones on a diagonal and zeros elsewhere.
    //| The diagonal is `k` places above the main one.
    //| @param m: Integer? = nil
    //|   Belay.eye(2, 3, k: 1).to_a # => [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    rows.add(Scope::Function, "eye", "n, m?, k:, dtype:, device:", |it| {
        let rows = decode::count(it.first(), "n")?;
        let (shape, diagonal) = ([rows, it.or("m", rows, decode::count)?], it.or("k", 0, decode::integer)?);
        let dtype = placement(it)?.unwrap_or(DType::default_float());
        it.compute(|call| create::eye(call, shape, diagonal, dtype))
    });
    //| A new array from the bytes of a String, row-major and little-endian, as `to_binary` gives them.
    //| @param string: String; dtype: dtype? = :float32
    //|   Belay.from_binary([1.5, 2].pack("e*"), [2]).to_a # => [1.5, 2.0]
    rows.add(Scope::Function, "from_binary", "string, shape, dtype:, device:", from_binary);
    //| # Copies
    //| A copy with memory of its own.
    //|   a = Belay.array([1, 2])
    //|   [a.dup.fill!(0), a].map(&:to_a) # => [[0, 0], [1, 2]]
    rows.add(Scope::Method, "dup", "array", |it| {
        let array = it.array()?;
        it.compute(|call| array.copy(call))
    });
    //| A copy on `device`, or the array itself if it is already there.
    //| @param device: device
    //|   Belay.ones(2).to(:cpu).device.to_s # => "cpu"
    rows.add(Scope::Method, "to", "array, device", |it| {
        let (array, device) = (it.array()?, it.required("device", device::open)?);
        if device == array.device() { Ok(it.first()) } else { it.frame.compute(|call| array.to(call, device)) }
    });
    //| A copy in another dtype. Cast to integers, integers wrap around; floats truncate and saturate, NaN giving 0.
    //| @param dtype: dtype
    //|   Belay.array([1.9, -1.9, 300]).astype(:int8).to_a # => [1, -1, 127]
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
