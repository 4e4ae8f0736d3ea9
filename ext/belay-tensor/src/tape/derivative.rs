//! Differentiating an expression. The derivative is an expression too, so it fuses like any other.

use std::cell::RefCell;

use belay_core::{Expr, NodeId, Op, Step, Term};
use smallvec::SmallVec;

/// The gradient of one of an expression's `count` inputs. It may read those, then the result if it `has_result` (which
/// saves computing that again), and then the result's gradient.
pub fn derivative(expr: &Expr, input: usize, count: usize, has_result: bool) -> Expr {
    let (mut extended, root) = (expr.clone(), expr.root());
    let seed = extended.input(count + 1, expr.dtype());
    let result = if has_result { extended.input(count, expr.dtype()) } else { root };
    let extended = RefCell::new(extended);
    let [seed, result] = [seed, result].map(|node| Term::new(&extended, node));
    let gradient = differentiate(expr, &extended, (root, result, seed), input).unwrap_or(seed.zero()).node;
    extended.into_inner().rooted_at(gradient)
}

/// A node's gradient, in the dtype that the node is computed in.
#[derive(Clone, Copy)]
struct Adjoint<'a> {
    value: Term<'a>,
    /// Where the node was chosen, if selections may pass it over. Elsewhere its NaNs must reach no gradient.
    is_live: Option<Term<'a>>,
}

impl<'a> Adjoint<'a> {
    fn new(value: Term<'a>, is_live: Option<Term<'a>>) -> Self {
        Self { value: is_live.map_or(value, |is_live| value.only_if(is_live)), is_live }
    }

    fn plus(self, other: Self) -> Self {
        Self { value: self.value + other.value, is_live: self.is_live.zip(other.is_live).map(|(a, b)| a.or(b)) }
    }
}

/// Adds the nodes of an input's gradient to `extended`, which begins with those of `expr`.
fn differentiate<'a>(
    expr: &Expr,
    extended: &'a RefCell<Expr>,
    (root, result, seed): (NodeId, Term<'a>, Term<'a>),
    input: usize,
) -> Option<Term<'a>> {
    let (nodes, term) = (&expr.nodes()[..=root as usize], |node| Term::new(extended, node));
    let mut depends = SmallVec::<[bool; 16]>::new();
    for node in nodes {
        let is_reached =
            node.step == Step::Input(input as u16) || node.operands().iter().any(|&it| depends[it as usize]);
        depends.push(is_reached && node.dtype.is_inexact());
    }
    let mut adjoints: SmallVec<[Option<Adjoint>; 16]> = nodes.iter().map(|_| None).collect();
    adjoints[root as usize] = Some(Adjoint::new(seed.cast(seed.dtype().widened()), None));
    for (id, node) in nodes.iter().enumerate().rev().filter(|(id, _)| depends[*id]) {
        let Some(Adjoint { value, is_live }) = adjoints[id] else { continue };
        if let Step::Input(_) = node.step {
            return Some(value);
        }
        for (at, &operand) in node.operands().iter().enumerate().filter(|(_, it)| depends[**it as usize]) {
            let adjoint = match node.step {
                Step::Apply(op, operands) => {
                    let own = if id == root as usize { result } else { term(id as NodeId) };
                    Adjoint::new(pull_back(op, at, operands.map(term), own, value), is_live)
                }
                Step::Part(_, which) => {
                    let parts = if which == 0 { [value, value.zero()] } else { [value.zero(), value] };
                    Adjoint { value: Term::complex(parts), is_live }
                }
                Step::Complex(_) => Adjoint { value: value.parts()[at], is_live },
                Step::Cast(_) if node.dtype.is_complex() && !expr.dtype_of(operand).is_complex() => {
                    Adjoint { value: value.parts()[0].cast(expr.dtype_of(operand).widened()), is_live }
                }
                Step::Select([mask, ..]) => {
                    let is_chosen = if at == 1 { term(mask) } else { term(mask).eq(0.0) };
                    Adjoint::new(value, Some(is_live.map_or(is_chosen, |is_live| is_live.and(is_chosen))))
                }
                _ => Adjoint { value: value.cast(expr.dtype_of(operand).widened()), is_live },
            };
            let sum = &mut adjoints[operand as usize];
            *sum = Some(sum.map_or(adjoint, |sum| sum.plus(adjoint)));
        }
    }
    None
}

/// A complex gradient is `dL/dre + i dL/dim`, so it is multiplied by the conjugate of the op's derivative.
fn pull_back<'a>(op: Op, at: usize, operands: [Term<'a>; 3], result: Term<'a>, gradient: Term<'a>) -> Term<'a> {
    let ([a, b, _], g, is_complex) = (operands, gradient.conj(), result.dtype().is_complex());
    let slope = match (op, at) {
        (Op::Add, _) | (Op::Subtract, 0) => return gradient,
        // The table's forms of these two hold only for real numbers.
        (Op::Asinh, _) if is_complex => g * (1.0 + a.square()).rsqrt(),
        (Op::Pow, 1) if is_complex => (g * result * a.log()).unless(a.eq(0.0).and(b.parts()[0].ge(0.0)), 0.0),
        // Only an op that is about to be refused, such as a shift of complex numbers, has no derivative.
        _ => op.pull_back(at, operands, result, g).unwrap_or(g),
    };
    slope.conj()
}
