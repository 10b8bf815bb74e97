//! Cuts the model's inputs and outputs into ports, and lays out what travels on each.

use std::ops::Range;

use gaia_dialects::fixed_point::{Format, is_packed, per_word};
use gaia_dialects::kernel::{PACKED_WORDS, Port};
use gaia_dialects::sched::GraphSchedule;
use itertools::Itertools;

use super::{Cell, CellId, Run, Wire, Work};
use crate::plan::{Element, Network, Node, samples_per_cell};

fn ports(
    count: usize,
    slice: Option<&usize>,
    beat: usize,
    format: Option<Format>,
) -> impl Iterator<Item = Port> + use<> {
    let slice = slice.map_or(count, |&slice| slice);
    (0..count).step_by(slice).map(move |offset| {
        let count = slice.min(count - offset);
        let port = Port::new(offset, count, format);
        let beat = if is_packed(port.elem()) { beat.next_multiple_of(PACKED_WORDS) } else { beat };
        Port { wire: port.wire.next_multiple_of(beat), ..port }
    })
}

/// The elements of a row of an input, and the most that a cell takes. Cells hold whole pixels and end where rows do, so
/// that all look alike in memory and one loop serves them.
pub(super) fn runs_of_input(shape: &[usize], lanes: usize) -> (usize, usize) {
    let row = shape.iter().rev().fold(1, |row, size| if row < lanes { row * size } else { row });
    let pixel = shape.iter().rfind(|&&size| size > 1).map_or(1, |&size| size.min(lanes));
    (row, lanes / pixel * pixel)
}

impl Work {
    /// A run of an output port, counted on through the replicas.
    pub fn run(&self, output: usize, number: usize) -> Run {
        let runs = &self.outputs[output].contents;
        let (cell, lanes) = runs[number % runs.len()].clone();
        (cell + (number / runs.len() * self.cells.len()) as CellId, lanes)
    }

    /// The runs of an output port, from this one, that go out together.
    pub fn transfer(&self, output: usize, first: usize) -> Range<usize> {
        let Wire { port, contents, .. } = &self.outputs[output];
        let mut room = if is_packed(port.elem()) { samples_per_cell(port.elem()) } else { 1 };
        let mut end = first;
        while room > 0 && (end == first || !end.is_multiple_of(contents.len())) {
            (room, end) = (room.saturating_sub(contents[end % contents.len()].1.len()), end + 1);
        }
        first..end
    }

    pub(super) fn add_inputs(&mut self, network: &Network, graph: &GraphSchedule) {
        for (tensor, &(first, shape)) in network.inputs.iter().enumerate() {
            for port in
                ports(shape.iter().product(), graph.input_slices.get(tensor), graph.beat, network.formats[tensor])
            {
                self.add_input(tensor, first, shape, port, network.is_recurrent());
            }
        }
    }

    pub(super) fn add_outputs(&mut self, network: &Network, graph: &GraphSchedule) {
        let formats = &network.formats[network.inputs.len()..];
        for (tensor, elements) in network.outputs.iter().enumerate() {
            for port in ports(elements.len(), graph.output_slices.get(tensor), graph.beat, formats[tensor]) {
                let homes = elements[port.offset..][..port.count].iter().map(|&element| self.homes[element as usize]);
                // A run of packed samples ends where their transfer does.
                let transfers =
                    homes.chunks(if is_packed(port.elem()) { samples_per_cell(port.elem()) } else { port.count });
                let runs = transfers.into_iter().flat_map(|homes| {
                    homes.map(|(cell, lane)| (cell, lane..lane + 1)).coalesce(|a, b| {
                        if a.0 == b.0 && a.1.end == b.1.start { Ok((a.0, a.1.start..b.1.end)) } else { Err((a, b)) }
                    })
                });
                self.outputs.push(Wire { tensor, port, contents: runs.collect() });
            }
        }
    }

    fn add_cell(&mut self, origin: Node, tensor: usize, lanes: usize, elements: Range<Element>) {
        let (id, rank) = (self.cells.len() as CellId, elements.start);
        elements.zip(0..).for_each(|(element, lane)| self.homes[element as usize] = (id, lane));
        self.cells.push(Cell { lanes, origin, tensor, rank });
    }

    /// With `by_steps`, cells hold one innermost row at most, so that all the steps of a recurrence look alike too.
    fn add_input(&mut self, tensor: usize, first: Element, shape: &[usize], port: Port, by_steps: bool) {
        let (origin, cells) = (Node::Input(self.inputs.len()), self.cells.len() as CellId);
        let (row, run) = runs_of_input(shape, self.core.lanes);
        let row = shape.last().copied().filter(|_| by_steps).unwrap_or(row);
        let (mut at, end) = (port.offset, port.offset + port.count);
        while at < end {
            let words = match is_packed(port.elem()) {
                true => PACKED_WORDS,
                false => run.min(end - at).min(row - at % row),
            };
            let count = (words * per_word(port.elem())).min(end - at);
            self.add_cell(origin, tensor, words, first + at as Element..first + (at + count) as Element);
            at += count;
        }
        for at in (port.filled_words()..port.wire).step_by(self.core.lanes) {
            self.add_cell(origin, tensor, self.core.lanes.min(port.wire - at), 0..0);
        }
        self.inputs.push(Wire { tensor, port, contents: cells..self.cells.len() as CellId });
    }
}
