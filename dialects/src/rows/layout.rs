//! Tells from a table's first lines how it is separated, where its events start, and which columns hold them.

use itertools::Itertools;

use super::lines::{Line, split};
use super::number::{is_number, is_word, shown};
use super::{Columns, Field};
use crate::ir::{Diagnostic, Severity};
use crate::{Result, bail, ensure, error};

/// A comma comes after those beside which it would be a decimal mark.
const DELIMITERS: &[u8] = b";\t|, ";
/// What pandas and R write above a column of row labels.
const LABEL_HEADINGS: [&str; 3] = ["", "unnamed: 0", "index"];
/// How many headings a note quotes.
const QUOTED: usize = 8;

type Cells = Vec<String>;

pub struct Layout {
    pub delimiter: u8,
    /// The lines before the first event.
    pub headings: Vec<Cells>,
    pub selection: Selection,
    pub notes: Vec<Diagnostic>,
}

pub enum Selection {
    /// Every column from this one on.
    From(usize),
    /// These columns, of a table that has `count`.
    Named { columns: Vec<usize>, count: usize },
}

impl Layout {
    pub fn of(name: &str, sample: &[Line], wanted: &Columns) -> Result<Self> {
        let (delimiter, width) = (delimiter(sample), wanted.width);
        let lines = sample.iter().map(|line| split(&line.text, delimiter)).collect_vec();
        let usual = lines.iter().map(Vec::len).rev().take(3).max().unwrap_or(0);
        let mut notes = Vec::new();
        let mut say = |severity, message: String| notes.push(Diagnostic::new(severity, format!("{name}: {message}")));

        let is_named = |field: &Field| field.count() == 1 && !field.name.is_empty();
        let own = wanted.fields.iter().map(|field| is_named(field).then(|| field.name.clone())).collect::<Option<_>>();
        let names = if wanted.chosen.is_empty() { own.unwrap_or_default() } else { wanted.chosen.clone() };
        let header = lines.iter().enumerate().find_map(|(at, line)| Some((at, find_columns(line, &names)?)));
        let mut start = header.as_ref().map_or(0, |(at, _)| at + 1);
        let is_skipped = |line: &&Cells| match &header {
            // Other columns may hold text in every event.
            Some((_, columns)) => {
                is_heading(&columns.iter().filter_map(|&at| line.get(at).cloned()).collect_vec(), width)
            }
            None => is_heading(line, usual),
        };
        start += lines[start..].iter().take_while(is_skipped).count();
        if let (None, [first, rest @ ..]) = (&header, &lines[start..]) {
            let line = sample[start].number;
            match numbered_header(first, rest, width) {
                Numbering::Certain => start += 1,
                Numbering::Likely => {
                    say(
                        Severity::Warning,
                        format!("line {line} numbers the columns; if it is an event, write 0 as 0.0"),
                    );
                    start += 1;
                }
                Numbering::Possible => {
                    say(
                        Severity::Warning,
                        format!("line {line} is read as an event; remove it if it numbers the columns"),
                    );
                }
                Numbering::No => {}
            }
        }
        let (headings, events) = lines.split_at(start);
        if !wanted.chosen.is_empty() && header.is_none() {
            return Err(missing_column(name, headings, &names));
        }
        ensure!(!events.is_empty(), "{name} holds no events: expected rows of {width} numbers");

        let selection = match header {
            Some((at, columns)) => {
                let twice = columns
                    .iter()
                    .map(|&column| &lines[at][column])
                    .find(|heading| lines[at].iter().filter(|other| other == heading).count() > 1);
                if let Some(heading) = twice {
                    bail!("{name}, line {}: two columns are headed {:?}", sample[at].number, shown(heading));
                }
                Selection::Named { columns, count: lines[at].len() }
            }
            None => match without_text(headings, events, width, delimiter) {
                Some(selection) => selection,
                None => Selection::From(has_labels(headings, events, width, delimiter).into()),
            },
        };
        let last_heading = start.checked_sub(1).map(|last| sample[last].number);
        summary(last_heading, headings, &selection, width).into_iter().for_each(|text| say(Severity::Note, text));
        Ok(Self { delimiter, headings: headings.to_vec(), selection, notes })
    }
}

