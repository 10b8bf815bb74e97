//! The strategies that need to know nothing about a nest. Coverage rests on these.

use itertools::{Itertools, iproduct};

use super::{Blocking, Contract, Kind, Lanes, Requirement, Rounds, Shape, Strategy};
use crate::device::LANES;

const UNWEIGHTED: Contract = Contract::new(&[Kind::Pool, Kind::Reduction, Kind::Elementwise], Lanes::AnyParallelAxis);

pub(super) static STRATEGIES: [Strategy; 4] = [
    Strategy {
        name: "vector",
        aliases: &[],
        summary: "The general lowering: any parallel axis in lanes.",
        contract: UNWEIGHTED,
        blockings: vector,
    },
    Strategy {
        name: "line_buffer",
        aliases: &[],
        summary: "The general lowering on a line buffer, for a tensor larger than a tile.",
        contract: Contract { requires: Some(Requirement::SeveralPoints), line_buffer: true, ..UNWEIGHTED },
        blockings: line_buffer,
    },
    Strategy {
        name: "vector_dot",
        aliases: &[],
        summary: "Steps of the reduction in lanes, which are combined at the end. It suits few outputs.",
        contract: Contract {
            requires: Some(Requirement::FoldingReduction),
            ..Contract::new(&[Kind::Dense, Kind::Reduction], Lanes::Reduction)
        },
        blockings: vector_dot,
    },
    Strategy {
        name: "scalar",
        aliases: &[],
        summary: "One value at a time. A baseline.",
        contract: Contract { layouts: &[], ..Contract::new(&[Kind::Dense], Lanes::Nothing) },
        blockings: scalar,
    },
];

/// Axes that are worth lanes: the innermost first, which lies together in memory, unless it is very short.
fn by_lane_use(piece: &Shape, axes: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
    let starved = |&axis: &usize| 2 * piece.extents[axis] < piece.width;
    axes.rev().filter(|&axis| piece.extents[axis] > 1).sorted_by_key(starved)
}

/// The innermost parallel axis that has more than one trip once `lanes` is in lanes.
fn spare_axis(piece: &Shape, lanes: usize) -> Option<usize> {
    let own = (lanes < piece.parallel && piece.extents[lanes] > piece.width).then_some(lanes);
    own.or((0..piece.parallel).rfind(|&axis| axis != lanes && piece.extents[axis] > 1))
}

fn in_lanes(piece: &Shape, axis: usize, count: usize) -> Blocking {
    let accumulators = spare_axis(piece, axis).map(|spare| (spare, count));
    Blocking { lanes: Some(axis), accumulators, steps: LANES, ..Blocking::default() }
}

pub(super) fn scalar(_: &Shape) -> Vec<Blocking> {
    vec![Blocking { steps: LANES, ..Blocking::default() }]
}

fn vector(piece: &Shape) -> Vec<Blocking> {
    // An image has rows worth waiting for: one simple loop then serves a whole row.
    let is_image = piece.extents[..piece.parallel].iter().filter(|&&extent| extent > 1).count() > 2;
    let rounds = if is_image { &[Some(Rounds::Rows), None, Some(Rounds::Whole)][..] } else { &[None] };
    let variant = |(axis, count, &rounds)| {
        let steps = if piece.kind == Kind::Pool { 2 * LANES } else { LANES };
        Blocking {
            rounds,
            steps,
            outermost: piece.streaming_axis().filter(|_| is_image).into_iter().collect(),
            ..in_lanes(piece, axis, count)
        }
    };
    let blockings = iproduct!(by_lane_use(piece, 0..piece.parallel), [2, 1, 4], rounds).map(variant).collect_vec();
    if blockings.is_empty() { scalar(piece) } else { blockings }
}

fn line_buffer(piece: &Shape) -> Vec<Blocking> {
    let rows = piece.streaming_axis().unwrap_or(0);
    let slide = |block| Blocking {
        rounds: Some(Rounds::Sliding),
        outermost: (0..rows.min(1)).chain([rows]).collect(),
        ..block
    };
    vector(piece).into_iter().map(slide).collect()
}

pub(super) fn vector_dot(piece: &Shape) -> Vec<Blocking> {
    let axes = by_lane_use(piece, piece.reduction_axes()).chain(piece.reduction_axes().last());
    let blockings = axes.cartesian_product([2, 3, 1]).map(|(axis, count)| in_lanes(piece, axis, count));
    blockings.flat_map(|block| [Blocking { steps: 4, ..block.clone() }, Blocking { steps: 1, ..block }]).collect()
}
