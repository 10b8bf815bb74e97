//! Covers products of packed samples with dot products, each for two vectors of sums.
//!
//! A dot product multiplies a few evenly spaced samples of two cells by a matrix. Zeros in the matrix pass over the
//! samples that a lane has no use for, so one form serves dense layers, windows, and the gathering of lanes.

use std::array::from_fn;

use gaia_dialects::fixed_point::per_word;
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::{GROUP_LANES, MAX_LANES};
use gaia_dialects::kernel::{PACKED_WORDS, Taps};
use gaia_dialects::sched::{Mode, Ranges, Schedule, tiles};
use itertools::{Itertools, iproduct};

use crate::plan::{CellId, Factor, Home, Layer, Work};

/// For each slot of a matrix, the position of its weight in their operand.
pub type Matrix = Vec<u32>;
/// A slot that holds zero.
pub const NO_WEIGHT: u32 = u32::MAX;

/// A sample that a lane adds, times a weight.
#[derive(Clone, Copy, Debug)]
struct Product {
    home: Home,
    weight: u32,
}

/// For each lane of one vector, its products.
type Lanes = [Vec<Product>; GROUP_LANES];
/// The products that one lane of each of the two vectors takes together, and that lane.
type Twins = ([Option<Product>; 2], usize);

#[derive(Clone, Debug)]
pub struct Dot {
    /// The cells whose samples it picks from, end to end.
    pub cells: (CellId, Option<CellId>),
    pub taps: Taps,
    /// It is half as long if both vectors have the same weights, as two rows of a dense layer do.
    pub matrix: Matrix,
}

/// The samples in a cell of a packed tensor.
pub fn samples_per_cell(elem: Elem) -> usize {
    PACKED_WORDS * per_word(elem)
}

/// The taps that start at each lane's first sample and meet most of those that it wants, given as bits.
fn best_taps(firsts: [Option<usize>; MAX_LANES], wanted: [u32; MAX_LANES], samples: Elem) -> Taps {
    let (sharing, unit) = if samples == Elem::I16 { (1, 1) } else { (4, 2) };
    // Lanes with nothing to do follow those before them, so that few distinct offsets are needed.
    let mut anchors = firsts.chunks(sharing).map(|group| group.iter().find_map(|first| *first)).collect_vec();
    let mut last = anchors.iter().find_map(|anchor| *anchor);
    anchors.iter_mut().for_each(|anchor| last = Some(*anchor.get_or_insert(last.unwrap_or(0))));
    let form = |by_columns: bool| {
        let starts = anchors.iter().flatten().map(|at| at & !(unit * (1 + usize::from(by_columns)) - 1)).collect_vec();
        let start = starts.iter().copied().min().unwrap_or(0);
        let nibbles = starts
            .iter()
            .flat_map(|at| [0, usize::from(by_columns)].map(|next| (at - start) / unit + next).into_iter().take(unit));
        let offsets = nibbles.zip(0..).map(|(nibble, at)| (nibble as u64 & 15) << (4 * at)).sum();
        Taps { samples, lanes: MAX_LANES as u8, start: start as u8, offsets, step: unit as u8, by_columns }
    };
    let met = |taps: &Taps| {
        let reached = |lane| (0..taps.columns()).fold(0u32, |all, column| all | 1 << taps.sample(lane, column));
        (0..MAX_LANES).map(|lane| (wanted[lane] & reached(lane)).count_ones()).sum::<u32>()
    };
    let plain = form(false);
    if met(&plain) == wanted.iter().map(|lane| lane.count_ones().min(plain.columns() as u32)).sum::<u32>() {
        return plain;
    }
    let forms = [Some(plain), (samples != Elem::I16).then(|| form(true))].into_iter().flatten();
    let all = iproduct!(forms, (unit..=samples_per_cell(samples)).step_by(unit));
    let all = all.map(|(form, step)| Taps { step: step as u8, ..form });
    all.min_by_key(|taps| std::cmp::Reverse(met(taps))).unwrap_or(plain)
}

/// A dot product that takes the first of some products and all the others that it can, which it removes.
fn take_dot(left: &mut Vec<Twins>, [first, second]: [CellId; 2], samples: Elem) -> Dot {
    let place = |product: &Product| {
        let half = [first, second].iter().position(|&cell| cell == product.home.0)?;
        Some(half * samples_per_cell(samples) + usize::from(product.home.1))
    };
    // The lane, sample and weight of each side, if both are in these cells.
    let sides = |(products, lane): &Twins| {
        let side = |half: usize| match &products[half] {
            Some(product) => Some(Some((half * GROUP_LANES + lane, place(product)?, product.weight))),
            None => Some(None),
        };
        Some([side(0)?, side(1)?].into_iter().flatten())
    };
    let (mut firsts, mut wanted) = ([None; MAX_LANES], [0; MAX_LANES]);
    for (lane, sample, _) in left.iter().filter_map(sides).flatten() {
        (firsts[lane], wanted[lane]) = (firsts[lane].or(Some(sample)), wanted[lane] | 1 << sample);
    }
    let fill = |taps: Taps, left: &mut Vec<Twins>| {
        let (mut matrix, mut reach) = (vec![NO_WEIGHT; Taps::products(samples)], 0);
        left.retain(|twins| {
            let slot = |(lane, sample, weight): (usize, usize, u32)| {
                let columns = (0..taps.columns()).filter(|&column| taps.sample(lane, column) == sample);
                let mut slots = columns.map(|column| taps.slot(MAX_LANES, lane, column));
                Some((slots.find(|&slot| matrix[slot] == NO_WEIGHT)?, sample, weight))
            };
            let slots: Option<smallvec::SmallVec<[_; 2]>> = sides(twins).and_then(|sides| sides.map(slot).collect());
            slots
                .iter()
                .flatten()
                .for_each(|&(slot, sample, weight)| (matrix[slot], reach) = (weight, reach.max(sample)));
            slots.is_none()
        });
        (matrix, reach)
    };
    let (mut taps, count) = (best_taps(firsts, wanted, samples), left.len());
    let (mut matrix, mut reach) = fill(taps, left);
    if left.len() == count {
        // Lanes that share their offsets want samples too far apart, so the first product has them to itself.
        let mut alone = [None; MAX_LANES];
        sides(&left[0]).into_iter().flatten().for_each(|(lane, sample, _)| alone[lane] = Some(sample));
        taps = best_taps(alone, [0; MAX_LANES], samples);
        (matrix, reach) = fill(taps, left);
    }
    let half = |half: usize| {
        let mut own = vec![NO_WEIGHT; matrix.len() / 2];
        for (lane, column) in iproduct!(0..GROUP_LANES, 0..taps.columns()) {
            own[taps.slot(GROUP_LANES, lane, column)] = matrix[taps.slot(MAX_LANES, half * GROUP_LANES + lane, column)];
        }
        own
    };
    let matrix = Some(half(0)).filter(|low| *low == half(1)).unwrap_or(matrix);
    Dot { cells: (first, (reach >= samples_per_cell(samples)).then_some(second)), taps, matrix }
}

