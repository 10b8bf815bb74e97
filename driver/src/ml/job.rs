//! A compilation, from a model and its events to a project in memory.

mod precisions;

use std::path::{Path, PathBuf};

use gaia_dialects::Result;
use gaia_dialects::ir::{Diagnostic, Module};
use gaia_dialects::onnx::Model;
use gaia_passes::front_end::check_supported;
use gaia_passes::quantize::{AUTO, Accuracy};
use gaia_passes::{Options, PassManager};
use gaia_rewrites::{RuleSet, Settings, saturate};
use gaia_target_aie1::ADVISE;

use self::precisions::Chosen;
use super::failure::{During, Failure};
use super::fallback::Placement;
use super::model_flags::ModelFlags;
use super::session::Session;
use super::verify::Forms;
use crate::Toolchain;
use crate::project::{
    Draft, EventFlags, Events, Files, LOG, MANIFEST, REPORT, hardware_summary, layer_summary, record_options, sha256,
    signature,
};
use crate::report::Report;
use gaia_target_aie1::manifest::Manifest;

/// That of a main thread, on which `compile` runs.
pub const STACK_BYTES: usize = 8 << 20;

const LATER_STAGES: [(&str, &str); 3] = [
    ("schedule", "Searching for the best plan"),
    ("kernel", "Generating the kernels"),
    ("aie1", "Placing the kernels"),
];

/// All that a compilation needs, but for the pipeline's options.
pub struct Job<'a> {
    pub model: &'a Model,
    pub flags: &'a ModelFlags,
    pub events: &'a EventFlags,
    pub toolchain: &'a Toolchain,
}

/// A model at the end of the pipeline.
pub struct Lowered {
    pub options: Options,
    /// If the compiler chose them.
    pub precisions: Option<Chosen>,
    raw: Module,
    forms: Forms,
    pub module: Module,
    pub notes: Vec<Diagnostic>,
}

/// A project that is not written yet.
pub struct Project {
    pub files: Files,
    pub manifest: Manifest,
    pub report: Report,
    pub log: String,
    pub notes: Vec<Diagnostic>,
    pub events: Events,
    pub forms: Forms,
}

impl Project {
    /// Adds notes, and writes the files again that show the manifest.
    pub fn amend(&mut self, notes: Vec<Diagnostic>) {
        self.log.extend(notes.iter().map(|note| format!("{note}\n")));
        self.report.lead_with(&notes);
        self.notes.extend(notes);
        let texts = [
            (LOG, self.log.clone()),
            (REPORT, self.report.html(&self.manifest.json())),
            (MANIFEST, format!("{:#}\n", self.manifest.json())),
        ];
        self.files.extend(texts.map(|(name, text)| (name.to_owned(), text)));
    }
}

