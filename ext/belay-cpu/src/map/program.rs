use belay_core::{Expr, Node, NodeId, Scalar, Step, Width};
use smallvec::SmallVec;

use super::cache_policy::CachePolicy;
use super::jit::{Compiled, Request, Sink};
use super::loops::{Kernel, cast_kernel, complex_kernel, intermediate_cast, op_kernel, part_kernel, select_kernel};
use super::pair::Pair;
use super::space::{Space, StridedOperand};
use crate::access::View;
use crate::simd::Isa;

/// With fewer elements, finding the generated code takes longer than it saves.
const LEAST_GENERATED: usize = 256;
/// Up to this weight, a lone loop over adjacent elements has no latency to hide and nothing to keep in registers.
const LIGHT_WEIGHT: usize = 8;
/// Shorter rows are better taken several to a tile, and more so if each must be aligned to go past the cache.
const LEAST_COLUMNS: usize = 16;
const LEAST_COLUMNS_PAST_CACHE: usize = 256;

/// Names a tile's worth of values. The first belong to the operands of the program's space, in order.
pub(super) type Register = u32;

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub kernel: Kernel,
    /// Never one of the operands.
    pub result: Register,
    pub operands: [Register; 3],
}

#[derive(Clone, Copy)]
pub(super) struct Constant {
    pub word: Scalar,
    pub register: Register,
    pub width: Width,
}

/// Generated code, which takes the place of all instructions and constants.
pub(super) enum Generated {
    /// It takes the arrays as they lie.
    Rows(Compiled),
    /// It takes the registers of the sources and of the result.
    Tiles(Compiled),
}

/// An expression as a list of loops over registers.
pub(crate) struct Program {
    pub(super) instructions: SmallVec<[Instruction; 3]>,
    pub(super) constants: SmallVec<[Constant; 2]>,
    pub(super) generated: Option<Generated>,
    /// The node that each operand it reads stands for.
    pub(crate) leaves: SmallVec<[NodeId; 8]>,
    pub(super) registers: usize,
    /// Where the result is. If there are instructions, the last writes it and no other uses it.
    pub(super) result: Register,
    /// Bytes in the largest element of any register.
    pub(super) widest: usize,
    /// A rough count of vector instructions for one element.
    pub(super) weight: usize,
}

/// What is known of a node while compiling.
#[derive(Clone, Copy, Default)]
struct Value {
    register: Register,
    /// How many operands of nodes yet to be compiled are this one.
    uses: u32,
    /// The operand that is computed in this node's loop, by its position.
    fused_operand: Option<u8>,
}

