//! Events as CSV, one a row, read as spreadsheets and scripts save them.

use std::path::Path;

use crate::ir::{Code, Diagnostic, Severity, element_count};
use crate::{Error, Result, ensure, error};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const MAX_RANDOM_EVENTS: usize = 1 << 20;

pub type Rows = Vec<Vec<f32>>;

/// A file of events.
pub struct DataFile {
    pub rows: Rows,
    /// What was skipped, or is in doubt.
    pub notes: Vec<Diagnostic>,
    /// The file as it was read.
    pub bytes: Vec<u8>,
}

/// Reads at least one event, of `width` values each.
pub fn read(path: &Path, width: usize) -> Result<DataFile> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).map_err(|cause| error!("cannot read {name}: {cause}"));
    let file = bytes.and_then(|bytes| {
        let (rows, notes) = parse(&name, &decode(&bytes), width)?;
        Ok(DataFile { rows, notes, bytes })
    });
    file.map_err(|error| error.code(Code::CompileException))
}

/// Each value in the fewest digits that read back to it.
pub fn format(rows: &[Vec<f32>]) -> String {
    let cell = |value: &f32| if value.is_nan() { "nan".to_owned() } else { format!("{value:?}") };
    rows.iter().map(|row| row.iter().map(cell).join(",") + "\n").collect()
}

/// Events with values spread evenly between -2 and 2.
pub fn random(count: usize, width: usize, seed: u64) -> Result<Rows> {
    ensure!(count <= MAX_RANDOM_EVENTS, "{count} random events exceed the limit of {MAX_RANDOM_EVENTS}");
    element_count(&[count, width])?;
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Ok((0..count).map(|_| (0..width).map(|_| random.random_range(-2.0..2.0)).collect()).collect())
}

fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect_vec())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=127, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{feff}', '\u{1a}'], "").replace('\u{2212}', "-")
}

struct Line {
    number: usize,
    cells: Vec<String>,
}

fn parse(name: &str, text: &str, width: usize) -> Result<(Rows, Vec<Diagnostic>)> {
    let is_content = |line: &str| !is_comment(line) && line.contains(|c: char| !c.is_whitespace() && !",;".contains(c));
    let content = (1..).zip(text.lines()).filter(|(_, line)| is_content(line.trim_start())).collect_vec();
    let starts_numeric = |line: &&str| line.trim_start_matches([' ', '"', '-', '+', '.']).starts_with(char::is_numeric);
    let sample = content.iter().map(|(_, line)| *line).rfind(starts_numeric).or(content.last().map(|(_, line)| *line));
    let delimiter = delimiter(sample.unwrap_or_default());
    let lines = content.iter().map(|&(number, line)| Line { number, cells: split(line, delimiter) }).collect_vec();

    let is_text = |cell: &String| cell.replace(',', ".").parse::<f32>().is_err();
    let is_heading = |line: &&Line| line.cells.iter().all(is_text);
    let (headings, events) = lines.split_at(lines.iter().take_while(is_heading).count());
    ensure!(!events.is_empty(), "{name} holds no events: expected rows of {width} numbers");
    // pandas and R write a column of row labels, under an empty heading.
    let labelled = headings.last().is_some_and(|header| header.cells.len() == width + 1 && header.cells[0].is_empty());
    let decimal_comma = delimiter != b',' && uses_decimal_comma(events);
    let row = |line: &Line| {
        let at = |column| format!("{name}, line {}, column {column}", line.number);
        let cells = (1..).zip(&line.cells).skip(labelled.into());
        let row: Vec<f32> = cells
            .map(|(column, cell)| number(cell, decimal_comma).map_err(|error| error.context(at(column))))
            .try_collect()?;
        if row.len() != width {
            let fault = error!("found {} values, but the model takes {width}", row.len());
            let help = "a row is one event: every input, flattened in row-major order";
            return Err(fault.context(at(row.len().min(width) + 1 + usize::from(labelled))).help(help));
        }
        Ok(row)
    };
    let rows: Rows = events.iter().map(row).try_collect()?;

    let mut notes = Vec::new();
    if let Some(header) = headings.last() {
        let labels = if labelled { ", and the first column as row labels" } else { "" };
        let message = format!("{name}: the text up to line {} is taken as a header{labels}", header.number);
        notes.push(Diagnostic::new(Severity::Note, message));
    } else if width > 2 && events[0].cells.iter().zip(0..).all(|(cell, column)| *cell == format!("{column}")) {
        let message =
            format!("{name}: line {} is read as an event; remove it if it numbers the columns", events[0].number);
        notes.push(Diagnostic::new(Severity::Warning, message));
    }
    Ok((rows, notes))
}

/// A spreadsheet's errors, such as `#N/A`, `#DIV/0!` and `####`, start with the same sign, but stand in an event.
fn is_comment(line: &str) -> bool {
    let cell = line.split([',', ';', '\t', '|', ' ']).next().unwrap_or_default();
    let overflowed =
        cell.len() > 2 && cell.bytes().all(|byte| byte == b'#') && line[cell.len()..].contains(char::is_numeric);
    line.starts_with('#') && !(overflowed || cell.starts_with("#N/") || cell.ends_with(['!', '?']))
}

/// A comma comes after the others, beside which it would be a decimal mark.
fn delimiter(line: &str) -> u8 {
    b";\t|,".iter().copied().find(|&candidate| line.trim().as_bytes().contains(&candidate)).unwrap_or(b' ')
}

/// A line's cells, less the empty ones at its end.
fn split(line: &str, delimiter: u8) -> Vec<String> {
    let clean = |cell: &str| cell.trim().trim_matches('"').to_owned();
    let mut cells = if delimiter == b' ' {
        line.split_whitespace().map(|cell| clean(cell.trim_end_matches([',', ';']))).collect_vec()
    } else if line.contains('"') {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
        reader.records().flatten().flat_map(|record| record.iter().map(clean).collect_vec()).collect()
    } else {
        line.split(char::from(delimiter)).map(clean).collect()
    };
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

/// Whether no number has a point, and some comma cannot be one that groups thousands.
fn uses_decimal_comma(lines: &[Line]) -> bool {
    let cells = || lines.iter().flat_map(|line| &line.cells);
    let decisive =
        |(whole, fraction): (&str, &str)| fraction.len() != 3 || whole.trim_start_matches(['-', '+']).starts_with('0');
    cells().all(|cell| !cell.contains('.')) && cells().filter_map(|cell| cell.split_once(',')).any(decisive)
}

fn number(cell: &str, decimal_comma: bool) -> Result<f32> {
    let parsed = if decimal_comma { cell.replace(',', ".").parse() } else { cell.parse::<f32>() };
    let shown = || cell.chars().take(40).collect::<String>();
    match parsed {
        Ok(value) if value.is_infinite() && cell.contains(char::is_numeric) => {
            Err(error!("{} is too large for float32", shown()))
        }
        Ok(value) => Ok(value),
        Err(_) if cell.is_empty() => Err(Error::new("the cell is empty").help("write nan for a missing value")),
        Err(_) => Err(error!("{:?} is not a number", shown())
            .help("write numbers such as -1234.5 or 1e-3, with no grouping of digits, and nan for a missing value")),
    }
}
