//! Rows that can be read again and again, and that go to a temporary file once they are many.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use tempfile::SpooledTempFile;

use super::{Rows, chunk_rows};
use crate::ir::Code;
use crate::{Error, Result, ensure, error};

const MEMORY_BYTES: usize = 1 << 20;

/// A file that stays in memory while it is small.
pub fn scratch() -> SpooledTempFile {
    SpooledTempFile::new(MEMORY_BYTES)
}

pub struct Spool {
    store: Mutex<SpooledTempFile>,
    width: usize,
    len: usize,
}

impl Spool {
    /// Takes rows of one width, up to the first error.
    pub fn collect(rows: impl Iterator<Item = Result<Vec<f32>>>) -> Result<Self> {
        let (mut store, mut width, mut len) = (io::BufWriter::new(scratch()), None, 0);
        for row in rows {
            let row = row?;
            ensure!(*width.get_or_insert(row.len()) == row.len(), "row {} differs in width from the first", len + 1);
            row.iter().try_for_each(|value| store.write_all(&value.to_ne_bytes())).map_err(failure)?;
            len += 1;
        }
        let store = store.into_inner().map_err(|cause| failure(cause.into_error()))?;
        Ok(Self { store: Mutex::new(store), width: width.unwrap_or(0), len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// At most `count` rows, from row `start` on.
    pub fn get(&self, start: usize, count: usize) -> Result<Rows> {
        let (count, size) = (count.min(self.len.saturating_sub(start)), self.width * size_of::<f32>());
        let mut bytes = vec![0; count * size];
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        store
            .seek(SeekFrom::Start((start * size) as u64))
            .and_then(|_| store.read_exact(&mut bytes))
            .map_err(failure)?;
        let row =
            |at: usize| bytes[at * size..][..size].as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect();
        Ok((0..count).map(row).collect())
    }

    /// The rows, `count` at a time.
    pub fn chunks(&self, count: usize) -> impl Iterator<Item = Result<Rows>> {
        (0..self.len).step_by(count.max(1)).map(move |start| self.get(start, count.max(1)))
    }

    pub fn rows(&self) -> impl Iterator<Item = Result<Vec<f32>>> {
        self.chunks(chunk_rows(self.width)).flatten_ok()
    }
}

fn failure(cause: io::Error) -> Error {
    error!("cannot keep the events in a temporary file: {cause}")
        .help("set TMPDIR to a directory with room")
        .code(Code::CompileException)
}
