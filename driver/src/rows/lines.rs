//! The lines of a text that hold something, and their cells.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;
use itertools::Itertools;

use super::number::starts_numeric;

/// A line may have this many bytes, and `BYTES_PER_VALUE` more for each value of an event.
const SPARE_BYTES: usize = 1 << 24;
const BYTES_PER_VALUE: usize = 64;

pub struct Line {
    pub number: usize,
    pub text: String,
}

pub struct Lines<'r> {
    source: Box<dyn BufRead + 'r>,
    number: usize,
    /// Whether the last line ended in a carriage return, to which a line feed may belong.
    after_return: bool,
    max_bytes: usize,
    /// The last comment above the first line that starts with a number. NumPy writes its header as one.
    pub comment: Option<Line>,
    has_numbers: bool,
}

impl<'r> Lines<'r> {
    pub fn new(source: impl Read + 'r, width: usize) -> Self {
        let source = Box::new(BufReader::new(DecodeReaderBytes::new(source)));
        let max_bytes = width.saturating_mul(BYTES_PER_VALUE).saturating_add(SPARE_BYTES);
        Self { source, number: 0, after_return: false, max_bytes, comment: None, has_numbers: false }
    }

    pub fn next_content(&mut self) -> io::Result<Option<Line>> {
        while let Some(bytes) = self.next_line()? {
            if bytes.contains(&0) {
                let hint = "if it is UTF-16 without a byte order mark, save it as UTF-8";
                return Err(io::Error::other(format!("line {} holds a zero byte; {hint}", self.number)));
            }
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            if !text.is_ascii() || text.contains('\u{1a}') {
                text = text.replace(['\u{feff}', '\u{1a}'], "").replace('\u{2212}', "-");
            }
            let remark = text.find('#').filter(|&at| starts_numeric(&text) && is_comment(&text[at..]));
            text.truncate(remark.unwrap_or(text.len()));
            let line = Line { number: self.number, text };
            if is_comment(line.text.trim_start()) {
                self.comment = if self.has_numbers { self.comment.take() } else { Some(line) };
            } else if line.text.contains(|c: char| c == '\t' || !c.is_whitespace()) {
                self.has_numbers |= starts_numeric(&line.text);
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        self.number += 1;
        if self.after_return && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        loop {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!line.is_empty()).then_some(line));
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let taken = end.unwrap_or(buffer.len());
            line.extend(&buffer[..taken]);
            self.after_return = buffer.get(taken) == Some(&b'\r');
            self.source.consume(taken + usize::from(end.is_some()));
            if line.len() > self.max_bytes {
                return Err(io::Error::other(format!("line {} is longer than {} bytes", self.number, self.max_bytes)));
            }
            if end.is_some() {
                return Ok(Some(line));
            }
        }
    }
}

/// A spreadsheet's errors, such as `#N/A`, `#DIV/0!` and `####`, start with the same sign, but stand in an event.
fn is_comment(line: &str) -> bool {
    let Some(rest) = line.strip_prefix('#') else {
        return ["//", "% ", "```"].iter().any(|mark| line.starts_with(mark));
    };
    let (cell, rest) = rest.split_once([',', ';', '\t', '|', ' ']).unwrap_or((rest, ""));
    let only_values =
        rest.contains(char::is_numeric) && !rest.contains(|c: char| c.is_alphabetic() && c != 'e' && c != 'E');
    let overflowed = cell.len() > 1 && cell.bytes().all(|byte| byte == b'#') && only_values;
    // Older C libraries on Windows print 1.#INF and 1.#QNAN.
    let is_value = ["N/", "INF", "IND", "QNAN"].iter().any(|mark| cell.starts_with(mark)) || cell.ends_with(['!', '?']);
    !(overflowed || is_value)
}

/// A line's cells, less the empty ones at its end.
pub fn split(line: &str, delimiter: u8) -> Vec<String> {
    let clean = |cell: &str| cell.trim().trim_matches('"').trim().to_owned();
    let mut cells = if delimiter == b' ' {
        line.split_whitespace().map(|cell| clean(cell.trim_end_matches([',', ';']))).collect_vec()
    } else if line.contains('"') {
        let mut builder = csv::ReaderBuilder::new();
        let mut reader = builder.has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
        reader.records().flatten().flat_map(|record| record.iter().map(clean).collect_vec()).collect()
    } else {
        line.split(char::from(delimiter)).map(clean).collect()
    };
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}
