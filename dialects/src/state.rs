//! Tensors that one event leaves for the next. A `state` op gives what the `keep` op of the same `id` was given in the
//! event before, and zeros at first. In a kernel, a state is a buffer that is `kept`.

use crate::Result;
use crate::ir::float_shape;
use crate::ir::{Elem, Op, OpDef, Tensor, Type, element_count};

/// The attribute of a buffer that starts as zeros and keeps its words from call to call.
pub const KEPT: &str = "kept";

const ID: &str = "Pairs a `state` with its `keep`.";

pub(crate) fn ops(dialect: &str) -> [OpDef; 2] {
    let declare =
        |name: &str, summary: &str| OpDef::new(format!("{dialect}.{name}"), summary).attr::<usize>("id", ID).effects();
    let state = declare("state", "What its `keep` was given in the event before. It starts as zeros.")
        .attr::<Vec<usize>>("shape", "Its shape.")
        .infer(|_, attrs| {
            let shape: Vec<usize> = attrs.get("shape")?;
            element_count(&shape).map(|_| vec![Type::tensor(&shape, Elem::F32)])
        })
        .prepare(|op, _| {
            let zeros = Tensor::splat(op.result()?.shape(), 0.0)?;
            Ok(Box::new(move |kept| Ok(vec![kept.first().unwrap_or(&zeros).reshaped(zeros.shape())?])))
        });
    let keep =
        declare("keep", "x, which its `state` gives in the next event. Once scheduled, it also names the old value.")
            .operands(&["x"])
            .variadic("old")
            .infer(|types, _| float_shape(&types[0]).map(|_| types[..1].to_vec()))
            .prepare(|_, _| Ok(Box::new(|x| Ok(vec![x[0].clone(); 2]))));
    [state, keep]
}

pub fn is_kept(buffer: &Op) -> bool {
    buffer.attrs.get(KEPT).is_ok_and(|is_kept: bool| is_kept)
}

/// What an interpreter carries from one call to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Carried {
    State(usize),
    /// The kept buffers of the kernel at this place in its function.
    Buffers(usize),
}

impl Carried {
    /// What an op's evaluator takes after its operands, once there is any, and what it gives after its results.
    pub fn of(op: &Op, place: usize) -> Result<[Option<Self>; 2]> {
        let has_buffers = op.regions.iter().flat_map(|body| &body.ops).any(is_kept);
        Ok(match (op.dialect(), op.mnemonic()) {
            ("nn" | "loop", "state") => [Some(Self::State(op.attrs.get("id")?)), None],
            ("nn" | "loop", "keep") => [None, Some(Self::State(op.attrs.get("id")?))],
            _ => [has_buffers.then_some(Self::Buffers(place)); 2],
        })
    }
}
