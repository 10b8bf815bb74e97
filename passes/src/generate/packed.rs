//! The steps that read packed samples: dot products for a sum, for other readers' lanes, and for a port.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::pack;
use gaia_dialects::ir::Elem;
use gaia_dialects::ir::machine::GROUP_LANES;
use gaia_dialects::kernel::{PACKED_WORDS, Taps};
use itertools::Itertools;

use super::program::{Memory, Program, Role, TRANSFERS};
use super::step::{Operation, Vector};
use crate::plan::{CellId, Data, Dot, Factor, NO_WEIGHT, Operand, gather, samples_per_cell};

/// Who multiplies by what.
#[derive(Clone, Copy)]
struct Reader<'a> {
    /// The owner of the base addresses.
    owner: usize,
    first_cell: CellId,
    /// The piece whose weights they are. Matrices that only gather belong to none.
    piece: Option<usize>,
    weights: &'a [i64],
}

impl Program<'_> {
    /// Adds the dot products of each accumulator. They take turns, so that those with one matrix share its loads.
    pub fn add_dots(&mut self, piece: usize, sums: &mut [Vector], dots: &[Vec<Dot>]) -> Result<()> {
        let layer = &self.plan.network.layers[self.plan.work.pieces[piece].layer];
        let Some((owner, factor)) = layer.sum.and_then(|sum| sum.packed) else { return Ok(()) };
        let weights = match &factor {
            Factor::Operand(index) if let Data::Constant(tensor) = &layer.operands()[*index].data => tensor.ints()?,
            Factor::Number(number) => std::slice::from_ref(number),
            _ => &[],
        };
        let reader = Reader { owner, first_cell: self.first_cell, piece: Some(piece), weights };
        for turn in 0..dots.iter().map(Vec::len).max().unwrap_or(0) {
            for (sum, dot) in sums.iter_mut().zip(dots).filter_map(|(sum, dots)| Some((sum, dots.get(turn)?))) {
                *sum = self.dot(*sum, dot, reader)?;
            }
        }
        Ok(())
    }

    fn dot(&mut self, sum: Vector, dot: &Dot, reader: Reader) -> Result<Vector> {
        let cells = std::iter::once(dot.cells.0).chain(dot.cells.1).map(|cell| cell + reader.first_cell);
        let samples = self.read_cells(reader.owner, cells, 0..PACKED_WORDS as u8)?;
        let (elem, mut weights) = (dot.taps.samples, [None; _]);
        let (vectors, half_words) = (Taps::weight_vectors(elem), Taps::weight_vectors(elem) * GROUP_LANES / 2);
        let count = self.matrices.entry((reader.piece, elem)).or_default().len();
        let number = *self.matrices.entry((reader.piece, elem)).or_default().entry(dot.matrix).or_insert(count);
        let halves = [0, 1].map(|half| self.memory(Role::Matrices { piece: reader.piece, elem, half }));
        if number == count {
            let value = |&position: &u32| if position == NO_WEIGHT { 0 } else { reader.weights[position as usize] };
            let matrix = dot.matrix[..Taps::columns(elem) * GROUP_LANES].iter().map(value).collect_vec();
            for (at, word) in pack(&matrix, Taps::weight_type(elem)).enumerate() {
                if let Memory::Table { words, .. } = &mut self.memories[halves[at / GROUP_LANES % 2]] {
                    words.push(word);
                }
            }
        }
        for (at, vector) in weights.iter_mut().take(vectors).enumerate() {
            *vector =
                Some(self.load(reader.owner, halves[at % 2], number * half_words + at / 2 * GROUP_LANES, GROUP_LANES));
        }
        Ok(self.step.effect(Operation::Dot { sum, samples, weights, taps: dot.taps }, sum.lanes.into()))
    }

    /// Samples in lanes, each added to its lane of `start`.
    fn gather_samples(&mut self, (owner, first_cell): (usize, CellId), start: Vector, dots: &[Dot]) -> Result<Vector> {
        let (reader, start) =
            (Reader { owner, first_cell, piece: None, weights: &[1] }, self.step.widen(start, 0, Elem::I48));
        let sum = dots.iter().try_fold(start, |sum, dot| self.dot(sum, dot, reader))?;
        Ok(self.step.narrow(sum, 0))
    }

    /// The elements at `positions` in a packed operand, as words.
    pub fn read_packed(
        &mut self,
        kernel: usize,
        owner: usize,
        operand: &Operand,
        positions: &[usize],
    ) -> Result<Vector> {
        let (work, lanes) = (&self.plan.work, positions.len());
        let homes = positions.iter().map(|&at| Some(work.home(kernel, operand.data.element(at)?))).collect_vec();
        let mut start = self.step.integer(0, lanes);
        if let Data::Padded(_, value) = operand.data
            && value != 0.0
            && homes.contains(&None)
        {
            let border = self.step.integer(value as i32, 1);
            start = self.step.shuffle(start, Some(border), homes.iter().map(|home| home.map_or(lanes as u8, |_| 0)));
        }
        self.gather_samples((owner, self.first_cell), start, &gather(homes.into_iter(), operand.elem))
    }

    /// Some samples packed anew, with zeros after them.
    pub fn repack(&mut self, homes: &[(CellId, u8)]) -> Result<Vector> {
        let (elem, mut halves) = (self.plan.elem(homes[0].0), Vec::new());
        for first in (0..samples_per_cell(elem)).step_by(GROUP_LANES) {
            let dots = gather(homes.iter().copied().skip(first).take(GROUP_LANES).map(Some), elem);
            let zeros = self.step.integer(0, GROUP_LANES);
            let sum = self.gather_samples((TRANSFERS, 0), zeros, &dots)?;
            halves.push(sum);
        }
        Ok(self.step.pack(&halves, elem))
    }
}
