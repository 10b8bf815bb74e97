//! Placement: tiles, PLIO columns, routes, FIFO depths and addresses, with a check of every limit.
//!
//! `aie1-place` takes `target`, `board`, `plio-bits`, `plio-frequency-mhz`, `memory-limit-bytes`, `region` and
//! `event-period-ns`, and records them as module attributes. An option that is not given keeps its recorded value.
//!
//! 1. **Tiles and columns.** Kernels joined by cascades lie along the cascade: rightward on even rows, leftward on odd
//!    rows. Each chain and PLIO goes where the sum of its squared stream lengths is least.
//! 2. **Routes.** Each stream is a tree of shortest paths through switches with 6 streams north and 4 in each other
//!    direction. If one does not fit, the kernels are spread out and routed again. Each reader's `hops` stay in the IR
//!    for the timing model; Vitis routes for itself.
//! 3. **Memory.** A kernel's arrays, stack and heap are on its own tile, with the stack at the top. Arrays that are
//!    touched together go in different banks where they fit. If the tile overflows, buffers that are never live
//!    together become one array.
//! 4. **FIFOs.** The timing model chooses each depth. One of 40 words or more takes memory and a DMA channel each way
//!    on some tile.
//!
//! The pass refuses a graph for these causes:
//!
//! - **`GAIA-AIE-RESOURCE-FIT`.** Too many kernels or PLIOs; more than 2 streams, 2 windows or 1 cascade each way on a
//!   kernel; a channel whose ends move different numbers of words; no route; code over 16 KiB.
//! - **`GAIA-AIE-MEMORY-FIT`.** Data over the memory limit; a stack over a bank; no room for a FIFO.
//!
//! Running the pass again replaces every edit that was made to its output.

mod banks;
mod limits;
mod memory;
mod reuse;
mod route;
mod sites;
mod verify;

use gaia_dialects::Result;
use gaia_dialects::ir::{Code, Module, Op, Region, ValueMap};
use gaia_passes::PassDef;
pub(crate) use limits::words_per_iteration;
pub use memory::{MemoryUse, largest_stack};
pub use verify::verify_placement;

use self::sites::{Packing, Sites};
use crate::Platform;
use crate::aie1::{self, Graph, Kernel, Reader, Role, set_reader_attr};
use crate::threads::try_side_by_side;
use crate::timing::{self, Compiled, Timing};

pub fn pass() -> PassDef {
    let summary = "Chooses tiles, PLIO columns, routes, FIFO depths and addresses, and checks the device's limits.";
    Platform::declare_options(PassDef::new("aie1-place", summary, |module, options, _| {
        place(module, Platform::from_options(options, &module.attrs)?)
    }))
}

/// Places a verified module of the `aie1` dialect, replacing any earlier placement.
pub fn place(module: &mut Module, platform: Platform) -> Result<()> {
    place_and_compile(module, platform).map(drop)
}

/// As [`place`], and then [`timing::analyse`].
pub(crate) fn place_and_time(module: &mut Module, platform: Platform) -> Result<Timing> {
    let compiled = place_and_compile(module, platform)?;
    timing::analyse_compiled(&Graph::new(module)?, &compiled)
}

fn place_and_compile(module: &mut Module, platform: Platform) -> Result<Compiled> {
    platform.record(&mut module.attrs);
    limits::check(&Graph::new(module)?).map_err(|error| error.code(Code::ResourceFit))?;
    place_on_array(module).map_err(|error| error.code(Code::ResourceFit))?;
    let stacks = try_side_by_side(&Graph::new(module)?.kernels, timing::stack_bytes)?;
    ops_named(module, aie1::KERNEL).zip(stacks).for_each(|(kernel, bytes)| kernel.attrs.set("stack_bytes", bytes));
    for op in ops_named(module, aie1::KERNEL) {
        place_arrays(op, platform.memory_limit)
            .and_then(|_| memory::check_fit(&Kernel::alone(op)?, platform.memory_limit))
            .map_err(|error| error.code(Code::MemoryFit))?;
    }
    let compiled = size_fifos(module)?;
    memory::check_fifos(&Graph::new(module)?).map_err(|error| error.code(Code::MemoryFit))?;
    Ok(compiled)
}

