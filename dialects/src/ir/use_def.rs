//! Which op defines each value of a block, and which ops use it.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Op, Region, Tensor, Value, ValueMap};

/// The use-def chains of one block. A use inside a nested region counts as one by the op that holds the region.
///
/// ```
/// use gaia_dialects::ir::{UseDef, parse};
///
/// let module = parse("square.mlir", r#"func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
///   %y = "nn.mul"(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
///   return %y : tensor<4xf32>
/// }"#)?;
/// let body = &module.model()?.regions[0];
/// let (chains, x, y) = (UseDef::new(body), &body.args[0], &body.yielded()[0]);
/// assert!(chains.defining_op(x).is_none());
/// assert!(chains.defining_op(y).is_some_and(|op| op.name == "nn.mul"));
/// assert_eq!(chains.use_count(x), 2);
/// assert!(chains.only_user(y).is_some_and(|op| op.name == "func.return"));
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub struct UseDef<'r> {
    /// The block's ops, then those that a rewriter has added.
    pub(super) ops: Cow<'r, [Op]>,
    /// For each op, its place in the block, unless it was erased. A new op has the place of the one that it replaces.
    pub(super) places: Vec<Option<usize>>,
    pub(super) chains: ValueMap<Chain>,
}

#[derive(Default)]
pub(super) struct Chain {
    pub definer: Option<usize>,
    /// An op for each use. Erased ones stay, so that erasing takes no search.
    pub users: SmallVec<[usize; 2]>,
    pub uses: usize,
}

impl<'r> UseDef<'r> {
    pub fn new(block: &'r Region) -> Self {
        Self::of(Cow::Borrowed(&block.ops))
    }

    pub(super) fn of(ops: Cow<'r, [Op]>) -> Self {
        let mut chains = Self { places: (0..ops.len()).map(Some).collect(), ops, chains: ValueMap::default() };
        (0..chains.ops.len()).for_each(|id| chains.link(id));
        chains
    }

    pub(super) fn link(&mut self, id: usize) {
        self.ops[id].walk(&mut |op| {
            for operand in &op.operands {
                let chain = self.chains.entry(operand.clone()).or_default();
                chain.users.push(id);
                chain.uses += 1;
            }
        });
        for result in &self.ops[id].results {
            self.chains.entry(result.clone()).or_default().definer = Some(id);
        }
    }

    /// There is none for an argument of the block, or for a value from outside it.
    pub fn defining_op(&self, value: &Value) -> Option<&Op> {
        Some(&self.ops[self.chains.get(value)?.definer?])
    }

    /// The place in the block of the op that defines a value.
    pub fn position(&self, value: &Value) -> Option<usize> {
        self.places[self.chains.get(value)?.definer?]
    }

    /// The tensor of a value that a `constant` op defines.
    pub fn constant(&self, value: &Value) -> Option<Tensor> {
        self.defining_op(value)?.constant()
    }

    /// An op for each use.
    pub fn users(&self, value: &Value) -> impl Iterator<Item = &Op> {
        let users = self.chains.get(value).into_iter().flat_map(|chain| &chain.users);
        users.filter(|&&id| self.places[id].is_some()).map(|&id| &self.ops[id])
    }

    pub fn use_count(&self, value: &Value) -> usize {
        self.chains.get(value).map_or(0, |chain| chain.uses)
    }

    /// The user of a value that has one use.
    pub fn only_user(&self, value: &Value) -> Option<&Op> {
        (self.use_count(value) == 1).then(|| self.users(value).next()).flatten()
    }
}
