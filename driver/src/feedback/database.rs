//! The feedback database: one JSON file in gaia-ml's schema, with the observations of each fingerprint.
//!
//! It is held as plain JSON, so records and keys that another program wrote go back as they came.
//!
//! The form is `records.FINGERPRINT.{descriptor,observations,aggregate}`, with `schema_version` 2. A damaged file or
//! another version is an error, and stays as it is. Writers take turns through `FILE.lock`, and replace the file in one
//! step, so a kill loses nothing. Simulator output with the same bytes counts once, and the aggregate has the medians
//! of the runs.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::generated::unreadable;
use super::{GeneratedProject, Timing};
use crate::ir_file;
use crate::project::{Identity, merge, sha256};
use gaia_target_aie1::manifest::Aggregate;

pub const DEFAULT_DATABASE: &str = ".gaia_ml/aie_v1_feedback.json";
const SCHEMA_VERSION: u64 = 2;
const TARGET: &str = "aie-v1";

pub struct Database(Value);

#[derive(Serialize)]
pub struct Observation {
    fingerprint: String,
    observation_id: String,
    event_count: usize,
    measured_first_output_us: f64,
    measured_steady_state_ii_us: Option<f64>,
    whole_rounds: bool,
    predicted_first_output_us: Option<f64>,
    predicted_steady_state_ii_us: Option<f64>,
    first_output_ratio: Option<f64>,
    steady_state_ii_ratio: Option<f64>,
    source: String,
    toolchain: Option<String>,
    recorded_at: String,
    model_sha256: Option<String>,
    weights_sha256: String,
    input_data_sha256: Option<String>,
    simulation_artifacts_sha256: String,
}

#[derive(Serialize)]
pub struct Recorded {
    pub database: String,
    pub fingerprint: String,
    /// Whether these artefacts had been recorded before.
    pub duplicate: bool,
    observation: Value,
    pub aggregate: Aggregate,
}

impl Observation {
    pub fn new(project: &GeneratedProject, timing: &Timing, source: &str) -> Self {
        let (identity, &Timing { first_output_us, steady_state_ii_us, .. }) = (project.identity.clone(), timing);
        let (fingerprint, artifacts) = (identity.fingerprint(), timing.simulation_artifacts_sha256.clone());
        let predicted = |key| project.number(&format!("/program_latency/{key}")).filter(|time| *time > 0.0);
        let [first_output, interval] = ["first_output_us", "steady_state_ii_us"].map(predicted);
        Self {
            observation_id: sha256(format!("{fingerprint} {artifacts}").as_bytes()),
            fingerprint,
            event_count: timing.event_count,
            measured_first_output_us: first_output_us,
            measured_steady_state_ii_us: steady_state_ii_us,
            whole_rounds: timing.whole_rounds,
            predicted_first_output_us: first_output,
            predicted_steady_state_ii_us: interval,
            first_output_ratio: first_output.map(|predicted| first_output_us / predicted),
            steady_state_ii_ratio: steady_state_ii_us.zip(interval).map(|(measured, predicted)| measured / predicted),
            source: source.to_owned(),
            toolchain: timing.toolchain.clone(),
            recorded_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace('Z', "+00:00"),
            model_sha256: identity.model_sha256,
            weights_sha256: identity.weights_sha256,
            input_data_sha256: identity.input_data_sha256,
            simulation_artifacts_sha256: artifacts,
        }
    }
}

fn aggregate(observations: &[Value]) -> Aggregate {
    let median = |key: &str| {
        let all = observations.iter().filter_map(|entry| entry[key].as_f64()).sorted_by(f64::total_cmp).collect_vec();
        Some(all.get(all.len() / 2)?.midpoint(all[(all.len() - 1) / 2]))
    };
    let ratio = median("steady_state_ii_ratio");
    let error = ratio.map(|ratio| (ratio - 1.0).abs());
    let whole_rounds = observations.iter().all(|entry| entry["whole_rounds"] != false);
    Aggregate {
        sample_count: observations.len(),
        median_first_output_us: median("measured_first_output_us"),
        median_steady_state_ii_us: median("measured_steady_state_ii_us"),
        median_prediction_ratio: ratio,
        prediction_error_fraction: error,
        whole_rounds,
        confidence: match error {
            None => "unavailable",
            Some(..=0.10) if whole_rounds && observations.len() >= 3 => "high",
            Some(..=0.25) if whole_rounds => "medium",
            Some(_) => "low",
        },
    }
}

