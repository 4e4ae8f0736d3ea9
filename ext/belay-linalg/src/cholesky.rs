use belay_core::{Result, bail};
use faer::Par;
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::prelude::{Reborrow, ReborrowMut};

use crate::batch::Item;
use crate::matrix::clear_above_diagonal;
use crate::method::Method;
use crate::problem::{Problem, Routine};
use crate::workspace::{Workspace, bytes_for};

pub const METHOD: Method = Method { scratch_bytes, run };

fn scratch_bytes(problem: &Problem) -> usize {
    let n = problem.rows;
    bytes_for::<f64>(&[(n, n)], cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default()))
}

fn run(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let upper = matches!(problem.routine, Routine::Cholesky { upper: true });
    let mut factor = workspace.matrix::<f64>(problem.rows, problem.rows);
    item.a.adjoint_if(upper).load(factor.rb_mut());
    clear_above_diagonal(factor.rb_mut());
    if !factor.rb().is_all_finite() {
        bail!(LinAlg, "the matrix holds NaN or an infinity");
    }
    if cholesky_in_place(factor.rb_mut(), Default::default(), Par::Seq, workspace.into_stack(), Default::default())
        .is_err()
    {
        bail!(LinAlg, "the matrix is not positive definite");
    }
    clear_above_diagonal(factor.rb_mut());
    item.results[0].adjoint_if(upper).store(factor.rb());
    Ok(())
}
