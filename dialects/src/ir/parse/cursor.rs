//! Scans text: the tokens of MLIR, with positions for errors.

use std::sync::Arc;

use crate::ir::Position;
use crate::{Error, Result};

/// Deeper nesting is refused, so that no input overflows the stack.
const MAX_DEPTH: usize = 64;

/// A position in a text, with methods that consume tokens. They all skip blanks and `//` comments first.
pub struct Cursor<'a> {
    file: Arc<str>,
    text: &'a str,
    line_starts: Vec<usize>,
    pub offset: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &str, text: &'a str) -> Self {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let offset = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Self { file: file.into(), text, line_starts, offset, depth: 0 }
    }

    /// The text from the next token on.
    pub fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.text.get(self.offset..).unwrap_or("").trim_start();
            self.offset = self.text.len() - rest.len();
            if !rest.starts_with("//") {
                return rest;
            }
            self.offset += rest.find('\n').unwrap_or(rest.len());
        }
    }

    /// Where the next token starts.
    pub fn position(&mut self) -> Position {
        self.rest();
        let line = self.line_starts.partition_point(|&start| start <= self.offset);
        Position { file: self.file.clone(), line, column: self.offset - self.line_starts[line - 1] + 1 }
    }

    /// An error at the next token.
    pub fn error(&mut self, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.position().into())
    }

    pub fn peek(&mut self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek(token);
        self.offset += if found { token.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(format!("expected '{token}'"))) }
    }

    pub fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !accept(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    /// Letters, digits, `_`, `$` and `.`; empty if there are none.
    pub fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_alphanumeric() || "_$.".contains(c))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let start = self.offset;
        let found = self.word() == word;
        if !found {
            self.offset = start;
        }
        found
    }

    pub fn unsigned(&mut self) -> Result<usize> {
        let at = self.position();
        self.take_while(|c| c.is_ascii_digit()).parse().map_err(|_| Error::new("expected a number").at(&at.into()))
    }

    /// The text of a decimal or hexadecimal number, with its sign.
    pub fn number(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_hexdigit() || "x.+-".contains(c))
    }

    pub fn string(&mut self) -> Result<String> {
        let at = self.position().into();
        self.expect("\"")?;
        let mut rest = &self.text.as_bytes()[self.offset..];
        let mut bytes = Vec::new();
        loop {
            let (byte, length) = match rest {
                [b'"', ..] => break,
                [] | [b'\n', ..] => return Err(Error::new("this string does not end").at(&at)),
                [b'\\', byte @ (b'\\' | b'"'), ..] => (*byte, 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', digits @ ..] => match digits.get(..2).map(hex::decode) {
                    Some(Ok(decoded)) => (decoded[0], 3),
                    _ => return Err(Error::new("this string has an unknown escape").at(&at)),
                },
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        self.offset = self.text.len() - rest.len() + 1;
        String::from_utf8(bytes).map_err(|_| Error::new("this string is not UTF-8").at(&at))
    }

    /// Enters one level of nesting; pair it with [`Self::ascend`].
    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(self.error(format!("nested more than {MAX_DEPTH} deep"))) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}
