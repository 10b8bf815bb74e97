//! The steps that read packed samples: dot products for a sum, for other readers' lanes, and for a port.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::{pack, per_word, saturate};
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::{GROUP_LANES, MAX_LANES};
use gaia_dialects::kernel::{PACKED_WORDS, Taps};
use itertools::Itertools;

use super::program::{Memory, Program, Role, TRANSFERS};
use super::step::{Operation, Vector};
use super::terms::{Form, Term, bounds_of};
use crate::plan::{CellId, Data, Dot, Factor, Home, Matrix, NO_WEIGHT, Operand};

/// A multiplication finds its samples in one of so many registers.
const KEPT_SAMPLES: usize = 2;

/// What a lane wants.
#[derive(Clone, Copy, PartialEq)]
enum Sample {
    At(Home),
    Number(i64),
    Any,
}

#[derive(Clone, Copy)]
enum Weights<'a> {
    /// With the piece whose they are. Matrices that only gather belong to none.
    Constant(&'a [i64], Option<usize>),
    /// An operand's number, and a kernel that has it.
    Operand(usize, &'a Operand, usize),
}

/// Who reads samples, and what they are multiplied by.
struct Reader<'a> {
    /// The owner of the base addresses.
    owner: usize,
    first_cell: CellId,
    weights: Weights<'a>,
    /// The cells that it has read last.
    recent: Vec<((CellId, Option<CellId>), Vector)>,
}

