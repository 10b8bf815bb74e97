//! A model on its way through the pipeline, a stage at a time.

use std::path::Path;

use crate::rows::Columns;
use gaia_dialects::ir::{Code, Location, Module};
use gaia_dialects::onnx::{Model, Side};
use gaia_dialects::{Result, error};
use gaia_passes::{Context, Options, PassManager, layer_config};
use gaia_target_aie1::{LayerConfig, STAGES};
use tempfile::NamedTempFile;

use super::failure::{During, Failure};
use crate::Toolchain;
use crate::emulation::rows_file;
use crate::import::ImportFlags;
use crate::ir_file::show;
use crate::project::EventFlags;

pub const HOST_FALLBACK: &str = "--host-fallback";
pub const PIPELINE: &str = "gaia-aie1-pipeline";
/// The stage before any pass.
pub const RAW: &str = "raw";

pub fn stage_names() -> impl Iterator<Item = &'static str> {
    std::iter::once(RAW).chain(STAGES.iter().map(|(stage, _)| *stage))
}

pub struct Session<'t> {
    toolchain: &'t Toolchain,
    options: Options,
    pipeline: PassManager<'t>,
    /// The events that the options name in place of the data file.
    copy: Option<NamedTempFile>,
    /// How many of the pipeline's passes have run.
    done: usize,
    pub module: Module,
    pub context: Context<'t>,
}

impl<'t> Session<'t> {
    /// At stage `raw`.
    pub fn start(
        model: &Model,
        import: &ImportFlags,
        mut options: Options,
        toolchain: &'t Toolchain,
    ) -> Result<Self, Failure> {
        for path in &import.rules {
            let text = path.to_str().ok_or_else(|| error!("the path {} is not valid UTF-8", path.display()));
            options.push("rules", text.during("options")?);
        }
        check_placement(model, &options).during("options")?;
        let mut pipeline = PassManager::new(&toolchain.passes);
        pipeline.add(PIPELINE, &options).during("options")?;
        let imported = import.import(model, &toolchain.dialects).during("import")?;
        let mut context = toolchain.context();
        context.diagnostics = imported.diagnostics;
        Ok(Self { toolchain, options, pipeline, copy: None, done: 0, module: imported.module, context })
    }

    /// Lets quantisation calibrate and measure on the data file.
    pub fn offer(&mut self, events: &EventFlags) -> Result<(), Failure> {
        let Some(path) = &events.data_file else { return Ok(()) };
        // Calibration takes a whole file, but other events count only as far as they are used.
        let is_cut = events.simulation_events.is_some() && self.options.all("calibration-data").next().is_some();
        if path.is_file() && !is_cut {
            self.options.push("data-file", path.display());
        } else {
            let columns = self.module.model().and_then(Columns::of_model);
            let copy = columns.and_then(|columns| rows_file(&events.columns, &events.read(path, columns)?.rows));
            self.options.push("data-file", self.copy.insert(copy.during("data")?).path().display());
        }
        events.columns.iter().for_each(|name| self.options.push("columns", name));
        self.pipeline = PassManager::new(&self.toolchain.passes);
        self.pipeline.add(PIPELINE, &self.options).during("options")
    }

    /// Runs the passes that are left before the end of a stage.
    pub fn advance_to(&mut self, target: &str) -> Result<(), Failure> {
        let count = STAGES.iter().position(|(stage, _)| *stage == target).map_or(0, |last| last + 1);
        STAGES[..count].iter().try_for_each(|(stage, last_pass)| self.run_through(stage, last_pass).during(stage))
    }

    /// Runs the passes that are left up to this one, as part of `stage`.
    pub fn run_through(&mut self, stage: &str, last_pass: &str) -> Result<()> {
        let passes = self.pipeline.passes();
        let end = passes.iter().rposition(|(pass, _)| pass.name == last_pass).map_or(0, |last| last + 1);
        if end <= self.done {
            return Ok(());
        }
        let _span = tracing::info_span!("stage", name = stage).entered();
        let mut manager = PassManager::new(&self.toolchain.passes);
        passes[self.done..end].iter().try_for_each(|(pass, options)| manager.add(pass.name, options))?;
        self.done = end;
        let outcome = manager.run(&mut self.module, &mut self.context, &mut []);
        show(std::mem::take(&mut self.context.report));
        outcome
    }
}

/// Refuses to compile for the array a node that `--layer-config` puts on the host.
fn check_placement(model: &Model, options: &Options) -> Result<()> {
    // A pipe can be read only once, and the search reports a file that is at fault.
    let is_file = options.all(layer_config::OPTION).last().is_some_and(|path| Path::new(path).is_file());
    let Some(config) = is_file.then(|| layer_config::read::<LayerConfig>(options).ok()).flatten() else {
        return Ok(());
    };
    let is_on_host = |name: &String| config.placement.get(name).is_some_and(|&side| Side::from(side) == Side::Host);
    model.outline().nodes.into_iter().map(|node| node.name).find(is_on_host).map_or(Ok(()), |name| {
        let refusal = error!("--layer-config puts it on the host").help(format!("compile with {HOST_FALLBACK}"));
        Err(refusal.code(Code::ScheduleIllegal).at(&Location::named(&name)))
    })
}
