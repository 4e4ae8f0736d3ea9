//! JSON with bounds on its depth and size. Unlike `serde_json::Value`, it keeps keys in order, and repeated ones.

use std::cell::Cell;
use std::fmt;
use std::io::Read;

use belay_core::{Result, error};
use serde_core::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::literal::{Literal, MAX_NESTING};
use crate::source::from_io;

pub const MAX_VALUES: usize = 1 << 23;

pub fn parse(text: impl Read) -> Result<Literal> {
    let mut parser = serde_json::Deserializer::from_reader(text);
    let parsed = Bounded { depth: 0, values: &Cell::new(0) }.deserialize(&mut parser);
    parsed.and_then(|value| parser.end().map(|()| value)).map_err(|error| {
        if error.is_io() { from_io(error.into()) } else { error!(Format, "its JSON header is damaged: {error}") }
    })
}

#[derive(Clone, Copy)]
struct Bounded<'a> {
    depth: usize,
    values: &'a Cell<usize>,
}

type Parsed<E> = std::result::Result<Literal, E>;

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Literal;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Parsed<D::Error> {
        if self.depth > MAX_NESTING {
            return Err(Error::custom(format_args!("it is nested more than {MAX_NESTING} deep")));
        }
        if self.values.replace(self.values.get() + 1) == MAX_VALUES {
            return Err(Error::custom(format_args!("it has more than {MAX_VALUES} values")));
        }
        parser.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Literal;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Parsed<E> {
        Ok(Literal::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Parsed<E> {
        Ok(Literal::Flag(flag))
    }

    fn visit_u64<E>(self, count: u64) -> Parsed<E> {
        Ok(Literal::Count(count))
    }

    fn visit_i64<E>(self, _: i64) -> Parsed<E> {
        Ok(Literal::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Parsed<E> {
        Ok(Literal::Other)
    }

    fn visit_str<E>(self, text: &str) -> Parsed<E> {
        Ok(Literal::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Parsed<A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        items.collect::<std::result::Result<_, _>>().map(Literal::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<A::Error> {
        let mut fields = Vec::new();
        while let Some(key) = map.next_key()? {
            fields.push((key, map.next_value_seed(self)?));
        }
        Ok(Literal::Map(fields))
    }
}
