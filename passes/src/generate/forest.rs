//! The steps of a forest: one for each vector of keys, then one that runs its trees.

use gaia_dialects::ir::Registry;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::sched::Ranges;
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::program::{Program, RESULTS, Role};
use super::step::Operation;
use super::terms::Term;
use crate::forest::{Demand, Ensemble, Routine};
use crate::plan::{Layer, Plan};

fn forest_of<'p>(plan: &'p Plan, piece: usize) -> Result<(&'p Layer<'p>, &'p Ensemble, &'p Demand)> {
    let piece = &plan.work.pieces[piece];
    let layer = &plan.network.layers[piece.layer];
    let found = layer.ensemble.as_ref().zip(piece.demand.as_deref());
    found.map(|(ensemble, demand)| (layer, ensemble, demand)).ok_or_else(|| error!("expected a forest"))
}

/// The code and arrays of a piece of a forest.
pub fn routine(plan: &Plan, piece: usize, registry: &Registry) -> Result<Routine> {
    let (layer, ensemble, demand) = forest_of(plan, piece)?;
    ensemble.write(&demand.share, registry).map_err(|error| error.at(&layer.op.location))
}

impl Program<'_> {
    pub fn make_keys(&mut self, piece: usize, number: usize, ranges: &Ranges) -> Result<()> {
        let (layer, _, demand) = forest_of(self.plan, piece)?;
        let (block, row) = (&demand.blocks[number], layer.row_start(ranges));
        let value = self.read_operand(piece, 0, &block.features.iter().map(|feature| row + feature).collect_vec())?;
        let value = self.step.shuffle(value, None, (0..GROUP_LANES as u8).map(|lane| lane % value.lanes));
        let value = self.step.effect(Operation::Keys { value, nan_left: block.nan_left }, GROUP_LANES);
        let memory = self.memory(Role::Forest(piece));
        self.store(RESULTS, memory, number * GROUP_LANES, value);
        Ok(())
    }

    /// Joins the votes of a piece's trees on one row to the accumulators.
    pub fn vote(&mut self, piece: usize) -> Result<()> {
        let (_, ensemble, demand) = forest_of(self.plan, piece)?;
        let (memory, aggregate) = (self.memory(Role::Forest(piece)), ensemble.forest.aggregate());
        let (sums, size) = (self.take_carried(), demand.cost.code as u32);
        let join = |(sum, vector): (Term, u32)| {
            let sum = sum.vector()?;
            let votes = self.step.effect(Operation::Scores { memory: memory as u32, vector, size }, sum.lanes.into());
            Ok::<_, gaia_dialects::Error>(Term::words([self.step.apply(aggregate, sum, Some(votes)); 2]))
        };
        let sums = sums.into_iter().zip(0..).map(join).try_collect()?;
        self.carry(sums);
        Ok(())
    }
}
