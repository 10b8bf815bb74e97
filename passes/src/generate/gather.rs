//! Reads operands: from aligned vectors in memory, whose lanes are then picked.

use gaia_dialects::fixed_point::{is_packed, pack};
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::ir::{Elem, Tensor};
use gaia_dialects::sched::Ranges;
use gaia_dialects::{Result, bail, error};
use itertools::Itertools;

use super::program::{Memory, Program, Role};
use super::step::{Operation, Vector};
use super::terms::{Form, Term, are_short};
use crate::plan::{ABSENT, CellId, Data};

/// A task reads lone elements if a cell has this many times as many.
const LONE_SHARE: usize = 4;

/// A word in memory, and the vector that it was stored in.
#[derive(Clone, Copy)]
struct Source {
    memory: usize,
    word: usize,
    vector: (usize, usize),
}

impl Program<'_> {
    /// The elements of an operand of a piece, for one or two vectors of points. Each is filled up to a whole one.
    pub fn read_term(&mut self, piece: usize, index: usize, positions: &[Vec<usize>]) -> Result<Term> {
        let (plan, kernel) = (self.plan, self.plan.work.pieces[piece].kernel);
        let operand = &plan.network.layers[plan.work.pieces[piece].layer].operands()[index];
        let filled = |half: usize| {
            let own = &positions[half % positions.len()];
            (0..GROUP_LANES).map(|lane| own[lane.min(own.len() - 1)]).collect_vec()
        };
        let form = match &operand.data {
            Data::Constant(_) if operand.elem != Elem::F32 && operand.splat.is_some() => Form::Number,
            Data::Constant(tensor) if are_short(operand.range) => {
                let role = Role::Table { piece, operand: index };
                Form::Samples(self.read_shorts(index, role, tensor, &[filled(0), filled(1)].concat())?, Elem::I16)
            }
            _ if is_packed(operand.elem) => return self.read_packed(kernel, index, operand, positions),
            _ => Form::Words([
                self.read_operand(piece, index, &filled(0))?,
                self.read_operand(piece, index, &filled(1))?,
            ]),
        };
        Ok(Term::new(form, operand.range))
    }

    /// Constants as samples of 16 bits.
    fn read_shorts(&mut self, owner: usize, role: Role, values: &Tensor, positions: &[usize]) -> Result<Vector> {
        let (memory, values) = (self.memory(role), values.ints()?);
        let Memory::Table { words, packed, .. } = &mut self.memories[memory] else { bail!("expected a table") };
        let (start, _) =
            *packed.entry(positions.iter().map(|&position| position as u32).collect()).or_insert_with(|| {
                words.extend(pack(&positions.iter().map(|&position| values[position]).collect_vec(), Elem::I16));
                (words.len() - GROUP_LANES, (words.len() - GROUP_LANES, GROUP_LANES))
            });
        Ok(self.load(owner, memory, start, GROUP_LANES))
    }

    /// The elements at `positions` in an operand of a piece, as words.
    pub fn read_operand(&mut self, piece: usize, index: usize, positions: &[usize]) -> Result<Vector> {
        let (plan, kernel) = (self.plan, self.plan.work.pieces[piece].kernel);
        let operand = &plan.network.layers[plan.work.pieces[piece].layer].operands()[index];
        if let Some(bits) = operand.splat {
            return Ok(self.step.constant(bits, operand.elem, positions.len()));
        }
        let sources: Vec<_> = match &operand.data {
            Data::Constant(tensor) => self.pack(Role::Table { piece, operand: index }, tensor, positions),
            _ if is_packed(operand.elem) => {
                let samples = self.read_packed(kernel, index, operand, &[positions.to_vec()])?;
                return Ok(self.step.one_vector(positions.len()).words(samples)[0]);
            }
            data => {
                let homes = positions.iter().filter_map(|&at| data.element(at)).map(|at| plan.work.home(kernel, at));
                homes
                    .filter(|home| home.0 != ABSENT)
                    .map(|(cell, lane)| self.source(cell + self.first_cell, lane))
                    .try_collect()?
            }
        };
        let is_lone = self.lone.get(&piece).is_some_and(|operands| operands.contains(&index));
        let mut lanes = match self.load_apart(index, &sources, is_lone) {
            Some(lanes) => lanes,
            None => self.gather(index, &sources),
        };
        if lanes.len() < positions.len() {
            let settled = |&at: &usize| match (operand.data.element(at), &operand.data) {
                (None, Data::Padded(_, value)) => Some(*value),
                (element, _) => plan.network.masks.value(element.filter(|&at| plan.work.home(kernel, at).0 == ABSENT)?),
            };
            for (lane, value) in
                positions.iter().map(settled).enumerate().filter_map(|(lane, value)| Some((lane, value?)))
            {
                let bits = if operand.elem == Elem::F32 { value.to_bits() } else { value as i32 as u32 };
                lanes.insert(lane, (self.step.constant(bits, operand.elem, 1), 0));
            }
        }
        Ok(self.step.assemble(&lanes))
    }

    /// The same words of some cells, end to end.
    pub fn read_cells(
        &mut self,
        owner: usize,
        cells: impl IntoIterator<Item = CellId>,
        lanes: std::ops::Range<u8>,
    ) -> Result<Vector> {
        let lanes = self.read_words(owner, cells.into_iter().cartesian_product(lanes))?;
        Ok(self.step.assemble(&lanes))
    }

    /// The vector and the lane that some words of cells are loaded into.
    pub fn read_words(&mut self, owner: usize, words: impl Iterator<Item = (CellId, u8)>) -> Result<Vec<(Vector, u8)>> {
        let sources: Vec<_> = words.map(|(cell, lane)| self.source(cell, lane)).try_collect()?;
        Ok(self.gather(owner, &sources))
    }

    /// The memory that a cell is in, and its first word there.
    pub fn address(&mut self, cell: CellId) -> Result<(usize, usize)> {
        if let Some(&found) = self.in_windows.get(&cell) {
            return Ok(found);
        }
        let place = self.scratch.place(cell).ok_or_else(|| error!("a kernel reads a value before it has it"))?;
        Ok((self.memory(Role::Cells(place.tensor)), place.word))
    }

    fn source(&mut self, cell: CellId, lane: u8) -> Result<Source> {
        let (memory, start) = self.address(cell)?;
        Ok(Source { memory, word: start + usize::from(lane), vector: (start, self.plan.cell(cell).lanes) })
    }

    /// Constants are laid out in the order in which they are first read, each vector or scalar once.
    fn pack(&mut self, role: Role, values: &Tensor, positions: &[usize]) -> Vec<Source> {
        let (memory, core) = (self.memory(role), self.plan.graph.core);
        let Memory::Table { words, packed, step, .. } = &mut self.memories[memory] else { return Vec::new() };
        let distinct = if positions.iter().all_equal() { &positions[..1] } else { positions };
        let key = distinct.iter().map(|&position| position as u32).collect();
        let (start, vector) = *packed.entry(key).or_insert_with(|| {
            // Scalars share a vector with others of the same step, whose lanes are then the same on every trip.
            let (in_step, first) = *step;
            if distinct.len() > 1 || in_step != Some(self.steps.len()) || words.len() == first + core.lanes {
                words.resize(words.len().next_multiple_of(core.alignment()), 0);
                *step = ((distinct.len() == 1).then_some(self.steps.len()), words.len());
            }
            let start = words.len();
            words.extend(distinct.iter().map(|&position| values.bits_at(position) as u32));
            (start, (step.1, if distinct.len() == 1 { core.lanes } else { distinct.len() }))
        });
        (0..positions.len()).map(|lane| Source { memory, word: start + lane % distinct.len(), vector }).collect()
    }

    /// Notes the operands of which a piece's first task reads so few elements that later ones read the same cells.
    pub fn find_lone_reads(&mut self, number: usize, ranges: &Ranges) {
        let (work, piece) = (&self.plan.work, &self.plan.work.pieces[number]);
        let layer = &self.plan.network.layers[piece.layer];
        let is_lone = |&operand: &usize| {
            let homes = layer.elements(operand, ranges).map(|element| work.home(piece.kernel, element));
            let homes = homes.filter(|home| home.0 != ABSENT).unique().collect_vec();
            let first = homes.first().map(|home| home.0);
            first.is_some_and(|cell| {
                homes.iter().filter(|home| home.0 == cell).count() * LONE_SHARE <= work.cell(cell).lanes
            })
        };
        let words = layer.operands().iter().positions(|operand| !operand.is_constant() && !is_packed(operand.elem));
        self.lone.insert(number, words.filter(is_lone).collect());
    }

    /// Loads evenly spaced words by their addresses: one from each of many cells, or one for all the lanes.
    fn load_apart(&mut self, owner: usize, sources: &[Source], is_lone: bool) -> Option<Vec<(Vector, u8)>> {
        let (first, lanes) = (sources.first()?, sources.len());
        let mut steps =
            sources.iter().tuple_windows().map(|(a, b)| b.word.checked_sub(a.word).filter(|_| a.memory == b.memory));
        let step = if lanes == 1 { 0 } else { steps.all_equal_value().ok()?? };
        if step == 0 && is_lone && self.by_words {
            return Some(vec![(self.load(owner, first.memory, first.word, 1), 0); lanes]);
        }
        (step >= self.plan.graph.core.lanes && lanes > LONE_SHARE).then(|| {
            self.memories[first.memory].reach(first.word + (lanes - 1) * step, 1);
            let at = self.step.word(owner, first.memory, first.word);
            let vector = self.step.pure(Operation::Load(at, step as u32), lanes);
            (0..vector.lanes).map(|lane| (vector, lane)).collect()
        })
    }

    /// Loads the vectors as they were stored, which lets a store be forwarded, unless fewer loads would do.
    fn gather(&mut self, owner: usize, sources: &[Source]) -> Vec<(Vector, u8)> {
        let core = self.plan.graph.core;
        let mut loads = sources.iter().map(|source| (source.memory, source.vector.0, source.vector.1)).collect_vec();
        loads.sort_unstable();
        loads.dedup();
        let aligned = loads.iter().all(|load| load.1.is_multiple_of(core.alignment()));
        if loads.len() > 1 || !aligned {
            let mut spans = Vec::<(usize, usize, usize)>::new();
            for (memory, word) in sources.iter().map(|source| (source.memory, source.word)).sorted() {
                if !spans.last().is_some_and(|span| span.0 == memory && word < span.1 + core.lanes) {
                    spans.push((memory, word - word % core.alignment(), core.lanes));
                }
            }
            if spans.len() < loads.len() || !aligned {
                loads = spans;
            }
        }
        let lane = |source: &Source| {
            let holds = |load: &&(usize, usize, usize)| {
                load.0 == source.memory && (load.1..load.1 + load.2).contains(&source.word)
            };
            let &(memory, start, lanes) = loads.iter().find(holds).unwrap_or(&loads[0]);
            (self.load(owner, memory, start, lanes), (source.word - start) as u8)
        };
        sources.iter().map(lane).collect()
    }

    pub fn load(&mut self, owner: usize, memory: usize, word: usize, lanes: usize) -> Vector {
        let lanes = self.memories[memory].reach(word, lanes);
        let at = self.step.word(owner, memory, word);
        self.step.pure(Operation::Load(at, 1), lanes)
    }

    /// Stores a vector in a slot of its own, whose other words it may spoil.
    pub fn store(&mut self, owner: usize, memory: usize, word: usize, value: Vector) {
        let slot = self.plan.graph.core.slot_words(value.lanes.into());
        self.memories[memory].reach(word, slot);
        let at = self.step.word(owner, memory, word);
        self.step.effect(Operation::Store { value, at, spare: slot as u8 - value.lanes }, 0);
    }
}
