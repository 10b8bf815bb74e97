//! The ways to cut each layer, and for each cut the variants that the strategies offer, with what they cost.

use std::sync::{Arc, Mutex, PoisonError};

use gaia_dialects::Result;
use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::kernel::PACKED_WORDS;
use gaia_dialects::sched::Ranges;
use gaia_passes::plan::{Sum, vectors_per_cell};
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::design::{Choice, Design, unusable};
use super::needs::{Edge, Need, Wait, edges, needs};
use super::price::RESERVED_BYTES;
use super::problem::Problem;
use super::rates::{Loops, Rates};
use crate::device::{CORE, LANES, STREAM_PORTS, WORD_BYTES};
use crate::layer_config::Fusion;
use crate::strategy::{Blocking, Kind, Rounds, Shape, Sizes, Split, Strategy};
use crate::threads::{side_by_side, try_side_by_side};
use crate::timing::machine::LOOP_SETUP;

/// Where two axes are cut, each count of pieces is at least this many times the one before.
const COARSE: f64 = 1.35;
/// Rows that a mask cuts at different vectors have their own code. Longer rows loop, and so have no more forms than this.
const MOST_FORMS: usize = 4;
/// The bytes of straight-line code for a cycle of work, and for one of waiting.
const FLAT_BYTES: [f64; 2] = [11.0, 4.0];
const PAIRS: [[Split; 2]; 4] = [
    [Split::Batch, Split::Column],
    [Split::Batch, Split::Output],
    [Split::Column, Split::Output],
    [Split::Output, Split::Reduction],
];

/// A way to deal a layer out to kernels.
#[derive(Debug)]
pub struct Cut {
    pub sizes: Sizes,
    pub pieces: usize,
    /// Whether its pieces are what those of the next layer need, and so may overlap.
    pub is_recomputed: bool,
    /// Whether it has several pieces, each with whole vectors of features.
    pub has_whole_rows: bool,
    /// The pieces that add up each result.
    pub chain: usize,
    /// The extents of a piece's results.
    pub results: Vec<usize>,
    /// The boxes of the first piece, the last and the second, and what each of those needs of each edge.
    pub boxes: [Ranges; 3],
    pub needs: [Vec<Option<Need>>; 3],
}

impl Cut {
    /// The axes that it cuts, as bits.
    pub fn axes(&self) -> u32 {
        self.boxes[0].iter().zip(&self.boxes[1]).rfold(0, |axes, (first, last)| axes << 1 | u32::from(first != last))
    }
}

/// A variant on a cut. Times are in cycles and sizes in bytes, for one piece.
#[derive(Debug)]
pub struct Candidate {
    pub strategy: &'static Strategy,
    pub variant: usize,
    pub blocking: Blocking,
    pub cut: Arc<Cut>,
    pub busy: f64,
    pub latency: f64,
    /// The share of its work that comes before its first result.
    pub early: f64,
    /// For each edge.
    pub waits: Vec<Wait>,
    /// Its tables and running sums.
    pub data: f64,
    pub code: f64,
    /// Its code if no loop were left.
    pub flat_code: f64,
    /// The words of its results.
    pub words: f64,
    /// How many times slower its readers are taken to be, for the way in which its results lie in cells.
    pub scatter: f64,
    /// Whether a cell's results lie far apart in their tensor.
    pub is_transposed: bool,
    /// The rows that share a cell, if each row gives one value. Its readers have code for each.
    pub phases: f64,
}

impl Candidate {
    pub fn choice(&self, fusion: Fusion) -> Choice {
        let copies = self.cut.is_recomputed.then_some(self.cut.pieces);
        Choice { strategy: self.strategy, variant: self.variant, sizes: self.cut.sizes, fusion, copies }
    }

    pub fn layout(&self) -> Layout {
        (self.cut.sizes, self.is_transposed || self.phases > 1.0)
    }

    /// How many times a need of its results grows when it is made of whole vectors.
    pub fn waste(&self, need: &Need) -> f64 {
        let along = self
            .blocking
            .lanes
            .and_then(|axis| Some((need.ranges.get(axis)?, self.cut.results.get(axis)?.min(&LANES))));
        along.map_or(1.0, |(range, &lanes)| match range.len() % lanes + range.start % lanes {
            0 => 1.0,
            _ => (range.len().div_ceil(lanes) * lanes).max(range.len() + lanes / 2) as f64 / range.len() as f64,
        })
    }

