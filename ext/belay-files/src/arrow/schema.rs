//! A producer's schema, as a flat list of columns.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::Arc;

use belay_core::{DType, Result, bail, error};

use super::abi::{ArrowSchema, FORMATS, list};
use super::column::{Column, Leaf, Step, Text};
use crate::contents::{check_fields, first_repeat, quoted};
use crate::literal::MAX_NESTING;
use crate::source::about;
use crate::time::Unit;

/// # Safety
/// The schema is live, and keeps to the interface.
pub unsafe fn columns_of(schema: &ArrowSchema) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    Node(schema).walk(&[], &[], &mut columns).map(|()| columns)
}

/// A live schema.
#[derive(Clone, Copy)]
struct Node<'a>(&'a ArrowSchema);

impl<'a> Node<'a> {
    fn text(self, field: fn(&ArrowSchema) -> *const c_char) -> Result<&'a str> {
        let start = field(self.0);
        // SAFETY: a live schema's format and name are NULL or C strings.
        let text = if start.is_null() { c"" } else { unsafe { CStr::from_ptr(start) } };
        text.to_str().map_err(|_| error!(Format, "its schema is not valid UTF-8"))
    }

    fn children(self) -> Result<Vec<Self>> {
        check_fields(self.0.n_children.max(0) as usize)?;
        // SAFETY: a live schema has this many children, which are live too.
        let children = unsafe { list(self.0.children, self.0.n_children).iter().map(|child| child.as_ref().map(Self)) };
        children.collect::<Option<_>>().ok_or_else(|| error!(Format, "its schema is damaged"))
    }

    fn walk(self, names: &[Arc<str>], steps: &[Step], columns: &mut Vec<Column>) -> Result<()> {
        ensure!(steps.len() <= MAX_NESTING, "it is nested more than {MAX_NESTING} deep");
        let format = self.text(|schema| schema.format)?;
        let unknown = || error!(Format, "it has Arrow's format {}, which Belay does not read", quoted(format));
        let and = |step| [steps, &[step]].concat();
        // SAFETY: a live schema's dictionary is NULL or live.
        if let Some(values) = unsafe { self.0.dictionary.as_ref() } {
            let Some(Leaf::Integer(index)) = leaf_of(format) else { return Err(unknown()) };
            return Self(values).walk(names, &and(Step::Dictionary(index)), columns);
        }
        let children = self.children()?;
        let step = match format {
            "+s" => return Self::walk_fields(&children, names, steps, columns),
            "+l" => Step::List(DType::I32, Cell::new(None)),
            "+L" => Step::List(DType::I64, Cell::new(None)),
            _ if format.starts_with("+w:") => Step::Fixed(format[3..].parse::<u32>().map_err(|_| unknown())? as usize),
            _ => {
                columns.push(Column::new(names.into(), steps.into(), leaf_of(format).ok_or_else(unknown)?));
                return check_fields(columns.len());
            }
        };
        let [child] = children[..] else { bail!(Format, "its schema is damaged") };
        child.walk(names, &and(step), columns)
    }

    fn walk_fields(fields: &[Self], names: &[Arc<str>], steps: &[Step], columns: &mut Vec<Column>) -> Result<()> {
        ensure!(!fields.is_empty() || steps.is_empty(), "it is a struct with no fields");
        let own_names = fields.iter().map(|field| field.text(|schema| schema.name)).collect::<Result<Vec<_>>>()?;
        if let Some(name) = first_repeat(own_names.iter().copied()) {
            bail!(Format, "it has two columns named {}", quoted(name));
        }
        fields.iter().zip(own_names).enumerate().try_for_each(|(at, (field, name))| {
            let walked = field.walk(&[names, &[name.into()]].concat(), &[steps, &[Step::Field(at)]].concat(), columns);
            walked.map_err(|error| about(format_args!("column {}", quoted(name)), error))
        })
    }
}

fn leaf_of(format: &str) -> Option<Leaf> {
    let unit = |letter| Some(Unit::Seconds(1, 1000_i64.pow(b"smun".iter().position(|other| other == letter)? as u32)));
    Some(match format.as_bytes() {
        b"n" => Leaf::Null,
        b"u" | b"z" => Leaf::Text(Text::Offsets(DType::I32)),
        b"U" | b"Z" => Leaf::Text(Text::Offsets(DType::I64)),
        b"vu" | b"vz" => Leaf::Text(Text::Views),
        [b'w', b':', ..] => {
            Leaf::Text(Text::Fixed(format[2..].parse::<u32>().ok().filter(|&width| width > 0)? as usize))
        }
        b"tdD" => Leaf::Time(DType::I32, Unit::Seconds(86_400, 1)),
        b"tdm" => Leaf::Time(DType::I64, Unit::Seconds(1, 1000)),
        [b't', b't', letter @ (b's' | b'm')] => Leaf::Time(DType::I32, unit(letter)?),
        [b't', b't' | b'D', letter] | [b't', b's', letter, b':', ..] => Leaf::Time(DType::I64, unit(letter)?),
        [b'd', b':', ..] => {
            let mut numbers = format[2..].split(',').skip(1);
            let scale = numbers.next()?.parse().ok()?;
            let bits = numbers.next().unwrap_or("128").parse().ok().filter(|bits| [32, 64, 128].contains(bits))?;
            Leaf::Decimal { bytes: bits / 8_usize, scale }
        }
        _ => match FORMATS.iter().find(|(other, _)| *other == format)?.1 {
            DType::Bool => Leaf::Bool,
            dtype if dtype.is_float() => Leaf::Float(dtype),
            dtype => Leaf::Integer(dtype),
        },
    })
}
