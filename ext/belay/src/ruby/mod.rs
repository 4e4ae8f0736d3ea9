//! Safe forms of Ruby's C API: the parts that magnus lacks, or that are called too often to go through it. Nothing
//! here knows of the rest of the crate, and nothing elsewhere sees a raw `VALUE`.
//!
//! An object may be used only with the GVL, so the rest of the crate sees it as a [`Value<'gvl>`]. A method's body
//! must work for any `'gvl`, and gets a value only from its arguments, from another value or from a [`Gvl<'gvl>`].
//! So no value outlives the call, in a static or a thread-local. Neither type is `Send` or `Sync`, so neither can
//! reach a worker or the closure of [`Sleeper::without_gvl`]. To keep an object longer, root it in a [`Global`] or a
//! [`Pinned`], which gives it back for a `Gvl`.
//!
//! Three rules are left to the caller. A value stays on the machine stack, which the GC scans, unless something else
//! keeps it. A `magnus::Value`, which has no lifetime, is not kept either. And the functions
//! that handle no value, such as [`check_interrupts`], are called with the GVL too.

mod class;
mod error;
mod exception;
mod hash;
mod list;
mod memory_view;
mod method;
mod number;
mod roots;
mod stack;
mod string;
mod thread;
mod value;
mod vm;

pub use class::*;
pub use error::*;
pub use exception::*;
pub use hash::*;
pub use list::*;
pub use memory_view::*;
pub use method::*;
pub use roots::*;
pub use stack::*;
pub use thread::*;
pub use value::*;
pub use vm::*;
