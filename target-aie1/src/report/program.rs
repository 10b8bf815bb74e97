//! The graph, its kernels, their memory and the wire format.

use gaia_dialects::Result;
use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::aie1::{End, Graph, Kernel, Plio};
use crate::device::{DATA_BYTES, PROGRAM_BYTES, STACK_BYTES};
use crate::emit::{ENTRY_POINT, names};
use crate::place::{MemoryUse, largest_stack, verify_placement};

pub fn describe(graph: &Graph, manifest: &mut Json) -> Result<()> {
    let kernels = graph.kernels.iter().enumerate().map(|(index, kernel)| kernel_entry(index, kernel));
    manifest["aie_program"] = json!({
        "kernel_count": graph.kernels.len(),
        "events_per_iteration": graph.events,
        "kernels": kernels.collect::<Result<Vec<_>>>()?,
    });
    manifest["constraints"] = constraints(graph)?;
    manifest["aie_stack"] = stack(graph)?;
    manifest["graph"] = connections(graph);
    manifest["input_data"] = input_data(graph);
    manifest["output_data"] = output_data(graph);
    Ok(())
}

fn kernel_entry(index: usize, kernel: &Kernel) -> Result<Json> {
    let text = |name| kernel.op.attrs.optional::<&str>(name);
    let mut entry = json!({
        "name": names::kernel(index, kernel),
        "label": kernel.name,
        "implementation": text("implementation")?.or(text("kind")?).unwrap_or("general"),
        "source_nodes": Vec::from_iter(kernel.op.location.names.iter().map(|name| &**name)),
    });
    if let Some(kind) = text("kind")? {
        entry["kind"] = kind.into();
    }
    Ok(entry)
}

fn constraints(graph: &Graph) -> Result<Json> {
    let (platform, mut kernels) = (graph.platform, Vec::new());
    for (index, kernel) in graph.kernels.iter().enumerate() {
        let usage = MemoryUse::of(kernel)?;
        let memory = json!({
            "total_bytes": usage.total(),
            "limit_bytes": platform.memory_limit,
            "table_bytes": usage.tables,
            "buffer_bytes": usage.buffers,
            "window_bytes": usage.windows,
            "stack_bytes": usage.stack,
        });
        let fits = usage.total() <= platform.memory_limit;
        kernels.push(json!({ "kernel": names::kernel(index, kernel), "fits": fits, "memory": memory }));
    }
    let faults = verify_placement(graph).err().map(|error| error.0).unwrap_or_default();
    let diagnostics = faults.iter().map(|fault| {
        json!({ "code": fault.code.name(), "stage": "constraints", "severity": "error", "message": fault.headline() })
    });
    Ok(json!({
        "fits": faults.is_empty(),
        "diagnostics": Vec::from_iter(diagnostics),
        "architecture": {
            "name": platform.device.name,
            "part": platform.device.part,
            "columns": platform.device.columns,
            "rows": platform.device.rows,
            "clock_hz": (platform.device.clock_mhz * 1e6) as u64,
            "tile_memory_bytes": DATA_BYTES,
            "program_memory_bytes": PROGRAM_BYTES,
            "plio_bits": platform.plio_bits,
            "plio_frequency_mhz": platform.plio_mhz,
        },
        "kernels": kernels,
    }))
}

/// About the kernels that take their stack from the Makefile.
fn stack(graph: &Graph) -> Result<Json> {
    let mut largest = None;
    for kernel in &graph.kernels {
        if MemoryUse::of(kernel)?.stack == STACK_BYTES {
            largest = Some(largest_stack(kernel).min(largest.unwrap_or(usize::MAX)));
        }
    }
    let largest = largest.unwrap_or(STACK_BYTES);
    Ok(json!({
        "current_stack_bytes": STACK_BYTES,
        "max_safe_stack_bytes": largest,
        "headroom_bytes": largest.saturating_sub(STACK_BYTES),
        "suggested_command": format!("make aie AIE_STACK_SIZE={largest}"),
    }))
}

