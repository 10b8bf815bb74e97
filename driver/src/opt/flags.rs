//! The command line: fixed flags, and one flag for each registered pass.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use gaia_dialects::ir::PrintOptions;
use gaia_passes::PassRegistry;
use itertools::Itertools;

use super::reference::{self, Page};
use crate::ir_file::STANDARD;
use crate::project::not_negative;

pub const PASS_PIPELINE: &str = "pass-pipeline";

/// Reads IR, runs passes on it in the order given, and prints the result.
#[derive(Parser)]
#[command(version, name = "gaia-opt", args_override_self = true)]
pub struct Flags {
    /// IR as text or MLIR bytecode; '-' is standard input
    #[arg(default_value = STANDARD)]
    pub input: PathBuf,
    /// Where to write the result; '-' is standard output
    #[arg(short, value_name = "FILE", default_value = STANDARD)]
    pub output: PathBuf,
    /// Trace the passes on standard error; repeat for more
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Write MLIR bytecode (needs the cargo feature 'mlir')
    #[arg(long, conflicts_with_all = ["split_input_file", "mlir_elide_elementsattrs_if_larger"])]
    pub emit_bytecode: bool,
    /// Write the `loop` dialect as upstream linalg, arith, math and tensor (needs the cargo feature 'mlir')
    #[arg(long, conflicts_with_all = ["emit_bytecode", "mlir_print_debuginfo", "mlir_elide_elementsattrs_if_larger"])]
    pub emit_linalg: bool,
    /// Process each part between '// -----' lines alone
    #[arg(long)]
    pub split_input_file: bool,
    /// Check diagnostics against the input's 'expected-error {{text}}' comments
    #[arg(long)]
    pub verify_diagnostics: bool,
    /// Print file positions as well as ONNX names
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Leave out the elements of constants that have more than N
    #[arg(long, value_name = "N")]
    mlir_elide_elementsattrs_if_larger: Option<usize>,

    /// List the passes and their options
    #[arg(long, group = "listing", conflicts_with = "input", help_heading = "Listings")]
    pub list_passes: bool,
    /// List the dialects
    #[arg(long, group = "listing", conflicts_with = "input", help_heading = "Listings")]
    pub show_dialects: bool,
    /// Print a reference page in Markdown
    #[arg(long, group = "listing", conflicts_with = "input", value_name = "PAGE", help_heading = "Listings")]
    pub print_reference: Option<Page>,

    /// Add a file of rules to every pass that takes rules; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub rules: Vec<String>,
    /// Use only rules that change no bit of any result
    #[arg(long, help_heading = "Rules")]
    pub exact_only: bool,
    /// Run both sides of each rule in FILE on random and edge values, instead of reading IR; may be repeated
    #[arg(long, value_name = "FILE", group = "listing", conflicts_with_all = ["input", "rules", "exact_only"], help_heading = "Rules")]
    pub check_rules: Vec<PathBuf>,

    #[command(flatten, next_help_heading = "Watching passes")]
    pub watch: WatchFlags,
    #[command(flatten, next_help_heading = "Checking numbers")]
    pub numerics: NumericsFlags,

    /// The pass flags and pipelines in command-line order, each with the text after its `=`.
    #[arg(skip)]
    pub steps: Vec<(&'static str, String)>,
}

#[derive(Args)]
pub struct WatchFlags {
    /// Print the IR before these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    pub mlir_print_ir_before: Vec<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    pub mlir_print_ir_after: Vec<String>,
    /// Print the IR before every pass
    #[arg(long)]
    pub mlir_print_ir_before_all: bool,
    /// Print the IR after every pass
    #[arg(long)]
    pub mlir_print_ir_after_all: bool,
    /// Print the IR after a pass only if the pass changed it
    #[arg(long)]
    pub mlir_print_ir_after_change: bool,
    /// Print the IR as a failed pass left it
    #[arg(long)]
    pub mlir_print_ir_after_failure: bool,
    /// Report the time that each pass took
    #[arg(long)]
    pub mlir_timing: bool,
    /// Report what each pass counted
    #[arg(long)]
    pub mlir_pass_statistics: bool,
    /// Print the passes that will run, with all their options
    #[arg(long)]
    pub dump_pass_pipeline: bool,
}

#[derive(Args)]
pub struct NumericsFlags {
    /// Interpret the module after every pass, and name the first pass that changes its results
    #[arg(long)]
    pub verify_numerics: bool,
    /// The events, one a row, in place of random ones
    #[arg(long, value_name = "CSV", requires = "verify_numerics", conflicts_with_all = ["events", "seed"])]
    pub data_file: Option<PathBuf>,
    /// How many random events
    #[arg(long, value_name = "N", default_value = "8", requires = "verify_numerics")]
    pub events: std::num::NonZeroU16,
    /// The seed of the random events
    #[arg(long, value_name = "N", default_value_t = 0, requires = "verify_numerics")]
    pub seed: u64,
    /// The change allowed, as a fraction of an output's largest magnitude
    #[arg(long, value_name = "X", default_value = "1e-4", value_parser = not_negative, requires = "verify_numerics")]
    pub tolerance: f64,
}

impl Flags {
    /// The fixed flags, and one for each pass.
    pub fn with_passes(passes: &PassRegistry) -> clap::Command {
        let pipeline =
            Arg::new(PASS_PIPELINE).value_name("PIPELINE").help("Passes as text: 'cse,simplify{exact-only}'");
        let pass_flags = passes.iter().map(|pass| {
            let flag = Arg::new(pass.name).help(pass.summary).long_help(reference::pass_help(pass));
            flag.value_name("OPTIONS").num_args(0..=1).require_equals(true).default_missing_value("")
        });
        let steps = std::iter::once(pipeline).chain(pass_flags).map(|flag| {
            let name = flag.get_id().to_string();
            flag.long(name).action(ArgAction::Append).help_heading("Passes")
        });
        Self::command().args(steps)
    }

    /// Exits with help or a usage error where the command line calls for one.
    pub fn from_command_line(passes: &PassRegistry) -> Self {
        let matches = Self::with_passes(passes).get_matches_from(with_double_dashes(std::env::args_os()));
        let flags = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        Self { steps: steps_in_order(&matches, passes), ..flags }
    }

    pub fn print_options(&self) -> PrintOptions {
        PrintOptions { debug_info: self.mlir_print_debuginfo, elide_above: self.mlir_elide_elementsattrs_if_larger }
    }
}

fn steps_in_order(matches: &ArgMatches, passes: &PassRegistry) -> Vec<(&'static str, String)> {
    let uses = passes.iter().map(|pass| pass.name).chain([PASS_PIPELINE]).flat_map(|name| {
        let texts = matches.get_many::<String>(name).into_iter().flatten();
        matches.indices_of(name).into_iter().flatten().zip(texts).map(move |(at, text)| (at, name, text.clone()))
    });
    uses.sorted().map(|(_, name, text)| (name, text)).collect()
}

/// LLVM's tools take `-cse` for `--cse`.
fn with_double_dashes(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut flags_ended = false;
    arguments.map(move |argument| {
        flags_ended |= argument == "--";
        let word = argument.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
        let name = word.split('=').next().unwrap_or_default();
        let is_long = name.len() > 1 && name.starts_with(char::is_alphabetic) && name.chars().any(|c| c != 'v');
        if is_long && !flags_ended { format!("--{word}").into() } else { argument }
    })
}
