//! A point of the search: a choice for each layer and a few for the graph, and the schedules that they stand for.

use std::fmt;

use gaia_dialects::ir::Code;
use gaia_dialects::sched::{GraphSchedule, Schedule, forest};
use gaia_dialects::{Error, Result, error};
use gaia_passes::plan::Layer;

use crate::layer_config::Fusion;
use crate::strategy::{Blocking, Kind, Shape, Sizes, Split, Strategy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choice {
    pub strategy: &'static Strategy,
    /// It wraps around, so that any number is good whatever the size of the pieces.
    pub variant: usize,
    pub sizes: Sizes,
    pub fusion: Fusion,
    /// The pieces of the next layer, if each computes what it needs of this one. `sizes` are those of the most it needs.
    pub copies: Option<usize>,
}

pub fn unusable(strategy: &Strategy, reason: &str, layer: &Layer) -> Error {
    error!("strategy {} cannot be used: {reason}", strategy.name).code(Code::ScheduleIllegal).at(&layer.op.location)
}

pub fn unequal_pieces() -> Error {
    error!("a layer fused piecewise needs as many pieces as the one before").code(Code::ScheduleIllegal)
}

impl Choice {
    pub fn pieces_along(&self, shape: &Shape, split: Split) -> usize {
        shape.extent(split).div_ceil(self.sizes[split as usize])
    }

    pub fn pieces(&self, shape: &Shape) -> usize {
        self.copies.unwrap_or_else(|| Split::ALL.iter().map(|&split| self.pieces_along(shape, split)).product())
    }

    /// The recipe that it names for a piece, or why its strategy has none.
    pub fn blocking(&self, piece: &Shape) -> Result<Blocking, String> {
        self.strategy.variants(piece).map(|mut variants| variants.swap_remove(self.variant % variants.len()))
    }

    /// The schedule, but for its kernels.
    pub fn schedule(&self, layer: &Layer, shape: &Shape) -> Result<Schedule> {
        let (mut schedule, piece) = (Schedule::plain(&layer.nest), shape.piece(self.sizes));
        let blocking = self.blocking(&piece).map_err(|reason| unusable(self.strategy, &reason, layer))?;
        if layer.ensemble.is_some() {
            let [rows, trees] = [Split::Batch, Split::Output].map(|split| piece.extent(split));
            return Ok(forest::schedule(self.strategy.name, rows, trees));
        }
        for split in
            Split::ALL.into_iter().filter(|&split| self.copies.is_none() && self.pieces_along(shape, split) > 1)
        {
            if let Some(axis) = shape.axis(split) {
                schedule.split(axis, self.sizes[split as usize])?;
            }
        }
        if shape.steps > 1 {
            Blocking { rounds: None, ..blocking.clone() }.apply(&mut schedule, &piece)?;
            schedule.interchange(&[0])?;
            // A state is made in one go, once all its sums are there, and so can overwrite the one before.
            if shape.kind == Kind::Elementwise || blocking.rounds.is_some() {
                schedule.run_in_rounds(0, false)?;
            }
        } else {
            blocking.apply(&mut schedule, &piece)?;
        }
        schedule.drop_idle_loops(&layer.nest);
        schedule.strategy = Some(self.strategy.name.into());
        Ok(schedule)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Design {
    pub layers: Vec<Choice>,
    /// Kernels before the first layer's, to collect more ports than one kernel can read.
    pub collectors: usize,
    pub graph: GraphSchedule,
}

/// One line, for logs.
impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Choice { strategy, variant, sizes, fusion, copies } in &self.layers {
            write!(f, "{fusion:?} {}.{variant} {sizes:?}{}; ", strategy.name, if copies.is_some() { "*" } else { "" })?;
        }
        let GraphSchedule {
            replicas,
            links,
            branch_sums,
            windows,
            hold_results,
            unroll,
            gatherers,
            dealers,
            hand_on,
            ..
        } = self.graph;
        write!(
            f,
            "x{replicas} links={links} branch={branch_sums} windows={windows} hold={hold_results} unroll={unroll} gatherers={gatherers} dealers={dealers} hand={hand_on} slices={:?}",
            self.graph.input_slices
        )
    }
}

impl Design {
    /// The kernel of each piece of each layer, unless a piecewise fusion has unequal sides.
    pub fn kernels(&self, shapes: &[Shape]) -> Option<Vec<Vec<usize>>> {
        let (mut all, mut next) = (Vec::<Vec<usize>>::new(), self.collectors);
        for (choice, shape) in self.layers.iter().zip(shapes) {
            let (pieces, chain) = (choice.pieces(shape), choice.pieces_along(shape, Split::Reduction));
            if let Some(before) = all.last().filter(|_| choice.fusion == Fusion::Piecewise) {
                all.push((before.len() == pieces).then(|| before.clone())?);
                continue;
            }
            let first = next - usize::from(choice.fusion == Fusion::Last && !all.is_empty());
            next = first + pieces;
            // Results are gathered in the last kernel, whose own leave first, so it gets the first results.
            all.push((0..pieces).map(|piece| next - (piece / chain + 1) * chain + piece % chain).collect());
        }
        Some(all)
    }

    /// The most pieces that any reduction has.
    pub fn longest_sum(&self, shapes: &[Shape]) -> usize {
        self.layers
            .iter()
            .zip(shapes)
            .map(|(choice, shape)| choice.pieces_along(shape, shape.summed()))
            .max()
            .unwrap_or(1)
    }

    /// Not counting relays that the ports may need.
    pub fn tiles(&self, shapes: &[Shape]) -> usize {
        let new = |(index, (choice, shape)): (usize, (&Choice, &Shape))| match choice.fusion {
            Fusion::Last if index > 0 => choice.pieces(shape) - 1,
            Fusion::Piecewise if index > 0 => 0,
            _ => choice.pieces(shape),
        };
        let kernels = self.layers.iter().zip(shapes).enumerate().map(new).fold(self.collectors, usize::saturating_add);
        kernels.saturating_mul(self.graph.replicas)
    }

    pub fn schedules(&self, layers: &[Layer], shapes: &[Shape]) -> Result<Vec<Schedule>> {
        let kernels = self.kernels(shapes).ok_or_else(unequal_pieces)?;
        let schedule = |(index, kernels): (usize, Vec<usize>)| {
            let kernels = if self.layers[index].copies.is_some() { Vec::new() } else { kernels };
            Ok(Schedule { kernels, ..self.layers[index].schedule(&layers[index], &shapes[index])? })
        };
        kernels.into_iter().enumerate().map(schedule).collect()
    }
}
