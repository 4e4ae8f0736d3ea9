//! The loops of a kernel: over rows, along a row by blocks of columns, and for a reduction over each block's turns.

use std::mem::offset_of;

use belay_core::Op;

use super::arrays::Block;
use super::frame::{ARGUMENT_SLOTS, Frame, Vector, Walk};
use super::graph::{Graph, Lanes, Place, Source};
use super::registers::{self, Location};
use super::spec::{GROUP, Sink, Spec};
use super::x86::{self, Address, Assembler, Condition, Immediate, Integer, Label, Opcode, RAX, Rm, at};
use super::{kernel, lower};
use crate::simd::LINE;

/// The first three are the kernel's arguments. `rax` is a temporary.
const FRAME: u8 = x86::RDI;
const CONSTANTS: u8 = x86::RSI;
const PARAMETERS: u8 = x86::RDX;
const COLUMN: u8 = x86::RCX;
const TURNS_LEFT: u8 = 8;
/// Where the first operands' current rows or turns start.
const BASES: [u8; 9] = [9, 10, 11, 3, 5, 12, 13, 14, 15];
const CALLER_SAVED: [u8; 8] = [FRAME, CONSTANTS, PARAMETERS, COLUMN, TURNS_LEFT, 9, 10, 11];
const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];

pub struct Nest<'a> {
    pub code: Assembler,
    spec: &'a Spec,
    constants: Vec<Vector>,
    detours: Vec<Detour>,
}

/// A rare call of [`kernel::mend`], which is kept out of the loop.
struct Detour {
    entry: Label,
    exit: Label,
    routine: i32,
    result: u8,
    arguments: [Location; 2],
}

/// The machine code and its constants.
pub fn generate(spec: &Spec) -> Option<(Vec<u8>, Vec<Vector>)> {
    let mut nest = Nest { code: Assembler::default(), spec, constants: Vec::new(), detours: Vec::new() };
    CALLEE_SAVED.into_iter().for_each(|register| nest.code.push(register));
    nest.rows()?;
    CALLEE_SAVED.into_iter().rev().for_each(|register| nest.code.pop(register));
    nest.code.zero_upper_halves();
    nest.code.ret();
    nest.detours();
    Some((nest.code.finish(), nest.constants))
}

pub fn slot(index: usize) -> Source {
    Source::Frame(offset_of!(Frame, slots) + index * size_of::<Vector>())
}

fn walk(operand: usize, field: usize) -> Rm {
    at(FRAME, offset_of!(Frame, walks) + operand * size_of::<Walk>() + field)
}

fn base(operand: usize) -> Rm {
    BASES
        .get(operand)
        .map_or(at(FRAME, offset_of!(Frame, bases) + operand * size_of::<usize>()), |&it| Rm::Register(it))
}

