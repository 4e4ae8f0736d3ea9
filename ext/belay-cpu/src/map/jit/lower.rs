//! Turns an expression, and what becomes of its values, into vector instructions.
//!
//! A float64 takes a lane of 64 bits and a float16 one of 16. A bool is a mask as wide as what it came from. Anything
//! else takes 32 bits, of which a bfloat16 is the upper half. Integers are only ever converted or selected.
//! A complex number is two floats, from its load to its store.

use belay_core::math::{Real, add_compensated, greater_of};
use belay_core::ops::{Body, BodyVisitor, Formula, Outcome};
use belay_core::{DType, Element, NodeId, Op, Reduction, Scalar, Step};

use super::arrays::{Block, Registers, swap_middle_quarters};
use super::graph::{Graph, Kind, Place, Source, Value, compute, interleave, kind_of, push};
use super::spec::{GROUP, Sink, Spec};
use super::trace::{Floats, Words};
use super::x86::{self, Opcode};

type Singles = Floats<false>;
type Doubles = Floats<true>;

/// The accumulators that a sum carries along a row.
pub const ROW_REGISTERS: u8 = 2;

/// The code for a block, if there are instructions for all of the expression.
pub fn body(block: Block) -> Option<Graph> {
    let spec = block.spec;
    Graph::record(4 * spec.weight() * block.groups, || {
        let mut lowering = Lowering { block, known: vec![[None, None]; spec.nodes.len()] };
        let root = spec.nodes.len() as NodeId - 1;
        match spec.sink {
            Sink::SumRows => add_to_row(block, &lowering.values(root, false)?),
            _ if block.bundles() > 0 => lowering.values(root, false).map(|values| add_to_bundles(&values)),
            Sink::Reduce(reduction) => accumulate(block, reduction, &lowering.values(root, false)?),
            _ if spec.dtype().is_complex() => lowering.store_complex(root),
            _ => lowering.values(root, true).and_then(|values| lowering.store(&values)),
        }
    })
}

/// The code before and after a block's turns, and how many registers it carries from turn to turn.
pub fn around_turns(block: Block) -> Option<([Graph; 2], u8)> {
    let (first, count) = (block.bundles(), if block.carries() { block.accumulators() } else { 0 });
    let before = Graph::record(0, || {
        empty_bundles(block);
        (0..count).for_each(|at| carry(first + at, block.load_accumulator(at)));
        Some(())
    });
    let after = Graph::record(0, || {
        (0..count).for_each(|at| block.store_accumulator(at, carried(first + at)));
        Some(())
    });
    Some(([before?, after?], (first + count) as u8))
}

/// The code that takes a sum's bundles into its totals.
pub fn end_of_bundle(block: Block) -> Option<Graph> {
    Graph::record(0, || {
        accumulate(block, Reduction::Sum, &(0..block.bundles()).map(carried).collect::<Registers>())?;
        empty_bundles(block);
        Some(())
    })
}

fn carried(register: usize) -> Value {
    push(Kind::Carried(register as u8), &[])
}

fn carry(register: usize, value: Value) {
    push(Kind::Carry(register as u8), &[value]);
}

/// Starting from 0 can change only the sign of a bundle that is 0, which changes no total.
fn empty_bundles(block: Block) {
    (0..block.bundles()).for_each(|at| carry(at, Value::Constant(0)));
}

fn add(first: Value, second: Value) -> Value {
    compute(x86::ADD[0], &[first, second])
}

fn add_to_bundles(values: &[Value]) {
    values.iter().enumerate().for_each(|(at, &value)| carry(at, add(carried(at), value)));
}

/// The code before and after a row that is summed. The second needs the current column to be 0.
pub fn around_row(spec: &Spec) -> Option<[Graph; 2]> {
    let (block, registers) = (Block { spec, groups: 1, is_partial: false }, 0..ROW_REGISTERS as usize);
    let before = Graph::record(0, || {
        registers.clone().for_each(|at| carry(at, Value::Constant(0)));
        Some(())
    });
    let after = Graph::record(0, || {
        registers.for_each(|at| block.store_accumulator(sum_places(block, 0)[at], carried(at)));
        Some(())
    });
    Some([before?, after?])
}

fn add_to_row(block: Block, values: &[Value]) -> Option<()> {
    let (dtype, mut state) = (DType::F32, [0, 1].map(carried));
    if block.groups > 1 {
        state = add_to_sum(dtype, state, values.iter().copied().reduce(add)?);
    } else {
        for (at, &value) in values.iter().enumerate() {
            state = add_to_sum(dtype, state, block.within_row(dtype.size(), at, value));
        }
    }
    state.into_iter().enumerate().for_each(|(at, value)| carry(at, value));
    Some(())
}

