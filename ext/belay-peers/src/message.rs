//! What one rank tells another of a step.

use belay_files::handle::Base;

/// Enough for the description of any call.
const TEXT_BYTES: usize = 456;

/// It has no padding, and any bytes are a valid one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Message {
    pub kind: u32,
    pub has_target: u32,
    pub base: Base,
    pub offset: u64,
    /// Rows that the sender has for the receiver, in a call with counts.
    pub rows: u64,
    length: u64,
    /// The call's description, or the cause of a failure.
    text: [u8; TEXT_BYTES],
}

impl Message {
    pub fn new(kind: u32, content: &str) -> Self {
        let mut text = [0; _];
        let length = content.len().min(TEXT_BYTES);
        text[..length].copy_from_slice(&content.as_bytes()[..length]);
        Self { kind, has_target: 0, base: Base::default(), offset: 0, rows: 0, length: length as u64, text }
    }

    pub fn text(&self) -> &[u8] {
        &self.text[..TEXT_BYTES.min(self.length as usize)]
    }

    pub fn text_lossy(&self) -> String {
        String::from_utf8_lossy(self.text()).into()
    }
}
