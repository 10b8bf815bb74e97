//! `gaia-translate`: from an ONNX file to IR.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgAction, Parser};
use gaia_dialects::Result;
use gaia_dialects::ir::verify;
use gaia_dialects::onnx::Model;

use crate::import::ImportFlags;
use crate::ir_file::{self, STANDARD, show_diagnostics};
use crate::{Toolchain, logging};

/// Translates between GAIA's IR and other formats.
#[derive(Parser)]
#[command(name = "gaia-translate", version)]
struct Flags {
    /// The file to read, or - for standard input
    #[arg(default_value = STANDARD)]
    input: PathBuf,
    /// Read an ONNX model and write it in the onnx dialect
    #[arg(long, required = true)]
    import_onnx: bool,
    /// The file to write
    #[arg(short, long, default_value = STANDARD)]
    output: PathBuf,
    #[command(flatten)]
    import: ImportFlags,
    /// Show tracing spans on standard error; repeat it for more
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

pub fn main(toolchain: &Toolchain) -> ExitCode {
    let flags = Flags::parse();
    logging::init(flags.verbose);
    match import_onnx(&flags, toolchain) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            show_diagnostics(&error.0, None);
            ExitCode::from(2)
        }
    }
}

fn import_onnx(flags: &Flags, toolchain: &Toolchain) -> Result<()> {
    let model = match flags.input == *STANDARD {
        true => Model::read("<stdin>", io::stdin(), Path::new("."))?,
        false => Model::open(&flags.input)?,
    };
    let imported = flags.import.import(&model)?;
    verify(&imported.module, &toolchain.dialects)?;
    show_diagnostics(&imported.diagnostics, None);
    ir_file::write(&flags.output, imported.module.to_string().as_bytes())
}
