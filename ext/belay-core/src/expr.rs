use smallvec::SmallVec;

use crate::{DType, Element, Number, Op, Scalar, with_element};

pub type NodeId = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// An element of the numbered input array.
    Input(u16),
    /// The bytes of one element: not a [`Scalar`], whose alignment would double the size of a node.
    Constant([u8; size_of::<Scalar>()]),
    /// The element's row-major position, as an int64.
    Position,
    Cast(NodeId),
    /// An op on operands that share a dtype, which is never a 16-bit float. Spare operands repeat the first.
    Apply(Op, [NodeId; 3]),
    /// The second operand where the first, a bool, is set, and the third elsewhere.
    Select([NodeId; 3]),
    /// Of a complex value, the real part (0) or the imaginary one (1).
    Part(NodeId, u8),
    /// A complex value, from its two parts.
    Complex([NodeId; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub step: Step,
    pub dtype: DType,
}

impl Node {
    #[inline]
    pub fn operands(&self) -> &[NodeId] {
        match &self.step {
            Step::Input(_) | Step::Constant(_) | Step::Position => &[],
            Step::Cast(operand) | Step::Part(operand, _) => std::slice::from_ref(operand),
            Step::Apply(op, operands) => &operands[..op.arity()],
            Step::Select(operands) => operands,
            Step::Complex(parts) => parts,
        }
    }

    #[inline]
    fn can_fail(&self) -> bool {
        matches!(self.step, Step::Apply(op, _) if op.can_fail(self.dtype))
    }

    /// A rough count of vector instructions.
    #[inline]
    pub fn weight(&self) -> usize {
        if let Step::Apply(op, _) = self.step { op.weight(self.dtype) } else { 1 }
    }
}

/// An expression for one element of a result. Operands come before their users and the last node is the result. Each node
/// is rounded to its own dtype, so it gives the same bits whole as it does a node at a time.
///
/// No kernel takes a cast, an op or a selection of complex values. They are first rewritten in terms of their parts.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Expr {
    nodes: SmallVec<[Node; 6]>,
    /// These two are sums over the nodes, kept since each operation of a long chain asks for them.
    weight: u32,
    hazards: u32,
}

impl Clone for Expr {
    /// A `SmallVec`'s own `clone` goes node by node. The room is for the nodes that fusion adds.
    fn clone(&self) -> Self {
        let mut nodes = SmallVec::with_capacity(self.nodes.len() + if self.nodes.spilled() { 4 } else { 0 });
        nodes.extend_from_slice(&self.nodes);
        Self { nodes, ..*self }
    }
}

impl Expr {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn root(&self) -> NodeId {
        (self.nodes.len() - 1) as NodeId
    }

    pub fn dtype(&self) -> DType {
        self.dtype_of(self.root())
    }

    pub fn dtype_of(&self, node: NodeId) -> DType {
        self.nodes[node as usize].dtype
    }

    /// Adds a node, or finds the equal one that is already there.
    fn push(&mut self, step: Step, dtype: DType) -> NodeId {
        let node = Node { step, dtype };
        let earliest = node.operands().iter().max().map_or(0, |&last| last as usize + 1);
        let found = self.nodes[earliest..].iter().position(|other| *other == node).map(|at| earliest + at);
        found.unwrap_or_else(|| {
            self.nodes.push(node);
            (self.weight, self.hazards) =
                (self.weight + node.weight() as u32, self.hazards + u32::from(node.can_fail()));
            self.nodes.len() - 1
        }) as NodeId
    }

    /// Takes back all but the first nodes.
    pub fn truncate(&mut self, length: usize) {
        for node in self.nodes.drain(length.min(self.nodes.len())..) {
            (self.weight, self.hazards) =
                (self.weight - node.weight() as u32, self.hazards - u32::from(node.can_fail()));
        }
    }

    pub fn input(&mut self, index: usize, dtype: DType) -> NodeId {
        self.push(Step::Input(index as u16), dtype)
    }

    pub fn constant(&mut self, word: Scalar, dtype: DType) -> NodeId {
        self.push(Step::Constant(word.to_le_bytes()), dtype)
    }

    pub fn position(&mut self) -> NodeId {
        self.push(Step::Position, DType::I64)
    }

    pub fn cast(&mut self, node: NodeId, to: DType) -> NodeId {
        match self.nodes[node as usize] {
            Node { dtype, .. } if dtype == to => node,
            Node { step: Step::Constant(bytes), dtype } if !dtype.is_complex() || to.is_complex() => {
                self.constant(cast_word(Scalar::from_le_bytes(bytes), dtype, to), to)
            }
            _ => self.push(Step::Cast(node), to),
        }
    }

    /// Applies `op` to operands of one dtype, for which it must have a body.
    pub fn apply(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let dtype = self.dtype_of(operands[0]);
        assert!(operands.len() == op.arity() && operands.iter().all(|&node| self.dtype_of(node) == dtype));
        if op == Op::Abs && dtype.is_complex() {
            let parts = [0, 1].map(|which| self.part(operands[0], which));
            return self.apply(Op::Hypot, &parts);
        }
        let wide = [0, 1, 2].map(|at| self.cast(*operands.get(at).unwrap_or(&operands[0]), dtype.widened()));
        let result = self.push(Step::Apply(op, wide), op.result_dtype(dtype.widened()));
        self.cast(result, op.result_dtype(dtype))
    }

