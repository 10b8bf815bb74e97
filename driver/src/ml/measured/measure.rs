//! `gaia_ml measure`: compiles models, has Vitis build and simulate each, and sets the results beside ours.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gaia_dialects::ir::Code;
use gaia_dialects::{Result, error};
use gaia_passes::Options;
use itertools::Itertools;
use serde_json::{Value, json};

use super::FeedbackFlags;
use super::verify::{Outcome, Verification};
use crate::Toolchain;
use crate::feedback::GeneratedProject;
use crate::feedback::mark_earlier_simulation;
use crate::import::ImportFlags;
use crate::ml::failure::{During, Failure};
use crate::ml::job::Job;
use crate::ml::model_flags::ModelFlags;
use crate::progress::Progress;
use crate::project::{Destination, EventFlags, merge};
use crate::report::text::table;

/// The events of a simulation: so many rounds of the replicas, and at least so many.
const ROUNDS: u64 = 4;
const LEAST_EVENTS: u64 = 10;

#[derive(clap::Args)]
pub struct MeasureFlags {
    /// The ONNX files
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    #[command(flatten)]
    import: ImportFlags,
    /// Each model's project goes in a directory below this
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the projects that are already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    feedback: FeedbackFlags,
    /// Do not add the verified measurements to the database
    #[arg(long)]
    no_record: bool,
    /// Print the results, or the error, as JSON
    #[arg(long)]
    json: bool,
}

/// Gives the text to print, and the worst outcome. A fault in one model does not stop the others.
pub fn measure(flags: &MeasureFlags, options: &Options, toolchain: &Toolchain) -> Result<(String, Outcome), Failure> {
    let (progress, mut worst, mut results) = (Progress::start("Reading the models"), Outcome::Verified, Vec::new());
    for (index, (model, name)) in flags.models.iter().zip(project_names(&flags.models)).enumerate() {
        let now = |doing: &str| progress.now(&format!("{name} ({} of {}): {doing}", index + 1, flags.models.len()));
        let folder = flags.output.join(&name);
        let mut result = json!({ "name": name, "model": model.to_string_lossy(), "project": folder.to_string_lossy() });
        now("compiling");
        let measured = match compile(flags, model, &folder, options, toolchain) {
            Ok(()) => {
                make(&folder, &["check-aiecompiler", "check-aiesimulator"]).during("verify")?;
                now("building and simulating with Vitis");
                simulate(flags, &folder, &mut result)
            }
            Err(failure) => Err(failure.error),
        };
        let (outcome, reasons) = measured.unwrap_or_else(|error| (Outcome::Failed, vec![error.message()]));
        merge(&mut result, json!({ "outcome": outcome.name(), "reasons": reasons }));
        worst = worst.max(outcome);
        results.push(result);
    }
    let json = || format!("{:#}\n", json!({ "outcome": worst.name(), "models": results }));
    Ok((if flags.json { json() } else { summary(&results) }, worst))
}

/// The files' stems, numbered where they repeat.
fn project_names(models: &[PathBuf]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for model in models {
        let stem = model.file_stem().map(|stem| stem.to_string_lossy()).unwrap_or_default();
        let stem = Some(stem.trim_start_matches('.')).filter(|stem| !stem.is_empty()).unwrap_or("model");
        let mut candidates = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        names.extend(candidates.find(|name| !names.contains(name)));
    }
    names
}

fn compile(
    flags: &MeasureFlags,
    path: &Path,
    folder: &Path,
    options: &Options,
    toolchain: &Toolchain,
) -> Result<(), Failure> {
    let model = ModelFlags { path: path.to_owned(), import: flags.import.clone(), no_shape_inference: false };
    let job = Job { model: &model.open()?, flags: &model, events: &EventFlags::default(), toolchain };
    let destination = Destination { directory: folder, force: flags.force, inputs: job.inputs(options) };
    destination.check().during("output")?;
    let lowered = job.lower(options.clone(), &|_| {})?;
    let round = gaia_target_aie1::aie1::Graph::new(&lowered.module).during("emit")?.events as u64;
    let count = NonZeroUsize::new((ROUNDS * round).max(LEAST_EVENTS) as usize);
    let events = EventFlags { simulation_events: count, ..EventFlags::default() };
    let project = Job { events: &events, ..job }.project(&lowered)?;
    destination.install(&project.files, mark_earlier_simulation).map(drop).during("output")
}

