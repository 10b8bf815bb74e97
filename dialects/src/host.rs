//! What the host does with each column of a row, beyond its port's number format. It is kept in attributes of the
//! model's function, so it holds at every stage.

use std::iter::repeat_n;

use itertools::Itertools;

use crate::builtin::events_per_call;
use crate::ir::{Attr, Attrs, Code, Op, Value};
use crate::{Result, attrs, bail, ensure, error};

/// Function attribute: each run of equal [`Column`]s in a row of inputs.
pub const INPUT_COLUMNS: &str = "gaia.input_columns";
/// Function attribute: the same for a row of outputs, of which only the units count.
pub const OUTPUT_COLUMNS: &str = "gaia.output_columns";
/// Function attribute: a [`RangeSource`].
pub const RANGE_SOURCE: &str = "gaia.range_source";

pub const EVERYTHING: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// Where the ranges of the inputs come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeSource {
    Calibration,
    Stated,
    Guess,
    /// The formats that the user gave the ports, where no scale is calibrated.
    Format,
}

impl RangeSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Calibration => "calibration",
            Self::Stated => "stated",
            Self::Guess => "guess",
            Self::Format => "format",
        }
    }

    fn named(name: &str) -> Result<Self> {
        let found = [Self::Calibration, Self::Stated, Self::Guess, Self::Format]
            .into_iter()
            .find(|source| source.name() == name);
        found.ok_or_else(|| {
            error!("attribute '{RANGE_SOURCE}': expected \"calibration\", \"stated\", \"guess\" or \"format\"")
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    /// The real value of a 1 in the function's argument or result. A port's scale times this is the column's own.
    pub unit: f32,
    /// The real values that the scales were chosen for.
    pub range: [f32; 2],
    /// Values beyond these saturate, and are counted.
    pub covered: [f32; 2],
    /// Values beyond these are an error.
    pub accepted: [f32; 2],
    /// Whether NaN is carried.
    pub takes_missing: bool,
}

impl Default for Column {
    fn default() -> Self {
        Self { unit: 1.0, range: EVERYTHING, covered: EVERYTHING, accepted: EVERYTHING, takes_missing: true }
    }
}

impl Column {
    fn read(attrs: &Attrs) -> Result<Self> {
        let range = |name| match attrs.optional::<Vec<f32>>(name)?.as_deref() {
            None => Ok(EVERYTHING),
            Some(&[low, high]) if low <= high => Ok([low, high]),
            Some(_) => bail!("'{name}' must be a least and a greatest value"),
        };
        let unit = attrs.optional("unit")?.unwrap_or(1f32);
        ensure!(unit.is_normal() && unit > 0.0, "a unit must be positive and finite");
        let takes_missing = attrs.optional("takes_missing")?.unwrap_or(true);
        Ok(Self {
            unit,
            range: range("range")?,
            covered: range("covered")?,
            accepted: range("accepted")?,
            takes_missing,
        })
    }

    fn attrs(self, count: usize) -> Attrs {
        let mut attrs = attrs! { count = count, unit = self.unit };
        for (name, range) in [("range", self.range), ("covered", self.covered), ("accepted", self.accepted)] {
            if range != EVERYTHING {
                attrs.set(name, &range[..]);
            }
        }
        if !self.takes_missing {
            attrs.set("takes_missing", false);
        }
        attrs
    }
}

/// The columns of a row, as runs of equal ones. With no runs, every column is the default.
#[derive(Clone, Debug, Default)]
pub struct Runs(Vec<(usize, Column)>);

impl Runs {
    fn read(function: &Op, name: &str, tensors: &[Value]) -> Result<Self> {
        let Some(runs) = function.attrs.optional::<Vec<Attrs>>(name)? else { return Ok(Self::default()) };
        let runs = runs.iter().map(|run| Ok((run.get::<usize>("count")?, Column::read(run)?)));
        let runs = runs.collect::<Result<Vec<_>>>().map_err(|error| error.context(format_args!("'{name}'")))?;
        let width = tensors.iter().map(|tensor| tensor.ty().count()).sum::<usize>() / events_per_call(function)?;
        let count: usize = runs.iter().map(|run| run.0).sum();
        ensure!(count == width, "'{name}' describes {count} columns, but a row has {width}");
        Ok(Self(runs))
    }

    fn write(&self, function: &mut Op, name: &'static str) {
        if self.0.iter().any(|run| run.1 != Column::default()) {
            function.attrs.set(name, self.0.iter().map(|&(count, run)| Attr::from(run.attrs(count))).collect_vec());
        }
    }

    /// Each run's first column, its length, and what its columns are.
    pub fn runs(&self) -> impl Iterator<Item = (usize, usize, &Column)> {
        self.0.iter().scan(0, |end, (count, column)| Some((std::mem::replace(end, *end + count), *count, column)))
    }

    /// It ends at once if there are no runs.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.0.iter().flat_map(|(count, column)| repeat_n(column, *count))
    }

    /// The unit of each column, without end.
    pub fn units(&self) -> impl Iterator<Item = f32> {
        self.columns().map(|column| column.unit).chain(std::iter::repeat(1.0))
    }

    /// With the units of both.
    pub fn scaled(&self, other: &Self) -> Self {
        let (longer, shorter) = if self.0.is_empty() { (other, self) } else { (self, other) };
        longer
            .columns()
            .zip(shorter.units())
            .map(|(column, unit)| Column { unit: column.unit * unit, ..*column })
            .collect()
    }

    /// A row of real values, in its columns' units.
    pub fn in_units(&self, row: &[f32]) -> Vec<f32> {
        row.iter().zip(self.units()).map(|(value, unit)| value / unit).collect()
    }

    /// The reverse of [`Self::in_units`].
    pub fn real(&self, mut row: Vec<f32>) -> Vec<f32> {
        row.iter_mut().zip(self.columns()).for_each(|(value, column)| *value *= column.unit);
        row
    }
}

impl FromIterator<Column> for Runs {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self(columns.into_iter().dedup_with_count().collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub inputs: Runs,
    pub outputs: Runs,
    /// Absent unless some scales were chosen by the compiler.
    pub source: Option<RangeSource>,
}

impl Host {
    pub fn of(function: &Op) -> Result<Self> {
        let [body] = &function.regions[..] else { bail!("expected a function") };
        Ok(Self {
            inputs: Runs::read(function, INPUT_COLUMNS, &body.args)?,
            outputs: Runs::read(function, OUTPUT_COLUMNS, body.yielded())?,
            source: function.attrs.optional(RANGE_SOURCE)?.map(RangeSource::named).transpose()?,
        })
    }

    pub fn write(&self, function: &mut Op) {
        self.inputs.write(function, INPUT_COLUMNS);
        self.outputs.write(function, OUTPUT_COLUMNS);
        self.source.into_iter().for_each(|source| function.attrs.set(RANGE_SOURCE, source.name()));
    }

    /// Refuses rows of inputs that the host would turn into something else, and counts the values that saturate.
    pub fn check(&self, rows: impl Iterator<Item = Result<Vec<f32>>>) -> Result<usize> {
        let mut saturated = 0;
        for (event, row) in (1..).zip(rows) {
            for (at, (value, column)) in (1..).zip(row?.into_iter().zip(self.inputs.columns())) {
                let is_outside = |[low, high]: [f32; 2]| value < low || value > high;
                let (fault, help) = match column.range {
                    _ if value.is_nan() && !column.takes_missing => (
                        "NaN, which an integer port cannot carry".to_owned(),
                        "fill in the missing values, or compile in float32",
                    ),
                    [low, high] if is_outside(column.accepted) => {
                        let (place, help) = self.beyond();
                        (format!("{value:?}, {place} range of {low:?} to {high:?}"), help)
                    }
                    _ => {
                        saturated += usize::from(is_outside(column.covered));
                        continue;
                    }
                };
                return Err(error!("value {at} of event {event} is {fault}").help(help).code(Code::CompileException));
            }
        }
        Ok(saturated)
    }

    fn beyond(&self) -> (&'static str, &'static str) {
        match self.source {
            Some(RangeSource::Guess) => ("outside the guessed", "give --calibration-data or --input-range"),
            Some(RangeSource::Stated) => ("outside the stated", "widen --input-range"),
            Some(RangeSource::Format) => ("outside its port's", "give the port a wider --port-format"),
            _ => ("far beyond the calibrated", "calibrate on such events too, or give --input-range"),
        }
    }
}
