//! A kernel ready to run: calls inlined, names resolved, and every operand a register.

use std::ops::{Index, IndexMut, Range};

use crate::lanes::{Compute, Row};
use crate::types::{Integer, Space, Type};

pub struct Program {
    pub ops: Vec<Op>,
    pub registers: usize,
    /// Registers that no op writes, and what they hold.
    pub presets: Vec<(Register, Preset)>,
    pub parameters: Vec<Range<usize>>,
    pub local_bytes: usize,
    /// Dynamic shared memory starts here.
    pub shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u32);

impl Register {
    /// Fills unused operand slots and takes discarded results.
    pub const SINK: Self = Self(0);
}

impl Index<Register> for [Row] {
    type Output = Row;

    #[inline(always)]
    fn index(&self, register: Register) -> &Row {
        &self[register.0 as usize]
    }
}

impl IndexMut<Register> for [Row] {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut Row {
        &mut self[register.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    Parameter { offset: usize, bytes: usize, integer: Integer },
    ThreadIndex(usize),
    BlockIndex(usize),
    BlockSize(usize),
    GridSize(usize),
    Lane,
    Warp,
    DynamicSharedStart,
    DynamicSharedBytes,
}

pub struct Op {
    pub action: Action,
    pub guard: Option<Guard>,
    pub outputs: [Register; 4],
    pub inputs: [Register; 5],
    pub line: u32,
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub predicate: Register,
    pub negated: bool,
}

pub enum Action {
    Compute(Compute),
    Copy,
    /// Inputs: the address, then any values.
    Memory(Access),
    Branch(usize),
    /// Input: an index into the targets.
    BranchTable(Vec<usize>),
    /// Inputs: the member mask, then up to three operands.
    Collective(Collective),
    /// Inputs: the barrier's number, then the predicate to reduce.
    Barrier(Barrier),
    ActiveMask,
    Fence,
    Trap,
    Exit,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub transfer: Transfer,
    pub space: Space,
    pub element: Type,
    pub count: u8,
    pub offset: i64,
    /// Shared addresses may be held in 32 bits.
    pub address_mask: u64,
}

impl Access {
    pub fn bytes(&self) -> u64 {
        self.element.bytes() as u64 * u64::from(self.count)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Load,
    Store,
    Atomic(Update),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Combine(Combine),
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Combine {
    pub const NAMES: [(&str, Self); 6] = [
        ("add", Self::Add),
        ("min", Self::Min),
        ("max", Self::Max),
        ("and", Self::And),
        ("or", Self::Or),
        ("xor", Self::Xor),
    ];

    pub fn apply(self, integer: Integer, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Min => integer.min(a, b),
            Self::Max => integer.max(a, b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}

/// An operation that waits for the lanes of its member mask.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Synchronize,
    Shuffle(Shuffle),
    Vote(Vote),
    MatchAny(Integer),
    MatchAll(Integer),
    Reduce(Combine, Integer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
}

#[derive(Clone, Copy)]
pub struct Barrier {
    /// Every thread must reach this very instruction, as for `__syncthreads`.
    pub aligned: bool,
    pub reduction: Option<BarrierReduction>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BarrierReduction {
    Count,
    All,
    Any,
}
