//! The generic IR that every dialect is written in.

mod affine;
mod attr;
mod builder;
mod diagnostic;
mod interpret;
mod layout;
mod location;
pub mod machine;
mod op;
mod parse;
mod print;
mod quant;
mod registry;
pub mod shape;
mod tensor;
mod types;
mod verify;

pub use affine::{AffineExpr, AffineMap};
pub use attr::{Attr, Attrs, FloatBits, FromAttr};
pub use builder::{Builder, convert_region};
pub use diagnostic::{Code, Diagnostic, Error, Result, Severity};
pub use interpret::Interpreter;
pub use layout::{Border, Layout};
pub use location::{Location, Position};
pub use op::{Module, Op, Region, Value, ValueMap, types_of};
pub use parse::{Cursor, parse};
pub use print::PrintOptions;
pub use quant::{Quant, storage_bounds};
pub use registry::{AttrDef, Decision, Dialect, Evaluator, Example, OpDef, Registry, Semantics};
pub use tensor::{Data, Tensor};
pub use types::{Elem, MAX_ELEMENTS, Type, element_count};
pub use verify::{check_isolated, verify};
