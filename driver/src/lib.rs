//! The programs `gaia_ml`, `gaia-opt` and `gaia-translate`, as a library.

mod emulation;
pub mod feedback;
mod import;
pub mod ir_file;
pub mod logging;
pub mod ml;
pub mod mlir;
pub mod opt;
mod progress;
pub mod project;
pub mod report;
pub mod rows;
mod signals;
mod toolchain;
pub mod translate;

pub use toolchain::Toolchain;
