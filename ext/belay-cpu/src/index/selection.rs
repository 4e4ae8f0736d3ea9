//! What an index selects.

use belay_core::{Layout, Result, Strides};

use crate::access::{Input, View};

pub enum Selector<A = View> {
    /// Positions along one axis (any integer dtype, any strides; negative counts from the end). `axis` is for messages.
    Positions { positions: A, axis: usize, length: usize, stride: isize },
    /// A bool mask (0-d too, any strides) over as many axes, whose strides these are. Acts as the 1-d list of its set
    /// elements, in row-major order.
    Mask { mask: A, strides: Strides },
}

pub type Observer = Box<dyn Fn(usize) -> Result<()> + Send + Sync>;

/// The elements that an index selects. Selectors broadcast against each other.
///
/// Positions are checked before anything is written, unless the selectors broadcast to an empty shape. The one
/// reported is the first in row-major order of the first selector that has a bad one.
pub struct Selection<Rest = View, A = View> {
    /// The indexed array, its layout holding only the axes that no selector consumes.
    pub rest: Rest,
    pub selectors: Vec<Selector<A>>,
    /// How many of `rest`'s axes come before the selectors' broadcast shape in the result.
    pub position: usize,
    /// Called with the storage offset of every element read (gather) or written (scatter), before that happens. Its
    /// error ends the job.
    pub observer: Option<Observer>,
}

/// A selection as a job holds it, apart from the indexed array.
pub type Checked = Selection<Layout, Input>;
