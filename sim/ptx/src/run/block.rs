//! Runs blocks, and completes their barriers.

use super::order::Random;
use super::presets::Presets;
use super::spaces::Spaces;
use super::warp::Warp;
use super::{Outcome, trouble, volume};
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::program::{Action, BarrierReduction, Program};
use crate::{FaultKind, Footprint, Kernel, Launch, Memory};

/// The state that the blocks of a launch use in turn.
pub struct Blocks<'a> {
    program: &'a Program,
    presets: Presets,
    spaces: Spaces<'a>,
    random: Random,
    threads: usize,
    warp_order: Vec<usize>,
    /// Each warp held at a barrier keeps a slot, and a finished one gives its slot up. Without barriers there is one.
    slots: Vec<Warp>,
    /// The slots in use are the first `waiting`.
    waiting: usize,
}

impl<'a> Blocks<'a> {
    pub fn new(
        kernel: &'a Kernel,
        launch: &Launch,
        parameters: &'a [u8],
        memory: &'a dyn Memory,
        random: Random,
    ) -> Self {
        let threads = volume(launch.block) as usize;
        Self {
            program: &kernel.program,
            presets: Presets::new(&kernel.program, launch, parameters),
            spaces: Spaces::new(kernel, launch, parameters, memory),
            random,
            threads,
            warp_order: (0..threads.div_ceil(WARP_SIZE)).collect(),
            slots: Vec::new(),
            waiting: 0,
        }
    }

    pub fn into_footprints(self) -> Vec<Footprint> {
        self.spaces.global.into_footprints()
    }

    pub fn run(&mut self, block: [u64; 3]) -> Outcome {
        self.spaces.races.start_block();
        let outcome = self.run_warps(block);
        match outcome {
            Err(ref trouble) if trouble.kind == FaultKind::MissingBarrier => outcome,
            // A read of unwritten memory is the likely cause of any other fault that follows it.
            _ => self.spaces.races.check_initialized().and(outcome),
        }
    }

    fn run_warps(&mut self, block: [u64; 3]) -> Outcome {
        self.random.shuffle(&mut self.warp_order);
        for &index in &self.warp_order {
            if self.waiting == self.slots.len() {
                self.slots.push(Warp::new(self.presets.new_registers(), self.program));
            }
            let warp = &mut self.slots[self.waiting];
            self.presets.place(&mut warp.rows, block, index);
            warp.start(index, Mask::MAX >> WARP_SIZE.saturating_sub(self.threads - index * WARP_SIZE));
            warp.advance(self.program, &mut self.spaces)?;
            self.waiting += usize::from(warp.live != 0);
        }
        while self.waiting > 0 {
            self.spaces.races.check_initialized()?;
            let reduction = self.complete_barrier()?;
            self.spaces.races.pass_barrier();
            self.random.shuffle(&mut self.slots[..self.waiting]);
            for slot in (0..self.waiting).rev() {
                let warp = &mut self.slots[slot];
                warp.leave_barrier(self.program, reduction.as_ref());
                warp.advance(self.program, &mut self.spaces)?;
                if warp.live == 0 {
                    self.waiting -= 1;
                    self.slots.swap(slot, self.waiting);
                }
            }
        }
        Ok(())
    }

    /// Every thread has now exited or reached a barrier. Checks that it is one barrier, and gives its result.
    fn complete_barrier(&self) -> Outcome<Option<Row>> {
        let (mut first, mut arrived, mut agreeing) = (None, 0, 0);
        for warp in &self.slots[..self.waiting] {
            for path in &warp.at_barrier {
                let (op, lane) = (&self.program.ops[path.place], lanes::first(path.lanes));
                let Action::Barrier(barrier) = op.action else { unreachable!("only barriers hold a warp") };
                let number = warp.rows[op.inputs[0]].0[lane] as u32;
                let (line, other, other_number) = *first.get_or_insert((op.line, barrier, number));
                let is_elsewhere = (barrier.aligned || other.aligned) && line != op.line;
                if is_elsewhere || number != other_number || barrier.reduction != other.reduction {
                    let detail =
                        format!("waits at barrier {number}, but others at barrier {other_number} on line {line}");
                    return Err(trouble(FaultKind::Divergence, op.line, warp.thread(lane), detail));
                }
                if barrier.reduction.is_some() {
                    arrived += path.lanes.count_ones();
                    agreeing += (warp.rows[op.inputs[1]].truths() & path.lanes).count_ones();
                }
            }
        }
        Ok(first.and_then(|(_, barrier, _)| barrier.reduction).map(|reduction| {
            Row::splat(match reduction {
                BarrierReduction::Count => agreeing.into(),
                BarrierReduction::All => (agreeing == arrived).into(),
                BarrierReduction::Any => (agreeing > 0).into(),
            })
        }))
    }
}
