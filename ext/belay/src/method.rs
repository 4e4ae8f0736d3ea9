//! Where Ruby calls Rust.

/// Makes a Ruby method of a `fn(receiver, arguments) -> Result<VALUE>`, optionally of a fixed number of arguments.
/// A `quick` one usually allocates nothing, and must not pay for memory being scarce. Only a `block` one takes a
/// block, and the rest refuse what they would ignore.
macro_rules! method {
    ($count:literal, $body:expr) => {
        method!(method!(@fixed $count, $body))
    };
    (block $count:literal, $body:expr) => {
        method!(@with true, method!(@fixed $count, $body))
    };
    (quick $body:expr) => {
        method!(@with false, $body)
    };
    (@fixed $count:literal, $body:expr) => {
        |this, arguments: &[$crate::ruby::VALUE]| {
            let arguments: [_; $count] = $crate::ruby::exactly(arguments)?;
            let body: fn($crate::ruby::VALUE, [$crate::ruby::VALUE; $count]) -> $crate::ruby::Result<_> = $body;
            body(this, arguments)
        }
    };
    (@with $allocates:literal, $body:expr) => {{
        struct Entry;
        impl $crate::ruby::Body for Entry {
            #[inline(always)]
            fn run(this: $crate::ruby::VALUE, arguments: &[$crate::ruby::VALUE]) -> $crate::ruby::VALUE {
                $crate::gc::wipe_stack_if_due($allocates);
                on_wiped_stack(this, arguments)
            }
        }
        #[inline(never)]
        fn on_wiped_stack(this: $crate::ruby::VALUE, arguments: &[$crate::ruby::VALUE]) -> $crate::ruby::VALUE {
            $crate::error::boundary(|| ($body)(this, arguments))
        }
        $crate::ruby::Method::of::<Entry>()
    }};
    ($body:expr) => {
        method!(@with true, |this, arguments| $crate::ruby::refuse_block().and_then(|()| ($body)(this, arguments)))
    };
}
