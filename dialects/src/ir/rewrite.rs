//! The pattern rewriter: applies patterns from a worklist until none matches.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::{Builder, Op, Region, Registry, UseDef, Value, ValueMap, types_of};
use crate::{Result, ensure};

/// Patterns that undo each other are stopped after this many rewrites for each op of the block.
const MAX_REWRITES_PER_OP: usize = 64;

/// Looks at an op and at the chains around it. If it matches, it adds ops and returns the values that replace the
/// op's results. If it returns `None`, what it added is dropped.
pub type Pattern<'p> = &'p dyn Fn(&Op, &UseDef, &mut Builder) -> Result<Option<Vec<Value>>>;

/// Tries the patterns on each op of a block, and again on the ops that a rewrite adds or gives new operands. Ops
/// without effects that lose their last use are erased. Returns the number of rewrites.
///
/// ```
/// use gaia_dialects::ir::{Builder, Op, UseDef, apply_patterns, parse, shape};
/// use gaia_dialects::{attrs, nn::Transpose};
///
/// let join_transposes = |op: &Op, chains: &UseDef, builder: &mut Builder| {
///     let Some(outer) = Transpose::of(op) else { return Ok(None) };
///     let Some(inner) = chains.defining_op(outer.x()).and_then(Transpose::of) else { return Ok(None) };
///     let perm = shape::permute(&inner.perm()?, &outer.perm()?)?;
///     builder.op("nn.transpose", &[inner.x().clone()], attrs! { perm = perm }).map(Some)
/// };
/// let mut module = parse("turns.mlir", r#"func.func @model(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
///   %0 = "nn.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
///   %1 = "nn.transpose"(%0) {perm = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
///   %2 = "nn.transpose"(%1) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
///   return %2 : tensor<3x2xf32>
/// }"#)?;
/// let body = &mut module.ops[0].regions[0];
/// assert_eq!(apply_patterns(body, &gaia_dialects::registry(), &[&join_transposes])?, 2);
/// assert_eq!(body.body().len(), 1);
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub fn apply_patterns(block: &mut Region, registry: &Registry, patterns: &[Pattern]) -> Result<usize> {
    let count = block.ops.len();
    let mut rewriter = Rewriter {
        registry,
        graph: UseDef::of(Cow::Owned(std::mem::take(&mut block.ops))),
        worklist: (0..count).map(|id| (id, id)).collect(),
        added_before: vec![0..0; count],
    };
    let outcome = rewriter.run(patterns, MAX_REWRITES_PER_OP * count);
    block.ops = rewriter.into_ops(count);
    outcome
}

struct Rewriter<'r> {
    registry: &'r Registry,
    graph: UseDef<'static>,
    /// Ops with their places, so that they are taken in the order of the block.
    worklist: BTreeSet<(usize, usize)>,
    /// For each op, those that took its place.
    added_before: Vec<Range<usize>>,
}

impl Rewriter<'_> {
    fn run(&mut self, patterns: &[Pattern], limit: usize) -> Result<usize> {
        let mut rewrites = 0;
        while let Some((_, id)) = self.worklist.pop_first() {
            for pattern in patterns {
                if self.graph.places[id].is_none() {
                    break;
                }
                let op = &self.graph.ops[id];
                let mut builder = Builder { location: op.location.clone(), ..Builder::new(self.registry) };
                let checked = |values: Option<Vec<Value>>| {
                    let Some(values) = values else { return Ok(None) };
                    ensure!(types_of(&values) == types_of(&op.results), "a pattern changes the types of '{}'", op.name);
                    ensure!(rewrites < limit, "the patterns never stop rewriting '{}'", op.name);
                    Ok(Some(values))
                };
                let values = pattern(op, &self.graph, &mut builder).and_then(checked);
                if let Some(values) = values.map_err(|error| error.at(&op.location))? {
                    self.replace(id, builder.ops, values);
                    rewrites += 1;
                }
            }
        }
        Ok(rewrites)
    }

    fn replace(&mut self, id: usize, ops: Vec<Op>, values: Vec<Value>) {
        let graph = &mut self.graph;
        let added = graph.ops.len()..graph.ops.len() + ops.len();
        graph.ops.to_mut().extend(ops);
        graph.places.resize(added.end, graph.places[id]);
        added.clone().for_each(|new| graph.link(new));
        self.added_before.resize(added.end, 0..0);
        self.added_before[id] = added.clone();
        let replacements: ValueMap<Value> = graph.ops[id].results.iter().cloned().zip(values.clone()).collect();
        for (old, new) in graph.ops[id].results.clone().iter().zip(values) {
            let old = graph.chains.remove(old).unwrap_or_default();
            old.users.iter().for_each(|&user| graph.ops.to_mut()[user].substitute(&replacements));
            self.worklist.extend(old.users.iter().filter_map(|&user| Some((graph.places[user]?, user))));
            let chain = graph.chains.entry(new).or_default();
            chain.users.extend(old.users);
            chain.uses += old.uses;
        }
        self.worklist.extend(added.clone().filter_map(|new| Some((graph.places[new]?, new))));
        self.erase(id, added);
    }

    /// Erases an op, and then whatever is dead among `suspects` and the ops that fed the erased ones.
    fn erase(&mut self, id: usize, suspects: Range<usize>) {
        let (graph, mut suspects) = (&mut self.graph, Vec::from_iter(suspects.chain([id])));
        while let Some(next) = suspects.pop() {
            let op = &graph.ops[next];
            let is_dead = op.is_pure(self.registry) && op.results.iter().all(|result| graph.use_count(result) == 0);
            if (next == id || is_dead) && graph.places[next].take().is_some() {
                op.walk(&mut |op| {
                    for operand in &op.operands {
                        graph.chains.entry(operand.clone()).and_modify(|chain| {
                            chain.uses -= 1;
                            suspects.extend(chain.definer);
                        });
                    }
                });
            }
        }
    }

    fn into_ops(self, original: usize) -> Vec<Op> {
        let mut ops: Vec<_> = self.graph.ops.into_owned().into_iter().map(Some).collect();
        let (mut pending, mut ordered) = (Vec::from_iter((0..original).rev()), Vec::new());
        while let Some(id) = pending.pop() {
            pending.extend(self.added_before[id].clone().rev());
            ordered.extend(self.graph.places[id].and(ops[id].take()));
        }
        ordered
    }
}
