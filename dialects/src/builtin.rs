//! The `func` dialect: the function that holds a model, at every stage.

use crate::ir::{Dialect, Op, OpDef, Region, check_isolated};
use crate::{Result, attrs, ensure};

pub use crate::ir::{FUNC, RETURN};

/// Function attribute: the name of the model.
pub const MODEL_NAME: &str = "gaia.model";
/// Function attribute: the ONNX name of each argument.
pub const INPUT_NAMES: &str = "gaia.inputs";
/// Function attribute: the ONNX element type of each argument, if one holds doubles, integers or booleans.
pub const INPUT_TYPES: &str = "gaia.input_types";
/// Function attribute, beside that one: for each argument, the [`Limits`](crate::rows::Limits) of its elements.
pub const INPUT_LIMITS: &str = "gaia.input_limits";
/// Function attribute: the ONNX name of each result.
pub const OUTPUT_NAMES: &str = "gaia.outputs";
/// Function attribute: how many events one call handles, if not 1. They are stacked along a new first axis.
pub const EVENTS: &str = "gaia.events";

pub fn function(name: &str, body: Region) -> Op {
    Op::new(FUNC, Vec::new(), attrs! { sym_name = name }, Vec::new()).with_region(body)
}

pub fn events_per_call(function: &Op) -> Result<usize> {
    let events = function.attrs.optional(EVENTS)?.unwrap_or(1);
    let mut ports = function.regions.iter().flat_map(|body| body.args.iter().chain(body.yielded()));
    let stacked = events > 1 && ports.all(|port| port.shape().first() == Some(&events));
    ensure!(events == 1 || stacked, "'{EVENTS}' is {events}, but not every argument and result has that many events");
    Ok(events)
}

pub fn dialect() -> Dialect {
    let function = OpDef::new(FUNC, "A model: its arguments are the inputs, and it returns the outputs.")
        .attr::<String>("sym_name", "The function's name.")
        .open_attrs()
        .regions(&["body"], RETURN)
        .effects()
        .infer(|_, _| Ok(Vec::new()))
        .verify(|op| {
            let body = &op.regions[0];
            let packed = body.args.iter().chain(body.yielded()).any(|port| port.ty().is_packed());
            ensure!(!packed, "arguments and results must be in row-major order, as they are on the wire");
            events_per_call(op).and_then(|_| check_isolated(body))
        });
    let ops = vec![function, OpDef::terminator(RETURN, "Ends a function with its results.")];
    Dialect { name: "func", summary: "Functions, as in upstream MLIR.", ops }
}
