//! The graph, its kernels and their memory.

use gaia_dialects::Result;

use crate::aie1::{End, Graph, Kernel};
use crate::device::{DATA_BYTES, PROGRAM_BYTES, STACK_BYTES};
use crate::manifest::{
    Architecture, Connection, Constraints, Fault, KernelEntry, KernelFit, KernelMemory, Manifest, Program, Stack,
    TilePlace, Topology,
};
use crate::names;
use crate::names::{ENTRY_POINT, HEADER};
use crate::place::{MemoryUse, largest_stack, verify_placement};

pub fn describe(graph: &Graph, manifest: &mut Manifest) -> Result<()> {
    let kernels = graph.kernels.iter().enumerate().map(|(index, kernel)| kernel_entry(graph, index, kernel));
    manifest.aie_program = Some(Program {
        kernel_count: graph.kernels.len(),
        events_per_iteration: graph.events,
        port_groups: graph.groups,
        kernels: kernels.collect::<Result<Vec<_>>>()?,
    });
    manifest.constraints = Some(constraints(graph)?);
    manifest.aie_stack = Some(stack(graph)?);
    manifest.graph = Some(connections(graph));
    Ok(())
}

fn kernel_entry(graph: &Graph, index: usize, kernel: &Kernel) -> Result<KernelEntry> {
    let text = |name| kernel.op.attrs.optional::<&str>(name);
    Ok(KernelEntry {
        name: names::kernel(graph, index),
        label: kernel.name.into(),
        implementation: text("implementation")?.or(text("kind")?).unwrap_or("general").into(),
        source_nodes: kernel.op.location.names.iter().map(ToString::to_string).collect(),
        kind: text("kind")?.map(str::to_owned),
    })
}

fn constraints(graph: &Graph) -> Result<Constraints> {
    let (platform, mut kernels) = (graph.platform, Vec::new());
    for (index, kernel) in graph.kernels.iter().enumerate() {
        let usage = MemoryUse::of(kernel)?;
        let memory = KernelMemory {
            total_bytes: usage.total(),
            limit_bytes: platform.memory_limit,
            table_bytes: usage.tables,
            buffer_bytes: usage.buffers,
            window_bytes: usage.windows,
            stack_bytes: usage.stack,
        };
        let fits = usage.total() <= platform.memory_limit;
        kernels.push(KernelFit { kernel: names::kernel(graph, index), fits, memory, program_memory_bytes: None });
    }
    let faults = verify_placement(graph).err().map(|error| error.0).unwrap_or_default();
    let diagnostics = faults.iter().map(|fault| Fault {
        code: fault.code.name(),
        stage: "constraints",
        severity: fault.severity.to_string(),
        message: fault.headline(),
    });
    Ok(Constraints {
        fits: faults.is_empty(),
        diagnostics: Vec::from_iter(diagnostics),
        architecture: Architecture {
            name: platform.device.name,
            part: platform.device.part,
            columns: platform.device.columns,
            rows: platform.device.rows,
            clock_hz: (platform.device.clock_mhz * 1e6) as u64,
            tile_memory_bytes: DATA_BYTES,
            program_memory_bytes: PROGRAM_BYTES,
            plio_bits: platform.plio_bits,
            plio_frequency_mhz: platform.plio_mhz,
        },
        kernels,
    })
}

/// About the kernels that take their stack from the Makefile.
fn stack(graph: &Graph) -> Result<Stack> {
    let mut largest = None;
    for kernel in &graph.kernels {
        if MemoryUse::of(kernel)?.stack == STACK_BYTES {
            largest = Some(largest_stack(kernel).min(largest.unwrap_or(usize::MAX)));
        }
    }
    let largest = largest.unwrap_or(STACK_BYTES);
    Ok(Stack {
        current_stack_bytes: STACK_BYTES,
        max_safe_stack_bytes: largest,
        headroom_bytes: largest.saturating_sub(STACK_BYTES),
        suggested_command: format!("make aie AIE_STACK_SIZE={largest}"),
    })
}

fn connections(graph: &Graph) -> Topology {
    let name = |end| match end {
        End::Input(_) if graph.inputs.len() == 1 => "model_input".into(),
        End::Input(index) => format!("model_input_{index}"),
        End::Output(index) => format!("model_output_{index}"),
        End::Kernel { kernel, .. } => names::kernel(graph, kernel),
    };
    let mut connections = Vec::new();
    for net in &graph.nets {
        connections.extend(net.readers.iter().map(|reader| Connection {
            source: name(net.writer),
            target: name(reader.end),
            interface: net.channel.name(),
            hops: reader.hops,
            fifo_depth: reader.fifo_depth,
        }));
    }
    let tiles = graph.kernels.iter().enumerate().filter_map(|(index, kernel)| {
        kernel.tile.map(|tile| (names::kernel(graph, index), TilePlace { col: tile.column, row: tile.row }))
    });
    Topology {
        name: graph.interface.name.into(),
        entrypoint: format!("gaia::aie::{}Graph", graph.interface.name),
        header: HEADER,
        source: ENTRY_POINT,
        connections,
        placement: tiles.collect(),
    }
}
