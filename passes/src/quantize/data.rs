//! The events that scales come from, and those that the result is measured on.

use std::iter::repeat_n;
use std::path::PathBuf;

use gaia_dialects::host::RangeSource;
use gaia_dialects::ir::{Op, element_count};
use gaia_dialects::rows::{Columns, Spool};
use gaia_dialects::{Result, bail, error};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::precision::{Precision, Request};
use crate::{Context, Options};

/// Inputs of mean 0 and deviation 1 hardly ever leave this.
const GUESS: [f32; 2] = [-5.0, 5.0];
/// There are up to this many made-up events, and fewer if they have more values than the budget.
const MADE_UP_EVENTS: usize = 256;
const MADE_UP_VALUES: usize = 1 << 18;

pub(super) struct Data {
    pub source: RangeSource,
    /// Of each column, if it is stated or guessed.
    pub ranges: Option<Vec<[f32; 2]>>,
    /// What messages call each file, and its events. The first is calibrated on.
    pub files: Vec<(&'static str, Spool)>,
    /// Events that fill the ranges.
    made_up: Option<Spool>,
}

impl Data {
    pub fn read(function: &Op, request: &Request, options: &Options, context: &mut Context) -> Result<Self> {
        let widths = function.regions[0].args.iter().map(|arg| arg.ty().count()).collect_vec();
        let stated = stated_ranges(options, &widths)?;
        let files = read_files(&Columns::of_model(function)?, options, context)?;
        let (source, ranges) = match stated {
            Some(ranges) => (RangeSource::Stated, Some(ranges)),
            None if files.is_empty() => (RangeSource::Guess, Some(vec![GUESS; widths.iter().sum()])),
            None => (RangeSource::Calibration, None),
        };
        let spread = match source {
            RangeSource::Stated => Spread::ToCorners,
            _ if request.narrowest() <= Precision::Int8 => Spread::Normal,
            _ => Spread::Even,
        };
        let made_up = ranges.as_deref().map(|ranges| make_up(ranges, &widths, spread)).transpose()?;
        Ok(Self { source, ranges, files, made_up })
    }

    /// The events whose ranges the types must cover.
    pub fn calibration(&self) -> Vec<&Spool> {
        self.files.first().map(|file| &file.1).into_iter().chain(&self.made_up).collect()
    }

    /// The events that the accuracy is reported on.
    pub fn reported(&self) -> Result<&Spool> {
        self.calibration().first().copied().ok_or_else(|| error!("there are no events to calibrate on"))
    }
}

/// At most `count` of some events, evenly spaced, since a file may be sorted.
pub(super) fn sample(events: &Spool, count: usize) -> Result<Spool> {
    Spool::collect(events.rows().step_by(events.len().div_ceil(count).max(1)))
}

fn read_files(columns: &Columns, options: &Options, context: &mut Context) -> Result<Vec<(&'static str, Spool)>> {
    let named = columns.clone().named(&options.all("columns").map(str::to_owned).collect_vec())?;
    let mut files = Vec::new();
    if let Some(path) = options.optional::<PathBuf>("calibration-data")? {
        // The headings are the data file's, which this one need not have.
        let (events, notes) = (context.read_events)(&path, &named.clone().or_by_position())?;
        context.diagnostics.extend(notes);
        files.push(("the calibration data", events));
    }
    // Its notes are given where it is read for its own sake.
    if let Some(path) = options.optional::<PathBuf>("data-file")? {
        files.push(("the data file", (context.read_events)(&path, &named)?.0));
    }
    Ok(files)
}

/// The option `input-range`, for each column. `widths` are those of the inputs.
fn stated_ranges(options: &Options, widths: &[usize]) -> Result<Option<Vec<[f32; 2]>>> {
    let Some(text) = options.all("input-range").last() else { return Ok(None) };
    let number = |text: &str| text.trim().parse::<f32>().ok().filter(|number| number.is_finite());
    let range = |(low, high)| Some([number(low)?, number(high)?]).filter(|[low, high]| low < high);
    let ranges: Option<Vec<_>> = match text.split_once(',').and_then(range) {
        Some(only) => Some(vec![only]),
        None => text.split(',').map(|item| item.split_once(':').and_then(range)).collect(),
    };
    let ranges = ranges.ok_or_else(|| {
        error!("option 'input-range' cannot be '{}'", text.escape_debug())
            .help("give LOW:HIGH, as in -3:3, with finite numbers and the lesser first")
    })?;
    let (inputs, width) = (widths.len(), widths.iter().sum());
    Ok(Some(match ranges.len() {
        1 => vec![ranges[0]; width],
        count if count == width => ranges,
        count if count == inputs => ranges.iter().zip(widths).flat_map(|(&range, &n)| repeat_n(range, n)).collect(),
        count => {
            bail!("--input-range has {count} ranges; give 1, or one for each input ({inputs}) or column ({width})")
        }
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Spread {
    /// Of mean 0 and deviation 1, for types too narrow to cover more. Two events reach the ends, in one value an input.
    Normal,
    Even,
    /// Even, but one event in four has only least and greatest values.
    ToCorners,
}

/// Seeded events. Sums of uniform numbers are the same on every machine.
fn make_up(ranges: &[[f32; 2]], widths: &[usize], spread: Spread) -> Result<Spool> {
    let (count, mut random) =
        ((MADE_UP_VALUES / ranges.len().max(1)).clamp(8, MADE_UP_EVENTS), ChaCha8Rng::seed_from_u64(0));
    element_count(&[count, ranges.len()])?;
    let places = widths.iter().flat_map(|&width| 0..width).collect_vec();
    let event = |event: usize| {
        let value = |(&[low, high], &place): (&[f32; 2], &usize)| match spread {
            _ if event < 2 && (place == 0 || spread == Spread::ToCorners) => [low, high][event],
            Spread::Normal => ((0..12).map(|_| random.random::<f32>()).sum::<f32>() - 6.0).clamp(low, high),
            Spread::ToCorners if event.is_multiple_of(4) => [low, high][usize::from(random.random::<bool>())],
            _ => random.random_range(f64::from(low)..=f64::from(high)) as f32,
        };
        Ok(ranges.iter().zip(&places).map(value).collect())
    };
    Spool::collect((0..count).map(event))
}
