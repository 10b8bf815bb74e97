//! The command line. The pipeline's options become flags, so a new option needs no change here.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use gaia_dialects::onnx::Model;
use gaia_dialects::{Error, Result};
use gaia_passes::{OptionDef, Options, PassDef, PassRegistry};

use super::failure::{During, Failure};
use super::session::{PIPELINE, stage_names};
use super::{compatibility, measured};
use crate::import::ImportFlags;
use crate::project::EventFlags;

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

#[derive(Args)]
pub struct ModelFlags {
    /// The ONNX file
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    #[command(flatten)]
    pub import: ImportFlags,
    /// Have inspect list the tensors that the file gives no shape as dynamic. Compilation needs no stored shapes
    #[arg(long)]
    pub no_shape_inference: bool,
}

impl ModelFlags {
    pub fn open(&self) -> Result<Model, Failure> {
        Model::open(&self.path).during("import")
    }
}

#[derive(Args)]
pub struct CompileFlags {
    #[command(flatten)]
    pub model: ModelFlags,
    /// The project's directory
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Replace the generated files of a project that is already there. Other files stay
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub events: EventFlags,
    /// Leave unsupported and unprofitable nodes, before and after the array's part, to the host as ONNX models
    #[arg(long)]
    pub host_fallback: bool,
    /// Build and run the C++ on this machine, and compare it with the model
    #[arg(long)]
    pub verify: bool,
    #[command(flatten)]
    pub calibration: measured::calibration::CalibrationFlags,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub events: EventFlags,
    /// The stage whose IR is interpreted
    #[arg(long, default_value = "math", value_parser = PossibleValuesParser::new(stage_names()))]
    #[arg(default_value_if("engine", "mlir", MLIR_STAGE))]
    pub stage: String,
    /// What computes the outputs
    #[arg(long, value_enum, default_value_t = Engine::Interpreter)]
    pub engine: Engine,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// GAIA's own interpreter, at any stage
    Interpreter,
    /// MLIR's JIT, at stage 'loop' (needs the cargo feature 'mlir')
    Mlir,
}

/// The stage that has an export to upstream MLIR.
pub const MLIR_STAGE: &str = "loop";

#[derive(Args)]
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

/// The values given for a generated flag, if the command has it.
pub fn values<'m>(matches: &'m ArgMatches, id: &str) -> impl Iterator<Item = &'m str> + use<'m> {
    matches.try_get_many::<String>(id).ok().flatten().into_iter().flatten().map(String::as_str)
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
