//! `compile --verify`: runs a project's C++ on the host emulation, and compares it with the model as the user gave it.

use std::fmt;
use std::path::Path;

use gaia_dialects::Result;
use gaia_dialects::host::Host;
use gaia_dialects::ir::{Module, Registry};
use gaia_passes::quantize::Accuracy;
use itertools::Itertools;
use serde::Serialize;

use crate::emulation::{Emulation, Mode};
use crate::project::{Difference, Events, Leeway, interpret, output_widths, worst_output};
use crate::rows::Spool;
use gaia_dialects::Interpreter;

/// The forms of a model that results are held to.
#[derive(Clone)]
pub struct Forms {
    /// As the user gave it, so that it shares no fault with the rules.
    pub original: Module,
    /// After the rules, and before quantisation.
    pub simplified: Module,
    /// At the end of stage `math`.
    pub math: Module,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    pub passed: bool,
    events: usize,
    /// From the model, or from a quantised one's integer form. It is absent if the C++ gave no results to compare.
    #[serde(flatten)]
    errors: Option<Difference>,
    /// From the user's golden file.
    #[serde(skip_serializing_if = "Option::is_none")]
    golden_file: Option<Difference>,
    /// Of a quantised model's worst output, against the model and against the golden file.
    #[serde(skip_serializing_if = "Option::is_none")]
    relative_rms_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    golden_relative_rms_error: Option<f64>,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// An error means that the check could not be tried.
pub fn verify(project: &Path, events: &Events, forms: &Forms, registry: &Registry) -> Result<Verdict> {
    let _span = tracing::info_span!("verify").entered();
    let mut verdict = Verdict { events: events.inputs.len(), ..Verdict::default() };
    let emulation = Emulation::open(project)?;
    let faults = match emulation.run(None, Mode::default())? {
        Ok(results) if results.len() == verdict.events => {
            let faults = verdict.compare(&results, events, forms, registry)?;
            faults.into_iter().chain(lockstep_fault(&emulation, &results)?).collect()
        }
        Ok(results) => vec![format!("the C++ gave {} events", results.len())],
        Err(message) => vec![message],
    };
    Ok(Verdict { passed: faults.is_empty(), message: (!faults.is_empty()).then(|| faults.join("\n")), ..verdict })
}

/// Events that come one at a time must give the same bits as those that follow each other closely.
fn lockstep_fault(emulation: &Emulation, streamed: &Spool) -> Result<Option<String>> {
    let fault = match emulation.run(None, Mode { lockstep: true, ..Mode::default() })? {
        Ok(results) if results.len() != streamed.len() => Some(format!("the C++ gave {} events", results.len())),
        Ok(results) => Difference::within(&results, streamed, &[streamed.width()], &Leeway::of_tensors(0.0))?
            .first_mismatch("the run without pauses"),
        Err(message) => Some(message),
    };
    Ok(fault.map(|fault| format!("with LOCKSTEP=1, {fault}")))
}

impl Verdict {
    /// Records the differences, and gives the faults.
    fn compare(&mut self, results: &Spool, events: &Events, forms: &Forms, registry: &Registry) -> Result<Vec<String>> {
        let (function, accuracy) = (forms.math.model()?, Accuracy::of(&forms.math)?);
        let within = |got, want, leeway| Difference::within(got, want, &output_widths(function), &leeway);
        let errors = self.errors.insert(within(results, &events.interpreted, Leeway::of(accuracy.as_ref()))?);
        let mut faults =
            Vec::from_iter(errors.first_mismatch(if accuracy.is_some() { "its integer form" } else { "the model" }));
        if let Some(accuracy) = &accuracy {
            let run =
                |module| Spool::collect(interpret(&events.inputs, &Interpreter::new(module, registry)?).flatten_ok());
            let (original, widths) = (run(&forms.original)?, output_widths(function));
            // Random events are not what the scales were calibrated for, so on those only the rules can be judged.
            if events.sha256.is_none() && Host::of(function)?.source.is_some() {
                let found = Difference::within(&run(&forms.simplified)?, &original, &widths, &Leeway::of(None))?;
                faults.extend(found.first_mismatch("the model").map(|fault| format!("after the rules, {fault}")));
            } else {
                let worst = worst_output(results, &original, function)?;
                faults.extend(worst.beyond(accuracy.max_error).map(|fault| format!("against the model, {fault}")));
                self.relative_rms_error = Some(worst.error);
            }
        }
        let Some(file) = &events.golden_file else { return Ok(faults) };
        faults.extend(match (&file.rows, &accuracy) {
            (Err(cause), _) => Some(format!("the golden file does not fit: {cause}")),
            (Ok(rows), None) => {
                self.golden_file.insert(within(results, rows, Leeway::of_file())?).first_mismatch(&file.name)
            }
            (Ok(rows), Some(accuracy)) => {
                let worst = worst_output(results, rows, function)?;
                self.golden_relative_rms_error = Some(worst.error);
                worst.beyond(accuracy.max_error).map(|fault| format!("against {}, {fault}", file.name))
            }
        });
        Ok(faults)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verification {} on {} events", if self.passed { "passed" } else { "FAILED" }, self.events)?;
        self.errors.iter().try_for_each(|errors| write!(f, ": the C++ differs from the interpreter by {errors}"))?;
        if let Some(difference) = &self.golden_file {
            write!(f, ", and from the golden file by at most {:.1e}", difference.max_absolute_error)?;
        }
        for (error, source) in [(self.relative_rms_error, "model"), (self.golden_relative_rms_error, "golden file")] {
            error.iter().try_for_each(|error| write!(f, "; relative RMS error against the {source} {error:.1e}"))?;
        }
        self.message.iter().try_for_each(|message| write!(f, "\n{message}"))
    }
}
