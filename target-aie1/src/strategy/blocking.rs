//! A recipe for a schedule, carried out with the loop transformations.

use gaia_dialects::Result;
use gaia_dialects::sched::Schedule;

use super::{Kind, Shape};

/// A float sum can take a term every second cycle, so two of them keep the vector unit full.
const ACCUMULATORS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounds {
    /// All of its input.
    Whole,
    /// The input of each row.
    Rows,
    /// The input of each row, in a line buffer.
    Sliding,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Blocking {
    /// The axis in lanes.
    pub lanes: Option<usize>,
    /// Whether each pair of vectors lies along that axis too, so that a cell of results is part of one row.
    pub is_wide: bool,
    /// A parallel axis, and how many accumulators, or such pairs, lie along it.
    pub accumulators: Option<(usize, usize)>,
    /// How many steps of the reduction one block takes.
    pub steps: usize,
    /// Axes whose loops go outermost. Then come the other parallel ones, with the lanes' last, then the reduction.
    pub outermost: Vec<usize>,
    /// An axis of the reduction whose loop goes outside the others.
    pub first_reduction: Option<usize>,
    /// An axis of the reduction that a block takes whole, besides its steps.
    pub whole: Option<usize>,
    /// What the nest waits for. Without rounds, each block runs as soon as it can.
    pub rounds: Option<Rounds>,
}

impl Blocking {
    /// The points of the axis in lanes that it takes at a time.
    fn width(&self, piece: &Shape) -> usize {
        piece.width * (1 + usize::from(self.is_wide))
    }

    /// The trips along an axis once the lanes have taken their share.
    fn trips(&self, piece: &Shape, axis: usize) -> usize {
        piece.extents[axis].div_ceil(if self.lanes == Some(axis) { self.width(piece) } else { 1 })
    }

    /// The same recipe, cut down to what a piece has room for, so that equal schedules compare equal.
    pub(super) fn within(mut self, piece: &Shape) -> Self {
        self.lanes = self.lanes.filter(|&axis| piece.extents[axis] > 1);
        let is_across = self.lanes.is_some_and(|axis| axis >= piece.parallel);
        self.is_wide &= self.lanes.is_some_and(|axis| piece.extents[axis] > piece.width);
        // Integers are worked on in pairs of vectors.
        let together = if piece.takes_pairs && !self.is_wide && !is_across { 2 } else { 1 };
        let accumulators =
            self.accumulators.map(|(axis, count)| (axis, (count * together).min(self.trips(piece, axis))));
        self.accumulators = accumulators.filter(|&(_, count)| count > 1);
        self.steps =
            (self.steps * piece.depth).clamp(1, piece.reduction_axes().map(|axis| self.trips(piece, axis)).product());
        self.first_reduction = self.first_reduction.filter(|&axis| piece.extents[axis] > 1);
        self.whole = self.whole.filter(|&axis| piece.extents[axis] > 1);
        self.rounds = self.rounds.filter(|_| piece.streaming_axis().is_some());
        self.outermost.retain(|&axis| piece.extents[axis] > 1);
        self
    }

    /// The same with wide pairs, if the piece takes pairs and they would lie along another axis.
    pub(super) fn widened(&self, piece: &Shape) -> Option<Self> {
        let differs = piece.takes_pairs && self.accumulators.map(|along| along.0) != self.lanes;
        differs.then(|| Self { is_wide: true, ..self.clone() })
    }

    /// Whether its blocks lie along the innermost parallel axis alone. If that has one point, they give one result.
    pub fn is_in_one_row(&self, piece: &Shape) -> bool {
        let mut axes = self.lanes.into_iter().chain(self.accumulators.map(|along| along.0));
        axes.all(|axis| axis + 1 >= piece.parallel)
    }

    /// In how many of their parts two recipes differ.
    pub fn distance(&self, other: &Self) -> usize {
        let same = [
            (self.lanes, self.is_wide) == (other.lanes, other.is_wide),
            self.accumulators == other.accumulators,
            (self.steps, self.whole) == (other.steps, other.whole),
            self.outermost == other.outermost,
            self.first_reduction == other.first_reduction,
            self.rounds == other.rounds,
        ];
        same.iter().filter(|same| !**same).count()
    }

    fn reduction_order(&self, piece: &Shape) -> impl DoubleEndedIterator<Item = usize> {
        self.first_reduction
            .into_iter()
            .chain(piece.reduction_axes().filter(|&axis| Some(axis) != self.first_reduction))
    }

    /// The axes of the loops around a block, outermost first.
    pub fn order(&self, piece: &Shape) -> Vec<usize> {
        let parallel = (0..piece.parallel).filter(|&axis| Some(axis) != self.lanes);
        let rest = parallel.chain(self.lanes.filter(|&axis| axis < piece.parallel)).chain(self.reduction_order(piece));
        self.outermost.iter().copied().chain(rest.filter(|axis| !self.outermost.contains(axis))).collect()
    }

    /// The axes of the reduction that a block takes several trips of, innermost first, each with how many.
    fn unrolled_steps(&self, piece: &Shape) -> impl Iterator<Item = (usize, usize)> {
        let axes =
            self.reduction_order(piece).rev().filter(|&axis| self.trips(piece, axis) > 1 && Some(axis) != self.whole);
        let factors = axes.scan(self.steps, |room, axis| {
            let trips = self.trips(piece, axis);
            // An outer axis is taken whole or not at all, so that all blocks look alike.
            let even = trips.div_ceil(trips.div_ceil(*room)).next_multiple_of(piece.width * piece.depth);
            let factor = if trips <= *room {
                trips
            } else if *room == self.steps {
                even.min(*room)
            } else {
                1
            };
            *room = if factor == trips { *room / trips } else { 1 };
            Some((axis, factor))
        });
        factors.filter(|&(_, factor)| factor > 1).chain(self.whole.map(|axis| (axis, piece.extents[axis])))
    }

    /// The extents of a block. That of a forest is a row.
    pub fn block(&self, piece: &Shape) -> Vec<usize> {
        if piece.kind == Kind::Forest {
            return std::iter::once(1).chain(piece.extents[1..].iter().copied()).collect();
        }
        let mut block = vec![1; piece.extents.len()];
        let lanes = self.lanes.map(|axis| (axis, self.width(piece)));
        for (axis, factor) in lanes.into_iter().chain(self.accumulators).chain(self.unrolled_steps(piece)) {
            block[axis] = piece.extents[axis].min(block[axis] * factor);
        }
        block
    }

    pub fn apply(&self, schedule: &mut Schedule, piece: &Shape) -> Result<()> {
        let mut order = self.order(piece);
        order.retain(|&axis| schedule.loops.iter().any(|level| level.axis == axis));
        if let Some(axis) = self.lanes {
            schedule.vectorize(axis, piece.width)?;
        }
        let pair = self.lanes.filter(|_| self.is_wide).map(|axis| (axis, 2));
        for (axis, factor) in pair.into_iter().chain(self.accumulators).chain(self.unrolled_steps(piece)) {
            schedule.unroll(axis, factor)?;
        }
        if self.accumulators.is_none() && self.steps >= 2 * ACCUMULATORS && piece.regroupable && piece.floats {
            schedule.chains = ACCUMULATORS;
        }
        schedule.interchange(&order)?;
        match (self.rounds, order.first(), piece.streaming_axis()) {
            (Some(Rounds::Whole), Some(&axis), _) => {
                schedule.tile(axis, piece.extents[axis].next_multiple_of(self.width(piece) * 4))?;
                schedule.run_in_rounds(axis, false)
            }
            (Some(rounds), _, Some(rows)) => schedule.run_in_rounds(rows, rounds == Rounds::Sliding),
            _ => Ok(()),
        }
    }
}
