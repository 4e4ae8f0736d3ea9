//! Kernels move complex elements, and split and join their parts. So before a primitive runs, its expression is
//! *lowered* to real arithmetic on the parts. All else that is complex is refused here, whichever operation asked for it.

mod formulas;

use std::cell::RefCell;

use belay_core::{DType, Error, Expr, Layout, Op, Result, Step, Term, bail, error};

use super::Primitive;
use crate::{Array, Call};

/// Where the parts of complex elements lie, counted in floats, on a last axis of 2. A real layout is as it was.
pub(crate) fn pairs_of(dtype: DType, layout: &Layout) -> Layout {
    let mut pairs = layout.clone();
    if dtype.is_complex() {
        pairs.offset = pairs.offset.wrapping_mul(2);
        // An axis of one position may have any stride.
        pairs.strides.iter_mut().for_each(|stride| *stride = stride.wrapping_mul(2));
        pairs.push(2, 1);
    }
    pairs
}

impl Primitive {
    #[inline]
    pub(crate) fn lower_complex(&mut self, call: &Call, inputs: &[Array]) -> Result<()> {
        let result = match self {
            Self::Map(map) | Self::Reduce(map, _) => {
                if map.expr.nodes().iter().any(|node| node.dtype.is_complex()) {
                    map.expr = lowered(&map.expr, call.name())?;
                }
                let Self::Reduce(map, reduce) = self else { return Ok(()) };
                return refuse_complex(call, [map.expr.dtype(), reduce.dtype]);
            }
            Self::Copy(_) | Self::Transfer | Self::Pairs => return Ok(()),
            Self::Gather(_) | Self::Scatter(_) | Self::ScatterAdd(_) => return Ok(()),
            Self::Join { dtype, .. } if inputs.iter().all(|part| part.dtype() == *dtype) => return Ok(()),
            Self::Custom(custom) if custom.op.takes_complex() => return Ok(()),
            Self::Custom(custom) => custom.op.result(inputs).dtype,
            Self::Join { dtype, .. }
            | Self::Matmul { dtype, .. }
            | Self::Normalize { dtype, .. }
            | Self::OneHot { dtype, .. }
            | Self::Quantile { dtype, .. }
            | Self::Random { dtype, .. }
            | Self::Scan { dtype, .. }
            | Self::Rolling { dtype, .. } => *dtype,
            _ => DType::Bool,
        };
        refuse_complex(call, inputs.iter().map(Array::dtype).chain([result]))
    }
}

#[inline]
fn refuse_complex(call: &Call, dtypes: impl IntoIterator<Item = DType>) -> Result<()> {
    dtypes.into_iter().find(|dtype| dtype.is_complex()).map_or(Ok(()), |dtype| Err(undefined(call.name(), dtype)))
}

#[cold]
fn undefined(name: &str, dtype: DType) -> Error {
    error!(DType, "{name} is not defined for {dtype}; take real or abs first")
}

/// `name` is that of the call.
#[cold]
fn lowered(expr: &Expr, name: &str) -> Result<Expr> {
    let result = RefCell::new(Expr::default());
    let mut terms = Vec::<Term>::with_capacity(expr.nodes().len());
    for node in expr.nodes() {
        let term = |id: u16| terms[id as usize];
        let push = |add: &dyn Fn(&mut Expr) -> u16| Term::new(&result, add(&mut result.borrow_mut()));
        let lowered = match node.step {
            Step::Input(at) => push(&|expr| expr.input(at as usize, node.dtype)),
            Step::Constant(bytes) => push(&|expr| expr.constant(u128::from_le_bytes(bytes), node.dtype)),
            Step::Position => push(&Expr::position),
            Step::Part(whole, which) => term(whole).parts()[which as usize],
            Step::Complex(parts) => Term::complex(parts.map(term)),
            Step::Cast(value) => cast(term(value), node.dtype, name)?,
            Step::Select([mask, set, clear]) if node.dtype.is_complex() => {
                Term::complex(formulas::choose(term(mask), term(set).parts(), term(clear).parts()))
            }
            Step::Select([mask, set, clear]) => term(clear).unless(term(mask), term(set)),
            Step::Apply(op, [a, b, _]) if term(a).dtype().is_complex() => {
                let exponent = whole_exponent(expr, op, b);
                formulas::apply(op, term(a), term(b), exponent).ok_or_else(|| undefined(name, term(a).dtype()))?
            }
            Step::Apply(op, operands) => {
                let operands = operands.map(|id| term(id).node);
                push(&|expr| expr.apply(op, &operands[..op.arity()]))
            }
        };
        terms.push(lowered);
    }
    let root = terms[expr.root() as usize].node;
    Ok(result.take().into_rooted_at(root))
}

fn cast<'a>(value: Term<'a>, to: DType, name: &str) -> Result<Term<'a>> {
    let (from, [real, imag]) = (value.dtype(), value.parts());
    Ok(match to {
        _ if to.is_complex() => Term::complex([real, imag].map(|part| part.cast(to.part()))),
        _ if !from.is_complex() => value.cast(to),
        DType::Bool => real.ne(0.0).or(imag.ne(0.0)),
        _ => bail!(DType, "{name} would drop the imaginary parts in casting {from} to {to}; take real or abs first"),
    })
}

/// The exponent of a power, if it is a constant small integer. As in NumPy, such a power is taken by multiplying.
fn whole_exponent(expr: &Expr, op: Op, exponent: u16) -> Option<i32> {
    let node = expr.nodes()[exponent as usize];
    let (Op::Pow, Step::Constant(bytes)) = (op, node.step) else { return None };
    let [real, imag] =
        belay_core::Number::from_word(u128::from_le_bytes(bytes), node.dtype).parts().map(|it| it.to_f64());
    (imag == 0.0 && real.fract() == 0.0 && real.abs() < 100.0).then_some(real as i32)
}
