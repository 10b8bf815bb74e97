//! Stands in for `native.rs` in a build without MLIR.

use gaia_dialects::ir::{Evaluator, Type};
use gaia_dialects::{Result, error};

fn missing<T>(what: &str) -> Result<T> {
    let help = "install MLIR 22 as docs/mlir.md says, then run: cargo build --release --features mlir";
    Err(error!("{what} needs MLIR, which this build does not include").help(help))
}

pub fn read_bytecode(_bytes: &[u8]) -> Result<String> {
    missing("reading bytecode")
}

pub fn write_bytecode(_text: &str) -> Result<Vec<u8>> {
    missing("writing bytecode")
}

pub fn verified(_text: &str) -> Result<String> {
    missing("exporting to linalg")
}

pub fn compile(_text: &str, _entry: &'static str, _inputs: Vec<Type>, _outputs: Vec<Type>) -> Result<Evaluator> {
    missing("the engine 'mlir'")
}
