//! The steps of a task: start its accumulators, run the body on them, then spill or finish them.

use std::ops::Range;

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::AffineExpr;
use gaia_dialects::sched::{Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::program::{Program, RESULTS, Role, TRANSFERS};
use super::step::{Operation, Vector};
use crate::plan::{CellId, Layer, Piece, Stage, accumulators, cells_of, slot_words};

/// A task, with what it belongs to.
struct Block<'p> {
    number: usize,
    piece: &'p Piece,
    layer: &'p Layer<'p>,
    schedule: &'p Schedule,
    ranges: &'p Ranges,
    accumulators: Vec<Ranges>,
    /// The lanes of an accumulator, if they hold steps of the reduction rather than results.
    across: Option<usize>,
}

impl Block<'_> {
    fn combiner(&self) -> Result<(&'static Function, f32)> {
        let function = self.layer.combiner.ok_or_else(|| error!("this reduction cannot be regrouped"))?;
        // Adding -0 changes no number, not even -0.
        Ok((function, function.identity().filter(|&identity| identity != 0.0).unwrap_or(-0.0)))
    }

    fn lanes(&self, ranges: &Ranges) -> usize {
        self.schedule.lane_axis().map_or(1, |axis| ranges[axis].len())
    }

    /// Where each lane of a vector of points is.
    fn positions(&self, position: &AffineExpr, ranges: &Ranges) -> Vec<usize> {
        let start =
            ranges.iter().zip(&position.coefficients).map(|(range, step)| range.start as i64 * step).sum::<i64>();
        let step = self.schedule.lane_axis().map_or(0, |axis| position.coefficients[axis]);
        (0..self.lanes(ranges) as i64).map(|lane| (position.constant + start + lane * step) as usize).collect()
    }
}

