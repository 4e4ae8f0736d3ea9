//! Matching a call's arguments to named parameters.

use std::fmt::Write;

use belay_core::{Error, bail, error};

use crate::ruby::{Gvl, List, Result, Value};

const MOST_PARAMETERS: usize = 8;

/// A `&'static` [`Signature`], which is parsed once.
macro_rules! signature {
    ($text:literal) => {{
        use $crate::decode::Signature;
        static PARSED: std::sync::LazyLock<Signature> = std::sync::LazyLock::new(|| Signature::parse($text));
        &*PARSED
    }};
}

/// Parsed from text such as `"array, shift, k?, *shape, axis:, dtype!"`: required, optional and splatted positional
/// parameters, then optional and required keywords. Any parameter but the first can also be given by name.
pub struct Signature {
    names: Vec<&'static str>,
    positional: usize,
    required: u32,
    splats: bool,
}

/// A call's arguments by parameter. It lives on the stack, where the GC sees them whatever becomes of the Hash.
pub struct Bound<'gvl> {
    pub gvl: Gvl<'gvl>,
    signature: &'static Signature,
    /// Nil where left out.
    values: [Value<'gvl>; MOST_PARAMETERS],
    /// A bit for each parameter that was given, and for each that was given by name.
    given: u32,
    named: u32,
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

    pub fn bind<'gvl>(
        &'static self,
        gvl: Gvl<'gvl>,
        method: &str,
        receiver: Option<Value<'gvl>>,
        arguments: &[Value<'gvl>],
    ) -> Result<Bound<'gvl>> {
        let skipped = usize::from(receiver.is_some());
        // A plain Hash serves as keywords too, unless it stands where a positional argument must.
        let is_spare = |_: &_| gvl.has_keywords() || arguments.len() + skipped > self.least();
        let keywords = arguments.last().and_then(|last| last.as_hash()).filter(is_spare);
        let positional = &arguments[..arguments.len() - usize::from(keywords.is_some())];
        let (most, given) = (self.positional - skipped, positional.len());
        let wrong_count = || {
            let least = self.least() - skipped;
            let more = if most > least { &format!("..{most}") } else { "" };
            let more = if self.splats { "+" } else { more };
            let hint = match positional.get(most) {
                Some(&spare) => self.keyword_hint(method, spare),
                None if method == "where" && given + skipped == 1 => "; for a mask's positions, use nonzero".into(),
                None => String::new(),
            };
            error!(Argument, "wrong number of arguments for {method} (given {given}, expected {least}{more}){hint}")
        };
        let mut values = [gvl.nil(); MOST_PARAMETERS];
        values[0] = receiver.unwrap_or(gvl.nil());
        values[skipped..self.positional].iter_mut().zip(positional).for_each(|(slot, &value)| *slot = value);
        if given > most {
            self.splats.then_some(()).ok_or_else(wrong_count)?;
            values[self.positional - 1] = List::collect(gvl, positional[most - 1..].iter().copied());
        }
        let mut bound = Bound { gvl, signature: self, values, given: (1 << (skipped + given.min(most))) - 1, named: 0 };
        let rejected = keywords.and_then(|hash| hash.find(|key, value| !bound.take_keyword(key, value)));
        let first_missing = (self.required & !bound.given).trailing_zeros() as usize;
        match (rejected, first_missing) {
            (Some(key), _) => Err(self.rejection(method, key).into()),
            (_, at) if at < self.positional => Err(wrong_count().into()),
            (_, at @ ..MOST_PARAMETERS) => bail!(Argument, "missing keyword :{} for {method}", self.names[at]),
            _ => Ok(bound),
        }
    }

    /// For a positional argument too many, as in NumPy's `sum(0)`.
    #[cold]
    fn keyword_hint(&self, method: &str, spare: Value) -> String {
        // Ruby's `max(2)` is the two greatest.
        let ranked = match (method, spare.as_fixnum()) {
            ("max", Some(count @ 1..)) => format!("; for the greatest {count}, topk({count})"),
            ("min", Some(count @ 1..)) => format!("; for the least {count}, topk({count}, largest: false)"),
            _ => String::new(),
        };
        match (&self.names[self.positional..], spare.as_fixnum()) {
            ([] | ["out"], _) => String::new(),
            (["axis", ..], Some(axis)) => format!("; for an axis, write axis: {axis}{ranked}"),
            (keywords, _) => format!("; give the others by name, as {}:", keywords.join(":, ")),
        }
    }

    fn position_of(&self, key: Value) -> Option<usize> {
        key.with_name(|key| (self.first_named()..self.names.len()).find(|&at| self.names[at].as_bytes() == key))?
    }

    #[cold]
    fn rejection(&self, method: &str, key: Value) -> Error {
        let valid: Vec<_> = self.names[self.first_named()..].iter().map(|name| format!(":{name}")).collect();
        match self.position_of(key) {
            Some(at) => error!(Argument, "{} is given twice to {method}", self.names[at]),
            None if valid.is_empty() => error!(Argument, "unknown keyword {key} for {method}, which takes none"),
            None => error!(Argument, "unknown keyword {key} for {method}; valid keywords are {}", valid.join(", ")),
        }
    }
}

