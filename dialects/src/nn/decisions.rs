//! Finds the ops on the way into a decision, where one bit of a result can become a whole step.

use crate::ir::{Decision, Op, Region, ValueMap};

/// For each op of a block, the decision that it leads to, or of several the one whose way is longest. `decision`
/// tells which an op takes itself. A product with weights is the last op of a way that ends there.
pub fn ways(block: &Region, decision: impl Fn(&Op) -> Option<Decision>) -> Vec<Option<Decision>> {
    let mut constants = ValueMap::<()>::default();
    for op in block.ops.iter().filter(|op| op.regions.is_empty()) {
        if op.operands.iter().all(|operand| constants.contains_key(operand)) {
            constants.extend(op.results.iter().map(|result| (result.clone(), ())));
        }
    }
    let (mut read, mut ways) = (ValueMap::<Decision>::default(), vec![None; block.ops.len()]);
    for (op, way) in block.ops.iter().zip(&mut ways).rev() {
        *way = op.results.iter().filter_map(|result| read.get(result).copied()).max();
        let ends_here = is_product(op) && op.operands.iter().take(2).any(|factor| constants.contains_key(factor));
        if let Some(passed) = way.filter(|&way| way == Decision::Branch || !ends_here).max(decision(op)) {
            op.walk(&mut |nested| {
                for operand in nested.operands.iter().filter(|operand| !constants.contains_key(operand)) {
                    read.entry(operand.clone()).and_modify(|known| *known = passed.max(*known)).or_insert(passed);
                }
            });
        }
    }
    ways
}

/// Whether an op sums products of its first two operands.
pub fn is_product(op: &Op) -> bool {
    matches!(op.mnemonic(), "dense" | "conv" | "matmul")
}
