//! Writes some of a model's nodes as an ONNX file. They are copied as bytes, since GAIA decodes only what it supports.

use indexmap::IndexSet;
use itertools::Itertools;
use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::FxHashSet;

use super::flow::Flow;
use super::{Part, Place, Port};
use crate::ir::{Code, Data, Tensor};
use crate::onnx::data_type::DataType;
use crate::onnx::inference::{FLOAT, INT64, STRING};
use crate::onnx::{proto, tensors};
use crate::{Result, error};

/// From this version on, an initializer need not be listed as an input.
const OLDEST_IR_VERSION: i64 = 4;
const INT_ATTRIBUTE: i32 = 2;

/// The part that holds the nodes at `place`, unless nothing is wanted of it.
pub fn part<'m>(flow: &Flow<'m>, places: &[Place], place: Place) -> Result<Option<Part>> {
    let (graph, varying) = (&flow.model.graph, flow.varying());
    let reads = |at: usize| flow.nodes[at].inputs.iter().copied();
    let origin = |name: &str| flow.producers.get(name).map(|&at| places[at]).filter(|_| varying.contains(name));
    let final_outputs = graph.outputs.iter().map(proto::ValueInfo::name);
    let handed_on = flow.computing().filter(|&at| places[at] != place).flat_map(reads).collect_vec();
    // The array gives a label's index for its text, and plain scores for ZipMap's dictionaries.
    let is_number = |name: &str| flow.tensor(name).data_type.is_some_and(|code| DataType::from_code(code).is_ok());
    let is_lost = |name: &&&str| place == Place::Array && origin(name) == Some(place) && !is_number(name);
    if let Some(name) = handed_on.iter().find(is_lost) {
        let message = error!("the host reads its output '{}', which is not known to hold numbers", name.escape_debug());
        let help = "declare that tensor's type, or put this node on the host with --layer-config";
        return Err(message.help(help).code(Code::ScheduleIllegal).at(&flow.location(flow.producers[name])));
    }
    // The host's last part also gives the outputs that are constant.
    let is_own = |name: &&str| origin(name) == Some(place) || (place == Place::After && !varying.contains(name));
    let outputs: IndexSet<_> =
        final_outputs.filter(is_own).chain(handed_on.into_iter().filter(|name| origin(name) == Some(place))).collect();
    if outputs.is_empty() {
        return Ok(None);
    }

    let own = flow.computing().filter(|&at| places[at] == place).collect_vec();
    let mut needed: FxHashSet<_> = own.iter().copied().flat_map(reads).chain(outputs.iter().copied()).collect();
    // A constant such as a tensor's shape is written as its value, since that tensor may be in another part.
    let is_copied = |at: usize| places[at] == Place::Constant && !reads(at).any(|name| varying.contains(name));
    let copied = flow.ancestry(needed.iter().copied(), is_copied);
    needed.extend(flow.order.iter().copied().filter(|&at| copied[at]).flat_map(reads));
    let is_alone = places.iter().all(|place| !matches!(place, Place::Before | Place::After));
    let is_input = |name: &&str| match origin(name) {
        Some(origin) => origin != place && needed.contains(name),
        None => needed.contains(name) || (is_alone && place == Place::Array),
    };
    let inputs = varying.iter().copied().filter(is_input).collect_vec();

    let mut file = proto::VerbatimModel::decode(flow.model.bytes()).map_err(|_| error!("the model is damaged"))?;
    let source = file.graph.take().unwrap_or_default();
    let mut written = proto::VerbatimGraph { name: Some(flow.model.name().to_owned()), ..Default::default() };
    for &at in &flow.order {
        if places[at] == place || copied[at] {
            written.nodes.push(embedded(flow, &graph.nodes[at])?.unwrap_or_else(|| source.nodes[at].clone()));
        } else if places[at] == Place::Constant {
            for name in flow.nodes[at].outputs.iter().filter(|name| needed.contains(*name)) {
                let known = flow.tensor(name);
                known.value.iter().for_each(|value| add_constant(&mut written, name, value, known.data_type));
            }
        }
    }
    for (tensor, bytes) in graph.initializers.iter().zip(source.initializers).filter(|it| needed.contains(it.0.name()))
    {
        written.initializers.push(tensors::embedded(&flow.model.folder, tensor)?.as_ref().map_or(bytes, encode));
    }
    let sparse = graph.sparse_initializers.iter().zip(source.sparse_initializers);
    let sparse = sparse.filter(|(sparse, _)| sparse.values.iter().any(|values| needed.contains(values.name())));
    written.sparse_initializers = sparse.map(|(_, bytes)| bytes).collect();

    let declared = graph.inputs.iter().chain(&graph.outputs).chain(&graph.value_infos);
    let declared = declared.zip(source.inputs.iter().chain(&source.outputs).chain(&source.value_infos));
    let declared = declared.filter(|(info, _)| info.value_type.is_some()).map(|(info, bytes)| (info.name(), bytes));
    let declared = declared.into_group_map();
    let declare = |name: &&str| {
        let (known, in_file) = (flow.tensor(name), declared.get(name).map(|all| all[0].clone()));
        let inferred = known.data_type.map(|data_type| declaration(name, data_type, known.shape.as_deref()));
        let found = if known.shape.is_some() { inferred.or(in_file) } else { in_file.or(inferred) };
        found.ok_or_else(|| {
            error!("tensor '{}' passes from one part to another, but its type is not known", name.escape_debug())
                .help("declare it in the model, for example with onnx.shape_inference")
                .code(Code::UnsupportedOp)
        })
    };
    written.inputs = inputs.iter().map(declare).try_collect()?;
    written.outputs = outputs.iter().map(declare).try_collect()?;
    (file.graph, file.ir_version) = (Some(written), Some(file.ir_version().max(OLDEST_IR_VERSION)));
    Ok(Some(Part {
        bytes: file.encode_to_vec(),
        inputs: inputs.iter().map(|name| port(flow, name)).collect(),
        outputs: outputs.iter().map(|name| port(flow, name)).collect(),
    }))
}

