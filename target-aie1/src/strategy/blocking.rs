//! A recipe for a schedule, carried out with the loop transformations.

use gaia_dialects::Result;
use gaia_dialects::sched::Schedule;

use itertools::Itertools;

use super::Shape;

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
    /// A parallel axis, and how many accumulators lie along it.
    pub accumulators: Option<(usize, usize)>,
    /// How many steps of the reduction one block takes.
    pub steps: usize,
    /// Axes whose loops go outermost. Then come the other parallel ones, with the lanes' last, then the reduction.
    pub outermost: Vec<usize>,
    /// An axis of the reduction whose loop goes outside the others.
    pub first_reduction: Option<usize>,
    /// What the nest waits for. Without rounds, each block runs as soon as it can.
    pub rounds: Option<Rounds>,
}

impl Blocking {
    /// The trips along an axis once the lanes have taken their share.
    fn trips(&self, piece: &Shape, axis: usize) -> usize {
        piece.extents[axis].div_ceil(if self.lanes == Some(axis) { piece.width } else { 1 })
    }

    /// The same recipe, cut down to what a piece has room for, so that equal schedules compare equal.
    pub(super) fn within(mut self, piece: &Shape) -> Self {
        self.lanes = self.lanes.filter(|&axis| piece.extents[axis] > 1);
        let accumulators = self.accumulators.map(|(axis, count)| (axis, count.min(self.trips(piece, axis))));
        self.accumulators = accumulators.filter(|&(_, count)| count > 1);
        self.steps =
            (self.steps * piece.depth).clamp(1, piece.reduction_axes().map(|axis| self.trips(piece, axis)).product());
        self.first_reduction = self.first_reduction.filter(|&axis| piece.extents[axis] > 1);
        self.rounds = self.rounds.filter(|_| piece.streaming_axis().is_some());
        self.outermost.retain(|&axis| piece.extents[axis] > 1);
        self
    }

    /// In how many of their parts two recipes differ.
    pub fn distance(&self, other: &Self) -> usize {
        let same = [
            self.lanes == other.lanes,
            self.accumulators == other.accumulators,
            self.steps == other.steps,
            self.outermost == other.outermost,
            self.first_reduction == other.first_reduction,
            self.rounds == other.rounds,
        ];
        same.iter().filter(|same| !**same).count()
    }

    pub fn apply(&self, schedule: &mut Schedule, piece: &Shape) -> Result<()> {
        let looped = |axis: &usize| schedule.loops.iter().any(|level| level.axis == *axis);
        let parallel = (0..piece.parallel).filter(|&axis| Some(axis) != self.lanes);
        let rest = parallel.chain(self.lanes.filter(|&axis| axis < piece.parallel));
        let reduction = self.first_reduction.into_iter().chain(piece.reduction_axes()).unique().collect_vec();
        let order = self
            .outermost
            .iter()
            .copied()
            .chain(rest)
            .chain(reduction.iter().copied())
            .unique()
            .filter(looped)
            .collect_vec();
        if let Some(axis) = self.lanes {
            schedule.vectorize(axis, piece.width)?;
        }
        if let Some((axis, count)) = self.accumulators {
            schedule.unroll(axis, count)?;
        }
        let mut room = self.steps;
        for axis in reduction.into_iter().rev().filter(|&axis| self.trips(piece, axis) > 1) {
            let trips = self.trips(piece, axis);
            // An outer axis is taken whole or not at all, so that all blocks look alike.
            let even = trips.div_ceil(trips.div_ceil(room)).next_multiple_of(piece.width * piece.depth);
            let factor = if trips <= room {
                trips
            } else if room == self.steps {
                even.min(room)
            } else {
                1
            };
            if factor > 1 {
                schedule.unroll(axis, factor)?;
            }
            room = if factor == trips { room / trips } else { 1 };
        }
        if self.accumulators.is_none() && self.steps >= 2 * ACCUMULATORS && piece.regroupable && piece.floats {
            schedule.chains = ACCUMULATORS;
        }
        schedule.interchange(&order)?;
        match (self.rounds, order.first(), piece.streaming_axis()) {
            (Some(Rounds::Whole), Some(&axis), _) => {
                schedule.tile(axis, piece.extents[axis].next_multiple_of(piece.width * 4))?;
                schedule.run_in_rounds(axis, false)
            }
            (Some(rounds), _, Some(rows)) => schedule.run_in_rounds(rows, rounds == Rounds::Sliding),
            _ => Ok(()),
        }
    }
}
