//! `sched.forest`. To the planner it is a nest over rows and targets whose reduction runs over the trees.

use super::schedule::pieces::{PIECE, loops};
pub use super::schedule::pieces::{ROWS, TARGETS, TREES};
use super::{FOREST, Schedule, check_nest, prepare_finish};
use crate::forest::{Forest, declare_tables};
use crate::ir::{AffineExpr, AffineMap, Evaluator, Op, OpDef, Registry, Tensor};
use crate::loops::{self, Nest, combiner};
use crate::{Result, ensure, error};

/// How the leaf of each tree is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Traversal,
    Lanes,
    QuickScorer,
    Prefix,
}

impl Method {
    pub const ALL: [Self; 4] = [Self::Traversal, Self::Lanes, Self::QuickScorer, Self::Prefix];

    pub const fn name(self) -> &'static str {
        ["tree_traversal", "tree_lanes", "quickscorer", "quickscorer_prefix"][self as usize]
    }

    pub fn of(schedule: &Schedule) -> Result<Self> {
        let name = schedule.strategy.as_deref().unwrap_or_default();
        Self::ALL.into_iter().find(|method| method.name() == name).ok_or_else(|| {
            error!(
                "a forest's strategy is one of {}, not '{}'",
                Self::ALL.map(Self::name).join(", "),
                name.escape_debug()
            )
        })
    }
}

/// The nest of a forest. Its operands are x, of which it takes a row at a time, and the number that scores start from.
pub fn nest(rows: usize, forest: &Forest) -> Nest {
    let row = AffineMap { dims: 3, results: vec![AffineExpr::dim(3, ROWS), AffineExpr::constant(3, 0)] };
    let maps = vec![row, AffineMap::projection(3, [])];
    Nest { parallel: vec![rows, forest.targets()], reduction: vec![forest.trees().len()], maps }
}

/// The schedule of a forest in pieces of so many rows and trees. If there are several, the caller numbers the kernels.
pub fn schedule(strategy: &str, rows: usize, trees: usize) -> Schedule {
    Schedule { loops: loops(rows, trees), kernels: vec![0], chains: 1, strategy: Some(strategy.into()) }
}

pub(super) fn op() -> OpDef {
    let summary = "A `loop.forest` with a schedule, as a nest over rows, targets and trees. Its operands are x, the \
                   number that scores start from, and those of `finish`. `body` joins a vote to a score.";
    declare_tables(Nest::declare(OpDef::new(FOREST, summary)))
        .attr::<String>("strategy", "tree_traversal, tree_lanes, quickscorer or quickscorer_prefix.")
        .attr::<usize>(PIECE[0].0, "The rows that one kernel takes.")
        .attr::<usize>(PIECE[1].0, "The trees that one kernel takes.")
        .attr::<Vec<usize>>("kernels", "The kernel that runs each piece.")
        .regions(&["body", "finish"], loops::YIELD)
        .verify(verify)
        .prepare(prepare)
}

fn verify(op: &Op) -> Result<()> {
    let (found, forest, schedule) = (check_nest(op)?, Forest::from_attrs(&op.attrs)?, Schedule::read(&op.attrs)?);
    let body = &op.regions[0];
    let joins = combiner(body).is_some_and(|function| function.name == forest.aggregate().name)
        && body.args.len() == 2
        && matches!(body.body(), [only] if only.operands.contains(&body.args[0]));
    ensure!(joins, "the body must be the {} of a vote and a score", forest.aggregate().name);
    let expected = nest(forest.check_input(op.operands[0].ty())?, &forest);
    let fits =
        found.extents() == expected.extents() && found.parallel.len() == TREES && found.maps[..2] == expected.maps;
    ensure!(fits, "expected the axes and maps of a forest: {:?} by {:?}", expected.parallel, expected.reduction);
    Method::of(&schedule).and(schedule.check_kernels(&found))
}

/// Adds the pieces up in the order of their kernels.
fn prepare(op: &Op, _: &Registry) -> Result<Evaluator> {
    let (nest, forest, schedule) = (Nest::read(&op.attrs)?, Forest::from_attrs(&op.attrs)?, Schedule::read(&op.attrs)?);
    let mut pieces: Vec<_> = schedule.kernels.iter().copied().zip(schedule.pieces(&nest)).collect();
    pieces.sort_by_key(|(kernel, _)| *kernel);
    let (finish, join) = (prepare_finish(op, &nest)?, forest.aggregate().apply);
    Ok(Box::new(move |operands| {
        let (x, features, targets) = (operands[0].floats()?, operands[0].shape()[1], forest.targets());
        let mut scores = vec![operands[1].floats()?[0]; nest.parallel[ROWS] * targets];
        for (_, piece) in &pieces {
            for row in piece[ROWS].clone() {
                let mut sums = vec![forest.identity(); targets];
                forest.vote(piece[TREES].clone(), &x[row * features..][..features], &mut sums);
                scores[row * targets..].iter_mut().zip(sums).for_each(|(score, sum)| *score = join(*score, sum));
            }
        }
        finish(&[&[Tensor::from_floats(&nest.parallel, scores)?], &operands[2..]].concat())
    }))
}
