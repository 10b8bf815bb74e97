//! The events of a project's test vectors, and the outputs to expect of them.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use gaia_dialects::ir::{Code, Diagnostic, Interpreter, Module, Registry};
use gaia_dialects::rows::{self, Columns, Reader, Spool, chunk_rows};
use gaia_dialects::{Result, error};
use gaia_passes::Options;
use gaia_target_aie1::TestVectors;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::golden::GoldenFile;

const RANDOM_EVENTS: usize = 8;
const RANDOM_SEED: u64 = 0;

#[derive(clap::Args, Debug, Default)]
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
}

pub struct Inputs {
    pub rows: Spool,
    pub notes: Vec<Diagnostic>,
    /// Of the data file, unless the events are random.
    pub sha256: Option<String>,
}

/// Input events, and what the interpreter makes of them.
pub struct Events {
    /// The first events only, if they are many.
    pub vectors: TestVectors,
    pub inputs: Arc<Spool>,
    pub interpreted: Arc<Spool>,
    pub golden_file: Option<GoldenFile>,
    pub notes: Vec<Diagnostic>,
    /// Of the data file, unless the events are random.
    pub sha256: Option<String>,
}

impl EventFlags {
    /// Lets quantisation calibrate on the data file.
    pub fn offered_to(&self, mut options: Options) -> Options {
        self.data_file.iter().for_each(|path| options.push("data-file", path.display()));
        self.columns.iter().for_each(|name| options.push("columns", name));
        options
    }

    pub fn evaluate(&self, module: &Module, registry: &Registry) -> Result<Events> {
        Events::new(self.read(Columns::of_model(module.model()?)?)?, &Interpreter::new(module, registry)?)
    }

    /// Reads and checks every event that is wanted, so that a fault shows before any result does.
    pub fn read(&self, columns: Columns) -> Result<Inputs> {
        let wanted = self.simulation_events.map(NonZeroUsize::get);
        let Some(path) = &self.data_file else {
            let random = rows::random_rows(wanted.unwrap_or(RANDOM_EVENTS), &columns, RANDOM_SEED)?;
            return Ok(Inputs { rows: Spool::collect(random.map(Ok))?, notes: Vec::new(), sha256: None });
        };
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
        Ok(Inputs { rows, notes, sha256: Some(hex::encode(file.1.finalize())) })
    }
}

impl Events {
    fn new(Inputs { rows, notes, sha256 }: Inputs, interpreter: &Interpreter) -> Result<Self> {
        let _span = tracing::info_span!("interpret").entered();
        let interpreted = Spool::collect(interpret(&rows, interpreter).flatten_ok())?;
        let first = chunk_rows(rows.width() + interpreted.width());
        let vectors = TestVectors { inputs: rows.get(0, first)?, golden: interpreted.get(0, first)? };
        Ok(Self { vectors, inputs: rows.into(), interpreted: interpreted.into(), golden_file: None, notes, sha256 })
    }

    /// The golden file, if its rows are the project's golden outputs.
    pub fn adopted(&self) -> Option<&GoldenFile> {
        self.golden_file.as_ref().filter(|file| file.is_binding)
    }

    /// A line of the log.
    pub fn summary(&self) -> String {
        let origin = if self.sha256.is_some() { "from the data file" } else { "random" };
        let golden = self.adopted().map_or("the interpreter", |file| &file.name);
        format!("Test vectors: {} events, {origin}; golden outputs from {golden}\n", self.inputs.len())
    }
}

/// The outputs, some rows at a time.
pub fn interpret(inputs: &Spool, interpreter: &Interpreter) -> impl Iterator<Item = Result<rows::Rows>> {
    // The outputs may be far wider than the inputs.
    const MOST_ROWS: usize = 64;
    inputs.chunks(chunk_rows(inputs.width()).min(MOST_ROWS)).map(|chunk| interpreter.run_rows(&chunk?))
}

/// Hashes what is read, since a pipe cannot be read again.
struct Hashing<R>(R, Sha256);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.update(&buffer[..count]))
    }
}
