//! Which method a problem gets.

use belay_core::{DType, Result};
use faer::c64;

use crate::batch::Item;
use crate::problem::{Problem, Routine};
use crate::solve::Steps;
use crate::workspace::Workspace;
use crate::{cholesky, complex, eig, eigh, qr, solve, svd, triangular};

/// Up to this order, double precision takes hardly longer than single.
const ALWAYS_DOUBLE: usize = 64;

/// A routine in one precision.
#[derive(Clone, Copy)]
pub struct Method {
    pub scratch_bytes: fn(&Problem) -> usize,
    pub run: fn(&Problem, &Item, Workspace) -> Result<()>,
}

impl Problem {
    /// The scratch that one matrix needs, unless its results are empty.
    pub fn scratch_bytes(&self) -> usize {
        let problem = self.embedded();
        (problem.method().scratch_bytes)(&problem)
    }

    /// Most routines work in double precision whatever the dtype, as NumPy's do, which saves compiling them twice.
    /// The problem must be [embedded](Self::embedded) already.
    pub(crate) fn method(&self) -> Method {
        match self.routine {
            Routine::Determinant { .. } if self.is_complex => complex::DETERMINANT,
            Routine::Cholesky { .. } if self.is_complex => complex::CHOLESKY,
            Routine::Qr(_) if self.is_complex => complex::QR,
            Routine::Svd(_) if self.is_complex => complex::SVD,
            Routine::Eigh { .. } if self.is_complex => complex::EIGH,
            Routine::Eig { .. } if self.is_complex => eig::method::<c64>(),
            Routine::Triangular { .. } if self.is_complex => triangular::COMPLEX,
            Routine::Eig { .. } => eig::method::<f64>(),
            Routine::Triangular { .. } => triangular::REAL,
            Routine::Solve | Routine::Inverse | Routine::Determinant { .. } if self.is_single() => {
                solve::method::<f32>()
            }
            Routine::Solve | Routine::Inverse | Routine::Determinant { .. } => solve::method::<f64>(),
            Routine::Eigh { .. } if self.is_single() => eigh::method::<f32>(),
            Routine::Eigh { .. } => eigh::method::<f64>(),
            Routine::Cholesky { .. } => cholesky::METHOD,
            Routine::Qr(_) => qr::METHOD,
            Routine::Svd(_) => svd::METHOD,
            Routine::LeastSquares { .. } | Routine::PseudoInverse { .. } => svd::LEAST_SQUARES,
        }
    }

    /// For the routines that threads can share.
    pub(crate) fn steps(&self) -> Option<Steps> {
        let has_steps = matches!(self.routine, Routine::Solve | Routine::Inverse | Routine::Determinant { .. });
        (has_steps && !self.is_complex).then(if self.is_single() { Steps::of::<f32> } else { Steps::of::<f64> })
    }

    fn is_single(&self) -> bool {
        self.dtype == DType::F32 && self.rows > ALWAYS_DOUBLE
    }
}
