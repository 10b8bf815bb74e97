//! The model's layers, and what became of each.

use std::collections::{BTreeSet, HashMap};

use gaia_dialects::builtin::{INPUT_NAMES, OUTPUT_NAMES};
use gaia_dialects::forest::Forest;
use gaia_dialects::ir::{Module, Op, Value, ValueMap};
use gaia_dialects::qnn;
use itertools::Itertools;

use super::facts::{Facts, list, text};
use super::text::{counted, plain};

/// An input, an output, or the ops in a row that stem from one ONNX node.
#[derive(Clone, Default)]
pub struct Layer {
    pub is_port: bool,
    /// Of the ONNX nodes, or of the tensor.
    pub names: Vec<String>,
    pub operations: Vec<String>,
    pub shape: Vec<usize>,
    /// The elements of its constants, or its thresholds and votes.
    pub weights: usize,
    /// The earlier layers that it reads.
    pub sources: BTreeSet<usize>,
}

/// The layers of a module in the `nn` dialect, in order.
pub fn layers(module: &Module) -> Vec<Layer> {
    let Some((function, body)) = module.functions().find_map(|function| Some((function, function.regions.first()?)))
    else {
        return Vec::new();
    };
    let port = |attribute, kind: &str, index: usize, value: &Value| {
        let name = function.attrs.get::<Vec<&str>>(attribute).ok().and_then(|names| names.get(index).copied());
        let names = vec![name.map_or_else(|| format!("{kind} {index}"), plain)];
        Layer { is_port: true, names, operations: vec![kind.into()], shape: value.shape().into(), ..Layer::default() }
    };
    let mut layers = body.args.iter().enumerate().map(|(at, arg)| port(INPUT_NAMES, "input", at, arg)).collect_vec();
    let mut makers: ValueMap<usize> = body.args.iter().cloned().zip(0..).collect();
    for op in body.body().iter().filter(|op| op.constant().is_none()) {
        // A change of number format is no layer.
        if [qnn::QUANTIZE, qnn::DEQUANTIZE].contains(&&*op.name)
            && let Some(&maker) = makers.get(&op.operands[0])
        {
            makers.extend(op.results.iter().map(|result| (result.clone(), maker)));
            continue;
        }
        let names = op.location.names.iter().map(|name| plain(name)).collect_vec();
        if layers.last().is_none_or(|last| last.is_port || last.names.first() != names.first()) {
            layers.push(Layer::default());
        }
        let index = layers.len() - 1;
        let layer = &mut layers[index];
        layer.names = layer.names.drain(..).chain(names).unique().collect();
        let forest = (op.mnemonic() == "forest").then(|| Forest::from_attrs(&op.attrs).ok()).flatten();
        layer.operations.push(forest.as_ref().map_or_else(
            || operation(op),
            |forest| format!("{} of depth {}", counted(forest.trees().len(), "tree"), forest.depth()),
        ));
        layer.weights +=
            forest.iter().flat_map(Forest::trees).map(|tree| tree.branches().len() + tree.votes().len()).sum::<usize>();
        layer.shape = op.results.first().map_or(&[][..], Value::shape).into();
        // The multipliers that follow an integer layer's bias were not trained.
        let is_scaled = [qnn::DENSE, qnn::CONV].contains(&&*op.name);
        for operand in op.operands.iter().take(if is_scaled { 3 } else { usize::MAX }) {
            match makers.get(operand) {
                Some(&maker) => layer.sources.extend((maker != index).then_some(maker)),
                None => layer.weights += operand.ty().count(),
            }
        }
        makers.extend(op.results.iter().map(|result| (result.clone(), index)));
    }
    layers.extend(body.yielded().iter().enumerate().map(|(at, value)| Layer {
        sources: makers.get(value).copied().into_iter().collect(),
        ..port(OUTPUT_NAMES, "output", at, value)
    }));
    layers
}

fn operation(op: &Op) -> String {
    let detail = |name| op.attrs.get::<&str>(name).ok().filter(|&detail| detail != "none");
    [detail("kind"), Some(op.mnemonic()), detail("activation")].into_iter().flatten().map(plain).join(" ")
}

