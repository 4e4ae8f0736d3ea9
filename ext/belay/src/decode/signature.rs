//! Matching a call's arguments to named parameters.

use std::fmt::Write;

use belay_core::{Error, bail, error};

use crate::ruby::{self, List, NIL, Result, Table, VALUE};

const MOST_PARAMETERS: usize = 8;
const MISSING: VALUE = ruby::UNDEFINED;

/// Parsed from text such as `"array, shift, k?, *shape, axis:, dtype!"`: required, optional and splatted positional
/// parameters, then optional and required keywords. Any parameter but the first can also be given by name.
pub struct Signature {
    names: Vec<&'static str>,
    positional: usize,
    required: u32,
    splats: bool,
}

/// A call's arguments by parameter. It lives on the stack, where the GC sees them whatever becomes of the Hash.
pub struct Bound<'a> {
    signature: &'a Signature,
    values: [VALUE; MOST_PARAMETERS],
    /// A bit for each parameter that was given by name.
    named: u32,
    rejected: VALUE,
}

impl Signature {
    pub fn parse(text: &'static str) -> Self {
        let mut signature = Self { names: Vec::new(), positional: 0, required: 0, splats: false };
        for (at, word) in text.split(", ").enumerate() {
            signature.names.push(word.trim_matches(['*', '?', ':', '!']));
            signature.positional += !word.ends_with([':', '!']) as usize;
            signature.required |= (!word.ends_with([':', '?']) as u32) << at;
            signature.splats |= word.starts_with('*');
        }
        assert!(signature.names.len() <= MOST_PARAMETERS);
        signature
    }

    /// The number of required positional parameters.
    fn least(&self) -> usize {
        (self.required & ((1 << self.positional) - 1)).count_ones() as usize
    }

    fn first_named(&self) -> usize {
        self.positional.min(1)
    }

    pub fn bind(&self, method: &str, receiver: Option<VALUE>, arguments: &[VALUE]) -> Result<Bound<'_>> {
        // A plain Hash serves as keywords too, unless it stands where a positional argument must.
        let is_spare = |before: usize| ruby::has_keywords() || before + receiver.iter().count() >= self.least();
        let (positional, keywords) = match arguments {
            [positional @ .., last] if Table::of(*last).is_some() && is_spare(positional.len()) => {
                (positional, Table::of(*last))
            }
            _ => (arguments, None),
        };
        let mut bound = Bound { signature: self, values: [MISSING; _], named: 0, rejected: MISSING };
        let skipped = receiver.inspect(|&receiver| bound.values[0] = receiver).iter().count();
        let room = self.positional - skipped;
        let wrong_count = || {
            let least = self.least() - skipped;
            let most = if self.splats {
                "+".into()
            } else if room > least {
                format!("..{room}")
            } else {
                String::new()
            };
            error!(
                Argument,
                "wrong number of arguments for {method} (given {}, expected {least}{most})",
                positional.len()
            )
        };
        bound.values[skipped..self.positional].iter_mut().zip(positional).for_each(|(slot, &value)| *slot = value);
        if positional.len() > room {
            self.splats.then_some(()).ok_or_else(wrong_count)?;
            bound.values[self.positional - 1] = List::collect(positional[room - 1..].iter().copied());
        }
        if let Some(hash) = keywords {
            hash.each(|key, value| bound.take_keyword(key, value));
            if bound.rejected != MISSING {
                return Err(self.rejection(method, bound.rejected).into());
            }
        }
        match (0..self.names.len()).find(|&at| self.required >> at & 1 == 1 && bound.values[at] == MISSING) {
            Some(at) if at < self.positional => Err(wrong_count().into()),
            Some(at) => bail!(Argument, "missing keyword :{} for {method}", self.names[at]),
            None => Ok(bound),
        }
    }

    fn position_of(&self, key: VALUE) -> Option<usize> {
        ruby::with_name(key, |key| (self.first_named()..self.names.len()).find(|&at| self.names[at].as_bytes() == key))?
    }

    #[cold]
    fn rejection(&self, method: &str, key: VALUE) -> Error {
        let valid: Vec<_> = self.names[self.first_named()..].iter().map(|name| format!(":{name}")).collect();
        match (self.position_of(key), ruby::describe(key)) {
            (Some(at), _) => error!(Argument, "{} is given twice to {method}", self.names[at]),
            (None, key) if valid.is_empty() => error!(Argument, "unknown keyword {key} for {method}, which takes none"),
            (None, key) => {
                error!(Argument, "unknown keyword {key} for {method}; valid keywords are {}", valid.join(", "))
            }
        }
    }
}

impl Bound<'_> {
    fn take_keyword(&mut self, key: VALUE, value: VALUE) -> bool {
        let Some(at) = self.signature.position_of(key).filter(|&at| self.values[at] == MISSING) else {
            self.rejected = key;
            return false;
        };
        self.values[at] = value;
        self.named |= 1 << at;
        true
    }

    pub fn first(&self) -> VALUE {
        self.at(0)
    }

    /// The value of the parameter at this position; nil if it was left out.
    pub fn at(&self, position: usize) -> VALUE {
        if self.values[position] == MISSING { NIL } else { self.values[position] }
    }

    /// The parameter's value, unless that is nil, left out, or not a parameter of this signature.
    pub fn get(&self, name: &str) -> Option<VALUE> {
        self.signature.names.iter().position(|other| *other == name).map(|at| self.at(at)).filter(|&value| value != NIL)
    }

    pub fn has_keywords(&self) -> bool {
        self.named != 0
    }

    /// Whether the parameter was given as nil, rather than left out.
    pub fn is_nil(&self, name: &str) -> bool {
        self.signature.names.iter().zip(self.values).any(|(other, value)| *other == name && value == NIL)
    }

    pub fn optional<T>(&self, name: &str, decode: impl FnOnce(VALUE, &str) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(|value| decode(value, name)).transpose()
    }

    pub fn or<T>(&self, name: &str, default: T, decode: impl FnOnce(VALUE, &str) -> Result<T>) -> Result<T> {
        Ok(self.optional(name, decode)?.unwrap_or(default))
    }

    pub fn required<T>(&self, name: &str, decode: impl FnOnce(VALUE, &str) -> Result<T>) -> Result<T> {
        decode(self.get(name).unwrap_or(NIL), name)
    }

    /// Appends the keys, and those values that are simple, without making a Ruby object.
    pub fn describe_keywords(&self, text: &mut String) {
        let named =
            self.signature.names.iter().zip(self.values).enumerate().filter(|(at, _)| self.named >> at & 1 == 1);
        for (count, (_, (name, value))) in named.enumerate() {
            text.extend([if count == 0 { " with " } else { ", " }, name, ": "]);
            let _ = match ruby::simple_number(value) {
                Some(number) => write!(text, "{number}"),
                None if value == NIL || ruby::is_name(value) => text.write_str(&ruby::describe(value)),
                None => text.write_str("..."),
            };
        }
    }
}
