//! The events of a project's test vectors, and the outputs to expect of them.

mod golden;

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::rows::{self, Columns, Reader, Spool, chunk_rows};
use gaia_dialects::categories::Categories;
use gaia_dialects::host::{Host, RangeSource};
use gaia_dialects::ir::{Code, Diagnostic, Module, Op, Registry, Severity};
use gaia_dialects::{Result, error};
use itertools::{Itertools, izip};
use sha2::{Digest, Sha256};

use self::golden::GoldenFile;
use gaia_dialects::Interpreter;

const RANDOM_EVENTS: usize = 8;
const RANDOM_SEED: u64 = 0;

#[derive(clap::Args, Default)]
pub struct EventFlags {
    /// A CSV or .npy file of input events, one a row. Without it, a project's test vectors are 8 seeded random events
    #[arg(long, visible_alias = "input-data", value_name = "CSV")]
    pub data_file: Option<PathBuf>,
    /// Use the first N events only, or make N random ones
    #[arg(long, value_name = "N")]
    pub simulation_events: Option<NonZeroUsize>,
    /// The headings of the data file's columns that the model takes, in its order. By default it takes them all
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "data_file")]
    pub columns: Vec<String>,
    /// A pipe can be read only once.
    #[arg(skip)]
    pub read: OnceLock<Inputs>,
}

#[derive(Clone)]
pub struct Inputs {
    pub rows: Arc<Spool>,
    pub notes: Vec<Diagnostic>,
    /// Of the data file, unless the events are random.
    pub sha256: Option<String>,
}

/// Input events, and what the interpreter makes of them.
pub struct Events {
    pub inputs: Arc<Spool>,
    pub interpreted: Arc<Spool>,
    pub golden_file: Option<GoldenFile>,
    pub notes: Vec<Diagnostic>,
    /// Of the data file, unless the events are random.
    pub sha256: Option<String>,
}

impl EventFlags {
    /// `module` gives the outputs to expect, and `compiled` says which inputs the host accepts.
    pub fn evaluate(&self, module: &Module, compiled: &Module, registry: &Registry) -> Result<Events> {
        Events::new(self.read_for(compiled.model()?)?, &Interpreter::new(module, registry)?)
    }

    /// Reads and checks every event that is wanted, so that a fault shows before any result does.
    pub fn read_for(&self, function: &Op) -> Result<Inputs> {
        let (host, columns) = (Host::of(function)?, Columns::of_model(function)?);
        let categories = Categories::of(function)?;
        let Some(path) = &self.data_file else { return self.make_up(&columns, &host, &categories) };
        let mut inputs = self.read(path, columns)?;
        categories.check(inputs.rows.rows()).map_err(|error| error.context(path.display()))?;
        let saturated = host.check(inputs.rows.rows()).map_err(|error| error.context(path.display()))?;
        if saturated > 0 {
            let all = inputs.rows.len() * inputs.rows.width();
            inputs.notes.push(Diagnostic::new(Severity::Note, format!("{saturated} of {all} input values saturate")));
        }
        Ok(inputs)
    }

    /// Seeded events, spread over each column's range if it has one.
    fn make_up(&self, columns: &Columns, host: &Host, categories: &Categories) -> Result<Inputs> {
        let count = self.simulation_events.map_or(RANDOM_EVENTS, NonZeroUsize::get);
        let ranges =
            host.inputs.columns().map(|column| column.range).filter(|_| host.source != Some(RangeSource::Guess));
        let ranges = ranges.collect_vec();
        let random = rows::random_rows(count, columns, RANDOM_SEED)?.map(|mut row| {
            for (value, &[low, high], limits) in izip!(&mut row, &ranges, columns.limits()) {
                if (high - low).is_finite() {
                    *value = limits.nearest((low + (*value + 2.0) / 4.0 * (high - low)).clamp(low, high));
                }
            }
            categories.fill(&mut row);
            Ok(row)
        });
        Ok(Inputs { rows: Spool::collect(random)?.into(), notes: Vec::new(), sha256: None })
    }

    /// The events of the data file, which is at `path`.
    pub fn read(&self, path: &Path, columns: Columns) -> Result<Inputs> {
        if let Some(inputs) = self.read.get() {
            return Ok(inputs.clone());
        }
        let wanted = self.simulation_events.map(NonZeroUsize::get);
        let columns = columns.named(&self.columns).map_err(|error| error.context("--columns"))?;
        let (name, mut file) = (path.display().to_string(), Hashing(rows::open(path)?, Sha256::new()));
        let mut reader = Reader::new(&name, &mut file, &columns)?;
        let notes = std::mem::take(&mut reader.notes);
        let rows = Spool::collect(reader.take(wanted.unwrap_or(usize::MAX)))?;
        if let Some(wanted) = wanted.filter(|&wanted| wanted > rows.len()) {
            let message = error!("--simulation-events is {wanted}, but {name} has {}", rows.len());
            return Err(message.help("leave the flag out to use them all").code(Code::CompileException));
        }
        io::copy(&mut file, &mut io::sink()).map_err(|cause| rows::unreadable(&name, cause))?;
        let inputs = Inputs { rows: rows.into(), notes, sha256: Some(hex::encode(file.1.finalize())) };
        Ok(self.read.get_or_init(|| inputs).clone())
    }
}

impl Events {
    fn new(Inputs { rows, notes, sha256 }: Inputs, interpreter: &Interpreter) -> Result<Self> {
        let _span = tracing::info_span!("interpret").entered();
        let interpreted = Spool::collect(interpret(&rows, interpreter).flatten_ok())?;
        Ok(Self { inputs: rows, interpreted: interpreted.into(), golden_file: None, notes, sha256 })
    }

    /// The name and rows of the golden file, if those are the project's golden outputs.
    pub fn adopted(&self) -> Option<(&str, &Arc<Spool>)> {
        let file = self.golden_file.as_ref().filter(|file| file.is_adopted)?;
        Some((&file.name, file.rows.as_ref().ok()?))
    }

    /// A line of the log.
    pub fn summary(&self) -> String {
        let origin = if self.sha256.is_some() { "from the data file" } else { "random" };
        let golden = self.adopted().map_or("the interpreter", |(name, _)| name);
        format!("Test vectors: {} events, {origin}; golden outputs from {golden}\n", self.inputs.len())
    }
}

/// The outputs, some rows at a time.
pub fn interpret(inputs: &Spool, interpreter: &Interpreter) -> impl Iterator<Item = Result<rows::Rows>> {
    // The outputs may be far wider than the inputs.
    const MOST_ROWS: usize = 64;
    let rows = chunk_rows(inputs.width()).min(MOST_ROWS).next_multiple_of(interpreter.events_per_call());
    inputs.chunks(rows).map(|chunk| interpreter.run_rows(&chunk?))
}

/// Hashes what is read, since a pipe cannot be read again.
struct Hashing<R>(R, Sha256);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.update(&buffer[..count]))
    }
}