/// The accumulators for a register of a sum's values: the totals of each half for float32, or the totals and the errors.
fn sum_places(block: Block, at: usize) -> [usize; 2] {
    if block.spec.dtype() == DType::F32 { [2 * at, 2 * at + 1] } else { [at, block.registers(8) + at] }
}

fn add_to_sum(dtype: DType, state: [Value; 2], value: Value) -> [Value; 2] {
    let state: [Doubles; 2] = state.map(Floats);
    if dtype == DType::F32 {
        return [0, 1].map(|half| (state[half] + Floats(widen(x86::CVTPS2PD, value, half))).0);
    }
    // AMD's CPUs add and multiply in different units, and this keeps both busy.
    let (total, error) = add_compensated(state.into(), Floats(value), |a, b| b.mul_add(-Doubles::ONE, a));
    [total.0, error.0]
}

/// A register at a time, since the accumulators leave few to work in.
fn accumulate(block: Block, reduction: Reduction, values: &[Value]) -> Option<()> {
    let (carries, first) = (block.carries(), block.bundles());
    let get = |at: usize| if carries { carried(first + at) } else { block.load_accumulator(at) };
    let set = |at: usize, value| if carries { carry(first + at, value) } else { block.store_accumulator(at, value) };
    for (at, &value) in values.iter().enumerate() {
        match (reduction, block.spec.dtype()) {
            (Reduction::Sum, dtype @ (DType::F32 | DType::F64)) => {
                let places = sum_places(block, at);
                places.into_iter().zip(add_to_sum(dtype, places.map(get), value)).for_each(|(at, it)| set(at, it));
            }
            (Reduction::Prod, DType::F32) => {
                for half in 0..2 {
                    let total: Doubles = Floats(get(2 * at + half));
                    set(2 * at + half, (total * Floats(widen(x86::CVTPS2PD, value, half))).0);
                }
            }
            (Reduction::Prod, DType::F64) => set(at, (Floats::<true>(get(at)) * Floats(value)).0),
            (Reduction::Min | Reduction::Max, DType::F32) => set(at, extreme::<false>(reduction, get(at), value)),
            (Reduction::Min | Reduction::Max, DType::F64) => set(at, extreme::<true>(reduction, get(at), value)),
            _ => return None,
        }
    }
    Some(())
}

/// The accumulators of a minimum hold its negative.
fn extreme<const WIDE: bool>(reduction: Reduction, best: Value, value: Value) -> Value {
    let value = Floats::<WIDE>(value);
    greater_of(Floats(best), if reduction == Reduction::Min { -value } else { value }).0
}

struct Lowering<'a> {
    block: Block<'a>,
    known: Vec<[Option<Registers>; 2]>,
}

