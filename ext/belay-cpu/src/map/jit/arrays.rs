//! Loads and stores elements, at any stride and up to the end of a row.

use std::mem::offset_of;

use belay_core::{DType, Reduction};
use smallvec::SmallVec;

use super::frame::{Frame, Vector};
use super::graph::{Kind, Lanes, Place, Source, Value, compute, push};
use super::spec::{GROUP, Sink, Spec};
use super::x86;

/// One value for each of a block's columns.
pub type Registers = SmallVec<[Value; 8]>;

/// The columns that one round of a loop takes.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub spec: &'a Spec,
    pub groups: usize,
    /// Whether it is one group, within which the row ends.
    pub is_partial: bool,
}

/// How many elements of this size a register takes. Those of under 32 bits leave some of it idle.
fn lanes(size: usize) -> usize {
    GROUP.min(size_of::<Vector>() / size)
}

impl Block<'_> {
    pub fn registers(&self, size: usize) -> usize {
        self.groups * GROUP / lanes(size)
    }

    /// The block's register number `at`, of an operand whose elements have this size.
    pub fn load(&self, operand: usize, size: usize, at: usize) -> Value {
        let place = Place::at(operand, at * lanes(size));
        let source = Source::Array(place);
        match (self.spec.strides[operand], self.is_partial, size) {
            (0, ..) => {
                let first = Source::Array(Place::at(operand, 0));
                push(Kind::Load(x86::BROADCAST[size.ilog2() as usize], first), &[])
            }
            (stride, ..) if stride != size as i32 => self.gather(place, size),
            (_, false, 1) => push(Kind::Load(x86::LOAD_64, source), &[]),
            (_, false, 2) => push(Kind::Load(x86::LOAD.xmm(), source), &[]),
            (_, false, _) => push(Kind::Memory(source), &[]),
            (_, true, 1 | 2) => self.gather(place, size),
            (_, true, _) => push(Kind::Load(x86::MASKED_LOAD, source), &[mask(place.column, size)]),
        }
    }

    pub fn store(&self, operand: usize, size: usize, at: usize, value: Value) {
        let whole = if self.spec.sink == Sink::StorePastCache { x86::STORE_PAST_CACHE } else { x86::STORE };
        let place = Place::at(operand, at * lanes(size));
        match size {
            // A masked store is slower on AMD's CPUs.
            _ if self.is_partial || self.spec.strides[operand] != size as i32 => self.scatter(place, size, value),
            1 => push(Kind::Store(x86::STORE_64, place), &[value]),
            2 => push(Kind::Store(whole.xmm(), place), &[value]),
            _ => push(Kind::Store(whole, place), &[value]),
        };
    }

    /// As `load`, for the real (0) or the imaginary parts (1) of a complex operand. `size` is that of a part.
    pub fn load_part(&self, operand: usize, size: usize, at: usize, which: u8) -> Value {
        let place = Place { operand, column: at * lanes(size), byte: which * size as u8 };
        if self.spec.strides[operand] == 0 {
            let first = Source::Array(Place { column: 0, ..place });
            return push(Kind::Load(x86::BROADCAST[size.ilog2() as usize], first), &[]);
        }
        if !self.has_adjacent_pairs(operand, size) {
            return self.gather(place, size);
        }
        let pick = match (size, which) {
            (4, 0) => x86::SHUFPS.with(0b10_00_10_00),
            (4, _) => x86::SHUFPS.with(0b11_01_11_01),
            (_, 0) => x86::UNPACK_LOW[1],
            _ => x86::UNPACK_HIGH[1],
        };
        swap_middle_quarters(compute(pick, &[0, 1].map(|half| self.load(operand, 2 * size, 2 * at + half))))
    }

    /// As `store`, for the two parts of a complex operand. `size` is that of a part.
    pub fn store_parts(&self, operand: usize, size: usize, at: usize, parts: [Value; 2]) {
        if !self.has_adjacent_pairs(operand, size) {
            for (byte, part) in [0, size as u8].into_iter().zip(parts) {
                self.scatter(Place { operand, column: at * lanes(size), byte }, size, part);
            }
            return;
        }
        let parts = parts.map(swap_middle_quarters);
        for (half, unpack) in [x86::UNPACK_LOW, x86::UNPACK_HIGH].into_iter().enumerate() {
            self.store(operand, 2 * size, 2 * at + half, compute(unpack[size / 8], &parts));
        }
    }

    fn has_adjacent_pairs(&self, operand: usize, size: usize) -> bool {
        !self.is_partial && self.spec.strides[operand] == 2 * size as i32
    }

    /// Its register number `at` of floats, with zeros past the end of the row.
    pub fn within_row(&self, size: usize, at: usize, value: Value) -> Value {
        if self.is_partial { compute(x86::AND[0], &[value, mask(at * lanes(size), size)]) } else { value }
    }

    /// How many registers a reduction's totals take, and its extras after them.
    pub fn accumulators(&self) -> usize {
        self.spec.strides[self.spec.sources..].iter().map(|&size| self.registers(size as usize)).sum()
    }

    /// How many registers a float32 sum's open bundles take. They come before any accumulators.
    pub fn bundles(&self) -> usize {
        if (self.spec.sink, self.spec.dtype()) == (Sink::Reduce(Reduction::Sum), DType::F32) { self.groups } else { 0 }
    }

    /// Whether a reduction keeps its accumulators in registers from turn to turn. A long expression needs those more.
    pub fn carries(&self) -> bool {
        const MOST_WEIGHT: usize = 16;
        const MOST_REGISTERS: usize = 8;
        self.spec.weight() <= MOST_WEIGHT && self.bundles() + self.accumulators() <= MOST_REGISTERS
    }

    pub fn load_accumulator(&self, at: usize) -> Value {
        let size = self.spec.strides[self.spec.sources] as usize;
        self.load(self.spec.sources + at / self.registers(size), size, at % self.registers(size))
    }

    pub fn store_accumulator(&self, at: usize, value: Value) {
        let size = self.spec.strides[self.spec.sources] as usize;
        self.store(self.spec.sources + at / self.registers(size), size, at % self.registers(size), value);
    }

    fn halves(&self, first: Place, size: usize) -> [Lanes; 2] {
        let half = |column| Lanes { first: Place { column, ..first }, size, is_partial: self.is_partial };
        [half(first.column), half(first.column + lanes(size) / 2)]
    }

    fn gather(&self, first: Place, size: usize) -> Value {
        let [lower, upper] = self.halves(first, size);
        let lower = push(Kind::Gather(lower), &[]);
        if size < 4 { lower } else { compute(x86::JOIN_HALVES, &[lower, push(Kind::Gather(upper), &[])]) }
    }

    fn scatter(&self, first: Place, size: usize, value: Value) -> Value {
        let [lower, upper] = self.halves(first, size);
        let stored = push(Kind::Scatter(lower), &[value]);
        if size < 4 { stored } else { push(Kind::Scatter(upper), &[compute(x86::UPPER_HALF, &[value])]) }
    }
}

/// Makes up for the shuffles, which keep to each half of a register.
pub fn swap_middle_quarters(value: Value) -> Value {
    compute(x86::PERMPD.with(0b11_01_10_00), &[value])
}

fn mask(column: usize, size: usize) -> Value {
    let index = if size == 4 { 0 } else { 1 + column / lanes(size) };
    push(Kind::Memory(Source::Frame(offset_of!(Frame, masks) + index * size_of::<Vector>())), &[])
}