fn connections(graph: &Graph) -> Json {
    let name = |end| match end {
        End::Input(_) if graph.inputs.len() == 1 => "model_input".into(),
        End::Input(index) => format!("model_input_{index}"),
        End::Output(index) => format!("model_output_{index}"),
        End::Kernel { kernel, .. } => names::kernel(kernel, &graph.kernels[kernel]),
    };
    let mut connections = Vec::new();
    for net in &graph.nets {
        connections.extend(net.readers.iter().map(|reader| {
            json!({
                "source": name(net.writer),
                "target": name(reader.end),
                "interface": net.channel.name(),
                "hops": reader.hops,
                "fifo_depth": reader.fifo_depth,
            })
        }));
    }
    let tiles = graph.kernels.iter().enumerate().filter_map(|(index, kernel)| {
        kernel.tile.map(|tile| (names::kernel(index, kernel), json!({ "col": tile.column, "row": tile.row })))
    });
    json!({
        "entrypoint": "gaia::aie::modelGraph",
        "header": "graph/model_graph.hpp",
        "source": ENTRY_POINT,
        "connections": connections,
        "placement": Map::from_iter(tiles),
    })
}

fn dtype(plio: &Plio) -> &'static str {
    names::dtype(plio.port.elem())
}

fn scale(plio: &Plio) -> f64 {
    plio.port.format.map_or(1.0, |format| format.scale.into())
}

fn zero_point(plio: &Plio) -> i64 {
    plio.port.format.map_or(0, |format| format.zero_point)
}

/// Only a format that is plain binary fixed point has any.
fn fractional_bits(plio: &Plio) -> Option<i32> {
    let bits = -scale(plio).log2().round() as i32;
    (zero_point(plio) == 0 && scale(plio) == 2f64.powi(-bits)).then_some(bits)
}

/// What all the ports agree on, if they do.
fn common<T: PartialEq>(plios: &[Plio], fact: fn(&Plio) -> T) -> Option<T> {
    plios.iter().map(fact).all_equal_value().ok()
}

/// The slice that each PLIO carries.
fn partitions(plios: &[Plio], end: fn(usize) -> End) -> Json {
    let partition = |(index, plio): (usize, &Plio)| {
        json!({
            "plio": names::node(end(index)),
            "column": plio.column,
            "tensor": plio.tensor,
            "offset": plio.port.offset,
            "row_offset": plio.row_offset,
            "logical_width": plio.port.count,
            "physical_width": plio.port.wire_samples(),
            "dtype": dtype(plio),
            "scale": scale(plio),
            "zero_point": zero_point(plio),
            "fractional_bits": fractional_bits(plio),
        })
    };
    plios.iter().enumerate().map(partition).collect()
}

fn files(stem: &str, plios: &[Plio], ending: &str) -> Vec<String> {
    (0..plios.len()).map(|index| names::vector_file(stem, index, plios.len(), ending)).collect()
}

fn input_data(graph: &Graph) -> Json {
    json!({
        "input_width": graph.input_width,
        "dtype": common(&graph.inputs, dtype),
        "files": files("input", &graph.inputs, "_axi.csv"),
        "golden_output": files("golden_output", &graph.outputs, ".csv").first(),
        "partitions": partitions(&graph.inputs, End::Input),
    })
}

fn output_data(graph: &Graph) -> Json {
    let paths = files("output", &graph.outputs, ".csv");
    json!({
        "dtype": common(&graph.outputs, dtype),
        "files": Vec::from_iter(paths.iter().filter_map(|path| path.rsplit('/').next())),
        "paths": paths,
        "golden_files": files("golden_output", &graph.outputs, ".csv"),
        "fractional_bits": common(&graph.outputs, fractional_bits).flatten(),
        "dequantization_scale": common(&graph.outputs, scale),
        "zero_point": common(&graph.outputs, zero_point),
        "partitions": partitions(&graph.outputs, End::Output),
    })
}
