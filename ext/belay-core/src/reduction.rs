/// The reductions that a device implements. Every other is an expression reduced by one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Prod,
    /// `Min` and `Max` give NaN if there is one, and serve as "all" and "any" on bools.
    Min,
    Max,
    /// `ArgMin` and `ArgMax` give the first NaN, or else the first extreme.
    ArgMin,
    ArgMax,
}
