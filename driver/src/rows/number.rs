//! What one cell holds.

use gaia_dialects::{Error, Result, error};

const MISSING: [&str; 11] = ["na", "n/a", "null", "none", "<na>", "missing", "\\n", "?", "-", "--", "."];

/// The decimal mark of a file. The first cell that leaves no doubt settles it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Unknown,
    Point,
    Comma,
}

impl Mark {
    /// A point anywhere outweighs the commas.
    pub fn of<'c>(cells: impl Iterator<Item = &'c str>) -> Self {
        cells.map(Self::shown_by).fold(Self::Unknown, |known, shown| match (known, shown) {
            (Self::Point, _) | (_, Self::Unknown) => known,
            _ => shown,
        })
    }

    fn shown_by(cell: &str) -> Self {
        match (cell.contains('.'), cell.contains(',') && !may_group_thousands(cell)) {
            (true, _) => Self::Point,
            (false, true) => Self::Comma,
            (false, false) => Self::Unknown,
        }
    }

    pub fn read(&mut self, cell: &str) -> Result<f64> {
        if *self == Self::Unknown {
            *self = Self::shown_by(cell);
        }
        let parsed = match self {
            Self::Comma if cell.contains('.') => None,
            Self::Comma => parse(&cell.replace(',', ".")),
            _ => parse(cell),
        };
        match parsed {
            Some(value) if value.is_infinite() && cell.contains(char::is_numeric) => {
                Err(error!("{} is too large for float32", shown(cell)))
            }
            Some(value) => Ok(value),
            None => Err(self.fault(cell)),
        }
    }

    fn fault(self, cell: &str) -> Error {
        if cell.is_empty() {
            return Error::new("the cell is empty").help("write nan for a missing value");
        }
        let cause = match self {
            _ if !is_number(cell) => "",
            Self::Unknown => ": its comma could be a decimal mark, or group thousands",
            Self::Point => ": other cells have a decimal point",
            Self::Comma => ": other cells have a decimal comma",
        };
        error!("{:?} is not a number{cause}", shown(cell))
            .help("write numbers such as -1234.5 or 1e-3, with no grouping of digits, and nan for a missing value")
    }
}

fn parse(cell: &str) -> Option<f64> {
    let truth = || [("false", 0.0), ("true", 1.0)].into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word));
    cell.parse().ok().or_else(|| Some(truth()?.1))
}

fn may_group_thousands(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    cell.trim_start_matches(['-', '+']).split_once(',').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3 && digits(rest)
    })
}

pub fn shown(cell: &str) -> String {
    cell.chars().take(40).collect()
}

/// With either decimal mark.
pub fn is_number(cell: &str) -> bool {
    parse(&cell.replace(',', ".")).is_some()
}

/// Whether a cell is text, and neither a number nor a poor attempt at one, such as `(1,234.5)` or `N/A`.
pub fn is_word(cell: &str) -> bool {
    let is_figure =
        cell.contains(char::is_numeric) && !cell.contains(|c: char| c.is_alphabetic() && c != 'e' && c != 'E');
    let is_figure = is_figure && !cell.starts_with(['e', 'E']);
    !(cell.is_empty() || is_figure || is_missing(cell) || is_number(cell))
}

/// Whether a cell stands for a missing value, or is a spreadsheet's error.
pub fn is_missing(cell: &str) -> bool {
    let is_error = cell.starts_with("#N/") || (cell.starts_with('#') && cell.ends_with(['!', '?']));
    is_error || MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

pub fn starts_numeric(line: &str) -> bool {
    line.trim_start_matches([' ', '\t', '"', '-', '+', '.']).starts_with(char::is_numeric)
}
