//! Which values hand their units on to each other, between a port and the ops that take those in.

use gaia_dialects::ir::{Elem, Op, Value, ValueMap};
use itertools::{Itertools, izip};
use petgraph::unionfind::UnionFind;

use super::graph::{Graph, Role};

/// How an op treats the units of its operands and its result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// A view or a concatenation: each element keeps its unit.
    Moves,
    /// Elementwise, and commutes with a positive factor once its constant has the same.
    Keeps,
    /// A product with a constant, which takes in any units on either side.
    Scales,
    /// A dense layer or a convolution, whose weights take in a unit for each feature or channel.
    Layer,
    Forest,
    /// It needs real values, and a tensor with one unit gives those by a change of type.
    Other,
}

pub(super) fn link(graph: &Graph, op: &Op, role: Role) -> Link {
    let (varying, Ok(result)) = (graph.varying(op), op.result()) else { return Link::Other };
    let is_aligned = varying.iter().all(|operand| operand.shape() == result.shape());
    let is_first_alone = varying.iter().copied().eq(op.operands.first());
    match op.mnemonic() {
        _ if op.dialect() != "nn" || result.ty().elem() != Elem::F32 || varying.is_empty() => Link::Other,
        _ if role == Role::View => Link::Moves,
        "concat" if varying.len() == op.operands.len() => Link::Moves,
        "relu" | "neg" | "abs" | "add" | "sub" | "max" | "min" if is_aligned => Link::Keeps,
        "mul" if is_aligned && varying.len() == 1 => Link::Scales,
        "dense" | "conv" if is_first_alone => Link::Layer,
        "forest" => Link::Forest,
        _ => Link::Other,
    }
}

/// The values of each region that holds an input or an output.
pub(super) fn at_ports(graph: &Graph) -> Vec<Vec<&Value>> {
    let body = graph.body();
    let values = body.args.iter().chain(body.ops.iter().flat_map(|op| &op.results));
    let values = values.filter(|value| value.ty().elem() == Elem::F32 && !graph.constants.contains_key(value));
    let values = values.collect_vec();
    let numbers: ValueMap<usize> = values.iter().copied().cloned().zip(0..).collect();
    let mut joined = UnionFind::new(values.len());
    for (op, node) in izip!(body.body(), &graph.nodes) {
        if matches!(link(graph, op, node.role), Link::Moves | Link::Keeps) {
            let members = op.operands.iter().chain(&op.results).filter_map(|value| numbers.get(value));
            members.tuple_windows().for_each(|(&a, &b)| _ = joined.union(a, b));
        }
    }
    let mut regions = values.into_iter().into_group_map_by(|value| joined.find(numbers[value]));
    let ports = body.args.iter().chain(body.yielded()).filter_map(|port| numbers.get(port));
    ports.filter_map(|&port| regions.remove(&joined.find(port))).collect()
}
