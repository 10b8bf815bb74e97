//! The commands and flags that close the loop with Vitis.

pub mod calibration;
pub mod measure;
pub mod profile;
pub mod verify;

use std::path::PathBuf;

use gaia_dialects::Result;
use gaia_dialects::ir::{Diagnostic, Severity};

use crate::feedback::{DEFAULT_DATABASE, Database, GeneratedProject, Observation, Recorded, Timing, ToleranceFlags};

/// How a simulation is judged, and where it is recorded.
#[derive(clap::Args)]
pub struct FeedbackFlags {
    /// The feedback database
    #[arg(long, value_name = "FILE", default_value = DEFAULT_DATABASE)]
    database: PathBuf,
    /// Where the measurement comes from, in your words
    #[arg(long, value_name = "TEXT", default_value = "Vitis AIESim")]
    source: String,
    #[command(flatten)]
    tolerance: ToleranceFlags,
}

impl FeedbackFlags {
    fn record(&self, project: &GeneratedProject, timing: &Timing) -> Result<Recorded> {
        Database::record(&self.database, project, &Observation::new(project, timing, &self.source))
    }
}

/// What the reader of a measurement should know.
fn caveats(project: &GeneratedProject, timing: Option<&Timing>) -> Vec<Diagnostic> {
    let edited = "the sources were edited after compilation, so they have a fingerprint of their own";
    let brief = timing.filter(|timing| !timing.whole_rounds).map(|_| too_few_events(project));
    let messages = project.is_edited().then(|| edited.to_owned()).into_iter().chain(brief);
    messages.map(|message| Diagnostic::new(Severity::Warning, message)).collect()
}

fn too_few_events(project: &GeneratedProject) -> String {
    format!("a steady interval needs at least {} events; compile with more", project.round + 1)
}

fn microseconds(time: Option<f64>) -> String {
    time.map_or("none".into(), |time| format!("{time:.4} us"))
}

fn timing_lines(project: &GeneratedProject, timing: &Timing) -> String {
    let modelled = |key| microseconds(project.number(&format!("/program_latency/{key}")));
    format!(
        "First output: {} measured from the simulation's start, {} modelled from the first input\n\
         Interval: {} measured, {} modelled\n",
        microseconds(Some(timing.first_output_us)),
        modelled("first_output_us"),
        microseconds(timing.steady_state_ii_us),
        modelled("steady_state_ii_us"),
    )
}

fn evidence_line(recorded: &Recorded) -> String {
    let Recorded { database, duplicate, aggregate, .. } = recorded;
    format!(
        "Evidence: samples={}, confidence={}, duplicate={}, database={database}\n",
        aggregate.sample_count,
        aggregate.confidence,
        if *duplicate { "yes" } else { "no" },
    )
}
