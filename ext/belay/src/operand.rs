//! Operands: an NDArray, a number, or nested Arrays of them.

use belay_core::{Error, MAX_AXES, Number, Shape, bail, error};
use belay_tensor::ops::join;
use belay_tensor::{Array, Literal, Operand};

use crate::frame::Frame;
use crate::ruby::{self, List, Result, Value};
use crate::{decode, handle, out_of_memory};

/// The most that one of a list of arrays costs a call: its copies and views, its pin, and its place in the queue.
pub const BYTES_IN_A_LIST: usize = 1024;

pub fn read(frame: &Frame, value: Value) -> Result<Operand> {
    operand_within(frame, value, 0)
}

/// For where one `true` or `false` is almost surely the result of `a == b`, mistaken for an elementwise comparison.
pub fn refuse_boolean(value: Value, what: &str) -> Result<()> {
    if value.as_bool().is_some() {
        bail!(
            Type,
            "{what} cannot be {value}, which ==, != and ! give for a whole array, as < and > do for 0-d ones; for each \
             element, use eq, ne, ~, lt or gt"
        );
    }
    Ok(())
}

/// As [`refuse_boolean`], for the right side of an operator.
#[inline]
pub fn refuse_boolean_beside(left: Value, right: Value) -> Result<()> {
    if right.as_bool().is_some() && handle::array_in(&left).is_some_and(|array| array.ndim() > 0) {
        return refuse_boolean(right, "the other operand");
    }
    Ok(())
}

/// Each of the values of an Array.
pub fn read_each(frame: &Frame, list: List) -> Result<Vec<Operand>> {
    each_within(frame, list, 0)
}

pub fn to_array(frame: &Frame, operand: Operand) -> Result<Array> {
    match operand {
        Operand::Array(array) => Ok(array),
        numbers => frame.attempt(|call| numbers.to_array()?.to(call, call.device())),
    }
}

/// A Numo array as something that [`read`] takes. Any other value is given back.
#[inline]
pub fn from_numo(value: Value) -> Result<Value> {
    if !value.is_data() || handle::array_in(&value).is_some() {
        return Ok(value);
    }
    ruby::convert_in_ruby("NumoBridge", "import", value)
}

fn each_within(frame: &Frame, list: List, depth: usize) -> Result<Vec<Operand>> {
    out_of_memory::check_list(list.len(), BYTES_IN_A_LIST)?;
    let operands = decode::list(list.value(), "an operand", |value, _| operand_within(frame, value, depth))?;
    // Their numbers may have taken that memory since.
    out_of_memory::check_list(operands.len(), BYTES_IN_A_LIST - size_of::<Operand>())?;
    Ok(operands)
}

fn operand_within(frame: &Frame, value: Value, depth: usize) -> Result<Operand> {
    if let Some(array) = handle::array_in(&value) {
        let array = array.clone();
        frame.retain(value)?;
        return Ok(Operand::Array(array));
    }
    let Some(list) = value.as_list() else {
        let wrong = || error!(Type, "expected a Belay::NDArray, a number or an Array, not {value}");
        return Ok(Operand::Number(value.try_number()?.ok_or_else(wrong)?));
    };
    let shape = shape_of(list)?;
    let literal = Literal::new(&shape)?;
    let mut walk = Walk { literal, shape, ancestors: [value; _], position: Shape::new(), visited: 0, wide: 0 };
    if walk.row(list)? {
        return Ok(Operand::Literal(walk.literal));
    }
    drop(walk);
    if depth == MAX_AXES {
        bail!(Argument, "an Array contains itself, or is nested more than {MAX_AXES} deep");
    }
    ruby::check_interrupts()?;
    ruby::check_stack()?;
    let rows = each_within(frame, list, depth + 1)?;
    Ok(Operand::Array(frame.attempt(|call| join::stack(call, &rows, 0))?))
}

/// The shape that the first elements suggest.
fn shape_of(list: List) -> Result<Shape> {
    let firsts = || std::iter::successors(Some(list), |list| list.get(0).and_then(Value::as_list));
    let shape: Shape = firsts().take(MAX_AXES + 1).map(List::len).collect();
    if shape.len() > MAX_AXES {
        let deepest = firsts().nth(MAX_AXES);
        if firsts().take(MAX_AXES).any(|list| Some(list) == deepest) {
            bail!(Argument, "an Array contains itself");
        }
        bail!(Shape, "an array can have {MAX_AXES} axes, and this Array is nested deeper");
    }
    Ok(shape)
}

struct Walk<'gvl> {
    shape: Shape,
    literal: Literal,
    ancestors: [Value<'gvl>; MAX_AXES],
    position: Shape,
    visited: usize,
    /// How many numbers had more than 64 bits.
    wide: usize,
}

impl<'gvl> Walk<'gvl> {
    /// Copies a row, or returns false at the first NDArray in it. Converting a Rational runs Ruby code, which may
    /// change any of the Arrays.
    fn row(&mut self, list: List<'gvl>) -> Result<bool> {
        let depth = self.position.len();
        let length = self.shape[depth];
        if list.len() != length {
            return Err(self.ragged(format_args!("{length} elements"), list.len()).into());
        }
        self.ancestors[depth] = list.value();
        self.position.push(0);
        for at in 0..length {
            self.position[depth] = at;
            self.visited += 1;
            if self.visited.is_multiple_of(ruby::VALUES_BETWEEN_INTERRUPTS) {
                ruby::check_interrupts()?;
            }
            let Some(value) = list.get(at) else { bail!(Argument, "an Array shrank while it was being read") };
            let number = if value.as_list().is_some() { None } else { value.try_number()? };
            match (number, depth + 1 == self.shape.len()) {
                (Some(number), true) => self.push(number)?,
                (Some(number), false) => return Err(self.ragged("an Array", number).into()),
                (None, is_last) if !self.other(value, is_last)? => return Ok(false),
                (None, _) => {}
            }
        }
        self.position.pop();
        Ok(true)
    }

    #[inline]
    fn push(&mut self, number: Number) -> Result<()> {
        if matches!(number, Number::Huge(_) | Number::Complex(..))
            || matches!(number, Number::Int(it) if i64::try_from(it).is_err())
        {
            // The literal keeps these in a list of their own, which doubles.
            if self.wide.is_power_of_two() {
                out_of_memory::check_list(self.wide, 2 * size_of::<Number>())?;
            }
            self.wide += 1;
        }
        self.literal.push(number);
        Ok(())
    }

    fn other(&mut self, value: Value<'gvl>, is_last: bool) -> Result<bool> {
        match value.as_list() {
            Some(_) if self.ancestors[..self.position.len()].contains(&value) => {
                bail!(Argument, "an Array contains itself at {:?}", self.position)
            }
            Some(_) if is_last => Err(self.ragged("a number", "an Array").into()),
            Some(list) => self.row(list),
            None if handle::array_in(&value).is_some() => Ok(false),
            None => bail!(Type, "expected a number at {:?}, not {value}", self.position),
        }
    }

    fn ragged(&self, expected: impl std::fmt::Display, found: impl std::fmt::Display) -> Error {
        error!(Shape, "ragged Array: expected {expected} at {:?}, not {found}", self.position)
    }
}
