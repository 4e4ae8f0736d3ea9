//! Waiting for arrays, and turning them into Ruby values.

use belay_core::{DType, Number, bail};
use belay_tensor::ops::select;
use belay_tensor::{Array, Call, Operand};

use crate::frame::Frame;
use crate::ruby::{self, List, Result, Value};
use crate::{fiber, handle, operand, out_of_memory, wait};

const BYTES_PER_RUBY_ARRAY: usize = 40;
/// A strided array of more elements is packed by the workers rather than with the GVL held.
const MOST_PACKED_HERE: usize = 4096;

pub fn wait<'gvl>(this: Value<'gvl>, arguments: &[Value]) -> Result<Value<'gvl>> {
    let (array, deadline) = (handle::get(&this)?, wait::deadline("wait", arguments)?);
    fiber::check_timeout()?;
    if !array.is_at_rest() {
        ruby::check_stack()?;
        await_outcome(&Frame::new("wait", this), array, deadline)?;
    }
    Ok(this)
}

/// Waits for the writes queued so far, and raises their error.
fn await_outcome(frame: &Frame, array: &Array, deadline: wait::Deadline) -> Result<()> {
    let watch = frame.attempt(|call| array.watch(call))?;
    frame.release_record();
    wait::until(&watch.signal, deadline)?;
    Ok(watch.outcome()?)
}

/// The values as of now, in an array that is ready until Ruby code next runs, or in a flat copy of its own.
fn evaluated(frame: &Frame, array: &Array, copies: bool) -> Result<Array> {
    fiber::check_timeout()?;
    let copy = copies.then(|| frame.attempt(|call| array.copy_for_reading(call, &[array.size()]))).transpose()?;
    let array = frame.attempt(|call| copy.as_ref().unwrap_or(array).for_reading(call))?;
    if !array.is_ready() {
        await_outcome(frame, &array, None)?;
    }
    Ok(array)
}

/// Each element as `convert` gives it.
pub fn numbers<T>(frame: &Frame, array: &Array, convert: fn(Number) -> belay_core::Result<T>) -> Result<Vec<T>> {
    check_size(array, array.size().saturating_mul(size_of::<T>()))?;
    let array = evaluated(frame, array, false)?;
    frame.attempt(|call| convert_all(array.numbers(call)?, array.size(), convert))
}

/// Leaves memory for the tensor layer to copy the list once more.
pub fn convert_all<T>(
    mut numbers: impl Iterator<Item = Number>,
    count: usize,
    convert: fn(Number) -> belay_core::Result<T>,
) -> belay_core::Result<Vec<T>> {
    out_of_memory::check_list(count, 2 * size_of::<T>())?;
    let mut converted = Vec::with_capacity(count);
    numbers.try_for_each(|number| convert(number).map(|it| converted.push(it))).map(|()| converted)
}

pub fn number(frame: &Frame, array: &Array) -> Result<Number> {
    if array.size() != 1 {
        bail!(Shape, "only an array of one element can be read as a number, not one of shape {:?}", array.shape());
    }
    let array = evaluated(frame, array, false)?;
    frame.attempt(|call| Ok(array.numbers(call)?.next().expect("there is one element")))
}

pub fn check_size(array: &Array, bytes: usize) -> Result<()> {
    if out_of_memory::is_beyond_limit(bytes) {
        bail!(OutOfMemory, "an array of shape {:?} is too large to read into Ruby, at {bytes} bytes", array.shape());
    }
    Ok(())
}

pub fn item<'gvl>(frame: &Frame<'gvl>, array: &Array) -> Result<Value<'gvl>> {
    number(frame, array).map(|number| frame.gvl().number(number))
}

