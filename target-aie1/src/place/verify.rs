//! Checks a placement that may have been edited by hand.

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::limits;
use super::memory;
use crate::aie1::{Channel, Graph, Kernel};
use crate::device::{ALIGNMENT, Tile};

/// Checks that a graph is placed, and within the limits of its device.
pub fn verify_placement(graph: &Graph) -> Result<()> {
    let tiles = limits::check(graph).and_then(|_| check_tiles(graph));
    tiles.map_err(|error| error.code(Code::ResourceFit))?;
    let check = |kernel| check_addresses(kernel, graph.platform.memory_limit);
    let memory = graph.kernels.iter().try_for_each(check).and_then(|_| memory::check_fifos(graph));
    memory.map_err(|error| error.code(Code::MemoryFit))
}

fn check_tiles(graph: &Graph) -> Result<()> {
    let (device, mut taken) = (graph.platform.device, FxHashSet::default());
    let mut check = |kernel: &Kernel| -> Result<Tile> {
        let name = kernel.name.escape_debug();
        let tile = kernel.tile.ok_or_else(|| error!("kernel '{name}' has no tile").help("run aie1-place first"))?;
        ensure!(device.contains(tile), "kernel '{name}' is on tile {tile}, which {} does not have", device.name);
        ensure!(
            graph.platform.columns().contains(&tile.column),
            "kernel '{name}' is on tile {tile}, outside its region"
        );
        ensure!(taken.insert(tile), "kernel '{name}' shares tile {tile} with another");
        Ok(tile)
    };
    let located = graph.kernels.iter().map(|kernel| check(kernel).map_err(|error| error.at(&kernel.op.location)));
    let tiles: Vec<Tile> = located.try_collect()?;
    for net in graph.nets.iter().filter(|net| net.channel == Channel::Cascade) {
        let ends = [net.writer].into_iter().chain(net.readers.iter().map(|reader| reader.end));
        for (from, to) in ends.filter_map(|end| end.kernel()).map(|kernel| tiles[kernel]).tuple_windows() {
            if device.cascade_position(from) + 1 != device.cascade_position(to) {
                let error = error!("the cascade from tile {from} does not lead to tile {to}");
                return Err(error.at(&graph.op(net.writer).location));
            }
        }
    }
    let columns = graph.inputs.iter().chain(&graph.outputs).map(|plio| plio.column);
    let reaches_logic =
        |column: Option<usize>| column.is_some_and(|column| graph.platform.pl_columns().contains(&column));
    let (first, last) = (graph.platform.pl_columns().start, graph.platform.pl_columns().end - 1);
    ensure!(columns.into_iter().all(reaches_logic), "each PLIO needs a column from {first} to {last}");
    Ok(())
}

fn check_addresses(kernel: &Kernel, limit: usize) -> Result<()> {
    let (top, mut ranges) = (memory::check_fit(kernel, limit)?.stack_address(), Vec::new());
    let mut is_valid = kernel.op.attrs.optional("stack_address")? == Some(top);
    for array in &kernel.arrays {
        is_valid &= array.addresses.len() == array.copies();
        ranges.extend(array.addresses.iter().map(|&start| (start, start + array.bytes())));
    }
    ranges.sort_unstable();
    is_valid &= ranges.iter().all(|&(start, end)| start.is_multiple_of(ALIGNMENT) && start < end && end <= top);
    if is_valid && ranges.iter().tuple_windows().all(|(low, high)| low.1 <= high.0) {
        return Ok(());
    }
    let name = kernel.name.escape_debug();
    let error = error!("the arrays of kernel '{name}' need aligned addresses that do not overlap, below its stack");
    Err(error.help("run aie1-place").at(&kernel.op.location))
}
