//! Which inputs the host accepts, so that no row is silently turned into another.

use gaia_dialects::host::{Column, EVERYTHING, RangeSource, Runs};
use gaia_dialects::ir::{Op, Quant, Region, Registry, Value};
use gaia_dialects::{Result, qnn};
use itertools::{Itertools, izip};
use rustc_hash::FxHashSet;

use super::calibrate::{Calibration, Probe};
use super::convert::Converted;
use super::data::Data;
use super::graph::Graph;
use super::precision::Precision;
use crate::sizes::{Size, groups};

/// An input more than this many times beyond its calibrated range is no ordinary tail.
const TAIL: f32 = 4.0;

pub(super) struct Inputs<'a> {
    pub graph: &'a Graph,
    pub calibration: &'a Calibration,
    pub converted: &'a Converted,
    /// That of `converted`, without dead code.
    pub body: &'a Region,
    pub units: &'a Runs,
    pub data: &'a Data,
}

impl Inputs<'_> {
    pub fn columns(&self, registry: &Registry) -> Result<Runs> {
        let (args, mut units) = (&self.graph.body().args, self.units.units());
        let (calibrated, mut columns) = (self.leading_to_calibrated(), Vec::new());
        let missing = Missing::new(self, registry)?;
        for (arg, format) in args.iter().zip(&self.graph.formats) {
            let start = columns.len();
            columns.extend(units.by_ref().take(arg.ty().count()).map(|unit| Column { unit, ..Column::default() }));
            if calibrated.contains(arg) {
                self.limit(arg, &mut columns[start..], start);
            } else if let Some(quant) = *format {
                for column in &mut columns[start..] {
                    column.range = quant.bounds().map(|bound| quant.decode(bound) * column.unit);
                    column.covered = self.covered(arg, quant).map(|bound| bound * column.unit);
                    column.accepted = column.covered;
                }
            }
            let is_port = self.converted.integers.contains_key(arg);
            let is_harmless = !is_port && !missing.is_rounded(start..columns.len())?;
            for (column, seen) in izip!(&mut columns[start..], &missing.seen[start..]) {
                // Where the data has some, the measured error tells whether the model fills them in.
                column.takes_missing = is_harmless || (!is_port && *seen);
            }
        }
        Ok(columns.into_iter().collect())
    }

    /// The values that are rounded with a scale of the compiler's choice, and all that they are computed from.
    fn leading_to_calibrated(&self) -> FxHashSet<&Value> {
        let mut found: FxHashSet<_> = self.converted.calibrated.iter().collect();
        for op in self.graph.body().body().iter().rev() {
            if op.results.iter().any(|result| found.contains(result)) {
                op.walk(&mut |op| found.extend(&op.operands));
            }
        }
        found
    }

    /// Sets the ranges of an input's columns, which begin at `start` in a row.
    fn limit(&self, arg: &Value, columns: &mut [Column], start: usize) {
        let (sizes, port) = (self.calibration.sizes(arg), self.converted.integers.get(arg));
        // An integer port has one range in its units. Floats may be brought to one size on the tiles.
        let groups = if port.is_some() { vec![(0..sizes.len()).collect()] } else { groups(sizes) };
        for group in groups {
            let seen = Size::pooled(group.iter().map(|&at| &sizes[at])).range;
            // A tensor that was always 0 is given a range of 1.
            let seen = if seen == [0.0; 2] { [-1.0, 1.0] } else { seen };
            for at in group {
                let (column, stated) = (&mut columns[at], self.data.ranges.as_ref().map(|it| it[start + at]));
                column.range = stated.unwrap_or(seen.map(|bound| bound * column.unit));
                let [low, high] = column.range;
                column.accepted = stated.unwrap_or([(TAIL * low).min(-high), (TAIL * high).max(-low)]);
                let headroom = self.calibration.headroom(self.converted.narrowest()) as f32;
                column.covered = match port {
                    Some(port) => self.covered(arg, port.quant).map(|bound| bound * column.unit),
                    None => [low.min(low * headroom), high.max(high * headroom)],
                };
                for (end, outer) in [(0, f32::min as fn(f32, f32) -> f32), (1, f32::max)] {
                    if column.covered[end].is_infinite() || self.data.source == RangeSource::Calibration {
                        column.accepted[end] = outer(column.accepted[end], column.covered[end]);
                    }
                }
            }
        }
    }

    /// The values that a port of this type carries. There is no end on a side where saturation changes no result.
    fn covered(&self, arg: &Value, quant: Quant) -> [f32; 2] {
        let [low, high] = quant.bounds().map(|bound| quant.decode(bound));
        let (demand, half) = (self.graph.demand(arg), quant.scale() / 2.0);
        let needed = match demand.threshold {
            Some(threshold) if !demand.computed => [-threshold - half, threshold + quant.scale()],
            _ => self.graph.limits(self.graph.end(arg)),
        };
        let [low, high] = [low - half, high + half];
        [if low <= needed[0] { EVERYTHING[0] } else { low }, if high >= needed[1] { EVERYTHING[1] } else { high }]
    }
}

impl Converted {
    fn narrowest(&self) -> Precision {
        self.records.iter().map(|record| record.precision).min().unwrap_or(Precision::Float32)
    }
}

/// Finds out whether a missing value on a float port would be rounded to an integer on the tiles.
struct Missing {
    probe: Probe,
    event: Vec<f32>,
    /// The NaNs that an ordinary event has already.
    usual: usize,
    /// Whether each column has any in the data.
    seen: Vec<bool>,
}

impl Missing {
    fn new(inputs: &Inputs, registry: &Registry) -> Result<Self> {
        let rounded = inputs.body.ops.iter().filter(|op| op.name == qnn::QUANTIZE);
        let rounded = rounded.flat_map(|op: &Op| op.operands.clone()).collect_vec();
        let event = inputs.units.in_units(&inputs.data.reported()?.get(0, 1)?.concat());
        let mut seen = vec![false; event.len()];
        for row in inputs.data.files.iter().flat_map(|file| file.1.rows()) {
            izip!(&mut seen, row?).for_each(|(seen, value)| *seen |= value.is_nan());
        }
        let mut missing = Self { probe: Probe::new(inputs.body, rounded, registry)?, event, usual: 0, seen };
        missing.usual = missing.count(0..0)?;
        Ok(missing)
    }

    fn count(&self, columns: std::ops::Range<usize>) -> Result<usize> {
        let mut event = self.event.clone();
        event[columns].fill(f32::NAN);
        let nans = |tensor: &gaia_dialects::ir::Tensor| Ok(tensor.floats()?.iter().filter(|x| x.is_nan()).count());
        self.probe.run_alone(&event)?.iter().map(nans).sum()
    }

    fn is_rounded(&self, columns: std::ops::Range<usize>) -> Result<bool> {
        Ok(self.count(columns)? > self.usual)
    }
}
