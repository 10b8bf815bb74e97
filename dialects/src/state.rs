//! Tensors that one event leaves for the next. A `state` op gives what the `keep` op of the same `id` was given in the
//! event before, and zeros at first. In a kernel, a state is a buffer that is `kept`.

use std::str::FromStr;

use itertools::Itertools;

use crate::builtin::{INPUT_LIMITS, INPUT_NAMES, INPUT_TYPES, OUTPUT_NAMES};
use crate::categories::INPUT_CATEGORIES;
use crate::ir::{Attr, Elem, Location, Op, OpDef, Tensor, Type, Value, element_count};
use crate::{Error, Result, attrs, bail, ensure, error, nn};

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
            .infer(|types, _| nn::float_shape(&types[0]).map(|_| types[..1].to_vec()))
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
        Ok(match &*op.name {
            nn::STATE | crate::loops::STATE => [Some(Self::State(op.attrs.get("id")?)), None],
            nn::KEEP | crate::loops::KEEP => [None, Some(Self::State(op.attrs.get("id")?))],
            _ => [has_buffers.then_some(Self::Buffers(place)); 2],
        })
    }
}

/// An output that becomes an input of the next event.
#[derive(Clone, Debug)]
pub struct Pair {
    output: String,
    input: String,
}

impl FromStr for Pair {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (output, input) = text.split_once('=').ok_or_else(|| error!("expected OUTPUT=INPUT"))?;
        Ok(Self { output: output.into(), input: input.into() })
    }
}

/// Takes a port out of the lists of a function's attributes, of which the first has the names, and gives its number.
fn unlist(function: &mut Op, lists: &[&'static str], name: &str, kind: &str) -> Result<usize> {
    let names: Vec<String> = function.attrs.optional(lists[0])?.unwrap_or_default();
    let Some(index) = names.iter().position(|own| own == name) else {
        let error = error!("--state: the model has no {kind} '{}' to spare", name.escape_debug());
        return Err(error.help(format!("its {kind}s are {}", names.iter().map(|own| own.escape_debug()).join(", "))));
    };
    ensure!(names.len() > 1, "--state: '{}' is the last {kind}, and an event needs one", name.escape_debug());
    for &list in lists {
        if let Some(Attr::Array(entries)) = function.attrs.raw(list) {
            let others = entries.iter().enumerate().filter(|entry| entry.0 != index).map(|entry| entry.1.clone());
            function.attrs.set(list, others.collect_vec());
        }
    }
    Ok(index)
}

/// Turns some inputs and outputs of an imported model into states.
pub fn connect(function: &mut Op, pairs: &[Pair]) -> Result<()> {
    for (id, pair) in pairs.iter().enumerate() {
        let input =
            unlist(function, &[INPUT_NAMES, INPUT_TYPES, INPUT_LIMITS, INPUT_CATEGORIES], &pair.input, "input")?;
        let output = unlist(function, &[OUTPUT_NAMES], &pair.output, "output")?;
        let [body] = &mut function.regions[..] else { bail!("expected a function") };
        let (old, end) = (body.args.remove(input), body.ops.len() - 1);
        let new: Value = body.ops[end].operands.remove(output);
        let names = [&pair.output, &pair.input].map(|name| name.escape_debug());
        let fits = new.ty().count() == old.ty().count();
        ensure!(fits, "--state: '{}' has shape {:?}, and '{}' {:?}", names[0], new.shape(), names[1], old.shape());
        let (kept, state) = (new.ty().clone(), attrs! { id = id, shape = old.shape() });
        body.ops.insert(
            end,
            Op::new(nn::KEEP, vec![new], attrs! { id = id }, vec![kept]).at(&Location::named(&pair.output)),
        );
        let state = Op { results: vec![old], ..Op::new(nn::STATE, Vec::new(), state, Vec::new()) };
        body.ops.insert(0, state.at(&Location::named(&pair.input)));
    }
    Ok(())
}
