//! Getting a kernel for an expression, and calling it.

use std::mem::{MaybeUninit, transmute};
use std::sync::Arc;

use belay_core::{DType, Node, NodeId, Op, Scalar, Step};
use smallvec::SmallVec;

use super::cache::{Code, code_for};
use super::frame::{ARGUMENT_SLOTS, Frame, MOST_OPERANDS, SLOTS, Turns, Vector, Walk};
use super::spec::{GROUP, Sink, Spec};
use crate::map::{Operand, apply_contiguous};
use crate::simd::Isa;

/// Heavier expressions would take well over a millisecond to generate.
const MOST_WEIGHT: usize = 200;
/// A block's columns must be within reach of a 32-bit offset.
const MOST_STRIDE: usize = 1 << 24;

type Entry = unsafe extern "C" fn(*mut Frame, *const Vector, *const u64);

/// How the code will find its arrays: the sources, and then the sink's.
pub struct Request<'a> {
    /// In bytes, from column to column.
    pub strides: &'a [isize],
    /// The length of row to tune it for.
    pub columns: usize,
    pub sink: Sink,
    /// As [`Spec::far`].
    pub far: u32,
}

/// Machine code, with the values of its expression's constants.
pub struct Compiled {
    code: Arc<Code>,
    parameters: SmallVec<[u64; 4]>,
    strides: SmallVec<[i32; 8]>,
    /// The columns in a block of the main loop.
    block: usize,
}

impl Compiled {
    pub fn is_enabled() -> bool {
        Isa::generates_code() == Ok(true)
    }

    /// The last of `nodes` is the result, and `sources` are the inputs that it needs.
    pub fn new(nodes: &[Node], sources: &[NodeId], request: Request) -> Option<Self> {
        let Request { strides, columns, sink, far } = request;
        let weight: usize = nodes.iter().map(Node::weight).sum();
        let is_in_reach = strides.len() <= MOST_OPERANDS && strides.iter().all(|it| it.unsigned_abs() <= MOST_STRIDE);
        if !Self::is_enabled() || weight > MOST_WEIGHT || !is_in_reach {
            return None;
        }
        let (mut nodes, mut parameters) = (SmallVec::<[Node; 8]>::from_slice(nodes), SmallVec::new());
        for node in &mut nodes {
            let Node { step: Step::Constant(bytes), .. } = node else { continue };
            let word = std::mem::replace(bytes, (parameters.len() as Scalar).to_le_bytes());
            parameters.push(Scalar::from_le_bytes(word) as u64);
        }
        for (operand, &source) in sources.iter().enumerate() {
            let Node { step: Step::Input(index), .. } = &mut nodes[source as usize] else { return None };
            *index = operand as u16;
        }
        // Four registers for each value hide the latencies, and leave enough to work in.
        let most = 16 / nodes.iter().map(|node| node.dtype.size()).fold(4, usize::max);
        let groups = match sink {
            Sink::SumRows => 4,
            _ => (columns / GROUP).clamp(1, most),
        };
        let strides: SmallVec<_> = strides.iter().map(|&stride| stride as i32).collect();
        let code = code_for(Spec { nodes, strides: strides.clone(), sources: sources.len(), sink, far, groups })?;
        Some(Self { code, parameters, strides, block: groups * GROUP })
    }

    /// Whether it was made for these strides from column to column.
    pub fn steps_by(&self, strides: impl Iterator<Item = isize>) -> bool {
        self.strides.iter().map(|&stride| stride as isize).eq(strides)
    }

    /// # Safety
    /// There is a walk for each operand. At each row, turn and column, with the strides that it was made for, each has an
    /// aligned element of its dtype. Nothing else uses the sink's, except that a source may be the very output.
    /// For `Sink::SumRows`, the sink's have only the columns that it sets.
    /// For `Sink::StorePastCache`, each row of the output starts at a whole group's alignment, and the caller fences.
    #[inline]
    pub unsafe fn run(&self, walks: impl Iterator<Item = Walk>, [rows, columns]: [usize; 2], turns: Turns) {
        assert!(rows > 0 && turns.count > 0);
        let rest = columns % GROUP;
        let all_if = |lane: usize| if lane < rest { u64::MAX } else { 0 };
        let mut frame = Frame {
            masks: [
                Vector([0, 2, 4, 6].map(|lane| all_if(lane) >> 32 | all_if(lane + 1) << 32)),
                Vector([0, 1, 2, 3].map(all_if)),
                Vector([4, 5, 6, 7].map(all_if)),
            ],
            ends: [(columns + 1).saturating_sub(self.block), columns - rest, columns],
            rest,
            rows,
            turns: turns.count,
            bundle_bits: turns.bundle - 1,
            walks: [const { MaybeUninit::uninit() }; MOST_OPERANDS],
            bases: [const { MaybeUninit::uninit() }; MOST_OPERANDS],
            slots: [const { MaybeUninit::uninit() }; SLOTS],
        };
        frame.walks.iter_mut().zip(walks).for_each(|(place, walk)| _ = place.write(walk));
        // SAFETY: `nest` generated a function of this type, for a CPU that `is_enabled` has checked. It touches only the
        // frame, the constants, the parameters and the elements that the caller guarantees.
        unsafe {
            let entry = transmute::<*const u8, Entry>(self.code.text.start());
            entry(&raw mut frame, self.code.constants.as_ptr(), self.parameters.as_ptr());
        }
    }
}

/// Applies an op to the frame's argument slots. The lowest bit of `routine` is set for float64, and the rest are the op.
///
/// # Safety
/// `frame` is that of the kernel which calls this, and the two arguments have been written.
pub(super) unsafe extern "C" fn mend(frame: *mut Frame, routine: usize) {
    let (op, dtype) = (Op::ALL[routine >> 1], [DType::F32, DType::F64][routine & 1]);
    // SAFETY: the three slots are distinct, aligned, and a vector long.
    let outcome = unsafe {
        let [first, second, result] = [0, 1, 2].map(|at| (&raw mut (*frame).slots[ARGUMENT_SLOTS + at]).cast::<u8>());
        let operands = [Operand::Elements(first), Operand::Elements(second)];
        apply_contiguous(op, dtype, operands, result, size_of::<Vector>() / dtype.size())
    };
    debug_assert!(outcome.is_ok(), "no op fails on floats");
}
