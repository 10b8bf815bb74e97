//! The events of a CSV file.

use itertools::{Either, Itertools};

use super::layout::{Layout, Selection};
use super::lines::{Line, Lines, split};
use super::number::{Mark, shown};
use super::{Columns, Limits, unreadable};
use crate::ir::Diagnostic;
use crate::{Error, Result, error};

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
        let mut layout = Layout::of(name, &sample, columns)?;
        let (notes, sample) = (std::mem::take(&mut layout.notes), sample.split_off(layout.headings.len()));
        let events = sample.iter().map(|line| split(&line.text, layout.delimiter));
        let events = events.filter(|cells| !layout.headings.contains(cells)).collect_vec();
        let mark = Mark::of(events.iter().flat_map(|cells| selected(&layout.selection, cells).map(|(_, cell)| cell)));
        Ok((
            Self { name: name.to_owned(), columns: columns.clone(), layout, mark, sample: sample.into_iter(), rest },
            notes,
        ))
    }

    fn next_row(&mut self) -> Result<Option<Vec<f32>>> {
        loop {
            let line = self.sample.next().map_or_else(|| self.rest.next_content(), |line| Ok(Some(line)));
            let Some(line) = line.map_err(|cause| unreadable(&self.name, cause))? else { return Ok(None) };
            let cells = split(&line.text, self.layout.delimiter);
            let row = self.row(line.number, &cells);
            // Files that were joined repeat their header.
            if row.is_ok() || !self.layout.headings.contains(&cells) {
                return row.map(Some);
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
        let row: Vec<f32> = selected(&self.layout.selection, cells).zip(limits).map(read).try_collect()?;
        match self.layout.selection {
            Selection::From(first) if row.len() != width => {
                let besides = if first > 0 { " after the row label" } else { "" };
                let fault = error!("found {} values{besides}, but the model takes {width}", row.len());
                let choice = row.len() > width && !self.layout.headings.is_empty();
                let choice = if choice { "; --columns chooses them by their headings" } else { "" };
                let help = format!("a row is one event: every input, flattened in row-major order{choice}");
                Err(at(first + row.len().min(width), fault.help(help)))
            }
            Selection::Named { count, .. } if cells.len() > count => {
                Err(at(count, error!("found {} cells, but the header has {count}", cells.len())))
            }
            _ => Ok(row),
        }
    }
}

/// The cells that hold an event's values, each with its column.
fn selected<'c>(selection: &'c Selection, cells: &'c [String]) -> impl Iterator<Item = (usize, &'c str)> {
    let columns = match selection {
        Selection::From(first) => Either::Left(*first..cells.len()),
        Selection::Named { columns, .. } => Either::Right(columns.iter().copied()),
    };
    columns.map(|column| (column, cells.get(column).map_or("", String::as_str)))
}

impl Iterator for Table<'_> {
    type Item = Result<Vec<f32>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}
