//! The `qnn` dialect: arithmetic on quantised tensors. Views, pads and layouts of those stay in `nn`.
//!
//! What an op does to each element is a scalar region of `loop`, which its interpreter and its lowering share.

mod body;
mod conversions;
mod elementwise;
mod functions;
mod layers;
mod reductions;

pub use body::Body;
pub use conversions::{from_float, is_port, to_bounds, to_float};
pub use elementwise::{FUNCTIONS, element_body};
pub use functions::{MAX_SOFTMAX_LENGTH, SoftmaxSteps};
pub use layers::{Layer, Products, layer_finish};
pub use reductions::{Reduce, Reduction, Softmax};

pub use crate::fixed_point::{ACCUMULATOR_BITS, shift_to_fit, stated_type, with_type};
use crate::ir::{Dialect, Elem, OpDef, Quant, Type, element_count};
use crate::{Result, bail};

/// The attribute of a [`QUANTIZE`] that the model was trained with.
pub const TRAINED: &str = "trained";
pub const QUANTIZE: &str = "qnn.quantize";
pub const DEQUANTIZE: &str = "qnn.dequantize";
pub const CAST: &str = "qnn.cast";
pub const REQUANTIZE: &str = "qnn.requantize";
pub const DENSE: &str = "qnn.dense";
pub const CONV: &str = "qnn.conv";
pub const MATMUL: &str = "qnn.matmul";
pub const POOL: &str = "qnn.pool";
pub const REDUCE: &str = "qnn.reduce";
pub const SOFTMAX: &str = "qnn.softmax";

pub fn dialect() -> Dialect {
    let mut ops = conversions::ops();
    ops.extend(layers::ops());
    ops.extend(reductions::ops());
    ops.extend(elementwise::ops());
    Dialect { name: "qnn", summary: "Integer arithmetic on quantised tensors, exact to the bit.", ops }
}

/// The element type of a quantised tensor.
pub fn quant_of(ty: &Type) -> Result<Quant> {
    let Elem::Quant(quant) = ty.elem() else { bail!("expected quantised elements, found {ty}") };
    Ok(quant)
}

fn typed(def: OpDef) -> OpDef {
    def.attr::<Type>("type", "The quantised type of the result's elements.")
}

fn result(shape: &[usize], quant: Quant) -> Result<Vec<Type>> {
    element_count(shape).map(|_| vec![Type::tensor(shape, Elem::Quant(quant))])
}
