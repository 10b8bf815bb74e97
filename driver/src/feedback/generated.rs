//! A project on disk, ours or gaia-ml's, as far as a simulation of it is concerned.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufReader;
use std::iter::repeat_n;
use std::path::{Component, Path, PathBuf};

use gaia_dialects::ir::Code;
use gaia_dialects::kernel::Turn;
use gaia_dialects::{Error, Result, ensure, error};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::beats::{Beats, Samples};
use crate::project::Identity;
use crate::project::{GENERATED_FILES, MANIFEST};

pub const SIMULATOR_OUTPUT: &str = "aiesimulator_output";
const VECTORS: &str = "testVectors";

pub struct GeneratedProject {
    pub folder: PathBuf,
    pub manifest: Value,
    /// Of the files as they are now.
    pub identity: Identity,
    /// Those that have golden outputs.
    pub events: usize,
    /// The events of one graph iteration.
    pub round: usize,
    pub(super) ports: Vec<OutputPort>,
}

pub(super) struct OutputPort {
    /// Where aiesimulator writes it, with `.csv` or `.txt`.
    simulated: PathBuf,
    pub golden: PathBuf,
    carried: Samples,
    /// The samples of an event, with its padding and without.
    pub wire: usize,
    pub logical: usize,
    /// Where its values start in a row of all outputs.
    pub row_offset: usize,
    /// One for all its values, or one for each.
    scales: Vec<f32>,
    zero_point: f64,
    pub turn: Turn,
}

pub(super) struct Sample {
    /// Dequantised.
    pub value: f32,
    pub time_ns: Option<f64>,
}

impl GeneratedProject {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::read(folder).map_err(|error| error.code(Code::CompileException))
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let text = read_text(&path).map_err(|error| error.help("give a directory that `gaia_ml compile` wrote"))?;
        let damaged = |cause: &str| error!("{} is damaged: {cause}", path.display()).help("compile the model again");
        let manifest: Value = serde_json::from_str(&text).map_err(|cause| damaged(&cause.to_string()))?;
        let names = |pointer: &str| {
            let is_inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            let names = manifest.pointer(pointer).and_then(Value::as_array).filter(|names| !names.is_empty());
            let names = names.and_then(|names| names.iter().map(|name| name.as_str().filter(is_inside)).collect());
            names.ok_or_else(|| damaged(&format!("{pointer} is no list of the project's files")))
        };
        let (generated, outputs): (Vec<_>, Vec<_>) =
            (names(&format!("/{GENERATED_FILES}"))?, names("/output_data/files")?);
        let sources = generated.into_iter().filter(|name| Identity::covers(name));
        let sources: BTreeMap<_, _> =
            sources.map(|name| Ok::<_, Error>((name.to_owned(), read_text(&folder.join(name))?))).try_collect()?;
        let count = |pointer| whole(manifest.pointer(pointer)?).filter(|count| (1..1 << 40).contains(count));
        let events = count("/input_data/event_count").ok_or_else(|| damaged("it counts no events"))?;
        // With fewer events than groups of ports, some have nothing to compare.
        let outputs = outputs.into_iter().enumerate().filter(|(index, _)| turn(&manifest, *index).share(events) > 0);
        let port = |(index, name)| OutputPort::new(folder, name, &manifest, index, events);
        Ok(Self {
            folder: folder.to_owned(),
            identity: Identity::new(&manifest, &sources),
            events,
            round: count("/aie_program/events_per_iteration").unwrap_or(1),
            ports: outputs.map(port).try_collect()?,
            manifest,
        })
    }

    pub fn number(&self, pointer: &str) -> Option<f64> {
        self.manifest.pointer(pointer)?.as_f64()
    }

    /// Whether the last simulation gave some outputs, but not all.
    pub fn has_stalled(&self) -> bool {
        let is_short = |port: &OutputPort| {
            let all = port.wire * port.turn.share(self.events);
            let count = |path: PathBuf| Some(port.samples(&path).ok()?.take(all).count());
            port.simulated().ok().and_then(count).is_some_and(|count| count < all)
        };
        self.ports.iter().any(is_short)
    }

    /// Whether its sources are no longer those that were compiled, and that its manifest describes.
    pub fn is_edited(&self) -> bool {
        self.manifest["provenance"]["fingerprint"].as_str().is_some_and(|given| given != self.identity.fingerprint())
    }
}