impl Program<'_> {
    /// Adds the dot products of each pair of accumulators. They take turns, so that those with one matrix share its loads.
    pub fn add_dots(&mut self, piece: usize, sums: &mut [Vector], dots: &[Vec<Dot>]) -> Result<()> {
        let (plan, own) = (self.plan, &self.plan.work.pieces[piece]);
        let layer = &plan.network.layers[own.layer];
        let Some((owner, factor)) = layer.sum.and_then(|sum| sum.packed) else { return Ok(()) };
        let weights = match &factor {
            Factor::Operand(index) => match &layer.operands()[*index] {
                Operand { data: Data::Constant(tensor), .. } => Weights::Constant(tensor.ints()?, Some(piece)),
                operand => Weights::Operand(*index, operand, own.kernel),
            },
            Factor::Number(number) => Weights::Constant(std::slice::from_ref(number), Some(piece)),
            Factor::Computed => return Ok(()),
        };
        let mut reader = Reader { owner, first_cell: self.first_cell, weights, recent: Vec::new() };
        // Two small matrices fit the registers together, so a turn can use its samples twice.
        let is_small = |dot: &Dot| dot.matrix.len() < Taps::products(dot.taps.samples);
        let turns =
            |dots| <[Dot]>::chunk_by(dots, |a, b| a.cells == b.cells && is_small(a)).flat_map(|run| run.chunks(2));
        let turns = dots.iter().map(|dots| turns(dots).collect_vec()).collect_vec();
        for turn in 0..turns.iter().map(Vec::len).max().unwrap_or(0) {
            for (sum, turns) in sums.iter_mut().zip(&turns) {
                for dot in turns.get(turn).copied().unwrap_or_default() {
                    *sum = self.dot(*sum, dot, &mut reader)?;
                }
            }
        }
        Ok(())
    }

    fn dot(&mut self, sum: Vector, dot: &Dot, reader: &mut Reader) -> Result<Vector> {
        let samples = match reader.recent.iter().position(|recent| recent.0 == dot.cells) {
            Some(at) => reader.recent.remove(at).1,
            None => {
                // Older samples are loaded again, which is cheaper than to keep them.
                let cells = std::iter::once(dot.cells.0).chain(dot.cells.1).map(|cell| cell + reader.first_cell);
                let known = self.step.set_aside(Default::default());
                let samples = self.read_cells(reader.owner, cells, 0..PACKED_WORDS as u8);
                self.step.set_aside(known);
                samples?
            }
        };
        reader.recent.push((dot.cells, samples));
        reader.recent.drain(..reader.recent.len().saturating_sub(KEPT_SAMPLES));
        let (elem, mut weights) = (Taps::weight_type(dot.taps.samples), [None; _]);
        for (at, vector) in dot.matrix.chunks(GROUP_LANES * per_word(elem)).enumerate() {
            weights[at] = Some(match reader.weights {
                Weights::Constant(values, piece) => {
                    self.load_weights(reader.owner, (values, piece), &dot.matrix, at, elem)
                }
                Weights::Operand(owner, operand, kernel) => self.read_weights(kernel, owner, operand, vector)?,
            });
        }
        Ok(self.step.effect(Operation::Dot { sum, samples, weights, taps: dot.taps }, MAX_LANES))
    }

    /// A vector of a constant matrix. Its vectors lie in two tables in turn.
    fn load_weights(
        &mut self,
        owner: usize,
        (values, piece): (&[i64], Option<usize>),
        matrix: &Matrix,
        vector: usize,
        elem: Elem,
    ) -> Vector {
        let halves = [0, 1].map(|half| self.memory(Role::Matrices { piece, elem, half }));
        let known = self.matrices.entry((piece, elem)).or_default();
        let starts = known.get(matrix).copied().unwrap_or_else(|| {
            let starts = halves.map(|half| self.memories[half].words());
            let value = |&at: &u32| values.get(at as usize).filter(|_| at != NO_WEIGHT);
            for (at, word) in
                pack(&matrix.iter().map(|at| value(at).map_or(0, |&weight| weight)).collect_vec(), elem).enumerate()
            {
                if let Memory::Table { words, .. } = &mut self.memories[halves[at / GROUP_LANES % 2]] {
                    words.push(word);
                }
            }
            known.insert(matrix.clone(), starts);
            starts
        });
        self.load(owner, halves[vector % 2], starts[vector % 2] + vector / 2 * GROUP_LANES, GROUP_LANES)
    }

    /// A vector of a matrix whose weights are computed.
    fn read_weights(&mut self, kernel: usize, owner: usize, operand: &Operand, positions: &[u32]) -> Result<Vector> {
        let wanted =
            |&at: &u32| if at == NO_WEIGHT { Sample::Number(0) } else { self.sample(kernel, operand, at as usize) };
        let (wanted, reader) = (positions.iter().map(wanted).collect_vec(), (owner, self.first_cell));
        if let Some(words) = self.read_whole_words(reader, &wanted, operand.elem)? {
            return Ok(words);
        }
        let mut lanes = Vec::new();
        for wanted in wanted.chunks(MAX_LANES) {
            let samples = self.read_samples(reader, wanted, operand.elem)?;
            let words = self.step.whole_vectors(2).pack(samples, operand.elem);
            lanes.extend((0..words.lanes).map(|lane| (words, lane)));
        }
        Ok(self.step.assemble(&lanes))
    }

    fn sample(&self, kernel: usize, operand: &Operand, position: usize) -> Sample {
        match (operand.data.element(position), &operand.data) {
            (Some(element), _) => Sample::At(self.plan.work.home(kernel, element)),
            (None, Data::Padded(_, value)) => Sample::Number(saturate(*value as i64, operand.elem)),
            (None, _) => Sample::Any,
        }
    }

    /// The elements at one or two vectors of positions in a packed operand.
    pub fn read_packed(
        &mut self,
        kernel: usize,
        owner: usize,
        operand: &Operand,
        positions: &[Vec<usize>],
    ) -> Result<Term> {
        let vector = |own: &Vec<usize>| {
            own.iter().map(|&at| self.sample(kernel, operand, at)).pad_using(GROUP_LANES, |_| Sample::Any).collect_vec()
        };
        let wanted = positions.iter().flat_map(vector).collect_vec();
        self.read_samples((owner, self.first_cell), &wanted, operand.elem)
    }

    /// The samples, if no word of them has to be taken apart.
    fn read_whole_words(&mut self, reader: (usize, CellId), wanted: &[Sample], elem: Elem) -> Result<Option<Vector>> {
        let (count, mut words) = (per_word(elem), Vec::<Sample>::new());
        for samples in wanted.chunks(count) {
            let word = |(at, sample): (usize, &Sample)| match *sample {
                Sample::At((cell, lane)) => {
                    Some((usize::from(lane) % count == at).then_some(Sample::At((cell, lane / count as u8))))
                }
                Sample::Number(number) => {
                    Some(pack(&vec![number; count], elem).next().map(|word| Sample::Number(word.into())))
                }
                Sample::Any => None,
            };
            words.push(match (samples.iter().enumerate().filter_map(word).all_equal_value(), words.last()) {
                (Ok(Some(word)), _) => word,
                // What follows in the cell costs nothing.
                (Err(None), Some(&Sample::At((cell, word)))) => Sample::At((cell, (word + 1) % PACKED_WORDS as u8)),
                (Err(None), _) => Sample::Number(0),
                _ => return Ok(None),
            });
        }
        let home =
            |word: &Sample| if let Sample::At((cell, word)) = *word { Some((cell + reader.1, word)) } else { None };
        let mut lanes = self.read_words(reader.0, words.iter().filter_map(home))?;
        for (at, word) in words.iter().enumerate() {
            if let Sample::Number(bits) = *word {
                lanes.insert(at, (self.step.integer(bits as i32, 1), 0));
            }
        }
        Ok(Some(self.step.assemble(&lanes)))
    }

    /// Up to 16 samples.
    fn read_samples(&mut self, (owner, first_cell): (usize, CellId), wanted: &[Sample], elem: Elem) -> Result<Term> {
        let all = wanted.iter().copied().pad_using(MAX_LANES, |_| Sample::Any).collect_vec();
        if let Some(words) = self.read_whole_words((owner, first_cell), &all, elem)? {
            return Ok(Term::new(Form::Samples(words, elem), bounds_of(elem)));
        }
        let numbers =
            all.iter().map(|sample| if let Sample::Number(number) = sample { *number } else { 0 }).collect_vec();
        let words = pack(&numbers, Elem::I16).map(|word| (self.step.integer(word as i32, 1), 0)).collect_vec();
        let start = Term::new(Form::Samples(self.step.assemble(&words), Elem::I16), bounds_of(elem));
        let start = self.step.whole_vectors(2).widen(start, 0);
        let homes =
            wanted.iter().map(|sample| if let Sample::At(home) = sample { Some(*home) } else { None }).collect_vec();
        let mut reader = Reader { owner, first_cell, weights: Weights::Constant(&[1], None), recent: Vec::new() };
        let dots = self.plan.work.gather(&homes, elem);
        let sum = dots.iter().try_fold(start, |sum, dot| self.dot(sum, dot, &mut reader))?;
        Ok(Term::new(Form::Sum(sum, 0), bounds_of(elem)))
    }

    /// Some samples packed anew into a cell, with zeros after them.
    pub fn repack(&mut self, homes: &[Home]) -> Result<Vector> {
        let elem = self.plan.elem(homes[0].0);
        let wanted =
            homes.iter().copied().map(Sample::At).pad_using(PACKED_WORDS * per_word(elem), |_| Sample::Number(0));
        let samples = self.read_samples((TRANSFERS, 0), &wanted.collect_vec(), elem)?;
        let words = self.step.whole_vectors(2).pack(samples, elem);
        Ok(self.step.shuffle(words, None, 0..PACKED_WORDS as u8))
    }
}
