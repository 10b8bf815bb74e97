//! The programs `gaia_ml`, `gaia-opt` and `gaia-translate`, as a library.

pub mod ir_file;
pub mod logging;
pub mod mlir;
pub mod opt;
mod toolchain;

pub use toolchain::Toolchain;
