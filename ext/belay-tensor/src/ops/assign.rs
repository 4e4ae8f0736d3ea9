//! Assignment, with its broadcasts and casts.

use belay_core::{Kind, Layout, Result, bail};
use belay_engine::{Memory, Slot};

use crate::fused::{FusedExpr, check_same_kind};
use crate::{Array, Call, Operand};

impl Array {
    /// `self[..] = value`: broadcasts and casts it.
    pub fn assign(&self, call: &Call, value: &Operand) -> Result<()> {
        if call.is_recording() && (self.is_tracked() || matches!(value, Operand::Array(it) if it.is_tracked())) {
            return self.store(call, value);
        }
        self.assign_constant(call, value)?;
        // An array may hold what was computed from the old values, and so leaves a recording out of date instead.
        if self.nbytes() == self.storage.bytes() && !matches!(value, Operand::Array(_)) {
            let tracer = call.tracer().filter(|_| self.is_tracked() && self.target().is_none());
            tracer.inspect(|tracer| tracer.note_history_changed(self));
            self.storage.erase_history();
        }
        Ok(())
    }

    fn assign_constant(&self, call: &Call, value: &Operand) -> Result<()> {
        if self.size() == 0 || self.nbytes() > Self::SMALL_WRITE_BYTES || call.is_traced() {
            return self.store(call, value);
        }
        let source = self.fitted(&value.to_argument(self.dtype())?)?;
        let is_at_hand = source.dtype() == self.dtype() && source.device().is_cpu();
        if is_at_hand && source.is_clear(false) && source.error().is_none() {
            let mut slot = Slot::take(self.nbytes())?;
            let values = &mut slot.as_bytes_mut()[..self.nbytes()];
            source.broadcast(self.shape())?.read_into(call, values)?;
            if self.write_small(call, &self.layout, values)? {
                return Ok(());
            }
        }
        self.store(call, value)
    }

    /// `fill!`: as [`Array::assign`], but the value must cast as `same_kind` allows.
    pub fn fill(&self, call: &Call, value: &Operand) -> Result<()> {
        let dtype = match value {
            Operand::Array(array) => array.dtype(),
            numbers => Operand::common_dtype([&Operand::Array(self.clone()), numbers]),
        };
        if let (Operand::Number(number), false) = (value, dtype.casts_same_kind(self.dtype())) {
            let kind = match number.kind() {
                Kind::Complex => return check_same_kind(dtype, self),
                Kind::Float => "a float",
                _ => "an integer",
            };
            bail!(DType, "an array of {} cannot be filled with {kind}; a[:rest] = value converts it", self.dtype());
        }
        check_same_kind(dtype, self)?;
        self.assign(call, value)
    }

    pub(crate) fn store(&self, call: &Call, value: &Operand) -> Result<()> {
        let fused = match value {
            Operand::Number(_) => FusedExpr::default().with_operand(value, self.dtype())?,
            _ => FusedExpr::of(&self.fitted(&value.to_argument(self.dtype())?)?, self.dtype()),
        };
        fused.store(call, self)
    }

    /// `value` without its surplus leading axes, if it then broadcasts to this shape.
    fn fitted(&self, value: &Array) -> Result<Array> {
        let layout = fit_value(&value.layout, self.shape())?;
        Ok(value.viewed(layout))
    }

    /// Stores a finished result in the array that was given as `out:`.
    pub fn receive(&self, call: &Call, result: Array) -> Result<()> {
        self.check_receives(result.shape(), result.dtype())?;
        self.assign(call, &Operand::Array(result))
    }

    pub fn check_receives(&self, shape: &[usize], dtype: belay_core::DType) -> Result<()> {
        if shape != self.shape() {
            bail!(Shape, "a result of shape {shape:?} does not fit an output of shape {:?}", self.shape());
        }
        check_same_kind(dtype, self)
    }
}

/// An assigned value's layout without its surplus leading axes of length 1, if it then broadcasts to `shape`.
pub fn fit_value(value: &Layout, shape: &[usize]) -> Result<Layout> {
    let mut layout = value.clone();
    while layout.ndim() > shape.len() && layout.shape[0] == 1 {
        layout.shape.remove(0);
        layout.strides.remove(0);
    }
    if layout.broadcast_to(shape).is_err() {
        bail!(Shape, "a value of shape {:?} cannot be assigned to shape {shape:?}", value.shape);
    }
    Ok(layout)
}
