//! GAIA's pass manager, and every pass that knows no target.

mod attention;
pub mod cleanup;
pub mod forest;
mod forest_inputs;
pub mod front_end;
pub mod generate;
pub mod kernel;
pub mod layer_config;
pub mod layout;
mod manager;
mod monotone;
mod nn_to_loop;
mod options;
mod pass;
mod pipeline;
pub mod plan;
pub mod port_formats;
pub mod quantize;
pub mod reloadable;
pub mod saturate;
pub mod schedule;
pub mod sizes;
mod thresholds;

pub use manager::{Instrumentation, PassManager};
pub use options::{OptionDef, Options};
pub use pass::{Action, Context, PassDef, PassRegistry};
pub use pipeline::{parse_options, parse_pipeline};

/// A registry of every pass in this crate.
pub fn registry() -> PassRegistry {
    let mut registry = PassRegistry::default();
    registry.extend(front_end::passes());
    registry.add(port_formats::pass());
    registry.add(reloadable::pass());
    registry.extend(saturate::passes());
    registry.add(forest_inputs::pass());
    registry.add(thresholds::pass());
    registry.extend(cleanup::passes());
    registry.add(attention::pass());
    registry.extend(quantize::passes());
    registry.add(layout::pass());
    registry.add(nn_to_loop::pass());
    registry.extend(schedule::passes());
    registry.add(generate::pass());
    registry.extend(kernel::passes());
    registry
}
