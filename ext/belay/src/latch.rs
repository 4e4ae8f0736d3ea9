//! The native methods with which specs hold the queue.

use magnus::RModule;

pub fn init(_: RModule) {}
