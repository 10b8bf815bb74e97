//! The last step of a block of results: joins what other pieces have summed, runs the nest's `finish`, and makes cells.

use std::ops::Range;

use gaia_dialects::Result;
use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::ir::Elem;
use gaia_dialects::kernel::PACKED_WORDS;
use gaia_dialects::sched::Ranges;
use itertools::Itertools;

use super::block::Block;
use super::program::{Program, RESULTS, Role, TRANSFERS};
use super::step::{Operation, Vector};
use super::terms::{Form, Term};
use crate::kernel::CHAINED_TERMS;
use crate::plan::{CellId, vectors_of, vectors_per_cell};

/// The boxes of the results in one vector, and how many those are.
type Results<'a> = (&'a [Ranges], usize);

impl Program<'_> {
    /// Accumulators whose lanes are the results of some that have the reduction in theirs.
    fn fold_lanes(&mut self, block: &Block, values: Vec<Term>) -> Result<Vec<Term>> {
        let (function, mut each) = (block.combiner()?, Vec::new());
        for (unit, value) in block.units(&block.accumulators).zip(values) {
            each.extend(block.parts(&mut self.step, value, &block.running_lanes(unit))?);
        }
        let mut vectors = Vec::new();
        for group in each.chunks(self.plan.graph.core.lanes) {
            // Several folds hide each other's waits, so they take the fewest operations instead.
            let chained = if group.len() == 1 && block.layer.running_type() == Elem::F32 { CHAINED_TERMS } else { 1 };
            let fold = |at: usize| {
                let results =
                    group.iter().map(|parts| (self.step.reduce(function, parts[at], chained), 0)).collect_vec();
                self.step.assemble(&results)
            };
            vectors.push((0..block.part_count()).map(fold).collect_vec());
        }
        block.units(&vectors).map(|parts| block.whole(&mut self.step, None, parts)).collect()
    }

    pub fn finish(
        &mut self,
        block: &Block,
        mut partials: [Range<CellId>; 2],
        mut defines: Range<CellId>,
    ) -> Result<()> {
        let (layer, mut values) = (block.layer, self.join_chains(block)?);
        if block.across.is_some() {
            values = self.fold_lanes(block, values)?;
        }
        let vectors = vectors_of(layer, block.schedule, &block.accumulators, self.plan.graph.core.lanes);
        let vectors =
            vectors.map(|boxes| (boxes, block.across.map_or(block.lanes(&boxes[0]), |_| boxes.len()))).collect_vec();
        let has_integers = layer.elem != Elem::F32 || layer.running_type() != Elem::F32;
        let (mut done, mut waiting) = (0, None);
        for (unit, mut value) in block.units(&vectors).zip(values) {
            let lanes = unit.iter().map(|vector| vector.1).collect_vec();
            for cells in partials.iter_mut().filter(|cells| !Range::is_empty(cells)) {
                let read = |&lanes: &usize| {
                    let read = |cell| self.read_cells(TRANSFERS, [cell + self.first_cell], 0..lanes as u8);
                    cells.take(block.part_count()).map(read).collect::<Result<Vec<_>>>()
                };
                let earlier: Vec<_> = lanes.iter().map(read).try_collect()?;
                value = block.whole(&mut self.step, Some(value), &earlier)?;
            }
            done += unit.len();
            let cells = if !block.piece.ends {
                block.parts(&mut self.step, value, &lanes)?.concat()
            } else if block.is_paired {
                self.epilogue(block, value, unit)?
            } else if has_integers {
                // Integers are finished in pairs, whatever they were summed as.
                let [words, _] = self.step.one_vector(lanes[0]).whole_words(value);
                let first = waiting.take();
                if first.is_none() && done < vectors.len() {
                    waiting = Some((words, value.bounds));
                    continue;
                }
                let (low, [least, most]) = first.unwrap_or((words, value.bounds));
                let pair =
                    Term::new(Form::Words([low, words]), [least.min(value.bounds[0]), most.max(value.bounds[1])]);
                self.epilogue(block, pair, &vectors[done - 1 - usize::from(first.is_some())..done])?
            } else if layer.lasts {
                vec![self.carry_state(block, value.vector()?, unit[0])]
            } else {
                self.float_epilogue(block, value, unit[0])?
            };
            cells.into_iter().zip(&mut defines).for_each(|(value, cell)| self.define(cell + self.first_cell, value));
        }
        Ok(())
    }

    /// Fetches a vector of a state's old value, or puts away one of the new.
    fn carry_state(&mut self, block: &Block, value: Vector, (boxes, lanes): Results) -> Vector {
        let pieces =
            self.plan.work.pieces.iter().filter(|it| (it.layer, it.kernel) == (block.piece.layer, block.piece.kernel));
        let first = pieces.map(|piece| piece.ranges[1].start).min().unwrap_or(0);
        let (memory, word) = (self.memory(Role::State(block.layer.buffer)), boxes[0][1].start - first);
        if block.layer.buffer != block.piece.layer {
            return self.load(RESULTS, memory, word, lanes);
        }
        self.memories[memory].reach(word, lanes);
        let at = self.step.word(RESULTS, memory, word);
        self.step.effect(Operation::Store { value, at, spare: 0 }, 0);
        value
    }

    fn float_epilogue(&mut self, block: &Block, value: Term, (boxes, lanes): Results) -> Result<Vec<Vector>> {
        let (layer, mut args) = (block.layer, vec![value]);
        for (index, operand) in (layer.operands().len() - layer.extras().len()..).zip(layer.extras()) {
            let positions = boxes.iter().flat_map(|ranges| operand.position.over(ranges)).collect_vec();
            args.push(Term::words([self.read_operand(block.number, index, &positions)?; 2]));
        }
        Ok(vec![self.step.one_vector(lanes).inline(&layer.op.regions[1], &args)?.vector()?])
    }

    /// Runs the nest's `finish` on one or two vectors of results, and gives their cells.
    fn epilogue(&mut self, block: &Block, value: Term, vectors: &[Results]) -> Result<Vec<Vector>> {
        let (layer, mut args) = (block.layer, vec![value]);
        for (index, operand) in (layer.operands().len() - layer.extras().len()..).zip(layer.extras()) {
            let positions =
                |vector: &Results| vector.0.iter().flat_map(|ranges| operand.position.over(ranges)).collect();
            args.push(self.read_term(block.number, index, &vectors.iter().map(positions).collect_vec())?);
        }
        let mut pair = self.step.whole_vectors(vectors.len());
        let result = pair.inline(&layer.op.regions[1], &args)?;
        if !is_packed(layer.elem) {
            let own = pair.words(result).into_iter().zip(vectors);
            return Ok(own.map(|(words, vector)| self.step.shuffle(words, None, 0..vector.1 as u8)).collect());
        }
        let (samples, words) = (pair.pack(result, layer.elem), PACKED_WORDS as u8);
        let cells = 0..vectors.len().div_ceil(vectors_per_cell(layer.elem)) as u8;
        Ok(cells.map(|cell| self.step.shuffle(samples, None, cell * words..(cell + 1) * words)).collect())
    }
}
