//! `gaia_ml inspect`.

mod file;
mod graph;

use gaia_dialects::ir::{Code, Diagnostic, Module, PrintOptions, Severity};
use gaia_passes::Options;
use gaia_passes::front_end::check_supported;
use gaia_passes::quantize::Accuracy;
use itertools::Itertools;
use serde_json::{Value, json};

use self::graph::{graph, operation_counts, operations};
use super::failure::{During, Failure, diagnostic_json};
use super::fallback::Placement;
use super::model_flags::ModelFlags;
use super::print;
use super::session::{RAW, Session, stage_names};
use crate::Toolchain;
use crate::import::ImportFlags;
use crate::ir_file::show_diagnostics;
use crate::project::{hardware_summary, layer_summary, merge, record_options};
use clap::builder::PossibleValuesParser;
use gaia_target_aie1::manifest::Manifest;

#[derive(clap::Args)]
pub struct InspectFlags {
    #[command(flatten)]
    pub model: ModelFlags,
    /// Show where compile --host-fallback puts each node, and the stages of the array's part
    #[arg(long)]
    pub host_fallback: bool,
    /// The stage to show
    #[arg(long, default_value = "all", value_parser = PossibleValuesParser::new(stage_names().chain(["all"])))]
    pub stage: String,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    pub json: bool,
}

/// Larger constants are left out of the IR that is shown.
const MAX_SHOWN_ELEMENTS: usize = 8;

pub fn inspect(flags: &InspectFlags, options: Options, toolchain: &Toolchain) -> Result<(), Failure> {
    let model = flags.model.open()?;
    let mut view = View {
        report: file::report(&model, !flags.model.no_shape_inference),
        text: file::summary(&model),
        notes: Vec::new(),
        manifest: Manifest::default(),
    };
    merge(&mut view.report, json!({ "inspect_stage": flags.stage }));
    let placement =
        flags.host_fallback.then(|| Placement::find(&model, &flags.model, &options, toolchain)).transpose()?;
    if let Some(placement) = &placement {
        view.report["placement"] = json!(placement.entry());
        view.text += &placement.summary();
        view.notes.extend(placement.warning());
    }
    let (model, import) = placement.as_ref().map_or((&model, &flags.model.import), |it| (&it.model, &it.flags.import));
    // The error of a quantised model is among the things to see. A limit that is given comes later, and wins.
    let mut lenient = Options::default();
    [("max-error", "inf")].into_iter().chain(options.iter()).for_each(|(name, value)| lenient.push(name, value));
    match Session::start(model, import, lenient, toolchain) {
        Ok(session) => match view.follow(session, &flags.stage) {
            Err(failure) if is_answer(&failure, &flags.stage, &options) => view.does_not_fit(&failure),
            followed => followed?,
        },
        // What the file holds is most wanted when it does not compile.
        Err(failure) if flags.stage == RAW && is_about_the_graph(&failure, &flags.model.import) => {
            view.warn(failure.error.0)
        }
        Err(failure) => return Err(failure),
    }
    if flags.json {
        record_options(&mut view.manifest, &options);
        merge(&mut view.report, view.manifest.json());
        let notes = view.notes.iter().map(|note| diagnostic_json(note, &flags.stage)).collect_vec();
        merge(&mut view.report, json!({ "diagnostics": notes }));
        return print(&format!("{:#}\n", view.report));
    }
    show_diagnostics(&view.notes, None);
    print(&view.text)
}

/// Whether the importer refused a file that it could read, and no flag is to blame.
fn is_about_the_graph(failure: &Failure, import: &ImportFlags) -> bool {
    let has_no_flags = import.input_shape.is_empty() && import.rules.is_empty();
    let is_readable = |fault: &Diagnostic| fault.code != Code::CompileException;
    failure.is_unsupported() || (failure.stage == "import" && has_no_flags && failure.error.0.iter().all(is_readable))
}

