//! Covers products of packed samples and constants with dot products.
//!
//! A dot product multiplies a few evenly spaced samples of two cells by a matrix of weights. Zeros in the matrix pass
//! over the samples that a lane has no use for, so one form serves dense layers, windows, and the gathering of lanes.

use gaia_dialects::fixed_point::per_word;
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::kernel::{MAX_WEIGHTS, PACKED_WORDS, Taps};
use gaia_dialects::sched::{Mode, Ranges, Schedule, tiles};
use itertools::Itertools;

use super::{CellId, Factor, Layer, Work};

/// For each slot of a matrix, the position of its weight in their constant.
pub type Matrix = [u32; MAX_WEIGHTS];
/// A slot that holds zero.
pub const NO_WEIGHT: u32 = u32::MAX;

/// A sample that a lane adds, times a weight.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub home: (CellId, u8),
    /// Cells are covered in this order.
    pub rank: u32,
    pub lane: u8,
    pub weight: u32,
}

#[derive(Clone, Debug)]
pub struct Dot {
    /// The cells whose samples it picks from, end to end.
    pub cells: (CellId, Option<CellId>),
    pub taps: Taps,
    pub matrix: Matrix,
}

/// The samples in a cell of a packed tensor.
pub fn samples_per_cell(elem: Elem) -> usize {
    PACKED_WORDS * per_word(elem)
}

/// Greedy, from the first sample on. Each dot product starts at a sample that it needs, so a window that has moved
/// gets the same matrix again.
pub fn cover(mut products: Vec<Product>, samples: Elem) -> Vec<Dot> {
    products.sort_unstable_by_key(|product| (product.rank, product.home, product.weight));
    let (mut dots, mut left) = (Vec::new(), &mut products[..]);
    while let Some(first) = left.first().map(|product| product.home.0) {
        let second = left.iter().map(|product| product.home.0).find(|&cell| cell != first);
        let near = left.partition_point(|product| product.home.0 == first || Some(product.home.0) == second);
        let place = |product: &Product| {
            usize::from(product.home.1) + usize::from(product.home.0 != first) * samples_per_cell(samples)
        };
        let mut wanted = [0u32; GROUP_LANES];
        left[..near].iter().for_each(|product| wanted[usize::from(product.lane)] |= 1 << place(product));
        let mut dot = Dot { cells: (first, None), taps: best_taps(wanted, samples), matrix: [NO_WEIGHT; _] };
        // What it leaves moves up to the products of later cells.
        let mut kept = near;
        for index in (0..near).rev() {
            let (product, lane) = (left[index], usize::from(left[index].lane));
            let slot = column(dot.taps, lane, place(&product)).map(|column| Taps::slot(samples, lane, column));
            match slot.filter(|&slot| dot.matrix[slot] == NO_WEIGHT) {
                Some(slot) => {
                    dot.matrix[slot] = product.weight;
                    dot.cells.1 = dot.cells.1.or(second.filter(|_| product.home.0 != first));
                }
                None => {
                    kept -= 1;
                    left[kept] = product;
                }
            }
        }
        dots.push(dot);
        left = &mut left[kept..];
    }
    dots
}

fn column(taps: Taps, lane: usize, sample: usize) -> Option<usize> {
    let (group, step, distance) =
        (Taps::group(taps.samples), usize::from(taps.step), sample.checked_sub(taps.sample(lane, 0))?);
    Some(distance / step * group + distance % step)
        .filter(|&column| distance % step < group && column < Taps::columns(taps.samples))
}

/// The taps that meet most of the samples that each lane wants, given as bits.
fn best_taps(wanted: [u32; GROUP_LANES], samples: Elem) -> Taps {
    let (group, any) = (Taps::group(samples), wanted.iter().fold(0, |any, lane| any | lane));
    let start = any.trailing_zeros() as usize / group * group;
    let own = |lane: u32| if group == 1 && lane != 0 { lane.trailing_zeros() as usize } else { start };
    let met = |step: &usize| {
        let reached = (0..Taps::columns(samples)).map(|column| column / group * step + column % group);
        let window = reached.take_while(|&at| at < 32).fold(0u32, |window, at| window | 1 << at);
        std::cmp::Reverse(wanted.iter().map(|&lane| (lane >> own(lane) & window).count_ones()).sum::<u32>())
    };
    let step = (group..=samples_per_cell(samples)).step_by(group).min_by_key(met).unwrap_or(group);
    let offsets = wanted.iter().rev().fold(0, |offsets, &lane| offsets << 4 | (own(lane) - start) as u32);
    Taps { samples, start: start as u8, offsets, step: step as u8 }
}

/// The dot products that put these samples in lanes, in order. A lane with no sample gets 0.
pub fn gather(homes: impl Iterator<Item = Option<(CellId, u8)>>, samples: Elem) -> Vec<Dot> {
    cover(
        homes.zip(0..).filter_map(|(home, lane)| Some(Product { home: home?, rank: 0, lane, weight: 0 })).collect(),
        samples,
    )
}

impl Work {
    /// For each accumulator of a block of a sum of packed samples, its dot products.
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
        let mut products = vec![Vec::new(); accumulators.len()];
        for points in tiles(schedule.level(Mode::Unrolled), ranges.clone()) {
            let Some(own) = accumulators.iter().position(|found| found[..parallel] == points[..parallel]) else {
                continue;
            };
            let mut point = points.iter().map(|range| range.start).collect_vec();
            for lane in 0..lane_axis.map_or(1, |axis| points[axis].len()) as u8 {
                let weight = weights.map_or(0, |weights| weights.position.at(&point) as u32);
                let home = x.data.element(x.position.at(&point)).map(|element| self.home(kernel, element));
                products[own].extend(home.map(|home| Product { home, rank: self.cell(home.0).rank, lane, weight }));
                lane_axis.into_iter().for_each(|axis| point[axis] += 1);
            }
        }
        products.into_iter().map(|products| cover(products, x.elem)).collect()
    }
}
