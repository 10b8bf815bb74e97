//! What the graph's templates say.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::per_word;
use serde_json::{Value as Json, json};

use crate::aie1::{Channel, End, Graph, Kernel, Plio, Role};
use crate::device::{BANKS, HEAP_BYTES, STACK_BYTES, Tile, WORD_BYTES};
use crate::manifest::Parameter;
use crate::names;
use crate::place::words_per_iteration;

/// An end as a port of the graph class's members.
fn port(graph: &Graph, end: End) -> String {
    match end {
        End::Input(index) => format!("input{index}.out[0]"),
        End::Output(index) => format!("output{index}.in[0]"),
        End::Kernel { kernel, argument } => match argument.checked_sub(graph.kernels[kernel].input_count()) {
            Some(output) => format!("{}.out[{output}]", names::node(graph, end)),
            None => format!("{}.in[{argument}]", names::node(graph, end)),
        },
    }
}

fn kernel_data(graph: &Graph, index: usize, kernel: &Kernel, parameters: &[Parameter]) -> Result<Json> {
    let Tile { column, row } = kernel.tile.unwrap_or(Tile { column: 0, row: 0 });
    let end = |argument| End::Kernel { kernel: index, argument };
    let address = |start: &usize| format!("adf::address({column}, {row}, {start})");
    let arrays = names::arrays(kernel).into_iter().filter(|it| !(kernel.is_reloadable() && it.1.role == Role::Table));
    let arrays = arrays.map(|(pointer, array)| (names::global(graph, &pointer, index), array));
    let arrays = arrays.map(|(name, array)| json!({ "name": name, "address": array.addresses.first().map(address) }));
    let windows = kernel.arrays.iter().filter_map(|array| {
        let Role::Window(argument) = array.role else { return None };
        let halves = Vec::from_iter(array.addresses.iter().map(address)).join(", ");
        let samples = array.value.ty().count() * per_word(kernel.channels().nth(argument)?.elem());
        let samples = Some(samples).filter(|_| !graph.platform.needs_2022());
        Some(json!({ "port": port(graph, end(argument)), "samples": samples, "halves": halves }))
    });
    Ok(json!({
        "member": names::node(graph, end(0)),
        "function": names::kernel(graph, index),
        "column": column,
        "row": row,
        // The others follow the Makefile's AIE_STACK_SIZE.
        "own_stack_bytes": kernel.op.attrs.optional::<usize>("stack_bytes")?.filter(|&bytes| bytes != STACK_BYTES),
        "arrays": Vec::from_iter(arrays),
        "parameters": Vec::from_iter(parameters.iter().filter(|it| it.kernel == index)),
        "windows": Vec::from_iter(windows),
    }))
}

pub fn template_data(graph: &Graph, parameters: &[Parameter]) -> Result<Json> {
    let kernels = graph.kernels.iter().enumerate().map(|(index, kernel)| kernel_data(graph, index, kernel, parameters));
    let plios = |plios: &[Plio], end: fn(usize) -> End, stem, ending| {
        let data = |(index, plio): (usize, &Plio)| {
            json!({
                "direction": stem,
                "member": format!("{stem}{index}"),
                "name": names::node(graph, end(index)),
                "file": names::vector_file(stem, index, plios.len(), ending),
                "column": plio.column,
            })
        };
        Vec::from_iter(plios.iter().enumerate().map(data))
    };
    let inputs = plios(&graph.inputs, End::Input, "input", "_axi.csv");
    let mut nets = Vec::new();
    for net in &graph.nets {
        let kind = match net.channel {
            Channel::Window if graph.platform.needs_2022() => {
                format!("adf::window<{}>", words_per_iteration(graph, net.writer)? * WORD_BYTES)
            }
            Channel::Window => String::new(),
            channel => format!("adf::{}", channel.name()),
        };
        for reader in &net.readers {
            let (from, to) = (port(graph, net.writer), port(graph, reader.end));
            nets.push(json!({ "kind": kind, "from": from, "to": to, "fifo_depth": reader.fifo_depth }));
        }
    }
    Ok(json!({
        "name": graph.interface.name,
        "target": graph.platform.device.name,
        "part": graph.platform.device.part,
        "plio_bits": graph.platform.plio_bits,
        "plio_mhz": format!("{:?}", graph.platform.plio_mhz),
        "heap_bytes": HEAP_BYTES,
        "stack_bank": BANKS - 1,
        "kernel_count": graph.kernels.len(),
        "kernels": kernels.collect::<Result<Vec<_>>>()?,
        "plios": ([inputs, plios(&graph.outputs, End::Output, "output", ".csv")].concat()),
        "nets": nets,
        "parameters": parameters,
        "board": null,
    }))
}