    /// About its cycles after the last of its operands has come.
    pub fn lag(&self) -> f64 {
        self.latency + self.busy * self.waits.iter().map(|wait| wait.tail).fold(0.0, f64::max)
    }
}

/// What matters most to a candidate's readers: its cut, and whether its cells are awkward.
pub type Layout = (Sizes, bool);

/// The candidates of one cut. There is at least one.
pub type Offer = Arc<[Arc<Candidate>]>;

/// The first, middle and last boxes of a layer, and how many it has.
type Readers = ([Ranges; 3], usize);

pub struct Entry {
    pub edges: Vec<Edge>,
    rates: Rates,
    pub offers: Vec<Offer>,
    /// By the sizes of the layer before, the cuts that may share its kernels.
    followers: Mutex<FxHashMap<Sizes, Vec<Offer>>>,
    /// By the boxes of the next layer and their count, what those need of it.
    copies: Mutex<FxHashMap<Readers, Option<Offer>>>,
}

pub struct Catalogue {
    pub layers: Vec<Entry>,
}

impl Catalogue {
    pub fn new(problem: &Problem) -> Result<Self> {
        let entry = |index: usize| Entry {
            edges: edges(&problem.network, &problem.network.layers[index]),
            rates: Rates::new(problem, index),
            offers: Vec::new(),
            followers: Mutex::default(),
            copies: Mutex::default(),
        };
        let layers = side_by_side(0..problem.shapes.len(), entry);
        let mut catalogue = Self { layers };
        let offers = try_side_by_side(0..problem.shapes.len(), |index| match problem.pins.layers[index].recompute {
            Some(true) => Ok(Vec::new()),
            _ => catalogue.offers(problem, index),
        })?;
        catalogue.layers.iter_mut().zip(offers).for_each(|(entry, offers)| entry.offers = offers);
        Ok(catalogue)
    }

    /// Cuts along one axis and along two, and along three if nothing else fits a tile.
    fn offers(&self, problem: &Problem, index: usize) -> Result<Vec<Offer>> {
        let (layer, shape) = (&problem.network.layers[index], &problem.shapes[index]);
        let (tiles, room) =
            (problem.platform.tile_count(), problem.platform.memory_limit.saturating_sub(RESERVED_BYTES));
        let plans = problem.port_plans();
        let slices = plans
            .iter()
            .flat_map(|graph| graph.input_slices.iter().chain(&graph.output_slices).zip(&problem.port_sizes));
        let ports = slices.map(|(&slice, size)| size.div_ceil(slice)).unique().collect_vec();
        // Rows that stream through pass all the strips of columns side by side, but bands of rows one after another.
        let streams = problem.shapes[0]
            .axis(Split::Batch)
            .is_some_and(|rows| self.layers[0].edges.iter().all(|edge| edge.follows(rows)));
        let has_strips = problem.goes_by_rows() && streams && shape.extent(Split::Column) > 1 && ports == [1];
        let along = |split: Split, spacing: f64| {
            if has_strips && split == Split::Batch {
                return Vec::new();
            }
            let (extent, all, mut last) = (shape.extent(split), shape.piece_sizes(split), 1.0);
            let is_apart = |&size: &usize| {
                let count = extent.div_ceil(size) as f64;
                count >= last * spacing && count > 1.0 && std::mem::replace(&mut last, count) > 0.0
            };
            // Each piece can then meet one port.
            let by_ports = ports.iter().map(|&count| extent.div_ceil(count)).filter(|&size| size < extent);
            // The rows of a large model must stay in step from layer to layer.
            let is_even = |&size: &usize| {
                problem.fits_a_tile()
                    || problem.goes_by_rows()
                    || shape.kind == Kind::Forest
                    || extent.is_multiple_of(size)
                    || size.is_multiple_of(LANES)
                    || size < LANES
            };
            all.into_iter().filter(is_even).filter(is_apart).chain(by_ports.filter(is_even)).unique().collect_vec()
        };
        let grid = |splits: &[Split], spacing: f64| {
            let sizes = splits.iter().map(|&split| along(split, spacing)).multi_cartesian_product().map(|own| {
                let mut sizes = shape.whole();
                splits.iter().zip(own).for_each(|(&split, size)| sizes[split as usize] = size);
                sizes
            });
            // A state has few readers' streams to go back on.
            sizes
                .filter(|&sizes| pieces(shape, sizes) <= if layer.feeds_back { STREAM_PORTS } else { tiles })
                .collect_vec()
        };
        let offers = |all: Vec<Sizes>| {
            let all = all.into_iter().map(|sizes| problem.allowed(index, sizes)).unique();
            all.filter_map(|sizes| self.offer(problem, index, &self.cut(problem, index, sizes))).collect_vec()
        };
        let fits = |offer: &Offer| {
            let needed = |it: &Candidate| {
                let held = it.cut.needs[0]
                    .iter()
                    .zip(&it.waits)
                    .filter_map(|(need, wait)| Some(need.as_ref()?.elements() as f64 * wait.held));
                it.data + held.sum::<f64>()
            };
            offer.iter().any(|candidate| needed(candidate) <= room as f64)
        };
        let mut found = offers(
            std::iter::once(shape.whole()).chain(Split::ALL.iter().flat_map(|&split| grid(&[split], 1.0))).collect(),
        );
        // Weights that fill many tiles leave little room to spare.
        let is_tight = found.first().is_some_and(|whole| whole[0].data > (tiles / 8 * room) as f64);
        let spacing = |pair: &[Split; 2]| if is_tight && pair[1] == Split::Reduction { 1.0 } else { COARSE };
        found
            .extend(offers(PAIRS.iter().flat_map(|pair| grid(pair, spacing(pair))).collect()).into_iter().filter(fits));
        if !found.iter().any(fits) {
            found.extend(offers(grid(&Split::ALL[1..], COARSE)));
        }
        if found.is_empty() {
            let strategy = problem.pins.layers[index].strategies[0];
            let reason =
                strategy.variants(&shape.piece(problem.allowed(index, shape.whole()))).err().unwrap_or_default();
            return Err(unusable(strategy, &reason, layer));
        }
        Ok(found.into_iter().unique_by(|offer| offer[0].cut.sizes).collect())
    }

