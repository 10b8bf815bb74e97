//! The `loop` dialect: structured nests with the meaning of `linalg.generic`, and views.

mod generic;
mod ports;
mod scalar;
mod view;

pub use generic::{Nest, advance, check_body, to_tensor};
pub use scalar::{Number, ScalarProgram, WIDE, combiner, conversion_bits, scalar_type, start_of, summed_product};
pub use view::{View, view_positions};

use crate::common_ops::{concat, constant, pad, reshape};
use crate::ir::{Dialect, OpDef};

pub const GENERIC: &str = "loop.generic";
pub const YIELD: &str = "loop.yield";
pub const SCALAR: &str = "loop.scalar";
pub const INTEGER: &str = "loop.integer";
pub const PRODUCT: &str = "loop.product";
pub const MUL_SHIFT: &str = "loop.mul_shift";
pub const TO_FLOAT: &str = "loop.to_float";
pub const TO_INTEGER: &str = "loop.to_integer";
pub const QUANTIZE: &str = "loop.quantize";
pub const DEQUANTIZE: &str = "loop.dequantize";
pub const CONSTANT: &str = "loop.constant";
pub const RESHAPE: &str = "loop.reshape";
pub const VIEW: &str = "loop.view";
pub const PAD: &str = "loop.pad";
pub const CONCAT: &str = "loop.concat";
pub const STATE: &str = "loop.state";
pub const KEEP: &str = "loop.keep";
pub const FEEDBACK: &str = "loop.feedback";
pub const CLOSE: &str = "loop.close";
pub const FOREST: &str = "loop.forest";

pub fn dialect() -> Dialect {
    let mut ops = vec![generic::op(), OpDef::terminator(YIELD, "Ends a scalar body with its values.")];
    ops.extend([constant(CONSTANT), reshape(RESHAPE), view::op(), pad(PAD), concat(CONCAT)]);
    ops.push(crate::forest::op(FOREST));
    ops.extend(crate::feedback::state_ops());
    ops.extend(crate::state::ops("loop"));
    ops.extend(ports::ops().into_iter().chain(scalar::ops()));
    Dialect { name: "loop", summary: "Loop nests with affine index maps and a scalar body, and views.", ops }
}
