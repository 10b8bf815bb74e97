//! GAIA's generic IR and its target-independent dialects.

pub mod builtin;
pub mod categories;
pub mod common_ops;
pub mod elementwise;
pub mod feedback;
pub mod fixed_point;
pub mod forest;
pub mod host;
mod interpreter;
pub mod ir;
pub mod kernel;
pub mod loops;
pub mod nn;
pub mod onnx;
pub mod qnn;
pub mod rows;
pub mod sched;
pub mod state;

pub use interpreter::Interpreter;
pub use ir::{Error, Result};

/// A registry of every dialect in this crate.
pub fn registry() -> ir::Registry {
    let mut registry = ir::Registry::default();
    registry.add(builtin::dialect());
    registry.add(onnx::dialect());
    registry.add(nn::dialect());
    registry.add(qnn::dialect());
    registry.add(loops::dialect());
    registry.add(sched::dialect());
    registry.add(kernel::dialect());
    registry
}
