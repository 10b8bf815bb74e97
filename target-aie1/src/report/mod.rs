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

use crate::aie1::Graph;
use crate::manifest::{Manifest, Schedule};
use crate::search;
use crate::timing::Timing;

/// What is known about a verified module at its stage.
pub fn describe(module: &Module) -> Result<Manifest> {
    describe_timed(module).map(|(manifest, _)| manifest)
}

/// As [`describe`], with the timing behind its latencies if it has any.
pub fn describe_timed(module: &Module) -> Result<(Manifest, Option<Timing>)> {
    let conversions = module.attrs.optional::<Vec<Attrs>>(CONVERSIONS)?;
    let mut manifest = Manifest {
        schedule: module.attrs.optional(search::REPORT)?.map(|text| schedule(text, module)).transpose()?,
        accuracy: Accuracy::of(module)?,
        layout_conversions: conversions.map(|all| all.iter().map(Conversion::read).collect()).transpose()?,
        ..Manifest::default()
    };
    if module.model()?.regions.iter().flat_map(|body| &body.ops).all(|op| op.dialect() != "aie1") {
        return Ok((manifest, None));
    }
    let (graph, host) = (Graph::new(module)?, Host::of(module.model()?)?);
    program::describe(&graph, &mut manifest)?;
    manifest.input_data = Some(wire::input_data(&graph, &host));
    manifest.output_data = Some(wire::output_data(&graph, &host));
    let fits = manifest.constraints.as_ref().is_some_and(|constraints| constraints.fits);
    let timing = fits.then(|| latency::describe(module, &graph, &mut manifest)).transpose()?;
    Ok((manifest, timing))
}

fn schedule(text: &str, module: &Module) -> Result<Schedule> {
    let damaged = |cause| error!("attribute '{}' is damaged: {cause}", search::REPORT);
    let mut schedule: Schedule = serde_json::from_str(text).map_err(damaged)?;
    strategies::add_contracts(&mut schedule);
    // So that a project's layer-config file repeats the precisions that it was compiled with.
    let precisions: Attrs = module.attrs.optional(LAYER_PRECISIONS)?.unwrap_or_default();
    for (name, _) in precisions.iter() {
        let precision =
            precisions.get::<&str>(name)?.parse().map_err(|cause| error!("'{LAYER_PRECISIONS}': {cause}"))?;
        schedule.layer_config.layers.entry(name.into()).or_default().precision = Some(precision);
    }
    Ok(schedule)
}