    /// The cuts of a layer that have the pieces of a cut of the one before, along any of its own axes.
    pub fn followers(&self, problem: &Problem, index: usize, before: Sizes) -> Vec<Offer> {
        let known = || self.layers[index].followers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(offers) = known().get(&before) {
            return offers.clone();
        }
        let (leader, shape) = (&problem.shapes[index - 1], &problem.shapes[index]);
        let cut = Split::ALL.into_iter().filter(|&split| before[split as usize] < leader.extent(split)).collect_vec();
        let mut all = vec![before];
        for (splits, scaled) in iproduct!(Split::ALL.into_iter().combinations(cut.len()), [false, true]) {
            let mut sizes = shape.whole();
            for (&own, &theirs) in splits.iter().zip(&cut) {
                let size = before[theirs as usize];
                sizes[own as usize] =
                    if scaled { (size * shape.extent(own)).div_ceil(leader.extent(theirs)) } else { size };
            }
            all.push(sizes);
        }
        let all = all.into_iter().map(|sizes| problem.allowed(index, sizes)).unique();
        let alike = all.filter(|&sizes| pieces(shape, sizes) == pieces(leader, before));
        let offers =
            alike.filter_map(|sizes| self.offer(problem, index, &self.cut(problem, index, sizes))).collect_vec();
        known().insert(before, offers.clone());
        offers
    }

    pub fn cut(&self, problem: &Problem, index: usize, sizes: Sizes) -> Arc<Cut> {
        let (layer, shape) = (&problem.network.layers[index], &problem.shapes[index]);
        let count = pieces(shape, sizes);
        let boxes = [0, count - 1, 1.min(count - 1)].map(|mut piece| {
            let mut ranges = layer.nest.ranges();
            for (split, axis) in Split::ALL.into_iter().rev().filter_map(|split| Some((split, shape.axis(split)?))) {
                let (size, extent) = (sizes[split as usize], shape.extent(split));
                if size < extent {
                    let start = piece % extent.div_ceil(size) * size;
                    (ranges[axis], piece) = (start..extent.min(start + size), piece / extent.div_ceil(size));
                }
            }
            ranges
        });
        Arc::new(Cut {
            sizes,
            pieces: count,
            is_recomputed: false,
            has_whole_rows: count > 1
                && !problem.goes_by_rows()
                && boxes[0]
                    .iter()
                    .zip(layer.nest.extents())
                    .skip(shape.parallel.saturating_sub(1))
                    .all(|(own, all)| own.len() == all),
            chain: shape.extent(shape.summed()).div_ceil(sizes[shape.summed() as usize]),
            results: boxes[0][..shape.parallel].iter().map(|range| range.len()).collect(),
            needs: boxes.each_ref().map(|ranges| needs(&problem.network, layer, &self.layers[index].edges, ranges)),
            boxes,
        })
    }

