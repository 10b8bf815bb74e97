//! A project's files and manifest, and how they reach the disk.

mod checksums;
mod difference;
mod events;
mod files;
mod fingerprint;
mod install;
mod options;
mod summary;
mod tolerance;

use crate::rows::chunk_rows;
use gaia_dialects::Result;
use gaia_dialects::builtin::{INPUT_NAMES, OUTPUT_NAMES};
use gaia_dialects::ir::{self, Module, Registry};
use gaia_passes::Options;
use gaia_target_aie1::TestVectors;
use serde_json::Value;
use sha2::{Digest, Sha256};

pub use self::checksums::{CHECKSUMS, rewrite};
pub use self::difference::{Difference, output_widths, worst_output};
pub use self::events::{EventFlags, Events, interpret};
pub use self::files::Files;
pub use self::fingerprint::Identity;
pub use self::install::Destination;
pub use self::options::record_options;
pub use self::summary::{hardware_summary, layer_summary};
pub use self::tolerance::{Leeway, Tolerance, not_negative};
use crate::report::Report;
use gaia_target_aie1::manifest::{Compiler, Manifest, NamedShape, Provenance, Signature};

pub const MANIFEST: &str = "manifest.json";
pub const LOG: &str = "compile.log";
pub const REPORT: &str = "report.html";
pub const LAYER_CONFIG: &str = "layer_config.json";
/// The manifest's key for the files that `--force` may replace.
pub(crate) const GENERATED_FILES: &str = "generated_files";

/// A project that still lacks its log, its report and the manifest's file.
pub struct Draft {
    pub files: Files,
    pub manifest: Manifest,
    pub report: Report,
}

impl Draft {
    /// For a module at stage `aie1`.
    pub fn new(module: &Module, registry: &Registry, events: &Events) -> Result<Self> {
        let _span = tracing::info_span!("emit").entered();
        let golden = events.adopted().map_or(&events.interpreted, |(_, rows)| rows);
        let (count, total) = (chunk_rows(events.inputs.width() + golden.width()), events.inputs.len());
        let first = TestVectors { inputs: events.inputs.get(0, count)?, golden: golden.get(0, count)? };
        let project = gaia_target_aie1::emit_first(module, registry, &first, total)?;
        let mut values = Sha256::new();
        for row in events.inputs.rows() {
            values.update(Vec::from_iter(row?.into_iter().flat_map(f32::to_le_bytes)));
        }
        let (input_data_sha256, events_sha256) = (events.sha256.clone(), hex::encode(values.finalize()));
        let provenance = Some(Provenance { input_data_sha256, events_sha256, ..Provenance::default() });
        let mut manifest = Manifest { compiler: Some(Compiler::GAIA), provenance, ..project.manifest };
        let source = events.adopted().map_or("interpreter", |(name, _)| name);
        manifest.input_data.iter_mut().for_each(|data| data.golden_output = Some(source.into()));
        record_options(&mut manifest, &Options::default());
        let mut files = Files::from(project.files);
        if total > first.inputs.len() {
            files.stream_vectors(module, registry, [events.inputs.clone(), golden.clone()]);
        }
        Ok(Self { files, manifest, report: Report::new(project.trace) })
    }

    /// Every file, and the manifest as it is written.
    pub fn finish(mut self, log: &str) -> (Files, Manifest) {
        self.files.extend(self.manifest.layer_config_file());
        let identity = Identity::new(&self.manifest.json(), self.files.iter());
        let provenance = self.manifest.provenance.get_or_insert_default();
        (provenance.fingerprint, provenance.weights_sha256) = (identity.fingerprint(), identity.weights_sha256);
        self.files.insert(REPORT.to_owned(), self.report.html(&self.manifest.json()));
        self.files.extend([(LOG.to_owned(), log.to_owned()), (MANIFEST.to_owned(), String::new())]);
        self.files.insert(CHECKSUMS.to_owned(), String::new());
        self.manifest.generated_files = self.files.keys().cloned().collect();
        self.files.insert(MANIFEST.to_owned(), format!("{:#}\n", self.manifest.json()));
        (self.files, self.manifest)
    }
}

/// The name and shape of each input and output, in the order of a row.
pub fn signature(module: &Module) -> Result<Signature> {
    let function = module.model()?;
    let ports = |key, values: &[ir::Value]| -> Result<Vec<NamedShape>> {
        let names = function.attrs.optional::<Vec<String>>(key)?.unwrap_or_default();
        Ok(names
            .iter()
            .zip(values)
            .map(|(name, value)| NamedShape { name: name.clone(), shape: value.shape().to_vec() })
            .collect())
    };
    let (inputs, outputs) = function.regions.first().map(|body| (&body.args[..], body.yielded())).unwrap_or_default();
    Ok(Signature { inputs: ports(INPUT_NAMES, inputs)?, outputs: ports(OUTPUT_NAMES, outputs)? })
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
