//! The work of a box of one layer, with its operands in the cells that they most likely come in.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::kernel::PACKED_WORDS;
use gaia_dialects::sched::{Core, Ranges, Schedule};
use itertools::Itertools;

use super::wires::runs_of_input;
use super::{Cell, CellId, Piece, Work};
use crate::plan::{Element, Masks, Network, Node, samples_per_cell};

impl Work {
    pub(in crate::plan) fn excerpt(
        network: &Network,
        core: Core,
        index: usize,
        schedule: &Schedule,
        ranges: Ranges,
    ) -> Result<Self> {
        let (mut work, layer, masks) = (Self::empty(network, core), &network.layers[index], Masks::default());
        let variables = layer.operands().iter().positions(|operand| !operand.is_constant());
        let elements = variables.flat_map(|operand| layer.elements(operand, &ranges)).sorted_unstable().dedup();
        let mut last = None;
        for element in elements {
            let (cell, number, lane) = work.likely_home(network, element);
            work.cells.extend((last.replace((cell.tensor, number)) != Some((cell.tensor, number))).then_some(cell));
            work.homes[element as usize] = (work.cells.len() as CellId - 1, lane);
        }
        let demand = layer.demand(schedule, &ranges)?;
        let mut piece = Piece { layer: index, kernel: 0, ranges, starts: true, ends: true, tasks: Vec::new(), demand };
        work.add_tasks(&mut piece, network.inputs.len() + 2 * index, layer, schedule, &masks, [None; 2])?;
        work.add_needs(&mut piece, layer, &masks);
        work.pieces.push(piece);
        Ok(work)
    }

    /// An element's cell, the number of that in its tensor, and its lane, if a layer has its innermost axis in lanes.
    fn likely_home(&self, network: &Network, element: Element) -> (Cell, usize, u8) {
        let number = network.tensor_of(element);
        let ((first, shape), layer) = (network.tensor(number), number.checked_sub(network.inputs.len()));
        let tensor = layer.map_or(number, |layer| network.inputs.len() + 2 * layer);
        let (at, packs) = ((element - first) as usize, is_packed(self.elems[tensor]));
        let room = if packs { samples_per_cell(self.elems[tensor]) } else { self.core.lanes };
        let (row, run) = match layer.and(shape.iter().rfind(|&&size| size > 1)) {
            Some(&row) => (row, if row > self.core.lanes { room } else { self.core.lanes }),
            None if packs => (room, room),
            None => runs_of_input(shape, self.core.lanes),
        };
        let place = (at / row * row.div_ceil(run) + at % row / run) * run.max(self.core.lanes) + at % row % run;
        let lanes = if packs { PACKED_WORDS } else { run.min(row) };
        (Cell { lanes, origin: Node::Kernel(1), tensor, rank: element }, place / room, (place % room) as u8)
    }
}
