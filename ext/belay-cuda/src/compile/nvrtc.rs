//! NVIDIA's run-time compiler.

use std::ffi::{CString, c_char};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr::null_mut;

use belay_core::{Error, Result, bail};
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::source::{FILES, Source};
use crate::thread::on_own_thread;

#[derive(Clone, Copy)]
pub enum Target {
    /// Machine code, which any driver of the same major version loads at once.
    Cubin(i32),
    /// For a GPU that NVRTC does not know. The driver must be no older than NVRTC.
    Ptx(i32),
}

pub struct Compiler {
    version: (i32, i32),
    templates_hash: u64,
}

macro_rules! nvrtc {
    ($function:ident($($argument:expr),*)) => { check(stringify!($function), sys::$function($($argument),*)) };
}

fn check(function: &str, result: nvrtcResult) -> Result<()> {
    if result != nvrtcResult::NVRTC_SUCCESS {
        bail!(Device, "{function} failed with error {}", result as u32);
    }
    Ok(())
}

impl Compiler {
    /// The library must have been probed.
    pub fn new(driver_version: i32) -> Result<Self> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it only fills the variables.
        unsafe { nvrtc!(nvrtcVersion(&mut major, &mut minor)) }?;
        if major < 12 {
            bail!(Device, "NVRTC is version {major}.{minor}, and Belay needs 12 or later on LD_LIBRARY_PATH");
        }
        let driver = driver_version / 1000;
        if major > driver {
            bail!(
                Device,
                "NVRTC {major} is too new for a CUDA {driver} driver; update the driver, or install NVRTC {driver} and \
                 take NVRTC {major} off the loader's path, since the newest is always chosen"
            );
        }
        let templates_hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(FILES);
        Ok(Self { version: (major, minor), templates_hash })
    }

    pub fn targets_for(&self, capability: i32) -> Result<Vec<Target>> {
        let mut count = 0;
        // SAFETY: the second call fills as many as the first counted.
        let known = unsafe {
            nvrtc!(nvrtcGetNumSupportedArchs(&mut count))?;
            let mut known = vec![0; count as usize];
            nvrtc!(nvrtcGetSupportedArchs(known.as_mut_ptr())).map(|()| known)?
        };
        match known.into_iter().filter(|&known| known <= capability).max() {
            Some(nearest) if nearest == capability => Ok(vec![Target::Cubin(nearest), Target::Ptx(nearest)]),
            Some(nearest) => Ok(vec![Target::Ptx(nearest)]),
            None => bail!(Device, "NVRTC {} no longer compiles for sm_{capability}; install NVRTC 12", self.version.0),
        }
    }

    fn options(&self, target: Target) -> Vec<String> {
        let architecture = match target {
            Target::Cubin(capability) => format!("--gpu-architecture=sm_{capability}"),
            Target::Ptx(capability) => format!("--gpu-architecture=compute_{capability}"),
        };
        // With no contraction, a fused expression has the bits of its ops one by one.
        let always = ["--std=c++17", "--fmad=false", "--device-as-default-execution-space", &architecture];
        let since_12_4 = ["--minimal", "--modify-stack-limit=false"].into_iter().filter(|_| self.version >= (12, 4));
        // Belay has a cache of its own.
        let since_13 = (self.version.0 >= 13).then_some("--no-cache");
        always.into_iter().chain(since_12_4).chain(since_13).map(String::from).collect()
    }

    /// All that the compiled image depends on.
    pub fn key(&self, source: &Source, target: Target) -> String {
        format!("{:?} {:?} {:x}\n{}", self.version, self.options(target), self.templates_hash, source.text())
    }

    pub fn compile(&self, source: &Source, target: Target) -> Result<Vec<u8>> {
        on_own_thread(|| {
            let (program, options) = (Program::new(&source.text())?, Strings::new(self.options(target)));
            // SAFETY: the options are C strings, and each pair of functions sizes and then fills one buffer.
            unsafe {
                if nvrtc!(nvrtcCompileProgram(program.0, options.len(), options.pointers.as_ptr())).is_err() {
                    let log = program.fetch(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
                    let log = String::from_utf8_lossy(&log);
                    bail!(Device, "NVRTC cannot compile {}: {}", source.kernel, log.trim_end_matches(['\0', '\n']));
                }
                match target {
                    Target::Cubin(_) => program.fetch(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN),
                    Target::Ptx(_) => program.fetch(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX),
                }
            }
        })
    }

    /// Adds the likely cause to a driver's refusal of an image.
    pub fn explain(&self, error: Error, driver_version: i32) -> Error {
        let ((major, minor), driver) = (self.version, (driver_version / 1000, driver_version % 1000 / 10));
        if self.version <= driver {
            return error;
        }
        error.with_suffix(format_args!(
            "(NVRTC {major}.{minor} is newer than the driver, which is for CUDA {}.{}; update the driver or install an \
             older NVRTC)",
            driver.0, driver.1
        ))
    }
}

/// A C array of C strings.
struct Strings {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

impl Strings {
    fn new(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let owners: Vec<_> = texts.into_iter().map(|text| CString::new(text).expect("source has no NUL")).collect();
        Self { pointers: owners.iter().map(|text| text.as_ptr()).collect(), _owners: owners }
    }

    fn len(&self) -> i32 {
        self.pointers.len() as i32
    }
}

struct Program(nvrtcProgram);

impl Program {
    fn new(text: &str) -> Result<Self> {
        let (mut raw, main) = (null_mut(), Strings::new([text]));
        let (names, files) =
            (Strings::new(FILES.iter().map(|file| file.0)), Strings::new(FILES.iter().map(|file| file.1)));
        let (name, texts) = (c"instance.cu".as_ptr(), files.pointers.as_ptr());
        // SAFETY: NVRTC copies the strings, of which there are as many as it is told.
        unsafe {
            nvrtc!(nvrtcCreateProgram(&mut raw, main.pointers[0], name, files.len(), texts, names.pointers.as_ptr()))
        }?;
        Ok(Self(raw))
    }

    /// # Safety
    /// `fill` writes as many bytes as `measure` says.
    unsafe fn fetch(
        &self,
        measure: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        fill: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the caller guarantees it.
        unsafe {
            check("measuring NVRTC's output", measure(self.0, &mut size))?;
            let mut bytes = vec![0u8; size];
            check("reading NVRTC's output", fill(self.0, bytes.as_mut_ptr().cast())).map(|()| bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