impl Database {
    /// A file that is absent or empty has no records. A writer replaces it in one step, so reading needs no lock.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = match fs::read(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|cause| unreadable(path, &cause))?,
        };
        Self::parse(&bytes).map_err(|error| {
            let help = "it was left as it is; repair it, or name another file";
            error.context(path.display()).help(help).code(Code::CompileException)
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if bytes.trim_ascii().is_empty() {
            return Ok(Self(json!({ "schema_version": SCHEMA_VERSION, "target": TARGET, "records": {} })));
        }
        let root: Value = serde_json::from_slice(bytes).map_err(|cause| error!("it is not valid JSON: {cause}"))?;
        let (version, target) = (&root["schema_version"], &root["target"]);
        ensure!(version.is_u64(), "it is no feedback database: it has no schema_version");
        ensure!(*version == SCHEMA_VERSION, "its schema_version is {version}, and this release reads {SCHEMA_VERSION}");
        ensure!(*target == TARGET && root["records"].is_object(), "it is no feedback database for {TARGET}");
        Ok(Self(root))
    }

    pub fn aggregate(&self, fingerprint: &str) -> Option<Aggregate> {
        let observations = self.0["records"][fingerprint]["observations"].as_array()?;
        Some(aggregate(observations)).filter(|aggregate| aggregate.median_first_output_us.is_some())
    }

    /// The fingerprint and descriptor of each measured plan for this model, part and data.
    pub fn plans_like<'d>(&'d self, job: &'d Identity) -> impl Iterator<Item = (&'d str, &'d Value)> {
        let records = self.0["records"].as_object().into_iter().flatten();
        records.map(|(fingerprint, record)| (fingerprint.as_str(), &record["descriptor"])).filter(|(_, descriptor)| {
            serde_json::from_value(descriptor["identity"].clone()).is_ok_and(|other| job.is_same_job(&other))
        })
    }

    /// Adds an observation, unless its artefacts are there. Writers take turns.
    pub fn record(path: &Path, project: &GeneratedProject, observation: &Observation) -> Result<Recorded> {
        let _lock = lock(path)
            .map_err(|cause| error!("cannot lock {}: {}", path.display(), cause.kind()).code(Code::CompileException))?;
        let (Self(mut root), fingerprint) = (Self::open(path)?, observation.fingerprint.clone());
        let record = &mut root["records"][&fingerprint];
        if record.is_null() {
            let schedule = &project.manifest["schedule"];
            let descriptor = json!({
                "identity": project.identity,
                "model_name": project.manifest["model_name"],
                "tiles": project.manifest["aie_program"]["kernel_count"],
                "options": schedule["options"],
                "layer_config": schedule["layer_config"],
            });
            *record = json!({ "descriptor": descriptor, "observations": [] });
        }
        let Some(observations) = record.get_mut("observations").and_then(Value::as_array_mut) else {
            return Err(error!("{}: record {fingerprint} is damaged", path.display()).code(Code::CompileException));
        };
        let is_same = |entry: &&Value| entry["simulation_artifacts_sha256"] == observation.simulation_artifacts_sha256;
        let earlier = observations.iter().find(is_same).cloned();
        let (duplicate, observation) = (earlier.is_some(), earlier.unwrap_or_else(|| json!(observation)));
        observations.extend((!duplicate).then(|| observation.clone()));
        let aggregate = aggregate(observations);
        if !duplicate {
            merge(record, json!({ "aggregate": aggregate }));
            ir_file::write(path, format!("{root:#}\n").as_bytes())?;
        }
        Ok(Recorded { database: path.to_string_lossy().into(), fingerprint, duplicate, observation, aggregate })
    }
}

/// On a file beside the database, since that is replaced. The system releases the lock when its holder dies.
fn lock(database: &Path) -> std::io::Result<File> {
    let target = fs::canonicalize(database).or_else(|_| std::path::absolute(database))?;
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut name = target.into_os_string();
    name.push(".lock");
    let path = PathBuf::from(name);
    // Another user's lock file may be read-only, which is enough to lock it.
    let file =
        File::options().append(true).create(true).open(&path).or_else(|cause| File::open(&path).or(Err(cause)))?;
    file.lock()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::aggregate;

    #[test]
    fn confidence_follows_the_median_and_the_number_of_runs() {
        let of = |ratios: &[f64]| {
            aggregate(&Vec::from_iter(ratios.iter().map(|ratio| json!({ "steady_state_ii_ratio": ratio }))))
        };
        assert_eq!(of(&[3.0, 1.0, 0.5, 1.5]).median_prediction_ratio, Some(1.25));
        for (ratios, confidence) in [
            (&[9.0, 1.09, 0.95][..], "high"),
            (&[1.0, 1.0], "medium"),
            (&[1.11, 1.11, 1.11], "medium"),
            (&[0.76], "medium"),
            (&[1.26], "low"),
            (&[], "unavailable"),
        ] {
            assert_eq!(of(ratios).confidence, confidence, "{ratios:?}");
        }
        assert_eq!(aggregate(&[json!({ "steady_state_ii_ratio": 1.0, "whole_rounds": false })]).confidence, "low");
    }
}
