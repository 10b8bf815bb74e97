//! Functions that find structure: zeros in weights, features that never change, and rows that repeat.

use egg::Id;
use gaia_dialects::ir::{Tensor, element_count, shape};
use gaia_dialects::{Result, bail, ensure, error, nn};
use itertools::Itertools;

use super::Function;
use crate::graph::{Graph, Node, along, nonzero};
use crate::{Scope, Term, Value};

/// The side of the smallest block of zeros that is worth skipping: one vector.
const BLOCK: usize = 8;
/// How many views may lie between a value and the op that repeats its rows.
const MAX_VIEWS: usize = 4;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new(
            "sparsity",
            &["c"],
            "The share of zeros in a constant, or in the one that it is a slice or transpose of. Declines for one that is not folded yet.",
            |scope, args| {
                let constant = scope.constant(&args[0])?;
                let share = scope.graph.constants_mut().sparsity(constant);
                share.map(Value::from).ok_or_else(|| error!("the constant is not folded yet"))
            },
        ),
        Function::new(
            "nonzero",
            &["c", "axis"],
            "The positions along an axis that are not all zeros.",
            |scope, args| Ok(nonzero(&scope.elements(&args[0])?, args[1].get()?)?.into()),
        ),
        Function::new(
            "varying",
            &["x", "axis"],
            "The positions along an axis that are not filled with one known number. Declines if nothing is known of `x`.",
            |scope, args| Ok(fillers(scope, args)?.iter().positions(Option::is_none).collect_vec().into()),
        ),
        Function::new(
            "fixed",
            &["x", "axis"],
            "A vector of the numbers that fill the other positions, with 0 at the varying ones.",
            |scope, args| {
                let values = fillers(scope, args)?.into_iter().map(Option::unwrap_or_default).collect_vec();
                Ok(Tensor::from_floats(&[values.len()], values)?.into())
            },
        ),
        Function::new(
            "term_rows",
            &["w"],
            "For each column of a matrix in turn, the rows that are not zero. Short columns are filled up with a repeat.",
            |scope, args| Ok(terms(scope, &args[0])?.into_iter().flatten().map(|(row, _)| row).collect_vec().into()),
        ),
        Function::new(
            "term_weights",
            &["w"],
            "The weights in those rows, as columns by terms. A repeat has 0.",
            |scope, args| {
                let columns = terms(scope, &args[0])?;
                let weights = columns.iter().flatten().map(|&(_, weight)| weight).collect();
                Ok(Tensor::from_floats(&[columns.len(), columns.first().map_or(0, Vec::len)], weights)?.into())
            },
        ),
        Function::new(
            "block_edge",
            &["w"],
            "The column nearest the middle at which the 8 by 8 blocks of zeros change. Declines unless a quarter of the blocks are zeros.",
            block_edge,
        ),
        Function::new(
            "repeats",
            &["x"],
            "Whether some of `x` is a constant, a broadcast, or a gather that makes more of its operand.",
            |scope, args| match scope.term(&args[0])? {
                Term::Class(class) => Ok(repeats(scope.graph, class, MAX_VIEWS).into()),
                _ => bail!("expected a tensor that was matched"),
            },
        ),
        Function::new(
            "copies",
            &["list"],
            "How often each number comes in a list like 0, 0, 1, 1, 2, 2.",
            |_, args| {
                let list: Vec<usize> = args[0].get()?;
                let copies = list.iter().take_while(|&&item| item == 0).count();
                let fits = |(at, &item): (usize, &usize)| at.checked_div(copies) == Some(item);
                ensure!(list.len().is_multiple_of(copies) && list.iter().enumerate().all(fits), "the list is not so");
                Ok(copies.into())
            },
        ),
        Function::new(
            "same_axis",
            &["axis", "from", "to"],
            "The axis of shape `to` that an axis of shape `from` becomes, if a reshape leaves it whole.",
            |_, args| {
                let (axis, from, to): (usize, Vec<usize>, Vec<usize>) =
                    (args[0].get()?, args[1].get()?, args[2].get()?);
                shape::check_axis(&from, axis)?;
                let place = |dims: &[usize], axis: usize| (element_count(&dims[..axis]).ok(), dims[axis]);
                let found = (0..to.len()).find(|&other| place(&to, other) == place(&from, axis));
                found.map(Value::from).ok_or_else(|| error!("the reshape regroups that axis"))
            },
        ),
        Function::new(
            "same_take",
            &["indices", "axis", "y", "x"],
            "The axis and then the indices that take from `x` what these take from its reshape `y`.",
            same_take,
        ),
        integers(),
    ]
}

pub fn integers() -> Function {
    let summary = "Whether the model has quantisers, or `canonicalize` is given an integer type by `quantize`.";
    Function::new("integers", &[], summary, |_, _| Ok(false.into()))
}

