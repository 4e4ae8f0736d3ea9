use std::sync::LazyLock;

use belay_core::{Result, bail};

/// The instruction set that kernels use, chosen once at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    /// What every CPU of the target has: SSE2 or NEON.
    Baseline,
    Avx2,
    Avx512,
}

impl Isa {
    /// The best that the CPU has, or a lesser one that `BELAY_SIMD` names.
    #[inline]
    pub fn current() -> Self {
        static CURRENT: LazyLock<Isa> = LazyLock::new(|| Isa::requested().unwrap_or(Isa::Avx512).min(Isa::detect()));
        *CURRENT
    }

    /// The most that `BELAY_SIMD` allows.
    pub fn requested() -> Result<Self> {
        let text = std::env::var_os("BELAY_SIMD").unwrap_or_default();
        match text.to_string_lossy().trim() {
            "baseline" => Ok(Self::Baseline),
            "avx2" => Ok(Self::Avx2),
            "avx512" | "" => Ok(Self::Avx512),
            other => bail!(Argument, "BELAY_SIMD must be avx512, avx2 or baseline, not {other:?}"),
        }
    }

    /// Whether kernels are generated as machine code, which `BELAY_JIT` can forbid.
    pub fn generates_code() -> Result<bool> {
        static IS_ALLOWED: LazyLock<Result<bool>> =
            LazyLock::new(|| match std::env::var_os("BELAY_JIT").unwrap_or_default().to_string_lossy().trim() {
                "true" | "" => Ok(true),
                "false" => Ok(false),
                other => bail!(Argument, "BELAY_JIT must be true or false, not {other:?}"),
            });
        IS_ALLOWED.clone().map(|is_allowed| is_allowed && Self::current() >= Self::Avx2)
    }

    /// The best that the CPU has.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") {
                let wide = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return if wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

/// Compiles `$body`, with all that is inlined into it, once for each instruction set, and runs the current one's.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

/// Runs the current instruction set's build of `body`, which must be `#[inline(always)]`.
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        match Isa::current() {
            // SAFETY: `detect` found each of these features.
            Isa::Avx512 => return unsafe { avx512(body) },
            // SAFETY: as above.
            Isa::Avx2 => return unsafe { avx2(body) },
            Isa::Baseline => {}
        }
    }
    body()
}