impl Lowering<'_> {
    /// Which NaN an op gives matters only if it `is_stored`, so only then is it made the canonical one. A value whose
    /// sign is copied counts as stored.
    fn values(&mut self, id: NodeId, is_stored: bool) -> Option<Registers> {
        if let Some(known) = &self.known[id as usize][is_stored as usize] {
            return Some(known.clone());
        }
        let (nodes, block) = (&self.block.spec.nodes, self.block);
        let (dtype, dtype_of) = (nodes[id as usize].dtype, |id: NodeId| nodes[id as usize].dtype);
        let values = match nodes[id as usize].step {
            _ if dtype.is_complex() => return None,
            Step::Input(operand) => {
                let load = |at| block.load(operand as usize, dtype.size(), at);
                unpack(dtype, &interleave::<_, Registers>(block.registers(dtype.size()), load))?
            }
            Step::Constant(number) => {
                let source = Source::Parameter(Scalar::from_le_bytes(number) as usize);
                let value = push(Kind::Load(x86::BROADCAST[dtype.size().ilog2() as usize], source), &[]);
                unpack(dtype, &Registers::from_elem(value, block.registers(dtype.size())))?
            }
            Step::Part(whole, which) => {
                let Step::Input(operand) = nodes[whole as usize].step else { return None };
                let load = |at| block.load_part(operand as usize, dtype.size(), at, which);
                interleave(block.registers(dtype.size()), load)
            }
            Step::Position | Step::Complex(_) => return None,
            Step::Cast(operand) => {
                let values = self.values(operand, is_stored)?;
                self.cast(&values, dtype_of(operand), dtype)?
            }
            Step::Apply(..) if is_stored && dtype == DType::F32 => each(&self.values(id, false)?, canonical::<false>),
            Step::Apply(..) if is_stored && dtype == DType::F64 => each(&self.values(id, false)?, canonical::<true>),
            Step::Apply(op, [a, b, c]) => {
                let operands = [self.values(a, false)?, self.values(b, op == Op::Copysign)?, self.values(c, false)?];
                match dtype_of(a) {
                    DType::F32 => apply::<false>(op, &operands)?,
                    DType::F64 => apply::<true>(op, &operands)?,
                    DType::Bool => self.combine_masks(op, &operands)?,
                    _ => return None,
                }
            }
            Step::Select(_) if dtype == DType::F16 => return None,
            Step::Select([mask, set, clear]) => {
                let mask = self.values(mask, false)?;
                let (set, mut clear) = (self.values(set, is_stored)?, self.values(clear, is_stored)?);
                clear = resize_masks(&clear, set.len());
                let mask = resize_masks(&mask, set.len());
                interleave(set.len(), |at| Singles::select(Words(mask[at]), Floats(set[at]), Floats(clear[at])).0)
            }
        };
        Some(self.known[id as usize][is_stored as usize].insert(values).clone())
    }

    /// The op's truth table says which instruction it is.
    fn combine_masks(&self, op: Op, [first, second, _]: &[Registers; 3]) -> Option<Registers> {
        let combine: fn(Words<false>, Words<false>) -> Words<false> = match op.visit_body(DType::Bool, TruthTable)? {
            [false, false, false, true] => |a, b| a & b,
            [false, true, true, true] => |a, b| a | b,
            [false, true, true, false] => |a, b| a ^ b,
            [true, true, false, false] => |a, _| !a,
            _ => return None,
        };
        let second = resize_masks(second, first.len());
        Some(interleave(first.len(), |at| combine(Words(first[at]), Words(second[at])).0))
    }

    fn cast(&self, values: &[Value], from: DType, to: DType) -> Option<Registers> {
        use DType::{BF16, Bool, F16, F32, F64, I8, I16, I32, U8, U16};
        let masked = |one: Value, count| each(&resize_masks(values, count), |mask| compute(x86::AND[0], &[mask, one]));
        Some(match (from, to) {
            (F32, F64) => widen_all(x86::CVTPS2PD, values),
            (F64, F32) => interleave(values.len() / 2, |at| {
                compute(x86::JOIN_HALVES, &[0, 1].map(|half| compute(x86::CVTPD2PS, &[values[2 * at + half]])))
            }),
            (F16, F32) => each(values, |value| compute(x86::CVTPH2PS, &[value])),
            (F32, F16) => each(values, |value| compute(x86::CVTPS2PH, &[value])),
            (BF16, F32) => values.into(),
            (F32, BF16) => each(values, |value| round_to_bfloat(Floats(value))),
            (F16 | BF16, _) | (Bool | I8 | U8 | I16 | U16, F16 | BF16) => {
                self.cast(&self.cast(values, from, F32)?, F32, to)?
            }
            (F32, I32) => each(values, |value| saturate(Floats(value))),
            (I8 | U8 | I16 | U16 | I32, F32) => each(values, |value| compute(x86::CVTDQ2PS, &[value])),
            (I8 | U8 | I16 | U16 | I32, F64) => widen_all(x86::CVTDQ2PD, values),
            (F32, Bool) => each(values, |value| Singles::ZERO.differs(Floats(value)).0),
            (F64, Bool) => each(values, |value| Doubles::ZERO.differs(Floats(value)).0),
            (Bool, F32) => masked(Singles::ONE.0, self.block.registers(4)),
            (Bool, F64) => masked(Doubles::ONE.0, self.block.registers(8)),
            _ => return None,
        })
    }

    fn store_complex(&mut self, root: NodeId) -> Option<()> {
        let (block, spec) = (self.block, self.block.spec);
        let Step::Complex([real, imag]) = spec.nodes[root as usize].step else { return None };
        for (at, parts) in self.values(real, true)?.into_iter().zip(self.values(imag, true)?).enumerate() {
            block.store_parts(spec.sources, spec.dtype().part().size(), at, parts.into());
        }
        Some(())
    }

    fn store(&self, values: &[Value]) -> Option<()> {
        let (block, dtype) = (self.block, self.block.spec.dtype());
        let upper_bits = |value: Value, count: usize| {
            let words = (Words::<false>(value) >> (32 - count)).0;
            compute(x86::PACKUSDW, &[words, compute(x86::UPPER_HALF, &[words])])
        };
        let packed: Registers = match dtype {
            DType::F16 | DType::F32 | DType::F64 | DType::I32 => values.into(),
            DType::BF16 => each(values, |value| upper_bits(value, 16)),
            DType::Bool => {
                each(&resize_masks(values, block.groups), |mask| compute(x86::PACKUSWB, &[upper_bits(mask, 1); 2]))
            }
            _ => return None,
        };
        packed.iter().enumerate().for_each(|(at, &value)| block.store(block.spec.sources, dtype.size(), at, value));
        Some(())
    }
}

