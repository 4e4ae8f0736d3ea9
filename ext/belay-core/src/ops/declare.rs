//! Turns the rows of the op table into the `Op` enum and one `Body` for each element type.

macro_rules! declare_ops {
    ($gradient:ident, $result:ident; $($op:ident $name:literal $operands:tt $rule:ident $weight:literal $cuda:literal {
        $($class:ident: $body:expr $(, unless $unusual:expr => $instead:expr)?;)+
    } $([$($slope:expr),+])?)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($op),+ }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),+];

            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name),+ }
            }

            #[inline]
            pub const fn arity(self) -> usize {
                match self { $(Op::$op => operand_names!($operands).len()),+ }
            }

            #[inline]
            pub const fn rule(self) -> Rule {
                match self { $(Op::$op => Rule::$rule),+ }
            }

            /// The names of its operands, and its result as a CUDA expression in them.
            pub const fn cuda(self) -> (&'static [&'static str], &'static str) {
                match self { $(Op::$op => (&operand_names!($operands), $cuda)),+ }
            }

            #[inline]
            pub(super) const fn listed_weight(self) -> usize {
                match self { $(Op::$op => $weight),+ }
            }

            /// The gradient of one operand, given that of the result. Only the ops that give floats have one.
            pub fn pull_back<'a>(self, operand: usize, values: [Term<'a>; 3], $result: Term<'a>, $gradient: Term<'a>)
                -> Option<Term<'a>>
            {
                match self { $(Op::$op => slope_of!(operand, values, $operands $(, $($slope),+)?)),+ }
            }

            /// Shows `visitor` this op's body for `dtype`, if it has one. The 16-bit floats never do.
            #[inline]
            pub fn visit_body<V: BodyVisitor>(self, dtype: DType, visitor: V) -> Option<V::Output> {
                match self {
                    $(Op::$op => { $(for_class!($class, visit_if!(dtype, visitor, $op));)+ })+
                }
                None
            }

            /// Its body for floats, if it has one, on operands that may be stand-ins.
            pub fn formula<T: Real>(self, operands: [T; 3]) -> Option<Formula<T>> {
                match self {
                    $(Op::$op => { $(return_formula!($class, $rule, operands, $operands, $body $(, $unusual)?);)+ })+
                }
                None
            }
        }

        $(
            struct $op;
            $(for_class!($class, declare_body!($op, $rule, $operands, $body $(, $unusual, $instead)?));)+
        )+
    };
}

macro_rules! operand_names {
    (($($operand:ident),+)) => { [$(stringify!($operand)),+] };
}

macro_rules! slope_of {
    ($at:ident, $values:ident, $operands:tt) => {
        None
    };
    ($at:ident, $values:ident, ($($operand:ident),+), $first:expr $(, $second:expr)?) => {{
        #[allow(unused_variables)]
        let [$($operand,)+ ..] = $values;
        match $at {
            0 => Some($first),
            $(1 => Some($second),)?
            _ => None,
        }
    }};
}

macro_rules! return_formula {
    (float, $rule:ident, $values:ident, ($($operand:ident),+), $body:expr $(, $unusual:expr)?) => {
        let [$($operand,)+ ..] = $values;
        return Some(Formula { outcome: outcome!($rule, $body), is_unusual: None$(.or(Some($unusual)))? });
    };
    ($($other:tt)+) => {};
}

macro_rules! outcome {
    (Test, $body:expr) => {
        Outcome::Truth($body)
    };
    ($rule:ident, $body:expr) => {
        Outcome::Number($body)
    };
}

macro_rules! for_class {
    (bool, $then:ident! $arguments:tt) => {
        for_types!([Bool], $then, $arguments);
    };
    (signed, $then:ident! $arguments:tt) => {
        for_types!([i8, i16, i32, i64], $then, $arguments);
    };
    (unsigned, $then:ident! $arguments:tt) => {
        for_types!([u8, u16, u32, u64], $then, $arguments);
    };
    (int, $then:ident! $arguments:tt) => {
        for_types!([i8, i16, i32, i64, u8, u16, u32, u64], $then, $arguments);
    };
    (float, $then:ident! $arguments:tt) => {
        for_types!([f32, f64], $then, $arguments);
    };
}

macro_rules! for_types {
    ([$($type:ident),+], $then:ident, $arguments:tt) => { $($then!($type, $arguments);)+ };
}

macro_rules! visit_if {
    ($type:ident, ($dtype:ident, $visitor:ident, $op:ident)) => {
        if $dtype == <$type as Element>::DTYPE {
            return Some($visitor.visit::<$type, $op>());
        }
    };
}

macro_rules! output_type {
    (Test, $type:ident) => {
        Bool
    };
    ($rule:ident, $type:ident) => {
        $type
    };
}

macro_rules! declare_body {
    ($type:ident, ($op:ident, $rule:ident, ($($operand:ident),+), $body:expr $(, $unusual:expr, $instead:expr)?)) => {
        // One row serves many types, so a conversion or an operand that one of them needs is idle in another.
        #[allow(unused_variables, clippy::useless_conversion, clippy::unnecessary_cast)]
        const _: () = {
            #[allow(dead_code)]
            type T = $type;

            impl Body<T> for $op {
                type Output = output_type!($rule, $type);
                const ARITY: usize = operand_names!(($($operand),+)).len();

                #[inline(always)]
                fn apply([$($operand,)+ ..]: [T; 3]) -> Self::Output {
                    ($body).into()
                }

                declare_unusual!([$($operand,)+ ..] $(, $unusual, $instead)?);
            }
        };
    };
}

macro_rules! declare_unusual {
    ($operands:pat) => {};
    ($operands:pat, $unusual:expr, $instead:expr) => {
        const HAS_UNUSUAL: bool = true;

        #[inline(always)]
        fn is_unusual($operands: [T; 3]) -> bool {
            $unusual
        }

        fn apply_unusual($operands: [T; 3]) -> Result<Self::Output> {
            $instead
        }
    };
}
