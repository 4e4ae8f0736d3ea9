//! What the back ends share of scans and windows. A *lane* is the elements along the axis that one runs over.

use crate::{DType, Element, Expr};

/// How each element of a lane joins the result before it. The first result is the first element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accumulation {
    Sum,
    Prod,
    /// `Min` and `Max` stay NaN from the first one on.
    Min,
    Max,
    /// `alpha` times the element, plus `1 - alpha` times the result before.
    Average {
        alpha: f64,
    },
    /// The same, but NaN and infinities are passed over, while the result before them goes on losing weight. It is NaN
    /// until the first finite element.
    SkippingAverage {
        alpha: f64,
    },
}

impl Accumulation {
    /// Only an average has one.
    pub fn alpha(self) -> Option<f64> {
        match self {
            Self::Average { alpha } | Self::SkippingAverage { alpha } => Some(alpha),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Sum,
    Mean,
    Min,
    Max,
    Variance,
    Deviation,
}

/// A statistic of every `width` successive elements of a lane, which goes where the last of them is.
#[derive(Clone, Copy, Debug)]
pub struct Rolling {
    pub statistic: Statistic,
    /// At least 1.
    pub width: usize,
    pub ddof: f64,
}

impl Rolling {
    /// What a window's sum, or its sum of squared deviations, is divided by.
    pub fn divisor(&self) -> f64 {
        match self.statistic {
            Statistic::Mean => self.width as f64,
            Statistic::Variance | Statistic::Deviation => (self.width as f64 - self.ddof).max(0.0),
            Statistic::Sum | Statistic::Min | Statistic::Max => 1.0,
        }
    }

    /// How many positions of a lane come before the end of its first window.
    pub fn blanks(&self, length: usize) -> usize {
        length.min(self.width - 1)
    }

    /// The value at those positions.
    pub fn blank(dtype: DType) -> Expr {
        let mut expr = Expr::default();
        let wide = expr.constant(f64::NAN.to_word(), DType::F64);
        let root = expr.cast(wide, dtype);
        expr.rooted_at(root)
    }
}
