//! A project that gaia-ml generated: its ports, from its manifest, and the emulation that it lacks.

use std::fs;
use std::path::Path;

use gaia_dialects::kernel::Turn;
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::ports::{FLOAT, Integers, Port, Ports};
use super::{OWN_PORTS, read, unwritable};

/// Below `Work/`, which the project's `make clean` removes. `foreign.mk` names it too.
const EMULATION: &str = "Work/hostsim/emulation";
pub const REARRANGED: &str = "this project expects its events as patches or padded pixels, which the manifest does not \
    describe in full; compile it again with those rows as its --data-file";

pub struct Foreign {
    /// Whether the wire is more than a row and then padding.
    pub rearranges_input: bool,
    /// Whether the golden outputs were computed in the kernels' own integers, not rounded from a file of floats.
    pub has_exact_golden: bool,
}

/// The keys that gaia-ml 0.10 to 0.13 write.
#[derive(Deserialize)]
struct Manifest {
    /// Only GAIA writes this.
    compiler: Option<IgnoredAny>,
    aie_program: Program,
    graph: Graph,
    /// Absent without a data file.
    input_data: Option<InputData>,
    output_data: OutputData,
}

#[derive(Deserialize)]
struct Program {
    kernels: Vec<Value>,
}

#[derive(Deserialize)]
struct Graph {
    connections: Vec<Connection>,
}

#[derive(Deserialize)]
struct Connection {
    source: String,
    target: String,
}

#[derive(Deserialize)]
struct InputData {
    dtype: String,
    input_width: usize,
    partitions: Vec<Partition>,
    #[serde(default)]
    golden_reference: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Partition {
    logical_width: usize,
    physical_width: usize,
    fractional_bits: u8,
    packed_plio: bool,
    scalar_tail_samples: usize,
}

#[derive(Deserialize)]
struct OutputData {
    dtype: String,
    dequantization_scale: f32,
    files: Vec<IgnoredAny>,
    /// These two are absent before 0.13.
    #[serde(default)]
    logical_elements_per_event: Vec<usize>,
    #[serde(default)]
    physical_elements_per_event: Vec<usize>,
}

impl Foreign {
    pub fn describe(manifest: &str, project: &Path) -> Result<(Ports, Self)> {
        let mut manifest: Manifest =
            serde_json::from_str(manifest).map_err(|cause| error!("not a manifest that gaia-ml wrote: {cause}"))?;
        ensure!(manifest.compiler.is_none(), "GAIA wrote this project, but its {OWN_PORTS} is missing");
        let data = match manifest.input_data.take() {
            Some(data) => data,
            None => manifest.event_of_zeros(project)?,
        };
        let rearranges_input = manifest.first_kernels().any(is_rearranged);
        let has_exact_golden = manifest.output_data.dtype != FLOAT && data.golden_reference["mode"] == "onnx_reference";
        let ports = Ports {
            input_width: data.input_width,
            inputs: data.ports(),
            outputs: manifest.outputs()?,
            ..Ports::default()
        };
        Ok((ports.checked()?, Self { rearranges_input, has_exact_golden }))
    }
}

impl InputData {
    fn ports(&self) -> Vec<Port> {
        let mut next = 0usize;
        let port = |(index, part): (usize, &Partition)| {
            // Shards of one image each take the whole row.
            let offset = if part.logical_width == self.input_width { 0 } else { next };
            next = offset.saturating_add(part.logical_width);
            let wire = part.physical_width;
            let packed = if part.packed_plio { wire.saturating_sub(part.scalar_tail_samples) } else { 0 };
            let scale = 0.5f32.powi(part.fractional_bits.into());
            Port {
                name: format!("modelInput{index}"),
                dtype: self.dtype.clone(),
                offset,
                count: part.logical_width.min(wire),
                wire,
                integers: (self.dtype != FLOAT).then_some(Integers { scale, zero_point: 0, packed }),
                turn: Turn::ALWAYS,
            }
        };
        self.partitions.iter().enumerate().map(port).collect()
    }
}

impl Manifest {
    fn kernel(&self, name: &str) -> Option<&Value> {
        self.aie_program.kernels.iter().find(|kernel| kernel["name"] == name)
    }

