//! Any selection along one axis, as views.

use itertools::Itertools;

use super::lowering::Nn;
use crate::ir::{Code, Value};
use crate::{Error, Result, error};

/// The most slices that one selection may turn into.
pub const MAX_SLICES: usize = 1024;
pub const MAX_POSITIONS: usize = 1 << 22;
/// Up to here each run is a slice, which works in any layout. Beyond, patterns are worth their reshapes.
const FEW_RUNS: usize = 256;
const MAX_PERIOD: usize = 64;
const MIN_REPEATS: usize = 16;

/// `period` positions that come `repeats` times, each time `step` further on.
struct Pattern {
    period: usize,
    step: usize,
    repeats: usize,
}

impl Pattern {
    /// The shortest one at the start of `positions`, on an axis of this size.
    fn find(positions: &[usize], size: usize) -> Option<Self> {
        (1..=MAX_PERIOD).find_map(|period| {
            let step = positions.get(period)?.checked_sub(positions[0])?;
            let length = positions.iter().zip(&positions[period..]).take_while(|&(a, b)| a + step == *b).count();
            // Each repeat takes a whole step of the axis, the last one too.
            let room = (size - positions[..period].iter().max()?).checked_div(step).unwrap_or(usize::MAX);
            let repeats = (length / period + 1).min(room);
            (repeats >= MIN_REPEATS).then_some(Self { period, step, repeats })
        })
    }
}

pub fn too_many_positions() -> Error {
    error!("a selection of more than {MAX_POSITIONS} positions is not supported").code(Code::UnsupportedOp)
}

impl Nn<'_, '_> {
    /// The elements at these positions of one axis.
    pub fn take(&mut self, x: &Value, axis: usize, positions: impl Iterator<Item = usize>) -> Result<Value> {
        let positions = positions.take(MAX_POSITIONS + 1).collect_vec();
        if positions.len() > MAX_POSITIONS {
            return Err(too_many_positions());
        }
        let runs = |positions| <[usize]>::chunk_by(positions, |a, b| a + 1 == *b);
        let (many, mut rest) = (runs(&positions).count() > FEW_RUNS, &positions[..]);
        let (mut parts, mut slices) = (Vec::new(), 0);
        while let Some(run) = runs(rest).next() {
            let pattern = many.then(|| Pattern::find(rest, x.shape()[axis])).flatten();
            let pattern = pattern.filter(|pattern| pattern.period * pattern.repeats > run.len());
            slices += pattern.as_ref().map_or(1, |pattern| pattern.period);
            if slices > MAX_SLICES {
                let message = error!("a selection of more than {MAX_SLICES} irregular runs is not supported");
                return Err(message.code(Code::UnsupportedOp));
            }
            let part = match pattern {
                Some(pattern) => self.repeat(x, axis, &rest[..pattern.period], &pattern)?,
                None => self.slice(x, axis, run[0], run.len())?,
            };
            rest = &rest[part.shape()[axis]..];
            parts.push(part);
        }
        if parts.is_empty() { self.slice(x, axis, 0, 0) } else { self.concat(&parts, axis) }
    }

    fn repeat(&mut self, x: &Value, axis: usize, starts: &[usize], pattern: &Pattern) -> Result<Value> {
        let &Pattern { period, step, repeats } = pattern;
        let with = |sizes: &[usize]| [&x.shape()[..axis], sizes, &x.shape()[axis + 1..]].concat();
        let [rows, width] = if step == 0 { [1, 1] } else { [repeats, step] };
        let column = |&start: &usize| {
            let stretch = self.slice(x, axis, start, rows * width)?;
            let table = self.reshape(&stretch, &with(&[rows, width]))?;
            let first = self.slice(&table, axis + 1, 0, 1)?;
            self.broadcast(&first, &with(&[repeats, 1]))
        };
        let columns: Vec<_> = starts.iter().map(column).try_collect()?;
        let woven = self.concat(&columns, axis + 1)?;
        self.reshape(&woven, &with(&[repeats * period]))
    }
}