impl Job<'_> {
    /// Runs the pipeline, and tells `now` what it is doing.
    pub fn lower(&self, mut options: Options, now: &dyn Fn(&str)) -> Result<Lowered, Failure> {
        if options.all(ADVISE).next().is_none() {
            options.push(ADVISE, true);
        }
        if options.all("quantize").last() == Some(AUTO) {
            return precisions::lower(self, &options, now);
        }
        let mut session = Session::start(self.model, &self.flags.import, options.clone(), self.toolchain)?;
        session.offer(self.events)?;
        let raw = session.module.clone();
        now("Simplifying the model");
        session.advance_to("canonicalize")?;
        let simplified = session.module.clone();
        session.advance_to("math")?;
        let original = self.with_definitions(raw.clone()).during("import")?;
        let forms = Forms { original, simplified, math: session.module.clone() };
        for (stage, doing) in LATER_STAGES {
            now(doing);
            session.advance_to(stage)?;
        }
        Ok(Lowered {
            options,
            precisions: None,
            raw,
            forms,
            module: session.module,
            notes: session.context.diagnostics,
        })
    }

    /// An imported model in a form that can be interpreted. Only a rule gives a custom operator its meaning.
    fn with_definitions(&self, mut module: Module) -> Result<Module> {
        if check_supported(&module).is_err() {
            let (mut manager, mut context) = (PassManager::new(&self.toolchain.passes), self.toolchain.context());
            manager.add("convert-onnx-to-nn", &Options::default())?;
            manager.run(&mut module, &mut context, &mut [])?;
            let rules = RuleSet::load(&self.flags.import.rules, context.registry)?.definitions();
            for function in module.functions_mut() {
                saturate(function, &rules, context.registry, &Settings::default())?;
            }
        }
        Ok(module)
    }

    /// The project of the model's part on the array, with the other parts in it.
    pub fn with_host_fallback(&self, options: Options, now: &dyn Fn(&str)) -> Result<Project, Failure> {
        let placement = Placement::find(self.model, self.flags, &options, self.toolchain)?;
        let converted = placement.array_events(self.events, &options).during("data")?;
        let events = converted.as_ref().map_or(self.events, |converted| &converted.flags);
        let part = Job { model: &placement.model, flags: &placement.flags, events, ..*self };
        let mut lowered = part.lower(converted.as_ref().map_or(&options, |it| &it.options).clone(), now)?;
        lowered.options = options;
        lowered.notes.extend(placement.warning().into_iter().chain(converted.iter().flat_map(|it| it.notes.clone())));
        part.amended_project(&lowered, |draft| {
            placement.add_to(draft);
            let provenance = draft.manifest.provenance.get_or_insert_default();
            provenance.array_model_sha256 = provenance.model_sha256.replace(sha256(self.model.bytes()));
            converted.iter().for_each(|it| provenance.input_data_sha256.clone_from(&it.sha256));
            placement.summary()
        })
    }

    pub fn project(&self, lowered: &Lowered) -> Result<Project, Failure> {
        self.amended_project(lowered, |_| String::new())
    }

    /// `amend` gives further lines for the log.
    fn amended_project(&self, lowered: &Lowered, amend: impl FnOnce(&mut Draft) -> String) -> Result<Project, Failure> {
        let (model, dialects) = (self.model, &self.toolchain.dialects);
        let Forms { original, math, .. } = &lowered.forms;
        let accuracy = Accuracy::of(math).during("emit")?;
        // Only now, since a model that is far too large to compile would also take minutes to interpret.
        let reference = if accuracy.is_some() { math } else { original };
        let mut events = self.events.evaluate(reference, math, dialects).during("data")?;
        events.find_golden_file(self.events, math).during("data")?;
        let mut draft = Draft::new(&lowered.module, dialects, &events).during("emit")?;
        record_options(&mut draft.manifest, &lowered.options);
        lowered.precisions.iter().for_each(|chosen| chosen.record(&mut draft.manifest));
        super::weights::record(&mut draft.manifest, &lowered.options, &lowered.raw, math).during("emit")?;
        draft.manifest.provenance.get_or_insert_default().model_sha256 = Some(sha256(model.bytes()));
        draft.manifest.model_name = Some(model.name().into());
        draft.manifest.signature = Some(signature(math).during("emit")?);
        let notes = [&lowered.notes[..], &events.notes].concat();
        let log = [
            format!("Model: {}\n", model.name().escape_debug()),
            amend(&mut draft),
            layer_summary(math),
            accuracy.iter().map(Accuracy::to_string).collect(),
            hardware_summary(&draft.manifest),
            draft.report.kernel_summary(&draft.manifest.json()),
            events.summary(),
            notes.iter().map(|note| format!("{note}\n")).collect(),
        ]
        .concat();
        draft.report.describe(math, &notes);
        let report = draft.report.clone();
        let (files, manifest) = draft.finish(&log);
        Ok(Project { files, manifest, report, log, notes, events, forms: lowered.forms.clone() })
    }

    /// Every file that the compilation may read. Any option's value could name one.
    pub fn inputs(&self, options: &Options) -> Vec<PathBuf> {
        let folder = self.flags.path.parent().unwrap_or(Path::new(""));
        let external = self.model.outline().external_files.into_iter().map(|file| folder.join(file));
        let named = [&self.flags.path].into_iter().chain(&self.events.data_file).chain(&self.flags.import.rules);
        named.cloned().chain(external).chain(options.iter().map(|(_, value)| value.into())).collect()
    }
}
