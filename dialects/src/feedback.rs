//! Cycles. A `feedback` op gives what the later `close` op of the same `id` gives, so a value can be read before the
//! ops that make it. Each part of the value must depend on earlier parts alone.

use crate::ir::float_shape;
use crate::ir::{Elem, Op, OpDef, Region, Tensor, Type, element_count};
use crate::{Result, ensure, error};

pub const FEEDBACK: &str = "feedback";
pub const CLOSE: &str = "close";

const ID: &str = "Pairs a `feedback` with its `close`.";

/// Whether an op is the `feedback` or the `close` of a built-in dialect.
pub fn is(op: &Op, mnemonic: &str) -> bool {
    op.mnemonic() == mnemonic && matches!(op.dialect(), "loop" | "kernel" | "aie1")
}

/// The place in a block of each `feedback`, and of its `close`.
pub fn cycles(block: &Region) -> Result<Vec<(usize, usize)>> {
    let (mut open, mut cycles) = (Vec::<usize>::new(), Vec::new());
    for (at, op) in block.ops.iter().enumerate() {
        open.extend(is(op, FEEDBACK).then_some(at));
        if is(op, CLOSE) {
            let pairs = |&start: &usize| {
                let feedback = &block.ops[start];
                feedback.attrs.raw("id") == op.attrs.raw("id") && feedback.results[0].ty() == op.results[0].ty()
            };
            let unpaired = || error!("no earlier feedback has the id and type of this '{}'", op.name).at(&op.location);
            cycles.push((open.remove(open.iter().position(pairs).ok_or_else(unpaired)?), at));
        }
    }
    match open.first().map(|&at| &block.ops[at]) {
        Some(op) => Err(error!("this '{}' is never closed", op.name).at(&op.location)),
        None => Ok(cycles),
    }
}

fn declare(dialect: &str, mnemonic: &str, summary: &str) -> OpDef {
    OpDef::new(format!("{dialect}.{mnemonic}"), summary).attr::<usize>("id", ID).effects()
}

/// The states of a recurrence, whose first axis is time.
pub fn state_ops() -> [OpDef; 2] {
    let feedback =
        declare("loop", FEEDBACK, "The state before each step of a recurrence: what its `loop.close` gives.")
            .attr::<Vec<usize>>("shape", "The steps, then the shape of one state.")
            .infer(|_, attrs| {
                let shape: Vec<usize> = attrs.get("shape")?;
                element_count(&shape).map(|_| vec![Type::tensor(&shape, Elem::F32)])
            })
            .eval(|_, attrs| Ok(vec![Tensor::splat(&attrs.get::<Vec<_>>("shape")?, 0.0)?]));
    let close = declare("loop", CLOSE, "`initial`, then all steps of `states` but the last. It ends a recurrence.")
        .operands(&["initial", "states"])
        .infer(|types, _| {
            let (initial, states) = (float_shape(&types[0])?, float_shape(&types[1])?);
            let fits = matches!((initial, states), ([1, first @ ..], [1..=usize::MAX, later @ ..]) if first == later);
            ensure!(fits, "expected one step and several of the same shape, found {initial:?} and {states:?}");
            Ok(vec![types[1].clone()])
        })
        .eval(|x, _| Ok(vec![Tensor::concat(x, 0)?.sliced(0, 0, x[1].shape()[0])?]));
    [feedback, close]
}

/// A stream from a kernel to earlier ones.
pub fn stream_ops(dialect: &str, stream: Type) -> [OpDef; 2] {
    let result = stream.clone();
    let feedback = declare(dialect, FEEDBACK, "The stream that the `close` of the same id is given by a later kernel.")
        .attr::<usize>("words", "The words that cross it in one call.")
        .infer(move |_, attrs| element_count(&[attrs.get("words")?]).map(|_| vec![result.clone()]))
        .eval(|_, attrs| Ok(vec![Tensor::splat(&[attrs.get("words")?], 0.0)?]));
    let close = declare(dialect, CLOSE, "Sends a kernel's stream back to the readers of a `feedback`.")
        .operands(&["stream"])
        .infer(move |types, _| {
            ensure!(types[0] == stream, "expected {stream}, found {}", types[0]);
            Ok(types.to_vec())
        })
        .eval(|x, _| Ok(x.to_vec()));
    [feedback, close]
}
