//! GAIA's back end for AMD AI Engine v1.

use gaia_dialects::ir::Registry;
use gaia_passes::PassRegistry;

/// Adds this target's dialect and passes.
pub fn register(_dialects: &mut Registry, _passes: &mut PassRegistry) {}
