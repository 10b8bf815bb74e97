//! The relative RMS error of each output, and of each group of its columns that differs much in size from the rest.
//!
//! The limit holds for each output, labels included, and for each group of its columns. A column starts a new group if
//! it is 16 times smaller than the largest in the group before it. A NaN or an infinity must match. A group counts as
//! at least 1e-5 in size, or that share of a smaller tensor, and a group of class probabilities as at least 1e-3.

use std::fmt;

use gaia_dialects::ir::Op;
use gaia_dialects::{Result, builtin};
use itertools::{Itertools, izip};

use crate::sizes::{Size, groups};

/// A group counts as at least this large, in a tensor of size 1 or more. Below that lies the rounding of float32.
const LEAST_SIZE: f64 = 1e-5;
/// The same for the probabilities of some classes. They share a total of 1, so the rarest is known no better than that.
const LEAST_PROBABILITY: f64 = 1e-3;

/// The right values of one output.
pub(super) struct Reference {
    sizes: Vec<Size>,
    are_probabilities: bool,
}

impl Reference {
    pub fn new(width: usize) -> Self {
        Self { sizes: vec![Size::default(); width], are_probabilities: true }
    }

    pub fn add(&mut self, values: &[f32]) {
        self.sizes.iter_mut().zip(values).for_each(|(size, &value)| size.add(value));
        let total: f64 = values.iter().copied().map(f64::from).sum();
        self.are_probabilities &= values.iter().all(|value| (0.0..=1.0).contains(value))
            && (total - total.round().max(1.0)).abs() <= LEAST_PROBABILITY;
    }

    /// Each group's columns, and the size that its error is set against.
    pub fn groups(&self) -> Vec<(Vec<usize>, f64)> {
        let whole = Size::pooled(&self.sizes).rms();
        let least = if self.are_probabilities { LEAST_PROBABILITY.min(whole) } else { LEAST_SIZE * whole.min(1.0) };
        let sized = |group: Vec<usize>| {
            let size = Size::pooled(group.iter().map(|&column| &self.sizes[column])).rms();
            (group, size.max(least))
        };
        groups(&self.sizes).into_iter().map(sized).collect()
    }

    pub fn smallest(&self) -> f64 {
        self.groups().iter().map(|group| group.1).fold(f64::INFINITY, f64::min)
    }
}

struct Output {
    name: String,
    reference: Reference,
    /// Of each column's errors.
    squares: Vec<f64>,
}

/// Sums up how far rows of outputs are from the right ones.
pub struct OutputErrors(Vec<Output>);

/// The output, or the group of columns, that is furthest off.
pub struct Worst {
    /// It is infinite if a NaN or an infinity does not match.
    pub error: f64,
    output: String,
    /// None stand for all.
    columns: Vec<usize>,
}

impl OutputErrors {
    pub fn new(function: &Op) -> Result<Self> {
        let names: Vec<String> = function.attrs.optional(builtin::OUTPUT_NAMES)?.unwrap_or_default();
        let widths = function.regions.iter().flat_map(|body| body.yielded()).map(|output| output.ty().count());
        let output = |(index, width): (usize, usize)| Output {
            name: names.get(index).map_or((index + 1).to_string(), |name| format!("'{}'", name.escape_debug())),
            reference: Reference::new(width),
            squares: vec![0.0; width],
        };
        Ok(Self(widths.enumerate().map(output).collect()))
    }

    /// The rows of one event.
    pub fn add(&mut self, got: &[f32], want: &[f32]) {
        let mut start = 0;
        for output in &mut self.0 {
            let columns = start..start + output.squares.len();
            let (Some(got), Some(want)) = (got.get(columns.clone()), want.get(columns.clone())) else { return };
            output.reference.add(want);
            for (squares, &got, &want) in izip!(&mut output.squares, got, want) {
                *squares += match (f64::from(got) - f64::from(want)).powi(2) {
                    _ if got == want || (got.is_nan() && want.is_nan()) => 0.0,
                    square if square.is_nan() => f64::INFINITY,
                    square => square,
                };
            }
            start = columns.end;
        }
    }

    /// The groups of all outputs, as columns of a row.
    pub(super) fn groups(&self) -> Vec<Vec<usize>> {
        let (mut all, mut start) = (Vec::new(), 0);
        for output in &self.0 {
            let groups = output.reference.groups().into_iter();
            all.extend(groups.map(|(group, _)| group.into_iter().map(|column| start + column).collect_vec()));
            start += output.squares.len();
        }
        all
    }

    pub fn worst(&self) -> Worst {
        let mut worst = Worst { error: 0.0, output: String::new(), columns: Vec::new() };
        // No tensor is further off than its worst group.
        for Output { name, reference, squares } in &self.0 {
            for (group, size) in reference.groups() {
                let count: usize = group.iter().map(|&column| reference.sizes[column].finite).sum();
                let rms = (group.iter().map(|&column| squares[column]).sum::<f64>() / count.max(1) as f64).sqrt();
                // Against a reference of zeros, any error counts as 1.
                let error = if size > 0.0 || rms.is_infinite() { rms / size } else { (rms > 0.0).into() };
                if error > worst.error {
                    let columns = if group.len() < squares.len() { group } else { Vec::new() };
                    worst = Worst { error, output: name.clone(), columns };
                }
            }
        }
        worst
    }
}

impl Worst {
    /// The fault in words, if the error is over a limit.
    pub fn beyond(&self, max_error: Option<f64>) -> Option<String> {
        max_error.filter(|&limit| self.error > limit).map(|limit| format!("{self}, and --max-error is {limit}"))
    }
}

impl fmt::Display for Worst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_LISTED: usize = 8;
        let listed = self.columns.iter().take(MOST_LISTED).map(|column| column + 1).join(", ");
        match self.columns.len() {
            0 => {}
            1 => write!(f, "column {listed} of ")?,
            2..=MOST_LISTED => write!(f, "the group of columns {listed} of ")?,
            _ => write!(f, "the group of columns {listed}, ... of ")?,
        }
        match self.error {
            f64::INFINITY => write!(f, "output {} differs in which of its values are finite", self.output),
            error => write!(f, "output {} has a relative RMS error of {error:.2e}", self.output),
        }
    }
}
