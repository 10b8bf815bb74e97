//! A simulation's values against the golden ones.

use gaia_dialects::Result;
use itertools::Itertools;
use serde::Serialize;

use super::GeneratedProject;
use super::generated::OutputPort;
use crate::project::{Leeway, Tolerance, golden, not_negative};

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

#[derive(Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    tolerance: Tolerance,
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
        let goldens: Vec<_> = project.ports.iter().map(OutputPort::golden_values).try_collect()?;
        let manifest = &project.manifest;
        let share = match &manifest["input_data"]["golden_output"] {
            _ if manifest["accuracy"]["all_integer"] == true => 0.0,
            source if source == "interpreter" => Tolerance::INTERPRETER,
            _ => golden::TOLERANCE,
        };
        let allowance = project.number("/accuracy/rounding_tolerance").unwrap_or(0.0);
        let usual = Leeway { share, allowance }.around(goldens.into_iter().flatten())?;
        let tolerance = Tolerance {
            absolute: flags.absolute_tolerance.unwrap_or(usual.absolute),
            relative: flags.relative_tolerance.unwrap_or(usual.relative),
        };
        Ok(Self { tolerance, value_count: 0, passing_count: 0, exact_count: 0, max_abs_error: 0.0, failures: vec![] })
    }

    pub(super) fn add(&mut self, got: f32, want: f32, place: impl FnOnce() -> String) {
        let (error, passes) = self.tolerance.judge(got, want);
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
