//! One call of a row: its arguments, and where its result goes.

use std::ops::Deref;

use belay_core::{Kind, Number, bail};
use belay_tensor::{Array, Call, Operand};

use crate::decode::{self, Bound};
use crate::frame::Frame;
use crate::ruby::{List, Result, Value};
use crate::{fiber, handle, operand, reading};

/// What a row is run with. It decodes all that it needs first, and then computes.
pub struct Invocation<'a> {
    pub frame: &'a Frame<'a>,
    pub bound: &'a Bound<'a>,
}

impl<'a> Deref for Invocation<'a> {
    type Target = Bound<'a>;

    fn deref(&self) -> &Bound<'a> {
        self.bound
    }
}

impl<'a> Invocation<'a> {
    pub fn operand_at(&self, position: usize) -> Result<Operand> {
        operand::read(self.frame, self.at(position))
    }

    pub fn optional_operand(&self, name: &str) -> Result<Option<Operand>> {
        self.optional(name, |value, _| operand::read(self.frame, value))
    }

    /// The `axis:` of an operation along just one. Elsewhere nil means every axis, so it must not pass for the default.
    pub fn one_axis(&self, default: i64) -> Result<i64> {
        if self.is_nil("axis") {
            self.required("axis", decode::integer)
        } else {
            self.or("axis", default, decode::integer)
        }
    }

    /// The first argument, as an array.
    pub fn array(&self) -> Result<Array> {
        operand::to_array(self.frame, self.operand_at(0)?)
    }

    /// The numbers of a parameter that shapes the result, and so must be known at the call: an NDArray is waited for.
    pub fn numbers<T>(&self, operand: &Operand, convert: fn(Number) -> belay_core::Result<T>) -> Result<Vec<T>> {
        match Operand::common_dtype([operand]).kind() {
            Kind::Bool => bail!(Type, "expected numbers, not true or false"),
            Kind::Complex => bail!(DType, "expected real numbers, not complex ones"),
            _ => {}
        }
        match operand {
            Operand::Number(number) => Ok(vec![convert(*number)?]),
            Operand::Literal(literal) => {
                Ok(reading::convert_all(literal.numbers(), literal.shape().iter().product(), convert)?)
            }
            Operand::Array(array) if fiber::is_recording(self.gvl) && array.is_tracked() => {
                bail!(Gradient, "this parameter is read as plain numbers, so it can have no gradient; detach it")
            }
            Operand::Array(array) => reading::numbers(self.frame, array, convert),
        }
    }

    /// Gives a view, or copies it to `out:`.
    pub fn view(&self, view: &Array, is_read_only: bool) -> Result<Value<'a>> {
        Ok(self.compute(|_| Ok(view.clone()))?.freeze_if(is_read_only && self.get("out").is_none()))
    }

    /// Several results, each pinned while the call is pending, as a single one is.
    pub fn several(&self, results: impl IntoIterator<Item = Array, IntoIter: ExactSizeIterator>) -> Result<Value<'a>> {
        let pinned = |handle| self.frame.retain(handle).map(|()| handle);
        let handles = results.into_iter().map(|result| handle::wrap(self.gvl, result).and_then(pinned));
        List::try_collect(self.gvl, handles).map(List::value)
    }

    /// Runs a computation that may store its result in `out:` itself, and stores it there if it has not.
    pub fn compute_into(
        &self,
        compute: impl Fn(&Call, Option<&Array>) -> belay_core::Result<Array>,
    ) -> Result<Value<'a>> {
        self.deliver(self.get("out"), compute)
    }

    pub fn compute(&self, compute: impl Fn(&Call) -> belay_core::Result<Array>) -> Result<Value<'a>> {
        self.compute_into(|call, _| compute(call))
    }

    /// As `compute_into`, with the first argument as `out:`.
    pub fn update(&self, compute: impl Fn(&Call, Option<&Array>) -> belay_core::Result<Array>) -> Result<Value<'a>> {
        handle::get(&self.first())?;
        self.deliver(Some(self.first()), compute)
    }

    fn deliver(
        &self,
        out: Option<Value<'a>>,
        compute: impl Fn(&Call, Option<&Array>) -> belay_core::Result<Array>,
    ) -> Result<Value<'a>> {
        let Some(out) = out else {
            return handle::wrap_derived(self.frame.attempt(|call| compute(call, None))?, self.first());
        };
        let destination = handle::get_writable(&out)?;
        self.frame.retain(out)?;
        self.frame.attempt(|call| match compute(call, Some(destination))? {
            result if result.is_same_view(destination) => Ok(()),
            result => destination.receive(call, result),
        })?;
        Ok(out)
    }
}
