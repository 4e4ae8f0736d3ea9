use belay_core::{DType, Kind, Number, Result, Shape, bail, checked_size, with_word};
use belay_cpu::memory;
use belay_engine::Slot;

use crate::Array;
use crate::storage::Storage;

/// Copying a nested Array is refused above `memory_limit` or this, whichever is more.
const SCRATCH_ALWAYS_ALLOWED: usize = 1 << 30;

const BOOL: u8 = 0;
const INT: u8 = 1;
const FLOAT: u8 = 2;
const WIDE: u8 = 3;

/// The numbers of a nested Ruby Array, copied exactly into the argument pool before their dtype is known.
pub struct Literal {
    shape: Shape,
    /// A word for each element, then a tag for each.
    slot: Slot,
    size: usize,
    pushed: usize,
    wide: Vec<Number>,
    kind: Kind,
}

impl Literal {
    /// Space for the elements of `shape`, which must all be pushed in row-major order.
    pub fn new(shape: &[usize]) -> Result<Self> {
        let size = checked_size(shape)?;
        let walked: usize = shape.iter().map(|&length| length.max(1)).product();
        if walked * 9 > memory::limit().max(SCRATCH_ALWAYS_ALLOWED) {
            bail!(OutOfMemory, "a nested Array of shape {shape:?} is too large to copy");
        }
        Ok(Self {
            shape: shape.into(),
            slot: Slot::take(size * 9)?,
            size,
            pushed: 0,
            wide: Vec::new(),
            kind: Kind::Bool,
        })
    }

    #[inline]
    pub fn push(&mut self, number: Number) {
        let (tag, word) = match number {
            Number::Bool(value) => (BOOL, value as u64),
            Number::Float(value) => (FLOAT, value.to_bits()),
            Number::Int(value) if i64::try_from(value).is_ok() => (INT, value as u64),
            wide => {
                self.wide.push(wide);
                (WIDE, self.wide.len() as u64 - 1)
            }
        };
        self.slot[self.pushed] = word;
        self.slot.as_bytes_mut()[self.size * 8 + self.pushed] = tag;
        self.kind = self.kind.max(number.kind());
        self.pushed += 1;
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The highest kind among the numbers; `None` if there are none.
    pub fn kind(&self) -> Option<Kind> {
        (self.size > 0).then_some(self.kind)
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        assert_eq!(self.pushed, self.size);
        let tags = &self.slot.as_bytes()[self.size * 8..][..self.size];
        tags.iter().zip(self.slot.iter()).map(|(&tag, &word)| match tag {
            BOOL => Number::Bool(word != 0),
            INT => Number::Int(word as i64 as i128),
            FLOAT => Number::Float(f64::from_bits(word)),
            _ => self.wide[word as usize],
        })
    }

    pub(crate) fn map(&self, change: impl Fn(Number) -> Number) -> Result<Self> {
        let mut changed = Self::new(&self.shape)?;
        self.numbers().for_each(|number| changed.push(change(number)));
        Ok(changed)
    }

    /// An array for the user to keep.
    pub fn to_array(&self, dtype: DType) -> Result<Array> {
        Array::filled(&self.shape, dtype, Storage::reserve_and_allocate, |bytes| self.encode(dtype, bytes))
    }

    /// An array that lives in the argument pool until the ops that read it complete.
    pub(crate) fn to_argument(&self, dtype: DType) -> Result<Array> {
        Array::filled(&self.shape, dtype, Storage::allocate_argument, |bytes| self.encode(dtype, bytes))
    }

    fn encode(&self, dtype: DType, bytes: &mut [u8]) -> Result<()> {
        with_word!(dtype.width(), W => self.encode_as::<{ size_of::<W>() }>(dtype, bytes))
    }

    fn encode_as<const N: usize>(&self, dtype: DType, bytes: &mut [u8]) -> Result<()> {
        for (at, (element, number)) in bytes.as_chunks_mut::<N>().0.iter_mut().zip(self.numbers()).enumerate() {
            let word =
                number.to_word(dtype).map_err(|error| error.with_suffix(format_args!("at {:?}", self.position(at))))?;
            element.copy_from_slice(&word.to_le_bytes()[..N]);
        }
        Ok(())
    }

    fn position(&self, mut flat: usize) -> Shape {
        let mut position = self.shape.clone();
        for length in position.iter_mut().rev() {
            (*length, flat) = (flat % *length, flat / *length);
        }
        position
    }
}
