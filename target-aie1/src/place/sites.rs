//! Chooses a tile for each kernel and a column for each PLIO, so that streams are short.

use std::ops::Range;

use gaia_dialects::{Result, error};

use crate::aie1::{Channel, End, Graph};
use crate::device::{Device, NORTH_STREAMS, PL_INPUTS, PL_OUTPUTS, SOUTH_STREAMS, Tile};

/// How often everything is offered a better place once its readers have one too.
const SWEEPS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// For the shortest streams.
    Close,
    /// Every other tile, which leaves more switches for each kernel.
    Spread,
    /// End to end along the cascade, which fits whenever there are enough tiles.
    InOrder,
}

/// A switch. Level 0 is the row of interface tiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Switch {
    pub column: usize,
    pub level: usize,
}

impl From<Tile> for Switch {
    fn from(tile: Tile) -> Self {
        Self { column: tile.column, level: tile.row + 1 }
    }
}

pub struct Sites {
    pub kernels: Vec<Tile>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

/// What is placed as a whole. The numbers are nodes: kernels, then input PLIOs, then output PLIOs.
enum Unit {
    /// Kernels joined by cascades, in order. Most are one kernel.
    Chain(Vec<usize>),
    Plio {
        node: usize,
        is_output: bool,
    },
}

struct Placer<'g> {
    device: &'g Device,
    pl_columns: Range<usize>,
    packing: Packing,
    neighbours: Vec<Vec<usize>>,
    at: Vec<Option<Switch>>,
    /// The tile at each position along the cascade, and whether it is free.
    tiles: Vec<(Switch, bool)>,
    /// The input and output PLIOs that each column still has room for.
    room: Vec<[usize; 2]>,
}

impl Sites {
    pub fn choose(graph: &Graph, packing: Packing) -> Result<Self> {
        let (mut placer, units) = (Placer::new(graph, packing), units(graph));
        for sweep in 0..=SWEEPS {
            units.iter().try_for_each(|unit| placer.place(unit))?;
            if sweep < SWEEPS && packing == Packing::Close {
                placer.swap_single_kernels(&units);
            }
        }
        let mut sites = placer.at.into_iter().flatten();
        let tile = |site: Switch| Tile { column: site.column, row: site.level - 1 };
        Ok(Self {
            kernels: sites.by_ref().take(graph.kernels.len()).map(tile).collect(),
            inputs: sites.by_ref().take(graph.inputs.len()).map(|site| site.column).collect(),
            outputs: sites.map(|site| site.column).collect(),
        })
    }

    pub fn switch(&self, end: End) -> Switch {
        match end {
            End::Input(index) => Switch { column: self.inputs[index], level: 0 },
            End::Output(index) => Switch { column: self.outputs[index], level: 0 },
            End::Kernel { kernel, .. } => self.kernels[kernel].into(),
        }
    }
}

fn node(graph: &Graph, end: End) -> usize {
    match end {
        End::Kernel { kernel, .. } => kernel,
        End::Input(index) => graph.kernels.len() + index,
        End::Output(index) => graph.kernels.len() + graph.inputs.len() + index,
    }
}

/// In dataflow order.
fn units(graph: &Graph) -> Vec<Unit> {
    let (mut next, mut is_head) = (vec![None; graph.kernels.len()], vec![true; graph.kernels.len()]);
    for net in graph.nets.iter().filter(|net| net.channel == Channel::Cascade) {
        for reader in net.readers.iter().map(|reader| node(graph, reader.end)) {
            (next[node(graph, net.writer)], is_head[reader]) = (Some(reader), false);
        }
    }
    let plio = |end, is_output| Unit::Plio { node: node(graph, end), is_output };
    let heads = (0..graph.kernels.len()).filter(|&kernel| is_head[kernel]);
    let chains = heads.map(|head| Unit::Chain(std::iter::successors(Some(head), |&kernel| next[kernel]).collect()));
    let inputs = (0..graph.inputs.len()).map(|index| plio(End::Input(index), false));
    inputs.chain(chains).chain((0..graph.outputs.len()).map(|index| plio(End::Output(index), true))).collect()
}