/// The first that cuts a late line into numbers, but for a label. Failing that, the first that is there.
fn delimiter(sample: &[Line]) -> u8 {
    let late = || sample.iter().rev().take(3).map(|line| line.text.as_str());
    let present =
        |line: &str| DELIMITERS.iter().copied().filter(|it| line.trim().as_bytes().contains(it)).collect_vec();
    let cuts = |line: &str, candidate: u8| {
        let cells = split(line, candidate);
        cells.len() > 1 && cells[1..].iter().all(|cell| is_number(cell)) && (cells.len() > 2 || is_number(&cells[0]))
    };
    let by_numbers = |line: &str| {
        let candidates = present(line);
        // Beside one of the first three, a comma is no separator, unless that one only pads the cells.
        let firm = candidates.first().copied().filter(|first| b";|".contains(first));
        firm.or_else(|| candidates.into_iter().find(|&candidate| cuts(line, candidate)))
    };
    let last = late().find(|line| line.contains(char::is_numeric)).unwrap_or_default();
    by_numbers(last).or_else(|| present(last).first().copied()).unwrap_or(b',')
}

/// Whether a line above the events is a title or a header. `usual` is how many cells an event has.
fn is_heading(line: &[String], usual: usize) -> bool {
    let filled = line.iter().filter(|cell| !cell.is_empty() && *cell != "-").collect_vec();
    let (words, numbers) =
        (filled.iter().filter(|cell| is_word(cell)).count(), filled.iter().filter(|cell| is_number(cell)).count());
    let opens_with_word = filled.first().is_some_and(|cell| is_word(cell));
    (numbers == 0 && 2 * words >= filled.len()) || (opens_with_word && (2 * words > filled.len() || line.len() < usual))
}

enum Numbering {
    Certain,
    Likely,
    Possible,
    No,
}

/// pandas heads the columns of a plain array 0, 1, 2 and so on, and writes every float with a point.
fn numbered_header(first: &[String], rest: &[Cells], width: usize) -> Numbering {
    let counts = |cells: &[String]| {
        cells.len() == width && cells.iter().zip(0..).all(|(cell, at): (_, usize)| *cell == at.to_string())
    };
    let above_labels = first.len() == width + 1 && LABEL_HEADINGS.contains(&first[0].to_lowercase().as_str());
    if above_labels && rest.first().is_some_and(|next| next.first().is_some_and(|label| !label.is_empty())) {
        return Numbering::Certain;
    }
    let all_floats = !rest.is_empty() && rest.iter().flatten().all(|cell| cell.parse::<i64>().is_err());
    match (counts(first), all_floats, width > 2) {
        (true, true, true) => Numbering::Likely,
        (true, true, false) | (true, false, true) => Numbering::Possible,
        _ => Numbering::No,
    }
}

/// The columns of numbers, if the model takes just those, and the others are headed and hold text.
fn without_text(headings: &[Cells], events: &[Cells], width: usize, delimiter: u8) -> Option<Selection> {
    let count = headings.iter().map(Vec::len).max()?;
    let holds_text = |column: usize| {
        let cells = events.iter().filter_map(|event| event.get(column)).filter(|cell| !cell.is_empty()).collect_vec();
        cells.iter().any(|cell| is_word(cell)) && !cells.iter().any(|cell| is_number(cell))
    };
    let mut columns = (0..count).filter(|&column| !holds_text(column)).collect_vec();
    if !(1..count).any(holds_text) {
        return None;
    }
    let narrowed = |lines: &[Cells]| {
        lines.iter().map(|line| columns.iter().filter_map(|&at| line.get(at).cloned()).collect()).collect_vec()
    };
    if columns.first() == Some(&0) && has_labels(&narrowed(headings), &narrowed(events), width, delimiter) {
        columns.remove(0);
    }
    (columns.len() == width).then_some(Selection::Named { columns, count })
}

