//! The `nn` dialect: a small set of tensor operations with static shapes and no opset quirks.

mod arithmetic;
mod attention;
mod convolution;
mod decisions;
mod layout;
mod linear;
mod quantizer;
mod recurrence;
pub mod states;
mod take;
mod views;
mod window;

pub(crate) use arithmetic::reduced_shape;
pub use arithmetic::{ArgSort, MAX_ROUNDS, Reduce, Scatter, Softmax, apply, reducer, scatterer};
pub use attention::{ATTENTION, Attention};
pub use convolution::{Conv, Pool, window};
pub(crate) use convolution::{conv_shape, pool_shape};
pub use decisions::{is_product, ways};
pub use layout::{Reinterpret, border_read, store};
pub(crate) use layout::{channels_last, in_any_layout};
pub use linear::{Dense, Matmul, activation};
pub(crate) use linear::{dense_shape, product_shape};
pub use quantizer::Quantizer;
pub use recurrence::{Activation, Cell, IntegerProduct, RECURRENCE, REVERSE, Recurrence};
pub use take::{Take, collect_takes, expand_takes, taken};
pub use views::{Broadcast, Gather, Slice, Transpose};
pub use window::{MAX_SPATIAL_AXES, Window};

use crate::ir::{Attrs, Code, Dialect, Elem, Op, OpDef, Region, Type, Value, float_shape, shape};
use crate::{Result, common_ops, error};

pub const CONSTANT: &str = "nn.constant";
pub const FOREST: &str = "nn.forest";
pub const CONV: &str = "nn.conv";
pub const POOL: &str = "nn.pool";
pub const PAD: &str = "nn.pad";
pub const GATHER: &str = "nn.gather";
pub const SCATTER: &str = "nn.scatter";
pub const ARG_SORT: &str = "nn.arg_sort";
pub const PACK: &str = "nn.pack";
pub const UNPACK: &str = "nn.unpack";
pub const BORDER: &str = "nn.border";
pub const REINTERPRET: &str = "nn.reinterpret";
pub const QUANTIZER: &str = "nn.quantizer";
pub const STATE: &str = "nn.state";
pub const KEEP: &str = "nn.keep";
pub const OPAQUE: &str = "nn.opaque";

pub fn dialect() -> Dialect {
    let opaque =
        OpDef::new(OPAQUE, "An ONNX operator that is not built in, with its attributes. A rule may expand it.")
            .variadic("inputs")
            .attr::<String>("op_type", "The operator's name.")
            .optional_attr::<String>("domain", "Its domain, unless that is the default one.")
            .open_attrs()
            // Dearer than any expansion, so that extraction never keeps it by choice.
            .cost(|_, _, _| 1 << 44);
    let mut ops = vec![common_ops::constant(CONSTANT), opaque, crate::forest::op(FOREST)];
    ops.extend(linear::ops());
    ops.extend(convolution::ops());
    ops.extend(arithmetic::ops().map(layout::in_any_layout));
    ops.push(quantizer::op());
    ops.extend(recurrence::ops().into_iter().chain([attention::op()]));
    ops.extend(views::ops());
    ops.extend([views::gather(), arithmetic::scatter(), arithmetic::arg_sort(), take::op()]);
    ops.extend(layout::ops());
    ops.extend(crate::state::ops("nn"));
    Dialect { name: "nn", summary: "Tensor operations with static shapes. Equality saturation works here.", ops }
}

/// The input, weights and bias of a dense layer or a convolution.
pub fn layer_operands(op: &Op) -> Option<[&Value; 3]> {
    let dense = Dense::of(op).map(|dense| [dense.x(), dense.weights(), dense.bias()]);
    dense.or(Conv::of(op).map(|conv| [conv.x(), conv.weights(), conv.bias()]))
}

/// Whether any op of a block gives a packed tensor.
pub fn has_packed(body: &Region) -> bool {
    body.ops.iter().flat_map(|op| &op.results).any(|value| value.ty().is_packed())
}

/// The attribute `axis` of an op that takes or gives indices along it, which are floats.
fn indexed_axis(shape: &[usize], attrs: &Attrs) -> Result<usize> {
    const MAX_SIZE: usize = 1 << 22;
    let axis = attrs.get("axis")?;
    shape::check_axis(shape, axis)?;
    if !(1..=MAX_SIZE).contains(&shape[axis]) {
        let message = error!("computed indices need an axis of 1 to {MAX_SIZE} elements, not {}", shape[axis]);
        return Err(message.help("leave the node to the host with --host-fallback").code(Code::UnsupportedOp));
    }
    Ok(axis)
}

/// The size of the axis along which such an op compares.
fn steps(ty: &Type, attrs: &Attrs) -> u64 {
    attrs.get("axis").ok().and_then(|axis: usize| ty.shape().get(axis)).map_or(1, |&size| size as u64)
}

fn float_result(shape: &[usize]) -> Result<Vec<Type>> {
    crate::ir::element_count(shape)?;
    Ok(vec![Type::tensor(shape, Elem::F32)])
}
