//! Runs a project, GAIA's or gaia-ml's, on the host emulation.

mod foreign;
mod ports;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::rows::{self, Columns, Field, Reader, Spool};
use gaia_dialects::ir::{Code, element_count};
use gaia_dialects::{Error, Result, ensure, error};
use itertools::Itertools;
use serde::Deserialize;

use self::foreign::Foreign;
use self::ports::Ports;
use crate::project::MANIFEST;

pub const RESULTS: &str = "hostsim_output/output.csv";
const COUNTERS: &str = "hostsim_output/counters.json";
const OWN_PORTS: &str = "hostsim/ports.txt";

/// The output rows, or what the compiler or the emulation said against the project.
pub type Outcome = std::result::Result<Spool, String>;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Mode {
    /// Build with AddressSanitizer and UBSan
    #[arg(long)]
    pub sanitize: bool,
    /// Send each event only once the result before it has come out whole
    #[arg(long)]
    pub lockstep: bool,
}

pub struct Emulation {
    directory: PathBuf,
    ports: Ports,
    /// Of a project that gaia-ml generated.
    foreign: Option<Foreign>,
}

impl Emulation {
    pub fn open(directory: &Path) -> Result<Self> {
        let (own_ports, manifest) = (directory.join(OWN_PORTS), directory.join(MANIFEST));
        let (ports, foreign) = if own_ports.exists() {
            (Ports::parse(&read(&own_ports)?).map_err(|error| about(&own_ports, &error))?, None)
        } else if manifest.exists() {
            let described = Foreign::describe(&read(&manifest)?, directory);
            let (ports, foreign) = described.map_err(|error| about(&manifest, &error))?;
            (ports, Some(foreign))
        } else {
            let refusal = error!("{} is not a project: it has no {MANIFEST}", directory.display());
            return Err(refusal.help("give the directory that `gaia_ml compile` wrote").code(Code::CompileException));
        };
        Ok(Self { directory: directory.to_owned(), ports, foreign })
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign.is_some()
    }

    pub fn has_exact_golden(&self) -> bool {
        self.foreign.as_ref().is_some_and(|foreign| foreign.has_exact_golden)
    }

    /// It is null if it cannot be read, as a project runs without one.
    pub fn manifest(&self) -> serde_json::Value {
        read(&self.directory.join(MANIFEST)).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// What a row of inputs must hold, with the names and shapes that the manifest has.
    pub fn input_columns(&self) -> Columns {
        #[derive(Deserialize)]
        struct Input {
            name: String,
            shape: Vec<usize>,
        }
        let width = self.ports.input_width;
        let fits = |inputs: &Vec<Input>| {
            inputs
                .iter()
                .map(|it| element_count(&it.shape))
                .fold_ok(0, usize::saturating_add)
                .is_ok_and(|all| all == width)
        };
        let inputs = Vec::deserialize(&self.manifest()["signature"]["inputs"]).ok().filter(fits);
        let inputs = inputs.unwrap_or_else(|| vec![Input { name: String::new(), shape: vec![width] }]);
        let fields = inputs.iter().map(|input| Field::new(&input.name, &input.shape, "")).collect();
        Columns::of_fields(fields).limited(self.ports.input_limits())
    }

    pub fn output_width(&self) -> usize {
        self.ports.output_width()
    }

    /// Of each output PLIO's slice of a row, in order.
    pub fn output_widths(&self) -> Vec<usize> {
        self.ports
            .outputs
            .iter()
            .filter(|port| port.turn.group == 0)
            .sorted_by_key(|port| port.offset)
            .map(|port| port.count)
            .collect()
    }

    /// The rows that the test vectors should give, if the project has them.
    pub fn golden(&self) -> Result<Option<Spool>> {
        self.ports.golden(&self.directory)
    }

    /// Runs these events, or else the test vectors. An error means that the run could not be tried.
    pub fn run(&self, events: Option<&Spool>, Mode { sanitize, lockstep }: Mode) -> Result<Outcome> {
        let _span = tracing::info_span!("emulate").entered();
        let input = events.map(|events| rows_file(&[], events)).transpose()?;
        let input_path = input.as_ref().map_or(Path::new(""), |file| file.path());
        let mut make = Command::new("make");
        make.current_dir(&self.directory).env_remove("MAKEFLAGS");
        make.envs(["LOCKSTEP", "HOSTSIM_LOCKSTEP"].map(|name| (name, if lockstep { "1" } else { "0" })));
        if sanitize {
            make.env("HOSTSIM_SANITIZE", "1");
        }
        match &self.foreign {
            None => make.arg("hostsim").env("INPUT", input_path),
            Some(foreign) => {
                ensure!(events.is_none() || !foreign.rearranges_input, "{}", foreign::REARRANGED);
                // Those of an earlier run must not outlive a failure.
                for name in
                    [RESULTS, COUNTERS].map(|name| self.directory.join(name)).iter().filter(|path| path.exists())
                {
                    fs::remove_file(name).map_err(|cause| unwritable(name, cause))?;
                }
                make.args(foreign::install(&self.directory, &self.ports)?).env("HOSTSIM_INPUT", input_path)
            }
        };
        let made = output_of(&mut make)?;
        if !made.status.success() {
            let compiler = std::env::var("HOSTSIM_CXX").unwrap_or_else(|_| "g++".to_owned());
            output_of(Command::new(compiler.split_whitespace().next().unwrap_or_default()).arg("--version"))?;
            return Ok(Err(format!("make hostsim failed:\n{}", String::from_utf8_lossy(&made.stderr).trim_end())));
        }
        let reader = Reader::open(&self.directory.join(RESULTS), &Columns::any(self.output_width()).counted());
        Ok(reader.and_then(Spool::collect).map_err(|error| error.message()))
    }
}

fn output_of(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(|cause| {
        error!("cannot run {}: {cause}", command.get_program().display())
            .help("the host emulation needs make and g++; the project itself is complete")
            .code(Code::CompileException)
    })
}

/// The events as plain CSV, under these headings if there are any.
pub fn rows_file(headings: &[String], events: &Spool) -> Result<tempfile::NamedTempFile> {
    let folder = std::env::temp_dir();
    let mut file = tempfile::NamedTempFile::new().map_err(|cause| unwritable(&folder, cause))?;
    if !headings.is_empty() {
        let header = headings.iter().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).join(",");
        writeln!(file, "{header}").map_err(|cause| unwritable(&folder, cause))?;
    }
    for chunk in events.chunks(rows::chunk_rows(events.width())) {
        file.write_all(rows::format_exactly(&chunk?).as_bytes()).map_err(|cause| unwritable(&folder, cause))?;
    }
    Ok(file)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| rows::unreadable(&path.display().to_string(), cause))
}

fn about(path: &Path, error: &Error) -> Error {
    error!("{}: {}", path.display(), error.message()).code(Code::CompileException)
}

fn unwritable(path: &Path, cause: std::io::Error) -> Error {
    error!("cannot write {}: {cause}", path.display()).code(Code::CompileException)
}
