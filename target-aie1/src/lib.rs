//! GAIA's back end for AMD AI Engine v1.

pub mod aie1;
mod board;
pub mod device;
mod emit;
mod interface;
mod layer_config;
pub mod manifest;
mod names;
mod pipeline;
mod place;
mod platform;
mod report;
mod search;
mod select;
pub mod strategy;
mod threads;
pub mod timing;

pub use board::Board;
pub use emit::{Member, Project, TestVectors, WEIGHTS, combine, emit, emit_first, emulation_files, is_code};
use gaia_dialects::ir::Registry;
use gaia_passes::PassRegistry;
pub use layer_config::LayerConfig;
pub use pipeline::STAGES;
pub use place::place;
pub use platform::Platform;
pub use report::describe;
pub use search::ADVISE;
pub use select::{complete, select};

/// Adds this target's dialect and passes.
pub fn register(dialects: &mut Registry, passes: &mut PassRegistry) {
    dialects.add(aie1::dialect());
    passes.extend([interface::pass(), search::pass(), select::pass(), place::pass()]);
    timing::register(dialects, passes);
    passes.add(pipeline::pipeline());
}