pub fn port(flow: &Flow, name: &str) -> Port {
    let known = flow.tensor(name);
    let data_type = known.data_type.and_then(|code| match code {
        STRING => Some("string"),
        _ => DataType::from_code(code).ok().map(|data_type| data_type.name),
    });
    Port { name: name.to_owned(), data_type, shape: known.shape.clone() }
}

fn encode(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}

/// A node with the external data of its attributes inside it, if it has any.
fn embedded(flow: &Flow, node: &proto::Node) -> Result<Option<Bytes>> {
    let mut copy = None;
    for (at, tensor) in node.attributes.iter().enumerate().filter_map(|(at, it)| Some((at, it.tensor.as_ref()?))) {
        if let Some(tensor) = tensors::embedded(&flow.model.folder, tensor)? {
            copy.get_or_insert_with(|| node.clone()).attributes[at].tensor = Some(tensor);
        }
    }
    Ok(copy.as_ref().map(encode))
}

fn declaration(name: &str, data_type: i32, shape: Option<&[usize]>) -> Bytes {
    let dimension = |&size: &usize| proto::Dimension { size: Some(size as i64), symbol: None };
    let shape = shape.map(|shape| proto::Shape { dims: shape.iter().map(dimension).collect() });
    let tensor = Some(proto::TensorType { data_type: Some(data_type), shape });
    encode(&proto::ValueInfo { name: Some(name.to_owned()), value_type: Some(proto::ValueType { tensor }) })
}

fn add_constant(graph: &mut proto::VerbatimGraph, name: &str, value: &Tensor, data_type: Option<i32>) {
    let dims = value.shape().iter().map(|&size| size as i64).collect();
    let mut tensor = proto::Tensor { dims, name: Some(name.to_owned()), ..Default::default() };
    match value.data() {
        Data::Float(values) => (tensor.data_type, tensor.float_data) = (Some(FLOAT), values.to_vec()),
        Data::Int(values) => (tensor.data_type, tensor.int64_data) = (Some(INT64), values.to_vec()),
    }
    if let Some(wanted) = data_type.filter(|&wanted| wanted != tensor.data_type()) {
        let stored = tensor.name.insert(format!("{name}#stored")).clone();
        let (int, kind) = (Some(wanted.into()), Some(INT_ATTRIBUTE));
        let attributes = vec![proto::Attribute { name: Some("to".to_owned()), int, kind, ..Default::default() }];
        let (op_type, inputs, outputs) = (Some("Cast".to_owned()), vec![stored], vec![name.to_owned()]);
        graph.nodes.push(encode(&proto::Node { op_type, inputs, outputs, attributes, ..Default::default() }));
    }
    graph.initializers.push(encode(&tensor));
}
