//! `gaia-opt`, with an op, a rule and passes of an outside project.

mod clip;
mod dialect;
mod expand;
mod slices;

use std::process::ExitCode;

use gaia_driver::Toolchain;

fn main() -> ExitCode {
    let mut toolchain = Toolchain::default();
    toolchain.dialects.add(dialect::dialect());
    toolchain.passes.extend([expand::pass(), slices::pass(), clip::pass()]);
    gaia_driver::opt::main(&toolchain)
}
