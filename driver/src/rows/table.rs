//! The events of a CSV file.

use itertools::Itertools;

use super::layout::{Layout, Selection};
use super::lines::{Line, Lines, split};
use super::number::{Mark, shown};
use super::{Columns, Limits, unreadable};
use gaia_dialects::ir::Diagnostic;
use gaia_dialects::{Error, Result, error};

/// The layout is read from this many lines, or from fewer once they are long.
const SAMPLE_LINES: usize = 1000;
const SAMPLE_BYTES: usize = 1 << 18;
const FEWEST_SAMPLE_LINES: usize = 16;

pub struct Table<'r> {
    name: String,
    columns: Columns,
    layout: Layout,
    mark: Mark,
    /// The events that were read to find the layout.
    sample: std::vec::IntoIter<Line>,
    rest: Lines<'r>,
}

impl<'r> Table<'r> {
    pub fn new(name: &str, mut rest: Lines<'r>, columns: &Columns) -> Result<(Self, Vec<Diagnostic>)> {
        let (mut sample, mut bytes) = (Vec::new(), 0);
        while sample.len() < if bytes < SAMPLE_BYTES { SAMPLE_LINES } else { FEWEST_SAMPLE_LINES } {
            let Some(line) = rest.next_content().map_err(|cause| unreadable(name, cause))? else { break };
            bytes += line.text.len();
            sample.push(line);
        }
        let mut layout = Layout::of(name, &sample, rest.comment.as_ref(), columns)?;
        let (notes, sample) = (std::mem::take(&mut layout.notes), sample.split_off(layout.headings.len()));
        let events = sample.iter().map(|line| split(&line.text, layout.delimiter));
        let events = events.filter(|cells| !layout.headings.contains(cells)).collect_vec();
        let mark = Mark::of(events.iter().flat_map(|cells| layout.selection.of(cells).map(|(_, cell)| cell)));
        Ok((
            Self { name: name.to_owned(), columns: columns.clone(), layout, mark, sample: sample.into_iter(), rest },
            notes,
        ))
    }

    fn next_row(&mut self) -> Result<Option<Vec<f32>>> {
        let mut gap = None;
        loop {
            let line = self.sample.next().map_or_else(|| self.rest.next_content(), |line| Ok(Some(line)));
            let Some(line) = line.map_err(|cause| unreadable(&self.name, cause))? else { return Ok(None) };
            let cells = split(&line.text, self.layout.delimiter);
            if cells.is_empty() {
                let is_blank = self.layout.delimiter != b'\t' && line.text.trim().is_empty();
                gap = gap.or((!is_blank).then_some(line.number));
                continue;
            }
            // Files that were joined repeat their header.
            if !self.layout.headings.contains(&cells) {
                // pandas writes an event of NaN as a sheet does an empty row, and skipping it would shift the rest.
                let Some(gap) = gap else { return self.row(line.number, &cells).map(Some) };
                let fault = error!("{}, line {gap}: every cell is empty, which may be an event or a gap", self.name);
                return Err(fault.help("write nan for each missing value, or remove the line"));
            }
        }
    }

    fn row(&mut self, line: usize, cells: &[String]) -> Result<Vec<f32>> {
        let (name, width) = (&self.name, self.columns.width);
        let at =
            |column: usize, error: Error| error.context(format_args!("{name}, line {line}, column {}", column + 1));
        let limits = self.columns.limits().chain(std::iter::repeat(Limits::NONE));
        let read = |((column, cell), limits): ((usize, &str), Limits)| {
            let value = self.mark.read(cell).and_then(|value| limits.admit(value, || shown(cell)));
            value.map_err(|error| at(column, error))
        };
        let row: Vec<f32> = self.layout.selection.of(cells).zip(limits).map(read).try_collect()?;
        match self.layout.selection {
            Selection::From(first) if row.len() != width => {
                let besides = if first > 0 { " after the row label" } else { "" };
                let fault = error!("found {} values{besides}, but the model takes {width}", row.len());
                let choice = match row.len() > width {
                    true if self.layout.headings.is_empty() => "; remove any column of row labels or of true values",
                    true => "; --columns chooses them by their headings",
                    false => "",
                };
                let help = format!("a row is one event: every input, flattened in row-major order{choice}");
                Err(at(first + row.len().min(width), fault.help(help)))
            }
            // Spaces cannot mark an empty cell, so any missing one shifts the rest.
            Selection::Named { count, .. }
                if cells.len() > count || (cells.len() < count && self.layout.delimiter == b' ') =>
            {
                Err(at(count.min(cells.len()), error!("found {} cells, but the header has {count}", cells.len())))
            }
            _ => Ok(row),
        }
    }
}

impl Iterator for Table<'_> {
    type Item = Result<Vec<f32>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}