fn each(values: &[Value], build: impl Fn(Value) -> Value) -> Registers {
    interleave(values.len(), |at| build(values[at]))
}

/// From elements as they are in memory.
fn unpack(dtype: DType, values: &[Value]) -> Option<Registers> {
    let extend = |opcode| each(values, |value| compute(opcode, &[value]));
    Some(match dtype {
        DType::F16 | DType::F32 | DType::F64 | DType::I32 => values.into(),
        DType::BF16 => each(&extend(x86::PMOVZXWD), |value| (Words::<false>(value) << 16).0),
        DType::Bool => each(&extend(x86::PMOVZXBD), |value| (!Singles::same_bits(Words(value), false.into())).0),
        DType::I8 => extend(x86::PMOVSXBD),
        DType::U8 => extend(x86::PMOVZXBD),
        DType::I16 => extend(x86::PMOVSXWD),
        DType::U16 => extend(x86::PMOVZXWD),
        DType::U32 | DType::I64 | DType::U64 | DType::C64 | DType::C128 => return None,
    })
}

fn apply<const WIDE: bool>(op: Op, operands: &[Registers; 3]) -> Option<Registers> {
    interleave(operands[0].len(), |at| {
        let operands = operands.each_ref().map(|values| Floats::<WIDE>(values[at]));
        let Formula { outcome, is_unusual } = op.formula(operands)?;
        match (outcome, is_unusual) {
            (Outcome::Number(Floats(value)) | Outcome::Truth(Words(value)), None) => Some(value),
            (Outcome::Number(value), Some(mask)) => {
                Some(push(Kind::Mend { op, is_wide: WIDE }, &[value.0, mask.0, operands[0].0, operands[1].0]))
            }
            (Outcome::Truth(_), Some(_)) => None,
        }
    })
}

fn canonical<const WIDE: bool>(value: Value) -> Value {
    let value = Floats::<WIDE>(value);
    Real::select(value.is_nan(), Floats::NAN, value).0
}

/// Applies an instruction that doubles the width of each lane to one half of a register.
fn widen(opcode: Opcode, value: Value, half: usize) -> Value {
    match kind_of(value) {
        Some(Kind::Memory(Source::Array(place))) => {
            push(Kind::Load(opcode, Source::Array(Place { column: place.column + half * GROUP / 2, ..place })), &[])
        }
        _ => compute(opcode, &[if half == 0 { value } else { compute(x86::UPPER_HALF, &[value]) }]),
    }
}

fn widen_all(opcode: Opcode, values: &[Value]) -> Registers {
    interleave(2 * values.len(), |at| widen(opcode, values[at / 2], at % 2))
}

fn resize_masks(masks: &[Value], count: usize) -> Registers {
    match count {
        _ if count == masks.len() => masks.into(),
        _ if count > masks.len() => widen_all(x86::PMOVSXDQ, masks),
        _ => interleave(count, |at| {
            let even_lanes = compute(x86::SHUFPS.with(0b10_00_10_00), &masks[2 * at..][..2]);
            swap_middle_quarters(even_lanes)
        }),
    }
}

fn round_to_bfloat(value: Singles) -> Value {
    let bits = value.bits();
    let rounded = bits + Words::all(0x7fff) + (bits >> 16 & Words::all(1));
    let chosen = Singles::select(value.is_nan(), Real::with_bits(bits | Words::all(0x40 << 16)), Floats(rounded.0));
    (chosen.bits() & Words::all(0xffff << 16)).0
}

/// The instruction gives the least integer for all that are out of range.
fn saturate(value: Singles) -> Value {
    let is_too_large = Singles::nearest(2f64.powi(31)).up_to(value);
    ((Words(compute(x86::CVTTPS2DQ, &[value.0])) ^ is_too_large) & value.equals(value)).0
}

struct TruthTable;

impl BodyVisitor for TruthTable {
    type Output = [bool; 4];

    fn visit<T: Element, B: Body<T>>(self) -> [bool; 4] {
        [0, 1, 2, 3].map(|row| B::apply([row >> 1, row & 1, 0].map(T::from_word)).to_word() != 0)
    }
}
