//! Building an expression with Rust's own operators, which is how derivatives and compound operations are written.

use std::cell::RefCell;

use crate::{DType, Element, Expr, NodeId, Op};

/// A node of an expression that is being built.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    expr: &'a RefCell<Expr>,
    pub node: NodeId,
}

/// A term or a number. As the second operand of an op, it takes the dtype of the first.
pub trait Beside<'a> {
    fn beside(self, first: Term<'a>) -> Term<'a>;
}

impl<'a> Beside<'a> for Term<'a> {
    fn beside(self, first: Term<'a>) -> Term<'a> {
        self.cast(first.dtype())
    }
}

impl<'a> Beside<'a> for f64 {
    fn beside(self, first: Term<'a>) -> Term<'a> {
        first.then(|expr| expr.constant(self.to_word(), DType::F64)).cast(first.dtype())
    }
}

macro_rules! unary {
    ($($name:ident $op:ident),+) => {$(
        pub fn $name(self) -> Self {
            self.unary(Op::$op)
        }
    )+};
}

macro_rules! binary {
    ($($name:ident $op:ident),+) => {$(
        pub fn $name(self, other: impl Beside<'a>) -> Self {
            self.apply(Op::$op, other)
        }
    )+};
}

impl<'a> Term<'a> {
    pub fn new(expr: &'a RefCell<Expr>, node: NodeId) -> Self {
        Self { expr, node }
    }

    pub fn dtype(self) -> DType {
        self.expr.borrow().dtype_of(self.node)
    }

    fn then(self, push: impl FnOnce(&mut Expr) -> NodeId) -> Self {
        Self { node: push(&mut self.expr.borrow_mut()), ..self }
    }

    pub fn cast(self, dtype: DType) -> Self {
        self.then(|expr| expr.cast(self.node, dtype))
    }

    pub fn unary(self, op: Op) -> Self {
        self.then(|expr| expr.apply(op, &[self.node]))
    }

    pub fn apply(self, op: Op, other: impl Beside<'a>) -> Self {
        let other = other.beside(self);
        self.then(|expr| expr.apply(op, &[self.node, other.node]))
    }

    /// `other` where `condition` holds, and this elsewhere.
    pub fn unless(self, condition: Self, other: impl Beside<'a>) -> Self {
        let other = other.beside(self);
        self.then(|expr| expr.select(condition.node, other.node, self.node))
    }

    /// This where `condition` holds, and 0 elsewhere, even in place of NaN.
    pub fn only_if(self, condition: Self) -> Self {
        self.zero().unless(condition, self)
    }

    /// A number in this term's dtype.
    pub fn constant(self, value: f64) -> Self {
        value.beside(self)
    }

    /// An int64.
    pub fn integer(self, value: i64) -> Self {
        self.then(|expr| expr.constant((value as u64).into(), DType::I64))
    }

    pub fn zero(self) -> Self {
        self.constant(0.0)
    }

    /// The real and the imaginary part, of a term that may be real.
    pub fn parts(self) -> [Self; 2] {
        [0, 1].map(|which| self.then(|expr| expr.part(self.node, which)))
    }

    pub fn complex([real, imag]: [Self; 2]) -> Self {
        real.then(|expr| expr.complex([real.node, imag.node]))
    }

    pub fn conj(self) -> Self {
        if !self.dtype().is_complex() {
            return self;
        }
        let [real, imag] = self.parts();
        Self::complex([real, -imag])
    }

    unary!(abs Abs, sign Sign, square Square, rsqrt Rsqrt, exp Exp, log Log, sin Sin, cos Cos, sinh Sinh, cosh Cosh);
    unary!(erf Erf, sigmoid Sigmoid, relu Relu, sqrt Sqrt, log2 Log2, floor Floor, is_nan IsNan, is_finite IsFinite);
    binary!(eq Equal, ne NotEqual, lt Less, le LessEqual, gt Greater, ge GreaterEqual, and LogicalAnd, or LogicalOr);
    binary!(pow Pow, hypot Hypot, floor_div Div, minimum Minimum, maximum Maximum);
}

macro_rules! operators {
    ($($trait:ident $name:ident $op:ident),+) => {$(
        impl<'a, T: Beside<'a>> std::ops::$trait<T> for Term<'a> {
            type Output = Self;

            fn $name(self, other: T) -> Self {
                self.apply(Op::$op, other)
            }
        }

        impl<'a> std::ops::$trait<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $name(self, other: Term<'a>) -> Term<'a> {
                self.beside(other).apply(Op::$op, other)
            }
        }
    )+};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

impl std::ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Negative)
    }
}
