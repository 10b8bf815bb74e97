//! Which tensors a layer reads, which box of each a piece needs, and how much of that it waits for.

use std::ops::Range;

use gaia_dialects::sched::Ranges;
use gaia_passes::plan::{Element, Layer, Network};
use itertools::Itertools;

use super::rates::Loops;
use crate::strategy::{Blocking, Rounds, Shape};

/// An operand of a piece is sampled if it has more elements than this.
const LISTED: usize = 256;

/// A tensor that a layer reads.
pub struct Edge {
    pub tensor: usize,
    /// For each axis of the layer, how far a step along it moves in that tensor.
    strides: Vec<usize>,
    /// The share of the tensor that comes before all that the layer's first row needs, if a view spreads that out.
    spread: f64,
}

/// What a piece reads of a tensor.
#[derive(Clone, Debug)]
pub struct Need {
    pub ranges: Ranges,
    /// From its first element to its last, in row-major order.
    pub span: Range<usize>,
}

/// How a piece's work hangs on a tensor that arrives in row-major order.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    /// The shares of its need that it awaits before it starts, and before its first result.
    pub start: f64,
    pub lead: f64,
    /// The share of its work that is left once all has come.
    pub tail: f64,
    /// The share of its need that is in use at once.
    pub held: f64,
    /// Whether its lanes take neighbouring elements.
    pub is_contiguous: bool,
}

impl Need {
    pub fn whole(shape: &[usize]) -> Self {
        Self { ranges: shape.iter().map(|&size| 0..size).collect(), span: 0..shape.iter().product() }
    }

    pub fn elements(&self) -> usize {
        self.ranges.iter().map(Range::len).product::<usize>().min(self.span.len())
    }

    pub fn lies_in(&self, ranges: &Ranges) -> bool {
        self.ranges.iter().zip(ranges).all(|(own, other)| other.start <= own.start && own.end <= other.end)
    }

    fn include(&mut self, mut at: usize, shape: &[usize]) {
        let widen = |range: &mut Range<usize>, at: usize| *range = range.start.min(at)..range.end.max(at + 1);
        widen(&mut self.span, at);
        for (range, size) in self.ranges.iter_mut().zip(shape).rev() {
            widen(range, at % size);
            at /= size;
        }
    }
}

/// Some elements of the variable operands of a box, among them its corners and those near the ends of its axes.
fn sampled(layer: &Layer, ranges: &Ranges, mut visit: impl FnMut(Element)) {
    for (index, operand) in layer.operands().iter().enumerate().filter(|(_, operand)| !operand.is_constant()) {
        let axes = (0..ranges.len()).filter(|&axis| operand.varies_along(axis) && ranges[axis].len() > 1).collect_vec();
        if axes.iter().map(|&axis| ranges[axis].len()).product::<usize>() <= LISTED {
            layer.elements(index, ranges).for_each(&mut visit);
            continue;
        }
        let middle = ranges.iter().map(|range| range.start.midpoint(range.end)).map(|at| at..at + 1).collect_vec();
        let (mut point, mut take) =
            (middle.clone(), |point: &Ranges| layer.elements(index, point).for_each(&mut visit));
        for corner in 0..1usize << axes.len().min(8) {
            for (bit, &axis) in axes.iter().enumerate() {
                let at = if corner >> bit.min(7) & 1 == 0 { ranges[axis].start } else { ranges[axis].end - 1 };
                point[axis] = at..at + 1;
            }
            take(&point);
        }
        for &axis in &axes {
            let (range, mut point) = (ranges[axis].clone(), middle.clone());
            for at in range
                .clone()
                .take(4)
                .chain(range.clone().rev().take(4))
                .chain(range.clone().step_by(range.len() / 8 + 1))
            {
                point[axis] = at..at + 1;
                take(&point);
            }
        }
    }
}

/// For each edge, what a box of a layer reads of it.
pub fn needs(network: &Network, layer: &Layer, edges: &[Edge], ranges: &Ranges) -> Vec<Option<Need>> {
    let (mut needs, tensors) =
        (vec![None; edges.len()], edges.iter().map(|edge| network.tensor(edge.tensor)).collect_vec());
    sampled(layer, ranges, |element| {
        let Some(edge) = tensors.iter().rposition(|tensor| tensor.0 <= element) else { return };
        let (first, shape) = tensors[edge];
        let nothing = Range { start: usize::MAX, end: 0 };
        let need =
            needs[edge].get_or_insert_with(|| Need { ranges: vec![nothing.clone(); shape.len()], span: nothing });
        need.include((element - first) as usize, shape);
    });
    needs
}

