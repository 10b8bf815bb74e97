//! `compile --verify`: runs a project's C++ on the host emulation, and compares it with the interpreter.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, error};
use serde::Serialize;

use crate::rows;

const RESULTS: &str = "hostsim_output/output.csv";
/// A value may be off by this much of its own size, plus this much of the outputs' root mean square.
const TOLERANCE: f64 = 1e-4;

#[derive(Serialize)]
pub struct Verdict {
    pub passed: bool,
    events: usize,
    /// Absent if the C++ gave no results to compare.
    #[serde(flatten)]
    errors: Option<Errors>,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Serialize)]
struct Errors {
    max_absolute_error: f64,
    absolute_tolerance: f64,
    relative_tolerance: f64,
}

/// An error means that the check could not be tried.
pub fn verify(project: &Path, golden: &[Vec<f32>]) -> Result<Verdict> {
    let _span = tracing::info_span!("verify").entered();
    let compiler = std::env::var("HOSTSIM_CXX").unwrap_or_else(|_| "g++".to_owned());
    let run = |command: &mut Command| {
        command.stdin(Stdio::null()).output().map_err(|cause| {
            error!("cannot run {}: {cause}", command.get_program().display())
                .help("--verify needs make and g++; the project itself is complete")
                .code(Code::CompileException)
        })
    };
    // The Makefile would take INPUT from the environment too, and run other events than the golden ones.
    let made =
        run(Command::new("make").arg("hostsim").current_dir(project).env_remove("INPUT").env_remove("MAKEFLAGS"))?;
    let results = if made.status.success() {
        rows::read(&project.join(RESULTS), golden.first().map_or(0, Vec::len)).map_err(|error| error.message())
    } else {
        run(Command::new(compiler.split_whitespace().next().unwrap_or_default()).arg("--version"))?;
        Err(format!("make hostsim failed:\n{}", String::from_utf8_lossy(&made.stderr).trim_end()))
    };
    Ok(results.map_or_else(|message| Verdict::failed(golden, message), |file| compare(&file.rows, golden)))
}

fn compare(results: &[Vec<f32>], golden: &[Vec<f32>]) -> Verdict {
    if results.len() != golden.len() {
        return Verdict::failed(golden, format!("the C++ gave {} events", results.len()));
    }
    let finite = || golden.iter().flatten().filter(|value| value.is_finite());
    let mean_square = finite().map(|&value| f64::from(value).powi(2)).sum::<f64>() / finite().count().max(1) as f64;
    let absolute_tolerance = TOLERANCE * mean_square.sqrt();
    let (mut max_absolute_error, mut message) = (0f64, None);
    for (event, (results, golden)) in (1..).zip(results.iter().zip(golden)) {
        for (column, (&got, &want)) in (1..).zip(results.iter().zip(golden)) {
            if got == want || (got.is_nan() && want.is_nan()) {
                continue;
            }
            let comparable = got.is_finite() && want.is_finite();
            let error = if comparable { (f64::from(got) - f64::from(want)).abs() } else { f64::INFINITY };
            max_absolute_error = max_absolute_error.max(error);
            if message.is_none() && !(comparable && error <= absolute_tolerance + TOLERANCE * f64::from(want).abs()) {
                message =
                    Some(format!("output {column} of event {event} is {got:?}, but the interpreter gives {want:?}"));
            }
        }
    }
    let errors = Some(Errors { max_absolute_error, absolute_tolerance, relative_tolerance: TOLERANCE });
    Verdict { passed: message.is_none(), events: golden.len(), errors, message }
}

impl Verdict {
    fn failed(golden: &[Vec<f32>], message: String) -> Self {
        Self { passed: false, events: golden.len(), errors: None, message: Some(message) }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verification {} on {} events", if self.passed { "passed" } else { "FAILED" }, self.events)?;
        if let Some(Errors { max_absolute_error, absolute_tolerance, relative_tolerance }) = &self.errors {
            write!(f, ": the C++ differs from the interpreter by at most {max_absolute_error:.1e}")?;
            write!(f, " (allowed: {absolute_tolerance:.1e} + {relative_tolerance:.0e} * |value|)")?;
        }
        self.message.iter().try_for_each(|message| write!(f, "\n{message}"))
    }
}

#[cfg(test)]
mod tests {
    use super::compare;

    #[test]
    fn only_close_results_pass() {
        let golden = [vec![1.0, f32::NAN, f32::INFINITY], vec![-1.0, 1.0, 1.0]];
        let with = |column: usize, value| {
            let mut results = golden.clone();
            results[0][column] = value;
            compare(&results, &golden).passed
        };
        assert!(with(0, 1.0) && with(0, 1.000_15));
        assert!(!with(0, 1.000_25) && !with(0, f32::NAN) && !with(0, f32::INFINITY));
        assert!(!with(1, 0.0) && !with(2, f32::MAX) && !with(2, f32::NEG_INFINITY));
        assert!(!compare(&golden[..1], &golden).passed);
    }
}
