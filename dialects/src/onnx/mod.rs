//! The `onnx` dialect, one op for each node of a file's graph, and the reader that makes it.
//!
//! To support another operator, add an entry under `operators/`, and its rule under `rewrites/rules/onnx/`.

mod addressing;
mod attributes;
mod data_type;
mod decisions;
mod file;
mod file_limits;
mod flatten;
mod import;
mod inference;
mod input_shape;
mod integers;
mod lowering;
mod numbers;
mod operator;
mod operators;
mod outline;
mod partition;
mod take;
mod tensors;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
}

pub use file::Model;
pub use import::{Expansions, ImportOptions, Imported, Lowering, unsupported};
pub use input_shape::InputShape;
pub use operator::OPSET;
pub use operators::{OperatorSummary, supported_operators};
pub use outline::{NodeOutline, Outline, PortOutline};
pub use partition::{Part, Partition, Partitioner, Place, PlacedNode, Port, Side};

use crate::common_ops::constant;
use crate::ir::{Attrs, Builder, Dialect, Op, Value};
use crate::{Result, attrs, nn};

/// An initializer, or what a node computes from constants alone.
pub const CONSTANT: &str = "onnx.constant";

pub fn dialect() -> Dialect {
    let constant = constant(CONSTANT).optional_attr::<String>("name", "The tensor's name in the file.");
    let ops = std::iter::once(constant).chain(operators::all().filter_map(operator::Operator::declare)).collect();
    let summary = "The file's graph, one op for each node. Inputs that must be constant are attributes here.";
    Dialect { name: "onnx", summary, ops }
}

/// Adds the ops that compute an `onnx` op, and returns their results. They are `nn` ops or simpler `onnx` ops. An
/// operator that a rule lowers gives `None`, as do the ops of other dialects.
pub fn lower(op: &Op, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    if op.name == CONSTANT {
        let value: crate::ir::Tensor = op.attrs.get("value")?;
        return builder.op(nn::CONSTANT, &[], attrs! { value = value }).map(Some);
    }
    operators::of(op).map_or(Ok(None), |operator| operator.lower(builder, &op.operands, &op.attrs))
}

/// An op's attributes, and the default value of each one that an `onnx` op leaves out.
pub fn attributes_with_defaults(op: &Op) -> Attrs {
    operators::of(op).map_or_else(|| op.attrs.clone(), |operator| operator.with_defaults(&op.attrs).into_owned())
}