fn ops_named<'m>(module: &'m mut Module, name: &'m str) -> impl Iterator<Item = &'m mut Op> {
    let bodies = module.bodies_mut();
    bodies.flat_map(|body| &mut body.ops).filter(move |op| op.name == name)
}

pub(crate) fn place_on_array(module: &mut Module) -> Result<()> {
    let graph = Graph::new(module)?;
    let attempt = |packing| -> Result<(Sites, Vec<(Reader, usize)>)> {
        let sites = Sites::choose(&graph, packing)?;
        route::route(&graph, &sites).map(|hops| (sites, hops))
    };
    let (sites, hops) =
        attempt(Packing::Close).or_else(|_| attempt(Packing::Spread)).or_else(|_| attempt(Packing::InOrder))?;
    set_reader_attr(module, aie1::HOPS, &hops)?;
    for (op, tile) in ops_named(module, aie1::KERNEL).zip(&sites.kernels) {
        op.attrs.set("tile", vec![tile.column, tile.row]);
    }
    ops_named(module, aie1::INPUT).zip(&sites.inputs).for_each(|(op, &column)| op.attrs.set("column", column));
    let mut columns = sites.outputs.into_iter();
    for op in ops_named(module, aie1::OUTPUT) {
        op.attrs.set("columns", Vec::from_iter(columns.by_ref().take(op.operands.len())));
    }
    Ok(())
}

/// Gives a kernel's arrays their addresses, if they fit within `limit`.
pub(crate) fn place_arrays(op: &mut Op, limit: usize) -> Result<MemoryUse> {
    // Separate buffers can be in separate banks and do not order their loops, so they share only when they must.
    if MemoryUse::of(&Kernel::alone(op)?)?.total() > limit {
        op.regions.iter_mut().for_each(reuse::share_buffers);
    }
    let kernel = Kernel::alone(op)?;
    let (usage, mut addresses, mut windows) = (MemoryUse::of(&kernel)?, ValueMap::default(), Vec::new());
    if usage.total() > limit {
        return Ok(usage);
    }
    for (array, starts) in kernel.arrays.iter().zip(banks::assign(&kernel, usage.stack_address())) {
        match array.role {
            Role::Window(_) => windows.extend(starts),
            Role::Table | Role::Buffer => addresses.extend(starts.first().map(|&at| (array.value.clone(), at))),
        }
    }
    op.attrs.set("stack_address", usage.stack_address());
    if !windows.is_empty() {
        op.attrs.set("window_addresses", windows);
    }
    op.regions.iter_mut().for_each(|body| set_addresses(body, &addresses));
    Ok(usage)
}

fn size_fifos(module: &mut Module) -> Result<Compiled> {
    let graph = Graph::new(module)?;
    let compiled = Compiled::of(&graph)?;
    let free = |kernel| Ok(graph.platform.memory_limit.saturating_sub(MemoryUse::of(kernel)?.total()));
    let free_bytes = graph.kernels.iter().map(free).collect::<Result<Vec<_>>>()?;
    let mut depths = timing::size_fifos(&graph, &compiled, &free_bytes, timing::Aim::read(&module.attrs)?)?;
    depths.retain(|(reader, depth)| reader.fifo_depth != *depth);
    set_reader_attr(module, aie1::FIFO_DEPTHS, &depths)?;
    Ok(compiled)
}

fn set_addresses(region: &mut Region, addresses: &ValueMap<usize>) {
    for op in &mut region.ops {
        if let Some(&address) = op.results.first().and_then(|result| addresses.get(result)) {
            op.attrs.set("address", address);
        }
        op.regions.iter_mut().for_each(|nested| set_addresses(nested, addresses));
    }
}
