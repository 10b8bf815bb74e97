//! The bridge to real MLIR. Without the cargo feature `mlir`, each entry point says how to get it.

pub mod linalg;
#[cfg_attr(not(feature = "mlir"), path = "missing.rs")]
mod native;

use gaia_dialects::Interpreter;
use gaia_dialects::ir::{Elem, Module, Op, PrintOptions, Type, types_of};
use gaia_dialects::{Result, ensure};

pub use native::read_bytecode;

/// What the JIT calls the model, whose own name might be that of a C library function. MLIR looks it up with a prefix.
const ENTRY: &str = "gaia_model";

pub fn is_bytecode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ML\xEFR")
}

/// The module as MLIR bytecode, which always keeps locations.
pub fn write_bytecode(module: &Module) -> Result<Vec<u8>> {
    native::write_bytecode(&module.print(PrintOptions { debug_info: true, elide_above: None }).to_string())
}

/// The functions of a verified `loop` module in upstream dialects, verified and printed by MLIR.
pub fn export_linalg(module: &Module) -> Result<String> {
    let text = |function: &Op| linalg::function_text(function, function.attrs.get("sym_name")?);
    native::verified(&module.functions().map(text).collect::<Result<String>>()?)
}

/// The model of a verified `loop` module, compiled to native code by MLIR.
pub fn jit(module: &Module) -> Result<Interpreter> {
    let model = module.model()?;
    let text = linalg::function_text(model, &format!("_mlir_ciface_{ENTRY}"))?;
    let (inputs, outputs) = (types_of(&model.regions[0].args), types_of(model.regions[0].yielded()));
    let all_floats = inputs.iter().chain(&outputs).all(|ty| matches!(ty, Type::Tensor(_, Elem::F32)));
    ensure!(all_floats, "the engine 'mlir' needs inputs and outputs that are tensors of f32");
    Interpreter::compiled(model, native::compile(&text, ENTRY, inputs, outputs)?)
}
