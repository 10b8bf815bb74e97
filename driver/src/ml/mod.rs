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
mod job;
mod measured;
mod model_flags;
mod run;
mod session;
mod show;
mod simulate;
mod verify;
mod weights;

use std::path::Path;
use std::process::ExitCode;

use self::failure::{During, Failure};
use self::flags::{Command, Invocation};
use crate::ir_file::{self, STANDARD};
use crate::{Toolchain, logging};

/// The whole program, for the dialects and passes of `toolchain`.
pub fn main(toolchain: &Toolchain) -> ExitCode {
    let json = std::env::args_os().any(|argument| argument == "--json");
    execute(toolchain, json).unwrap_or_else(|mut failure| {
        if std::env::args_os().all(|argument| argument != session::HOST_FALLBACK) {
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
        Command::Run(flags) => run::run(&flags, options, toolchain),
        Command::Inspect(flags) => inspect::inspect(&flags, options, toolchain),
        Command::Explore(flags) => explore::explore(&flags, options, toolchain),
        Command::Profile(flags) => print(&measured::profile::profile(&flags).during("profile")?),
        Command::Verify(flags) => return conclude(measured::verify::verify(&flags).during("verify")?),
        Command::Measure(flags) => return conclude(measured::measure::measure(&flags, &options, toolchain)?),
        Command::Show(flags) => print(&show::show(&flags, &toolchain.passes).during("options")?),
        Command::Completions(flags) => print(
            &flags::command(&toolchain.passes)
                .and_then(|own| completions::script(&flags, &own, &toolchain.passes))
                .during("options")?,
        ),
        Command::Version => print(concat!(env!("CARGO_PKG_VERSION"), "\n")),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn conclude((text, outcome): (String, measured::verify::Outcome)) -> Result<ExitCode, Failure> {
    print(&text).map(|()| outcome.status())
}

fn print(text: &str) -> Result<(), Failure> {
    ir_file::write(Path::new(STANDARD), text.as_bytes()).during("output")
}
