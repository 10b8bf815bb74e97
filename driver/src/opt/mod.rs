//! `gaia-opt`: reads IR, runs passes, prints IR.

use std::process::ExitCode;

use gaia_dialects::{Result, error, ir};
use gaia_passes::{Context, PassManager, parse_options};

use crate::Toolchain;

pub fn main(toolchain: &Toolchain) -> ExitCode {
    match run(toolchain) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

fn run(toolchain: &Toolchain) -> Result<()> {
    let (mut manager, mut file) = (PassManager::new(&toolchain.passes), "/dev/stdin".to_owned());
    for argument in std::env::args().skip(1) {
        match argument.strip_prefix("--").map(|flag| flag.split_once('=').unwrap_or((flag, ""))) {
            Some(("pass-pipeline", text)) => manager.add_pipeline(text)?,
            Some((pass, options)) => manager.add(pass, &parse_options(options)?)?,
            None => file = argument,
        }
    }
    let text = std::fs::read_to_string(&file).map_err(|cause| error!("cannot read {file}: {cause}"))?;
    let (mut module, mut context) = (ir::parse(&file, &text)?, Context::new(&toolchain.dialects));
    manager.run(&mut module, &mut context, &mut [])?;
    context.diagnostics.iter().for_each(|diagnostic| eprintln!("{diagnostic}"));
    eprint!("{}", context.report);
    print!("{module}");
    Ok(())
}
