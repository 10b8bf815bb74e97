//! `gaia_ml run`.

use clap::Args;
use clap::builder::PossibleValuesParser;
use gaia_dialects::{Interpreter, error};
use gaia_passes::Options;

use super::failure::{During, Failure};
use super::model_flags::ModelFlags;
use super::print;
use super::session::{Session, stage_names};
use crate::ir_file::show_diagnostics;
use crate::project::{self, EventFlags};
use crate::{Toolchain, mlir, rows};

/// The stage that has an export to upstream MLIR.
const MLIR_STAGE: &str = "loop";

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

pub fn run(flags: &RunFlags, options: Options, toolchain: &Toolchain) -> Result<(), Failure> {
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
