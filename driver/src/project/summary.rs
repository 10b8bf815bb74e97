//! The lines of `compile.log`.

use crate::report::text::table;
use gaia_dialects::ir::{Module, Op, Value};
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

fn conversion_line(conversion: &serde_json::Value) -> String {
    let [after, before] = ["after", "before"].map(|key| conversion[key].as_str().unwrap_or_default().escape_debug());
    let place = match conversion["place"].as_str() {
        Some("input") => format!("from input '{after}' to '{before}'"),
        Some("output") => format!("from '{after}' to output '{before}'"),
        _ => format!("between layers '{after}' and '{before}'"),
    };
    let [shape, from, to] = ["shape", "from_order", "to_order"].map(|key| &conversion[key]);
    format!("Layout conversion {place}: shape {shape}, order {from} -> {to}\n")
}

/// A line for each layer: its shape, strategy, split and lane use.
fn schedule_summary(schedule: &serde_json::Value) -> Option<String> {
    let row = |layer: &serde_json::Value| {
        let text = |pointer| {
            layer.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default().escape_debug().to_string()
        };
        let split = match layer["parallelism"]["tiles"].as_u64() {
            Some(tiles @ 2..) => format!("{tiles} pieces, {}", text("/parallelism/mode")),
            _ => "1 piece".into(),
        };
        let lanes =
            format!("lanes {:.0}%", layer["shape_analysis"]["lane_utilization"].as_f64().unwrap_or(0.0) * 100.0);
        [text("/implementation"), split, lanes, text("/shape_analysis/class"), text("/operation_id")]
    };
    let replicas = schedule["layer_config"]["graph"]["replicas"].as_u64().filter(|&replicas| replicas > 1);
    let replicas = replicas.map_or(String::new(), |replicas| format!(", in {replicas} replicas"));
    Some(format!(
        "Schedule{replicas}:\n{}",
        table(&schedule["analysis"]["operations"].as_array()?.iter().map(row).collect_vec())
    ))
}

/// The layout conversions, schedule, tiles and latencies that a manifest reports.
pub fn hardware_summary(manifest: &serde_json::Value) -> String {
    let mut lines = manifest["layout_conversions"].as_array().into_iter().flatten().map(conversion_line).collect_vec();
    lines.extend(schedule_summary(&manifest["schedule"]));
    if let Some(count) = manifest["aie_program"]["kernel_count"].as_u64() {
        let kernels = manifest["constraints"]["kernels"].as_array().into_iter().flatten();
        let memory = kernels.map(|kernel| &kernel["memory"]).max_by_key(|memory| memory["total_bytes"].as_u64());
        let fullest = memory.map_or(String::new(), |memory| {
            format!("; the fullest uses {} of {} bytes", memory["total_bytes"], memory["limit_bytes"])
        });
        lines.push(format!("Tiles: {count}{fullest}\n"));
    }
    let mut line = |title: &str, figures: &[(&str, &str)]| {
        let figure =
            |(name, pointer): &(&str, &str)| Some(format!("{name} {:.3} us", manifest.pointer(pointer)?.as_f64()?));
        let figures = figures.iter().filter_map(figure).join(", ");
        lines.extend((!figures.is_empty()).then(|| format!("{title}: {figures}\n")));
    };
    line(
        "Interval (floors)",
        &[
            ("arithmetic", "/latency_estimates/theoretical_minimum_compute/latency_us"),
            ("I/O", "/latency_estimates/io_latency/steady_state_ii_us"),
        ],
    );
    line(
        "Latency (modelled)",
        &[("first output", "/program_latency/first_output_us"), ("interval", "/program_latency/steady_state_ii_us")],
    );
    line(
        "Every event (modelled)",
        &[("best", "/program_latency/best_case_us"), ("worst", "/program_latency/worst_case_us")],
    );
    line(
        "Latency (requested)",
        &[
            ("first output", "/latency_estimates/user_requested_latency/first_output_us"),
            ("interval", "/latency_estimates/user_requested_latency/steady_state_ii_us"),
        ],
    );
    lines.concat()
}
