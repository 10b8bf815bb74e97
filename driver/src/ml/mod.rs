//! `gaia_ml`: runs ONNX models.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use gaia_dialects::Result;
use gaia_dialects::ir::Interpreter;
use gaia_dialects::onnx::Model;
use gaia_passes::front_end::check_supported;
use gaia_passes::{Context, PassManager};

use crate::import::ImportFlags;
use crate::ir_file::{self, STANDARD, show_diagnostics};
use crate::{Toolchain, rows};

#[derive(Parser)]
#[command(name = "gaia_ml", version)]
enum Command {
    /// Interprets a model on the events of a CSV file
    Run {
        model: PathBuf,
        #[arg(long)]
        data_file: PathBuf,
        #[arg(long, default_value = "math", value_parser = ["raw", "math"])]
        stage: String,
        #[command(flatten)]
        import: ImportFlags,
    },
}

pub fn main(toolchain: &Toolchain) -> ExitCode {
    match run(Command::parse(), toolchain) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            show_diagnostics(&error.0, None);
            ExitCode::from(2)
        }
    }
}

fn run(Command::Run { model, data_file, stage, import }: Command, toolchain: &Toolchain) -> Result<()> {
    let mut module = import.import(&Model::open(&model)?)?.module;
    let mut manager = PassManager::new(&toolchain.passes);
    manager.add_pipeline(if stage == "raw" { "" } else { "convert-onnx-to-nn" })?;
    manager.run(&mut module, &mut Context::new(&toolchain.dialects), &mut [])?;
    check_supported(&module)?;
    let interpreter = Interpreter::new(&module, &toolchain.dialects)?;
    let results = interpreter.run_rows(&rows::read(&data_file, interpreter.row_width())?.rows)?;
    ir_file::write(Path::new(STANDARD), rows::format(&results).as_bytes())
}
