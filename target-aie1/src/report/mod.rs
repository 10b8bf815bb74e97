//! The keys of `manifest.json` that depend on the module alone.

mod latency;
mod program;

use gaia_dialects::Result;
use gaia_dialects::ir::Module;
use serde_json::{Value as Json, json};

use crate::aie1::Graph;

/// Module attribute: the interval that the user asked for, in microseconds.
pub const TARGET_LATENCY: &str = "aie1.target_latency_us";

/// What is known about a verified module at its stage, as a JSON object.
pub fn describe(module: &Module) -> Result<Json> {
    let mut manifest = json!({});
    let mut ops = module.model()?.regions.iter().flat_map(|body| &body.ops);
    if ops.any(|op| op.dialect() == "aie1") {
        let graph = Graph::new(module)?;
        program::describe(&graph, &mut manifest)?;
        if manifest["constraints"]["fits"] == true {
            // Through text, so that 0.1 does not become 0.10000000149.
            let target = module.attrs.optional::<f32>(TARGET_LATENCY)?.and_then(|us| us.to_string().parse().ok());
            latency::describe(module, &graph, target, &mut manifest)?;
        }
    }
    Ok(manifest)
}
