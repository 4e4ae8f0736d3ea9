use std::fmt;

use crate::Budget;

static BUDGETS: [Budget; Device::MOST_GPUS + 1] = {
    let (mut budgets, mut ordinal) = ([const { Budget::new(Device::Cpu) }; _], 0);
    while ordinal < Device::MOST_GPUS {
        budgets[ordinal + 1].device = Device::Cuda(ordinal as u8);
        ordinal += 1;
    }
    budgets
};

/// Where an array's elements are kept and computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Device {
    #[default]
    Cpu,
    /// Its ordinal is below [`Device::MOST_GPUS`].
    Cuda(u8),
}

impl Device {
    pub const MOST_GPUS: usize = 64;

    #[inline]
    pub fn is_cpu(self) -> bool {
        self == Self::Cpu
    }

    /// 0 for the CPU, and then the GPUs in order.
    #[inline]
    pub fn index(self) -> usize {
        match self {
            Self::Cpu => 0,
            Self::Cuda(ordinal) => ordinal as usize + 1,
        }
    }

    #[inline]
    pub fn budget(self) -> &'static Budget {
        &BUDGETS[self.index()]
    }

    pub fn from_index(index: usize) -> Option<Self> {
        match index {
            0 => Some(Self::Cpu),
            1..=Self::MOST_GPUS => Some(Self::Cuda(index as u8 - 1)),
            _ => None,
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// How far a step of handing work to a GPU has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// There is more to do at once.
    Again,
    /// It is waiting for something.
    Later,
    /// It can go on only once all older work is done, and must not keep that from being issued.
    Last,
}

/// The kinds of work that a GPU does side by side, each in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StreamKind {
    Compute,
    /// Copies to it, from the host or another GPU.
    Upload,
    Download,
}
