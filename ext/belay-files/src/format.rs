//! The formats that can be written, and what their writers share.

use std::io::{self, Write};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use belay_core::{DType, Result, bail};

use crate::contents::{Grouping, MAX_ARRAYS, Metadata, first_repeat, quoted};
use crate::{npy, npz, params, safetensors};

/// An array to write.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub name: &'a str,
    pub dtype: DType,
    pub shape: &'a [usize],
    /// [`Format::check`] does not look at them.
    pub elements: &'a dyn Elements,
}

/// An array's elements in row-major order, which need not lie in memory as such.
pub trait Elements {
    /// It writes the same bytes each time.
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()>;
}

impl Elements for Vec<u8> {
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self)
    }
}

impl Item<'_> {
    pub(crate) fn nbytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Safetensors,
    Npy,
    Npz,
    Params,
}

impl Format {
    pub const ALL: [(&str, Self); 4] =
        [(".safetensors", Self::Safetensors), (".npy", Self::Npy), (".npz", Self::Npz), (".params", Self::Params)];

    pub fn of(path: &Path) -> Result<Self> {
        let name = path.as_os_str().as_bytes().to_ascii_lowercase();
        match Self::ALL.iter().find(|(extension, _)| name.ends_with(extension.as_bytes())) {
            Some((_, format)) => Ok(*format),
            None => bail!(Argument, "its name must end in .safetensors, .npy, .npz or .params"),
        }
    }

    /// Refuses arrays that this format cannot hold.
    pub fn check(self, grouping: Grouping, items: &[Item], metadata: &Metadata) -> Result<()> {
        match (self, grouping) {
            (Self::Npy, Grouping::Named) => bail!(Argument, "an npy file holds one array; use .npz for a Hash"),
            (Self::Npy | Self::Npz | Self::Safetensors, Grouping::Listed) => {
                bail!(Argument, "only a .params file holds an Array of arrays; pass a Belay::NDArray or a Hash")
            }
            _ if self != Self::Safetensors && !metadata.is_empty() => {
                bail!(Argument, "only a .safetensors file holds metadata")
            }
            _ if items.len() > MAX_ARRAYS => bail!(Argument, "a file can have {MAX_ARRAYS} arrays"),
            _ => {}
        }
        let mut names = items.iter().map(|item| item.name);
        if let Some(name) = first_repeat(names.clone()).filter(|_| grouping == Grouping::Named) {
            bail!(Argument, "two arrays are named {}", quoted(name));
        }
        match self {
            Self::Npy | Self::Npz if items.iter().any(|item| item.dtype == DType::BF16) => {
                bail!(DType, "NumPy has no bfloat16; use astype(:float32), or save it as .safetensors")
            }
            Self::Safetensors if items.iter().any(|item| item.dtype == DType::C128) => {
                bail!(DType, "safetensors has no complex128; use astype(:complex64), or save it as .npz")
            }
            Self::Params if items.iter().any(|item| item.dtype.is_complex()) => {
                bail!(DType, "a .params file has no complex dtypes; save it as .npz")
            }
            Self::Npy => Ok(()),
            Self::Npz => names.try_for_each(npz::check_name),
            Self::Params => names.try_for_each(params::check_name),
            Self::Safetensors => safetensors::check(items, metadata),
        }
    }

    /// The items must have passed [`Format::check`].
    pub fn write(self, grouping: Grouping, items: &[Item], metadata: &Metadata, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Npy => {
                out.write_all(&npy::header(items[0].dtype, items[0].shape))?;
                items[0].elements.write_to(out)
            }
            Self::Npz => npz::write(items, out),
            Self::Params => params::write(items, grouping == Grouping::Named, out),
            Self::Safetensors => safetensors::write(items, metadata, out),
        }
    }
}

/// Little-endian fields, one after another.
#[derive(Default)]
pub(crate) struct Record(Vec<u8>);

impl Record {
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn u16(self, number: u16) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn u32(self, number: u32) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn u64(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn lengths(self, shape: &[usize]) -> Self {
        shape.iter().fold(self, |record, &length| record.u64(length as u64))
    }
}

impl Deref for Record {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The code of a dtype in a format that numbers them in this order.
pub(crate) fn dtype_code(order: &[DType], dtype: DType) -> usize {
    order.iter().position(|other| *other == dtype).expect("every dtype is listed")
}
