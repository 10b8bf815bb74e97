//! The steps of a task: start its accumulators, run the body on them, then spill them if it leaves them unfinished.

use gaia_dialects::Result;
use gaia_dialects::loops::summed_product;
use gaia_dialects::sched::Ranges;
use itertools::Itertools;

use super::block::Block;
use super::program::{Program, RESULTS, Role};
use super::step::{Operation, Vector};
use super::terms::{Form, Term};
use crate::plan::{Stage, Sum};

impl Program<'_> {
    pub fn add_task(&mut self, number: usize, task: usize) -> Result<()> {
        let (plan, piece) = (self.plan, &self.plan.work.pieces[number]);
        let (layer, task) = (&plan.network.layers[piece.layer], &piece.tasks[task]);
        let block = || Block::new(plan, number, &task.ranges);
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
                self.once(number, task, |program| match (&piece.demand, layer.sum, block()) {
                    (Some(_), ..) => program.vote(number),
                    (None, Some(sum), block) => program.update_sums(&block, sum),
                    (None, None, block) if block.is_paired => program.update_pairs(&block),
                    (None, None, block) => program.update(&block),
                })?;
                if spills { self.spill(&block()) } else { Ok(()) }
            }
        }
    }

    pub fn carry(&mut self, terms: Vec<Term>) {
        let mut vectors = Vec::new();
        let mut numbered = |vector: Vector| {
            vectors.push(vector);
            Vector { index: vectors.len() as u32 - 1, ..vector }
        };
        self.carried = terms.into_iter().map(|term| term.map(&mut numbered)).collect();
        self.step.template.carries = Some(vectors);
    }

    pub fn take_carried(&mut self) -> Vec<Term> {
        self.step.template.carries = Some(Vec::new());
        let mut taken = |vector: Vector| self.step.pure(Operation::Carried(vector.index), vector.lanes.into());
        std::mem::take(&mut self.carried).into_iter().map(|term| term.map(&mut taken)).collect()
    }

    /// The memory, and the word of each part.
    fn spill_place(&mut self, block: &Block, accumulator: &Ranges, lanes: usize) -> (usize, Vec<usize>) {
        let ((words, end), slot) =
            (self.spills.entry(block.number).or_default(), self.plan.graph.core.slot_words(lanes));
        let (result, size) =
            (block.positions(&block.layer.nest.result_position(), accumulator)[0], block.part_count() * slot);
        let word = *words.entry(result).or_insert_with(|| std::mem::replace(end, *end + size));
        (self.memory(Role::Spills(block.number)), (word..word + size).step_by(slot).collect())
    }

    fn open(&mut self, block: &Block, first: bool) -> Result<()> {
        let mut values = Vec::new();
        for unit in block.units(&block.accumulators) {
            let lanes = block.running_lanes(unit);
            let load = |(accumulator, &lanes)| {
                let (memory, words) = self.spill_place(block, accumulator, lanes);
                words.into_iter().map(|word| self.load(RESULTS, memory, word, lanes)).collect_vec()
            };
            values.push(if first {
                let start = self.start(block, unit, &lanes)?;
                let mut unit = block.lanewise(&mut self.step, &lanes);
                match block.layer.sum {
                    Some(sum) => Block::summed(unit.add_words(None, start, sum.shift, sum), sum),
                    None if block.is_paired => block.picked(&mut unit, start),
                    None => start,
                }
            } else {
                let parts = unit.iter().zip(&lanes).map(load).collect_vec();
                block.whole(&mut self.step, None, &parts)?
            });
            for _ in 1..block.chains() {
                values.push(Term::words([block.identity(&mut self.step, lanes[0])?; 2]));
            }
        }
        self.carry(values);
        Ok(())
    }

    fn start(&mut self, block: &Block, unit: &[Ranges], lanes: &[usize]) -> Result<Term> {
        let width = block.lanewise(&mut self.step, lanes).lanes;
        let Some(start) = block.layer.start().filter(|_| block.piece.starts) else {
            let identity = block.identity(&mut self.step, width)?;
            return Ok(match self.step.operation(identity) {
                Operation::Integer(number) if block.is_paired => Term::number(number.into()),
                _ => Term::words([identity; 2]),
            });
        };
        let index = block.layer.inputs().len();
        let positions = unit.iter().map(|accumulator| block.positions(&start.position, accumulator)).collect_vec();
        if block.is_paired && block.across.is_none() {
            return self.read_term(block.number, index, &positions);
        }
        let mut vectors = Vec::new();
        for positions in &positions {
            let mut value = self.read_operand(block.number, index, positions)?;
            if block.across.is_some() {
                let identity = block.identity(&mut self.step, 1)?;
                value = self.step.shuffle(value, Some(identity), (0..width as u8).map(|lane| lane.min(1)));
            }
            vectors.push(value);
        }
        Ok(Term::words([vectors[0], vectors[vectors.len() - 1]]))
    }

    fn read_inputs(&mut self, block: &Block, points: &Ranges) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for (index, x) in block.layer.inputs().iter().enumerate() {
            let words = self.read_operand(block.number, index, &block.positions(&x.position, points))?;
            terms.push(Term::new(Form::Words([words; 2]), x.range));
        }
        Ok(terms)
    }

    fn update(&mut self, block: &Block) -> Result<()> {
        let mut values: Vec<_> = self.take_carried().into_iter().map(|term| term.vector().map(Some)).try_collect()?;
        let (chains, mut steps_taken) = (block.chains(), vec![0; block.accumulators.len()]);
        values.resize(block.accumulators.len() * chains, None);
        for (accumulator, points) in block.points()? {
            let (chain, lanes) = (accumulator * chains + steps_taken[accumulator] % chains, block.lanes(&points));
            steps_taken[accumulator] += 1;
            let (mut args, old) = (self.read_inputs(block, &points)?, values[chain]);
            args.extend(old.map(|old| Term::words([self.step.shuffle(old, None, 0..lanes as u8); 2])));
            let mut vector = self.step.one_vector(lanes);
            let mut new = vector.inline(&block.layer.op.regions[0], &args).map(|new| vector.words(new)[0])?;
            // The last steps of a reduction may not fill the lanes. The other lanes keep their values.
            if let Some(old) = old.filter(|old| old.lanes > new.lanes) {
                let kept = (0..old.lanes).map(|lane| if lane < new.lanes { lane } else { new.lanes + lane });
                new = self.step.shuffle(new, Some(old), kept);
            }
            values[chain] = Some(new);
        }
        self.carry(values.into_iter().flatten().map(|value| Term::words([value; 2])).collect());
        Ok(())
    }

    fn update_pairs(&mut self, block: &Block) -> Result<()> {
        let (mut values, mut points) = (self.take_carried(), vec![Vec::new(); block.accumulators.len()]);
        block.points()?.into_iter().for_each(|(accumulator, own)| points[accumulator].push(own));
        for (turn, (at, pair)) in (0..points[0].len()).cartesian_product(block.units(&points).enumerate()) {
            let mut args = Vec::new();
            for (index, x) in block.layer.inputs().iter().enumerate() {
                let positions = pair.iter().map(|own| block.positions(&x.position, &own[turn])).collect_vec();
                args.push(self.read_term(block.number, index, &positions)?);
            }
            args.extend(values.get(at));
            let mut pair = self.step.whole_vectors(pair.len());
            let new = pair.inline(&block.layer.op.regions[0], &args)?;
            match values.get_mut(at) {
                Some(value) => *value = block.picked(&mut pair, new),
                None => values.push(new),
            }
        }
        self.carry(values);
        Ok(())
    }

    fn update_sums(&mut self, block: &Block, sum: Sum) -> Result<()> {
        let mut sums: Vec<_> = self.take_carried().into_iter().map(Term::vector).try_collect()?;
        let (work, body) = (&self.plan.work, &block.layer.op.regions[0]);
        let dots = work.dots(block.piece.kernel, block.layer, block.schedule, block.ranges, &block.accumulators);
        self.add_dots(block.number, &mut sums, &dots)?;
        if let Some(product) = summed_product(body)?.filter(|_| dots.is_empty()) {
            for (accumulator, points) in block.points()? {
                let (sum, lanes) = (&mut sums[accumulator], block.lanes(&points));
                let (args, zero) = (self.read_inputs(block, &points)?, self.step.integer(0, 1));
                let mut vector = self.step.one_vector(lanes);
                let values = vector.values_of(body, &args)?;
                let factors = [0, 1].map(|at| vector.words(values[&product.operands[at]])[0]);
                // Lanes that the last steps leave idle add 0.
                let filled = || (0..sum.lanes).map(|lane| lane.min(lanes as u8));
                let [a, b] = factors.map(|factor| self.step.shuffle(factor, Some(zero), filled()));
                *sum = self.step.mac(*sum, a, b);
            }
        }
        self.carry(sums.into_iter().map(|vector| Block::summed(vector, sum)).collect());
        Ok(())
    }

    /// One term for each accumulator, or for each pair.
    pub fn join_chains(&mut self, block: &Block) -> Result<Vec<Term>> {
        let carried = self.take_carried();
        let join = |chains: &[Term]| {
            let mut add = |all, chain: &Term| block.whole(&mut self.step, Some(all), &[vec![chain.vector()?]]);
            chains[1..].iter().try_fold(chains[0], &mut add)
        };
        carried.chunks(block.chains()).map(join).collect()
    }

    fn spill(&mut self, block: &Block) -> Result<()> {
        for (unit, value) in block.units(&block.accumulators).zip(self.join_chains(block)?) {
            for (accumulator, parts) in
                unit.iter().zip(block.parts(&mut self.step, value, &block.running_lanes(unit))?)
            {
                let (memory, words) = self.spill_place(block, accumulator, parts[0].lanes.into());
                words.into_iter().zip(parts).for_each(|(word, part)| self.store(RESULTS, memory, word, part));
            }
        }
        Ok(())
    }
}
