//! Tries every node of a model, and carries on behind those that cannot be imported, as if the host had run them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::subgraphs::Arenas;
use super::{ImportOptions, Importer, Slot};
use crate::ir::{Code, Elem, Type, Value, element_count};
use crate::onnx::data_type::DataType;
use crate::onnx::inference::{self, Known};
use crate::onnx::{InputShape, Model, proto};
use crate::{Error, Result, ensure};

/// Larger initializers are weights, on whose values no shape depends.
const MAX_PARAMETER_ELEMENTS: usize = 64;

pub struct Survey {
    /// For each node, why it cannot be imported.
    pub refusals: Vec<Option<String>>,
    pub tensors: FxHashMap<String, Known>,
}

impl Model {
    /// `nodes` are the flattened ones, and `used` the tensors that something reads. Here an input shape may also name
    /// the result of a node that is refused.
    pub(in crate::onnx) fn survey(
        &self,
        nodes: &[proto::Node],
        used: &FxHashSet<&str>,
        options: ImportOptions,
    ) -> Result<Survey> {
        let made: FxHashSet<_> = nodes.iter().flat_map(|node| &node.outputs).collect();
        let (inner, outer): (Vec<_>, Vec<_>) =
            options.input_shapes.iter().cloned().partition(|it| it.name.as_ref().is_some_and(|it| made.contains(it)));
        let arenas = Arenas::default();
        let mut surveyor = Surveyor {
            importer: Importer::new(self, &arenas, options.expansions),
            given: inner,
            tensors: FxHashMap::default(),
        };
        surveyor.start(&outer)?;
        let refusals = nodes.iter().map(|node| surveyor.visit(node, used)).try_collect()?;
        for InputShape { name, dims } in &surveyor.given {
            let name = name.as_deref().unwrap_or_default();
            let agrees = surveyor.tensors[name].shape.as_ref() == Some(dims);
            ensure!(agrees, "--input-shape names '{}', which has another shape", name.escape_debug());
        }
        Ok(Survey { refusals, tensors: surveyor.tensors })
    }
}

struct Surveyor<'m, 'o> {
    importer: Importer<'m, 'o>,
    given: Vec<InputShape>,
    tensors: FxHashMap<String, Known>,
}

impl<'m> Surveyor<'m, '_> {
    fn start(&mut self, shapes: &[InputShape]) -> Result<()> {
        let model = self.importer.model;
        self.importer.define_initializers(&model.graph);
        for tensor in &model.graph.initializers {
            let shape: Option<Vec<usize>> = tensor.dims.iter().map(|&dim| dim.try_into().ok()).collect();
            let count = shape.as_ref().and_then(|shape| element_count(shape).ok());
            let is_small = count.is_some_and(|count| count <= MAX_PARAMETER_ELEMENTS);
            let slot = is_small.then(|| self.importer.resolve(tensor.name()).ok()).flatten();
            let value = slot.and_then(|slot| slot.constant().cloned());
            self.tensors.insert(tensor.name().into(), Known { data_type: tensor.data_type, shape, value });
        }
        for (input, arg) in model.inputs().into_iter().zip(self.importer.define_inputs(shapes)?) {
            let data_type = input.tensor().and_then(|tensor| tensor.data_type);
            self.tensors.insert(input.name().into(), Known { data_type, shape: Some(arg.shape().into()), value: None });
        }
        self.importer.faults.clear();
        Ok(())
    }

    fn visit(&mut self, node: &'m proto::Node, used: &FxHashSet<&str>) -> Result<Option<String>> {
        self.importer.guessed = false;
        self.importer.visit(node);
        let faults = Error(std::mem::take(&mut self.importer.faults));
        if faults.0.iter().any(|fault| fault.code == Code::CompileException) {
            return Err(faults);
        }
        let slot = |name: &String| self.importer.slots.get(name.as_str());
        let hidden = node.inputs.iter().find(|name| matches!(slot(name), Some(Slot::Unknown { .. })));
        let is_missed =
            |name: &&String| used.contains(name.as_str()) && matches!(slot(name), Some(Slot::Unsupported(_)));
        let missed = node.outputs.iter().find(is_missed);
        let refusal = (!faults.0.is_empty())
            .then(|| faults.message())
            .or(hidden.map(|name| self.why_unknown(name)))
            .or(missed.map(|name| format!("its output '{}' is not supported", name.escape_debug())));

        let inputs = node.inputs.iter().map(|name| self.tensors.get(name).cloned().unwrap_or_default()).collect_vec();
        for (index, name) in node.outputs.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let slot = self.importer.slots.get(name.as_str()).filter(|_| faults.0.is_empty());
            let declared = self.importer.declared.get(name.as_str());
            let given = self.given.iter().find(|given| given.name.as_ref() == Some(name));
            let data_type = match declared.filter(|info| info.value_type.is_some()) {
                Some(info) => info.tensor().and_then(|tensor| tensor.data_type),
                None => inference::data_type(node, index, &inputs).or(given.map(|_| inference::FLOAT)),
            };
            let shape = (slot.and_then(Slot::ty).map(|ty| ty.shape().to_vec()))
                .or_else(|| inference::shape(node, index, &inputs))
                .or_else(|| Some(given?.dims.clone()))
                .or_else(|| self.declared_shape(declared?, node, &inputs))
                .filter(|shape| element_count(shape).is_ok());
            let value = slot.and_then(Slot::constant).filter(|_| refusal.is_none()).cloned();
            let known = Known { data_type, shape, value };
            if refusal.is_some() {
                self.receive(name, &known);
            }
            self.tensors.insert(name.clone(), known);
        }
        Ok(refusal)
    }

    /// An open first axis is taken as 1 only where it can be nothing but the batch.
    fn declared_shape(&self, info: &proto::ValueInfo, node: &proto::Node, inputs: &[Known]) -> Option<Vec<usize>> {
        let ports = self.importer.model.inputs();
        let is_bound = |dim: &proto::Dimension| {
            let mut bound = ports.iter().filter_map(|input| input.dims()).flatten().map(proto::Dimension::symbol);
            dim.fixed().is_some() || (!dim.symbol().is_empty() && bound.contains(dim.symbol()))
        };
        let is_single = |input: &Known| input.shape.as_ref().is_some_and(|shape| shape.first() == Some(&1));
        let is_batch = !inference::SELECTORS.contains(&node.op_type()) && inputs.iter().any(is_single);
        self.importer.symbols.shape(info).filter(|_| is_batch || info.dims().is_some_and(|it| it.iter().all(is_bound)))
    }

    /// Lets later nodes read a tensor that the host makes, as they would a model input.
    fn receive(&mut self, name: &'m str, known: &Known) {
        let data_type = known.data_type.and_then(|code| DataType::from_code(code).ok());
        let slot = match (data_type, known.shape.as_ref().filter(|shape| !shape.contains(&0))) {
            (Some(data_type), Some(shape)) => {
                if data_type.elem != Elem::F32 {
                    self.importer.integers.hold_input(name, data_type);
                }
                Slot::Computed(Value::new(Type::tensor(shape, Elem::F32)), None)
            }
            _ => Slot::Unknown { varies: true },
        };
        self.importer.slots.insert(name, slot);
    }

    fn why_unknown(&self, name: &str) -> String {
        let shown = name.escape_debug();
        match self.tensors.get(name).and_then(|known| known.data_type).map(DataType::from_code) {
            Some(Err(_)) => format!("it reads '{shown}', which does not hold real numbers"),
            _ => format!("it reads '{shown}', whose shape is not known; give it with --input-shape {shown}=D0,D1,..."),
        }
    }
}
