//! The strategies that need to know nothing about a nest. Coverage rests on these.

use itertools::Itertools;

use super::{ANY, Blocking, Blockings, Contract, Kind, Shape, Strategy};
use crate::device::LANES;

pub(super) static STRATEGIES: [Strategy; 3] = [
    Strategy {
        name: "vector",
        summary: "The general lowering: any parallel axis in lanes.",
        contract: Contract { kinds: &[Kind::Reduction, Kind::Elementwise], ..ANY },
        blockings: vector,
    },
    Strategy {
        name: "vector_dot",
        summary: "Steps of the reduction in lanes, which are combined at the end. It suits few outputs.",
        contract: Contract { kinds: &[Kind::Dense, Kind::Reduction], lanes: "reduction", ..ANY },
        blockings: vector_dot,
    },
    Strategy {
        name: "scalar",
        summary: "One value at a time. A baseline.",
        contract: Contract { kinds: &[Kind::Dense], layouts: &[], lanes: "nothing", ..ANY },
        blockings: |_| Ok(vec![Blocking { steps: LANES, ..Blocking::default() }]),
    },
];

/// Axes that are worth lanes: those that fill them best first, and among equals the innermost.
fn by_lane_use(piece: &Shape, axes: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
    let waste = |&axis: &usize| piece.extents[axis].next_multiple_of(piece.width) * 2 / piece.extents[axis];
    axes.rev().filter(|&axis| piece.extents[axis] > 1).sorted_by_key(waste)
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

fn vector(piece: &Shape) -> Blockings {
    let axes = by_lane_use(piece, 0..piece.parallel).cartesian_product([2, 1, 4]);
    let blockings = axes.map(|(axis, count)| in_lanes(piece, axis, count)).collect_vec();
    Ok(if blockings.is_empty() { vec![Blocking { steps: LANES, ..Blocking::default() }] } else { blockings })
}

fn vector_dot(piece: &Shape) -> Blockings {
    if !piece.regroupable {
        return Err("the steps of this reduction cannot be regrouped".into());
    }
    let axes = by_lane_use(piece, piece.reduction_axes()).chain(piece.reduction_axes().last());
    let blockings = axes.cartesian_product([2, 3, 1]).map(|(axis, count)| in_lanes(piece, axis, count));
    Ok(blockings.flat_map(|block| [Blocking { steps: 4, ..block.clone() }, Blocking { steps: 1, ..block }]).collect())
}
