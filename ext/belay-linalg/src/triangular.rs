//! `solve_triangular`, by substitution.

use belay_core::{Result, bail};
use faer::dyn_stack::StackReq;
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, Par, c64};

use crate::batch::Item;
use crate::matrix::{column, columns};
use crate::method::Method;
use crate::problem::{Problem, Routine};
use crate::scalar::{Scalar, quotient};
use crate::vector::subtract_multiple;
use crate::workspace::{Workspace, bytes_for};

pub const REAL: Method = Method {
    scratch_bytes: scratch_bytes::<f64>,
    run: |problem, item, workspace| run(problem, item, workspace, substitute_real),
};
pub const COMPLEX: Method = Method {
    scratch_bytes: scratch_bytes::<c64>,
    run: |problem, item, workspace| run(problem, item, workspace, substitute_complex),
};

fn shapes(problem: &Problem) -> [(usize, usize); 2] {
    [(problem.rows, problem.rows), (problem.rows, problem.sides)]
}

fn scratch_bytes<T>(problem: &Problem) -> usize {
    bytes_for::<T>(&shapes(problem), StackReq::EMPTY)
}

/// A lower triangle is an upper one with its rows and columns reversed.
fn run<T: Scalar>(
    problem: &Problem,
    item: &Item,
    mut workspace: Workspace,
    substitute: fn(MatMut<T>, MatMut<T>),
) -> Result<()> {
    let Routine::Triangular { lower, unit_diagonal, conjugate } = problem.routine else {
        unreachable!("the routine chose this method")
    };
    let [mut a, mut x] = shapes(problem).map(|(rows, columns)| workspace.matrix::<T>(rows, columns));
    item.a.conjugated_if(conjugate).reversed_if([lower; 2]).load(T::as_real(a.rb_mut()));
    for at in 0..problem.rows {
        if unit_diagonal {
            a[(at, at)] = T::from(1.0);
        } else if a[(at, at)] == T::ZERO {
            bail!(LinAlg, "the matrix is singular");
        }
    }
    item.b.reversed_if([lower, false]).load(T::as_real(x.rb_mut()));
    substitute(a, x.rb_mut());
    item.results[0].reversed_if([lower, false]).store(T::as_real(x).rb());
    Ok(())
}

fn substitute_real(a: MatMut<f64>, x: MatMut<f64>) {
    solve_upper_triangular_in_place(a.rb(), x, Par::Seq);
}

fn substitute_complex(mut a: MatMut<c64>, x: MatMut<c64>) {
    for x in columns(x) {
        for at in (0..x.len()).rev() {
            let known = quotient(x[at], a[(at, at)]);
            x[at] = known;
            subtract_multiple(&mut x[..at], known, column(a.rb_mut(), at));
        }
    }
}
