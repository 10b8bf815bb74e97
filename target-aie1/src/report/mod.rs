//! The keys of `manifest.json` that depend on the module alone.

mod latency;
mod program;
mod strategies;
mod wire;

use gaia_dialects::host::Host;
use gaia_dialects::ir::{Attrs, Module};
use gaia_dialects::{Result, error};
use gaia_passes::layout::{CONVERSIONS, Conversion};
use gaia_passes::quantize::{Accuracy, LAYER_PRECISIONS};
use serde_json::{Map, Value as Json, json};

use crate::aie1::Graph;
use crate::search;
use crate::timing::Timing;

/// What is known about a verified module at its stage, as a JSON object.
pub fn describe(module: &Module) -> Result<Json> {
    describe_timed(module).map(|(manifest, _)| manifest)
}

/// As [`describe`], with the timing behind its latencies if it has any.
pub fn describe_timed(module: &Module) -> Result<(Json, Option<Timing>)> {
    let (mut manifest, mut timing) = (json!({}), None);
    let search = module.attrs.optional::<&str>(search::REPORT)?.map(serde_json::from_str::<Map<_, _>>).transpose();
    if let Some(search) = search.map_err(|cause| error!("attribute '{}' is damaged: {cause}", search::REPORT))? {
        manifest["schedule"] = strategies::with_contracts(search);
        if let Some(Json::Object(layers)) = manifest.pointer_mut("/schedule/layer_config/layers") {
            add_precisions(layers, &module.attrs.optional(LAYER_PRECISIONS)?.unwrap_or_default())?;
        }
    }
    if let Some(accuracy) = Accuracy::of(module)? {
        manifest["accuracy"] = json!(accuracy);
    }
    if let Some(conversions) = module.attrs.optional::<Vec<Attrs>>(CONVERSIONS)? {
        manifest["layout_conversions"] = conversions.iter().map(conversion).collect::<Result<_>>()?;
    }
    let mut ops = module.model()?.regions.iter().flat_map(|body| &body.ops);
    if ops.any(|op| op.dialect() == "aie1") {
        let (graph, host) = (Graph::new(module)?, Host::of(module.model()?)?);
        program::describe(&graph, &mut manifest)?;
        manifest["input_data"] = wire::input_data(&graph, &host);
        manifest["output_data"] = wire::output_data(&graph, &host);
        if manifest["constraints"]["fits"] == true {
            timing = Some(latency::describe(module, &graph, &mut manifest)?);
        }
    }
    Ok((manifest, timing))
}

/// So that a project's layer-config file repeats the precisions that it was compiled with.
fn add_precisions(layers: &mut Map<String, Json>, precisions: &Attrs) -> Result<()> {
    for (name, _) in precisions.iter() {
        if let Json::Object(entry) = layers.entry(name).or_insert_with(|| json!({})) {
            entry.insert("precision".into(), precisions.get::<&str>(name)?.into());
        }
    }
    Ok(())
}

fn conversion(attrs: &Attrs) -> Result<Json> {
    let Conversion { place, after, before, shape, from_order, to_order } = Conversion::read(attrs)?;
    Ok(json!({
        "place": place, "after": after, "before": before,
        "shape": shape, "from_order": from_order, "to_order": to_order,
    }))
}