/// The tensors that a layer reads, in order.
pub fn edges(network: &Network, layer: &Layer) -> Vec<Edge> {
    let (mut edges, extents) = (Vec::<Edge>::new(), layer.nest.extents());
    let variables = layer.operands().iter().zip(&layer.op.operands).filter(|(operand, _)| !operand.is_constant());
    for (operand, value) in variables {
        let (count, mut known) = (value.ty().count(), 0..0);
        // From the middle on, so that an element's neighbours are likely no padding.
        for position in (count / 2..count).chain(0..count / 2) {
            let Some(element) = operand.data.element(position).filter(|element| !known.contains(element)) else {
                continue;
            };
            let tensor = network.tensor_of(element);
            let (first, shape) = network.tensor(tensor);
            known = first..first + shape.iter().product::<usize>() as Element;
            let stride = |(&step, &extent): (&i64, &usize)| {
                let neighbours =
                    [step, -step].into_iter().filter_map(|step| position.checked_add_signed(step as isize));
                let neighbours =
                    neighbours.filter(|&at| at < count && extent > 1).filter_map(|at| operand.data.element(at));
                neighbours.filter(|other| known.contains(other)).map(|other| other.abs_diff(element)).min().unwrap_or(0)
                    as usize
            };
            if edges.iter().all(|edge| edge.tensor != tensor) {
                edges.push(Edge {
                    tensor,
                    spread: 0.0,
                    strides: operand.position.coefficients.iter().zip(&extents).map(stride).collect(),
                });
            }
        }
    }
    edges.sort_by_key(|edge| edge.tensor);
    if let Some(rows) = layer.nest.parallel.iter().position(|&extent| extent > 1) {
        let mut first = layer.nest.ranges();
        first[rows] = 0..1;
        let (own, all) = (needs(network, layer, &edges, &first), needs(network, layer, &edges, &layer.nest.ranges()));
        for (edge, (own, all)) in edges.iter_mut().zip(own.into_iter().zip(all)) {
            let spread = |(own, all): (Need, Need)| (own.span.len() - own.elements()) as f64 / all.span.len() as f64;
            edge.spread = own.zip(all).filter(|_| edge.strides[rows] > 0).map_or(0.0, spread);
        }
    }
    edges
}

impl Edge {
    /// Whether the tensor arrives in the order of an axis of the layer.
    pub fn follows(&self, axis: usize) -> bool {
        self.strides.iter().all(|&stride| stride <= self.strides[axis])
    }

    pub fn wait(&self, blocking: &Blocking, loops: &Loops, piece: &Shape) -> Wait {
        let is_window = |axis: usize| piece.kind.has_window() && (piece.parallel..piece.parallel + 2).contains(&axis);
        let rows = piece.streaming_axis().filter(|_| blocking.rounds.is_some());
        // A window that covers its image moves as any other axis does.
        let slides = |axis: usize| is_window(axis) && piece.extents[axis - 3] > 1;
        let mut open: u32 =
            (0..piece.extents.len()).map(|axis| u32::from(piece.extents[axis] > 1 && !slides(axis)) << axis).sum();
        let (mut share, mut lead, mut ahead, mut in_results) = (1.0, 1.0, [1.0, 0.0], true);
        // The outer loops that follow the tensor's own order keep pace with it.
        for &axis in loops.order.iter().filter(|_| blocking.rounds != Some(Rounds::Whole)) {
            let others = (0..piece.extents.len()).filter(|axis| open >> axis & 1 == 1);
            let Some(slowest) = others.max_by_key(|&axis| self.strides[axis]).filter(|&axis| self.strides[axis] > 0)
            else {
                break;
            };
            if self.strides[axis] < self.strides[slowest] {
                // Only the first trip of this loop runs while the rest arrives.
                let part = 1.0 / loops.trips[slowest] as f64;
                ahead = [part, (1.0 - part) / loops.trips[axis] as f64];
                break;
            }
            (share, open) = (share / loops.trips[axis] as f64, open & !(1 << axis));
            in_results &= axis < piece.parallel;
            lead = if in_results { share } else { lead };
            if Some(axis) == rows {
                break;
            }
        }
        let overlap = if slides(piece.parallel) { piece.extents[piece.parallel] as f64 - 1.0 } else { 0.0 };
        let halo = overlap / (overlap + piece.extents.get(1).map_or(1.0, |&rows| rows as f64));
        let of_event = |share: f64| (halo + share * (1.0 - halo)) / piece.steps as f64;
        let row = rows.filter(|_| blocking.rounds == Some(Rounds::Sliding)).map(|axis| 1.0 / loops.trips[axis] as f64);
        // Rows that are read across the tensor's own order have been seen to wait already.
        let spread = if piece.steps == 1 && !loops.spills && ahead[0] == 1.0 { self.spread } else { 0.0 };
        Wait {
            start: of_event(share * ahead[0]).max(spread),
            lead: of_event(lead).max(spread),
            tail: share * (1.0 - ahead[1]) / piece.steps as f64,
            is_contiguous: blocking.lanes.is_some_and(|axis| self.strides[axis] == 1),
            held: of_event(row.map_or(share, |row| share.max(row))).max(spread),
        }
    }
}
