//! The kernels that `group_reduce` and `unique` are built on. lib/ has checked their arguments' shapes and dtypes.

use belay_core::{DType, Element, Number, Op, Reduction, Result};
use belay_stats::distinct::{SLOTS, gather_floats, gather_integers};
use belay_stats::groups::{Part, Pick, Values, picked_rows};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::ops::elementwise;
use belay_tensor::ops::order::take;
use belay_tensor::ops::reduce::{self, Axes};
use belay_tensor::ops::select::choose;
use belay_tensor::ops::view::reshape;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Call, Operand};

use super::{Rows, Scope};
use crate::{decode, operand};

/// A part has at least this many values, and this many rows for each group, so that the tables stay small.
const PART_VALUES: usize = 1 << 17;
const PART_ROWS_PER_GROUP: usize = 8;

#[derive(Clone, Copy)]
enum Measure {
    Count,
    WrappingSum,
    Sum,
    Row(Pick),
}

const MEASURES: [(&str, Measure); 7] = [
    ("count", Measure::Count),
    ("wrapping_sum", Measure::WrappingSum),
    ("sum", Measure::Sum),
    ("min", Measure::Row(Pick::Min)),
    ("max", Measure::Row(Pick::Max)),
    ("first", Measure::Row(Pick::First)),
    ("last", Measure::Row(Pick::Last)),
];

pub fn declare(rows: &mut Rows) {
    // `sum` gives float64, and the rest int64. The last four give a row, or -1 for an empty group.
    rows.add(Scope::Native, "measure_groups", "array, groups, measure, count", |it| {
        let (values, ids) = (it.array()?, operand::to_array(it.frame, it.operand_at(1)?)?);
        let measure = it.required("measure", |name, what| decode::choice(name, what, &MEASURES))?;
        let count = it.required("count", decode::count)?;
        it.compute(|call| measure_groups(call, &values, &ids, measure, count))
    });
    rows.add(Scope::Native, "drop_repeats", "array", |it| {
        let values = it.array()?;
        let dtype = if values.dtype().is_float() { DType::F64 } else { DType::I64 };
        it.compute(|call| apply_custom(call, DropRepeats, &[values.cast(call, dtype)?.contiguous(call)?]))
    });
}

fn measure_groups(call: &Call, values: &Array, ids: &Array, measure: Measure, count: usize) -> Result<Array> {
    let dtype = match (values.dtype(), measure) {
        (DType::F64, _) | (DType::U64, Measure::Sum) => DType::F64,
        (dtype, _) if dtype.is_float() => DType::F32,
        _ => DType::I64,
    };
    let inputs = [values.cast(call, dtype)?.contiguous(call)?, ids.cast(call, DType::I64)?.contiguous(call)?];
    let width = values.shape()[1..].iter().product::<usize>();
    let part_rows = PART_VALUES.div_ceil(width.max(1)).max(count.saturating_mul(PART_ROWS_PER_GROUP));
    let tables = apply_custom(call, Tables { measure, count, width, part_rows }, &inputs)?;
    let merged = match measure {
        Measure::Row(_) => apply_custom(call, PickedRows { cells: count * width }, &[tables])?,
        _ => reduce::total(call, Reduction::Sum, &tables, &Axes::new(&tables, Some(&[0]), false)?, None)?,
    };
    reshape(call, &merged, &[count].iter().chain(&values.shape()[1..]).map(|&it| it as i64).collect::<Vec<_>>())
}

/// The table of each part.
struct Tables {
    measure: Measure,
    count: usize,
    width: usize,
    part_rows: usize,
}

impl CustomOp for Tables {
    fn result(&self, inputs: &[Array]) -> Spec {
        let (dtype, words) = match self.measure {
            Measure::Count | Measure::WrappingSum => (DType::I64, 1),
            Measure::Sum => (DType::F64, 1),
            Measure::Row(_) => (DType::I64, 2),
        };
        let parts = inputs[1].size().div_ceil(self.part_rows).max(1);
        Spec { shape: [parts, self.count, self.width * words][..].into(), dtype }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size().saturating_add(self.count.saturating_mul(self.width)).saturating_mul(2)
    }