/// That a model does not fit the device answers a question about its constraints. A missed budget stays an error.
fn is_answer(failure: &Failure, stage: &str, options: &Options) -> bool {
    let budgets = ["max-tiles", "max-kernels", "exact-tiles", "max-plios"];
    ["constraints", "all"].contains(&stage)
        && failure.error.0.iter().all(|fault| matches!(fault.code, Code::MemoryFit | Code::ResourceFit))
        && options.iter().all(|(name, _)| !budgets.contains(&name))
}

struct View {
    report: Value,
    /// That of the last stage which adds to it.
    manifest: Manifest,
    text: String,
    notes: Vec<Diagnostic>,
}

impl View {
    /// Reports on each stage up to `target`. The text shows that stage's IR, or for "all" a line about each stage.
    fn follow(&mut self, mut session: Session, target: &str) -> Result<(), Failure> {
        for stage in stage_names() {
            if stage == "algebra" {
                // One node can be several nn ops, so the saving is counted from after the conversion.
                session.run_through(stage, "convert-onnx-to-nn").during(stage)?;
            }
            let before = operations(&session.module).count();
            session.advance_to(stage)?;
            let module = &session.module;
            merge(&mut self.report, stage_report(stage, module, before));
            if ["math", "layout", "schedule", "constraints"].contains(&stage) {
                self.manifest = gaia_target_aie1::describe(module).during(stage)?;
            }
            if target == "all" {
                let counts = operation_counts(module).into_iter().map(|(name, count)| format!("{count} {name}"));
                self.text += &format!("Stage {stage}: {}\n", counts.format(", "));
            }
            if stage == "math" {
                self.text += &layer_summary(module);
                self.text.extend(self.manifest.accuracy.iter().map(Accuracy::to_string));
            }
            if stage == target {
                break;
            }
        }
        self.text += &hardware_summary(&self.manifest);
        if target != "all" {
            let options = PrintOptions { elide_above: Some(MAX_SHOWN_ELEMENTS), ..PrintOptions::default() };
            self.text += &format!("\nStage {target}:\n{}", session.module.print(options));
        }
        self.notes = session.context.diagnostics;
        // At stage math the pipeline has refused these. Before it, a rule may still expand them.
        self.warn(check_supported(&session.module).err().map(|error| error.0).unwrap_or_default());
        Ok(())
    }

    fn does_not_fit(&mut self, failure: &Failure) {
        let faults = failure.error.0.iter().map(|fault| diagnostic_json(fault, &failure.stage)).collect_vec();
        self.manifest.constraints = None;
        self.report["constraints"] = json!({ "fits": false, "diagnostics": faults, "kernels": [] });
        self.text += &format!("Does not fit: {}\n", failure.error);
    }

    fn warn(&mut self, refusals: Vec<Diagnostic>) {
        self.notes.extend(refusals.into_iter().map(|refusal| Diagnostic { severity: Severity::Warning, ..refusal }));
    }
}

/// gaia-ml's keys for a stage. `before` is the number of operations that the stage started from.
fn stage_report(stage: &str, module: &Module, before: usize) -> Value {
    let (after, counts) = (operations(module).count(), operation_counts(module));
    let saved = before as i64 - after as i64;
    match stage {
        "algebra" => json!({ "algebra_optimization": {
            "original_operation_count": before, "optimized_operation_count": after, "removed_operation_count": saved,
        }}),
        "canonicalize" => json!({
            "canonicalization": {
                "original_operation_count": before, "canonical_operation_count": after,
                "reduced_operation_count": saved, "operation_counts": counts,
            },
            "math_graph": graph(module),
        }),
        "math" => json!({
            "math_optimization": {
                "original_operation_count": before, "optimized_operation_count": after,
                "reduced_operation_count": saved, "operation_counts": counts,
            },
            "optimized_math_graph": graph(module),
        }),
        "loop" => json!({
            "loop_lowering": {
                "math_operation_count": before,
                "loop_nest_count": operations(module).filter(|op| !op.regions.is_empty()).count(),
            },
            "loop_graph": graph(module),
        }),
        "schedule" => json!({ "schedule": graph(module) }),
        "kernel" => json!({ "kernel_graph": graph(module) }),
        _ => json!({}),
    }
}
