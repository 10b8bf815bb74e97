//! Tells from a table's first lines how it is separated, where its events start, and which columns hold them.

use itertools::{Either, Itertools};

use super::headings::{self, quote};
use super::lines::{Line, split};
use super::number::{is_missing, is_number, is_word, shown};
use super::{Columns, Field};
use gaia_dialects::ir::{Diagnostic, Severity};
use gaia_dialects::{Error, Result, ensure, error};

/// A comma comes after those beside which it would be a decimal mark.
const DELIMITERS: &[u8] = b";\t|, ";
/// What pandas and R write above a column of row labels.
const LABEL_HEADINGS: [&str; 3] = ["", "unnamed: 0", "index"];
/// Headings that make a column which counts up a label, and no feature.
const COUNTER_HEADINGS: [&str; 7] = ["event", "evt", "entry", "row", "id", "idx", "event_id"];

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

impl Selection {
    /// The cells that hold an event's values, each with its column.
    pub fn of<'c>(&'c self, cells: &'c [String]) -> impl Iterator<Item = (usize, &'c str)> {
        let columns = match self {
            Self::From(first) => Either::Left(*first..cells.len()),
            Self::Named { columns, .. } => Either::Right(columns.iter().copied()),
        };
        columns.map(|column| (column, cells.get(column).map_or("", String::as_str)))
    }
}

impl Layout {
    /// `comment` is the last one above the events.
    pub fn of(name: &str, sample: &[Line], comment: Option<&Line>, wanted: &Columns) -> Result<Self> {
        let (delimiter, width, names) = (delimiter(sample), wanted.width, headings::wanted(wanted));
        let lines = sample.iter().map(|line| split(&line.text, delimiter)).collect_vec();
        let usual = lines.iter().map(Vec::len).filter(|&cells| cells > 0).rev().take(3).max().unwrap_or(0);
        let at = |line: &Line, error: Error| error.context(format_args!("{name}, line {}", line.number));

        let header = lines.iter().enumerate().find_map(|(at, line)| Some((at, headings::find(line, &names)?)));
        let is_skipped = |line: &&Cells| match &header {
            // Other columns may hold text in every event.
            Some((_, columns)) => {
                is_heading(&columns.iter().filter_map(|&at| line.get(at).cloned()).collect_vec(), width)
            }
            None => is_heading(line, usual),
        };
        let mut start = header.as_ref().map_or(0, |(at, _)| at + 1);
        start += lines[start..].iter().take_while(is_skipped).count();
        let is_headed = header.is_some() || lines[..start].iter().any(|line| line.len() == usual);
        let is_numbered = match &lines[start..] {
            [first, rest @ ..] if !is_headed => {
                is_numbered_header(first, rest, wanted).map_err(|error| at(&sample[start], error))?
            }
            _ => false,
        };
        start += usize::from(is_numbered);
        let (above, events) = lines.split_at(start);
        if !wanted.chosen.is_empty() && !wanted.may_lack_chosen && header.is_none() {
            return Err(headings::missing(name, above, &names));
        }
        let events = events.iter().filter(|event| !event.is_empty()).cloned().collect_vec();
        ensure!(!events.is_empty(), "{name} holds no events: expected rows of {width} numbers");

        let selection = match &header {
            Some((line, columns)) => {
                let mut chosen = columns.iter().map(|&column| &lines[*line][column]);
                if let Some(twice) = chosen.find(|heading| lines[*line].iter().filter(|it| it == heading).count() > 1) {
                    return Err(at(&sample[*line], error!("two columns are headed {:?}", shown(twice))));
                }
                Selection::Named { columns: columns.clone(), count: lines[*line].len() }
            }
            None => without_text(above, &events, width)
                .unwrap_or_else(|| Selection::From(has_labels(above, &events, width).into())),
        };
        // Below the header, a line with no word over any value is an event whose values are missing.
        let is_units = |line: &Cells| line.len() == usual && line.iter().all(|cell| cell == "-");
        let says_something = |line: &Cells| is_units(line) || selection.of(line).any(|(_, cell)| is_word(cell));
        let has_title = !is_headed && above.iter().any(|line| !line.is_empty());
        let last = above.iter().rposition(|line| has_title || says_something(line));
        let above = &above[..last.max(header.as_ref().map(|(at, _)| *at)).map_or(0, |last| last + 1)];

        let chosen = wanted.chosen.iter().map(|name| Field::new(name, &[], "")).collect_vec();
        let fields = if chosen.is_empty() { &wanted.fields } else { &chosen };
        for line in sample[..above.len()].iter().chain(comment).filter(|_| header.is_none()) {
            let text = line.text.trim_start_matches(['#', '/', '%', ' ']);
            let words = text.split(|c: char| c.is_whitespace() || ",;|".contains(c));
            let words = words.filter(|word| !word.is_empty() && !word.starts_with(['[', '('])).map(str::to_owned);
            for cells in [split(text, delimiter), words.collect()] {
                let over = selection.of(&cells).filter_map(|(column, _)| cells.get(column));
                match cells.len() {
                    count if count == usual => headings::check_order(over, fields),
                    count if count == width => headings::check_order(cells.iter(), fields),
                    _ => continue,
                }
                .map_err(|error| at(line, error))?;
                break;
            }
        }
        let last_heading = above.len().checked_sub(1).map(|last| sample[last].number);
        let note = summary(last_heading, above, &selection, width);
        let notes = Vec::from_iter(note.map(|text| Diagnostic::new(Severity::Note, format!("{name}: {text}"))));
        Ok(Self { delimiter, headings: above.to_vec(), selection, notes })
    }
}

