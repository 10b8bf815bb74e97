//! The conversions that remain, and what each lies between.

use gaia_dialects::builtin::{INPUT_NAMES, OUTPUT_NAMES};
use gaia_dialects::ir::{Attrs, Op, Value, ValueMap};
use gaia_dialects::{Result, attrs, nn};

use super::is_elementwise;
use schemars::JsonSchema;
use serde::Serialize;

/// Module attribute: a list of [`Conversion::attrs`].
pub const CONVERSIONS: &str = "gaia.layout_conversions";

/// A pack or unpack that moves elements at run time.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Conversion {
    /// `input`, `output` or `between_layers`.
    pub place: String,
    /// The layer or model input that the tensor comes from.
    pub after: String,
    /// The layer or model output that it goes to.
    pub before: String,
    /// Its logical shape.
    pub shape: Vec<usize>,
    /// Its axes in memory before, outermost first.
    pub from_order: Vec<usize>,
    /// The same after.
    pub to_order: Vec<usize>,
}

impl Conversion {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        Ok(Self {
            place: attrs.get("place")?,
            after: attrs.get("after")?,
            before: attrs.get("before")?,
            shape: attrs.get("shape")?,
            from_order: attrs.get("from_order")?,
            to_order: attrs.get("to_order")?,
        })
    }

    pub fn attrs(&self) -> Attrs {
        attrs! {
            place = &self.place[..], after = &self.after[..], before = &self.before[..],
            shape = &self.shape[..], from_order = &self.from_order[..], to_order = &self.to_order[..],
        }
    }
}

/// The nearest layer on one side of a tensor, or else the port there.
#[derive(Clone)]
struct End {
    is_layer: bool,
    name: String,
}

/// Any op but those that move elements or compute each from its like.
fn layer(op: &Op) -> Option<End> {
    let moves = ["pack", "unpack", "border", "reinterpret", "reshape", "broadcast", "slice", "concat", "pad"];
    let passes_on = is_elementwise(op) || (op.dialect() == "nn" && moves.contains(&op.mnemonic()));
    let name = op.location.names.first().map_or(op.name.to_string(), ToString::to_string);
    (!passes_on && op.constant().is_none()).then_some(End { is_layer: true, name })
}

fn ports(function: &Op, attribute: &str, values: &[Value]) -> Result<ValueMap<End>> {
    let names: Vec<String> = function.attrs.optional(attribute)?.unwrap_or_default();
    let name = |index: usize| names.get(index).cloned().unwrap_or(index.to_string());
    Ok(values
        .iter()
        .enumerate()
        .map(|(index, value)| (value.clone(), End { is_layer: false, name: name(index) }))
        .collect())
}

/// Carries ends across an op, from the values on one side to those on the other. A layer outranks a port.
fn carry(ends: &mut ValueMap<End>, op: &Op, from: &[Value], to: &[Value]) {
    let nearest = || from.iter().filter_map(|value| ends.get(value)).min_by_key(|end| !end.is_layer).cloned();
    let Some(end) = layer(op).or_else(nearest) else { return };
    for value in to {
        if end.is_layer || !ends.contains_key(value) {
            ends.insert(value.clone(), end.clone());
        }
    }
}

pub(super) fn conversions(function: &Op) -> Result<Vec<Conversion>> {
    let mut found = Vec::new();
    for body in function.regions.iter().filter(|body| nn::has_packed(body)) {
        let mut sources = ports(function, INPUT_NAMES, &body.args)?;
        let mut sinks = ports(function, OUTPUT_NAMES, body.yielded())?;
        body.body().iter().for_each(|op| carry(&mut sources, op, &op.operands, &op.results));
        body.body().iter().rev().for_each(|op| carry(&mut sinks, op, &op.results, &op.operands));
        for op in body.body().iter().filter(|op| matches!(&*op.name, nn::PACK | nn::UNPACK)) {
            let (x, y) = (&op.operands[0], op.result()?);
            // Without a source it is computed from constants, when compiling.
            let (Some(source), Some(sink)) = (sources.get(x), sinks.get(y)) else { continue };
            let place = match (source.is_layer, sink.is_layer) {
                (false, _) => "input",
                (true, false) => "output",
                (true, true) => "between_layers",
            };
            found.push(Conversion {
                place: place.to_owned(),
                after: source.name.clone(),
                before: sink.name.clone(),
                shape: x.shape().to_vec(),
                from_order: x.ty().layout().order,
                to_order: y.ty().layout().order,
            });
        }
    }
    Ok(found)
}
