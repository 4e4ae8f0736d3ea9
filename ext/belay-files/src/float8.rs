//! Floats of 8 bits. Each of their values is also a bfloat16.

/// The suffixes are safetensors's: `Fnuz` has no infinities, and its NaN is where negative zero would be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float8 {
    E4M3,
    E5M2,
    E4M3Fnuz,
    E5M2Fnuz,
    /// An unsigned power of two.
    E8M0,
}

impl Float8 {
    fn value(self, byte: u8) -> f32 {
        let sign = if byte < 0x80 { 1.0 } else { -1.0 };
        let (fraction_bits, bias) = match (self, byte & 0x7f) {
            (Self::E8M0, _) => return if byte == 0xff { f32::NAN } else { power_of_two(byte as i32 - 127) },
            (Self::E4M3, 0x7f) | (Self::E5M2, 0x7d..) => return f32::NAN,
            (Self::E4M3Fnuz | Self::E5M2Fnuz, 0) if byte == 0x80 => return f32::NAN,
            (Self::E5M2, 0x7c) => return sign * f32::INFINITY,
            (Self::E4M3, _) => (3, 7),
            (Self::E5M2, _) => (2, 15),
            (Self::E4M3Fnuz, _) => (3, 8),
            (Self::E5M2Fnuz, _) => (2, 16),
        };
        let (exponent, fraction) = ((byte & 0x7f) as i32 >> fraction_bits, byte as i32 & ((1 << fraction_bits) - 1));
        let significand = fraction + (exponent.min(1) << fraction_bits);
        sign * significand as f32 * power_of_two(exponent.max(1) - bias - fraction_bits)
    }

    /// Fills `elements` with bfloat16s, from the 8-bit floats in its second half.
    pub(crate) fn widen(self, elements: &mut [u8]) {
        let table: [[u8; 2]; 256] =
            std::array::from_fn(|byte| ((self.value(byte as u8).to_bits() >> 16) as u16).to_le_bytes());
        let count = elements.len() / 2;
        for at in 0..count {
            let wide = table[elements[count + at] as usize];
            elements[2 * at..][..2].copy_from_slice(&wide);
        }
    }
}

fn power_of_two(exponent: i32) -> f32 {
    f64::from_bits(((1023 + exponent) as u64) << 52) as f32
}