/// For each position along an axis, the finite number that fills it in every event.
fn fillers(scope: &mut Scope, args: &[Value]) -> Result<Vec<Option<f32>>> {
    let known = match scope.term(&args[0])? {
        Term::Class(class) => scope.graph.fixed(class),
        _ => None,
    };
    let (known, mut fillers) = (known.ok_or_else(|| error!("every element may vary"))?, Vec::new());
    for (at, run) in along(&known, args[1].get()?)? {
        if at == fillers.len() {
            fillers.push(run.first().copied().filter(|first| first.is_finite()));
        }
        fillers[at] = fillers[at].filter(|filler| run.iter().all(|x| x == filler));
    }
    Ok(fillers)
}

fn matrix(scope: &mut Scope, value: &Value) -> Result<(Tensor, usize)> {
    let tensor = scope.elements(value)?;
    let &[(1..), columns @ (1..)] = tensor.shape() else { bail!("expected a matrix") };
    Ok((tensor, columns))
}

/// The row and weight of each column's terms, equally many for all.
fn terms(scope: &mut Scope, weights: &Value) -> Result<Vec<Vec<(usize, f32)>>> {
    let (weights, width) = matrix(scope, weights)?;
    let mut columns = vec![Vec::new(); width];
    for (at, &weight) in weights.floats()?.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
        columns[at % width].push((at / width, weight));
    }
    let most = columns.iter().map(Vec::len).fold(1, usize::max);
    for column in &mut columns {
        column.resize(most, (column.last().map_or(0, |&(row, _)| row), 0.0));
    }
    Ok(columns)
}

fn block_edge(scope: &mut Scope, args: &[Value]) -> Result<Value> {
    let (weights, width) = matrix(scope, &args[0])?;
    let mut strips = vec![vec![false; weights.shape()[0].div_ceil(BLOCK)]; width.div_ceil(BLOCK)];
    for at in weights.floats()?.iter().positions(|&weight| weight != 0.0) {
        strips[at % width / BLOCK][at / width / BLOCK] = true;
    }
    let blocks = strips.iter().flatten();
    ensure!(4 * blocks.clone().filter(|&&used| !used).count() >= blocks.count(), "too few blocks are zeros");
    let edges = (1..strips.len()).filter(|&at| strips[at - 1] != strips[at]).map(|at| at * BLOCK);
    edges.min_by_key(|edge| edge.abs_diff(width / 2)).map(Value::from).ok_or_else(|| error!("all columns are alike"))
}

fn repeats(graph: &Graph, class: Id, views: usize) -> bool {
    let count = |class| graph.types(class).first().map_or(0, |ty| ty.count());
    let does = |node: &Node| {
        let Some(name) = graph.operation(node).map(|operation| &operation.def.name) else { return false };
        let grows = node.children.iter().any(|&x| graph.constant(x).is_none() && count(x) < count(class));
        match name.as_str() {
            "nn.take" | "nn.broadcast" => grows,
            // It may not have become a gather yet.
            "nn.matmul" | "nn.dense" if grows => node.children.iter().take(2).any(|&factor| {
                let weights = graph.constant(factor).and_then(|constant| graph.constants().as_literal(constant));
                weights.is_some_and(|all| all.floats().is_ok_and(|all| all.iter().all(|&w| w == 0.0 || w == 1.0)))
            }),
            "nn.reshape" | "nn.transpose" | "nn.concat" => {
                views > 0 && node.children.iter().any(|&part| repeats(graph, part, views - 1))
            }
            _ => false,
        }
    };
    graph.constant(class).is_some() || graph.egraph[class].iter().any(does)
}

fn same_take(scope: &mut Scope, args: &[Value]) -> Result<Value> {
    let (indices, axis): (Vec<usize>, usize) = (args[0].get()?, args[1].get()?);
    let (y, x) = (scope.ty(&args[2])?, scope.ty(&args[3])?);
    shape::check_axis(y.shape(), axis)?;
    let fits = x.count() > 0 && indices.len() <= y.shape()[axis] && indices.iter().all(|&at| at < y.shape()[axis]);
    ensure!(fits, "expected some of the positions of that axis");
    let positions = nn::taken(y.shape(), axis, &indices).collect_vec();
    let along = |(axis, (&size, step)): (usize, (&usize, usize))| {
        let firsts = positions.iter().step_by(step).take(positions.len() * size / x.count());
        let indices = firsts.map(|at| at / step % size).collect_vec();
        let same = nn::taken(x.shape(), axis, &indices).eq(positions.iter().copied());
        same.then(|| [vec![axis], indices].concat())
    };
    let found = x.shape().iter().zip(shape::strides(x.shape())).enumerate().find_map(along);
    found.map(Value::from).ok_or_else(|| error!("no one axis holds those elements"))
}
