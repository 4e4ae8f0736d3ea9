//! Covariance and correlation.

use belay_core::{DType, Layout, Result, bail};

use crate::fused::FusedExpr;
use crate::ops::join::join;
use crate::ops::product::matmul;
use crate::ops::reduce::Axes;
use crate::ops::statistics::Sample;
use crate::ops::view::diagonal;
use crate::{Array, Call, Operand};

/// Observations of some variables.
pub struct Variables {
    /// Matrices that agree on the number of observations.
    tables: Vec<Array>,
    /// The axis that counts the variables.
    axis: usize,
    /// The result's.
    dtype: DType,
}

impl Variables {
    /// A vector is one variable, whatever `are_rows` says.
    pub fn new(first: &Operand, second: Option<&Operand>, are_rows: bool, dtype: Option<DType>) -> Result<Self> {
        let (axis, dtype) = (usize::from(!are_rows), dtype.unwrap_or(DType::F64));
        if !dtype.is_float() {
            bail!(DType, "a covariance needs a float dtype, not {dtype}");
        }
        let table = |operand: &Operand| {
            let array = operand.to_argument(dtype)?;
            match array.ndim() {
                0 => Ok(array.with_new_axis(0).with_new_axis(0)),
                1 => Ok(array.with_new_axis(axis)),
                2 => Ok(array),
                _ => bail!(Shape, "variables must be a vector or a matrix, not of shape {:?}", array.shape()),
            }
        };
        let tables: Vec<_> = [first].into_iter().chain(second).map(table).collect::<Result<_>>()?;
        let [ours, theirs] = [0, tables.len() - 1].map(|at| tables[at].shape()[1 - axis]);
        if ours != theirs {
            bail!(Shape, "the arrays must have as many observations each, not {ours} and {theirs}");
        }
        Ok(Self { tables, axis, dtype })
    }

    pub fn covariance(&self, call: &Call, ddof: f64, out: Option<&Array>) -> Result<Array> {
        let products = FusedExpr::of(&self.squeezed(self.products(call, out)?), self.dtype.widened());
        products.map(|sum| sum / (self.observations() as f64 - ddof).max(0.0)).cast(self.dtype).evaluate(call, out)
    }

    /// Clipped, since rounding can take it a little past 1.
    pub fn correlation(&self, call: &Call, out: Option<&Array>) -> Result<Array> {
        let (products, wide) = (self.products(call, out)?, self.dtype.widened());
        let norms = FusedExpr::of(&diagonal(&products, 0, 0, 1)?, wide).map(|x| x.sqrt()).evaluate(call, None)?;
        let [across, down] = [0, 1].map(|axis| self.squeezed(norms.with_new_axis(axis)));
        // Dividing once, by the product, keeps the matrix symmetric.
        let quotients = FusedExpr::over(wide, [&self.squeezed(products), &across, &down], |[x, a, b]| x / (a * b))?;
        quotients.map(|x| x.maximum(-1.0).minimum(1.0)).cast(self.dtype).evaluate(call, out)
    }

    fn count(&self) -> usize {
        self.tables.iter().map(|table| table.shape()[self.axis]).sum()
    }

    fn observations(&self) -> usize {
        self.tables[0].shape()[1 - self.axis]
    }

    /// The result for one variable is 0-d.
    fn squeezed(&self, matrix: Array) -> Array {
        if self.count() == 1 { matrix.viewed(Layout::at(matrix.layout.offset)) } else { matrix }
    }

    /// For each pair of variables, the sum of the products of their deviations from their means.
    fn products(&self, call: &Call, out: Option<&Array>) -> Result<Array> {
        let (square, wide) = ([self.count(); 2], self.dtype.widened());
        Array::check_fits(&square, wide, call.device())?;
        out.map(|out| out.check_receives(if self.count() == 1 { &[] } else { &square }, self.dtype)).transpose()?;

        let table = match &self.tables[..] {
            [table] => table.clone(),
            tables => join(call, tables, self.axis, wide)?,
        };
        let axes = Axes::new(&table, Some(&[1 - self.axis as i64]), true)?;
        let means = Sample::new(&table, &axes, Some(wide), false)?.mean(call)?;
        let deviations = FusedExpr::of(&table, wide).zip(&means, |x, mean| x - mean)?.evaluate(call, None)?;
        let [rows, columns] = [self.axis, 1 - self.axis].map(|first| deviations.permuted(&[first, 1 - first]));
        matmul(call, &Operand::Array(rows), &Operand::Array(columns), None)
    }
}
