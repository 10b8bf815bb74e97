//! The lines of `compile.log`.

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
    let [kinds, sizes] = [0, 1].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0).min(40));
    let line =
        |[kind, size, names]: &[String; 3]| format!("  {kind:kinds$}  {size:sizes$}  {names}").trim_end().to_owned();
    format!("Layers:\n{}", rows.iter().map(|row| line(row) + "\n").join(""))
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

/// The layout conversions, tiles and latency that a manifest reports.
pub fn hardware_summary(manifest: &serde_json::Value) -> String {
    let mut lines = manifest["layout_conversions"].as_array().into_iter().flatten().map(conversion_line).collect_vec();
    if let Some(count) = manifest["aie_program"]["kernel_count"].as_u64() {
        let kernels = manifest["constraints"]["kernels"].as_array().into_iter().flatten();
        let memory = kernels.map(|kernel| &kernel["memory"]).max_by_key(|memory| memory["total_bytes"].as_u64());
        let fullest = memory.map_or(String::new(), |memory| {
            format!("; the fullest uses {} of {} bytes", memory["total_bytes"], memory["limit_bytes"])
        });
        lines.push(format!("Tiles: {count}{fullest}\n"));
    }
    let microseconds = |key: &str| manifest["program_latency"][key].as_f64();
    if let (Some(first), Some(interval)) = (microseconds("first_output_us"), microseconds("steady_state_ii_us")) {
        lines.push(format!("Latency (modelled): first output {first:.3} us, interval {interval:.3} us\n"));
    }
    lines.concat()
}
