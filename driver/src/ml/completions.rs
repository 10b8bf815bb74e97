//! `gaia_ml completions`: the scripts with which a shell completes the three programs' commands and flags.

use clap::{Args, CommandFactory, ValueEnum};
use clap_complete::Shell;
use gaia_dialects::Result;
use gaia_passes::PassRegistry;
use itertools::Itertools;

use crate::{opt, translate};

#[derive(Args)]
#[command(after_help = "For bash, add this to ~/.bashrc:\n  eval \"$(gaia_ml completions bash)\"")]
pub struct CompletionFlags {
    shell: Shell,
    /// Only this program, for a shell that wants a file for each
    program: Option<Program>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Program {
    #[value(name = "gaia_ml")]
    Ml,
    #[value(name = "gaia-opt")]
    Opt,
    #[value(name = "gaia-translate")]
    Translate,
}

pub fn script(flags: &CompletionFlags, gaia_ml: &clap::Command, passes: &PassRegistry) -> Result<String> {
    let mut script = Vec::new();
    for program in flags.program.as_ref().map_or(Program::value_variants(), std::slice::from_ref) {
        let mut command = match program {
            Program::Ml => gaia_ml.clone(),
            Program::Opt => opt::Flags::with_passes(passes),
            Program::Translate => translate::Flags::command(),
        };
        let name = command.get_name().to_owned();
        clap_complete::generate(flags.shell, &mut command, name, &mut script);
    }
    // PowerShell takes these lines only at the top of a script.
    let script = String::from_utf8_lossy(&script);
    let (imports, rest): (Vec<_>, Vec<_>) = script.lines().partition(|line| line.starts_with("using namespace "));
    Ok(imports.into_iter().unique().chain(rest).join("\n") + "\n")
}
