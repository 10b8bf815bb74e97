//! A simulation's values against the golden ones.

use gaia_dialects::Result;
use itertools::Itertools;
use serde::Serialize;

use super::GeneratedProject;
use crate::project::{Leeway, Tolerance, not_negative};

/// More mismatches than this are only counted.
const MAX_LISTED: usize = 10;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct ToleranceFlags {
    /// A value may be off by this much. By default, as for compile --verify
    #[arg(long, value_name = "X", value_parser = not_negative, allow_negative_numbers = true)]
    absolute_tolerance: Option<f64>,
    /// And by this share of its size
    #[arg(long, value_name = "X", value_parser = not_negative, allow_negative_numbers = true)]
    relative_tolerance: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Comparison {
    /// The widest of those below.
    #[serde(flatten)]
    tolerance: Tolerance,
    /// For each port, that of each of its values.
    #[serde(skip)]
    tolerances: Vec<Vec<Tolerance>>,
    pub value_count: usize,
    pub passing_count: usize,
    exact_count: usize,
    pub max_abs_error: f64,
    /// The first mismatches, in words.
    pub failures: Vec<String>,
}

impl Comparison {
    /// Before any value is compared.
    pub(super) fn new(project: &GeneratedProject, flags: ToleranceFlags) -> Result<Self> {
        let leeway = Leeway::of_project(&project.manifest);
        let overridden = |usual: Tolerance| Tolerance {
            absolute: flags.absolute_tolerance.unwrap_or(usual.absolute),
            relative: flags.relative_tolerance.unwrap_or(usual.relative),
        };
        let usual = project.ports.iter().map(|port| leeway.around(port.row_offset, port.golden_events()?));
        let tolerances: Vec<Vec<_>> =
            usual.map_ok(|usual| usual.into_iter().map(overridden).collect()).try_collect()?;
        let widest = tolerances.iter().flatten().max_by(|a, b| a.absolute.total_cmp(&b.absolute));
        Ok(Self { tolerance: widest.copied().unwrap_or_default(), tolerances, ..Self::default() })
    }

    /// `column` counts within the port.
    pub(super) fn add(&mut self, [port, column]: [usize; 2], got: f32, want: f32, place: impl FnOnce() -> String) {
        let (error, passes) = self.tolerances[port][column].judge(got, want);
        self.value_count += 1;
        self.passing_count += usize::from(passes);
        self.exact_count += usize::from(error == 0.0);
        self.max_abs_error = self.max_abs_error.max(error);
        if !passes && self.failures.len() < MAX_LISTED {
            self.failures.push(format!("{} is {got:?}, but should be {want:?}", place()));
        }
    }

    /// How many values are wrong and the first of them, if any is.
    pub fn fault(&self) -> Option<String> {
        let (wrong, first) = (self.value_count - self.passing_count, self.failures.first()?);
        Some(format!("{wrong} of {} values are wrong: {first}", self.value_count))
    }
}