/// Dot products that follow each other and each read one cell take their samples from one vector of both.
fn share_loads(mut dots: Vec<Dot>) -> Vec<Dot> {
    let mut runs = dots.chunk_by_mut(|a, b| a.cells == b.cells).peekable();
    while let Some(low) = runs.next() {
        let Some(high) = runs.next_if(|high| low[0].cells.1.is_none() && high[0].cells.1.is_none()) else { continue };
        let cells = (low[0].cells.0, Some(high[0].cells.0));
        high.iter_mut().for_each(|dot| dot.taps.start += samples_per_cell(dot.taps.samples) as u8);
        low.iter_mut().chain(high).for_each(|dot| dot.cells = cells);
    }
    dots
}

impl Work {
    /// Greedy, from the first sample on. Each dot product starts at a sample that it needs, so a window that has moved
    /// gets the same matrix again. A lone vector is its own twin.
    fn cover(&self, vectors: &[Lanes], samples: Elem) -> Vec<Dot> {
        let (low, high, rank) = (&vectors[0], &vectors[vectors.len() - 1], |cell| (self.cell(cell).rank, cell));
        let of_lane = |lane: usize| {
            (0..low[lane].len().max(high[lane].len()))
                .map(move |at| ([low, high].map(|own| own[lane].get(at).copied()), lane))
        };
        let mut left: Vec<Twins> = (0..GROUP_LANES).flat_map(of_lane).collect();
        left.sort_by_cached_key(|(products, _)| products[0].or(products[1]).map(|own| (rank(own.home.0), own.home.1)));
        let mut dots = Vec::new();
        loop {
            let mut cells = left.iter().flat_map(|twins| twins.0).flatten().map(|product| product.home.0);
            let Some(first) = cells.next() else { return share_loads(dots) };
            let second = cells.find(|&cell| cell != first).unwrap_or(first);
            let cells = if rank(second) < rank(first) { [second, first] } else { [first, second] };
            dots.push(take_dot(&mut left, cells, samples));
        }
    }

    /// The dot products that put the samples of one or two vectors in lanes. A lane with no sample gets 0.
    pub fn gather(&self, homes: &[Option<Home>], samples: Elem) -> Vec<Dot> {
        let product = |home: Option<&Option<Home>>| home.copied().flatten().map(|home| Product { home, weight: 0 });
        let vector = |homes: &[Option<Home>]| from_fn(|lane| Vec::from_iter(product(homes.get(lane))));
        self.cover(&homes.chunks(GROUP_LANES).map(vector).collect_vec(), samples)
    }

    /// For each pair of accumulators of a block of a sum of packed samples, its dot products.
    pub fn dots(
        &self,
        kernel: usize,
        layer: &Layer,
        schedule: &Schedule,
        ranges: &Ranges,
        accumulators: &[Ranges],
    ) -> Vec<Vec<Dot>> {
        let Some((data, weights)) = layer.sum.and_then(|sum| sum.packed) else { return Vec::new() };
        let (x, parallel, lane_axis) = (&layer.operands()[data], layer.nest.parallel.len(), schedule.lane_axis());
        let weights = if let Factor::Operand(index) = weights { Some(&layer.operands()[index]) } else { None };
        let weights = weights.filter(|weights| weights.splat.is_none());
        let mut products = vec![Lanes::default(); accumulators.len()];
        for points in tiles(schedule.level(Mode::Unrolled), ranges.clone()) {
            let Some(own) = accumulators.iter().position(|found| found[..parallel] == points[..parallel]) else {
                continue;
            };
            let mut point = points.iter().map(|range| range.start).collect_vec();
            for lane in products[own].iter_mut().take(lane_axis.map_or(1, |axis| points[axis].len())) {
                let weight = weights.map_or(0, |weights| weights.position.at(&point) as u32);
                let home = x.data.element(x.position.at(&point)).map(|element| self.home(kernel, element));
                lane.extend(home.map(|home| Product { home, weight }));
                lane_axis.into_iter().for_each(|axis| point[axis] += 1);
            }
        }
        products.chunks(2).map(|pair| self.cover(pair, x.elem)).collect()
    }
}