    fn first_kernels(&self) -> impl Iterator<Item = &Value> {
        let inputs = self.graph.connections.iter().filter(|connection| connection.source.starts_with("model_input"));
        inputs.filter_map(|connection| self.kernel(&connection.target))
    }

    /// Without a data file, the manifest gives no widths, and `input.txt` holds one padded event.
    fn event_of_zeros(&self, project: &Path) -> Result<InputData> {
        let vectors = project.join("testVectors/input.txt");
        let buffer = self.first_kernels().next().map_or(&Value::Null, |kernel| &kernel["input_buffer"]);
        let known = elements(buffer).filter(|_| buffer["dtype"] == FLOAT && vectors.exists());
        let width = known.ok_or_else(|| error!("the inputs are not described; compile the model with --data-file"))?;
        let physical_width = read(&vectors)?.split_whitespace().count();
        let partitions = vec![Partition { logical_width: width, physical_width, ..Partition::default() }];
        Ok(InputData { dtype: FLOAT.to_owned(), input_width: width, partitions, golden_reference: Value::Null })
    }

    /// The values of an event on an output, and its samples with the padding.
    fn output_widths(&self, index: usize) -> Option<(usize, usize)> {
        let data = &self.output_data;
        if let Some(&count) = data.logical_elements_per_event.get(index) {
            return Some((count, *data.physical_elements_per_event.get(index)?));
        }
        let target = format!("model_output_{index}");
        let kernel =
            self.kernel(&self.graph.connections.iter().find(|connection| connection.target == target)?.source)?;
        let count = elements(&kernel["output_buffer"])?;
        let stated = ["physical_output_elements", "physical_output_features", "output_elements"];
        let wire = stated.iter().find_map(|key| usize::try_from(kernel[key].as_u64()?).ok());
        Some((count, wire.unwrap_or(count)))
    }

    fn outputs(&self) -> Result<Vec<Port>> {
        let OutputData { dtype, dequantization_scale: scale, files, .. } = &self.output_data;
        // The manifest does not say whether the last kernel packs its samples, so either is taken.
        let integers = (dtype != FLOAT).then_some(Integers { scale: *scale, zero_point: 0, packed: 0 });
        let mut next = 0usize;
        let port = |index| {
            let (count, wire) = self.output_widths(index).ok_or_else(|| error!("output {index} is not described"))?;
            let offset = next;
            next = offset.saturating_add(count);
            let name = format!("modelOutput{index}");
            Ok(Port { name, dtype: dtype.clone(), offset, count, wire, integers, turn: Turn::ALWAYS })
        };
        (0..files.len()).map(port).try_collect()
    }
}

/// A symbolic dimension is a batch of one.
fn elements(buffer: &Value) -> Option<usize> {
    let mut dimensions = buffer["shape"].as_array()?.iter().filter_map(Value::as_u64);
    usize::try_from(dimensions.try_fold(1, u64::checked_mul)?).ok()
}

fn is_rearranged(kernel: &Value) -> bool {
    let is_patches = kernel["input_stream_layout"].as_str().is_some_and(|layout| layout != "logical");
    let pads_pixels = kernel["physical_input_channels"].as_u64() > kernel["input_channels"].as_u64();
    is_patches
        || (pads_pixels && kernel["input_layout"] == "NHWC")
        || kernel["conv_layers"].get(0).is_some_and(is_rearranged)
}

/// Puts the emulation into the project, and returns the arguments with which make runs it.
pub fn install(project: &Path, ports: &Ports) -> Result<[String; 5]> {
    let mut files = gaia_target_aie1::emulation_files();
    files.insert("foreign.mk".into(), include_str!("foreign.mk").into());
    files.insert("ports.txt".into(), ports.to_string());
    for (name, text) in files {
        let path = project.join(EMULATION).join(name);
        // A file that is left alone is not compiled again.
        if !fs::read_to_string(&path).is_ok_and(|old| old == text) {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
            written.map_err(|cause| unwritable(&path, cause))?;
        }
    }
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(["-r".into(), format!("-j{jobs}"), "-fMakefile".into(), format!("-f{EMULATION}/foreign.mk"), "emulate".into()])
}
