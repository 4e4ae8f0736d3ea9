//! Elements as plain bits, for code that only moves them.

/// One element of any dtype, in the low bytes.
pub type Scalar = u128;

/// The bytes in one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    One = 1,
    Two = 2,
    Four = 4,
    Eight = 8,
    Sixteen = 16,
}

impl Width {
    pub const ALL: [Self; 5] = [Self::One, Self::Two, Self::Four, Self::Eight, Self::Sixteen];

    pub const fn of<T>() -> Self {
        assert!(size_of::<T>().is_power_of_two());
        Self::ALL[size_of::<T>().ilog2() as usize]
    }

    #[inline(always)]
    pub const fn bytes(self) -> usize {
        self as usize
    }
}

/// Evaluates `$body` with `$type` naming the unsigned integer of a [`Width`].
#[macro_export]
macro_rules! with_word {
    ($width:expr, $type:ident => $body:expr) => {
        $crate::with_word!($width, $type => $body, One u8, Two u16, Four u32, Eight u64, Sixteen u128)
    };
    ($width:expr, $type:ident => $body:expr, $($name:ident $word:ty),+) => {
        match $width {
            $($crate::Width::$name => {
                type $type = $word;
                $body
            })+
        }
    };
}
