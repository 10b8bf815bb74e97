//! Everything that a tool knows.

use gaia_dialects::ir::Registry;
use gaia_passes::PassRegistry;

pub struct Toolchain {
    pub dialects: Registry,
    pub passes: PassRegistry,
}

impl Default for Toolchain {
    /// GAIA's own dialects and passes.
    fn default() -> Self {
        let (mut dialects, mut passes) = (gaia_dialects::registry(), gaia_passes::registry());
        gaia_target_aie1::register(&mut dialects, &mut passes);
        Self { dialects, passes }
    }
}
