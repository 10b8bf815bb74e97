//! The keys of `manifest.json` that depend on the module alone.

mod latency;
mod program;
mod strategies;

use gaia_dialects::ir::{Attrs, Module};
use gaia_dialects::{Result, error};
use gaia_passes::layout::{CONVERSIONS, Conversion};
use serde_json::{Map, Value as Json, json};

use crate::aie1::Graph;
use crate::search;

/// What is known about a verified module at its stage, as a JSON object.
pub fn describe(module: &Module) -> Result<Json> {
    let mut manifest = json!({});
    let search = module.attrs.optional::<&str>(search::REPORT)?.map(serde_json::from_str::<Map<_, _>>).transpose();
    if let Some(search) = search.map_err(|cause| error!("attribute '{}' is damaged: {cause}", search::REPORT))? {
        manifest["schedule"] = strategies::with_contracts(search);
    }
    if let Some(conversions) = module.attrs.optional::<Vec<Attrs>>(CONVERSIONS)? {
        manifest["layout_conversions"] = conversions.iter().map(conversion).collect::<Result<_>>()?;
    }
    let mut ops = module.model()?.regions.iter().flat_map(|body| &body.ops);
    if ops.any(|op| op.dialect() == "aie1") {
        let graph = Graph::new(module)?;
        program::describe(&graph, &mut manifest)?;
        if manifest["constraints"]["fits"] == true {
            latency::describe(module, &graph, &mut manifest)?;
        }
    }
    Ok(manifest)
}

fn conversion(attrs: &Attrs) -> Result<Json> {
    let Conversion { place, after, before, shape, from_order, to_order } = Conversion::read(attrs)?;
    Ok(json!({
        "place": place, "after": after, "before": before,
        "shape": shape, "from_order": from_order, "to_order": to_order,
    }))
}
