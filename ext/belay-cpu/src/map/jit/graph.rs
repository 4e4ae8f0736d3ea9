//! Straight-line vector code on numbered values.

use std::cell::RefCell;

use belay_core::Op;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::x86::Opcode;

pub type Id = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Value {
    /// These bits, repeated.
    Constant(u64),
    Computed(Id),
}

/// An operand's element, this many columns past the current one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub operand: usize,
    pub column: usize,
    /// Where an imaginary part begins within the element, and otherwise 0.
    pub byte: u8,
}

impl Place {
    pub fn at(operand: usize, column: usize) -> Self {
        Self { operand, column, byte: 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Constant(u64),
    Parameter(usize),
    Array(Place),
    /// An offset within the frame.
    Frame(usize),
}

/// Up to 16 bytes of elements, which are moved one at a time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lanes {
    pub first: Place,
    pub size: usize,
    /// Whether the row may end among them.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A whole register's worth, which instructions can read where it is.
    Memory(Source),
    /// Its operand, if it has one, is a mask.
    Load(Opcode, Source),
    Gather(Lanes),
    /// What this register brought from the turn before.
    Carried(u8),
    Compute(Opcode),
    MulAdd {
        is_wide: bool,
    },
    /// An op's result, the mask of its unusual lanes, and its operands. If there are any, the interpreter takes over.
    Mend {
        op: Op,
        is_wide: bool,
    },
    Store(Opcode, Place),
    Scatter(Lanes),
    /// Leaves a value in this register for the next turn.
    Carry(u8),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub kind: Kind,
    pub operands: SmallVec<[Id; 4]>,
}

impl Instruction {
    fn has_effect(&self) -> bool {
        matches!(self.kind, Kind::Store(..) | Kind::Scatter(_) | Kind::Carry(_))
    }
}

#[derive(Default)]
pub struct Graph {
    pub instructions: Vec<Instruction>,
    /// Instructions run in the order of their ranks.
    ranks: Vec<usize>,
    next_rank: usize,
    known: FxHashMap<Instruction, Id>,
}

// The ops' bodies make constants out of nothing, so a value cannot bring its graph along.
thread_local!(static GRAPH: RefCell<Graph> = RefCell::default());

impl Graph {
    /// Records the calls of [`push`] that `build` makes, of which there may be about `capacity`.
    pub fn record(capacity: usize, build: impl FnOnce() -> Option<()>) -> Option<Self> {
        let known = FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher);
        GRAPH.set(Self { instructions: Vec::with_capacity(capacity), known, ..Self::default() });
        let outcome = build();
        outcome.and(Some(GRAPH.take()))
    }

    /// The instructions that have an effect or lead to one, in order.
    pub fn schedule(&self) -> Vec<Id> {
        let mut is_needed: Vec<_> = self.instructions.iter().map(Instruction::has_effect).collect();
        for (id, instruction) in self.instructions.iter().enumerate().rev() {
            if is_needed[id] {
                instruction.operands.iter().for_each(|&operand| is_needed[operand as usize] = true);
            }
        }
        let mut order: Vec<_> = (0..is_needed.len() as Id).filter(|&id| is_needed[id as usize]).collect();
        order.sort_by_key(|&id| self.ranks[id as usize]);
        order
    }

    fn intern(&mut self, kind: Kind, operands: SmallVec<[Id; 4]>, least_rank: usize) -> Id {
        *self.known.entry(Instruction { kind, operands }).or_insert_with_key(|instruction| {
            let ranks = instruction.operands.iter().map(|&operand| self.ranks[operand as usize]);
            self.ranks.push(ranks.fold(least_rank, usize::max));
            self.instructions.push(instruction.clone());
            self.instructions.len() as Id - 1
        })
    }
}

/// Adds an instruction, or finds the equal one that is already there.
pub fn push(kind: Kind, operands: &[Value]) -> Value {
    GRAPH.with_borrow_mut(|graph| {
        let id_of = |operand: &Value| match *operand {
            Value::Constant(bits) => graph.intern(Kind::Memory(Source::Constant(bits)), SmallVec::new(), 0),
            Value::Computed(id) => id,
        };
        let operands = operands.iter().map(id_of).collect();
        graph.next_rank += 1;
        Value::Computed(graph.intern(kind, operands, graph.next_rank))
    })
}

pub fn compute(opcode: Opcode, operands: &[Value]) -> Value {
    push(Kind::Compute(opcode), operands)
}

pub fn kind_of(value: Value) -> Option<Kind> {
    let Value::Computed(id) = value else { return None };
    Some(GRAPH.with_borrow(|graph| graph.instructions[id as usize].kind))
}

/// Builds `count` copies of some code, whose instructions take turns. A CPU looks too few instructions ahead to overlap
/// the copies by itself.
pub fn interleave<T, All: FromIterator<T>>(count: usize, mut build: impl FnMut(usize) -> T) -> All {
    let first = GRAPH.with_borrow(|graph| graph.next_rank);
    let mut last = first;
    let copies = (0..count).map(|copy| {
        let built = build(copy);
        last = last.max(GRAPH.with_borrow_mut(|graph| std::mem::replace(&mut graph.next_rank, first)));
        built
    });
    let all = copies.collect();
    GRAPH.with_borrow_mut(|graph| graph.next_rank = last);
    all
}