impl<'g> Placer<'g> {
    fn new(graph: &'g Graph, packing: Packing) -> Self {
        let (device, nodes) = (graph.platform.device, graph.kernels.len() + graph.inputs.len() + graph.outputs.len());
        let mut neighbours = vec![Vec::new(); nodes];
        for net in graph.nets.iter().filter(|net| net.channel != Channel::Cascade) {
            for reader in &net.readers {
                let (from, to) = (node(graph, net.writer), node(graph, reader.end));
                neighbours[from].push(to);
                neighbours[to].push(from);
            }
        }
        let (columns, pl_columns) = (graph.platform.columns(), graph.platform.pl_columns());
        let channels = graph.platform.plio_bits.div_ceil(64);
        let limits = [(graph.inputs.len(), NORTH_STREAMS, PL_INPUTS), (graph.outputs.len(), SOUTH_STREAMS, PL_OUTPUTS)];
        // PLIOs crowd into a column only when there are too many to spread.
        let room = limits.map(|(plios, streams, available)| {
            plios.div_ceil(pl_columns.len()).max(2).min(streams).min(available / channels)
        });
        let tiles = (0..device.tile_count()).map(|position| device.along_cascade(position));
        Self {
            device,
            pl_columns,
            packing,
            neighbours,
            at: vec![None; nodes],
            tiles: tiles.map(|tile| (tile.into(), columns.contains(&tile.column))).collect(),
            room: vec![room; device.columns],
        }
    }

    /// Squared, because the longest of several parallel streams sets the latency.
    fn cost(&self, node: usize, site: Switch) -> usize {
        let distance = |other: Switch| site.column.abs_diff(other.column) + site.level.abs_diff(other.level);
        self.neighbours[node].iter().filter_map(|&other| self.at[other]).map(|other| distance(other).pow(2)).sum()
    }

    fn off_centre(&self, site: Switch) -> usize {
        site.column.abs_diff(self.pl_columns.start.midpoint(self.pl_columns.end)) + site.level
    }

    fn position(&self, site: Switch) -> usize {
        self.device.cascade_position(Tile { column: site.column, row: site.level - 1 })
    }

    fn place(&mut self, unit: &Unit) -> Result<()> {
        match unit {
            Unit::Chain(kernels) => self.place_chain(kernels),
            &Unit::Plio { node, is_output } => self.place_plio(node, is_output),
        }
    }

    fn place_plio(&mut self, node: usize, is_output: bool) -> Result<()> {
        let way = usize::from(is_output);
        if let Some(old) = self.at[node] {
            self.room[old.column][way] += 1;
        }
        let columns = self.pl_columns.clone().filter(|&column| self.room[column][way] > 0);
        let sites = columns.map(|column| Switch { column, level: 0 });
        let best = sites.min_by_key(|&site| (self.cost(node, site), self.off_centre(site))).ok_or_else(|| {
            let (direction, name) = (if is_output { "output" } else { "input" }, self.device.name);
            error!("the graph has more {direction} PLIOs than {name} can connect").help("lower --max-plios")
        })?;
        self.room[best.column][way] -= 1;
        self.at[node] = Some(best);
        Ok(())
    }

    fn place_chain(&mut self, kernels: &[usize]) -> Result<()> {
        if self.packing == Packing::InOrder && self.at[kernels[0]].is_some() {
            return Ok(());
        }
        for &kernel in kernels {
            if let Some(position) = self.at[kernel].take().map(|site| self.position(site)) {
                self.tiles[position].1 = true;
            }
        }
        let runs = self.tiles.windows(kernels.len()).enumerate().filter(|(_, run)| run.iter().all(|tile| tile.1));
        let mut runs = runs.filter(|(start, _)| self.packing != Packing::Spread || start % 2 == 0);
        let cost = |run: &[(Switch, bool)]| -> usize {
            kernels.iter().zip(run).map(|(&kernel, tile)| self.cost(kernel, tile.0)).sum()
        };
        let best = match self.packing {
            Packing::InOrder => runs.next(),
            _ => runs.min_by_key(|(_, run)| (cost(run), self.off_centre(run[0].0))),
        };
        let (start, _) = best.ok_or_else(|| error!("no room is left for a cascade of {} kernels", kernels.len()))?;
        for (&kernel, tile) in kernels.iter().zip(&mut self.tiles[start..]) {
            (self.at[kernel], tile.1) = (Some(tile.0), false);
        }
        Ok(())
    }

    fn swap_single_kernels(&mut self, units: &[Unit]) {
        let single =
            |unit: &Unit| if let Unit::Chain(chain) = unit { <[usize; 1]>::try_from(&chain[..]).ok() } else { None };
        let singles: Vec<usize> = units.iter().filter_map(single).flatten().collect();
        for (index, &a) in singles.iter().enumerate() {
            for &b in &singles[..index] {
                let cost = |this: &Self| -> usize {
                    [a, b].into_iter().filter_map(|node| Some(this.cost(node, this.at[node]?))).sum()
                };
                let before = cost(self);
                self.at.swap(a, b);
                if cost(self) >= before {
                    self.at.swap(a, b);
                }
            }
        }
    }
}
