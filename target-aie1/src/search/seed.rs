//! The designs that the search starts from.

use gaia_dialects::Result;
use gaia_dialects::ir::Code;
use itertools::{Itertools, iproduct};

use super::design::{Choice, Design, Fusion};
use super::estimate::{CODE_CAPACITY, memory_capacity, table_words};
use super::problem::Problem;
use crate::strategy::{Shape, Split};

/// The operations that a layer's rolled code is taken to need, for packing layers into kernels.
const LAYER_CODE: f64 = 100.0;

/// The piece sizes worth trying along a split, from the whole axis down. They keep vectors whole.
pub fn piece_sizes(shape: &Shape, split: Split) -> Vec<usize> {
    let (extent, unit) = (shape.extent(split), if split == Split::Batch { 1 } else { shape.width });
    let counts = std::iter::successors(Some(1usize), |count| Some(count + 1 + count / 8));
    let counts = counts.take_while(|&count| count < 2 * extent.div_ceil(unit));
    counts.map(|count| extent.div_ceil(count).next_multiple_of(unit).min(extent)).dedup().collect()
}

impl Problem<'_> {
    /// The words that one piece of a layer needs, for its tables and its operands.
    fn piece_words(&self, index: usize, choice: &Choice) -> Result<usize> {
        let (layer, shape) = (&self.network.layers[index], &self.shapes[index]);
        let extents = shape.piece(choice.sizes).extents;
        let variables = layer.operands().iter().filter(|operand| operand.data.element(0).is_some());
        let reads = variables.map(|operand| {
            (0..extents.len()).filter(|&axis| operand.varies_along(axis)).map(|axis| extents[axis]).product::<usize>()
        });
        Ok(table_words(layer, &choice.schedule(layer, shape)?, &extents) + reads.sum::<usize>())
    }

    /// The choice with the fewest pieces that fit `room`, none of which has more than `points` of the layer's work.
    fn fewest_pieces(&self, index: usize, room: usize, points: usize) -> Result<(Choice, usize)> {
        let (shape, pins) = (&self.shapes[index], &self.pins.layers[index]);
        let [batch, output, reduction] = Split::ALL.map(|split| piece_sizes(shape, split));
        let choice = |(batch, reduction, output, &strategy)| {
            let mut choice = Choice { strategy, variant: 0, sizes: [batch, output, reduction], fusion: Fusion::None };
            pins.enforce(&mut choice, shape);
            choice
        };
        // Lanes that hold nothing still take memory and time.
        let lane_use = |choice: &Choice| match choice.strategy.contract.lanes {
            "outputs" => {
                2 * shape.extent(Split::Output) < shape.width && shape.extent(Split::Reduction) > 2 * shape.width
            }
            _ => false,
        };
        let choices = iproduct!(batch, reduction, output, &pins.strategies).map(choice);
        let choices = choices.sorted_by_key(|choice| (choice.pieces(shape), lane_use(choice)));
        let (mut best, mut fault) = (None::<(Choice, usize, usize)>, None);
        for choice in choices.filter(|choice| choice.strategy.contract.lanes != "nothing" || pins.strategies.len() == 1)
        {
            let excess = shape.piece(choice.sizes).points().saturating_sub(points);
            if best.is_some_and(|best| best.2 <= excess && best.1 <= room) {
                continue;
            }
            match self.piece_words(index, &choice) {
                Ok(words) if words <= room && excess == 0 => return Ok((choice, words)),
                Ok(words) if best.is_none_or(|best| words < best.1 || words <= room) => {
                    best = Some((choice, words, excess))
                }
                Ok(_) => {}
                Err(error) => fault = fault.or(Some(error)),
            }
        }
        match (best, fault) {
            (Some((choice, words, _)), _) => Ok((choice, words)),
            (_, fault) => Err(fault
                .unwrap_or_else(|| gaia_dialects::error!("no strategy serves this layer"))
                .code(Code::ScheduleIllegal)),
        }
    }

    /// A design whose kernels each have at most about `points` of work, and as many layers as then fit.
    pub fn seed(&self, points: usize, caution: [f64; 2]) -> Result<Design> {
        let room = (memory_capacity(&self.platform) as f64 / caution[0]) as usize;
        let (mut layers, mut used, mut work, mut code) = (Vec::new(), 0, 0, 0.0);
        for (index, shape) in self.shapes.iter().enumerate() {
            let (mut choice, words) = self.fewest_pieces(index, room, points)?;
            let (own_work, alone) = (shape.piece(choice.sizes).points(), choice.pieces(shape) == 1);
            (used, work, code) = (used + words, own_work + work, code + LAYER_CODE * caution[1]);
            if alone && used <= room && (work <= points || !shape.kind.has_weights()) && code <= CODE_CAPACITY.into() {
                choice.fusion = Fusion::Last;
            } else {
                (used, work, code) = (words, own_work, LAYER_CODE * caution[1]);
            }
            layers.push(choice);
        }
        let mut design = Design { layers, collectors: 0, graph: self.plain_graph() };
        self.settle(&mut design);
        // More ports than the first kernels can read come in through kernels of their own.
        while self.with_plan(&design, |_| Ok(())).is_err() && 2 * design.collectors < self.max_ports {
            design.collectors += 1;
        }
        Ok(design)
    }
}
