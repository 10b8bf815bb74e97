//! How far results are from the expected ones.

use std::fmt;

use gaia_dialects::Result;
use gaia_dialects::rows::Spool;
use itertools::Itertools;
use serde::Serialize;

use super::Leeway;

#[derive(Serialize)]
pub struct Difference {
    pub max_absolute_error: f64,
    pub absolute_tolerance: f64,
    pub relative_tolerance: f64,
    #[serde(skip)]
    first: Option<Mismatch>,
}

struct Mismatch {
    event: usize,
    column: usize,
    got: f32,
    want: f32,
}

impl Difference {
    /// A value may be off by `tolerance` of its own size, plus as much of the expected values' root mean square.
    pub fn between(results: &Spool, expected: &Spool, tolerance: f64) -> Result<Self> {
        Self::within(results, expected, Leeway::share(tolerance))
    }

    pub fn within(results: &Spool, expected: &Spool, leeway: Leeway) -> Result<Self> {
        let allowed = leeway.around(expected.rows().flatten_ok())?;
        let (mut max_absolute_error, mut first) = (0f64, None);
        for (event, (results, expected)) in (1..).zip(results.rows().zip(expected.rows())) {
            for (column, (got, want)) in (1..).zip(results?.into_iter().zip(expected?)) {
                let (error, passes) = allowed.judge(got, want);
                max_absolute_error = max_absolute_error.max(error);
                if !passes {
                    first.get_or_insert(Mismatch { event, column, got, want });
                }
            }
        }
        Ok(Self {
            max_absolute_error,
            absolute_tolerance: allowed.absolute,
            relative_tolerance: allowed.relative,
            first,
        })
    }

    /// The first value out of tolerance, in words. `source` is where the expected values come from.
    pub fn first_mismatch(&self, source: &str) -> Option<String> {
        let Mismatch { event, column, got, want } = self.first.as_ref()?;
        Some(format!("output {column} of event {event} is {got:?}, but {source} gives {want:?}"))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { max_absolute_error: error, absolute_tolerance: absolute, relative_tolerance: relative, .. } = self;
        write!(f, "at most {error:.1e} (allowed: {absolute:.1e} + {relative:.0e} * |value|)")
    }
}