    fn scratch_bytes(&self) -> usize {
        if let Measure::Sum | Measure::Row(_) = self.measure {
            self.count * self.width * size_of::<[f64; 2]>()
        } else {
            0
        }
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        let values = match chunk.input_dtype(0) {
            DType::F32 => Values::F32(chunk.input_slice(0)),
            DType::F64 => Values::F64(chunk.input_slice(0)),
            _ => Values::I64(chunk.input_slice(0)),
        };
        let (ids, cells) = (chunk.input_slice::<i64>(1), self.count * self.width);
        // With no rows there is still one part, whose table must say so.
        let starts = (chunk.first * self.part_rows..ids.len().max(1)).step_by(self.part_rows);
        let parts = starts.map(|first_row| {
            let ids = &ids[first_row..ids.len().min(first_row + self.part_rows)];
            Part { values, width: self.width, ids, first_row }
        });
        match (self.measure, values) {
            (Measure::Row(pick), _) => {
                let tables = chunk.into_output_slice().as_chunks_mut().0.chunks_mut(cells);
                parts.zip(tables).try_for_each(|(part, table)| part.pick(pick, table))
            }
            (Measure::Sum, _) => {
                parts.zip(chunk.into_output_slice().chunks_mut(cells)).try_for_each(|(part, table)| part.sum(table))
            }
            (Measure::WrappingSum, Values::I64(values)) => parts
                .zip(chunk.into_output_slice().chunks_mut(cells))
                .try_for_each(|(part, table)| part.wrapping_sum(values, table)),
            _ => parts.zip(chunk.into_output_slice().chunks_mut(cells)).try_for_each(|(part, table)| part.count(table)),
        }
    }

    /// The tables are only ever added up, so all have the gradient of the first.
    fn vjp(&self, call: &Call, inputs: &[Array], _: usize, gradient: &Array) -> Result<Array> {
        let by_row = take(call, &gradient.sliced(0, 0, 1), &Operand::Array(inputs[1].clone()), Some(1))?;
        let by_row = reshape(call, &by_row, &inputs[0].shape().iter().map(|&it| it as i64).collect::<Vec<_>>())?;
        let missing = elementwise::apply(call, Op::IsNan, &[Operand::Array(inputs[0].clone())], None)?;
        choose(call, &Operand::Array(missing), &Operand::Number(Number::Int(0)), &Operand::Array(by_row), None)
    }
}

struct PickedRows {
    cells: usize,
}

impl CustomOp for PickedRows {
    fn result(&self, _: &[Array]) -> Spec {
        Spec { shape: [self.cells][..].into(), dtype: DType::I64 }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        inputs[0].size()
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        picked_rows(chunk.input_slice(0).as_chunks().0, self.cells, chunk.first, chunk.into_output_slice());
        Ok(())
    }
}

/// A row for each part of a vector. If it ends in 1, the rest of it holds that part's values, with fewer repeats.
struct DropRepeats;

impl DropRepeats {
    const PART: usize = 16 * SLOTS;

    fn gather<T: Element + From<i8>>(chunk: Chunk, gather: fn(&[T], &mut [T]) -> bool) {
        let parts = chunk.input_slice(0).chunks(Self::PART).skip(chunk.first);
        for (part, row) in parts.zip(chunk.into_output_slice().chunks_mut(SLOTS + 1)) {
            row[SLOTS] = T::from(gather(part, row).into());
        }
    }
}

impl CustomOp for DropRepeats {
    fn result(&self, inputs: &[Array]) -> Spec {
        Spec { shape: [inputs[0].size().div_ceil(Self::PART), SLOTS + 1][..].into(), dtype: inputs[0].dtype() }
    }

    fn cost(&self, inputs: &[Array]) -> usize {
        2 * inputs[0].size()
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        if chunk.output_dtype() == DType::F64 {
            Self::gather(chunk, gather_floats)
        } else {
            Self::gather(chunk, gather_integers)
        }
        Ok(())
    }
}
