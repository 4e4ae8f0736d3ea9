//! Elements in another library's memory, as Ruby's MemoryView describes them: in the letters of `Array#pack`.

use belay_core::{DType, Result, error};

use crate::contents::quoted;

/// `None` for the 16-bit floats, which `pack` has no letter for. Bools are bytes, and a complex item is two floats.
pub fn format_of(dtype: DType) -> Option<&'static std::ffi::CStr> {
    use DType::*;
    Some(match dtype {
        I8 => c"c",
        Bool | U8 => c"C",
        I16 => c"s",
        U16 => c"S",
        I32 => c"l",
        U32 => c"L",
        I64 => c"q",
        U64 => c"Q",
        F32 => c"f",
        F64 => c"d",
        C64 => c"ff",
        C128 => c"dd",
        F16 | BF16 => return None,
    })
}

/// One item of a view: some elements of one type, such as the three bytes of a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ItemFormat {
    pub dtype: DType,
    pub is_big_endian: bool,
    pub count: usize,
}

impl ItemFormat {
    pub fn parse(format: &[u8]) -> Result<Self> {
        let refuse = || {
            let format = quoted(&String::from_utf8_lossy(format));
            error!(DType, "items of the format {format} are not numbers of one dtype")
        };
        let (mut rest, mut whole) = (format.strip_prefix(b"|").unwrap_or(format).trim_ascii(), None::<Self>);
        while !rest.is_empty() {
            let next = Self::read(&mut rest).ok_or_else(refuse)?;
            let before = whole.unwrap_or(Self { count: 0, ..next });
            if (before.dtype, before.is_big_endian) != (next.dtype, next.is_big_endian) {
                return Err(refuse());
            }
            whole = Some(Self { count: before.count.checked_add(next.count).ok_or_else(refuse)?, ..next });
        }
        whole.ok_or_else(refuse)
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        use DType::*;
        let letter = *rest.split_off_first()?;
        let modifiers = rest.split_off(..rest.iter().take_while(|byte| b"!_<>".contains(byte)).count())?;
        let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
        *rest = rest.trim_ascii_start();
        let is_native = modifiers.iter().any(|byte| b"!_".contains(byte));
        let dtype = match letter {
            b'c' => I8,
            b'C' => U8,
            b's' => I16,
            b'S' | b'n' | b'v' => U16,
            b'l' if is_native => I64,
            b'L' if is_native => U64,
            b'i' | b'l' => I32,
            b'I' | b'L' | b'N' | b'V' => U32,
            b'q' | b'j' => I64,
            b'Q' | b'J' => U64,
            b'f' | b'e' | b'g' => F32,
            b'd' | b'E' | b'G' => F64,
            _ => return None,
        };
        let count = if digits.is_empty() { 1 } else { str::from_utf8(digits).ok()?.parse().ok()? };
        Some(Self { dtype, is_big_endian: modifiers.contains(&b'>') || b"nNgG".contains(&letter), count })
    }
}

/// One axis of a view, in bytes.
#[derive(Clone, Copy)]
pub struct Axis {
    pub length: usize,
    pub stride: isize,
    /// If it is not negative, the axis holds pointers, and this is added to each.
    pub sub_offset: isize,
}

/// Copies a view's items to `out`, which is exactly their size, in row-major order.
///
/// # Safety
/// Every item that the axes reach from `start` is readable, and apart from `out`.
#[allow(unsafe_code, reason = "it follows another library's addresses")]
pub unsafe fn gather(start: *const u8, axes: &[Axis], out: &mut [u8]) {
    if out.is_empty() {
        return;
    }
    let grow = |bytes: usize, axis: &Axis| {
        (axis.sub_offset < 0 && (axis.length == 1 || axis.stride == bytes as isize)).then(|| bytes * axis.length)
    };
    let item_bytes = out.len() / axes.iter().map(|axis| axis.length).product::<usize>();
    let is_packed = axes.iter().rev().try_fold(item_bytes, grow).is_some();
    // SAFETY: the caller guarantees that the items are readable; packed items are the `out.len()` bytes from `start`.
    unsafe {
        let Some((axis, inner)) = axes.split_first().filter(|_| !is_packed) else {
            return start.copy_to_nonoverlapping(out.as_mut_ptr(), out.len());
        };
        for (at, part) in out.chunks_exact_mut(out.len() / axis.length).enumerate() {
            let mut next = start.offset(at as isize * axis.stride);
            if axis.sub_offset >= 0 {
                next = next.cast::<*const u8>().read_unaligned().offset(axis.sub_offset);
            }
            gather(next, inner, part);
        }
    }
}