    /// The candidates of a layer if each piece of a cut of the next computes what it needs.
    pub fn recomputed(&self, problem: &Problem, index: usize, next: &Cut) -> Option<Offer> {
        let known = || self.layers[index].copies.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (next.boxes.clone(), next.pieces);
        if let Some(offer) = known().get(&key) {
            return offer.clone();
        }
        let (layer, shape) = (&problem.network.layers[index], &problem.shapes[index]);
        let edge =
            self.layers[index + 1].edges.iter().position(|edge| edge.tensor == problem.network.inputs.len() + index)?;
        let any = next.needs.iter().find_map(|needs| needs[edge].as_ref()).cloned();
        let any = any.unwrap_or_else(|| Need::whole(&layer.nest.parallel));
        let boxes = next.needs.each_ref().map(|needs| {
            [&needs[edge].as_ref().unwrap_or(&any).ranges, &layer.nest.ranges()[shape.parallel..]].concat()
        });
        let largest = |axis: usize| boxes.iter().map(|ranges| ranges[axis].len()).max().unwrap_or(1);
        let cut = Cut {
            sizes: Split::ALL.map(|split| shape.axis(split).map_or(1, largest)),
            pieces: next.pieces,
            is_recomputed: true,
            has_whole_rows: false,
            chain: 1,
            results: (0..shape.parallel).map(largest).collect(),
            needs: boxes.each_ref().map(|ranges| needs(&problem.network, layer, &self.layers[index].edges, ranges)),
            boxes,
        };
        let offer = self.offer(problem, index, &Arc::new(cut));
        known().insert(key, offer.clone());
        offer
    }

    /// The candidates of a design, whose recomputed layers it first cuts to suit the next. Those that are `known` stay.
    pub fn complete(
        &self,
        problem: &Problem,
        design: &mut Design,
        known: &[Arc<Candidate>],
    ) -> Result<Vec<Arc<Candidate>>, String> {
        let mut all = Vec::<Arc<Candidate>>::new();
        for (index, choice) in design.layers.iter_mut().enumerate().rev() {
            let known = known.get(index).filter(|it| it.strategy == choice.strategy && it.variant == choice.variant);
            let cut = match (choice.copies.and(all.last()), known) {
                (Some(next), _) => {
                    Arc::clone(&self.recomputed(problem, index, &next.cut).ok_or("it has no variant")?[0].cut)
                }
                (None, Some(known)) if known.cut.sizes == choice.sizes => Arc::clone(&known.cut),
                (None, _) => self.cut(problem, index, choice.sizes),
            };
            let candidate = match known.filter(|it| it.cut.boxes == cut.boxes && it.cut.pieces == cut.pieces) {
                Some(known) => Arc::clone(known),
                None => {
                    let piece = problem.shapes[index].piece(cut.sizes);
                    let variant = (choice.strategy, choice.variant, choice.blocking(&piece)?);
                    Arc::new(self.candidate(problem, index, &cut, variant, &piece))
                }
            };
            *choice = candidate.choice(choice.fusion);
            all.push(candidate);
        }
        all.reverse();
        Ok(all)
    }

    /// Every distinct variant that the pins allow on a cut.
    pub fn candidates(&self, problem: &Problem, index: usize, cut: &Arc<Cut>) -> Vec<Candidate> {
        let (pins, piece) = (&problem.pins.layers[index], problem.shapes[index].piece(cut.sizes));
        let variants = pins.strategies.iter().flat_map(|&strategy| {
            let all = strategy.variants(&piece).unwrap_or_default();
            let count = all.len();
            let all =
                all.into_iter().enumerate().filter(move |found| pins.variant.is_none_or(|own| own % count == found.0));
            all.map(move |(variant, blocking)| (strategy, pins.variant.unwrap_or(variant), blocking))
        });
        // A line buffer costs time, and saves only memory.
        let is_idle =
            |strategy: &Strategy| strategy.contract.line_buffer && problem.fits_a_tile() && pins.strategies.len() > 1;
        let distinct = variants
            .filter(|found| !is_idle(found.0))
            .unique_by(|found| (found.2.clone(), (piece.kind == Kind::Forest).then_some(found.0)));
        distinct
            .map(|(strategy, variant, blocking)| {
                self.candidate(problem, index, cut, (strategy, variant, blocking), &piece)
            })
            .collect()
    }