impl Program {
    /// The one array of a space with no output, if the program only passes on its elements.
    pub(crate) fn bare_input<'a>(&self, space: &'a Space) -> Option<&'a StridedOperand> {
        match &space.operands[..] {
            [only] if !self.computes() => Some(only),
            _ => None,
        }
    }

    /// Whether it does more than pass on an operand or a constant.
    #[inline(always)]
    pub(super) fn computes(&self) -> bool {
        !self.instructions.is_empty() || self.generated.is_some()
    }

    #[inline(always)]
    pub(super) fn sources(&self) -> usize {
        self.leaves.len()
    }

    /// Switches to generated code, if it can, for a job with this `space`, whose last operand is the output.
    #[inline]
    pub(super) fn generate_for_job(&mut self, nodes: &[Node], space: &Space, policy: CachePolicy) {
        if space.size() < LEAST_GENERATED || !Compiled::is_enabled() {
            return;
        }
        let (least, sink) = if policy.bypasses {
            (LEAST_COLUMNS_PAST_CACHE, Sink::StorePastCache)
        } else {
            (LEAST_COLUMNS, Sink::Store)
        };
        match space.shape.last() {
            Some(&columns) if columns >= least && space.transposed_axis().is_none() => {
                let is_plain = !policy.bypasses && space.operands.iter().all(|it| it.is_dense(&space.shape));
                let strides: SmallVec<[_; 8]> = space.column_strides().collect();
                self.generate(Generated::Rows, nodes, Request { strides: &strides, columns, sink, far: 0 }, is_plain);
            }
            _ => self.generate_for_tiles(nodes),
        }
    }

    pub(crate) fn generate_for_tiles(&mut self, nodes: &[Node]) {
        let operands = self.leaves.iter().map(|&leaf| &nodes[leaf as usize]).chain(nodes.last());
        let strides: SmallVec<[_; 8]> = operands.map(|node| node.dtype.size() as isize).collect();
        let request = Request { strides: &strides, columns: usize::MAX, sink: Sink::Store, far: 0 };
        self.generate(Generated::Tiles, nodes, request, true);
    }

    /// `is_plain` says that a loop could take the arrays just as well.
    fn generate(&mut self, kind: fn(Compiled) -> Generated, nodes: &[Node], request: Request, is_plain: bool) {
        let is_worse = match self.instructions.len() {
            0 => true,
            // AVX-512's vectors are twice as long as the generated code's.
            1 if self.weight > LIGHT_WEIGHT => Isa::current() == Isa::Avx512,
            1 => is_plain && self.constants.is_empty(),
            _ => false,
        };
        if !is_worse && let Some(code) = Compiled::new(nodes, &self.leaves, request) {
            self.instructions.clear();
            self.constants.clear();
            (self.result, self.registers) = (self.sources() as Register, self.sources() + 1);
            self.generated = Some(kind(code));
        }
    }

    /// Compiles the nodes that `root` needs, and adds an operand to `space`, which has none, for each array read.
    #[inline]
    pub(crate) fn compile(expr: &Expr, root: NodeId, inputs: &[View], space: &mut Space) -> Self {
        let nodes = &expr.nodes()[..=root as usize];
        let mut values = SmallVec::from_buf_and_len([Value::default(); 16], nodes.len().min(16));
        values.resize(nodes.len(), Value::default());
        let values = &mut values[..];
        let mut program = Self {
            instructions: SmallVec::new(),
            constants: SmallVec::new(),
            generated: None,
            leaves: SmallVec::new(),
            registers: 0,
            result: 0,
            widest: 1,
            weight: 0,
        };
        values[root as usize].uses = 1;
        for (at, node) in nodes.iter().enumerate().rev() {
            if values[at].uses == 0 {
                continue;
            }
            node.operands().iter().for_each(|&operand| values[operand as usize].uses += 1);
            program.widest = program.widest.max(node.dtype.size());
            program.weight += node.weight();
            match node.step {
                Step::Input(index) => space.operands.push(StridedOperand::of(&inputs[index as usize])),
                Step::Position => space.operands.push(StridedOperand::positions(&space.shape)),
                _ => continue,
            }
            values[at].register = program.new_register();
            program.leaves.push(at as NodeId);
        }
        if nodes.len() > program.sources() + 1 {
            pair_up(nodes, values);
        }
        program.emit(expr, values);
        program.result = values[root as usize].register;
        program
    }

    #[inline(always)]
    fn new_register(&mut self) -> Register {
        self.registers += 1;
        self.registers as Register - 1
    }

    /// Adds the constants and the instructions, reusing each intermediate's register after its last use.
    #[inline(always)]
    fn emit(&mut self, expr: &Expr, values: &mut [Value]) {
        let (isa, nodes) = (Isa::current(), &expr.nodes()[..values.len()]);
        let mut free = SmallVec::<[Register; 8]>::new();
        for (at, node) in nodes.iter().enumerate() {
            if values[at].uses == 0 {
                continue;
            }
            let pair = values[at].fused_operand.and_then(|position| pair_of(nodes, node, position as usize));
            let (mut operands, read) = ([0; 3], pair.as_ref().map_or(node.operands(), |pair| &pair.operands));
            for (register, &operand) in operands.iter_mut().zip(read) {
                *register = values[operand as usize].register;
            }
            let mut intermediate_register = None;
            let kernel = match node.step {
                Step::Input(_) | Step::Position => continue,
                Step::Constant(bytes) => {
                    let word = Scalar::from_le_bytes(bytes);
                    values[at].register = self.new_register();
                    self.constants.push(Constant { word, register: values[at].register, width: node.dtype.width() });
                    continue;
                }
                Step::Cast(operand) => {
                    let mut from = expr.dtype_of(operand);
                    if let Some(between) = intermediate_cast(from, node.dtype) {
                        let result = free.pop().unwrap_or_else(|| self.new_register());
                        self.instructions.push(Instruction {
                            kernel: cast_kernel(from, between, isa),
                            result,
                            operands,
                        });
                        self.widest = self.widest.max(between.size());
                        (from, operands[0], intermediate_register) = (between, result, Some(result));
                    }
                    cast_kernel(from, node.dtype, isa)
                }
                Step::Apply(op, [first, ..]) => match pair {
                    Some(pair) => pair.kernel(node.dtype, isa),
                    None => op_kernel(op, expr.dtype_of(first), isa).expect("an op with a body"),
                },
                Step::Select(_) => select_kernel(node.dtype.width(), isa),
                Step::Part(_, which) => part_kernel(node.dtype, which, isa),
                Step::Complex(_) => complex_kernel(node.dtype, isa),
            };
            let reused = if at + 1 < nodes.len() { free.pop() } else { None };
            values[at].register = reused.unwrap_or_else(|| self.new_register());
            self.instructions.push(Instruction { kernel, result: values[at].register, operands });
            if let Some(register) = intermediate_register {
                free.push(register);
            }
            for &operand in read {
                let value = &mut values[operand as usize];
                value.uses -= 1;
                if value.uses == 0 && !nodes[operand as usize].operands().is_empty() {
                    free.push(value.register);
                }
            }
        }
    }

    /// How many elements to compute in one chunk.
    pub(crate) fn chunk_size(&self) -> usize {
        /// A unit of weight takes from 0.1 ns in cache to 2 ns from memory at a bad stride.
        const CHUNK_WEIGHT: usize = 1 << 19;
        (CHUNK_WEIGHT / (self.weight + 1)).max(64) * if self.widest == 1 { 2 } else { 1 }
    }
}

fn pair_of(nodes: &[Node], node: &Node, position: usize) -> Option<Pair> {
    Pair::of(node.step, position, nodes[node.operands()[position] as usize].step, node.dtype)
}

/// Fuses an operand into each node that can take one. Its own uses drop to none, so it gets no loop.
fn pair_up(nodes: &[Node], values: &mut [Value]) {
    for (at, node) in nodes.iter().enumerate() {
        let is_free = |value: Value| value.uses == 1 && value.fused_operand.is_none();
        let mut candidates = node.operands().iter().enumerate().filter(|(_, it)| is_free(values[**it as usize]));
        let found = candidates.find_map(|(position, &it)| Some((position, it, pair_of(nodes, node, position)?)));
        let Some((position, inner, pair)) = found.filter(|_| values[at].uses > 0) else { continue };
        for &operand in node.operands().iter().chain(nodes[inner as usize].operands()) {
            values[operand as usize].uses -= 1;
        }
        pair.operands.iter().for_each(|&operand| values[operand as usize].uses += 1);
        values[at].fused_operand = Some(position as u8);
    }
}
