//! Everything that a tool knows.

use gaia_dialects::ir::Registry;
use gaia_passes::{Context, PassRegistry};

use crate::rows;

/// The dialects and passes of a tool. Add yours, and give it to [`opt::main`](crate::opt::main).
///
/// ```
/// use gaia_passes::{PassDef, PassManager};
///
/// let mut toolchain = gaia_driver::Toolchain::default();
/// toolchain.passes.add(PassDef::new("count", "Counts the functions.", |module, _, context| {
///     context.report += &format!("{} functions", module.functions().count());
///     Ok(())
/// }));
/// let (mut manager, mut context) = (PassManager::new(&toolchain.passes), toolchain.context());
/// manager.add_pipeline("cse,count")?;
/// manager.run(&mut Default::default(), &mut context, &mut [])?;
/// assert_eq!(context.report, "0 functions");
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub struct Toolchain {
    pub dialects: Registry,
    pub passes: PassRegistry,
}

impl Toolchain {
    /// A context in which passes can read files of events.
    pub fn context(&self) -> Context<'_> {
        Context { read_events: &rows::spool, ..Context::new(&self.dialects) }
    }
}

impl Default for Toolchain {
    /// GAIA's own dialects and passes.
    fn default() -> Self {
        let (mut dialects, mut passes) = (gaia_dialects::registry(), gaia_passes::registry());
        gaia_target_aie1::register(&mut dialects, &mut passes);
        Self { dialects, passes }
    }
}
