//! Arrays, views and operations. Nothing here blocks: a call either runs on the spot, is queued, or is refused with a
//! `Backlog` or `MemoryFull` error having changed no array, so that its caller can make room and try again.

#![deny(unsafe_code)]

mod array;
pub mod autograd;
#[allow(unsafe_code)]
mod call;
pub mod device;
#[allow(unsafe_code)]
mod direct;
pub mod files;
mod formula;
mod fusion;
pub mod index;
#[allow(unsafe_code)]
mod kernels;
mod latch;
#[allow(unsafe_code)]
mod launch;
mod literal;
mod operand;
pub mod ops;
mod overlap;
pub mod processes;
mod read;
pub mod settings;
#[allow(unsafe_code)]
mod storage;
mod write;

pub use array::Array;
pub use belay_cpu::{Isa, memory};
pub use belay_cuda as cuda;
pub use belay_engine as engine;
pub use call::Call;
pub use fusion::{start_all, start_survivors};
pub use latch::Latch;
pub use launch::when_positions_checked;
pub use literal::Literal;
pub use operand::Operand;
pub use read::{Watch, when_drained};
