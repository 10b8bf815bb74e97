//! Prints a placed `aie1` module as an ADF project. Every decision is already in the IR.
//!
#![doc = include_str!("documented.md")]

mod board;
mod body;
mod combine;
mod graph;
mod kernel;
mod ports;
mod rtl;
mod sums;
mod vectors;
mod weights;

use std::collections::BTreeMap;

pub use combine::{Member, combine};
use gaia_dialects::builtin::MODEL_NAME;
use gaia_dialects::ir::{Module, Registry};
use gaia_dialects::{Result, ensure, error, state};
use gaia_passes::reloadable;
use handlebars::Handlebars;
use include_dir::{Dir, include_dir};
use serde_json::{Value as Json, json};
pub use vectors::TestVectors;
pub use weights::{WEIGHTS, is_code};

use crate::aie1::Graph;
use crate::device::STACK_BYTES;
use crate::manifest::{Manifest, Reloadable};
use crate::names::{self, ENTRY_POINT, HEADER};
use crate::place::verify_placement;
use crate::threads::try_side_by_side;
use crate::timing::{Timing, Track};

static HOSTSIM: Dir = include_dir!("$CARGO_MANIFEST_DIR/hostsim");

const PORTS: &str = "hostsim/ports.txt";

const TEMPLATES: [(&str, &str); 4] = [
    ("Makefile", include_str!("../../templates/Makefile.hbs")),
    ("CMakeLists.txt", include_str!("../../templates/CMakeLists.txt.hbs")),
    ("README.md", include_str!("../../templates/README.md.hbs")),
    (ENTRY_POINT, include_str!("../../templates/model_graph.cpp.hbs")),
];

/// The text of each file, by its path in the project.
pub type Files = BTreeMap<String, String>;

/// Everything but `manifest.json`, `compile.log` and `report.html`.
#[derive(Clone, Debug)]
pub struct Project {
    pub files: Files,
    /// The keys of [`describe`](crate::describe), and those that depend on the test vectors.
    pub manifest: Manifest,
    /// The [trace](crate::timing::Timing::trace) behind the manifest's first output.
    pub trace: Vec<Track>,
}

/// The project for a verified module that `aie1-place` has placed.
pub fn emit(module: &Module, registry: &Registry, vectors: &TestVectors) -> Result<Project> {
    emit_first(module, registry, vectors, 0)
}

/// As [`emit`], where `vectors` are only the first of `total` events. The caller writes every [`TestVectors::part`].
pub fn emit_first(module: &Module, registry: &Registry, vectors: &TestVectors, total: usize) -> Result<Project> {
    let graph = Graph::new(module)?;
    verify_placement(&graph)?;
    let (mut files, (mut manifest, timing)) = (Files::new(), crate::report::describe_timed(module)?);
    let trace = timing.as_ref().map(Timing::trace).transpose()?.unwrap_or_default();
    if let Some((paced, margin)) = timing.and_then(|timing| timing.paced).zip(graph.interface.rtl_margin) {
        ensure!(!graph.inputs.is_empty(), "the block needs a model that reads an input");
        manifest.rtl = Some(rtl::add(&graph, &paced, margin, &mut files)?);
    }
    let sources = try_side_by_side(graph.kernels.iter().enumerate(), |(index, kernel)| {
        kernel::print(&graph, index).map_err(|error| error.at(&kernel.op.location))
    })?;
    files.extend(sources.into_iter().flatten());
    let events = vectors.write(&graph, module, registry, &mut files)?.max(total);

    let parameters = weights::parameters(&graph)?;
    let mut data = graph::template_data(&graph, &parameters)?;
    data["model"] = names::inert(module.model()?.attrs.optional(MODEL_NAME)?.unwrap_or("model")).into();
    data["iterations"] = events.div_ceil(graph.events).into();
    data["rtl"] = json!(manifest.rtl);
    files.insert(HEADER.into(), render(include_str!("../../templates/model_graph.hpp.hbs"), &data)?);
    files.insert(PORTS.into(), ports::ports_file(&graph, module.model()?, events)?);
    let is_reloadable = reloadable::is_marked(module.model()?);
    if is_reloadable || graph.platform.board.is_some() {
        let fingerprint = weights::add(&parameters, &mut files);
        data["fingerprint"] = json!(fingerprint);
        manifest.reloadable = is_reloadable.then_some(Reloadable { fingerprint, parameters, recipe: None });
    }
    if let Some(board) = graph.platform.board {
        let mut has_state = false;
        module.model()?.walk(&mut |op| has_state |= state::is_kept(op));
        ensure!(
            !(has_state && is_reloadable && graph.events > 1),
            "a host fills the last call of a reloadable graph with zeros, which would spoil its state; leave out --event-period-ns"
        );
        let interval = manifest.program_latency.as_ref().map_or(f64::INFINITY, |latency| latency.steady_state_ii_us);
        manifest.board = Some(board::add(&graph, board, &data, interval, &mut files)?);
        data["board"] = board.name().into();
    }
    add_frame(data, &mut files)?;
    files.extend(manifest.layer_config_file());
    manifest.input_data.iter_mut().for_each(|data| data.event_count = Some(events));
    manifest.generated_files = files.keys().cloned().collect();
    Ok(Project { files, manifest, trace })
}

fn render(template: &str, data: &Json) -> Result<String> {
    let mut handlebars = Handlebars::new();
    handlebars.set_strict_mode(true);
    // Users' text is made inert before it gets here.
    handlebars.register_escape_fn(handlebars::no_escape);
    handlebars.render_template(template, data).map_err(|cause| error!("cannot fill a template: {cause}"))
}

/// Adds what builds and runs a graph.
fn add_frame(mut data: Json, files: &mut Files) -> Result<()> {
    data["stack_bytes"] = STACK_BYTES.into();
    for (path, template) in TEMPLATES {
        files.insert(path.into(), render(template, &data)?);
    }
    files.insert("tools/aiesim_report.py".into(), include_str!("../../templates/aiesim_report.py").into());
    copy_folder(&HOSTSIM, "hostsim/", files);
    Ok(())
}

/// The sources of the host emulation, by their paths in its folder.
pub fn emulation_files() -> Files {
    let mut files = Files::new();
    copy_folder(&HOSTSIM, "", &mut files);
    files
}

fn copy_folder(folder: &Dir, prefix: &str, files: &mut Files) {
    for file in folder.files() {
        let path = prefix.to_owned() + &file.path().to_string_lossy().replace('\\', "/");
        files.insert(path, String::from_utf8_lossy(file.contents()).into_owned());
    }
    folder.dirs().for_each(|nested| copy_folder(nested, prefix, files));
}
