//! Elements as plain bits, for code that only moves them.

/// One element of any dtype, in the low bytes.
pub type Scalar = u64;

/// The bytes in one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    One = 1,
    Two = 2,
    Four = 4,
    Eight = 8,
    Sixteen = 16,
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
