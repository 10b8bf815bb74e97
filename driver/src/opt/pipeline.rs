//! From flags to the passes that will run.

use gaia_dialects::{Error, Result, error};
use gaia_passes::{Options, PassManager, PassRegistry, parse_options, parse_pipeline};

use super::flags::{Flags, PASS_PIPELINE};

pub fn build<'p>(flags: &Flags, registry: &'p PassRegistry) -> Result<PassManager<'p>> {
    let mut shared = Options::default();
    flags.rules.iter().for_each(|file| shared.push("rules", file));
    if flags.exact_only {
        shared.push("exact-only", true);
    }

    let mut manager = PassManager::new(registry);
    for (flag, text) in &flags.steps {
        let passes = match *flag {
            PASS_PIPELINE => parse_pipeline(text),
            pass => parse_options(text).map(|options| vec![(pass.to_owned(), options)]),
        };
        for (name, mut options) in passes.map_err(|error| quoting(error, flag, text))? {
            let pass = registry.get(&name).map_err(|error| error.help("--list-passes lists them"))?;
            shared.iter().filter(|(key, _)| pass.declares(key)).for_each(|(key, value)| options.push(key, value));
            manager.add(&name, &options)?;
        }
    }

    let running = || manager.passes().iter().map(|(pass, _)| pass);
    if let Some((unused, _)) = shared.iter().find(|(key, _)| !running().any(|pass| pass.declares(key))) {
        let error = error!("--{unused} would do nothing: none of the passes given takes it");
        return Err(match registry.iter().find(|pass| pass.declares(unused)) {
            Some(pass) => error.help(format_args!("add a pass such as --{}", pass.name)),
            None => error,
        });
    }
    let mut watched = flags.watch.mlir_print_ir_before.iter().chain(&flags.watch.mlir_print_ir_after);
    if let Some(name) = watched.find(|name| running().all(|pass| pass.name != *name)) {
        let error = error!("cannot print the IR at '{name}': it is not among the passes that will run");
        return Err(error.help("--dump-pass-pipeline lists them"));
    }
    Ok(manager)
}

/// A flag's text is in no file, so the message says where in the text the mistake is.
fn quoting(error: Error, flag: &str, text: &str) -> Error {
    let position = error.0.first().and_then(|diagnostic| diagnostic.location.position.as_ref());
    let (line, column) = position.map_or((0, 0), |position| (position.line - 1, position.column - 1));
    let line = text.lines().nth(line).unwrap_or_default();
    let width = line.get(..column).map_or(0, |start| start.chars().count());
    error!("--{flag}: {}\n  {line}\n  {:width$}^", error.message(), "", width = width.min(u16::MAX.into()))
}
