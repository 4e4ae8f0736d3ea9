//! What the stored values of a column stand for.

use belay_core::{DType, Number, Result, bail};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use crate::value::{MOST_EXACT, NANOSECONDS, Value};

const DAY: i64 = 86_400;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// An integer of under 32 bits is stored in 32.
    Number(DType),
    /// In this many ticks a second, from 1970, from midnight, or as a duration.
    Time(i64),
    Date,
    /// Nanoseconds from midnight, and a Julian day.
    LegacyTime,
    /// With this many digits after the point.
    Decimal(i32),
    Text,
}

/// A struct's fields are named by their path, and a list by its own name.
pub fn name_of(schema: &SchemaDescriptor, position: usize) -> String {
    let (column, mut node) = (schema.column(position), schema.get_column_root(position));
    let (parts, mut length) = (column.path().parts(), 1);
    while column.max_rep_level() > 0 && length < parts.len() {
        let info = node.get_basic_info();
        let child = node.get_fields().iter().take(64).find(|child| child.name() == parts[length] && child.is_group());
        let is_list = info.converted_type() == ConvertedType::LIST && node.get_fields().len() == 1;
        match child {
            _ if is_list && child.is_none_or(|child| child.get_fields().len() == 1) => {
                return parts[..length].join(".");
            }
            Some(child) => (node, length) = (child, length + 1),
            None => break,
        }
    }
    parts.join(".")
}

/// The definition level below which a list has no element at all.
pub fn element_level(column: &ColumnDescriptor) -> u32 {
    let is_optional = column.self_type().get_basic_info().repetition() == Repetition::OPTIONAL;
    (column.max_def_level() - i16::from(is_optional)) as u32
}

/// The bytes of one value, unless they vary. A bool is given a byte.
pub fn stored_size(column: &ColumnDescriptor) -> Option<usize> {
    match column.physical_type() {
        Physical::BOOLEAN => Some(1),
        Physical::INT32 | Physical::FLOAT => Some(4),
        Physical::INT64 | Physical::DOUBLE => Some(8),
        Physical::INT96 => Some(12),
        Physical::FIXED_LEN_BYTE_ARRAY => Some(column.type_length().max(0) as usize),
        Physical::BYTE_ARRAY => None,
    }
}

impl Meaning {
    /// `duration` is its ticks in a second, if the footer notes that it is one.
    pub fn of(column: &ColumnDescriptor, duration: Option<i64>) -> Result<Self> {
        ensure!(stored_size(column) != Some(0), "it is damaged: its values have no bytes");
        let is_integer = matches!(column.physical_type(), Physical::INT32 | Physical::INT64);
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => NANOSECONDS,
        };
        let meaning = match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (_, ConvertedType::DECIMAL, _) if (0..=400).contains(&column.type_scale()) => {
                Self::Decimal(column.type_scale())
            }
            (_, ConvertedType::DECIMAL, _) => bail!(Format, "its decimals have a scale of {}", column.type_scale()),
            (Some(LogicalType::Timestamp(time) | LogicalType::Time(time)), ..) if is_integer => {
                Self::Time(ticks(&time.unit))
            }
            (_, ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIME_MILLIS, _) if is_integer => Self::Time(1000),
            (_, ConvertedType::TIMESTAMP_MICROS | ConvertedType::TIME_MICROS, _) if is_integer => Self::Time(1_000_000),
            (_, ConvertedType::DATE, Physical::INT32) => Self::Date,
            (Some(LogicalType::Float16), ..) if stored_size(column) == Some(2) => Self::Number(DType::F16),
            (_, converted, Physical::INT32) => Self::Number(match converted {
                ConvertedType::INT_8 => DType::I8,
                ConvertedType::INT_16 => DType::I16,
                ConvertedType::UINT_8 => DType::U8,
                ConvertedType::UINT_16 => DType::U16,
                ConvertedType::UINT_32 => DType::U32,
                _ => DType::I32,
            }),
            (_, ConvertedType::UINT_64, Physical::INT64) => Self::Number(DType::U64),
            (.., Physical::INT64) => duration.map_or(Self::Number(DType::I64), Self::Time),
            (.., Physical::BOOLEAN) => Self::Number(DType::Bool),
            (.., Physical::FLOAT) => Self::Number(DType::F32),
            (.., Physical::DOUBLE) => Self::Number(DType::F64),
            (.., Physical::INT96) => Self::LegacyTime,
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Self::Text,
        };
        ensure!(
            column.max_rep_level() <= i16::from(meaning != Self::Text),
            "it holds lists of {}, and only lists of numbers are read; choose others with columns:",
            if meaning == Self::Text { "text" } else { "lists" }
        );
        Ok(meaning)
    }

    /// `is_big_endian` is for a decimal that is stored as bytes.
    #[inline(always)]
    pub fn value(self, stored: &[u8], is_big_endian: bool) -> Result<Value> {
        let signed = || match *stored {
            [a, b, c, d] => i64::from(i32::from_le_bytes([a, b, c, d])),
            _ => i64::from_le_bytes(*stored.first_chunk().unwrap_or(&[0; 8])),
        };
        Ok(match self {
            Self::Number(DType::Bool) => Value::Int(stored[0].into()),
            Self::Number(DType::U32) => Value::Int((signed() as u32).into()),
            Self::Number(DType::U64) => Value::Int((signed() as u64).into()),
            Self::Number(DType::F16) => {
                Value::Float(Number::from_word(u16::from_le_bytes([stored[0], stored[1]]).into(), DType::F16).to_f64())
            }
            Self::Number(DType::F32) => Value::Float(f32::from_bits(signed() as u32).into()),
            Self::Number(DType::F64) => Value::Float(f64::from_bits(signed() as u64)),
            Self::Number(_) => Value::Int(signed().into()),
            Self::Time(per_second) => time(signed(), per_second),
            Self::Date => Value::Time(signed() * DAY, 0),
            Self::LegacyTime => {
                let days = i64::from(i32::from_le_bytes([stored[8], stored[9], stored[10], stored[11]])) - 2_440_588;
                Value::Time(days * DAY + signed().div_euclid(NANOSECONDS), signed().rem_euclid(NANOSECONDS) as u32)
            }
            Self::Decimal(scale) => decimal(if is_big_endian { big_endian(stored)? } else { signed().into() }, scale),
            Self::Text => bail!(Format, "it is text, not numbers; ask dtypes: for :string"),
        })
    }
}

#[inline(always)]
pub fn time(ticks: i64, per_second: i64) -> Value {
    let split = |per_second| {
        Value::Time(ticks.div_euclid(per_second), (ticks.rem_euclid(per_second) * (NANOSECONDS / per_second)) as u32)
    };
    // A constant divisor is several times faster.
    if per_second == NANOSECONDS { split(NANOSECONDS) } else { split(per_second) }
}

fn big_endian(stored: &[u8]) -> Result<i128> {
    let sign = -i128::from(stored.first().is_some_and(|first| *first >= 0x80));
    let number = stored.iter().try_fold(sign, |number, &byte| Some(number.checked_mul(256)? | i128::from(byte)));
    match number {
        Some(number) if number != i128::MIN => Ok(number),
        _ => bail!(Format, "a decimal in it has over 38 digits"),
    }
}

fn decimal(digits: i128, scale: i32) -> Value {
    match scale {
        0 => Value::Int(digits),
        1..=18 if digits.abs() <= MOST_EXACT => Value::Float(digits as f64 / 10_i64.pow(scale as u32) as f64),
        _ => Value::Float(format!("{digits}e-{scale}").parse().expect("it is a number")),
    }
}