    pub fn select(&mut self, mask: NodeId, set: NodeId, clear: NodeId) -> NodeId {
        assert_eq!(self.dtype_of(set), self.dtype_of(clear));
        let mask = self.cast(mask, DType::Bool);
        self.push(Step::Select([mask, set, clear]), self.dtype_of(set))
    }

    /// The real part (0) or the imaginary one (1), of a value that may be real.
    pub fn part(&mut self, node: NodeId, which: u8) -> NodeId {
        let Node { step, dtype } = self.nodes[node as usize];
        match step {
            _ if !dtype.is_complex() => {
                if which == 0 {
                    node
                } else {
                    self.constant(0, dtype)
                }
            }
            Step::Complex(parts) => parts[which as usize],
            Step::Constant(bytes) => {
                let (word, bits) = (Scalar::from_le_bytes(bytes), 4 * dtype.size());
                self.constant(word >> (bits * which as usize) & ((1 << bits) - 1), dtype.part())
            }
            _ => self.push(Step::Part(node, which), dtype.part()),
        }
    }

    /// The parts are real, and are cast to those of the smallest complex dtype that holds both.
    pub fn complex(&mut self, parts: [NodeId; 2]) -> NodeId {
        let dtype = self.dtype_of(parts[0]).to_complex().promote(self.dtype_of(parts[1]));
        let parts = parts.map(|part| self.cast(part, dtype.part()));
        self.push(Step::Complex(parts), dtype)
    }

    /// For each node up to `root`, whether that needs it.
    #[inline]
    fn needed_by(&self, root: NodeId) -> SmallVec<[bool; 128]> {
        let mut all = SmallVec::from_buf_and_len([false; 128], 128.min(root as usize + 1));
        all.resize(root as usize + 1, false);
        let needed = &mut all[..];
        needed[root as usize] = true;
        for (at, node) in self.nodes[..needed.len()].iter().enumerate().rev() {
            if needed[at] {
                node.operands().iter().for_each(|&operand| needed[operand as usize] = true);
            }
        }
        all
    }

    /// Copies in the nodes of `other` that `root` needs, with `input` standing in for each of its inputs.
    pub fn graft(&mut self, other: &Expr, root: NodeId, mut input: impl FnMut(&mut Expr, usize) -> NodeId) -> NodeId {
        let needed = other.needed_by(root);
        let mut copies = SmallVec::<[NodeId; 32]>::with_capacity(needed.len());
        // Two branches of one chain begin alike, and that part needs no search.
        let mut is_alike = true;
        for (at, (node, &needed)) in other.nodes.iter().zip(&needed).enumerate() {
            let copy = |operand: NodeId| copies[operand as usize];
            let copied = match node.step {
                _ if !needed => 0,
                Step::Input(index) => input(self, index as usize),
                _ if is_alike && self.nodes.get(at) == Some(node) => at as NodeId,
                Step::Cast(operand) => self.push(Step::Cast(copy(operand)), node.dtype),
                Step::Apply(op, operands) => self.push(Step::Apply(op, operands.map(copy)), node.dtype),
                Step::Select(operands) => self.push(Step::Select(operands.map(copy)), node.dtype),
                Step::Part(operand, which) => self.part(copy(operand), which),
                Step::Complex(parts) => self.push(Step::Complex(parts.map(copy)), node.dtype),
                leaf => self.push(leaf, node.dtype),
            };
            is_alike &= copied as usize == at;
            copies.push(copied);
        }
        copies[root as usize]
    }

    /// The number and the dtype of each input.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, DType)> {
        self.nodes
            .iter()
            .filter_map(|it| if let Step::Input(at) = it.step { Some((at as usize, it.dtype)) } else { None })
    }

    /// As [`Expr::rooted_at`], with no copy if `root` is the last node and every other one is used.
    #[inline]
    pub fn into_rooted_at(self, root: NodeId) -> Expr {
        if root == self.root() && self.needed_by(root).iter().all(|&is_needed| is_needed) {
            self
        } else {
            self.rooted_at(root)
        }
    }

    /// The expression whose result is `root`, without the nodes that it does not need.
    pub fn rooted_at(&self, root: NodeId) -> Expr {
        let mut expr = Expr::default();
        expr.graft(self, root, |expr, index| {
            expr.input(index, self.inputs().find(|input| input.0 == index).expect("an input that the graft met").1)
        });
        expr
    }

    /// Whether some data would make evaluation fail.
    pub fn can_fail(&self) -> bool {
        self.hazards > 0
    }

    /// A rough count of vector instructions for one element.
    pub fn weight(&self) -> usize {
        self.weight as usize
    }
}

fn cast_word(word: Scalar, from: DType, to: DType) -> Scalar {
    if to.is_complex() {
        return Number::from_word(word, from).to_word(to).expect("a complex dtype takes any number");
    }
    with_element!(from, From => with_element!(to, To => From::from_word(word).cast::<To>().to_word()))
}
