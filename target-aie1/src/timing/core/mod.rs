//! The time that one core takes: what the vendor's compiler is expected to make of a kernel.
//!
//! A [`program::Program`] is given registers and cut into blocks, each block is scheduled into bundles, and the
//! schedules are put together as [`code::Code`].

pub mod allocate;
pub mod banks;
mod bundle;
pub mod code;
mod dependence;
mod liveness;
pub mod pipeline;
pub mod program;
pub mod schedule;
mod settings;
pub mod translate;

#[cfg(test)]
mod tests;
