//! Finding positions, and turning them into flags.

use belay_core::order::Side;
use belay_core::{DType, Number, Result, bail};

use crate::dispatch::apply;
use crate::ops::network::checked_labels;
use crate::ops::reduce::{self, Axes};
use crate::ops::select::choose;
use crate::primitive::Primitive;
use crate::{Array, Call, Literal, Operand};

pub fn searchsorted(call: &Call, sorted: &Array, values: &Operand, side: Side) -> Result<Array> {
    let &[length] = sorted.shape() else {
        bail!(Shape, "searchsorted needs a sorted array with one axis, not one of shape {:?}", sorted.shape())
    };
    let dtype = Operand::common_dtype([&Operand::Array(sorted.clone()), values]);
    let numbers = || -> Box<dyn Iterator<Item = Number>> {
        match values {
            Operand::Array(_) => Box::new(std::iter::empty()),
            Operand::Number(number) => Box::new(std::iter::once(*number)),
            Operand::Literal(literal) => Box::new(literal.numbers()),
        }
    };
    let fits = |number: Number| number.to_word(dtype).is_ok();
    if !dtype.is_integer() || numbers().all(fits) {
        return search(call, sorted, &values.to_argument(dtype)?.cast(call, dtype)?, side);
    }
    // As in a comparison, an Integer that the dtype cannot hold counts by its value, so it belongs at one end.
    let each = |replace: &dyn Fn(Number) -> Number| {
        let mut literal = Literal::new(values.shape())?;
        numbers().for_each(|number| literal.push(replace(number)));
        Result::Ok(literal)
    };
    let fitting = each(&|number| if fits(number) { number } else { Number::Int(0) })?;
    let found = Operand::Array(search(call, sorted, &fitting.to_argument(dtype)?, side)?);
    let ends = each(&|number| Number::Int(if number.to_f64() < 0.0 { 0 } else { length as i128 }))?;
    choose(call, &Operand::Literal(each(&|number| Number::Bool(fits(number)))?), &found, &Operand::Literal(ends), None)
}

fn search(call: &Call, sorted: &Array, values: &Array, side: Side) -> Result<Array> {
    apply(call, Primitive::Search(side), [sorted.cast(call, values.dtype())?, values.clone()], None)
}

pub fn one_hot(call: &Call, labels: &Operand, depth: usize, dtype: DType) -> Result<Array> {
    Array::unwritten(&[labels.shape(), &[depth]].concat(), dtype, call.device())?.check_axes()?;
    apply(call, Primitive::OneHot { depth, dtype }, [checked_labels(labels, depth)?], None)
}

/// Which elements of an array are not zero. It is a copy, and so is safe from writes made while its count is awaited.
pub struct Flags {
    flags: Array,
    pub count: Array,
}

impl Flags {
    pub fn new(call: &Call, array: &Array) -> Result<Self> {
        if array.ndim() == 0 {
            bail!(Shape, "nonzero needs an array with an axis; reshape a 0-d array to [1] first");
        }
        let flags = array.astype(call, DType::Bool)?;
        Ok(Self { count: reduce::count_nonzero(call, &flags, &Axes::all(&flags))?, flags })
    }

    /// For each axis, the positions of the set flags. `count` is the number that [`Flags::count`] holds.
    pub fn positions(&self, call: &Call, count: usize) -> Result<Vec<Array>> {
        let on_axis = |axis| apply(call, Primitive::Nonzero { axis, count }, [self.flags.clone()], None);
        (0..self.flags.ndim()).map(on_axis).collect()
    }
}
