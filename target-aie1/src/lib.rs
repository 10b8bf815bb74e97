//! GAIA's back end for AMD AI Engine v1.

pub mod aie1;
pub mod device;
mod platform;

use gaia_dialects::ir::Registry;
use gaia_passes::PassRegistry;
pub use platform::Platform;

/// Adds this target's dialect and passes.
pub fn register(dialects: &mut Registry, _passes: &mut PassRegistry) {
    dialects.add(aie1::dialect());
}
