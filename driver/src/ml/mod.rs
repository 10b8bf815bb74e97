//! `gaia_ml`: compiles, runs and inspects ONNX models, with gaia-ml's commands.

mod combine;
mod compatibility;
mod compile;
mod completions;
mod explore;
mod failure;
mod fallback;
mod flags;
mod inspect;
mod measured;
mod precisions;
mod session;
mod show;
mod simulate;
mod verify;
mod weights;

use std::path::Path;
use std::process::ExitCode;

use gaia_dialects::error;
use gaia_dialects::ir::Interpreter;
use gaia_passes::Options;

use self::failure::{During, Failure};
use self::flags::{Command, Engine, Invocation, MLIR_STAGE, RunFlags};
use self::session::Session;
use crate::ir_file::{self, STANDARD, show_diagnostics};
use crate::{Toolchain, logging, mlir, project, rows};

/// The whole program, for the dialects and passes of `toolchain`.
pub fn main(toolchain: &Toolchain) -> ExitCode {
    let json = std::env::args_os().any(|argument| argument == "--json");
    execute(toolchain, json).unwrap_or_else(|mut failure| {
        if std::env::args_os().all(|argument| argument != fallback::FLAG) {
            fallback::offer(&mut failure);
        }
        failure.show(json);
        ExitCode::from(2)
    })
}

fn execute(toolchain: &Toolchain, json: bool) -> Result<ExitCode, Failure> {
    let Invocation { command, verbose, options } = Invocation::parse(&toolchain.passes, json).during("options")?;
    logging::init(verbose);
    match command {
        Command::Compile(flags) => return compile::compile(&flags, options, toolchain),
        Command::Simulate(flags) => return simulate::simulate(&flags),
        Command::Combine(flags) => print(&combine::combine(&flags).during("combine")?),
        Command::Weights(flags) => print(&weights::weights(&flags, toolchain)?),
        Command::Run(flags) => run(&flags, options, toolchain),
        Command::Inspect(flags) => inspect::inspect(&flags, options, toolchain),
        Command::Explore(flags) => explore::explore(&flags, options, toolchain),
        Command::Profile(flags) => print(&measured::profile::profile(&flags).during("profile")?),
        Command::Verify(flags) => return conclude(measured::verify::verify(&flags).during("verify")?),
        Command::Measure(flags) => return conclude(measured::measure::measure(&flags, &options, toolchain)?),
        Command::Show(flags) => print(&show::show(&flags, &toolchain.passes).during("options")?),
        Command::Completions(flags) => print(&completions::script(&flags, &toolchain.passes).during("options")?),
        Command::Version => print(concat!(env!("CARGO_PKG_VERSION"), "\n")),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn run(flags: &RunFlags, options: Options, toolchain: &Toolchain) -> Result<(), Failure> {
    if flags.engine == Engine::Mlir && flags.stage != MLIR_STAGE {
        let refusal = error!("--engine mlir runs stage '{MLIR_STAGE}', not '{}'", flags.stage);
        return Err(refusal.help("leave out --stage")).during("options");
    }
    let mut session = Session::start(&flags.model.open()?, &flags.model.import, options, toolchain)?;
    session.offer(&flags.events)?;
    session.advance_to(&flags.stage)?;
    gaia_passes::front_end::check_supported(&session.module).during(&flags.stage)?;
    let model = match flags.engine {
        Engine::Interpreter => Interpreter::new(&session.module, &toolchain.dialects),
        Engine::Mlir => mlir::jit(&session.module),
    };
    let model = model.during(&flags.stage)?;
    let inputs = session.module.model().and_then(|model| flags.events.read_for(model)).during("data")?;
    show_diagnostics(&[session.context.diagnostics, inputs.notes].concat(), None);
    project::interpret(&inputs.rows, &model).try_for_each(|outputs| print(&rows::format(&outputs.during("data")?)))
}

fn conclude((text, outcome): (String, measured::verify::Outcome)) -> Result<ExitCode, Failure> {
    print(&text).map(|()| outcome.status())
}

fn print(text: &str) -> Result<(), Failure> {
    ir_file::write(Path::new(STANDARD), text.as_bytes()).during("output")
}
