//! What packed samples cost a plan, from a few of its blocks.

use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::ir::Elem;
use gaia_dialects::kernel::Taps;
use gaia_passes::plan::{CellId, Dot, Factor, Piece, Plan, Stage, Task, accumulators, gather, samples_per_cell};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::device::LANES;

/// Windows differ in how they straddle cells, so this many blocks with the same weights are looked at.
const SAMPLED_BLOCKS: usize = 3;

/// The dot products of a block.
#[derive(Clone, Copy, Default)]
pub struct Dots {
    pub count: f32,
    pub loads: f32,
}

impl Dots {
    fn of<'a>(dots: impl Iterator<Item = &'a Dot> + Clone) -> Self {
        let matrices: FxHashSet<_> = dots.clone().map(|dot| (&dot.matrix, dot.taps.samples)).collect();
        let weights: usize = matrices.iter().map(|matrix| Taps::weight_vectors(matrix.1)).sum();
        let samples: FxHashSet<_> = dots.clone().map(|dot| dot.cells).collect();
        Self { count: dots.count() as f32, loads: (weights + samples.len()) as f32 }
    }

    pub fn cycles(self) -> f32 {
        self.count.max(self.loads / 2.0)
    }

    /// Those that put samples in lanes.
    pub fn gathering(homes: impl Iterator<Item = (CellId, u8)>, elem: Elem) -> Self {
        Self::of(gather(homes.map(Some), elem).iter())
    }

    /// Those of an [`Item::Repack`](gaia_passes::plan::Item::Repack), roughly: one for each two cells of each half.
    pub fn repacking(plan: &Plan, homes: impl Iterator<Item = (CellId, u8)>) -> Self {
        let cells = homes.map(|home| home.0).collect_vec();
        let count = cells.chunks(LANES).map(|half| half.iter().dedup().count().div_ceil(2)).sum::<usize>();
        let weights = cells.first().map_or(0, |&cell| Taps::weight_vectors(plan.elem(cell)));
        Self { count: count as f32, loads: (count + weights * count.min(4)) as f32 }
    }
}

/// A piece whose sum multiplies packed samples.
#[derive(Clone, Copy)]
pub struct PackedCost {
    /// For each point of a block.
    pub dots: Dots,
    pub table_words: usize,
}

impl PackedCost {
    pub fn of(plan: &Plan, piece: &Piece) -> Option<Self> {
        let (layer, schedule) = (&plan.network.layers[piece.layer], &plan.schedules[piece.layer]);
        let (data, weights) = layer.sum?.packed?;
        let weights = if let Factor::Operand(index) = weights { Some(&layer.operands()[index]) } else { None };
        let axes = (0..piece.ranges.len()).filter(|&axis| weights.is_some_and(|w| w.varies_along(axis))).collect_vec();
        let first = &piece.tasks[0].ranges;
        let alike = |task: &&Task| {
            matches!(task.stage, Stage::Update { .. }) && axes.iter().all(|&axis| task.ranges[axis] == first[axis])
        };
        let blocks = piece.tasks.iter().filter(alike).take(SAMPLED_BLOCKS).map(|task| {
            let dots = plan.work.dots(layer, schedule, &task.ranges, &accumulators(layer, schedule, &task.ranges));
            (dots.concat(), task.ranges.iter().map(|range| range.len()).product::<usize>())
        });
        let (blocks, points): (Vec<_>, Vec<_>) = blocks.unzip();
        let (points, each) = (points.iter().sum::<usize>() as f32, blocks.iter().map(|dots| Dots::of(dots.iter())));
        let (count, loads) = each.fold((0.0, 0.0), |all, dots| (all.0 + dots.count, all.1 + dots.loads));
        let matrices = blocks.iter().flatten().map(|dot| &dot.matrix).collect::<FxHashSet<_>>().len();
        let shares = axes.iter().map(|&axis| piece.ranges[axis].len() as f32 / first[axis].len() as f32);
        let words = matrices * Taps::weight_vectors(layer.operands()[data].elem) * LANES;
        let table_words = (shares.fold(words as f32, |words, share| words * (share + share.ceil()) / 2.0)) as usize;
        Some(Self { dots: Dots { count: count / points, loads: loads / points }, table_words })
    }
}

/// The words of the matrices that gather lanes from an operand, at a guess: one for each place in a cell.
pub fn gathering_words(elem: Elem) -> usize {
    if is_packed(elem) { samples_per_cell(elem) / 2 * Taps::weight_vectors(elem) * LANES } else { 0 }
}