impl<'gvl> Bound<'gvl> {
    fn take_keyword(&mut self, key: Value, value: Value<'gvl>) -> bool {
        let Some(at) = self.signature.position_of(key).filter(|&at| self.given >> at & 1 == 0) else { return false };
        (self.values[at], self.given, self.named) = (value, self.given | 1 << at, self.named | 1 << at);
        true
    }

    pub fn first(&self) -> Value<'gvl> {
        self.at(0)
    }

    /// The value of the parameter at this position; nil if it was left out.
    pub fn at(&self, position: usize) -> Value<'gvl> {
        self.values[position]
    }

    fn given(&self, name: &str) -> Option<Value<'gvl>> {
        let at = self.signature.names.iter().position(|other| *other == name)?;
        (self.given >> at & 1 == 1).then_some(self.values[at])
    }

    /// The parameter's value, unless that is nil, left out, or not a parameter of this signature.
    pub fn get(&self, name: &str) -> Option<Value<'gvl>> {
        self.given(name)?.unless_nil()
    }

    pub fn has_keywords(&self) -> bool {
        self.named != 0
    }

    /// Whether the parameter was given as nil, rather than left out.
    pub fn is_nil(&self, name: &str) -> bool {
        self.given(name).is_some_and(Value::is_nil)
    }

    pub fn optional<T>(&self, name: &str, decode: impl FnOnce(Value<'gvl>, &str) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(|value| decode(value, name)).transpose()
    }

    pub fn or<T>(&self, name: &str, default: T, decode: impl FnOnce(Value<'gvl>, &str) -> Result<T>) -> Result<T> {
        Ok(self.optional(name, decode)?.unwrap_or(default))
    }

    pub fn required<T>(&self, name: &str, decode: impl FnOnce(Value<'gvl>, &str) -> Result<T>) -> Result<T> {
        decode(self.get(name).unwrap_or(self.gvl.nil()), name)
    }

    /// Appends the keys, and those values that are simple, without making a Ruby object.
    pub fn describe_keywords(&self, text: &mut String) {
        let named =
            self.signature.names.iter().zip(self.values).enumerate().filter(|(at, _)| self.named >> at & 1 == 1);
        for (count, (_, (name, value))) in named.enumerate() {
            text.extend([if count == 0 { " with " } else { ", " }, name, ": "]);
            let _ = match value.simple_number() {
                Some(number) => write!(text, "{number}"),
                None if value.is_nil() || value.is_name() => write!(text, "{value}"),
                None => text.write_str("..."),
            };
        }
    }
}
