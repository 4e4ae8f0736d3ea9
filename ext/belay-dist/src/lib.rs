pub use belay_tensor::processes::*;
