//! What extraction pays for an op and for a constant.

use gaia_dialects::ir::{Attrs, OpDef, Type};

/// The cost of one multiply-add. Finer steps only break ties.
pub const UNIT: u128 = 1024;

/// Positive even for a view, so that of two forms with equal work the one with fewer ops wins.
pub fn op_cost(def: &OpDef, operands: &[Type], attrs: &Attrs, results: &[Type]) -> u128 {
    (u128::from(def.work(operands, attrs, results)) + 1) * UNIT
}

/// A constant takes no work, but a smaller one is preferred.
pub fn constant_cost(ty: &Type) -> u128 {
    1 + u128::from(ty.count().max(1).ilog2())
}
