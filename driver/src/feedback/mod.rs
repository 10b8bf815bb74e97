//! Measurements from Vitis's aiesimulator: reading them, checking them, and keeping them by plan.

pub mod beats;
mod database;
mod generated;
mod simulation;
mod values;

pub use self::database::{DEFAULT_DATABASE, Database, Observation, Recorded};
pub use self::generated::GeneratedProject;
pub use self::simulation::{Simulation, Timing, mark_earlier_simulation};
pub use self::values::{Comparison, ToleranceFlags};
