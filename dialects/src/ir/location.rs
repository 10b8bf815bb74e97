//! Where an op came from.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

/// A place in a text file. Lines and columns count from 1; a column is a byte offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: Arc<str>,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// The ONNX nodes that an op stands for, and its place in the IR file if it was parsed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub names: Vec<Arc<str>>,
    pub position: Option<Position>,
}

impl Location {
    pub fn named(name: &str) -> Self {
        Self { names: vec![name.into()], position: None }
    }

    /// The location of an op that replaces both.
    pub fn fused(&self, other: &Self) -> Self {
        let names = self.names.iter().chain(&other.names).unique().cloned().collect();
        Self { names, position: self.position.clone().or_else(|| other.position.clone()) }
    }

    #[inline]
    pub fn is_unknown(&self) -> bool {
        self.names.is_empty() && self.position.is_none()
    }
}

impl From<Position> for Location {
    fn from(position: Position) -> Self {
        Self { names: Vec::new(), position: Some(position) }
    }
}
