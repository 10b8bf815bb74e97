//! The lines of `compile.log`.

use crate::report::text::table;
use gaia_dialects::ir::{Module, Op, Value};
use gaia_passes::layout::Conversion;
use gaia_target_aie1::manifest::{LatencyEstimates, Manifest, Operation, Schedule};
use itertools::Itertools;

/// A line for each op that computes or moves something, with the ONNX nodes that it stands for.
pub fn layer_summary(module: &Module) -> String {
    let shapes = |values: &[Value]| values.iter().map(|value| format!("{:?}", value.shape())).join(", ");
    let bodies = module.functions().flat_map(|function| &function.regions);
    let row = |op: &Op| {
        let detail = ["activation", "kind"].iter().find_map(|name| op.attrs.get::<&str>(name).ok());
        let detail = detail.filter(|&detail| detail != "none").map_or(String::new(), |detail| format!(" {detail}"));
        let first = op.operands.get(..1).unwrap_or_default();
        let names = op.location.names.iter().map(|name| name.escape_debug()).join(", ");
        [format!("{}{detail}", op.mnemonic()), format!("{} -> {}", shapes(first), shapes(&op.results)), names]
    };
    let rows = bodies.flat_map(|body| body.body()).filter(|op| op.constant().is_none()).map(row).collect_vec();
    format!("Layers:\n{}", table(&rows))
}

fn conversion_line(conversion: &Conversion) -> String {
    let [after, before] = [&conversion.after, &conversion.before].map(|name| name.escape_debug());
    let place = match &*conversion.place {
        "input" => format!("from input '{after}' to '{before}'"),
        "output" => format!("from '{after}' to output '{before}'"),
        _ => format!("between layers '{after}' and '{before}'"),
    };
    let [shape, from, to] =
        [&conversion.shape, &conversion.from_order, &conversion.to_order].map(|it| it.iter().join(","));
    format!("Layout conversion {place}: shape [{shape}], order [{from}] -> [{to}]\n")
}

/// A line for each layer: its shape, strategy, split and lane use.
fn schedule_summary(schedule: &Schedule) -> String {
    let row = |layer: &Operation| {
        let split = match layer.parallelism.tiles {
            tiles @ 2.. => format!("{tiles} pieces, {}", layer.parallelism.mode),
            _ => "1 piece".into(),
        };
        let lanes = format!("lanes {:.0}%", layer.shape_analysis.lane_utilization * 100.0);
        [&layer.implementation, &split, &lanes, &layer.shape_analysis.class, &layer.operation_id]
            .map(|cell| cell.escape_debug().to_string())
    };
    let replicas = schedule.layer_config.graph.replicas.filter(|&replicas| replicas > 1);
    let replicas = replicas.map_or(String::new(), |replicas| format!(", in {replicas} replicas"));
    format!("Schedule{replicas}:\n{}", table(&schedule.analysis.operations.iter().map(row).collect_vec()))
}

fn latency_summary(estimates: &LatencyEstimates) -> String {
    let line = |title: &str, figures: [(&str, Option<f64>); 2]| {
        let figures = figures.iter().filter_map(|&(name, time)| Some(format!("{name} {:.3} us", time?))).join(", ");
        if figures.is_empty() { figures } else { format!("{title}: {figures}\n") }
    };
    let (modelled, requested) = (&estimates.estimated_compiler_latency, &estimates.user_requested_latency);
    let (arithmetic, wire) =
        (estimates.theoretical_minimum_compute.latency_us, estimates.io_latency.steady_state_ii_us);
    let (first_output, interval) = (Some(modelled.first_output_us), Some(modelled.steady_state_ii_us));
    [
        line("Interval (floors)", [("arithmetic", Some(arithmetic)), ("I/O", Some(wire))]),
        line("Latency (modelled)", [("first output", first_output), ("interval", interval)]),
        line("Every event (modelled)", [("best", modelled.best_case_us), ("worst", modelled.worst_case_us)]),
        line(
            "Latency (requested)",
            [("first output", requested.first_output_us), ("interval", requested.steady_state_ii_us)],
        ),
    ]
    .concat()
}

/// The layout conversions, schedule, tiles and latencies that a manifest reports.
pub fn hardware_summary(manifest: &Manifest) -> String {
    let mut lines = manifest.layout_conversions.iter().flatten().map(conversion_line).collect_vec();
    lines.extend(manifest.schedule.as_ref().map(schedule_summary));
    if let Some(constraints) = &manifest.constraints {
        let memory = constraints.kernels.iter().map(|kernel| &kernel.memory).max_by_key(|memory| memory.total_bytes);
        let fullest = memory.map_or(String::new(), |memory| {
            format!("; the fullest uses {} of {} bytes", memory.total_bytes, memory.limit_bytes)
        });
        lines.push(format!("Tiles: {}{fullest}\n", constraints.kernels.len()));
    }
    lines.extend(manifest.latency_estimates.as_ref().map(latency_summary));
    lines.concat()
}
