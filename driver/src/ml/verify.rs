//! `compile --verify`: runs a project's C++ on the host emulation, and compares it with the interpreter.

use std::fmt;
use std::path::Path;

use gaia_dialects::Result;
use gaia_passes::quantize::Accuracy;
use serde::Serialize;

use crate::emulation::Emulation;
use crate::project::{Difference, Events, Leeway, golden};
use crate::rows::Spool;

#[derive(Serialize)]
pub struct Verdict {
    pub passed: bool,
    events: usize,
    /// Absent if the C++ gave no results to compare.
    #[serde(flatten)]
    errors: Option<Difference>,
    /// From the user's golden file, if the project has its rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    golden_file: Option<Difference>,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// An error means that the check could not be tried.
pub fn verify(project: &Path, events: &Events, accuracy: Option<&Accuracy>) -> Result<Verdict> {
    let _span = tracing::info_span!("verify").entered();
    let results = Emulation::open(project)?.run(None, false)?;
    let mut verdict = match &results {
        Ok(results) => compare(results, &events.interpreted, accuracy)?,
        Err(message) => Verdict::failed(&events.interpreted, message.clone()),
    };
    if let (Ok(results), Some(file), true) = (&results, events.adopted(), verdict.passed) {
        let difference = Difference::between(results, &file.rows, golden::TOLERANCE)?;
        verdict.message = difference.first_mismatch(&file.name);
        (verdict.passed, verdict.golden_file) = (verdict.message.is_none(), Some(difference));
    }
    Ok(verdict)
}

fn compare(results: &Spool, golden: &Spool, accuracy: Option<&Accuracy>) -> Result<Verdict> {
    if results.len() != golden.len() {
        return Ok(Verdict::failed(golden, format!("the C++ gave {} events", results.len())));
    }
    let errors = Difference::within(results, golden, Leeway::of(accuracy))?;
    let message = errors.first_mismatch("the interpreter");
    Ok(Verdict { passed: message.is_none(), events: golden.len(), errors: Some(errors), golden_file: None, message })
}

impl Verdict {
    fn failed(golden: &Spool, message: String) -> Self {
        Self { passed: false, events: golden.len(), errors: None, golden_file: None, message: Some(message) }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verification {} on {} events", if self.passed { "passed" } else { "FAILED" }, self.events)?;
        self.errors.iter().try_for_each(|errors| write!(f, ": the C++ differs from the interpreter by {errors}"))?;
        if let Some(difference) = &self.golden_file {
            write!(f, ", and from the golden file by at most {:.1e}", difference.max_absolute_error)?;
        }
        self.message.iter().try_for_each(|message| write!(f, "\n{message}"))
    }
}

#[cfg(test)]
mod tests {
    use gaia_passes::quantize::{Accuracy, ModelAccuracy};

    use super::{Spool, compare};

    fn passes(results: &[Vec<f32>], golden: &[Vec<f32>]) -> bool {
        let [results, golden] = [results, golden].map(|rows| Spool::collect(rows.iter().cloned().map(Ok)).unwrap());
        compare(&results, &golden, None).unwrap().passed
    }

    #[test]
    fn only_close_results_pass() {
        let golden = [vec![1.0, f32::NAN, f32::INFINITY], vec![-1.0, 1.0, 1.0]];
        let with = |column: usize, value| {
            let mut results = golden.clone();
            results[0][column] = value;
            passes(&results, &golden)
        };
        assert!(with(0, 1.0) && with(0, 1.000_15));
        assert!(!with(0, 1.000_25) && !with(0, f32::NAN) && !with(0, f32::INFINITY));
        assert!(!with(1, 0.0) && !with(2, f32::MAX) && !with(2, f32::NEG_INFINITY));
        assert!(!passes(&golden[..1], &golden));
    }

    #[test]
    fn integers_must_be_equal_and_mixed_graphs_within_their_steps() {
        let model = ModelAccuracy {
            relative_rms_error: 0.0,
            max_absolute_error: 0.0,
            changed_classifications: 0,
            is_classifier: false,
            events: 1,
        };
        let passes = |value, all_integer, rounding_tolerance| {
            let accuracy = Accuracy { model: model.clone(), layers: Vec::new(), all_integer, rounding_tolerance };
            let [result, golden] = [value, 1.0].map(|value| Spool::collect([Ok(vec![value])].into_iter()).unwrap());
            compare(&result, &golden, Some(&accuracy)).unwrap().passed
        };
        assert!(passes(1.0, true, 0.0) && !passes(1f32.next_up(), true, 0.0));
        assert!(passes(1.02, false, 0.02) && !passes(1.03, false, 0.02));
    }
}
