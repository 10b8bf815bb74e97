//! How far results are from the expected ones.

use gaia_dialects::Result;
use gaia_dialects::rows::Spool;
use serde::Serialize;

use super::Tolerance;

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
        Self::with_allowance(results, expected, tolerance, 0.0)
    }

    /// As [`Self::between`], and a value may be off by `allowance` more.
    pub fn with_allowance(results: &Spool, expected: &Spool, tolerance: f64, allowance: f64) -> Result<Self> {
        let (mut squares, mut count) = (0.0, 0usize);
        for row in expected.rows() {
            for value in row?.into_iter().filter(|value| value.is_finite()) {
                (squares, count) = (squares + f64::from(value).powi(2), count + 1);
            }
        }
        let absolute_tolerance = tolerance * (squares / count.max(1) as f64).sqrt() + allowance;
        let allowed = Tolerance { absolute: absolute_tolerance, relative: tolerance };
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
        Ok(Self { max_absolute_error, absolute_tolerance, relative_tolerance: tolerance, first })
    }

    /// The first value out of tolerance, in words. `source` is where the expected values come from.
    pub fn first_mismatch(&self, source: &str) -> Option<String> {
        let Mismatch { event, column, got, want } = self.first.as_ref()?;
        Some(format!("output {column} of event {event} is {got:?}, but {source} gives {want:?}"))
    }
}
