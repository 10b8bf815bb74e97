//! `gaia_ml compile`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gaia_dialects::onnx::Model;
use gaia_passes::Options;
use itertools::Itertools;
use serde_json::json;

use super::failure::{During, Failure, diagnostic_json};
use super::flags::CompileFlags;
use super::session::Session;
use super::{print, verify};
use crate::Toolchain;
use crate::project::{Destination, Draft, LOG, hardware_summary, layer_summary, merge, sha256};

pub fn compile(flags: &CompileFlags, options: Options, toolchain: &Toolchain) -> Result<ExitCode, Failure> {
    let model = flags.model.open()?;
    let destination =
        Destination { directory: &flags.output, force: flags.force, inputs: inputs(flags, &options, &model) };
    destination.check().during("output")?;

    let given: serde_json::Map<_, _> =
        options.iter().map(|(name, value)| (name.replace('-', "_"), value.into())).collect();
    let mut session = Session::start(&model, &flags.model.import, options, toolchain)?;
    session.advance_to("math")?;
    let math = session.module.clone();
    session.advance_to("aie1")?;
    // Only now, since a model that is far too large to compile would also take minutes to interpret.
    let events = flags.events.evaluate(&math, &toolchain.dialects).during("data")?;

    let mut draft = Draft::new(&session.module, &toolchain.dialects, &events).during("emit")?;
    let provenance = json!({ "model_sha256": sha256(model.bytes()) });
    let known = json!({ "model_name": model.name(), "provenance": provenance, "schedule": { "options": given } });
    merge(&mut draft.manifest, known);
    let notes = session.context.diagnostics.iter().chain(&events.notes).collect_vec();
    let origin = if events.sha256.is_some() { "from the data file" } else { "random" };
    let log = [
        format!("Model: {}\n", model.name().escape_debug()),
        layer_summary(&math),
        hardware_summary(&draft.manifest),
        format!(
            "Test vectors: {} events, {origin}; golden outputs from the interpreter\n",
            events.vectors.inputs.len()
        ),
        notes.iter().map(|note| format!("{note}\n")).collect(),
    ]
    .concat();
    let (files, mut report) = draft.finish(&log);
    let renamed = destination.install(&files).during("output")?;

    if !flags.json {
        let renamed: String = renamed.iter().map(|note| format!("{note}\n")).collect();
        print(&format!("{log}{renamed}Project: {}\n", flags.output.display()))?;
    }
    let verdict =
        flags.verify.then(|| verify::verify(&flags.output, &events.vectors.golden)).transpose().during("verify")?;
    if flags.json {
        let extra = json!({
            "output": flags.output.to_string_lossy(),
            "files": files.keys().collect_vec(),
            "log": log,
            "log_path": flags.output.join(LOG).to_string_lossy(),
            "diagnostics": notes.into_iter().chain(&renamed).map(|note| diagnostic_json(note, "compile")).collect_vec(),
            "verification": verdict,
        });
        merge(&mut report, extra);
        print(&format!("{report:#}\n"))?;
    } else if let Some(verdict) = &verdict {
        print(&format!("{verdict}\n"))?;
    }
    Ok(if verdict.is_none_or(|verdict| verdict.passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Every file that the compilation may read. Any option's value could name one.
fn inputs(flags: &CompileFlags, options: &Options, model: &Model) -> Vec<PathBuf> {
    let folder = flags.model.path.parent().unwrap_or(Path::new(""));
    let external = model.outline().external_files.into_iter().map(|file| folder.join(file));
    let named = [&flags.model.path].into_iter().chain(&flags.events.data_file).chain(&flags.model.import.rules);
    named.cloned().chain(external).chain(options.iter().map(|(_, value)| value.into())).collect()
}