impl OutputPort {
    fn new(folder: &Path, name: &str, manifest: &Value, index: usize, events: usize) -> Result<Self> {
        let data = &manifest["output_data"];
        let (partition, name) = (&data["partitions"][index], name.rsplit('/').next().unwrap_or(name));
        let dtype = partition["dtype"].as_str().or(data["dtype"].as_str()).unwrap_or_default();
        let bytes = match dtype {
            "int8" | "uint8" => 1,
            "int16" | "uint16" => 2,
            _ => 4,
        };
        let beat_bytes = whole(&manifest["constraints"]["architecture"]["plio_bits"]).map(|bits| bits / 8);
        let scale = partition["scale"].as_f64().or(data["dequantization_scale"].as_f64()).unwrap_or(1.0);
        let mut port = Self {
            simulated: folder.join(SIMULATOR_OUTPUT).join(VECTORS).join(name),
            golden: folder.join(VECTORS).join(format!("golden_{name}")),
            carried: Samples { bytes, is_signed: !dtype.starts_with('u'), beat_bytes },
            wire: 0,
            logical: 0,
            row_offset: whole(&partition["row_offset"]).unwrap_or(0),
            scales: Vec::deserialize(&partition["scales"])
                .ok()
                .filter(|it| !it.is_empty())
                .unwrap_or(vec![scale as f32]),
            zero_point: partition["zero_point"].as_f64().unwrap_or(0.0),
            turn: turn(manifest, index),
        };
        let events = port.turn.share(events);
        let samples = port.samples(&port.golden)?.take(1 << 32).process_results(|samples| samples.count())?;
        port.wire = samples / events;
        let logical = whole(&partition["logical_width"]).or(whole(&data["logical_elements_per_event"][index]));
        port.logical = logical.unwrap_or(port.wire);
        let declared = whole(&partition["physical_width"]).unwrap_or(port.wire);
        let is_whole =
            samples == port.wire * events && port.wire >= declared && (1..=port.wire).contains(&port.logical);
        ensure!(is_whole, "{} has {samples} values, which are not those of {events} events", port.golden.display());
        Ok(port)
    }

    /// The file that aiesimulator wrote, if there is one.
    pub fn simulated(&self) -> Result<PathBuf, &Path> {
        let names = [self.simulated.clone(), self.simulated.with_extension("txt")];
        names.into_iter().find(|path| path.metadata().is_ok_and(|file| file.len() > 0)).ok_or(&self.simulated)
    }

    /// The values of each event, without their padding.
    pub fn golden_events(&self) -> Result<impl Iterator<Item = Result<Vec<f32>>>> {
        Ok(self.samples(&self.golden)?.batching(|samples| {
            let event: Result<Vec<_>> = samples.take(self.wire).map_ok(|sample| sample.value).collect();
            event.map(|event| event.get(..self.logical).map(<[f32]>::to_vec)).transpose()
        }))
    }

    /// The samples in one of this port's files.
    pub fn samples(&self, path: &Path) -> Result<impl Iterator<Item = Result<Sample>>> {
        let file = File::open(path).map_err(|cause| unreadable(path, &cause))?;
        let beats = Beats::new(BufReader::new(file), self.carried)
            .map_ok(|beat| repeat_n(beat.values, beat.repeats).flatten().map(move |raw| (raw, beat.time_ns)));
        Ok(beats.flatten_ok().enumerate().map(move |(index, sample)| {
            let (raw, time_ns) = sample.map_err(|error| error.context(path.display()))?;
            let scale = self.scales[index % self.wire.max(1) % self.scales.len()];
            Ok(Sample { value: (raw - self.zero_point) as f32 * scale, time_ns })
        }))
    }
}

fn turn(manifest: &Value, output: usize) -> Turn {
    let [group, groups] = ["group", "groups"].map(|key| whole(&manifest["output_data"]["partitions"][output][key]));
    group
        .zip(groups)
        .filter(|(group, groups)| group < groups)
        .map_or(Turn::ALWAYS, |(group, groups)| Turn { group, groups })
}

fn whole(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| unreadable(path, &cause))
}

pub(super) fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    error!("cannot read {}: {}", path.display(), cause.kind()).code(Code::CompileException)
}
