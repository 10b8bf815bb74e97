//! The bridge to real MLIR. Without the cargo feature `mlir`, each entry point says how to get it.

#[cfg_attr(not(feature = "mlir"), path = "missing.rs")]
mod native;

use gaia_dialects::Result;
use gaia_dialects::ir::{Module, PrintOptions};

pub use native::read_bytecode;

pub fn is_bytecode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ML\xEFR")
}

/// The module as MLIR bytecode, which always keeps locations.
pub fn write_bytecode(module: &Module) -> Result<Vec<u8>> {
    native::write_bytecode(&module.print(PrintOptions { debug_info: true, elide_above: None }).to_string())
}
