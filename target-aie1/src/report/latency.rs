//! The modelled latency, and the floors below it.

use gaia_dialects::Result;
use gaia_dialects::ir::{Module, Region};
use serde_json::{Value as Json, json};

use crate::aie1::{FloatIntrinsic, Graph, Plio};
use crate::device::LANES;
use crate::emit::names;
use crate::timing;

/// For a placed module. `target_us` is the interval that the user asked for.
pub fn describe(module: &Module, graph: &Graph, target_us: Option<f64>, manifest: &mut Json) -> Result<()> {
    let timing = timing::analyse(module)?;
    let us = |cycles: f64| graph.platform.device.microseconds(cycles);
    let mut kernels = Vec::new();
    for (index, (kernel, timed)) in graph.kernels.iter().zip(&timing.kernels).enumerate() {
        manifest["constraints"]["kernels"][index]["program_memory_bytes"] = timed.footprint.code_bytes.into();
        kernels.push(json!({
            "kernel": names::kernel(index, kernel),
            "latency_us": us(timed.busy),
            "busy_cycles": timed.busy,
            "stalled_cycles": timed.stalled,
            "loop_intervals": timed.loop_periods,
        }));
    }
    let (first_output, interval) = (us(timing.first_output), us(timing.interval));
    let latency = json!({
        "label": "modelled",
        "first_output_us": first_output,
        "steady_state_ii_us": interval,
        "total_us": first_output,
        "target_latency_us": target_us,
        "margin_us": target_us.map(|target| target - interval),
        "met_target": target_us.map(|target| interval <= target),
        "bottleneck": timing.bottleneck,
        "kernels": kernels,
    });

    let wire_us = |plios: &[Plio]| {
        us(plios.iter().map(|plio| plio.port.wire).max().unwrap_or(0) as f64 * graph.platform.cycles_per_word())
    };
    let (input, output) = (wire_us(&graph.inputs), wire_us(&graph.outputs));
    let multiplies = graph.kernels.iter().map(|kernel| multiplies(kernel.body)).sum::<f64>() / graph.events as f64;
    manifest["latency_estimates"] = json!({
        "theoretical_minimum_compute": {
            "label": "floor",
            "latency_us": us(multiplies / graph.kernels.len() as f64),
            "macs": (multiplies * LANES as f64) as u64,
        },
        "io_latency": { "label": "floor", "input_us": input, "output_us": output, "steady_state_ii_us": input.max(output) },
        "estimated_compiler_latency": latency,
        "user_requested_latency": target_us.map(|target| json!({ "steady_state_ii_us": target })),
    });
    manifest["program_latency"] = latency;
    Ok(())
}

/// The vector multiplications that a region runs.
fn multiplies(region: &Region) -> f64 {
    let each = region.ops.iter().map(|op| match &op.regions[..] {
        [body] => op.attrs.get::<usize>("count").unwrap_or(1) as f64 * multiplies(body),
        _ => FloatIntrinsic::named(&op.name).is_some_and(|intrinsic| intrinsic.multiplies).into(),
    });
    each.sum()
}