impl Program<'_> {
    pub fn add_task(&mut self, number: usize, task: usize) -> Result<()> {
        let plan = self.plan;
        let piece = &plan.work.pieces[number];
        let (layer, schedule, task) =
            (&plan.network.layers[piece.layer], &plan.schedules[piece.layer], &piece.tasks[task]);
        let across = schedule.lane_axis().filter(|&axis| !layer.nest.is_parallel(axis));
        // The first block is the widest.
        let across = across.map(|axis| piece.tasks[0].ranges[axis].len().min(schedule.width()));
        let accumulators = accumulators(layer, schedule, &task.ranges);
        let block = Block { number, piece, layer, schedule, ranges: &task.ranges, accumulators, across };
        match &task.stage {
            &Stage::Keys(keys) => self.make_keys(number, keys, block.ranges),
            Stage::Finish { partials, defines } => self.finish(&block, partials.clone(), defines.clone()),
            &Stage::Update { first, opens, spills } => {
                if opens && layer.start().is_some() {
                    self.open(&block, first)?;
                    self.end_step();
                }
                match &piece.demand {
                    Some(_) => self.vote(number)?,
                    None => self.update(&block)?,
                }
                if spills {
                    self.end_step();
                    self.spill(&block)?;
                }
                Ok(())
            }
        }
    }

    pub fn carry(&mut self, values: Vec<Vector>) {
        self.carried = values.iter().map(|value| value.lanes).collect();
        self.step.template.carries = Some(values);
    }

    pub fn take_carried(&mut self) -> Vec<Vector> {
        let carried = std::mem::take(&mut self.carried);
        self.carry(Vec::new());
        (0..).zip(carried).map(|(index, lanes)| self.step.pure(Operation::Carried(index), lanes.into())).collect()
    }

    fn spill_place(&mut self, block: &Block, accumulator: &Ranges, lanes: usize) -> (usize, usize) {
        let (words, end) = self.spills.entry(block.number).or_default();
        let word =
            *words.entry(block.positions(&block.layer.nest.result_position(), accumulator)[0]).or_insert_with(|| {
                *end += slot_words(lanes);
                *end - slot_words(lanes)
            });
        (self.memory(Role::Spills(block.number)), word)
    }

    fn open(&mut self, block: &Block, first: bool) -> Result<()> {
        let mut values = Vec::new();
        for accumulator in &block.accumulators {
            let lanes = block.across.unwrap_or(block.lanes(accumulator));
            let value = match block.layer.start().filter(|_| first && block.piece.starts) {
                Some(start) => {
                    let positions = block.positions(&start.position, accumulator);
                    let value = self.read_operand(block.number, block.layer.inputs().len(), &positions)?;
                    match block.across {
                        Some(_) => {
                            let identity = self.step.splat(block.combiner()?.1, 1);
                            self.step.shuffle(value, Some(identity), (0..lanes as u8).map(|lane| lane.min(1)))
                        }
                        None => value,
                    }
                }
                None if first => self.step.splat(block.combiner()?.1, lanes),
                None => {
                    let (memory, word) = self.spill_place(block, accumulator, lanes);
                    self.load(RESULTS, memory, word, lanes)
                }
            };
            values.push(value);
            for _ in 1..block.schedule.chains {
                values.push(self.step.splat(block.combiner()?.1, lanes));
            }
        }
        self.carry(values);
        Ok(())
    }

    fn update(&mut self, block: &Block) -> Result<()> {
        let (layer, chains, parallel) = (block.layer, block.schedule.chains, block.layer.nest.parallel.len());
        let mut values = self.take_carried().into_iter().map(Some).collect_vec();
        values.resize(block.accumulators.len() * chains, None);
        let mut steps_taken = vec![0; block.accumulators.len()];
        for points in tiles(block.schedule.level(Mode::Unrolled), block.ranges.clone()) {
            let found = block.accumulators.iter().position(|accumulator| accumulator[..parallel] == points[..parallel]);
            let (accumulator, lanes) =
                (found.ok_or_else(|| error!("a step has no accumulator"))?, block.lanes(&points));
            let chain = accumulator * chains + steps_taken[accumulator] % chains;
            steps_taken[accumulator] += 1;
            let mut args = Vec::new();
            for (index, operand) in layer.inputs().iter().enumerate() {
                args.push(self.read_operand(block.number, index, &block.positions(&operand.position, &points))?);
            }
            let old = values[chain];
            args.extend(old.map(|old| self.step.shuffle(old, None, 0..lanes as u8)));
            let mut new = self.step.inline(&layer.op.regions[0], &args, lanes)?;
            // The last steps of a reduction may not fill the lanes. The other lanes keep their values.
            if let Some(old) = old.filter(|old| old.lanes > new.lanes) {
                let kept = (0..old.lanes).map(|lane| if lane < new.lanes { lane } else { new.lanes + lane });
                new = self.step.shuffle(new, Some(old), kept);
            }
            values[chain] = Some(new);
        }
        self.carry(values.into_iter().flatten().collect());
        Ok(())
    }

    /// One vector for each accumulator.
    fn join_chains(&mut self, block: &Block) -> Result<Vec<Vector>> {
        let carried = self.take_carried();
        let join = |chains: &[Vector]| {
            let mut rest = chains[1..].iter();
            rest.try_fold(chains[0], |all, &chain| Ok(self.step.apply(block.combiner()?.0, all, Some(chain))))
        };
        carried.chunks(block.schedule.chains).map(join).collect()
    }

    fn spill(&mut self, block: &Block) -> Result<()> {
        for (accumulator, value) in block.accumulators.iter().zip(self.join_chains(block)?) {
            let (memory, word) = self.spill_place(block, accumulator, value.lanes.into());
            self.store(RESULTS, memory, word, value);
        }
        Ok(())
    }

    fn finish(&mut self, block: &Block, mut partials: Range<CellId>, defines: Range<CellId>) -> Result<()> {
        let (layer, values) = (block.layer, self.join_chains(block)?);
        let groups = cells_of(layer, block.schedule, &values).zip(cells_of(layer, block.schedule, &block.accumulators));
        for (cell, (values, boxes)) in defines.zip(groups) {
            let mut value = values[0];
            if block.across.is_some() {
                let function = block.combiner()?.0;
                let results = values.iter().map(|&value| (self.step.reduce(function, value), 0)).collect_vec();
                value = self.step.assemble(&results);
            }
            if let Some(partial) = partials.next() {
                let earlier = self.read_cell(TRANSFERS, partial + self.first_cell, 0..value.lanes)?;
                value = self.step.apply(block.combiner()?.0, value, Some(earlier));
            }
            if block.piece.ends {
                let mut args = vec![value];
                for (index, operand) in (layer.operands().len() - layer.extras().len()..).zip(layer.extras()) {
                    let positions = boxes.iter().flat_map(|ranges| operand.position.over(ranges)).collect_vec();
                    args.push(self.read_operand(block.number, index, &positions)?);
                }
                value = self.step.inline(&layer.op.regions[1], &args, value.lanes.into())?;
            }
            self.define(cell + self.first_cell, value);
        }
        Ok(())
    }
}
