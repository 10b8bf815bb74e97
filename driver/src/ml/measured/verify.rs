//! `gaia_ml verify`: holds a simulation against the golden values and the hard limits.

use std::path::PathBuf;
use std::process::ExitCode;

use gaia_dialects::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{FeedbackFlags, caveats, evidence_line, timing_lines, too_few_events};
use crate::feedback::{GeneratedProject, Simulation, Timing};
use crate::ir_file::{self, show_diagnostics};
use crate::project::merge;

const REPORT: &str = "verification_report.json";
const BACKEND: &str = "aiesim-artifacts";

#[derive(clap::Args)]
pub struct VerifyFlags {
    /// A project in which `make aiesim` has run
    project: PathBuf,
    #[command(flatten)]
    feedback: FeedbackFlags,
    /// Do not add a verified measurement to the database
    #[arg(long)]
    no_record: bool,
    #[arg(long, hide = true, value_parser = [BACKEND])]
    backend: Option<String>,
    /// Print the report, or the error, as JSON
    #[arg(long)]
    json: bool,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Verified,
    Incomplete,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Incomplete => "incomplete",
            Self::Failed => "failed",
        }
    }

    pub fn status(self) -> ExitCode {
        ExitCode::from(match self {
            Self::Verified => 0,
            Self::Failed => 1,
            Self::Incomplete => 2,
        })
    }
}

#[derive(Serialize)]
struct LimitCheck {
    metric: &'static str,
    required_max_us: f64,
    measured_us: Option<f64>,
    passed: bool,
}

pub struct Verification {
    pub outcome: Outcome,
    /// Why it is not verified.
    pub reasons: Vec<String>,
    pub timing: Option<Timing>,
    pub report: Value,
    text: String,
}

/// Gives the text to print.
pub fn verify(flags: &VerifyFlags) -> Result<(String, Outcome)> {
    let project = GeneratedProject::open(&flags.project)?;
    let verification = Verification::write(&project, &flags.feedback, !flags.no_record)?;
    show_diagnostics(&caveats(&project, verification.timing.as_ref()), None);
    let text = if flags.json { format!("{:#}\n", verification.report) } else { verification.text };
    Ok((text, verification.outcome))
}

impl Verification {
    /// Judges the project's last simulation, and writes the report into the project.
    pub fn write(project: &GeneratedProject, flags: &FeedbackFlags, record: bool) -> Result<Self> {
        let mut verification = Self::of(project, flags);
        let path = project.folder.join(REPORT);
        ir_file::write(&path, format!("{:#}\n", verification.report).as_bytes())?;
        if let Some(timing) =
            verification.timing.as_ref().filter(|_| record && verification.outcome == Outcome::Verified)
        {
            verification.text += &evidence_line(&flags.record(project, timing)?);
        }
        verification.text += &format!("Report: {}\n", path.display());
        Ok(verification)
    }

    fn of(project: &GeneratedProject, flags: &FeedbackFlags) -> Self {
        let mut numerical = json!({ "available": false, "passed": false });
        let mut text = String::new();
        let (mut failures, mut missing, timing) = match Simulation::read(project, flags.tolerance) {
            Ok(Simulation { values, failures, missing, has_all_values, timing }) => {
                numerical = json!({ "available": has_all_values, "passed": has_all_values && failures.is_empty() });
                merge(&mut numerical, json!(values));
                if values.value_count > 0 {
                    let (right, all, error) = (values.passing_count, values.value_count, values.max_abs_error);
                    text += &format!("Values: {right} of {all} are right; the largest error is {error:.1e}\n");
                }
                (failures, missing, timing)
            }
            Err(unreadable) => (Vec::new(), vec![unreadable.message()], None),
        };
        text.extend(timing.as_ref().map(|timing| timing_lines(project, timing)));
        let checks = check_limits(project, timing.as_ref(), &mut failures, &mut missing);
        let outcome = match (&failures[..], &missing[..]) {
            ([], []) => Outcome::Verified,
            ([], _) => Outcome::Incomplete,
            _ => Outcome::Failed,
        };
        let fingerprint = project.identity.fingerprint();
        let mut report = json!({
            "schema_version": 1,
            "outcome": outcome.name(),
            "backend": BACKEND,
            "project": project.folder.to_string_lossy(),
            "plan_fingerprint": fingerprint,
            "failures": failures,
            "missing_evidence": missing,
            "numerical": numerical,
            "timing": timing,
            "hard_timing_contract": {
                "requirements": Value::from_iter(LIMITS.map(|(metric, option)| (metric, limit(project, option)))),
                "passed": timing.is_some() && checks.iter().all(|check| check.passed),
                "checks": checks,
            },
        });
        report["timing"]["available"] = timing.is_some().into();
        text.extend(failures.iter().map(|failure| format!("Failed: {failure}\n")));
        text.extend(missing.iter().map(|lack| format!("Missing: {lack}\n")));
        let text = format!("Verification outcome: {}\nPlan fingerprint: {fingerprint}\n{text}", outcome.name());
        Self { outcome, reasons: [failures, missing].concat(), timing, report, text }
    }
}

/// Each figure, and the option that limits it.
const LIMITS: [(&str, &str); 2] =
    [("first_output_us", "required_first_output_us"), ("steady_state_ii_us", "required_ii_us")];

fn limit(project: &GeneratedProject, option: &str) -> Option<f64> {
    project.number(&format!("/schedule/options/{option}"))
}

fn check_limits(
    project: &GeneratedProject,
    timing: Option<&Timing>,
    failures: &mut Vec<String>,
    missing: &mut Vec<String>,
) -> Vec<LimitCheck> {
    let Some(timing) = timing else { return Vec::new() };
    let figures = [
        ("first output, from the simulation's start,", Some(timing.first_output_us), true),
        ("interval", timing.steady_state_ii_us, timing.whole_rounds),
    ];
    let mut checks = Vec::new();
    for ((metric, option), (name, measured_us, is_conclusive)) in LIMITS.into_iter().zip(figures) {
        let Some(required_max_us) = limit(project, option) else { continue };
        let excess = measured_us.filter(|&measured| measured > required_max_us * (1.0 + 1e-8));
        let passed = excess.is_none() && measured_us.is_some() && is_conclusive;
        match excess {
            Some(time) => failures.push(format!("the {name} is {time:.4} us, over the required {required_max_us:.4}")),
            None if !passed => missing.push(format!("the required interval is untested: {}", too_few_events(project))),
            None => {}
        }
        checks.push(LimitCheck { metric, required_max_us, measured_us, passed });
    }
    checks
}
