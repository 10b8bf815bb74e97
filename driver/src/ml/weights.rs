//! `gaia_ml weights`. It compiles the new model with the project's own options and plan, and takes its tables only if
//! the code is the project's, line for line.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use gaia_dialects::ir::{Code, Location, Module, Op};
use gaia_dialects::{Result, ensure, error};
use gaia_passes::{Options, layer_config, reloadable};
use gaia_target_aie1::{ADVISE, TestVectors, WEIGHTS, emit, is_code};
use itertools::{EitherOrBoth, Itertools};
use serde::Deserialize;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::failure::{During, Failure};
use super::model_flags::ModelFlags;
use super::session::Session;
use crate::ir_file::show_diagnostics;
use crate::project::MANIFEST;
use crate::{Toolchain, rows};
use gaia_target_aie1::manifest::{Manifest, NodeForm, Recipe};

/// The options that are about one training's data, or about the search, and not about the code.
const PASSING: [&str; 8] =
    ["calibration-data", "data-file", "columns", "rules", "layer-config", "forest-room", "search-effort", ADVISE];

#[derive(clap::Args)]
pub struct WeightsFlags {
    /// A project that was compiled with --reloadable
    #[arg(value_name = "PROJECT")]
    project: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    /// The weights file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Events that the scales of an integer model come from
    #[arg(long, value_name = "FILE")]
    calibration_data: Option<String>,
    /// The greatest relative RMS error of a quantised output, in place of the project's
    #[arg(long, value_name = "E")]
    max_error: Option<f64>,
}

/// What is read of the manifest's `reloadable`.
#[derive(Deserialize)]
struct Stored {
    fingerprint: String,
    #[serde(flatten)]
    recipe: Recipe,
}

fn is_node(op: &Op) -> bool {
    op.constant().is_none() && !op.results.is_empty()
}

fn nodes_of(module: &Module) -> Vec<NodeForm> {
    let node = |op: &Op| NodeForm {
        names: op.location.names.iter().map(ToString::to_string).collect(),
        form: format!("{} of {}", op.mnemonic(), op.operands.iter().map(|it| format!("{:?}", it.shape())).join(", ")),
    };
    module
        .functions()
        .flat_map(|it| &it.regions)
        .flat_map(|body| &body.ops)
        .filter(|op| is_node(op))
        .map(node)
        .collect()
}

/// Completes the manifest of a reloadable project. `math` is the model at that stage.
pub fn record(manifest: &mut Manifest, options: &Options, raw: &Module, math: &Module) -> Result<()> {
    let Some(entry) = &mut manifest.reloadable else { return Ok(()) };
    let is_kept = |&(name, value): &(&str, &str)| !PASSING.contains(&name) && (name, value) != ("quantize", "auto");
    let kept = options.iter().filter(is_kept).map(|(name, value)| (name.to_owned(), value.to_owned()));
    let rooms = reloadable::forest_rooms(math.model()?)?.into_iter().map(|room| (reloadable::FOREST_ROOM.into(), room));
    let is_calibrated = manifest.input_data.as_ref().is_some_and(|data| data.range_source == Some("calibration"));
    entry.recipe = Some(Recipe {
        is_calibrated,
        options: kept.chain(rooms).collect(),
        nodes: nodes_of(raw),
        layers: nodes_of(math),
    });
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| rows::unreadable(&path.display().to_string(), cause))
}

fn open(project: &Path) -> Result<(Stored, Value)> {
    let (path, damaged) = (project.join(MANIFEST), |cause| error!("the project's manifest is damaged: {cause}"));
    let mut manifest: Value = serde_json::from_str(&read(&path)?).map_err(damaged)?;
    let Some(recipe) = manifest.get_mut("reloadable").map(Value::take) else {
        let error = error!("the weights of {} are part of its code", project.display());
        return Err(error.help("compile the model with --reloadable"));
    };
    Ok((serde_json::from_value(recipe).map_err(damaged)?, manifest["schedule"]["layer_config"].clone()))
}

