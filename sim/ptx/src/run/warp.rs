//! Runs one warp. Lanes that part at a branch become separate paths; the earliest runs first, so they meet again.

use std::sync::atomic::{Ordering, fence};

use super::spaces::Spaces;
use super::{Outcome, trouble};
use crate::FaultKind;
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::program::{Action, Op, Program};

/// Lanes that are all at the same op.
#[derive(Clone, Copy)]
pub struct Path {
    pub place: usize,
    pub lanes: Mask,
}

pub struct Warp {
    pub rows: Box<[Row]>,
    /// The local memory of each lane, end to end.
    pub local: Vec<u8>,
    pub index: usize,
    /// Lanes that exist and have not exited.
    pub live: Mask,
    /// Latest first.
    ready: Vec<Path>,
    /// Waiting at a warp operation for the rest of their member mask.
    pub gathering: Vec<Path>,
    pub at_barrier: Vec<Path>,
}

impl Warp {
    pub fn new(rows: Box<[Row]>, program: &Program) -> Self {
        let local = vec![super::spaces::GARBAGE; program.local_bytes * WARP_SIZE];
        Self { rows, local, index: 0, live: 0, ready: Vec::new(), gathering: Vec::new(), at_barrier: Vec::new() }
    }

    pub fn start(&mut self, index: usize, lanes: Mask) {
        (self.index, self.live) = (index, lanes);
        self.schedule(0, lanes);
    }

    pub fn thread(&self, lane: usize) -> usize {
        self.index * WARP_SIZE + lane
    }

    /// Runs until every lane has exited or reached a barrier.
    pub fn advance(&mut self, program: &Program, spaces: &mut Spaces) -> Outcome {
        loop {
            lanes::accelerated(
                #[inline(always)]
                || -> Outcome {
                    while let Some(path) = self.ready.pop() {
                        self.follow(path, program, spaces)?;
                    }
                    Ok(())
                },
            )?;
            if self.gathering.is_empty() {
                return Ok(());
            }
            self.complete_gathered(program, &mut spaces.races)?;
        }
    }

    pub fn leave_barrier(&mut self, program: &Program, reduction: Option<&Row>) {
        while let Some(path) = self.at_barrier.pop() {
            if let Some(reduction) = reduction {
                self.rows[program.ops[path.place].outputs[0]].assign(reduction, path.lanes);
            }
            self.schedule(path.place + 1, path.lanes);
        }
    }

    pub fn schedule(&mut self, place: usize, lanes: Mask) {
        if lanes == 0 {
            return;
        }
        match self.ready.binary_search_by(|path| place.cmp(&path.place)) {
            Ok(index) => self.ready[index].lanes |= lanes,
            Err(index) => self.ready.insert(index, Path { place, lanes }),
        }
    }

    /// Runs a path until it splits, waits, ends or catches up with another.
    #[inline(always)]
    fn follow(&mut self, Path { mut place, lanes }: Path, program: &Program, spaces: &mut Spaces) -> Outcome {
        let horizon = self.ready.last().map_or(usize::MAX, |path| path.place);
        while place < horizon {
            let op = &program.ops[place];
            let active = match op.guard {
                None => lanes,
                Some(guard) if guard.negated => lanes & !self.rows[guard.predicate].truths(),
                Some(guard) => lanes & self.rows[guard.predicate].truths(),
            };
            let path = Path { place, lanes: active };
            place += 1;
            match &op.action {
                _ if active == 0 => {}
                Action::Compute(compute) => compute(&mut self.rows, op, active),
                Action::Copy => {
                    let values = self.rows[op.inputs[0]];
                    self.rows[op.outputs[0]].assign(&values, active);
                }
                Action::Memory(access) => self.access(op, access, path, spaces)?,
                Action::Branch(target) if active == lanes => place = *target,
                Action::Collective(_) if self.members(op, active) == Some(active) => {
                    self.perform(program, &[path], &mut spaces.races);
                }
                Action::ActiveMask => self.rows[op.outputs[0]].assign(&Row::splat(active.into()), active),
                Action::Fence => fence(Ordering::SeqCst),
                _ => {
                    self.schedule(place, lanes & !active);
                    return self.divert(op, path);
                }
            }
        }
        self.schedule(place, lanes);
        Ok(())
    }

    /// Handles the ops that take lanes off their path.
    fn divert(&mut self, op: &Op, path: Path) -> Outcome {
        match &op.action {
            Action::Branch(target) => self.schedule(*target, path.lanes),
            Action::BranchTable(targets) => {
                for lane in lanes::each(path.lanes) {
                    let index = self.rows[op.inputs[0]].0[lane] as u32;
                    let Some(&target) = targets.get(index as usize) else {
                        let detail = format!("branch target {index} of {}", targets.len());
                        return Err(trouble(FaultKind::IllegalAddress, op.line, self.thread(lane), detail));
                    };
                    self.schedule(target, 1 << lane);
                }
            }
            Action::Collective(_) => self.gathering.push(path),
            Action::Barrier(_) => self.at_barrier.push(path),
            Action::Exit => self.live &= !path.lanes,
            Action::Trap => {
                return Err(trouble(FaultKind::Trap, op.line, self.thread(lanes::first(path.lanes)), "trap".into()));
            }
            _ => unreachable!("other ops keep their lanes together"),
        }
        Ok(())
    }
}
