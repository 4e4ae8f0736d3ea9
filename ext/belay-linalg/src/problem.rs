//! What is to be computed for each matrix of a batch, and what that takes.

use belay_core::DType;

use crate::batch::Form;

/// How many columns an orthogonal factor has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// As many as the matrix's shorter side.
    Reduced,
    /// As many as it has rows.
    Complete,
}

#[derive(Clone, Copy)]
pub enum Routine {
    Solve,
    Inverse,
    /// With `logarithm`, gives the sign and then the logarithm of the magnitude.
    Determinant {
        logarithm: bool,
    },
    /// Solves with one triangle of the matrix, or of its conjugate.
    Triangular {
        lower: bool,
        unit_diagonal: bool,
        conjugate: bool,
    },
    /// Reads the upper or the lower triangle, and gives the factor of that form.
    Cholesky {
        upper: bool,
    },
    /// Gives R, and then Q if it has an extent.
    Qr(Option<Extent>),
    /// Gives the singular values, and then U and Vᵀ if they have an extent.
    Svd(Option<Extent>),
    /// Reads one triangle, and gives the eigenvalues and then any eigenvectors.
    Eigh {
        upper: bool,
        vectors: bool,
    },
    /// Gives the eigenvalues and then any eigenvectors, as complex numbers.
    Eig {
        vectors: bool,
    },
    /// Singular values up to `cutoff` times the greatest count as 0.
    LeastSquares {
        cutoff: f64,
    },
    /// Least squares, with the identity as the right-hand sides.
    PseudoInverse {
        cutoff: f64,
    },
}

#[derive(Clone, Copy)]
pub struct Problem {
    pub routine: Routine,
    pub rows: usize,
    pub columns: usize,
    /// The number of right-hand sides.
    pub sides: usize,
    /// That of the operands and results: `F32` or `F64`.
    pub dtype: DType,
    /// Whether the operands have a last axis for their real and imaginary parts.
    pub is_complex: bool,
}

impl Problem {
    pub(crate) fn shorter(&self) -> usize {
        self.rows.min(self.columns)
    }

    /// The columns of an orthogonal factor that has this many rows.
    pub(crate) fn width(&self, extent: Extent, rows: usize) -> usize {
        if extent == Extent::Complete { rows } else { self.shorter() }
    }

    /// Complex equations are solved as real ones of twice the order. Any other problem stays as it is.
    pub(crate) fn embedded(&self) -> Self {
        if self.form_of_matrix() != Form::Block {
            return *self;
        }
        Self { rows: 2 * self.rows, columns: 2 * self.columns, is_complex: false, ..*self }
    }

    pub(crate) fn form_of_matrix(&self) -> Form {
        use Routine::{Inverse, LeastSquares, PseudoInverse, Solve};
        match self.routine {
            Solve | Inverse | LeastSquares { .. } | PseudoInverse { .. } if self.is_complex => Form::Block,
            _ => self.form_of_sides(),
        }
    }

    pub(crate) fn form_of_sides(&self) -> Form {
        if self.is_complex { Form::Stacked } else { Form::Real }
    }

    pub(crate) fn form_of_result(&self, at: usize) -> Form {
        match (self.routine, at) {
            (Routine::Eig { .. }, _) => Form::Stacked,
            (Routine::Svd(_) | Routine::Eigh { .. }, 0) | (Routine::Determinant { .. }, 1) => Form::Real,
            (Routine::Inverse | Routine::PseudoInverse { .. }, _) => self.form_of_matrix(),
            _ => self.form_of_sides(),
        }
    }

    /// Whether a result has a last axis for its real and imaginary parts, which [`Self::results`] leaves out.
    pub fn gives_complex(&self, at: usize) -> bool {
        self.form_of_result(at) != Form::Real
    }

    /// The shape of each result for one matrix.
    pub fn results(&self) -> Vec<Vec<usize>> {
        let (m, n, k) = (self.rows, self.columns, self.shorter());
        match self.routine {
            Routine::Solve | Routine::Triangular { .. } | Routine::LeastSquares { .. } => vec![vec![n, self.sides]],
            Routine::Inverse | Routine::PseudoInverse { .. } | Routine::Cholesky { .. } => vec![vec![n, m]],
            Routine::Determinant { logarithm } => vec![vec![]; 1 + usize::from(logarithm)],
            Routine::Qr(None) => vec![vec![k, n]],
            Routine::Qr(Some(extent)) => vec![vec![self.width(extent, m), n], vec![m, self.width(extent, m)]],
            Routine::Svd(None) => vec![vec![k]],
            Routine::Svd(Some(extent)) => {
                vec![vec![k], vec![m, self.width(extent, m)], vec![self.width(extent, n), n]]
            }
            Routine::Eigh { vectors: true, .. } | Routine::Eig { vectors: true } => vec![vec![n], vec![n, n]],
            Routine::Eigh { .. } | Routine::Eig { .. } => vec![vec![n]],
        }
    }

    /// A guess at the nanoseconds that one matrix takes.
    pub fn cost(&self) -> u64 {
        if self.form_of_matrix() == Form::Block {
            return self.embedded().cost();
        }
        let [m, n, k, sides] = [self.rows, self.columns, self.shorter(), self.sides].map(|length| length as f64);
        let results: f64 = self.results().iter().map(|shape| shape.iter().map(|&n| n as f64).product::<f64>()).sum();
        let elements = m * (n + sides) + results;
        // Operations for each element and each step of the elimination, and the iterations' time for each of k².
        let (operations, iterating) = match self.routine {
            Routine::Cholesky { .. } => (0.2, 0.0),
            Routine::Solve | Routine::Inverse | Routine::Determinant { .. } => (1.5, 0.0),
            Routine::Triangular { .. } => (1.5 * sides / (n + sides).max(1.0), 0.0),
            Routine::Eig { .. } => (60.0, 200.0),
            Routine::Qr(_) => (2.5, 10.0),
            Routine::Eigh { .. } => (2.5, 100.0),
            Routine::Svd(_) | Routine::LeastSquares { .. } | Routine::PseudoInverse { .. } => (6.0, 200.0),
        };
        // Complex routines take four times the arithmetic, and most do it a column at a time.
        let operations = match self.routine {
            _ if !self.is_complex => operations,
            Routine::Eig { .. } => 4.0 * operations,
            _ => 12.0 * operations,
        };
        (200.0 + elements * (3.0 + operations * k / 30.0) + iterating * k * k) as u64
    }
}
