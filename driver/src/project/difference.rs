//! How far results are from the expected ones.

use std::fmt;

use crate::rows::Spool;
use gaia_dialects::Result;
use gaia_dialects::ir::Op;
use gaia_passes::quantize::{OutputErrors, Worst};
use itertools::{Itertools, izip};
use serde::Serialize;

use super::{Leeway, Tolerance};

#[derive(Serialize)]
pub struct Difference {
    pub max_absolute_error: f64,
    /// That of the column with the largest error.
    #[serde(flatten)]
    tolerance: Tolerance,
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
    /// `widths` are those of the tensors in a row.
    pub fn within(results: &Spool, expected: &Spool, widths: &[usize], leeway: &Leeway) -> Result<Self> {
        let mut allowed = Vec::new();
        for width in widths {
            let start = allowed.len();
            let events = expected.rows().map_ok(|row| row.into_iter().skip(start).take(*width).collect());
            allowed.extend(leeway.around(start, events)?);
        }
        let mut found =
            Self { max_absolute_error: 0.0, tolerance: allowed.first().copied().unwrap_or_default(), first: None };
        for (event, results, expected) in izip!(1.., results.rows(), expected.rows()) {
            for (column, got, want, allowed) in izip!(1.., results?, expected?, &allowed) {
                let (error, passes) = allowed.judge(got, want);
                if error > found.max_absolute_error {
                    (found.max_absolute_error, found.tolerance) = (error, *allowed);
                }
                if !passes {
                    found.first.get_or_insert(Mismatch { event, column, got, want });
                }
            }
        }
        Ok(found)
    }

    /// The first value out of tolerance, in words. `source` is where the expected values come from.
    pub fn first_mismatch(&self, source: &str) -> Option<String> {
        let Mismatch { event, column, got, want } = self.first.as_ref()?;
        Some(format!("output {column} of event {event} is {got:?}, but {source} gives {want:?}"))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { max_absolute_error: error, tolerance: Tolerance { absolute, relative }, .. } = self;
        write!(f, "at most {error:.1e} (allowed there: {absolute:.1e} + {relative:.0e} * |value|)")
    }
}

/// The width of each output of a function that takes one event.
pub fn output_widths(function: &Op) -> Vec<usize> {
    function.regions.iter().flat_map(|body| body.yielded()).map(|output| output.ty().count()).collect()
}

/// The measure for a quantised model, whose single values may be steps off.
pub fn worst_output(results: &Spool, expected: &Spool, function: &Op) -> Result<Worst> {
    let mut errors = OutputErrors::new(function)?;
    for (got, want) in results.rows().zip(expected.rows()) {
        errors.add(&got?, &want?);
    }
    Ok(errors.worst())
}

#[cfg(test)]
mod tests {
    use gaia_passes::quantize::Accuracy;
    use serde_json::json;

    use super::{Difference, Leeway, Spool};

    fn passes(results: &[Vec<f32>], golden: &[Vec<f32>], widths: &[usize], leeway: &Leeway) -> bool {
        let [results, golden] = [results, golden].map(|rows| Spool::collect(rows.iter().cloned().map(Ok)).unwrap());
        Difference::within(&results, &golden, widths, leeway).unwrap().first.is_none()
    }

    /// Whether the first row may have this value in a column.
    fn takes(golden: &[Vec<f32>], widths: &[usize], leeway: &Leeway, column: usize, value: f32) -> bool {
        let mut results = golden.to_vec();
        results[0][column] = value;
        passes(&results, golden, widths, leeway)
    }

    #[test]
    fn only_close_results_pass() {
        let golden = [vec![1.0, f32::NAN, f32::INFINITY], vec![-1.0, 1.0, 1.0]];
        let with = |column, value| takes(&golden, &[3], &Leeway::of(None), column, value);
        assert!(with(0, 1.0) && with(0, 1.000_15));
        assert!(!with(0, 1.000_25) && !with(0, f32::NAN) && !with(0, f32::INFINITY));
        assert!(!with(1, 0.0) && !with(2, f32::MAX) && !with(2, f32::NEG_INFINITY));
    }

    #[test]
    fn a_small_column_or_output_has_its_own_tolerance() {
        let golden = vec![vec![2e5, 0.123_456_7, 1e-9]; 8];
        for leeway in [Leeway::of(None), Leeway::of_file()] {
            let with = |column, value| takes(&golden, &[2, 1], &leeway, column, value);
            assert!(with(0, 200_010.0) && with(1, 0.123_46) && with(2, 1.000_1e-9));
            assert!(!with(1, 0.124) && !with(2, 1.01e-9));
        }
    }

    #[test]
    fn a_file_may_be_saved_with_few_decimals() {
        let golden = vec![vec![0.9988, 0.0012]; 8];
        let with = |leeway, value| takes(&golden, &[2], &leeway, 1, value);
        assert!(with(Leeway::of_file(), 0.001_249) && !with(Leeway::of_file(), 0.001_26));
        assert!(!with(Leeway::of(None), 0.001_249));
    }

    #[test]
    fn integers_must_be_equal_and_mixed_graphs_within_their_steps() {
        let takes = |column, value, all_integer: bool, runs: &[(usize, f64)]| {
            let model =
                json!({ "relative_rms_error": 0, "max_absolute_error": 0, "changed_classifications": 0, "events": 1 });
            let accuracy = json!({
                "model": model, "layers": [], "all_integer": all_integer, "rounding_tolerance": 0, "rounding_tolerances": runs,
            });
            let accuracy: Accuracy = serde_json::from_value(accuracy).unwrap();
            takes(&[vec![1.0, 1.0]], &[1, 1], &Leeway::of(Some(&accuracy)), column, value)
        };
        assert!(takes(0, 1.0, true, &[]) && !takes(0, 1f32.next_up(), true, &[]));
        let runs = [(1, 0.02), (1, 0.5)];
        assert!(takes(0, 1.02, false, &runs) && !takes(0, 1.03, false, &runs) && takes(1, 1.4, false, &runs));
    }
}
