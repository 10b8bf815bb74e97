//! Every call into the MLIR libraries.

use std::cell::RefCell;
use std::rc::Rc;

use gaia_dialects::ir::{Evaluator, Tensor, Type};
use gaia_dialects::{Error, Result, ensure, error};
use melior::diagnostic::DiagnosticSeverity;
use melior::dialect::DialectRegistry;
use melior::ir::Module;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::pass::PassManager;
use melior::{Context, ExecutionEngine, utility};

/// From linalg on tensors to a function that takes a pointer for each input, then one for each output.
const TO_LLVM: &str = "builtin.module(\
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},\
    cse,canonicalize,\
    buffer-results-to-out-params{modify-public-functions},\
    buffer-deallocation-pipeline,\
    convert-bufferization-to-memref,\
    convert-linalg-to-loops,\
    expand-strided-metadata,\
    lower-affine,\
    convert-scf-to-cf,\
    convert-math-to-llvm,\
    convert-math-to-libm,\
    convert-func-to-llvm{use-bare-ptr-memref-call-conv},\
    convert-to-llvm,\
    reconcile-unrealized-casts)";
const OPTIMIZATION_LEVEL: usize = 2;

/// An MLIR context that keeps its errors for us, where MLIR would print them.
struct Mlir {
    context: Context,
    errors: Rc<RefCell<Vec<String>>>,
}

impl Mlir {
    fn new() -> Self {
        let dialects = DialectRegistry::new();
        utility::register_all_dialects(&dialects);
        let (context, errors) = (Context::new_with_registry(&dialects, false), Rc::new(RefCell::new(Vec::new())));
        let sink = errors.clone();
        context.attach_diagnostic_handler(move |diagnostic| {
            if matches!(diagnostic.severity(), DiagnosticSeverity::Error) {
                sink.borrow_mut().push(diagnostic.to_string());
            }
            true
        });
        Self { context, errors }
    }

    fn with_gaia_dialects() -> Self {
        let mlir = Self::new();
        mlir.context.set_allow_unregistered_dialects(true);
        mlir
    }

    fn failure(&self, task: &str) -> Error {
        error!("MLIR cannot {task}: {}", self.errors.take().join("; "))
    }

    /// Parses and verifies text or bytecode. melior's own `Module::parse` takes only text.
    #[expect(unsafe_code)]
    fn parse(&self, source: &[u8]) -> Result<Module<'_>> {
        // The lexer looks for a zero after the end.
        let terminated = [source, &[0]].concat();
        let source = mlir_sys::MlirStringRef { data: terminated.as_ptr().cast(), length: source.len() };
        // SAFETY: `terminated` outlives the call, which copies what it keeps. The module is ours, or null.
        let module = unsafe { Module::from_option_raw(mlir_sys::mlirModuleCreateParse(self.context.to_raw(), source)) };
        module.ok_or_else(|| self.failure("load this module"))
    }
}

fn print(module: &Module, flags: OperationPrintingFlags) -> Result<String> {
    module.as_operation().to_string_with_flags(flags).map_err(|cause| error!("MLIR cannot print this module: {cause}"))
}

pub fn read_bytecode(bytes: &[u8]) -> Result<String> {
    let flags = OperationPrintingFlags::new().enable_debug_info(true, false).print_generic_operation_form();
    print(&Mlir::with_gaia_dialects().parse(bytes)?, flags)
}

pub fn write_bytecode(text: &str) -> Result<Vec<u8>> {
    Ok(Mlir::with_gaia_dialects().parse(text.as_bytes())?.as_operation().write_bytecode())
}

/// Verifies a module of upstream ops, and prints it as `mlir-opt` would.
pub fn verified(text: &str) -> Result<String> {
    print(&Mlir::new().parse(text.as_bytes())?, OperationPrintingFlags::new())
}

/// Compiles function `_mlir_ciface_{entry}`, whose arguments and results must be `f32` tensors of the types given.
#[expect(unsafe_code)]
pub fn compile(text: &str, entry: &'static str, inputs: Vec<Type>, outputs: Vec<Type>) -> Result<Evaluator> {
    let mlir = Mlir::new();
    let mut module = mlir.parse(text.as_bytes())?;
    utility::register_all_passes();
    utility::register_all_llvm_translations(&mlir.context);
    let manager = PassManager::new(&mlir.context);
    utility::parse_pass_pipeline(manager.as_operation_pass_manager(), TO_LLVM).map_err(|cause| error!("{cause}"))?;
    manager.run(&mut module).map_err(|_| mlir.failure("lower this module to LLVM"))?;
    let engine = ExecutionEngine::new(&module, OPTIMIZATION_LEVEL, &[], false, false);
    if !mlir.errors.borrow().is_empty() {
        return Err(mlir.failure("compile this module"));
    }
    Ok(Box::new(move |arguments| {
        ensure!(arguments.iter().map(Tensor::ty).eq(inputs.iter().cloned()), "the inputs have the wrong types");
        // Copies, since a bufferized function may overwrite its arguments.
        let copies = arguments.iter().map(|argument| argument.floats().map(<[f32]>::to_vec));
        let mut buffers =
            copies.chain(outputs.iter().map(|ty| Ok(vec![0.0; ty.count()]))).collect::<Result<Vec<_>>>()?;
        let mut pointers: Vec<*mut f32> = buffers.iter_mut().map(|buffer| buffer.as_mut_ptr()).collect();
        let mut packed: Vec<*mut ()> = pointers.iter_mut().map(|pointer| std::ptr::from_mut(pointer).cast()).collect();
        // SAFETY: each buffer has the size of its type, and the verifier of `loop` keeps every index within its type.
        let called = unsafe { engine.invoke_packed(entry, &mut packed) };
        called.map_err(|cause| error!("MLIR cannot run this module: {cause}"))?;
        let results = outputs.iter().zip(buffers.drain(inputs.len()..));
        results.map(|(ty, values)| Tensor::from_floats(ty.shape(), values)).collect()
    }))
}
