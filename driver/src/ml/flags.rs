//! The command line. The pipeline's options become flags, so a new option needs no change here.

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use gaia_dialects::{Error, Result};
use gaia_passes::{OptionDef, Options, PassDef, PassRegistry};

use super::compatibility::{self, values};
use super::compile::CompileFlags;
use super::inspect::InspectFlags;
use super::measured;
use super::run::RunFlags;
use super::session::PIPELINE;

/// Compiles ONNX models for the AMD AI Engine.
#[derive(Parser)]
#[command(name = "gaia_ml", version, infer_long_args = true, args_override_self = true)]
struct Flags {
    #[command(subcommand)]
    command: Command,
    /// Show tracing spans on standard error; repeat it for more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the AI Engine project of a model
    Compile(CompileFlags),
    /// Join several projects into one graph, with the models side by side on the device
    Combine(super::combine::CombineFlags),
    /// Pack a retrained model for a project that was compiled with --reloadable
    Weights(super::weights::WeightsFlags),
    /// Interpret a model, and print a row of outputs for each event
    #[command(mut_arg("data_file", |arg| arg.required(true).help("A CSV or .npy file of input events, one a row")))]
    #[command(mut_arg("simulation_events", |arg| arg.help("Use the first N events only")))]
    Run(RunFlags),
    /// Run a project's C++ on this machine, and compare it with the golden outputs
    Simulate(super::simulate::SimulateFlags),
    /// Show a model at a stage of its compilation
    Inspect(InspectFlags),
    /// Compare the latency and error of a model at several tile budgets and precisions
    Explore(super::explore::ExploreFlags),
    /// Check the values of a project's Vitis simulation, and record its times
    Profile(measured::profile::ProfileFlags),
    /// Hold a project's Vitis simulation against its golden values and hard limits
    Verify(measured::verify::VerifyFlags),
    /// Build and simulate models with Vitis, and compare values and times with GAIA's
    Measure(measured::measure::MeasureFlags),
    /// List the optimizers or the targets
    Show(super::show::ShowFlags),
    /// Print the script with which a shell completes the commands and flags of GAIA's programs
    Completions(super::completions::CompletionFlags),
    /// Print the version number
    Version,
}

pub struct Invocation {
    pub command: Command,
    pub verbose: u8,
    /// For the pipeline.
    pub options: Options,
}

impl Invocation {
    /// Help and usage errors end the process, unless the error is wanted as JSON.
    pub fn parse(passes: &PassRegistry, json: bool) -> Result<Self> {
        let pipeline = passes.get(PIPELINE)?;
        let command = command(passes)?;
        let parsed = command.try_get_matches().and_then(|matches| Ok((Flags::from_arg_matches(&matches)?, matches)));
        let (Flags { command, verbose }, matches) = match parsed {
            Ok(parsed) => parsed,
            Err(usage) if json && usage.use_stderr() => {
                let text = usage.to_string();
                let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
                return Err(Error::new(cause).help("--help lists the flags"));
            }
            Err(usage) => usage.exit(),
        };
        let mut options = Options::default();
        if let Some((_, matches)) = matches.subcommand() {
            compatibility::check(matches, pipeline)?;
            for option in &pipeline.options {
                values(matches, &flag_id(option.name)).for_each(|value| options.push(option.name, value));
            }
        }
        Ok(Self { command, verbose, options })
    }
}

/// The whole command line, with the pipeline's options.
pub fn command(passes: &PassRegistry) -> Result<clap::Command> {
    let pipeline = passes.get(PIPELINE)?;
    Ok(Flags::command().mut_subcommands(|command| match command.get_name() {
        "version" | "weights" | "combine" | "completions" | "profile" | "verify" | "show" | "simulate" => command,
        _ => with_shared_flags(command, pipeline),
    }))
}

/// Keeps a generated flag's identifier apart from those of the declared ones.
fn flag_id(option: &str) -> String {
    format!("option:{option}")
}

fn with_shared_flags(command: clap::Command, pipeline: &PassDef) -> clap::Command {
    let is_new = |option: &&OptionDef| command.get_arguments().all(|arg| arg.get_long() != Some(option.name));
    let generated: Vec<_> = pipeline.options.iter().filter(is_new).map(flag).collect();
    command.args(generated).args(compatibility::flags(pipeline))
}

fn flag(option: &OptionDef) -> Arg {
    let summary = option.summary.trim_end_matches('.');
    let arg =
        Arg::new(flag_id(option.name)).long(option.name).action(ArgAction::Append).help_heading("Compiler options");
    let arg = match option.default {
        "" | "false" => arg.help(summary),
        default => arg.help(format!("{summary} [default: {default}]")),
    };
    match option.default {
        "true" | "false" => arg.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true"),
        // A range such as -3:3 is no number.
        _ => arg.value_name("VALUE").allow_negative_numbers(true).allow_hyphen_values(option.name.ends_with("-range")),
    }
}
