//! Float matrix products, by cuBLAS.

use std::ffi::c_void;
use std::sync::Arc;

use belay_core::{DType, Error, Result, bail};
use cudarc::cublas::sys::{self, cublasComputeType_t::*, cublasOperation_t::*, cublasStatus_t, cudaDataType_t::*};
use parking_lot::Mutex;

use crate::driver::library::CUBLAS;
use crate::memory::{Retained, View};
use crate::stream::Stream;

/// Errs if cuBLAS is missing.
pub fn check_blas() -> Result<()> {
    CUBLAS.check()
}

/// A batch of matrices with adjacent elements along their rows or their columns.
pub struct Matrices {
    pub view: View,
    pub is_transposed: bool,
    /// The stride along the other axis.
    pub leading: usize,
    pub batch_stride: usize,
}

struct Handle(sys::cublasHandle_t);

// SAFETY: cuBLAS lets any one thread at a time use a handle.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: only a handle that could not be set up is dropped, and it has had no work.
        unsafe { sys::cublasDestroy_v2(self.0) };
    }
}

/// A GPU's handle, made at its first product.
#[derive(Default)]
pub struct Blas(Mutex<Option<Handle>>);

macro_rules! blas {
    ($function:ident($($argument:expr),*)) => { check(stringify!($function), sys::$function($($argument),*)) };
}

fn check(function: &str, status: cublasStatus_t) -> Result<()> {
    match status {
        cublasStatus_t::CUBLAS_STATUS_SUCCESS => Ok(()),
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => bail!(MemoryFull, "{function} failed with {status:?}"),
        _ => bail!(Device, "{function} failed with {status:?}"),
    }
}

impl Handle {
    fn new(stream: sys::cudaStream_t) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // The default mode already keeps float32 away from TF32. This keeps 16-bit sums in float32 too.
        let mode = sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        // SAFETY: the library has been probed, and the stream's context is current.
        unsafe {
            let advise = |error: Error| error.with_suffix(format_args!("(is cuBLAS newer than the driver?)"));
            let handle = blas!(cublasCreate_v2(&mut raw)).map(|()| Self(raw)).map_err(advise)?;
            blas!(cublasSetStream_v2(raw, stream))?;
            blas!(cublasSetMathMode(raw, mode)).map(|()| handle)
        }
    }
}

/// `output` is contiguous, of `batch` matrices of `m` by `n`. None of the four counts is 0.
pub fn multiply(
    blas: &Blas,
    stream: &Arc<Stream>,
    [a, b]: [&Matrices; 2],
    output: &View,
    [batch, m, n, k]: [usize; 4],
) -> Result<()> {
    check_blas()?;
    stream.context.bind()?;
    let (single, double) = ([1f32, 0.0], [1f64, 0.0]);
    let in_single = (CUBLAS_COMPUTE_32F, single.each_ref().map(|x| std::ptr::from_ref(x).cast::<c_void>()));
    let (kind, (compute, [one, zero])) = match output.dtype {
        DType::F16 => (CUDA_R_16F, in_single),
        DType::BF16 => (CUDA_R_16BF, in_single),
        DType::F32 => (CUDA_R_32F, in_single),
        DType::F64 => (CUDA_R_64F, (CUBLAS_COMPUTE_64F, double.each_ref().map(|x| std::ptr::from_ref(x).cast()))),
        other => unreachable!("cuBLAS has no product of {other}"),
    };
    let mut retained = Retained::default();
    // cuBLAS counts in columns, where the same memory is the transpose: so it is asked for bᵀ aᵀ.
    let [(op_b, b, ld_b, step_b), (op_a, a, ld_a, step_a)] = [b, a].map(|matrices| {
        let operation = if matrices.is_transposed { CUBLAS_OP_T } else { CUBLAS_OP_N };
        let address = retained.address(&matrices.view, false) as *const c_void;
        (operation, address, matrices.leading as i64, matrices.batch_stride as i64)
    });
    let (c, [batch, m, n, k]) = (retained.address(output, true) as *mut c_void, [batch, m, n, k].map(|x| x as i64));
    let (mut handle, algorithm) = (blas.0.lock(), sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT);
    retained.enqueue(stream, |stream| {
        let handle = match &mut *handle {
            Some(handle) => handle.0,
            none => none.insert(Handle::new(stream.cast())?).0,
        };
        // SAFETY: the three are retained and have the sizes given, and products only ever run on this one stream.
        unsafe {
            blas!(cublasGemmStridedBatchedEx_64(
                handle,
                op_b,
                op_a,
                n,
                m,
                k,
                one,
                b,
                kind,
                ld_b,
                step_b,
                a,
                kind,
                ld_a,
                step_a,
                zero,
                c,
                kind,
                n,
                m * n,
                batch,
                compute,
                algorithm
            ))
        }
    })
}
