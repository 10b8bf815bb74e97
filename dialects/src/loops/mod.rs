//! The `loop` dialect: structured nests with the meaning of `linalg.generic`, and views.

mod generic;
mod scalar;
mod view;

pub use generic::{Nest, advance};
pub use scalar::{ScalarProgram, combiner};
pub use view::{pad, padded_positions, view_positions};

use crate::ir::{Dialect, OpDef};
use crate::nn;

pub const GENERIC: &str = "loop.generic";
pub const YIELD: &str = "loop.yield";
pub const SCALAR: &str = "loop.scalar";
pub const CONSTANT: &str = "loop.constant";
pub const RESHAPE: &str = "loop.reshape";
pub const VIEW: &str = "loop.view";
pub const PAD: &str = "loop.pad";
pub const CONCAT: &str = "loop.concat";
pub const FOREST: &str = "loop.forest";

pub fn dialect() -> Dialect {
    let mut ops = vec![generic::op(), OpDef::terminator(YIELD, "Ends a scalar body with its values.")];
    ops.extend([nn::constant(CONSTANT), nn::reshape(RESHAPE), view::op(), pad(PAD), nn::concat(CONCAT)]);
    ops.push(crate::forest::op(FOREST));
    ops.extend(scalar::ops());
    Dialect { name: "loop", summary: "Loop nests with affine index maps and a scalar body, and views.", ops }
}