fn simulate(flags: &MeasureFlags, folder: &Path, result: &mut Value) -> Result<(Outcome, Vec<String>)> {
    let project = GeneratedProject::open(folder)?;
    let latency = &project.manifest["program_latency"];
    result["tiles"] = project.manifest["aie_program"]["kernel_count"].clone();
    result["modelled"] =
        Value::from_iter(["first_output_us", "steady_state_ii_us"].map(|key| (key, latency[key].clone())));
    let logs = |error: gaia_dialects::Error| error!("{}; the logs are in {}", error.message(), folder.display());
    make(folder, &["aie"]).map_err(logs)?;
    let failure = make(folder, &["--assume-old=aie", "aiesim"]).err().map(logs);
    let Verification { outcome, reasons, timing, report, .. } = match failure {
        // A run that stalled fails, and what it left says more than make does.
        Some(failure) if !project.has_stalled() => return Err(failure),
        _ => Verification::write(&project, &flags.feedback, !flags.no_record)?,
    };
    merge(result, json!({ "measured": timing, "max_abs_error": report["numerical"]["max_abs_error"] }));
    Ok((outcome, reasons))
}

fn make(project: &Path, goals: &[&str]) -> Result<()> {
    let mut command = Command::new("make");
    command.args(goals).current_dir(project).env_remove("MAKEFLAGS").stdin(Stdio::null()).stdout(Stdio::null());
    let made = command.output().map_err(|cause| error!("cannot run make: {cause}").code(Code::CompileException))?;
    let said = String::from_utf8_lossy(&made.stderr);
    match said.lines().next() {
        _ if made.status.success() => Ok(()),
        first => Err(error!(
            "make {} failed: {}",
            goals.iter().filter(|goal| !goal.starts_with('-')).join(" "),
            first.unwrap_or_default().trim_start_matches("error: ")
        )
        .code(Code::CompileException)),
    }
}

fn summary(results: &[Value]) -> String {
    let heading =
        ["model", "outcome", "tiles", "max error", "first: model", "measured", "interval: model", "measured", "ratio"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let row = |result: &Value| {
        let time = |kind: &str, key: &str| result[kind][key].as_f64();
        let [first, interval] =
            ["first_output_us", "steady_state_ii_us"].map(|key| ["modelled", "measured"].map(|kind| time(kind, key)));
        let fixed =
            |number: Option<f64>, digits: usize| number.map_or("-".into(), |number| format!("{number:.digits$}"));
        [
            text(&result["name"]),
            text(&result["outcome"]),
            fixed(result["tiles"].as_f64(), 0),
            result["max_abs_error"].as_f64().map_or("-".into(), |error| format!("{error:.1e}")),
            fixed(first[0], 4),
            fixed(first[1], 4),
            fixed(interval[0], 4),
            fixed(interval[1], 4),
            fixed(interval[1].zip(interval[0]).map(|(measured, modelled)| measured / modelled), 2),
        ]
    };
    let rows = [heading.map(str::to_owned)].into_iter().chain(results.iter().map(row)).collect_vec();
    let reasons = results.iter().flat_map(|result| {
        let reasons = result["reasons"].as_array().into_iter().flatten();
        reasons.map(move |reason| format!("{}: {}\n", text(&result["name"]), text(reason)))
    });
    let verified = results.iter().filter(|result| result["outcome"] == Outcome::Verified.name()).count();
    format!(
        "{}Times are in us. A measured first output counts from the simulation's start.\n{}{verified} of {} verified\n",
        table(&rows),
        reasons.format(""),
        results.len(),
    )
}
