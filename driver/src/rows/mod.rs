//! Events, one a row, from CSV as spreadsheets and scripts save it, or from NumPy's `.npy`.

mod headings;
mod layout;
mod lines;
mod npy;
mod number;
mod table;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use gaia_dialects::ir::{Code, Diagnostic};
pub use gaia_dialects::rows::*;
use gaia_dialects::{Error, Result, ensure, error};
use itertools::Itertools;

/// The first bytes of files that hold tables, but that cannot be read here.
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive, such as .xlsx or .npz"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\x89HDF", "an HDF5 file"),
    (b"PAR1\x15", "a Parquet file"),
    (b"root\0", "a ROOT file"),
];

/// A file of events.
pub struct DataFile {
    pub rows: Rows,
    /// What was skipped, or is in doubt.
    pub notes: Vec<Diagnostic>,
    /// The file as it was read.
    pub bytes: Vec<u8>,
}

/// The events of a file, one at a time, in constant memory. There is at least one.
pub struct Reader<'r> {
    /// What was skipped, or is in doubt.
    pub notes: Vec<Diagnostic>,
    rows: Box<dyn Iterator<Item = Result<Vec<f32>>> + 'r>,
}

impl<'r> Reader<'r> {
    pub fn open(path: &Path, columns: &Columns) -> Result<Self> {
        Self::new(&path.display().to_string(), open(path)?, columns)
    }

    /// `name` is what messages call the source. Its first bytes tell its format.
    pub fn new(name: &str, source: impl Read + 'r, columns: &Columns) -> Result<Self> {
        Self::recognise(name, source, columns).map_err(|error| error.code(Code::CompileException))
    }

    fn recognise(name: &str, mut source: impl Read + 'r, columns: &Columns) -> Result<Self> {
        let mut start = Vec::new();
        source.by_ref().take(8).read_to_end(&mut start).map_err(|cause| unreadable(name, cause))?;
        if let Some((_, format)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(error!("{name} is {format}").help("save the events as CSV, or with numpy.save"));
        }
        let whole = Cursor::new(start.clone()).chain(source);
        if start.starts_with(npy::MAGIC) {
            ensure!(
                columns.chosen.is_empty() || columns.may_lack_chosen,
                "{name} is a NumPy array, whose columns have no names"
            );
            return Ok(Self { notes: Vec::new(), rows: Box::new(npy::Array::new(name, whole, columns)?) });
        }
        let (table, notes) = table::Table::new(name, lines::Lines::new(whole, columns.width), columns)?;
        Ok(Self { notes, rows: Box::new(table) })
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Vec<f32>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next().map(|row| row.map_err(|error| error.code(Code::CompileException)))
    }
}

/// Reads at least one event, and holds them all in memory.
pub fn read(path: &Path, columns: &Columns) -> Result<DataFile> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    open(path)?.read_to_end(&mut bytes).map_err(|cause| unreadable(&name, cause))?;
    let mut reader = Reader::new(&name, &bytes[..], columns)?;
    let (notes, rows) = (std::mem::take(&mut reader.notes), reader.try_collect()?);
    Ok(DataFile { rows, notes, bytes })
}

/// The events of a file and the notes on it, for a pass.
pub fn spool(path: &Path, columns: &Columns) -> Result<(Spool, Vec<Diagnostic>)> {
    let mut reader = Reader::open(path, columns)?;
    let notes = std::mem::take(&mut reader.notes);
    Ok((Spool::collect(reader)?, notes))
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| unreadable(&path.display().to_string(), cause))
}

pub fn unreadable(name: &str, cause: std::io::Error) -> Error {
    error!("cannot read {name}: {cause}").code(Code::CompileException)
}

/// Each value in the fewest digits that read back to it.
pub fn format(rows: &[Vec<f32>]) -> String {
    let cell = |value: &f32| if value.is_nan() { "nan".to_owned() } else { format!("{value:?}") };
    rows.iter().map(|row| row.iter().map(cell).join(",") + "\n").collect()
}

/// Each value as a double, for a reader that checks [`Limits`]: fewer digits would spell a double that needs rounding.
pub fn format_exactly(rows: &[Vec<f32>]) -> String {
    let cell = |&value: &f32| if value.is_nan() { "nan".to_owned() } else { format!("{:?}", f64::from(value)) };
    rows.iter().map(|row| row.iter().map(cell).join(",") + "\n").collect()
}
