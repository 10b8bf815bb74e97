//! `gaia-translate`: from an ONNX file to IR, and from IR to a project.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgAction, ArgGroup, Parser};
use gaia_dialects::ir::{Diagnostic, verify};
use gaia_dialects::onnx::Model;
use gaia_dialects::{Result, ensure};

use crate::feedback::mark_earlier_simulation;
use crate::import::ImportFlags;
use crate::ir_file::{self, STANDARD, Source, show_diagnostics};
use crate::project::{Destination, Draft, EventFlags, hardware_summary};
use crate::{Toolchain, logging};

/// Translates between GAIA's IR and other formats.
#[derive(Parser)]
#[command(name = "gaia-translate", version, group = ArgGroup::new("translation").required(true))]
pub(crate) struct Flags {
    /// The file to read, or - for standard input
    #[arg(default_value = STANDARD)]
    input: PathBuf,
    /// Read an ONNX model, and write it in the onnx dialect
    #[arg(long, group = "translation", conflicts_with_all = ["force", "data_file", "simulation_events", "columns"])]
    import_onnx: bool,
    /// Read IR at stage aie1, and write its project
    #[arg(long, group = "translation", conflicts_with_all = ["input_shape", "rules"])]
    emit_adf: bool,
    /// The file to write, or the project's directory
    #[arg(short, long, default_value = STANDARD)]
    output: PathBuf,
    /// Show tracing spans on standard error; repeat it for more
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten, next_help_heading = "With --import-onnx")]
    import: ImportFlags,
    #[command(flatten, next_help_heading = "With --emit-adf")]
    events: EventFlags,
    /// Replace the generated files of a project that is already there
    #[arg(long, help_heading = "With --emit-adf")]
    force: bool,
}

/// The whole program, for the dialects of `toolchain`.
pub fn main(toolchain: &Toolchain) -> ExitCode {
    let flags = Flags::parse();
    logging::init(flags.verbose);
    let mut source = None;
    let outcome = match flags.import_onnx {
        true => import_onnx(&flags, toolchain),
        false => Source::read(&flags.input).and_then(|read| emit_adf(&flags, source.insert(read), toolchain)),
    };
    let (diagnostics, status) = outcome.map_or_else(|error| (error.0, 2), |notes| (notes, 0));
    show_diagnostics(&diagnostics, source.as_ref());
    ExitCode::from(status)
}

fn import_onnx(flags: &Flags, toolchain: &Toolchain) -> Result<Vec<Diagnostic>> {
    let model = match flags.input == *STANDARD {
        true => Model::read("<stdin>", io::stdin(), Path::new("."))?,
        false => Model::open(&flags.input)?,
    };
    let same_file =
        flags.input.canonicalize().is_ok_and(|input| flags.output.canonicalize().is_ok_and(|to| to == input));
    ensure!(!same_file, "the output would replace the model, {}", flags.input.display());
    let imported = flags.import.import(&model, &toolchain.dialects)?;
    verify(&imported.module, &toolchain.dialects)?;
    ir_file::write(&flags.output, imported.module.to_string().as_bytes())?;
    Ok(imported.diagnostics)
}

fn emit_adf(flags: &Flags, source: &Source, toolchain: &Toolchain) -> Result<Vec<Diagnostic>> {
    ensure!(flags.output != *STANDARD, "--emit-adf needs a directory: pass -o DIR");
    let inputs = flags.events.data_file.iter().chain([&flags.input]).cloned().collect();
    let destination = Destination { directory: &flags.output, force: flags.force, inputs };
    destination.check()?;
    let mut module = source.parse()?;
    verify(&module, &toolchain.dialects)?;
    gaia_target_aie1::complete(&mut module)?;
    let events = flags.events.evaluate(&module, &module, &toolchain.dialects)?;
    let draft = Draft::new(&module, &toolchain.dialects, &events)?;
    let log = hardware_summary(&draft.manifest) + "Golden outputs: from the interpreter at stage aie1\n";
    let remarks = destination.install(&draft.finish(&log).0, mark_earlier_simulation)?;
    Ok(events.notes.into_iter().chain(remarks).collect())
}
