//! The time that data takes through a graph of kernels.

pub mod fifos;
mod memory;
pub mod network;
pub mod paced;
pub mod simulate;
pub mod steady;
pub mod tape;
pub mod trace;
