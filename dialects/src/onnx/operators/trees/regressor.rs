//! Scores: votes aggregated, base values added, and a transform applied.

use super::canonical::{Canonical, always_voted, function};
use super::ensemble::Ensemble;
use super::transform::Transform;
use super::{base_values, choice, matrix, read, rows};
use crate::elementwise::{maximum, minimum};
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, tensor};
use crate::{Result, ensure, error};

#[derive(Clone, Copy, PartialEq)]
enum Aggregate {
    Average,
    Sum,
    Min,
    Max,
}

/// In the order of TreeEnsemble's numbers.
const AGGREGATES: [(&str, Aggregate); 4] =
    [("AVERAGE", Aggregate::Average), ("SUM", Aggregate::Sum), ("MIN", Aggregate::Min), ("MAX", Aggregate::Max)];

pub struct Regressor {
    ensemble: Ensemble,
    aggregate: Aggregate,
    base: Vec<f32>,
    transform: Transform,
}

fn targets(attrs: &Attrs) -> Result<usize> {
    let targets = attrs.get("n_targets")?;
    ensure!(targets > 0, "'n_targets' is 0");
    Ok(targets)
}

fn numbered<T: Copy>(attrs: &Attrs, name: &str, default: usize, choices: &[(&str, T)]) -> Result<T> {
    let number = attrs.optional(name)?.unwrap_or(default);
    let found = choices.get(number).map(|&(_, choice)| choice);
    found.ok_or_else(|| error!("'{name}' must be less than {}, but is {number}", choices.len()))
}

impl Regressor {
    /// TreeEnsembleRegressor
    pub fn by_ids(x: &[usize], attrs: &Attrs) -> Result<Self> {
        let ensemble = read::by_ids(attrs, "target", matrix(x)?[1], targets(attrs)?)?;
        Ok(Self {
            aggregate: choice(attrs, "aggregate_function", "SUM", &AGGREGATES)?,
            base: base_values(attrs, &[0, ensemble.targets])?,
            transform: choice(attrs, "post_transform", "NONE", &Transform::ALL)?,
            ensemble,
        })
    }

    /// TreeEnsemble
    pub fn by_positions(x: &[usize], attrs: &Attrs) -> Result<Self> {
        Ok(Self {
            ensemble: read::by_positions(attrs, matrix(x)?[1], targets(attrs)?)?,
            aggregate: numbered(attrs, "aggregate_function", 1, &AGGREGATES)?,
            base: Vec::new(),
            transform: numbered(attrs, "post_transform", 0, &Transform::ALL)?,
        })
    }

    fn divisor(&self) -> f32 {
        if self.aggregate == Aggregate::Average { self.ensemble.roots.len() as f32 } else { 1.0 }
    }

    pub fn evaluate(&self, x: &Tensor) -> Result<Tensor> {
        let (rows, mut values) = (rows(x)?, Vec::new());
        let shape = [rows.len(), self.ensemble.targets];
        checked_count(&shape)?;
        let combine = match self.aggregate {
            Aggregate::Average | Aggregate::Sum => |a, b| a + b,
            Aggregate::Min => minimum,
            Aggregate::Max => maximum,
        };
        for row in rows {
            let score = |(target, total): (usize, Option<f32>)| {
                total.unwrap_or(0.0) / self.divisor() + self.base.get(target).unwrap_or(&0.0)
            };
            let scores: Vec<_> = self.ensemble.tally(row, combine).into_iter().enumerate().map(score).collect();
            values.extend(self.transform.apply(&scores));
        }
        tensor(&shape, Elem::F32, values)
    }

    pub fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let (canonical, targets) = (Canonical::new(&self.ensemble), self.ensemble.targets);
        let (kind, absent) = match self.aggregate {
            Aggregate::Average | Aggregate::Sum => ("add", 0.0),
            Aggregate::Min => ("min", f32::MAX),
            Aggregate::Max => ("max", f32::MIN),
        };
        let x = nn.reshape(x, &matrix(x.shape())?)?;
        let mut totals = nn.forest(&x, &canonical.forest(targets, function(kind)?, absent, Some)?)?;
        let turnout = (kind != "add").then(|| canonical.turnout(targets)).transpose()?;
        if let Some(turnout) = turnout.filter(|turnout| always_voted(turnout).contains(&false)) {
            // The least or greatest of no votes is 0.
            let turnout = nn.forest(&x, &turnout)?;
            let voted = nn.exceeds(&turnout, 0.0)?;
            let (low, high) = (nn.scale(&voted, f32::MIN)?, nn.scale(&voted, f32::MAX)?);
            totals = nn.binary("max", &totals, &low)?;
            totals = nn.binary("min", &totals, &high)?;
        }
        let scores = nn.divide(&totals, self.divisor()).and_then(|means| nn.affine(&means, &[], &self.base))?;
        self.transform.lower(nn, &scores)
    }
}
