//! Counting the GPUs. That initialises the driver, which spoils every later fork, so a short-lived child does it.

use std::io::{PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use belay_core::{Device, Result, bail, error};
use cudarc::driver::sys::{self, CUresult};

use super::forks::{check_not_forked, has_started, note_start};
use super::library::DRIVER;

const PATIENCE_MILLISECONDS: i32 = 60_000;
const UNSTARTED: i32 = -(CUresult::CUDA_ERROR_NOT_INITIALIZED as i32);

static COUNT: OnceLock<usize> = OnceLock::new();

/// 0 if there is no working driver.
pub fn count() -> usize {
    try_count().unwrap_or(0)
}

/// Errs unless there is a GPU with this ordinal.
pub fn check_ordinal(ordinal: usize) -> Result<u8> {
    match try_count()? {
        0 => bail!(Device, "CUDA finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use :cpu"),
        1 if ordinal > 0 => bail!(Device, "there is no cuda:{ordinal}: CUDA finds only cuda:0"),
        count if ordinal >= count => {
            bail!(Device, "there is no cuda:{ordinal}: CUDA finds cuda:0 to cuda:{}", count - 1)
        }
        _ => Ok(ordinal as u8),
    }
}

/// As [`check_ordinal`], if the GPUs have been counted.
pub fn check_if_counted(ordinal: usize) -> Result<()> {
    COUNT.get().map_or(Ok(()), |_| check_ordinal(ordinal).map(drop))
}

/// Initialises the driver in this process.
pub fn initialize() -> Result<()> {
    note_start();
    try_count().map(drop).and_then(|()| interpret(ask_driver())).map(drop)
}

fn try_count() -> Result<usize> {
    if let Some(&count) = COUNT.get() {
        return Ok(count);
    }
    check_not_forked()?;
    DRIVER.check()?;
    let count = interpret(match count_devices() {
        UNSTARTED if has_started() => ask_driver(),
        UNSTARTED => ask_child()?,
        // Belay or another library has initialised the driver.
        answer => answer,
    })?;
    Ok(*COUNT.get_or_init(|| count))
}

/// The count, or a negated error code.
fn ask_driver() -> i32 {
    // SAFETY: the library has been probed.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_SUCCESS => count_devices(),
        failure => answer(failure, 0),
    }
}

/// As [`ask_driver`], but it initialises nothing.
fn count_devices() -> i32 {
    let mut count = 0;
    // SAFETY: the library has been probed, and the call only fills the variable.
    let result = unsafe { sys::cuDeviceGetCount(&mut count) };
    answer(result, count)
}

fn answer(result: CUresult, count: i32) -> i32 {
    if matches!(result, CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_NO_DEVICE) { count } else { -(result as i32) }
}

fn interpret(answer: i32) -> Result<usize> {
    match answer {
        0.. => Ok((answer as usize).min(Device::MOST_GPUS)),
        _ => bail!(Device, "the CUDA driver failed to start, with error {}; check nvidia-smi, or use :cpu", -answer),
    }
}

fn ask_child() -> Result<i32> {
    let failed = |cause: std::io::Error| error!(Device, "cannot ask the CUDA driver for its GPUs: {cause}");
    let (mut reader, writer) = std::io::pipe().map_err(failed)?;
    // SAFETY: the child runs only `answer_and_exit`, and glibc keeps malloc and the loader usable for it.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(failed(std::io::Error::last_os_error())),
        0 => answer_and_exit(writer),
        child => child,
    };
    drop(writer);
    let (mut answer, mut readable) =
        ([0; 4], libc::pollfd { fd: reader.as_raw_fd(), events: libc::POLLIN, revents: 0 });
    // SAFETY: the descriptor is open. The child has not answered or closed its pipe when it is killed, so it is alive.
    unsafe {
        if until_uninterrupted(|| libc::poll(&mut readable, 1, PATIENCE_MILLISECONDS)) == 0 {
            libc::kill(child, libc::SIGKILL);
        }
        until_uninterrupted(|| libc::waitpid(child, std::ptr::null_mut(), 0));
    }
    reader.read_exact(&mut answer).map_err(failed)?;
    Ok(i32::from_ne_bytes(answer))
}

fn answer_and_exit(mut writer: PipeWriter) -> ! {
    belay_os::without_signals(|| {
        let _ = std::panic::catch_unwind(ask_driver).map(|answer| writer.write_all(&answer.to_ne_bytes()));
        // SAFETY: it ends the child without running the parent's exit handlers.
        unsafe { libc::_exit(0) }
    })
}

fn until_uninterrupted(mut call: impl FnMut() -> i32) -> i32 {
    loop {
        let result = call();
        if result != -1 || std::io::Error::last_os_error().kind() != std::io::ErrorKind::Interrupted {
            return result;
        }
    }
}