    /// The axis of a layer along which a mask hides some of its results or of their terms, and the share that it leaves.
    fn mask(&self, problem: &Problem, index: usize) -> Option<(usize, f64)> {
        let (shape, inputs) = (&problem.shapes[index], problem.network.inputs.len());
        let sources = self.layers[index].edges.iter().filter_map(|edge| edge.tensor.checked_sub(inputs));
        let terms = shape.reduction_axes().last().zip(sources.map(|source| problem.visible[source]).reduce(f64::min));
        let results = shape.parallel.checked_sub(1).map(|axis| (axis, problem.visible[index]));
        results.into_iter().chain(terms).find(|mask| mask.1 < 1.0)
    }

    /// For each choice of lanes and of rounds: the quickest variant, the soonest and the shortest.
    fn offer(&self, problem: &Problem, index: usize, cut: &Arc<Cut>) -> Option<Offer> {
        let mut all = self.candidates(problem, index, cut).into_iter().map(Arc::new).collect_vec();
        let is_regular = |it: &Arc<Candidate>| match it.blocking.rounds {
            // A mask cuts each row at another place, so a block of several rows would have many forms.
            rounds if self.mask(problem, index).is_some() => {
                rounds.is_none() && it.blocking.is_in_one_row(&problem.shapes[index])
            }
            rounds => rounds.is_some_and(|rounds| rounds != Rounds::Whole) || !problem.goes_by_rows(),
        };
        if all.iter().any(is_regular) {
            all.retain(is_regular);
        }
        let kind = |it: &Candidate| (it.blocking.lanes, it.blocking.rounds, it.phases > 1.0);
        let measures: [fn(&Candidate) -> f64; 4] =
            [|it| it.busy, |it| it.lag() + it.busy / 8.0, |it| it.code, |it| it.data];
        let kept = iproduct!(all.iter().map(|it| kind(it)).unique(), measures).filter_map(|(own, measure)| {
            let alike = all.iter().filter(|it| kind(it) == own);
            alike.min_by(|a, b| measure(a).total_cmp(&measure(b)).then(a.busy.total_cmp(&b.busy)))
        });
        Some(kept.unique_by(|it| Arc::as_ptr(it)).cloned().collect()).filter(|offer: &Offer| !offer.is_empty())
    }

