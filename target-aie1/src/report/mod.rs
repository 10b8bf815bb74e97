//! The keys of `manifest.json` that depend on the module alone.

mod program;

use gaia_dialects::Result;
use gaia_dialects::ir::Module;
use serde_json::{Value as Json, json};

use crate::aie1::Graph;

/// What is known about a verified module at its stage, as a JSON object.
pub fn describe(module: &Module) -> Result<Json> {
    let mut manifest = json!({});
    let mut ops = module.model()?.regions.iter().flat_map(|body| &body.ops);
    if ops.any(|op| op.dialect() == "aie1") {
        program::describe(&Graph::new(module)?, &mut manifest)?;
    }
    Ok(manifest)
}
