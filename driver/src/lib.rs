//! The programs `gaia_ml`, `gaia-opt` and `gaia-translate`, as a library.

pub mod logging;
pub mod opt;
mod toolchain;

pub use toolchain::Toolchain;
