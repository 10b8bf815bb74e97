//! The steps of a task: start its accumulators, run the body on them, then spill or finish them.

use std::ops::Range;

use gaia_dialects::elementwise::Function;
use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::ir::{AffineExpr, Elem};
use gaia_dialects::loops::summed_product;
use gaia_dialects::sched::{Mode, Ranges, Schedule, tiles};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::program::{Program, RESULTS, Role, TRANSFERS};
use super::step::{CHAINED_TERMS, Operation, Step, Vector};
use crate::plan::{CellId, Layer, Piece, Stage, Sum, accumulators, vectors_of, vectors_per_cell};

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
    fn combiner(&self) -> Result<&'static Function> {
        self.layer.combiner.ok_or_else(|| error!("this reduction cannot be regrouped"))
    }

    /// The value that changes no result.
    fn identity(&self, step: &mut Step, lanes: usize) -> Result<Vector> {
        // Adding -0 changes no number, not even -0.
        let identity = self.combiner()?.identity().filter(|&identity| identity != 0.0).unwrap_or(-0.0);
        let floats = self.layer.running_type() == Elem::F32;
        Ok(if floats { step.splat(identity, lanes) } else { step.integer(identity as i32, lanes) })
    }

    /// An integer sum is exact and can take a term every cycle, so it has no use for chains.
    fn chains(&self) -> usize {
        if self.layer.sum.is_some() { 1 } else { self.schedule.chains }
    }

    fn carried_type(&self) -> Elem {
        self.layer.sum.map_or(self.layer.running_type(), |sum| sum.accumulator)
    }

    /// The accumulator that a vector of points belongs to.
    fn accumulator(&self, points: &Ranges) -> Result<usize> {
        let parallel = self.layer.nest.parallel.len();
        let found = self.accumulators.iter().position(|accumulator| accumulator[..parallel] == points[..parallel]);
        found.ok_or_else(|| error!("a step has no accumulator"))
    }

    /// An unfinished accumulator as it is stored and sent.
    fn parts(&self, step: &mut Step, value: Vector) -> Vec<Vector> {
        self.layer.sum.map_or(vec![value], |sum| step.split(value, sum))
    }

    /// The accumulator that some parts stand for, joined with `onto`.
    fn whole(&self, step: &mut Step, onto: Option<Vector>, parts: &[Vector]) -> Result<Vector> {
        Ok(match (self.layer.sum, onto) {
            (Some(sum), _) => step.rejoin(onto, parts, sum),
            (None, Some(onto)) => step.apply(self.combiner()?, onto, Some(parts[0])),
            (None, None) => parts[0],
        })
    }

    fn part_count(&self) -> usize {
        self.layer.sum.map_or(1, Sum::parts)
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
        let across = across.map(|axis| piece.ranges[axis].len().min(schedule.width()));
        let block = || {
            let accumulators = accumulators(layer, schedule, &task.ranges);
            Block { number, piece, layer, schedule, ranges: &task.ranges, accumulators, across }
        };
        if piece.demand.is_none() && !self.lone.contains_key(&number) {
            self.find_lone_reads(number, &task.ranges);
        }
        match &task.stage {
            &Stage::Keys(keys) => self.make_keys(number, keys, &task.ranges),
            Stage::Finish { partials, defines } => self.finish(&block(), partials.clone(), defines.clone()),
            &Stage::Update { first, opens, spills } => {
                if opens && layer.start().is_some() {
                    self.open(&block(), first)?;
                    self.end_step();
                }
                self.once(number, task, |program| match &piece.demand {
                    Some(_) => program.vote(number),
                    None if layer.sum.is_some() => program.update_sums(&block()),
                    None => program.update(&block()),
                })?;
                if spills { self.spill(&block()) } else { Ok(()) }
            }
        }
    }

    pub fn carry(&mut self, values: Vec<Vector>, elem: Elem) {
        self.carried = (values.iter().map(|value| value.lanes).collect(), elem);
        self.step.template.carries = Some(values);
    }

    pub fn take_carried(&mut self) -> Vec<Vector> {
        let (carried, elem) = (std::mem::take(&mut self.carried.0), self.carried.1);
        self.carry(Vec::new(), elem);
        (0..).zip(carried).map(|(index, lanes)| self.step.pure(Operation::Carried(index, elem), lanes.into())).collect()
    }

    /// The memory, and the word of each part.
    fn spill_place(&mut self, block: &Block, accumulator: &Ranges, lanes: usize) -> (usize, Vec<usize>) {
        let ((words, end), size) =
            (self.spills.entry(block.number).or_default(), block.part_count() * self.plan.graph.core.slot_words(lanes));
        let result = block.positions(&block.layer.nest.result_position(), accumulator)[0];
        let word = *words.entry(result).or_insert_with(|| std::mem::replace(end, *end + size));
        (
            self.memory(Role::Spills(block.number)),
            (word..word + size).step_by(self.plan.graph.core.slot_words(lanes)).collect(),
        )
    }

    fn open(&mut self, block: &Block, first: bool) -> Result<()> {
        let mut values = Vec::new();
        for accumulator in &block.accumulators {
            let lanes = block.across.unwrap_or(block.lanes(accumulator));
            values.push(if first {
                let start = self.start(block, accumulator, lanes)?;
                block.layer.sum.map_or(start, |sum| self.step.widen(start, sum.shift, sum.accumulator))
            } else {
                let (memory, words) = self.spill_place(block, accumulator, lanes);
                let parts = words.into_iter().map(|word| self.load(RESULTS, memory, word, lanes)).collect_vec();
                block.whole(&mut self.step, None, &parts)?
            });
            for _ in 1..block.chains() {
                values.push(block.identity(&mut self.step, lanes)?);
            }
        }
        self.carry(values, block.carried_type());
        Ok(())
    }

    fn start(&mut self, block: &Block, accumulator: &Ranges, lanes: usize) -> Result<Vector> {
        let Some(start) = block.layer.start().filter(|_| block.piece.starts) else {
            return block.identity(&mut self.step, lanes);
        };
        let positions = block.positions(&start.position, accumulator);
        let value = self.read_operand(block.number, block.layer.inputs().len(), &positions)?;
        if block.across.is_none() {
            return Ok(value);
        }
        let identity = block.identity(&mut self.step, 1)?;
        Ok(self.step.shuffle(value, Some(identity), (0..lanes as u8).map(|lane| lane.min(1))))
    }

    fn read_inputs(&mut self, block: &Block, points: &Ranges) -> Result<Vec<Vector>> {
        let inputs = block.layer.inputs().iter().enumerate();
        inputs.map(|(index, x)| self.read_operand(block.number, index, &block.positions(&x.position, points))).collect()
    }

    fn update(&mut self, block: &Block) -> Result<()> {
        let (mut values, chains) = (self.take_carried().into_iter().map(Some).collect_vec(), block.chains());
        values.resize(block.accumulators.len() * chains, None);
        let mut steps_taken = vec![0; block.accumulators.len()];
        for points in tiles(block.schedule.level(Mode::Unrolled), block.ranges.clone()) {
            let (accumulator, lanes) = (block.accumulator(&points)?, block.lanes(&points));
            let chain = accumulator * chains + steps_taken[accumulator] % chains;
            steps_taken[accumulator] += 1;
            let (mut args, old) = (self.read_inputs(block, &points)?, values[chain]);
            args.extend(old.map(|old| self.step.shuffle(old, None, 0..lanes as u8)));
            let mut new = self.step.inline(&block.layer.op.regions[0], &args, lanes)?;
            // The last steps of a reduction may not fill the lanes. The other lanes keep their values.
            if let Some(old) = old.filter(|old| old.lanes > new.lanes) {
                let kept = (0..old.lanes).map(|lane| if lane < new.lanes { lane } else { new.lanes + lane });
                new = self.step.shuffle(new, Some(old), kept);
            }
            values[chain] = Some(new);
        }
        self.carry(values.into_iter().flatten().collect(), block.carried_type());
        Ok(())
    }

    fn update_sums(&mut self, block: &Block) -> Result<()> {
        let (mut sums, body) = (self.take_carried(), &block.layer.op.regions[0]);
        let dots =
            self.plan.work.dots(block.piece.kernel, block.layer, block.schedule, block.ranges, &block.accumulators);
        self.add_dots(block.number, &mut sums, &dots)?;
        if let Some(product) = summed_product(body)?.filter(|_| dots.is_empty()) {
            for points in tiles(block.schedule.level(Mode::Unrolled), block.ranges.clone()) {
                let (sum, lanes) = (&mut sums[block.accumulator(&points)?], block.lanes(&points));
                let args = self.read_inputs(block, &points)?;
                let (values, zero) = (self.step.values_of(body, &args, lanes)?, self.step.integer(0, 1));
                // Lanes that the last steps leave idle add 0.
                let filled = || (0..sum.lanes).map(|lane| lane.min(lanes as u8));
                let [a, b] = [0, 1].map(|at| self.step.shuffle(values[&product.operands[at]], Some(zero), filled()));
                *sum = self.step.mac(*sum, a, b);
            }
        }
        self.carry(sums, block.carried_type());
        Ok(())
    }

    /// One vector for each accumulator.
    fn join_chains(&mut self, block: &Block) -> Result<Vec<Vector>> {
        let carried = self.take_carried();
        let join = |chains: &[Vector]| {
            chains[1..].iter().try_fold(chains[0], |all, &chain| block.whole(&mut self.step, Some(all), &[chain]))
        };
        carried.chunks(block.chains()).map(join).collect()
    }

    fn spill(&mut self, block: &Block) -> Result<()> {
        for (accumulator, value) in block.accumulators.iter().zip(self.join_chains(block)?) {
            let (memory, words) = self.spill_place(block, accumulator, value.lanes.into());
            for (word, part) in words.into_iter().zip(block.parts(&mut self.step, value)) {
                self.store(RESULTS, memory, word, part);
            }
        }
        Ok(())
    }

    /// One accumulator, whose lanes are the results of some that have the reduction in theirs.
    fn fold_lanes(&mut self, block: &Block, values: &[Vector]) -> Result<Vector> {
        let (function, mut results) = (block.combiner()?, vec![Vec::new(); block.part_count()]);
        // Several folds hide each other's waits, so they take the fewest operations instead.
        let chained = if values.len() == 1 && block.layer.running_type() == Elem::F32 { CHAINED_TERMS } else { 1 };
        for &value in values {
            for (results, part) in results.iter_mut().zip(block.parts(&mut self.step, value)) {
                results.push((self.step.reduce(function, part, chained), 0));
            }
        }
        let parts = results.iter().map(|results| self.step.assemble(results)).collect_vec();
        block.whole(&mut self.step, None, &parts)
    }

    fn finish(&mut self, block: &Block, mut partials: [Range<CellId>; 2], mut defines: Range<CellId>) -> Result<()> {
        let (layer, values, lanes) = (block.layer, self.join_chains(block)?, self.plan.graph.core.lanes);
        let groups = vectors_of(layer, block.schedule, &values, lanes).zip(vectors_of(
            layer,
            block.schedule,
            &block.accumulators,
            lanes,
        ));
        let (mut left, mut results) = (groups.len(), Vec::new());
        for (values, boxes) in groups {
            let mut value = if block.across.is_some() { self.fold_lanes(block, values)? } else { values[0] };
            for cells in partials.iter_mut().filter(|cells| !Range::is_empty(cells)) {
                let read = |cell| self.read_cells(TRANSFERS, [cell + self.first_cell], 0..value.lanes);
                let earlier: Vec<_> = cells.take(block.part_count()).map(read).try_collect()?;
                value = block.whole(&mut self.step, Some(value), &earlier)?;
            }
            left -= 1;
            match block.piece.ends {
                true => results.push(self.epilogue(block, value, boxes)?),
                false => results = block.parts(&mut self.step, value),
            }
            if block.piece.ends && is_packed(layer.elem) {
                if results.len() < vectors_per_cell(layer.elem) && left > 0 {
                    continue;
                }
                results = vec![self.step.pack(&results, layer.elem)];
            }
            results.drain(..).zip(&mut defines).for_each(|(value, cell)| self.define(cell + self.first_cell, value));
        }
        Ok(())
    }

    /// Runs the nest's `finish` on a vector of results.
    fn epilogue(&mut self, block: &Block, value: Vector, boxes: &[Ranges]) -> Result<Vector> {
        let layer = block.layer;
        let mut args = vec![layer.sum.map_or(value, |sum| self.step.narrow(value, sum.shift))];
        for (index, operand) in (layer.operands().len() - layer.extras().len()..).zip(layer.extras()) {
            let positions = boxes.iter().flat_map(|ranges| operand.position.over(ranges)).collect_vec();
            args.push(self.read_operand(block.number, index, &positions)?);
        }
        self.step.inline(&layer.op.regions[1], &args, value.lanes.into())
    }
}