pub fn to_a<'gvl>(frame: &Frame<'gvl>, array: &Array) -> Result<Value<'gvl>> {
    let bytes_of = |inner: usize, &length: &usize| length.saturating_mul(inner).saturating_add(BYTES_PER_RUBY_ARRAY);
    let bytes = array.shape().iter().rev().fold(size_of::<Value>(), bytes_of);
    check_size(array, bytes)?;
    // A long conversion lets other Ruby code run, which must not be able to change what it is reading.
    let source = evaluated(frame, array, bytes / size_of::<Value>() >= ruby::VALUES_BETWEEN_INTERRUPTS)?;
    // An empty array can have failed too.
    source.check()?;
    let mut nester = Nester { frame, source: &source, read: 0, numbers: Vec::new().into_iter(), made: 0 };
    ruby::building(|| nester.nest(array.shape()))
}

/// Makes nested Arrays from a ready array, which has one axis if it has more elements than a piece.
struct Nester<'a, 'gvl> {
    frame: &'a Frame<'gvl>,
    source: &'a Array,
    read: usize,
    numbers: std::vec::IntoIter<Number>,
    made: usize,
}

impl<'gvl> Nester<'_, 'gvl> {
    fn nest(&mut self, shape: &[usize]) -> Result<Value<'gvl>> {
        let (&length, inner) = shape.split_first().unwrap_or((&1, &[]));
        let list = List::with_capacity(self.frame.gvl(), length);
        for _ in 0..length {
            self.made += 1;
            if self.made.is_multiple_of(ruby::VALUES_BETWEEN_INTERRUPTS) {
                ruby::check_interrupts()?;
            }
            list.push(if inner.is_empty() { self.frame.gvl().number(self.next_number()?) } else { self.nest(inner)? });
        }
        Ok(list.value())
    }

    fn next_number(&mut self) -> Result<Number> {
        if self.numbers.len() == 0 {
            let count = ruby::VALUES_BETWEEN_INTERRUPTS.min(self.source.size() - self.read);
            let piece =
                if count == self.source.size() { self.source.clone() } else { self.source.sliced(0, self.read, count) };
            self.numbers = self.frame.attempt(|call| Ok(piece.numbers(call)?.collect::<Vec<_>>()))?.into_iter();
            self.read += count;
        }
        Ok(self.numbers.next().expect("the shape is the source's"))
    }
}

pub fn to_binary<'gvl>(frame: &Frame<'gvl>, array: &Array) -> Result<Value<'gvl>> {
    check_size(array, array.nbytes())?;
    let source = evaluated(frame, array, !array.is_contiguous() && array.size() > MOST_PACKED_HERE)?;
    frame.gvl().filled(array.nbytes(), |contents| frame.attempt(|call| source.read_into(call, contents)))
}

pub fn is_equal<'gvl>(this: Value<'gvl>, other: Value) -> Result<Value<'gvl>> {
    let unequal = this.gvl().value(false);
    Frame::run_on("==", this, |frame, array| {
        frame.place(array.device());
        let other = match handle::array_in(&other) {
            Some(_) => operand::read(frame, other)?,
            None => match other.try_number()? {
                Some(Number::Bool(_)) if array.ndim() > 0 && array.dtype() != DType::Bool => return Ok(unequal),
                Some(number) if array.ndim() > 0 => bail!(
                    Type,
                    "== and != compare whole arrays, and one of shape {:?} is never {number}; use eq or ne to compare \
                     each element",
                    array.shape()
                ),
                Some(number) => Operand::Number(number),
                None => return Ok(unequal),
            },
        };
        if array.shape() != other.shape() {
            return Ok(unequal);
        }
        let operands = [Operand::Array(array.clone()), other];
        predicate(frame, |call| select::all_equal(call, &operands))
    })
}

/// Computes a 0-d bool and reads it. As a read, it is not refused by a full queue.
pub fn predicate<'gvl>(
    frame: &Frame<'gvl>,
    compute: impl Fn(&Call) -> belay_core::Result<Array>,
) -> Result<Value<'gvl>> {
    let array = frame.attempt(|call| {
        call.admit();
        compute(call)
    })?;
    item(frame, &array)
}
