pub use belay_tensor::files::*;
