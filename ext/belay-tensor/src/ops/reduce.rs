//! The reductions that are one primitive.

use belay_core::{DType, Kind, Reduction, Result, Shape, bail};
use smallvec::SmallVec;

use super::complex;
use crate::fused::FusedExpr;
use crate::primitive::{Primitive, Reduce};
use crate::storage::resolve_axes;
use crate::{Array, Call};

/// Which axes of an array are reduced, and whether they stay with length 1.
#[derive(Clone)]
pub struct Axes {
    pub(crate) reduced: SmallVec<[bool; 8]>,
    keepdims: bool,
    shape: Shape,
    /// The array's axes from the widest stride to the narrowest.
    memory_order: Shape,
}

impl Axes {
    pub fn all(array: &Array) -> Self {
        let mut memory_order: Shape = (0..array.ndim()).collect();
        if !array.is_contiguous() {
            memory_order
                .sort_by_key(|&axis| std::cmp::Reverse(array.layout.strides[axis].unsigned_abs().wrapping_sub(1)));
        }
        Self {
            reduced: SmallVec::from_elem(true, array.ndim()),
            keepdims: false,
            shape: Shape::from_slice(array.shape()),
            memory_order,
        }
    }

    /// `None` stands for all axes.
    pub fn new(array: &Array, axes: Option<&[i64]>, keepdims: bool) -> Result<Self> {
        let mut this = Self { keepdims, ..Self::all(array) };
        // NumPy lets a 0-d array be reduced along the axis that it would have as a vector.
        if let Some(axes) = axes.filter(|axes| !matches!((array.ndim(), axes), (0, [0 | -1]))) {
            this.reduced.fill(false);
            resolve_axes(axes, array.ndim())?.into_iter().for_each(|axis| this.reduced[axis] = true);
        }
        Ok(this)
    }

    pub(crate) fn keeping_dims(&self) -> Self {
        Self { keepdims: true, ..self.clone() }
    }

    /// The number of elements that go into each result.
    pub(crate) fn count(&self) -> usize {
        self.shape.iter().zip(&self.reduced).filter(|(_, reduced)| **reduced).map(|(length, _)| length).product()
    }

    pub(crate) fn result_shape(&self) -> Shape {
        let lengths = self.shape.iter().zip(&self.reduced);
        lengths
            .filter_map(|(&length, &reduced)| if reduced { self.keepdims.then_some(1) } else { Some(length) })
            .collect()
    }

    /// As near to memory order as the result allows: kept axes never pass each other, nor do those that positions count.
    fn walking_order(&self, reduction: Reduction) -> Shape {
        let mut in_order =
            [false, true].map(|reduced| (0..self.shape.len()).filter(move |&axis| self.reduced[axis] == reduced));
        let counts_positions = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let place = |&axis: &usize| match self.reduced[axis] {
            true if !counts_positions => axis,
            reduced => in_order[reduced as usize].next().expect("as many axes of a kind as there are places"),
        };
        self.memory_order.iter().map(place).collect()
    }

    /// Reduces the values of an expression that has the array's shape, into an array of `dtype`.
    pub(crate) fn reduce(&self, call: &Call, reduction: Reduction, values: FusedExpr, dtype: DType) -> Result<Array> {
        self.reduce_and_divide(call, reduction, values, dtype, None)
    }

    pub(crate) fn reduce_and_divide(
        &self,
        call: &Call,
        reduction: Reduction,
        values: FusedExpr,
        dtype: DType,
        divisor: Option<f64>,
    ) -> Result<Array> {
        if reduction == Reduction::Sum && dtype.is_complex() {
            let sum = |which: usize| {
                let parts = values.clone().map(|value| value.parts()[which]);
                self.reduce_and_divide(call, reduction, parts, dtype.part(), divisor)
            };
            return complex::from_parts(call, [&sum(0)?, &sum(1)?]);
        }
        let values = values.map(|value| value.cast(value.dtype().widened()));
        let reduce = Reduce {
            reduction,
            order: self.walking_order(reduction),
            reduced: SmallVec::from_slice(&self.reduced),
            divisor,
            dtype,
        };
        let mut result = values.apply(call, call.device(), |map| Primitive::Reduce(map, reduce.into()), None)?;
        result.layout = belay_core::Layout::contiguous(&self.result_shape());
        Ok(result)
    }

    pub(crate) fn check_not_empty(&self) -> Result<()> {
        if self.count() == 0 {
            bail!(Shape, "there is no least or greatest element along an empty axis of shape {:?}", self.shape);
        }
        Ok(())
    }
}

/// The dtype that NumPy adds up in.
pub(crate) fn total_dtype(dtype: DType) -> DType {
    match dtype.kind() {
        Kind::Bool | Kind::Signed => DType::I64,
        Kind::Unsigned => DType::U64,
        Kind::Float | Kind::Complex => dtype,
    }
}

/// The dtype that NumPy averages in.
pub(crate) fn mean_dtype(dtype: DType) -> DType {
    if dtype.is_inexact() { dtype } else { DType::F64 }
}

/// A sum or a product.
pub fn total(call: &Call, reduction: Reduction, array: &Array, axes: &Axes, dtype: Option<DType>) -> Result<Array> {
    let dtype = dtype.unwrap_or(total_dtype(array.dtype()));
    if reduction == Reduction::Prod && dtype.is_complex() {
        return complex::prod(call, &array.cast(call, dtype)?, axes);
    }
    let values = FusedExpr::of(array, dtype);
    if dtype == DType::Bool {
        let logical = if reduction == Reduction::Sum { Reduction::Max } else { Reduction::Min };
        return axes.reduce(call, logical, values, dtype);
    }
    axes.reduce(call, reduction, values.cast(total_dtype(dtype)), total_dtype(dtype))?.cast(call, dtype)
}

/// A minimum or maximum, or its position.
pub fn extreme(call: &Call, reduction: Reduction, array: &Array, axes: &Axes) -> Result<Array> {
    axes.check_not_empty()?;
    let dtype = if matches!(reduction, Reduction::Min | Reduction::Max) { array.dtype() } else { DType::I64 };
    axes.reduce(call, reduction, FusedExpr::of(array, array.dtype()), dtype)
}

pub fn all(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    total(call, Reduction::Prod, array, axes, Some(DType::Bool))
}

pub fn any(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    total(call, Reduction::Sum, array, axes, Some(DType::Bool))
}

pub fn count_nonzero(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    axes.reduce(call, Reduction::Sum, FusedExpr::of(array, DType::Bool).cast(DType::I64), DType::I64)
}
