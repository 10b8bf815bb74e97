//! Turns the events of a whole model into those of its part on the array.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::rows::{self, Columns, Field};
use gaia_dialects::ir::{Code, Diagnostic};
use gaia_dialects::onnx::Port;
use gaia_dialects::{Error, Result, error};
use gaia_passes::Options;
use itertools::Itertools;
use serde_json::json;
use tempfile::TempDir;

use super::Placement;
use super::report::RUNNER;
use crate::project::{EventFlags, Files, MANIFEST};

/// The flags and options of a compilation, with data files that hold the array's inputs.
pub struct ArrayEvents {
    pub flags: EventFlags,
    pub options: Options,
    pub notes: Vec<Diagnostic>,
    /// Of the user's own data file.
    pub sha256: Option<String>,
    folder: TempDir,
}

impl Placement {
    /// There are none if the array runs the whole model.
    pub fn array_events(&self, flags: &EventFlags, options: &Options) -> Result<Option<ArrayEvents>> {
        let calibration: Option<PathBuf> = options.optional("calibration-data")?;
        if !self.is_split() || (flags.data_file.is_none() && calibration.is_none()) {
            return Ok(None);
        }
        let mut events = ArrayEvents {
            flags: EventFlags { simulation_events: flags.simulation_events, ..EventFlags::default() },
            options: options.clone(),
            notes: Vec::new(),
            sha256: None,
            folder: TempDir::new().map_err(unwritable)?,
        };
        if let Some(file) = &calibration {
            let flags = EventFlags { columns: flags.columns.clone(), ..EventFlags::default() };
            let (path, _) = self.convert(&flags, file, "calibration.csv", &mut events)?;
            events.options.push("calibration-data", path.display());
        }
        if let Some(file) = &flags.data_file {
            let (path, sha256) = self.convert(flags, file, "events.csv", &mut events)?;
            (events.flags.data_file, events.sha256) = (Some(path), sha256);
        }
        Ok(Some(events))
    }

    fn convert(
        &self,
        flags: &EventFlags,
        file: &Path,
        name: &str,
        events: &mut ArrayEvents,
    ) -> Result<(PathBuf, Option<String>)> {
        let (partition, folder) = (&self.partition, events.folder.path());
        let count = |port: &Port| port.shape.iter().flatten().product::<usize>();
        let field = |port: &Port| {
            Field::new(&port.name, port.shape.as_deref().unwrap_or_default(), port.data_type.unwrap_or_default())
        };
        let inputs = flags.read(file, Columns::of_fields(partition.inputs.iter().map(field).collect()))?;
        events.notes.extend(inputs.notes);
        let is_sent = |port| partition.before.is_some() || partition.array.inputs.contains(port);
        let kept = partition.inputs.iter().flat_map(|port| vec![is_sent(port); count(port)]).collect_vec();
        let (written, converted) = (folder.join(name), folder.join(format!("array_{name}")));
        let mut file = BufWriter::new(File::create(&written).map_err(unwritable)?);
        for row in inputs.rows.rows() {
            let row = row?.into_iter().zip(&kept).filter_map(|(value, &is_kept)| is_kept.then_some(value)).collect();
            file.write_all(rows::format_exactly(&[row]).as_bytes()).map_err(unwritable)?;
        }
        file.flush().map_err(unwritable)?;
        if partition.before.is_none() {
            return Ok((written, inputs.sha256));
        }
        self.run_before(folder, &written, &converted).map(|()| (converted, inputs.sha256))
    }

    /// GAIA cannot interpret what it does not support, so the project's own script runs that on ONNX Runtime.
    fn run_before(&self, folder: &Path, rows: &Path, results: &Path) -> Result<()> {
        let mut files = Files::default();
        self.add_files(&mut files);
        files.insert(MANIFEST.to_owned(), json!({ "placement": self.entry() }).to_string());
        files.write(files.keys(), folder).map_err(unwritable)?;
        let python = std::env::var_os("GAIA_PYTHON").unwrap_or_else(|| "python3".into());
        let mut command = Command::new(&python);
        command.arg(folder.join(RUNNER)).arg("--array-inputs").arg(rows).stdin(Stdio::null());
        let cause = match command.stdout(File::create(results).map_err(unwritable)?).output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                String::from_utf8_lossy(&output.stderr).trim_end().lines().last().unwrap_or_default().to_owned()
            }
            Err(cause) => cause.to_string(),
        };
        let help = "this needs numpy and onnxruntime in python3, or in the Python that GAIA_PYTHON names; \
                    with no data file, nothing is needed";
        let message = error!("{} cannot run the host's first part on the data file: {cause}", python.display());
        Err(message.help(help).code(Code::CompileException))
    }
}

fn unwritable(cause: io::Error) -> Error {
    error!("cannot keep the events in a temporary file: {cause}").code(Code::CompileException)
}
