//! Waiting for arrays, and turning them into Ruby values.

use belay_core::{DType, Number, bail};
use belay_tensor::ops::select;
use belay_tensor::{Array, Operand};

use crate::frame::Frame;
use crate::ruby::{self, FALSE, List, Result, VALUE};
use crate::{handle, operand, out_of_memory, wait};

const BYTES_PER_RUBY_ARRAY: usize = 40;
/// A strided array of more elements is packed by the workers rather than with the GVL held.
const MOST_PACKED_HERE: usize = 4096;

pub fn wait(this: VALUE, arguments: &[VALUE]) -> Result<VALUE> {
    let (array, deadline) = (handle::get(&this)?, wait::deadline("wait", arguments)?);
    if !array.is_at_rest() {
        ruby::check_stack()?;
        await_outcome(&Frame::new("wait", this), array, deadline)??;
    }
    Ok(this)
}

/// Waits for the writes queued so far, and tells how they turned out.
fn await_outcome(frame: &Frame, array: &Array, deadline: wait::Deadline) -> Result<belay_core::Result<()>> {
    let watch = frame.attempt(|call| array.watch(call))?;
    frame.let_go();
    wait::until(&watch.signal, deadline)?;
    Ok(watch.outcome())
}

/// The values as of now, in an array that is ready until Ruby code next runs.
fn settled(frame: &Frame, array: &Array) -> Result<Array> {
    let settling = frame.attempt(|call| array.for_reading(call))?;
    if !settling.is_ready() {
        await_outcome(frame, &settling, None)??;
    }
    Ok(settling)
}

/// Each element as `convert` gives it.
pub fn numbers<T>(frame: &Frame, array: &Array, convert: fn(Number) -> belay_core::Result<T>) -> Result<Vec<T>> {
    check_size(array, array.size().saturating_mul(size_of::<T>()))?;
    let array = settled(frame, array)?;
    frame.attempt(|call| convert_all(array.numbers(call)?, array.size(), convert))
}

/// Leaves room for the tensor layer to copy the list once more.
pub fn convert_all<T>(
    mut numbers: impl Iterator<Item = Number>,
    count: usize,
    convert: fn(Number) -> belay_core::Result<T>,
) -> belay_core::Result<Vec<T>> {
    out_of_memory::check_room(count, 2 * size_of::<T>())?;
    let mut converted = Vec::with_capacity(count);
    numbers.try_for_each(|number| convert(number).map(|it| converted.push(it))).map(|()| converted)
}

pub fn number(frame: &Frame, array: &Array) -> Result<Number> {
    if array.size() != 1 {
        bail!(Shape, "only an array of one element can be read as a number, not one of shape {:?}", array.shape());
    }
    let array = settled(frame, array)?;
    frame.attempt(|call| Ok(array.numbers(call)?.next().expect("there is one element")))
}

pub fn check_size(array: &Array, bytes: usize) -> Result<()> {
    if out_of_memory::is_beyond_limit(bytes) {
        bail!(OutOfMemory, "an array of shape {:?} is too large to read into Ruby, at {bytes} bytes", array.shape());
    }
    Ok(())
}

fn read(name: &'static str, this: VALUE, body: impl FnOnce(&Frame, &Array) -> Result<VALUE>) -> Result<VALUE> {
    Frame::run(name, None, |frame| {
        frame.retain(this)?;
        body(frame, handle::get(&this)?)
    })
}

pub fn item(this: VALUE) -> Result<VALUE> {
    read("item", this, |frame, array| number(frame, array).map(ruby::number))
}

pub fn to_a(this: VALUE) -> Result<VALUE> {
    read("to_a", this, |frame, array| {
        let bytes_of =
            |inner: usize, &length: &usize| length.saturating_mul(inner).saturating_add(BYTES_PER_RUBY_ARRAY);
        let bytes = array.shape().iter().rev().fold(size_of::<VALUE>(), bytes_of);
        check_size(array, bytes)?;
        // A long conversion lets other Ruby code run, which must not be able to change what it is reading.
        let is_long = bytes / size_of::<VALUE>() >= ruby::VALUES_BETWEEN_INTERRUPTS;
        let source = settled(frame, &if is_long { flattened(frame, array)? } else { array.clone() })?;
        // An empty array can have failed too.
        source.check()?;
        let mut nester = Nester { frame, source: &source, read: 0, numbers: Vec::new().into_iter(), made: 0 };
        ruby::building(|| nester.nest(array.shape()))
    })
}

fn flattened(frame: &Frame, array: &Array) -> Result<Array> {
    frame.attempt(|call| array.copy_for_reading(call, &[array.size()]))
}

/// Makes nested Arrays from a ready array, which has one axis if it has more elements than a piece.
struct Nester<'a> {
    frame: &'a Frame<'a>,
    source: &'a Array,
    read: usize,
    numbers: std::vec::IntoIter<Number>,
    made: usize,
}

impl Nester<'_> {
    fn nest(&mut self, shape: &[usize]) -> Result<VALUE> {
        let (&length, inner) = shape.split_first().unwrap_or((&1, &[]));
        let list = List::with_capacity(length);
        for _ in 0..length {
            self.made += 1;
            if self.made.is_multiple_of(ruby::VALUES_BETWEEN_INTERRUPTS) {
                ruby::check_interrupts()?;
            }
            list.push(if inner.is_empty() { ruby::number(self.next_number()?) } else { self.nest(inner)? });
        }
        Ok(list.raw())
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

pub fn to_binary(this: VALUE) -> Result<VALUE> {
    read("to_binary", this, |frame, array| {
        let bytes = array.nbytes();
        check_size(array, bytes)?;
        let is_scattered = !array.is_contiguous() && array.size() > MOST_PACKED_HERE;
        let array = settled(frame, &if is_scattered { flattened(frame, array)? } else { array.clone() })?;
        ruby::filled(bytes, |contents| frame.attempt(|call| array.read_into(call, contents)))
    })
}

pub fn is_equal(this: VALUE, other: VALUE) -> Result<VALUE> {
    read("==", this, |frame, array| {
        frame.place(array.device());
        let other = match handle::array_in(&other) {
            Some(_) => operand::read(frame, other)?,
            None => match ruby::try_number(other)? {
                Some(Number::Bool(_)) if array.ndim() > 0 && array.dtype() != DType::Bool => return Ok(FALSE),
                Some(number) if array.ndim() > 0 => bail!(
                    Type,
                    "== and != compare whole arrays, and one of shape {:?} is never {number}; use eq or ne to compare \
                     each element",
                    array.shape()
                ),
                Some(number) => Operand::Number(number),
                None => return Ok(FALSE),
            },
        };
        if array.shape() != other.shape() {
            return Ok(FALSE);
        }
        let this = Operand::Array(array.clone());
        verdict(frame, |call| select::all_equal(call, &this, &other))
    })
}

/// Computes a 0-d bool and reads it. As a read, it is not turned away by a full queue.
pub fn verdict(frame: &Frame, compute: impl Fn(&belay_tensor::Call) -> belay_core::Result<Array>) -> Result<VALUE> {
    let array = frame.attempt(|call| {
        call.admit();
        compute(call)
    })?;
    number(frame, &array).map(ruby::number)
}