/// Whether the first column labels the rows.
fn has_labels(headings: &[Cells], events: &[Cells], width: usize, delimiter: u8) -> bool {
    let labels = || events.iter().map(|event| event.first().map_or("", String::as_str));
    let numbers: Option<Vec<i64>> = labels().map(|label| label.parse().ok()).collect();
    let mut headers = headings.iter().filter(|heading| heading.len() >= events[0].len()).peekable();
    let is_headed = headers.peek().is_some();
    let first_headings = headers.filter_map(|header| header.first()).map(|cell| cell.to_lowercase()).collect_vec();
    if events[0].len() != width + 1 {
        // An index must not stand in for a column that is missing.
        return is_headed
            && numbers.is_some()
            && first_headings.iter().all(|cell| LABEL_HEADINGS[..2].contains(&&**cell));
    }
    // Under one heading, `0,5` may well be a half.
    let may_be_fractions =
        width == 1 && delimiter == b',' && !is_headed && !events.iter().flatten().any(|cell| cell.contains('.'));
    let counts_up = numbers.is_some_and(|numbers| {
        let is_run = numbers.len() > 1 && numbers.iter().tuple_windows().all(|(a, b)| a.checked_add(1) == Some(*b));
        // R heads only the values.
        let is_unheaded = headings.last().is_some_and(|header| header.len() == width);
        is_run
            && (is_headed || is_unheaded || numbers[0] == 0 || (numbers[0] == 1 && numbers.len() > 2))
            && !may_be_fractions
    });
    let is_text = (is_headed || events.len() > 1) && labels().all(|label| !is_number(label));
    (is_headed && first_headings.iter().all(|cell| LABEL_HEADINGS.contains(&&**cell))) || counts_up || is_text
}

/// Where a line has each of the names. Letter case counts only where it tells two columns apart.
fn find_columns(line: &[String], names: &[String]) -> Option<Vec<usize>> {
    let find = |name: &String| {
        let name = name.trim();
        let loosely = || line.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        line.iter().position(|cell| cell == name).or_else(loosely)
    };
    names.iter().map(find).collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

fn missing_column(file: &str, headings: &[Cells], names: &[String]) -> crate::Error {
    let has = |heading: &Cells, name: &String| find_columns(heading, std::slice::from_ref(name)).is_some();
    let best = headings.iter().max_by_key(|heading| names.iter().filter(|name| has(heading, name)).count());
    let Some(header) = best else { return error!("{file} has no header in which to find the named columns") };
    let missing = names.iter().filter(|name| !has(header, name));
    error!("{file} has no column {}", quote(missing)).help(format!("its columns are {}", quote(header.iter())))
}

fn quote<'c>(cells: impl Iterator<Item = &'c String>) -> String {
    let quoted = cells.take(QUOTED + 1).enumerate();
    quoted.map(|(at, cell)| if at < QUOTED { format!("{:?}", shown(cell)) } else { "...".to_owned() }).join(", ")
}

fn summary(last_heading: Option<usize>, headings: &[Cells], selection: &Selection, width: usize) -> Option<String> {
    let labelled = matches!(selection, Selection::From(1));
    let Some(line) = last_heading else {
        return labelled.then(|| "the first column is taken as row labels".to_owned());
    };
    let mut text = format!("the text up to line {line} is taken as a header");
    if labelled {
        text += ", and the first column as row labels";
    }
    match selection {
        Selection::Named { columns, count } => {
            let header = headings.iter().find(|heading| heading.len() == *count)?;
            text += &format!("; the values are those under {}", quote(columns.iter().map(|&at| &header[at])));
        }
        Selection::From(first) => {
            if let Some(header) = headings.iter().find(|heading| heading.len() == first + width && width > 1) {
                text += &format!("; the values go in by position, not by name: {}", quote(header[*first..].iter()));
            }
        }
    }
    Some(text)
}
