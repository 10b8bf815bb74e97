//! A module's ops as JSON.

use std::collections::BTreeMap;

use gaia_dialects::ir::{self, Attr, Module, Op, Region, ValueMap};
use itertools::Itertools;
use serde_json::{Map, Value, json};

fn bodies(module: &Module) -> impl Iterator<Item = &Region> {
    module.functions().flat_map(|function| &function.regions)
}

/// The model's own ops, less its constants.
pub fn operations(module: &Module) -> impl Iterator<Item = &Op> {
    bodies(module).flat_map(Region::body).filter(|op| op.constant().is_none())
}

pub fn operation_counts(module: &Module) -> BTreeMap<&str, usize> {
    operations(module).map(|op| op.name.as_ref()).counts().into_iter().collect()
}

/// The operations, and the tensors that join them. What is nested in an operation is left to the IR.
pub fn graph(module: &Module) -> Value {
    let (mut names, mut tensors) = (ValueMap::default(), Vec::new());
    for body in bodies(module) {
        let args = body.args.iter().enumerate().map(|(index, arg)| (format!("arg{index}"), arg, false));
        let results = body.ops.iter().flat_map(|op| op.results.iter().map(|result| (result, op.constant().is_some())));
        let results = results.enumerate().map(|(index, (result, constant))| (format!("v{index}"), result, constant));
        for (name, value, constant) in args.chain(results) {
            let dtype = value.ty().elem().name();
            tensors.push(json!({ "name": name, "shape": value.shape(), "dtype": dtype, "constant": constant }));
            names.insert(value.clone(), name);
        }
    }
    let named = |values: &[ir::Value]| values.iter().map(|value| names.get(value)).collect_vec();
    let operation = |(index, op): (usize, &Op)| {
        json!({
            "id": format!("{}_{index}", op.mnemonic()),
            "kind": op.name,
            "inputs": named(&op.operands),
            "outputs": named(&op.results),
            "attributes": op.attrs.iter().map(|(name, attr)| (name.to_owned(), attribute(attr))).collect::<Map<_, _>>(),
            "source_operations": op.location.names.iter().map(AsRef::as_ref).collect::<Vec<&str>>(),
        })
    };
    json!({
        "inputs": bodies(module).flat_map(|body| named(&body.args)).collect_vec(),
        "outputs": bodies(module).flat_map(|body| named(body.yielded())).collect_vec(),
        "operation_count": operations(module).count(),
        "operation_counts": operation_counts(module),
        "operations": operations(module).enumerate().map(operation).collect_vec(),
        "buffers": tensors,
    })
}

/// A tensor is shown by its type alone.
pub fn attribute(attr: &Attr) -> Value {
    match attr {
        Attr::Unit => true.into(),
        Attr::Bool(value) => (*value).into(),
        Attr::Int(value) => (*value).into(),
        // By way of text, so that 0.1 is not shown with the digits of a double. JSON has no infinity.
        Attr::Float(bits) => format!("{:?}", bits.value()).parse().unwrap_or_else(|_| bits.value().to_string().into()),
        Attr::Str(text) => text.as_ref().into(),
        Attr::Array(items) => items.iter().map(attribute).collect(),
        Attr::Dict(attrs) => attrs.iter().map(|(name, attr)| (name, attribute(attr))).collect(),
        Attr::Dense(tensor) => tensor.ty().to_string().into(),
        Attr::Map(_) | Attr::Type(_) => attr.to_string().into(),
    }
}