    fn candidate(
        &self,
        problem: &Problem,
        index: usize,
        cut: &Arc<Cut>,
        (strategy, variant, blocking): (&'static Strategy, usize, Blocking),
        piece: &Shape,
    ) -> Candidate {
        let (layer, entry, loops) = (&problem.network.layers[index], &self.layers[index], Loops::of(&blocking, piece));
        let cost = entry.rates.cost(strategy, &blocking, &loops, piece);
        let waits = entry.edges.iter().map(|edge| edge.wait(&blocking, &loops, piece)).collect_vec();
        let lanes = blocking.lanes.filter(|&axis| axis < piece.parallel);
        let words = match lanes {
            _ if is_packed(layer.elem) => loops.accumulators.div_ceil(vectors_per_cell(layer.elem)) * PACKED_WORDS,
            Some(axis) => loops.accumulators * CORE.slot_words(piece.extents[axis].min(piece.width)),
            None => CORE.slot_words(loops.block[..piece.parallel].iter().product()),
        };
        let sums = loops.accumulators * LANES * WORD_BYTES * layer.sum.map_or(1, Sum::parts);
        // The last trip of a loop has its own code if it is shorter. So may the first, while its operands arrive.
        let ragged = loops.order.iter().filter(|&&axis| !piece.extents[axis].is_multiple_of(loops.block[axis])).count();
        let is_interleaved = blocking.rounds.is_none() && loops.blocks > 1 && loops.steps > 1;
        let starts = match piece.kind.has_window() && piece.window() > 1 {
            // The first and the last rows of a window meet other transfers than the rest.
            true if blocking.rounds.is_some_and(|rounds| rounds != Rounds::Whole) && problem.goes_by_rows() => 3.0,
            true if is_interleaved && loops.order.last().is_some_and(|&axis| axis >= piece.parallel) => 8.0,
            true if is_interleaved => 3.0,
            _ if is_interleaved => 1.5,
            _ => 1.0,
        };
        let (forms, visible) = self.mask(problem, index).map_or((1, 1.0), |(axis, share)| {
            // Only whole blocks are skipped, and the first piece of a row loses the fewest.
            let (row, own) = (problem.shapes[index].extents[axis], piece.extents[axis]);
            let kept =
                loops.block[axis].saturating_sub(LANES).max(row - own) as f64 / row.saturating_sub(LANES).max(1) as f64;
            (own.div_ceil(loops.block[axis].max(LANES)).min(MOST_FORMS), between([share, 1.0], kept.min(1.0)))
        });
        let copies = 1.5f64.powi(ragged as i32) * starts * (forms as f64).powf(0.85);
        // A line buffer moves up the rows that it still needs.
        let moves = match (blocking.rounds, &cut.needs[0][..]) {
            (Some(Rounds::Sliding), [Some(need), ..]) if piece.kind.has_window() => {
                let is_sliding = piece.extent(Split::Batch) > 1;
                f64::from(is_sliding) * (piece.extents[piece.parallel] - 1) as f64 * need.elements() as f64
                    / (LANES * piece.depth) as f64
            }
            _ => 0.0,
        };
        let innermost = layer.nest.parallel.iter().rposition(|&extent| extent > 1);
        // Packed vectors share their cells, which suits the readers of short rows, and leaves long ones in parts.
        let is_short = innermost.is_some_and(|axis| layer.nest.parallel[axis] <= LANES);
        let is_shared = words < loops.accumulators * PACKED_WORDS;
        let scatter = match (lanes == innermost || piece.kind == Kind::Forest, is_packed(layer.elem)) {
            (true, true) if is_short && loops.blocks > 1 && !is_shared => vectors_per_cell(layer.elem) as f64,
            (true, true)
                if !is_short
                    && is_shared
                    && !blocking.is_wide
                    && blocking.accumulators.map(|along| along.0) != lanes =>
            {
                1.3
            }
            (true, _) => 1.0,
            (false, true) => 2.5,
            (false, false) => 1.3,
        };
        let folds_rows = piece.kind == Kind::Reduction && layer.nest.parallel.last() == Some(&1);
        let rows = if folds_rows { loops.block[..piece.parallel].iter().product() } else { 1 };
        let phases = rows as f64 * if rows > 1 && ragged > 0 { 1.5 } else { 1.0 };
        let steps = piece.steps as f64;
        let bursts = match (
            blocking.rounds.filter(|_| cut.pieces > cut.chain && !cut.is_recomputed && problem.goes_by_rows()),
            piece.streaming_axis(),
        ) {
            (Some(Rounds::Whole), _) => 1,
            (Some(_), Some(rows)) => loops.trips[..=rows].iter().product(),
            _ => loops.blocks,
        };
        let held = if bursts < loops.blocks { (loops.blocks * words * WORD_BYTES / bursts) as f64 } else { 0.0 };
        // The steps of a recurrence do not overlap.
        // Nor do the rounds of a large image, each of which enters its loops anew.
        let rounds = piece.streaming_axis().filter(|_| blocking.rounds.is_some() && problem.goes_by_rows());
        let rounds = rounds.map_or(0, |rows| loops.trips[rows]) as f64 * if moves > 0.0 { 3.0 } else { 2.0 };
        let stalls = if layer.recurrent { steps * cost.latency } else { rounds * LOOP_SETUP as f64 };
        let flat_code = (cost.busy * FLAT_BYTES[0] + cost.latency * FLAT_BYTES[1]) * steps + moves * FLAT_BYTES[0];
        Candidate {
            strategy,
            variant,
            cut: Arc::clone(cut),
            busy: cost.busy * steps * visible + stalls + moves,
            latency: cost.latency,
            early: waits
                .iter()
                .filter(|_| loops.spills)
                .map(|wait| wait.lead)
                .fold(1.0 / bursts as f64 / steps, f64::max),
            waits,
            data: cost.tables + held + if loops.spills { (loops.blocks * sums) as f64 } else { 0.0 },
            code: (cost.code * copies).min(flat_code),
            flat_code,
            words: (loops.blocks * words) as f64 * steps,
            scatter,
            is_transposed: lanes.is_some() && lanes != innermost && piece.kind != Kind::Forest,
            phases,
            blocking,
        }
    }
}

pub fn between(ends: [f64; 2], share: f64) -> f64 {
    ends[0] + share * (ends[1] - ends[0])
}

fn pieces(shape: &Shape, sizes: Sizes) -> usize {
    Split::ALL.into_iter().map(|split| shape.extent(split).div_ceil(sizes[split as usize])).product()
}
