//! What makes two projects the same for a measurement.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::sha256;

/// Changes with what the fingerprint covers, so that fingerprints of different formats never match.
const FORMAT: u32 = 1;

/// All that the fingerprint covers. The sources hold the whole plan: kernels, tiles, memory, FIFOs and ports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    format: u32,
    part: Option<String>,
    pub model_sha256: Option<String>,
    pub input_data_sha256: Option<String>,
    /// Of the values, since flags choose among a file's rows and columns.
    events_sha256: Option<String>,
    event_count: Option<u64>,
    sources_sha256: String,
    pub weights_sha256: String,
}

impl Identity {
    /// Whether the fingerprint covers the text of this file of a project.
    pub fn covers(path: &str) -> bool {
        ["graph/", "kernels/", "weights/"].iter().any(|folder| path.starts_with(folder))
    }

    /// From a project's manifest, and the path and text of its files.
    pub fn new<'f>(manifest: &Value, files: impl IntoIterator<Item = (&'f String, &'f String)>) -> Self {
        let (mut sources, mut weights) = (Sha256::new(), Sha256::new());
        for (path, text) in files.into_iter().filter(|(path, _)| Self::covers(path)).sorted() {
            sources.update(format!("{path}\0{}\0", text.len()));
            if path.starts_with("weights/") { weights.update(text) } else { sources.update(text) }
        }
        let text = |pointer| Some(manifest.pointer(pointer)?.as_str()?.to_owned());
        Self {
            format: FORMAT,
            part: text("/constraints/architecture/part"),
            model_sha256: text("/provenance/model_sha256"),
            input_data_sha256: text("/provenance/input_data_sha256"),
            events_sha256: text("/provenance/events_sha256"),
            event_count: manifest["input_data"]["event_count"].as_u64(),
            sources_sha256: hex::encode(sources.finalize()),
            weights_sha256: hex::encode(weights.finalize()),
        }
    }

    pub fn fingerprint(&self) -> String {
        sha256(json!(self).to_string().as_bytes())
    }

    /// Whether the two differ at most in their plans.
    pub fn is_same_job(&self, other: &Self) -> bool {
        let (sources_sha256, weights_sha256) = (self.sources_sha256.clone(), self.weights_sha256.clone());
        *self == Self { sources_sha256, weights_sha256, ..other.clone() }
    }
}
