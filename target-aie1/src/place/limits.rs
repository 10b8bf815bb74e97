//! The limits that hold wherever a graph is placed.

use gaia_dialects::ir::{Region, Value};
use gaia_dialects::{Result, ensure, error};

use crate::aie1::{self, Channel, End, Graph, Kernel, Net};
use crate::device::{CASCADE_PORTS, DMA_CHANNELS, HALF, STREAM_PORTS};

pub fn check(graph: &Graph) -> Result<()> {
    let (device, kernels) = (graph.platform.device, graph.kernels.len());
    ensure!(kernels > 0, "the graph has no kernel");
    let (room, tiles) = (graph.platform.region.map_or(device.name, |_| "its region"), graph.platform.tile_count());
    if kernels > tiles {
        let error = error!("the graph has {kernels} kernels, and {room} has {tiles} tiles");
        return Err(error.help("set --max-tiles, or use a smaller model"));
    }
    for kernel in &graph.kernels {
        check_ports(graph, kernel).map_err(|error| error.at(&kernel.op.location))?;
    }
    graph
        .nets
        .iter()
        .try_for_each(|net| check_net(graph, net).map_err(|error| error.at(&graph.op(net.writer).location)))
}

fn check_ports(graph: &Graph, kernel: &Kernel) -> Result<()> {
    let (reads, writes) = kernel.nets.split_at(kernel.input_count());
    let limits = [(Channel::Stream, STREAM_PORTS), (Channel::Cascade, CASCADE_PORTS), (Channel::Window, DMA_CHANNELS)];
    for (verb, nets) in [("reads", reads), ("writes", writes)] {
        for (channel, limit) in limits {
            let count = nets.iter().filter(|&&net| graph.nets[net].channel == channel).count();
            if count > limit {
                let (name, kind) = (kernel.name.escape_debug(), channel.name());
                let error = error!("kernel '{name}' {verb} {count} {kind}s, and a tile has ports for {limit}");
                return Err(error.help("merge or split them in another kernel"));
            }
        }
    }
    Ok(())
}

fn check_net(graph: &Graph, net: &Net) -> Result<()> {
    let (writer, kind) = (|| graph.label(net.writer), net.channel.name());
    ensure!(!net.readers.is_empty(), "nothing reads a {kind} that {} writes", writer());
    let is_multicast = net.readers.len() > 1;
    ensure!(net.channel != Channel::Cascade || !is_multicast, "the cascade of {} can have only one reader", writer());
    let words = words_per_iteration(graph, net.writer)?;
    let is_whole = net.channel != Channel::Window || words.is_multiple_of(HALF);
    ensure!(is_whole, "the window of {} has {words} words, which is not a multiple of {HALF}", writer());
    for end in net.readers.iter().map(|reader| reader.end) {
        let (reader, read) = (|| graph.label(end), words_per_iteration(graph, end)?);
        let kernel_ends = [net.writer, end].into_iter().filter_map(End::kernel).count();
        ensure!(kernel_ends > 0, "{} feeds {} with no kernel between them", writer(), reader());
        ensure!(read == words, "{} writes {words} words to a {kind} from which {} reads {read}", writer(), reader());
        let bits = graph.platform.plio_bits;
        if kernel_ends == 1 && !words.is_multiple_of(graph.platform.beat_words()) {
            let error = error!("the {words} words from {} to {} do not fill {bits}-bit beats", writer(), reader());
            return Err(error.help("schedule with the same --plio-bits, which pads each event"));
        }
    }
    Ok(())
}

/// The words that one end of a net moves in a graph iteration.
pub fn words_per_iteration(graph: &Graph, end: End) -> Result<usize> {
    match end {
        End::Input(index) => Ok(graph.events_on_port() * graph.inputs[index].port.wire),
        End::Output(index) => Ok(graph.events_on_port() * graph.outputs[index].port.wire),
        End::Kernel { kernel, argument } => {
            let (kernel, port) = (&graph.kernels[kernel], &graph.kernels[kernel].body.args[argument]);
            kernel.array(port).map_or_else(
                || words_moved(kernel.body, port, argument < kernel.input_count()),
                |_| Ok(port.ty().count()),
            )
        }
    }
}

fn words_moved(region: &Region, port: &Value, is_input: bool) -> Result<usize> {
    let mut words = 0usize;
    for op in &region.ops {
        if let [body] = &op.regions[..] {
            words = words.saturating_add(words_moved(body, port, is_input)?.saturating_mul(op.attrs.get("count")?));
        } else if op.operands.last() == Some(port) {
            if is_input != matches!(&*op.name, aie1::READ | aie1::READ_V) {
                return Err(error!("'{}' goes against the direction of its port", op.name).at(&op.location));
            }
            words = words.saturating_add(op.attrs.optional("lanes")?.unwrap_or(1));
        }
    }
    Ok(words)
}
