//! Writing Parquet, compressed with snappy.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use belay_core::{DType, Number, Scalar};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::*;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, Type, TypePtr};

use crate::memory;
use crate::write::{Field, Values, text_at, time_of};

/// A row group is put together in memory.
const GROUP_BYTES: usize = 32 << 20;
const BATCH_VALUES: usize = 1 << 13;
/// The most that a byte of a row group takes meanwhile: buffers double, and the dictionary and the page are copies.
const COPIES: usize = 4;

pub fn write(fields: &[Field], out: &mut dyn Write) -> io::Result<()> {
    let columns = fields.iter().map(type_of).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("schema").with_fields(columns).build()?;
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    for field in fields.iter().filter(|field| matches!(field.values, Values::Text { .. })) {
        properties = properties.set_column_dictionary_enabled(ColumnPath::new(vec![field.name.into()]), true);
    }
    let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
    let mut left = 0..fields[0].values.shape().0;
    while !left.is_empty() {
        let (rows, bytes) = next_group(fields, &mut left);
        memory::check(COPIES * bytes).map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))?;
        let mut group = writer.next_row_group()?;
        for field in fields {
            let mut column = group.next_column()?.expect("each field has a column");
            let batch = BATCH_VALUES.div_ceil(field.values.shape().1.unwrap_or(1));
            for start in rows.clone().step_by(batch) {
                write_rows(&mut column, &field.values, start..rows.end.min(start + batch))?;
            }
            column.close()?;
        }
        group.close()?;
        out.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    out.write_all(&writer.into_inner()?)
}

/// Takes the rows of one group from those that are left, and gives their size too.
fn next_group(fields: &[Field], left: &mut Range<usize>) -> (Range<usize>, usize) {
    let size = |field: &Field, row: usize| match field.values {
        Values::Numbers { dtype, shape, .. } => dtype.size().max(4) * shape.get(1).unwrap_or(&1),
        Values::Times { .. } => 8,
        Values::Text { codes, texts } => 4 + text_at(texts, codes[row]).map_or(0, <[u8]>::len),
    };
    let (start, mut bytes) = (left.start, 0);
    while let Some(row) = (bytes < GROUP_BYTES).then(|| left.next()).flatten() {
        bytes += fields.iter().map(|field| size(field, row)).sum::<usize>();
    }
    (start..left.start, bytes)
}

fn type_of(field: &Field) -> Result<TypePtr> {
    let optional = |physical, logical| {
        Type::primitive_type_builder(field.name, physical).with_logical_type(Some(logical)).build().map(Arc::new)
    };
    let (dtype, shape) = match field.values {
        Values::Numbers { dtype, shape, .. } => (dtype, shape),
        Values::Text { .. } => return optional(Physical::BYTE_ARRAY, LogicalType::String),
        Values::Times { per_second, .. } => {
            let unit = match per_second {
                ..=1000 => TimeUnit::MILLIS,
                1_000_000 => TimeUnit::MICROS,
                _ => TimeUnit::NANOS,
            };
            return optional(Physical::INT64, LogicalType::timestamp(true, unit));
        }
    };
    let integer = || Some(LogicalType::integer(8 * dtype.size() as i8, dtype.to_unsigned() != dtype));
    let (physical, logical, length) = match dtype {
        DType::Bool => (Physical::BOOLEAN, None, -1),
        DType::F16 => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Float16), 2),
        DType::BF16 | DType::F32 => (Physical::FLOAT, None, -1),
        DType::F64 => (Physical::DOUBLE, None, -1),
        DType::I64 | DType::U64 => (Physical::INT64, integer(), -1),
        _ => (Physical::INT32, integer(), -1),
    };
    let leaf = Type::primitive_type_builder(if shape.len() == 1 { field.name } else { "element" }, physical);
    let leaf =
        leaf.with_logical_type(logical).with_length(length).with_repetition(Repetition::REQUIRED).build()?.into();
    if shape.len() == 1 {
        return Ok(leaf);
    }
    let group =
        |name, repetition, child| Type::group_type_builder(name).with_repetition(repetition).with_fields(vec![child]);
    let list = group("list", Repetition::REPEATED, leaf).build()?.into();
    group(field.name, Repetition::REQUIRED, list).with_logical_type(Some(LogicalType::List)).build().map(Arc::new)
}

fn write_rows(column: &mut SerializedColumnWriter, values: &Values, rows: Range<usize>) -> Result<()> {
    let (dtype, elements) = match *values {
        Values::Numbers { dtype, elements, .. } => (dtype, elements),
        Values::Times { per_second, ticks } => {
            // Parquet has no unit of seconds.
            let (times, scale) = (ticks[rows].iter().map(time_of), (1000 / per_second).max(1));
            let definitions: Vec<_> = times.clone().map(|time| time.is_some().into()).collect();
            let times: Vec<_> = times.flatten().map(|ticks| ticks * scale).collect();
            return column.typed::<Int64Type>().write_batch(&times, Some(&definitions), None).map(drop);
        }
        Values::Text { codes, texts } => {
            let strings = codes[rows].iter().map(|code| text_at(texts, *code));
            let definitions: Vec<_> = strings.clone().map(|text| text.is_some().into()).collect();
            let strings: Vec<_> = strings.flatten().map(ByteArray::from).collect();
            return column.typed::<ByteArrayType>().write_batch(&strings, Some(&definitions), None).map(drop);
        }
    };
    let (width, size) = (values.shape().1, dtype.size());
    let span = rows.start * width.unwrap_or(1)..rows.end * width.unwrap_or(1);
    let levels = width.map(|width| [vec![1; span.len()], span.clone().map(|at| (at % width > 0).into()).collect()]);
    let batch = Batch { elements: &elements[span.start * size..span.end * size], size, levels };
    match dtype {
        DType::Bool => batch.write::<BoolType>(column, |word| word != 0),
        DType::F16 => batch.write::<FixedLenByteArrayType>(column, |word| (word as u16).to_le_bytes().to_vec().into()),
        DType::BF16 | DType::F32 => {
            batch.write::<FloatType>(column, |word| f32::from_bits((word as u32) << (32 - 8 * size)))
        }
        DType::F64 => batch.write::<DoubleType>(column, f64::from_bits),
        DType::I64 | DType::U64 => batch.write::<Int64Type>(column, |word| word as i64),
        _ => {
            batch.write::<Int32Type>(column, |word| Number::from_word(Scalar::from(word), dtype).to_f64() as i64 as i32)
        }
    }
}

struct Batch<'a> {
    elements: &'a [u8],
    size: usize,
    /// Those of definition and of repetition, for lists.
    levels: Option<[Vec<i16>; 2]>,
}

impl Batch<'_> {
    fn write<T: DataType>(&self, column: &mut SerializedColumnWriter, convert: impl Fn(u64) -> T::T) -> Result<()> {
        let word = |element: &[u8]| element.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
        let values: Vec<_> = self.elements.chunks_exact(self.size).map(word).map(convert).collect();
        let [definitions, repetitions] = [0, 1].map(|at| self.levels.as_ref().map(|levels| &levels[at][..]));
        column.typed::<T>().write_batch(&values, definitions, repetitions).map(drop)
    }
}
