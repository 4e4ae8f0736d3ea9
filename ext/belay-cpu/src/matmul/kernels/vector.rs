/// A register of elements. Only a CPU with its instruction set can make one, which is what makes the safe methods sound.
/// Addresses need only be aligned for one element.
pub trait Vector: Copy {
    /// A power of two, at most [`MAX_LANES`].
    const LANES: usize;
    const BYTES: usize = size_of::<Self>();
    /// Whether loading part of a vector is about as fast as loading all of it.
    const HAS_MASKS: bool;
    type Element: Copy;
    /// Names the first so many lanes.
    type Mask: Copy;

    /// # Safety
    /// The CPU has the instruction set, and `lanes` is at most [`Self::LANES`].
    unsafe fn mask(lanes: usize) -> Self::Mask;

    /// # Safety
    /// The CPU has the instruction set.
    unsafe fn zero() -> Self;

    /// # Safety
    /// The CPU has the instruction set, and one element is readable.
    unsafe fn splat(from: *mut u8) -> Self;

    /// The other lanes are zero.
    ///
    /// # Safety
    /// The CPU has the instruction set, and the lanes in the mask are readable.
    unsafe fn load_part(from: *mut u8, mask: Self::Mask) -> Self;

    /// # Safety
    /// The CPU has the instruction set, and the lanes in the mask are writable.
    unsafe fn store_part(self, to: *mut u8, mask: Self::Mask);

    fn add(self, other: Self) -> Self;

    /// `self + a * b`.
    fn add_product(self, a: Self, b: Self) -> Self;

    /// Stores the sum of the lanes, plus the element that was there if `accumulate`.
    ///
    /// # Safety
    /// The CPU has the instruction set, and one element is writable.
    unsafe fn store_sum(self, to: *mut u8, accumulate: bool);

    /// Moves each lane down by `lanes`, and the first ones round to the end.
    fn rotate(self, lanes: usize) -> Self;

    /// Lanes from `self` and `other` in turn: those of their lower halves, then those of their upper halves.
    fn interleave(self, other: Self) -> [Self; 2];

    /// # Safety
    /// The CPU has the instruction set, and a whole vector is readable.
    #[inline(always)]
    unsafe fn load(from: *mut u8) -> Self {
        // SAFETY: the caller guarantees it.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// # Safety
    /// As for [`Self::load_part`] with a mask, and for [`Self::load`] without.
    #[inline(always)]
    unsafe fn load_some(from: *mut u8, mask: Option<Self::Mask>) -> Self {
        // SAFETY: the caller guarantees it.
        unsafe { if let Some(mask) = mask { Self::load_part(from, mask) } else { Self::load(from) } }
    }

    /// # Safety
    /// The CPU has the instruction set, and a whole vector is writable.
    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        // SAFETY: the caller guarantees it.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }
}

pub const MAX_LANES: usize = 16;
/// The most rows in any kernel.
pub const MAX_ROWS: usize = 6;

/// The registers in which a kernel keeps its part of `c`.
pub type Sums<V, const ROWS: usize, const WIDTH: usize> = [[V; WIDTH]; ROWS];

/// Adds up sums that were gathered side by side.
#[inline(always)]
pub fn add_ways<V: Vector, const ROWS: usize, const WIDTH: usize>(
    ways: &[Sums<V, ROWS, WIDTH>; 4],
) -> Sums<V, ROWS, WIDTH> {
    let [mut sums, second, third, fourth] = *ways;
    for row in 0..ROWS {
        for at in 0..WIDTH {
            sums[row][at] = sums[row][at].add(second[row][at]).add(third[row][at].add(fourth[row][at]));
        }
    }
    sums
}

/// How many bytes ahead to fetch an operand that is read straight through.
pub const STREAM_AHEAD: usize = 2048;
