//! How much data memory a kernel takes. Everything of a kernel's is on its own tile.

use std::cmp::Reverse;

use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;

use super::limits::words_per_iteration;
use crate::aie1::{Array, Channel, Graph, Kernel, Net, Reader, Role};
use crate::device::{
    ALIGNMENT, BANK_BYTES, BANKS, DATA_BYTES, DMA_CHANNELS, DMA_FIFO_WORDS, HALF, HEAP_BYTES, MAX_FIFO_WORDS,
    STACK_BYTES, SYNC_BYTES, WORD_BYTES,
};

/// A run-time parameter takes three of a tile's locks, and a window two.
const LOCKS: usize = 16;
/// What shares a block with the stack.
const RUNTIME_BYTES: usize = HEAP_BYTES + SYNC_BYTES;

/// Bytes, with alignment.
#[derive(Clone, Copy, Debug)]
pub struct MemoryUse {
    pub tables: usize,
    pub buffers: usize,
    pub windows: usize,
    pub stack: usize,
}

pub fn aligned_bytes(array: &Array) -> usize {
    array.bytes().next_multiple_of(ALIGNMENT)
}

impl MemoryUse {
    pub fn of(kernel: &Kernel) -> Result<Self> {
        let stack = kernel.op.attrs.optional("stack_bytes")?.unwrap_or(STACK_BYTES).next_multiple_of(ALIGNMENT);
        let mut usage = Self { tables: 0, buffers: 0, windows: 0, stack };
        // Each run-time parameter has a selector, and starts in a bank of its own.
        usage.tables += if kernel.is_reloadable() { BANKS * ALIGNMENT } else { 0 };
        for array in &kernel.arrays {
            *match array.role {
                Role::Table => &mut usage.tables,
                Role::Buffer => &mut usage.buffers,
                Role::Window(_) => &mut usage.windows,
            } += array.copies() * aligned_bytes(array);
        }
        Ok(usage)
    }

    pub fn total(&self) -> usize {
        self.tables + self.buffers + self.windows + self.stack + RUNTIME_BYTES
    }

    /// The stack is at the top, so that it can grow into whatever the arrays leave of the last bank.
    pub fn stack_address(&self) -> usize {
        DATA_BYTES.saturating_sub(self.stack + RUNTIME_BYTES)
    }
}

pub fn check_fit(kernel: &Kernel, limit: usize) -> Result<MemoryUse> {
    let (usage, name) = (MemoryUse::of(kernel)?, kernel.name.escape_debug());
    let MemoryUse { tables, buffers, windows, stack } = usage;
    let locks = 3 * kernel.parameters().len() + 2 * kernel.arrays.iter().filter(|it| it.copies() == 2).count();
    let error = if stack + RUNTIME_BYTES > BANK_BYTES {
        error!("kernel '{name}' needs a stack of {stack} bytes, which does not fit a bank").help("unroll it less")
    } else if usage.total() > limit {
        let error = error!(
            "kernel '{name}' needs {} bytes of data memory, and the limit is {limit}: {tables} of tables, \
             {buffers} of buffers, {windows} of windows and {} of stack and heap",
            usage.total(),
            stack + RUNTIME_BYTES
        );
        error.help("split the layer over more tiles")
    } else if locks > LOCKS {
        error!("kernel '{name}' needs {locks} locks, and a tile has {LOCKS}").help("use --interface stream")
    } else {
        return Ok(usage);
    };
    Err(error.at(&kernel.op.location))
}

/// The most bytes that the stack of a placed kernel could have without moving anything.
pub fn largest_stack(kernel: &Kernel) -> usize {
    let ends = kernel.arrays.iter().flat_map(|array| array.addresses.iter().map(|start| start + aligned_bytes(array)));
    (DATA_BYTES - RUNTIME_BYTES).saturating_sub(ends.fold(DATA_BYTES - BANK_BYTES, usize::max))
}

/// Checks that each deep FIFO has memory and a DMA channel each way on some tile. The vendor's router chooses which.
pub fn check_fifos(graph: &Graph) -> Result<()> {
    let mut spare = vec![(DATA_BYTES, DMA_CHANNELS); graph.platform.device.tile_count()];
    for (kernel, spare) in graph.kernels.iter().zip(&mut spare) {
        *spare = (DATA_BYTES.saturating_sub(MemoryUse::of(kernel)?.total()), graph.free_dma_channels(kernel));
    }
    let readers = graph.nets.iter().flat_map(|net| net.readers.iter().map(move |reader| (net, reader)));
    for (net, reader) in readers.sorted_by_key(|(_, reader)| Reverse(reader.fifo_depth)) {
        fit_fifo(graph, net, reader, &mut spare).map_err(|error| error.at(&graph.op(reader.end).location))?;
    }
    Ok(())
}

/// `spare` is the bytes and the DMA channels that each tile has left.
fn fit_fifo(graph: &Graph, net: &Net, reader: &Reader, spare: &mut [(usize, usize)]) -> Result<()> {
    let (depth, name) = (reader.fifo_depth, || graph.label(reader.end));
    ensure!(depth == 0 || net.channel != Channel::Cascade, "the cascade into {} cannot have a FIFO", name());
    ensure!(depth <= MAX_FIFO_WORDS, "the FIFO of {} has {depth} words; the most is {MAX_FIFO_WORDS}", name());
    if depth >= DMA_FIFO_WORDS {
        let (words, bytes) = (words_per_iteration(graph, net.writer)?, depth * WORD_BYTES);
        ensure!(
            words.is_multiple_of(HALF),
            "the DMA FIFO of {} moves {HALF} words at a time, but gets {words}",
            name()
        );
        let tightest = spare.iter_mut().filter(|(free, channels)| *free >= bytes && *channels > 0).min();
        let tile = tightest.ok_or_else(|| error!("no tile has room for the {bytes}-byte FIFO of {}", name()))?;
        *tile = (tile.0 - bytes, tile.1 - 1);
    }
    Ok(())
}
