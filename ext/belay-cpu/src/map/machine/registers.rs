//! Where a running program keeps its values, and where it leaves them.

use crate::map::space::StridedOperand;

/// Where results go.
pub(super) enum Sink<'a> {
    Store(&'a StridedOperand),
    Stream(&'a mut dyn FnMut(*const u8, usize)),
}

#[derive(Clone, Copy)]
pub(super) struct Register {
    /// Where the current tile's values are: in `home`, or in an array.
    pub values: *mut u8,
    pub home: *mut u8,
    /// The address of the tile that was last gathered into `home`. A broadcast meets the same one again and again.
    pub gathered: Option<*mut u8>,
}