impl Nest<'_> {
    fn rows(&mut self) -> Option<()> {
        let (spec, row) = (self.spec, self.code.here());
        self.start_row();
        self.code.integer(Integer::Xor, COLUMN, Rm::Register(COLUMN));
        let around_row = if spec.sink == Sink::SumRows { Some(lower::around_row(spec)?) } else { None };
        if let Some([before, _]) = &around_row {
            registers::emit(self, before, lower::ROW_REGISTERS)?;
        }
        for (index, groups) in [spec.groups, 1, 1].into_iter().enumerate().skip((spec.groups == 1) as usize) {
            let (end, done) = (at(FRAME, offset_of!(Frame, ends) + index * size_of::<usize>()), self.code.label());
            self.code.integer(Integer::Compare, COLUMN, end);
            self.code.jump_if(Condition::AtLeast, done);
            if index == 0 && spec.sink == Sink::SumRows {
                self.code.immediate(Immediate::Compare, at(FRAME, offset_of!(Frame, bundle_bits)), 0);
                self.code.jump_if(Condition::AtMost, done);
            }
            let again = self.code.here();
            self.block(Block { spec, groups, is_partial: index == 2 })?;
            self.code.immediate(Immediate::Add, Rm::Register(COLUMN), (groups * GROUP) as i32);
            self.code.integer(Integer::Compare, COLUMN, end);
            self.code.jump_if(Condition::Below, again);
            self.code.bind(done);
        }
        if let Some([_, after]) = &around_row {
            self.code.integer(Integer::Xor, COLUMN, Rm::Register(COLUMN));
            registers::emit(self, after, lower::ROW_REGISTERS)?;
        }
        for operand in 0..spec.strides.len() {
            self.add(walk(operand, offset_of!(Walk, start)), walk(operand, offset_of!(Walk, row)));
        }
        self.repeat(at(FRAME, offset_of!(Frame, rows)), row);
        Some(())
    }

    fn block(&mut self, block: Block) -> Option<()> {
        let body = lower::body(block)?;
        match self.spec.sink {
            Sink::Store | Sink::StorePastCache => registers::emit(self, &body, 0),
            Sink::Reduce(_) => self.turns(block, &body),
            Sink::SumRows => {
                self.prefetch(block);
                registers::emit(self, &body, lower::ROW_REGISTERS)
            }
        }
    }

    fn turns(&mut self, block: Block, body: &Graph) -> Option<()> {
        let ([before, after], accumulators) = lower::around_turns(block)?;
        registers::emit(self, &before, accumulators)?;
        self.code.integer(Integer::Load, TURNS_LEFT, at(FRAME, offset_of!(Frame, turns)));
        let turn = self.code.here();
        self.prefetch(block);
        registers::emit(self, body, accumulators)?;
        (0..self.spec.sources).for_each(|operand| self.add(base(operand), walk(operand, offset_of!(Walk, turn))));
        if block.bundles() > 0 {
            self.code.immediate(Immediate::Subtract, Rm::Register(TURNS_LEFT), 1);
            self.code.integer(Integer::Test, TURNS_LEFT, at(FRAME, offset_of!(Frame, bundle_bits)));
            self.code.jump_if(Condition::NonZero, turn);
            registers::emit(self, &lower::end_of_bundle(block)?, accumulators)?;
            self.code.integer(Integer::Test, TURNS_LEFT, Rm::Register(TURNS_LEFT));
            self.code.jump_if(Condition::NonZero, turn);
        } else {
            self.repeat(Rm::Register(TURNS_LEFT), turn);
        }
        registers::emit(self, &after, accumulators)?;
        self.start_row();
        Some(())
    }

    /// As `prefetch_in_strands`: for each line that it reads, it loads one from the quarters of the next 64 KiB in turn.
    fn prefetch(&mut self, block: Block) {
        let spec = self.spec;
        let is_far = |operand: &usize| spec.far >> operand & 1 == 1 && block.groups == spec.groups && !block.is_partial;
        for operand in (0..spec.sources).filter(is_far) {
            let start = self.address(Place::at(operand, 0));
            self.code.integer(Integer::LoadAddress, RAX, Rm::Memory(start));
            self.code.rotate_line_bits();
            let lines = (spec.strides[operand] as usize * block.groups * GROUP).div_ceil(LINE);
            (4..4 + lines).for_each(|strand| self.code.prefetch(at(RAX, strand << 14)));
        }
    }

    fn start_row(&mut self) {
        for operand in 0..self.spec.strides.len() {
            let register = BASES.get(operand).copied().unwrap_or(RAX);
            self.code.integer(Integer::Load, register, walk(operand, offset_of!(Walk, start)));
            if register == RAX {
                self.code.integer(Integer::Store, RAX, base(operand));
            }
        }
    }

    fn add(&mut self, total: Rm, step: Rm) {
        if let Rm::Register(total) = total {
            return self.code.integer(Integer::Add, total, step);
        }
        self.code.integer(Integer::Load, RAX, step);
        self.code.integer(Integer::AddToRm, RAX, total);
    }

    fn repeat(&mut self, left: Rm, start: Label) {
        self.code.immediate(Immediate::Subtract, left, 1);
        self.code.jump_if(Condition::NonZero, start);
    }

    pub fn vector(&mut self, opcode: Opcode, register: u8, other: u8, last: Location) {
        let last = match last {
            Location::Register(register) => Rm::Register(register),
            Location::Memory(Source::Array(place)) => Rm::Memory(self.address(place)),
            Location::Memory(Source::Frame(offset)) => at(FRAME, offset),
            Location::Memory(Source::Parameter(index)) => at(PARAMETERS, index * size_of::<u64>()),
            Location::Memory(Source::Constant(bits)) => {
                let index = self.constants.iter().position(|it| it.0[0] == bits).unwrap_or_else(|| {
                    self.constants.push(Vector([bits; 4]));
                    self.constants.len() - 1
                });
                at(CONSTANTS, index * size_of::<Vector>())
            }
        };
        self.code.vector(opcode, register, other, last);
    }

    /// It may be in `rax`.
    fn address(&mut self, Place { operand, column, byte }: Place) -> Address {
        let stride = self.spec.strides[operand];
        let offset = column as i32 * stride + byte as i32;
        if !matches!(stride, 0 | 1 | 2 | 4 | 8) {
            self.code.immediate(Immediate::Multiply(RAX), Rm::Register(COLUMN), stride);
            self.code.integer(Integer::Add, RAX, base(operand));
            return Address { base: RAX, index: None, offset };
        }
        let base = BASES.get(operand).copied().unwrap_or_else(|| {
            self.code.integer(Integer::Load, RAX, base(operand));
            RAX
        });
        Address { base, index: stride.checked_ilog2().map(|scale| (COLUMN, scale as u8)), offset }
    }

    pub fn gather(&mut self, register: u8, lanes: Lanes) {
        self.code.vector(x86::XOR[0], register, register, Rm::Register(register));
        let (opcode, shift) = (x86::INSERT[lanes.size.ilog2() as usize].xmm(), if lanes.size == 4 { 4 } else { 0 });
        self.for_each_lane(lanes, |code, lane, place| {
            code.vector(opcode.with(lane << shift), register, register, place)
        });
    }

    pub fn scatter(&mut self, register: u8, lanes: Lanes) {
        let opcode = x86::EXTRACT[lanes.size.ilog2() as usize].xmm();
        self.for_each_lane(lanes, |code, lane, place| code.vector(opcode.with(lane), register, 0, place));
    }

    fn for_each_lane(&mut self, Lanes { first, size, is_partial }: Lanes, visit: impl Fn(&mut Assembler, u8, Rm)) {
        let (start, done) = (self.address(first), self.code.label());
        for lane in 0..GROUP.min(16 / size) {
            if is_partial {
                self.code.immediate(
                    Immediate::Compare,
                    at(FRAME, offset_of!(Frame, rest)),
                    (first.column + lane) as i32,
                );
                self.code.jump_if(Condition::AtMost, done);
            }
            let offset = start.offset + lane as i32 * self.spec.strides[first.operand];
            visit(&mut self.code, lane as u8, Rm::Memory(Address { offset, ..start }));
        }
        self.code.bind(done);
    }

    /// Has the interpreter compute `result` again, if the mask has any lane set.
    pub fn mend(&mut self, op: Op, is_wide: bool, result: u8, mask: u8, arguments: [Location; 2]) {
        let entry = self.code.label();
        self.code.vector(x86::TESTPS, mask, 0, Rm::Register(mask));
        self.code.jump_if(Condition::NonZero, entry);
        let routine = (op as i32) << 1 | is_wide as i32;
        self.detours.push(Detour { entry, exit: self.code.here(), routine, result, arguments });
    }

    fn detours(&mut self) {
        if self.detours.is_empty() {
            return;
        }
        let in_slot = |index: usize| Location::Memory(slot(index));
        // The return addresses and the pushes add up to a multiple of 16 bytes, as the C convention asks.
        let call = self.code.here();
        (0..16).for_each(|register| self.vector(x86::STORE, register, 0, in_slot(register as usize)));
        CALLER_SAVED.into_iter().for_each(|register| self.code.push(register));
        self.code.zero_upper_halves();
        self.code.integer(Integer::Load, x86::RSI, Rm::Register(RAX));
        self.code.call_address(kernel::mend as *const () as usize);
        CALLER_SAVED.into_iter().rev().for_each(|register| self.code.pop(register));
        (0..16).for_each(|register| self.vector(x86::LOAD, register, 0, in_slot(register as usize)));
        self.code.ret();
        for Detour { entry, exit, routine, result, arguments } in std::mem::take(&mut self.detours) {
            self.code.bind(entry);
            for (index, argument) in arguments.into_iter().enumerate() {
                self.vector(x86::LOAD, result, 0, argument);
                self.vector(x86::STORE, result, 0, in_slot(ARGUMENT_SLOTS + index));
            }
            self.code.immediate(Immediate::Set, Rm::Register(RAX), routine);
            self.code.call(call);
            self.vector(x86::LOAD, result, 0, in_slot(ARGUMENT_SLOTS + 2));
            self.code.jump(exit);
        }
    }
}