fn compare(module: &Module, wanted: &[NodeForm]) -> Result<()> {
    let name = |node: &NodeForm| node.names.iter().map(|name| name.escape_debug()).join(", ");
    for pair in nodes_of(module).iter().zip_longest(wanted) {
        let difference = match pair {
            EitherOrBoth::Both(new, old) if new.form == old.form => continue,
            EitherOrBoth::Both(new, old) => format!("its node '{}' is {}, not {}", name(new), new.form, old.form),
            EitherOrBoth::Left(new) => format!("it has a further node, '{}'", name(new)),
            EitherOrBoth::Right(old) => format!("it lacks the node '{}'", name(old)),
        };
        return Err(error!("the model does not match the project: {difference}").help("compile it into a new project"));
    }
    Ok(())
}

/// Gives the nodes the project's names, since exporters number them anew.
fn rename(module: &mut Module, wanted: &[NodeForm]) {
    let ops = module.functions_mut().flat_map(|it| &mut it.regions).flat_map(|body| &mut body.ops);
    for (op, node) in ops.filter(|op| is_node(op)).zip(wanted) {
        op.location = node.names.iter().fold(Location::default(), |all, name| all.fused(&Location::named(name)));
    }
}

/// The first line in which new code differs from the project's.
fn first_difference<'f>(project: &Path, mut files: impl Iterator<Item = (&'f String, &'f String)>) -> Option<String> {
    files.find_map(|(path, new)| {
        let old = read(&project.join(path)).unwrap_or_default();
        let differs = |(_, (new, old)): &(_, (&str, &str))| new != old && !new.starts_with("//");
        let (at, (new, _)) = new.lines().zip(old.lines().chain(std::iter::repeat(""))).enumerate().find(differs)?;
        Some(format!("line {} of {path} would be: {}", at + 1, new.trim()))
    })
}

pub fn weights(flags: &WeightsFlags, toolchain: &Toolchain) -> Result<String, Failure> {
    let (Stored { fingerprint, recipe }, plan) = open(&flags.project).during("options")?;
    check_output(flags, &recipe).during("options")?;
    let file = NamedTempFile::new().and_then(|mut file| write!(file, "{plan}").map(|()| file));
    let file = file.map_err(|cause| error!("cannot write a temporary file: {cause}")).during("options")?;
    let mut options = Options::default();
    recipe.options.iter().for_each(|(name, value)| options.push(name, value));
    flags.calibration_data.iter().for_each(|path| options.push("calibration-data", path));
    flags.max_error.iter().for_each(|limit| options.push("max-error", limit));
    options.push(layer_config::OPTION, file.path().display());
    options.push("search-effort", 0);

    let mut session = Session::start(&flags.model.open()?, &flags.model.import, options, toolchain)?;
    compare(&session.module, &recipe.nodes).during("import")?;
    rename(&mut session.module, &recipe.nodes);
    session.advance_to("math")?;
    compare(&session.module, &recipe.layers).during("math")?;
    session.advance_to("aie1")?;
    show_diagnostics(&session.context.diagnostics, None);
    let new = emit(&session.module, &toolchain.dialects, &TestVectors::default()).during("emit")?;
    let is_same = new.manifest.reloadable.is_some_and(|new| new.fingerprint == fingerprint);
    let Some(text) = new.files.get(WEIGHTS).filter(|_| is_same) else {
        let difference = first_difference(&flags.project, new.files.iter().filter(|file| is_code(file.0)));
        let error =
            error!("these weights need other code: {}", difference.as_deref().unwrap_or("it has other kernels"));
        return Err(error.help("compile the model into a new project. Another release of GAIA also needs that"))
            .during("emit");
    };
    write_whole(&flags.output, text).during("output")?;
    Ok(format!("Wrote {}, for the project {}\n", flags.output.display(), fingerprint))
}

fn check_output(flags: &WeightsFlags, recipe: &Recipe) -> Result<()> {
    let has_data = flags.calibration_data.is_some() || !recipe.is_calibrated;
    ensure!(has_data, "the project's scales were calibrated, so the new model needs --calibration-data");
    let old = fs::read(&flags.output).unwrap_or_default();
    let is_free = old.is_empty() || old.starts_with(b"gaia-weights");
    ensure!(is_free, "{} exists, and is not a weights file", flags.output.display());
    Ok(())
}

/// A host may be reading the old file.
fn write_whole(path: &Path, text: &str) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let written = fs::write(&partial, text).and_then(|()| fs::rename(&partial, path));
    written.map_err(|cause| error!("cannot write {}: {cause}", path.display()).code(Code::CompileException))
}
