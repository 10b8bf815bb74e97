//! Finds room for the FIFOs that live in data memory.

use std::cmp::Reverse;

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::network::Network;
use crate::aie1::{Graph, Kernel};
use crate::device::{DATA_BYTES, DMA_CHANNELS, DMA_FIFO_WORDS, HALF, WORD_BYTES};
use crate::timing::machine::SWITCH_FIFO_MOST;

/// What a tile has left.
#[derive(Clone, Copy)]
struct Spare {
    words: usize,
    channels: usize,
}

pub struct Memory {
    /// The tile of each kernel, then the idle tiles.
    tiles: Vec<Spare>,
    kernels: usize,
}

impl Memory {
    pub fn new(graph: &Graph, free_bytes: &[usize]) -> Self {
        let spare = |(kernel, bytes): (&Kernel, &usize)| Spare {
            words: bytes / WORD_BYTES,
            channels: graph.free_dma_channels(kernel),
        };
        let mut tiles: Vec<_> = graph.kernels.iter().zip(free_bytes).map(spare).collect();
        let idle = Spare { words: DATA_BYTES / WORD_BYTES, channels: DMA_CHANNELS };
        tiles.resize(graph.platform.tile_count().max(tiles.len()), idle);
        Self { tiles, kernels: graph.kernels.len() }
    }

    /// Takes room for a FIFO on the tile of some kernel. Only one that prevents a deadlock may use an idle tile.
    fn take(&mut self, least: usize, wanted: usize) -> Option<usize> {
        if wanted < DMA_FIFO_WORDS {
            return Some(wanted);
        }
        let room = |&tile: &usize| {
            if self.tiles[tile].channels == 0 { 0 } else { wanted.min(self.tiles[tile].words / HALF * HALF) }
        };
        let roomiest = (0..self.kernels).max_by_key(room).filter(|tile| room(tile) >= least.max(DMA_FIFO_WORDS));
        let (tile, depth) = match roomiest {
            Some(tile) => (tile, room(&tile)),
            None if least < DMA_FIFO_WORDS => return Some(SWITCH_FIFO_MOST),
            None => ((self.kernels..self.tiles.len()).find(|tile| room(tile) >= least)?, least),
        };
        self.tiles[tile] = Spare { words: self.tiles[tile].words - depth, channels: self.tiles[tile].channels - 1 };
        Some(depth)
    }

    /// As much of each wanted depth as fits. The FIFOs that prevent a deadlock choose first, then the
    /// `urgent` ones, then the deepest.
    pub fn grant(
        mut self,
        network: &Network,
        least: &[usize],
        wanted: &[usize],
        urgent: &[usize],
    ) -> Result<Vec<usize>> {
        let mut depths = vec![0; least.len()];
        for tap in (0..least.len()).sorted_by_key(|&tap| Reverse((least[tap], urgent.contains(&tap), wanted[tap]))) {
            depths[tap] = self.take(least[tap], wanted[tap]).ok_or_else(|| {
                let (words, label) = (least[tap], &network.actors[network.taps[tap].actor].label);
                let error = error!("{label} needs a FIFO of {words} words not to deadlock, and no tile has room");
                error.code(Code::MemoryFit).help("use fewer tiles, so that some are left for FIFOs")
            })?;
        }
        Ok(depths)
    }
}
