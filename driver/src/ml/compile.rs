//! `gaia_ml compile`.

use std::path::PathBuf;
use std::process::ExitCode;

use gaia_dialects::Result;
use gaia_passes::Options;
use itertools::Itertools;
use serde_json::json;

use super::failure::{During, Failure, diagnostic_json};
use super::job::Job;
use super::model_flags::ModelFlags;
use super::{measured, print, verify};
use crate::Toolchain;
use crate::feedback::mark_earlier_simulation;
use crate::progress::Progress;
use crate::project::{Destination, EventFlags, LOG, REPORT, merge, rewrite};

#[derive(clap::Args)]
pub struct CompileFlags {
    #[command(flatten)]
    pub model: ModelFlags,
    /// The project's directory
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Replace the generated files of a project that is already there. Other files stay
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub events: EventFlags,
    /// Leave unsupported and unprofitable nodes, before and after the array's part, to the host as ONNX models
    #[arg(long)]
    pub host_fallback: bool,
    /// Build and run the C++ on this machine, and compare it with the model
    #[arg(long)]
    pub verify: bool,
    #[command(flatten)]
    pub calibration: measured::calibration::CalibrationFlags,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    pub json: bool,
}

pub fn compile(flags: &CompileFlags, options: Options, toolchain: &Toolchain) -> Result<ExitCode, Failure> {
    let progress = Progress::start("Reading the model");
    let job = Job { model: &flags.model.open()?, flags: &flags.model, events: &flags.events, toolchain };
    let destination = Destination { directory: &flags.output, force: flags.force, inputs: job.inputs(&options) };
    destination.check().during("output")?;
    let calibration = flags.calibration.open(&options).during("options")?;
    let now = |doing: &str| progress.now(doing);
    let build = |options| match flags.host_fallback {
        true => job.with_host_fallback(options, &now),
        false => job.project(&job.lower(options, &now)?),
    };
    let mut project = build(options.clone())?;
    if let Some(calibration) = calibration {
        project = calibration.apply(&build, &options, project);
    }
    progress.now("Writing the project");
    let remarks = destination.install(&project.files, mark_earlier_simulation).during("output")?;
    drop(progress);

    let mut manifest = project.manifest.json();
    if !flags.json {
        let remarks: String = remarks.iter().map(|note| format!("{note}\n")).collect();
        let (folder, page) = (flags.output.display(), flags.output.join(REPORT));
        let brief = project.report.brief(&manifest);
        print(&format!("{brief}{remarks}Project: {folder}\nReport: {}\n", page.display()))?;
    }
    if flags.verify {
        let progress = Progress::start("Building the C++ and running it");
        let verdict =
            verify::verify(&flags.output, &project.events, &project.forms, &toolchain.dialects).during("verify")?;
        drop(progress);
        if !flags.json {
            print(&format!("{verdict}\n"))?;
        }
        project.report.verification = json!(verdict);
        project.log += &format!("{verdict}\n");
        for (name, text) in [(LOG, &project.log), (REPORT, &project.report.html(&manifest))] {
            rewrite(&flags.output, name, text).during("output")?;
        }
    }
    if flags.json {
        let notes = project.notes.iter().chain(&remarks);
        let extra = json!({
            "output": flags.output.to_string_lossy(),
            "files": project.files.keys().collect_vec(),
            "log": project.log,
            "log_path": flags.output.join(LOG).to_string_lossy(),
            "report_path": flags.output.join(REPORT).to_string_lossy(),
            "diagnostics": notes.map(|note| diagnostic_json(note, "compile")).collect_vec(),
            "verification": project.report.verification,
        });
        merge(&mut manifest, extra);
        print(&format!("{manifest:#}\n"))?;
    }
    Ok(if project.report.verification["passed"] == false { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