/// The first that cuts a late line into numbers, but for a label. Failing that, the first that is there.
fn delimiter(sample: &[Line]) -> u8 {
    let late = || {
        sample.iter().rev().map(|line| line.text.as_str()).filter(|text| text.contains(char::is_alphanumeric)).take(3)
    };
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

/// pandas heads the columns of a plain array 0, 1, 2 and so on, and writes every float with a point.
fn is_numbered_header(first: &[String], rest: &[Cells], wanted: &Columns) -> Result<bool> {
    let counts = |cells: &[String]| cells.iter().zip(0usize..).all(|(cell, at)| *cell == at.to_string());
    let above_labels = first.len() == wanted.width + 1 && LABEL_HEADINGS.contains(&first[0].to_lowercase().as_str());
    if above_labels && rest.first().is_some_and(|next| next.first().is_some_and(|label| !label.is_empty())) {
        return Ok(true);
    }
    if first.len() != wanted.width || rest.is_empty() || !counts(first) {
        return Ok(false);
    }
    let all_floats = rest.iter().flatten().all(|cell| cell.parse::<i64>().is_err());
    match (wanted.width, all_floats) {
        (3.., true) => Ok(true),
        // A column of integers starts with 0 far more often than with a header.
        (1, false) => Ok(false),
        _ if wanted.is_counted => Ok(false),
        _ => Err(error!("this line could be an event, or a header that numbers the columns as pandas does")
            .help("remove it if it is a header, and write its 0 as 0.0 if it is an event")),
    }
}

/// The columns of numbers, if the model takes just those, and the others are headed and hold text.
fn without_text(headings: &[Cells], events: &[Cells], width: usize) -> Option<Selection> {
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
    if columns.first() == Some(&0) && has_labels(&narrowed(headings), &narrowed(events), width) {
        columns.remove(0);
    }
    (columns.len() == width).then_some(Selection::Named { columns, count })
}

/// Whether the first column labels the rows.
fn has_labels(headings: &[Cells], events: &[Cells], width: usize) -> bool {
    let labels = || events.iter().map(|event| event.first().map_or("", String::as_str));
    let numbers: Option<Vec<i64>> = labels().map(|label| label.parse().ok()).collect();
    // Beside a line that fits the events, a longer one is a title.
    let cells = headings.iter().map(Vec::len).filter(|&cells| cells >= events[0].len()).min();
    let mut headers = headings.iter().filter(|heading| Some(heading.len()) == cells).peekable();
    let is_headed = headers.peek().is_some();
    let first_headings = headers.filter_map(|header| header.first()).map(|cell| cell.to_lowercase()).collect_vec();
    if events[0].len() != width + 1 {
        // An index must not stand in for a column that is missing.
        return is_headed
            && numbers.is_some()
            && first_headings.iter().all(|cell| LABEL_HEADINGS[..2].contains(&&**cell));
    }
    // A feature may count up too, with the truth in the last column. Only the header tells the two apart.
    let counts_up = numbers.is_some_and(|it| it.iter().tuple_windows().all(|(a, b)| a.checked_add(1) == Some(*b)));
    let is_headed_as = |known: &[&str]| is_headed && first_headings.iter().all(|cell| known.contains(&&**cell));
    // R heads only the values, but under one heading `0,5` may well be a half.
    let is_unheaded = width > 1 && headings.last().is_some_and(|header| header.len() == width);
    let is_text = (is_headed || events.len() > 1) && labels().all(|label| !is_number(label) && !is_missing(label));
    is_headed_as(&LABEL_HEADINGS)
        || (counts_up && (is_unheaded || is_headed_as(&[&COUNTER_HEADINGS[..], &LABEL_HEADINGS].concat())))
        || is_text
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