/// For IR that no longer holds the layers: those that its kernels name, without shapes or edges.
pub fn from_kernels(facts: &Facts) -> Vec<Layer> {
    let scheduled = list(&facts.manifest["schedule"]["analysis"]["operations"]).iter().map(|entry| Layer {
        names: list(&entry["source_nodes"]).iter().map(text).collect(),
        operations: vec![text(&entry["op_kind"])],
        ..Layer::default()
    });
    let named = facts.kernels.iter().flat_map(|kernel| &kernel.nodes);
    let mut seen = BTreeSet::new();
    let layers = scheduled.chain(named.map(|name| Layer { names: vec![name.clone()], ..Layer::default() }));
    let is_new = |layer: &Layer| {
        let is_new = layer.names.first().is_some_and(|name| !seen.contains(name));
        seen.extend(layer.names.iter().cloned());
        is_new
    };
    layers.filter(is_new).collect()
}

/// Which layers run on which kernels. They are matched by the names of their ONNX nodes.
pub struct Mapping<'m> {
    pub layers: &'m [Layer],
    /// For each layer.
    pub kernels: Vec<Vec<usize>>,
    pub scheduled: Vec<Vec<&'m serde_json::Value>>,
    pub colours: Vec<Option<usize>>,
    /// For each kernel, its layers, the most costly first.
    pub layers_of: Vec<Vec<usize>>,
}

impl<'m> Mapping<'m> {
    pub fn new(layers: &'m [Layer], facts: &Facts<'m>) -> Self {
        let inner = || layers.iter().enumerate().filter(|(_, layer)| !layer.is_port);
        let by_name: HashMap<&String, Vec<usize>> =
            inner().filter_map(|(index, layer)| Some((layer.names.first()?, index))).into_group_map();
        let named = |name: &String| by_name.get(name).map_or(&[][..], Vec::as_slice);
        let mut scheduled = vec![Vec::new(); layers.len()];
        for entry in list(&facts.manifest["schedule"]["analysis"]["operations"]) {
            let candidates =
                list(&entry["source_nodes"]).iter().map(|name| named(&text(name))).find(|found| !found.is_empty());
            let candidates = candidates.unwrap_or_default();
            if let Some(&layer) = candidates.iter().find(|&&layer| scheduled[layer].is_empty()).or(candidates.last()) {
                scheduled[layer].push(entry);
            }
        }
        let (mut kernels, mut layers_of) = (vec![Vec::new(); layers.len()], Vec::new());
        for (index, kernel) in facts.kernels.iter().enumerate() {
            let own = kernel.nodes.iter().flat_map(named).copied().unique().collect_vec();
            own.iter().for_each(|&layer| kernels[layer].push(index));
            layers_of.push(own);
        }
        let mut next = 0..;
        let colours = kernels.iter().map(|kernels| if kernels.is_empty() { None } else { next.next() }).collect();
        let mut mapping = Self { layers, kernels, scheduled, colours, layers_of: Vec::new() };
        let share = |layer: usize| mapping.multiply_adds(layer) / mapping.kernels[layer].len().max(1);
        layers_of.iter_mut().for_each(|own| own.sort_by_key(|&layer| std::cmp::Reverse(share(layer))));
        mapping.layers_of = layers_of;
        mapping
    }

    pub fn multiply_adds(&self, layer: usize) -> usize {
        self.scheduled[layer].iter().map(|entry| super::facts::whole(&entry["shape_analysis"]["macs"])).sum()
    }

    /// That of its most costly layer.
    pub fn kernel_colour(&self, kernel: usize) -> Option<usize> {
        self.colours[*self.layers_of.get(kernel)?.first()?]
    }

    /// The names of a kernel's layers, in the model's order.
    pub fn layer_names(&self, kernel: usize) -> String {
        const MOST: usize = 6;
        let own = &self.layers_of[kernel];
        let names = own.iter().sorted().take(MOST).filter_map(|&layer| self.layers[layer].names.first()).join(", ");
        if own.len() > MOST { format!("{names} and {} more", own.len() - MOST) } else { names }
    }
}
