//! `gaia_ml profile`: records the times of a simulation whose values are right.

use std::path::PathBuf;

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, error};
use serde_json::json;

use super::{FeedbackFlags, caveats, evidence_line, timing_lines};
use crate::feedback::{GeneratedProject, Simulation};
use crate::ir_file::{self, show_diagnostics};

const RESULT: &str = "gaia_feedback.json";

#[derive(clap::Args)]
pub struct ProfileFlags {
    /// A project in which `make aiesim` has run
    project: PathBuf,
    #[command(flatten)]
    feedback: FeedbackFlags,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    json: bool,
}

/// Gives the text to print.
pub fn profile(flags: &ProfileFlags) -> Result<String> {
    let project = GeneratedProject::open(&flags.project)?;
    let run = Simulation::read(&project, flags.feedback.tolerance)?;
    let Some(timing) = run.timing.filter(|_| run.failures.is_empty()) else {
        let refusal = error!("nothing was recorded: {}", [run.failures, run.missing].concat().join("; "));
        return Err(refusal.code(Code::CompileException));
    };
    let recorded = flags.feedback.record(&project, &timing)?;
    let result = format!("{:#}\n", json!(recorded));
    ir_file::write(&project.folder.join(RESULT), result.as_bytes())?;
    show_diagnostics(&caveats(&project, Some(&timing)), None);
    if flags.json {
        return Ok(result);
    }
    Ok(format!(
        "Recorded AIE v1 feedback: {}\nPlan fingerprint: {}\nValues: all {} are right\n{}{}",
        project.folder.display(),
        recorded.fingerprint,
        run.values.value_count,
        timing_lines(&project, &timing),
        evidence_line(&recorded),
    ))
}
