//! Indexing with arrays of positions and with masks.

use belay_core::{DType, Kind, Layout, Number, Result, Shape, bail};

use super::position_on;
use crate::dispatch::{apply_on, only};
use crate::ops::assign::fit_value;
use crate::ops::reduce::{self, Axes};
use crate::primitive::{IndexArray, Indexing, Inputs, Primitive};
use crate::{Array, Call, Operand};

/// One index array, and the axes that it picks from.
pub struct Picker {
    array: Array,
    form: IndexArray,
    axes: Vec<usize>,
}

type Axis = (usize, (usize, isize));

impl Picker {
    pub fn positions(picks: &Operand, (axis, (length, _)): Axis) -> Result<Self> {
        let check = |number| match number {
            Number::Int(at) if i64::try_from(at).is_ok() => position_on(axis, length, at as i64).map(drop),
            _ if number.kind() == Kind::Signed => bail!(Index, "index {number} is out of range for axis {axis}"),
            _ => bail!(Type, "an index Array must hold only Integers, or only true and false, not {number}"),
        };
        match picks {
            Operand::Literal(literal) => literal.numbers().try_for_each(check)?,
            Operand::Number(number) => check(*number)?,
            _ if Operand::common_dtype([picks]).is_integer() => {}
            _ => bail!(Type, "an index array must hold integers or bools, not {}", Operand::common_dtype([picks])),
        }
        Ok(Self { array: picks.to_argument(DType::I64)?, form: IndexArray::Positions { axis }, axes: vec![axis] })
    }

    pub fn mask(mask: &Operand, axes: impl Iterator<Item = Axis>) -> Result<Self> {
        let (axes, lengths): (Vec<usize>, Shape) = axes.map(|(axis, (length, _))| (axis, length)).unzip();
        if mask.shape() != &lengths[..] {
            bail!(Index, "a mask of shape {:?} does not match the indexed axes, of shape {lengths:?}", mask.shape());
        }
        let count = match mask {
            Operand::Literal(literal) => Some(literal.numbers().filter(|&set| set == Number::Bool(true)).count()),
            _ => None,
        };
        Ok(Self { array: mask.to_argument(DType::Bool)?, form: IndexArray::Mask { ndim: axes.len(), count }, axes })
    }
}

/// The elements that an index with arrays in it picks.
#[derive(Clone)]
pub struct Selection {
    /// The indexed array with its other indices applied, and its axes in the order that `indexing` describes.
    pub(crate) source: Array,
    pub(crate) indexing: Indexing,
    pub(crate) indices: Vec<Array>,
}

impl Selection {
    pub(super) fn new(array: &Array, mut layout: Layout, pickers: Vec<Picker>, position: usize) -> Self {
        let remaining = layout.ndim();
        for &axis in pickers.iter().flat_map(|picker| &picker.axes) {
            layout.push(array.layout.shape[axis], array.layout.strides[axis]);
        }
        let (arrays, indices) = pickers.into_iter().map(|picker| (picker.form, picker.array)).unzip();
        Self { source: array.viewed(layout), indexing: Indexing { remaining, arrays, position }, indices }
    }

    /// The result's shape, unless it depends on a mask that has not been counted.
    pub(crate) fn shape(&self) -> Result<Option<Shape>> {
        self.indexing.shape(&self.source, &self.indices)
    }

    /// Each mask that has not been counted, and the place for its count.
    fn uncounted(&mut self) -> impl Iterator<Item = (&mut Array, &mut Option<usize>)> {
        self.indices.iter_mut().zip(&mut self.indexing.arrays).filter_map(|(array, form)| match form {
            IndexArray::Mask { count: count @ None, .. } => Some((array, count)),
            _ => None,
        })
    }

    /// Starts counting the masks. The selection that comes back is safe from writes made while the counts are awaited.
    pub fn count_masks(&self, call: &Call) -> Result<(Self, Vec<Array>)> {
        let mut selection = self.clone();
        let isolate =
            |it: &mut Array| it.unbroadcast().copy_elementwise(call)?.broadcast(it.shape()).map(|copy| *it = copy);
        selection.uncounted().filter(|(mask, _)| mask.storage.is_foreign()).try_for_each(|(mask, _)| isolate(mask))?;
        let counts = selection.uncounted().map(|(mask, _)| reduce::count_nonzero(call, mask, &Axes::all(mask)));
        let counts = counts.collect::<Result<Vec<_>>>()?;
        if !counts.iter().all(Array::is_ready) {
            [&mut selection.source].into_iter().chain(&mut selection.indices).try_for_each(isolate)?;
        }
        Ok((selection, counts))
    }

    pub fn set_counts(&mut self, counts: &[usize]) {
        self.uncounted().zip(counts).for_each(|((_, place), &count)| *place = Some(count));
    }

    /// The masks must have been counted.
    pub fn gather(&self, call: &Call) -> Result<Array> {
        self.shape()?;
        apply_on(call, self.source.device(), Primitive::Gather(self.indexing.clone()), self.inputs(None), None)
            .map(only)
    }

    pub fn scatter(&self, call: &Call, value: &Operand) -> Result<()> {
        self.write(call, Primitive::Scatter, value, self.source.dtype())
    }

    /// Adds values of `dtype`, which is the array's own or a wider one. The selection must be along one axis.
    pub(crate) fn scatter_add(&self, call: &Call, value: &Operand, dtype: DType) -> Result<()> {
        self.write(call, Primitive::ScatterAdd, value, dtype)
    }

    fn write(&self, call: &Call, primitive: fn(Indexing) -> Primitive, value: &Operand, dtype: DType) -> Result<()> {
        let mut values = value.to_argument(dtype)?;
        if let Some(shape) = self.shape()? {
            values.layout = fit_value(&values.layout, &shape)?;
        }
        let inputs = self.inputs(Some(values.cast(call, dtype)?));
        apply_on(call, self.source.device(), primitive(self.indexing.clone()), inputs, None).map(drop)
    }

    fn inputs(&self, values: Option<Array>) -> Inputs {
        [self.source.clone()].into_iter().chain(values).chain(self.indices.iter().cloned()).collect()
    }
}
