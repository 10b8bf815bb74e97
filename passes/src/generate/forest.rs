//! The steps of a forest's task: one for each vector of keys, then one that runs its trees.

use gaia_dialects::ir::Registry;
use gaia_dialects::ir::machine::MAX_LANES;
use gaia_dialects::sched::Ranges;
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::program::{Program, RESULTS, Role};
use super::step::{Operation, Vector};
use crate::forest::{Demand, Routine};
use crate::plan::Plan;

/// The code and arrays of a piece of a forest.
pub fn routine(plan: &Plan, piece: usize, registry: &Registry) -> Result<Routine> {
    let piece = &plan.work.pieces[piece];
    let layer = &plan.network.layers[piece.layer];
    let (ensemble, demand) =
        layer.ensemble.as_ref().zip(piece.demand.as_ref()).ok_or_else(|| error!("expected a forest"))?;
    ensemble.write(&demand.share, registry).map_err(|error| error.at(&layer.op.location))
}

impl Program<'_> {
    /// Joins the votes of a piece's trees on one row to the accumulators.
    pub fn vote(&mut self, piece: usize, demand: &Demand, ranges: &Ranges) -> Result<()> {
        let layer = &self.plan.network.layers[self.plan.work.pieces[piece].layer];
        let (memory, aggregate) =
            (self.memory(Role::Forest(piece)), layer.combiner.ok_or_else(|| error!("a forest needs an aggregate"))?);
        let row = layer.row_start(ranges);
        for (number, block) in demand.blocks.iter().enumerate() {
            let value =
                self.read_operand(piece, 0, &block.features.iter().map(|feature| row + feature).collect_vec())?;
            let value = self.step.shuffle(value, None, (0..MAX_LANES as u8).map(|lane| lane % value.lanes));
            let value = self.step.effect(Operation::Keys { value, nan_left: block.nan_left }, MAX_LANES);
            let at = self.step.word(RESULTS, memory, number * MAX_LANES);
            self.step.effect(Operation::Store { value, at, spare: 0 }, 0);
            self.end_step();
        }
        let (sums, size) = (self.take_carried(), demand.cost.code as u32);
        let join = |(sum, vector): (Vector, u32)| {
            let votes = self.step.effect(Operation::Scores { memory: memory as u32, vector, size }, sum.lanes.into());
            self.step.apply(aggregate, sum, Some(votes))
        };
        let sums = sums.into_iter().zip(0..).map(join).collect();
        self.carry(sums);
        Ok(())
    }
}
