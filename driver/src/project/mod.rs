//! A project's files and manifest, and how they reach the disk.

mod install;
mod summary;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use gaia_dialects::ir::{Code, Diagnostic, Interpreter, Module, Registry};
use gaia_dialects::{Result, error};
use gaia_target_aie1::TestVectors;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::install::Destination;
pub(crate) use self::summary::table;
pub use self::summary::{hardware_summary, layer_summary};
use crate::report::Report;
use crate::rows;

pub const MANIFEST: &str = "manifest.json";
pub const LOG: &str = "compile.log";
pub const REPORT: &str = "report.html";
/// The manifest's key for the files that `--force` may replace.
pub(crate) const GENERATED_FILES: &str = "generated_files";

const RANDOM_EVENTS: usize = 8;
const RANDOM_SEED: u64 = 0;

/// The text of each file, by its path in the project.
pub type Files = BTreeMap<String, String>;

#[derive(clap::Args, Debug)]
pub struct EventFlags {
    /// A CSV file of input events, one a row. Without it, a project's test vectors are 8 seeded random events
    #[arg(long, visible_alias = "input-data", value_name = "CSV")]
    pub data_file: Option<PathBuf>,
    /// Use the first N events only, or make N random ones
    #[arg(long, value_name = "N")]
    pub simulation_events: Option<NonZeroUsize>,
}

/// Input events, and what the interpreter makes of them.
pub struct Events {
    pub vectors: TestVectors,
    pub notes: Vec<Diagnostic>,
    /// Of the data file, unless the events are random.
    pub sha256: Option<String>,
}

impl EventFlags {
    pub fn evaluate(&self, module: &Module, registry: &Registry) -> Result<Events> {
        self.evaluate_with(&Interpreter::new(module, registry)?)
    }

    pub fn evaluate_with(&self, interpreter: &Interpreter) -> Result<Events> {
        let _span = tracing::info_span!("interpret").entered();
        let (width, wanted) = (interpreter.row_width(), self.simulation_events.map(NonZeroUsize::get));
        let (inputs, notes, sha256) = match &self.data_file {
            None => (rows::random(wanted.unwrap_or(RANDOM_EVENTS), width, RANDOM_SEED)?, Vec::new(), None),
            Some(path) => {
                let mut file = rows::read(path, width)?;
                let found = file.rows.len();
                if let Some(wanted) = wanted.filter(|&wanted| wanted > found) {
                    let message = error!("--simulation-events is {wanted}, but {} has {found}", path.display());
                    return Err(message.help("leave the flag out to use them all").code(Code::CompileException));
                }
                file.rows.truncate(wanted.unwrap_or(found));
                (file.rows, file.notes, Some(sha256(&file.bytes)))
            }
        };
        let golden = interpreter.run_rows(&inputs)?;
        Ok(Events { vectors: TestVectors { inputs, golden }, notes, sha256 })
    }
}

/// A project that still lacks its log, its report and the manifest's file.
pub struct Draft {
    files: Files,
    pub manifest: Value,
    pub report: Report,
}

impl Draft {
    /// For a module at stage `aie1`.
    pub fn new(module: &Module, registry: &Registry, events: &Events) -> Result<Self> {
        let _span = tracing::info_span!("emit").entered();
        let project = gaia_target_aie1::emit(module, registry, &events.vectors)?;
        let mut weights = Sha256::new();
        project
            .files
            .iter()
            .filter(|(path, _)| path.starts_with("weights/"))
            .for_each(|(_, text)| weights.update(text));
        let mut manifest = json!({
            "compiler": { "name": "gaia", "version": env!("CARGO_PKG_VERSION") },
            "provenance": {
                "model_sha256": null,
                "weights_sha256": hex::encode(weights.finalize()),
                "input_data_sha256": events.sha256,
            },
        });
        merge(&mut manifest, project.manifest);
        Ok(Self { files: project.files, manifest, report: Report::new(project.trace) })
    }

    /// Every file, and the manifest as it is written.
    pub fn finish(mut self, log: &str) -> (Files, Value) {
        self.files.insert(REPORT.to_owned(), self.report.html(&self.manifest));
        self.files.extend([(LOG.to_owned(), log.to_owned()), (MANIFEST.to_owned(), String::new())]);
        merge(&mut self.manifest, json!({ GENERATED_FILES: self.files.keys().collect::<Vec<_>>() }));
        self.files.insert(MANIFEST.to_owned(), format!("{:#}\n", self.manifest));
        (self.files, self.manifest)
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Adds the keys of `more`, at any depth. Where both have a value, that of `more` stands.
pub fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, more) => *into = more,
    }
}
