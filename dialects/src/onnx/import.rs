//! Builds the `onnx` module of a file: walks its nodes, and keeps what is known of each named tensor.

mod branches;
mod built_in;
mod categories;
mod cells;
mod doubles;
mod loops;
mod opaque;
mod precision;
mod subgraphs;
mod survey;

use rustc_hash::{FxHashMap, FxHashSet};

use self::categories::Restrictions;
use self::doubles::Doubles;
pub use self::opaque::{Expansions, unsupported};
use self::subgraphs::Arenas;
use super::data_type::{DataType, in_bytes, stored};
use super::file::plain_domain;
use super::flatten::Inliner;
use super::input_shape::Symbols;
use super::integers::Integers;
use super::numbers::as_floats;
use super::operator::{NEWEST_OPSET, Role};
use super::tensors::TensorReader;
use super::{CONSTANT, InputShape, Model, attributes, flatten, proto};
use crate::builtin::{self, INPUT_LIMITS, INPUT_NAMES, INPUT_TYPES, MODEL_NAME, OUTPUT_NAMES, RETURN};
use crate::ir::{
    Builder, Code, Diagnostic, Elem, Location, Module, Op, Region, Severity, Tensor, Type, Value, ValueMap,
};
use crate::rows::Limits;
use crate::{Error, Result, attrs, bail, ensure, error};

/// Adds the `nn` ops that compute an op, and returns their results, or `None` if the op is to stay.
pub type Lowering<'a> = &'a dyn Fn(&Op, &mut Builder) -> Result<Option<Vec<Value>>>;

#[derive(Clone, Copy, Default)]
pub struct ImportOptions<'a> {
    pub input_shapes: &'a [InputShape],
    pub expansions: Option<Expansions<'a>>,
    /// Shows which integers and doubles the model computes exactly in float32. Without it, the limits are stricter.
    pub lowering: Option<Lowering<'a>>,
}

pub struct Imported {
    pub module: Module,
    /// What the user should know, such as a converted number type.
    pub diagnostics: Vec<Diagnostic>,
}

impl Model {
    /// The module at stage `raw`. An error lists every node at fault, not only the first.
    pub fn import(&self, options: ImportOptions) -> Result<Imported> {
        let _span = tracing::info_span!("import", nodes = self.graph.nodes.len()).entered();
        let (nodes, arenas) = (flatten::nodes(self)?, Arenas::default());
        let mut importer = Importer::new(self, &arenas, options.expansions);
        importer.define_initializers(&self.graph);
        let args = importer.define_inputs(options.input_shapes)?;
        nodes.iter().for_each(|node| importer.visit(node));
        importer.finish(args, options.lowering.unwrap_or(&super::lower))
    }
}

/// What is known of a named tensor.
#[derive(Clone)]
enum Slot<'m> {
    Initializer(&'m proto::Tensor),
    /// A constant that has no op yet, and gets one if it is used as an operand.
    Folded(Tensor),
    /// An op's result, and its elements if they are constant.
    Computed(Value, Option<Tensor>),
    /// Using it is an error, for this reason.
    Unsupported(&'static str),
    /// A fault that is already recorded hides its type. It `varies` if it depends on the model's inputs.
    Unknown {
        varies: bool,
    },
}

impl Slot<'_> {
    fn constant(&self) -> Option<&Tensor> {
        match self {
            Self::Folded(tensor) | Self::Computed(_, Some(tensor)) => Some(tensor),
            _ => None,
        }
    }

    fn ty(&self) -> Option<Type> {
        match self {
            Self::Computed(value, _) => Some(value.ty().clone()),
            _ => self.constant().map(Tensor::ty),
        }
    }
}

struct Importer<'m, 'o> {
    model: &'m Model,
    inliner: Inliner<'m>,
    arenas: &'m Arenas,
    /// How many subgraphs the current node is in.
    nesting: usize,
    /// How many nodes the loops have come to so far.
    unrolled: usize,
    expansions: Option<Expansions<'o>>,
    declared: FxHashMap<&'m str, &'m proto::ValueInfo>,
    tensors: TensorReader<'m>,
    doubles: Doubles<'m>,
    symbols: Symbols<'m>,
    slots: FxHashMap<&'m str, Slot<'m>>,
    /// The elements of the ops' results that are constant.
    constants: ValueMap<Tensor>,
    integers: Integers<'m>,
    categories: Restrictions,
    /// The results of the model's own casts to float32 or less.
    narrowed: FxHashSet<Value>,
    remarks: Vec<Diagnostic>,
    ops: Vec<Op>,
    /// In the graph's order. They are reported only if `blocked`: else `check-supported` has the last word.
    faults: Vec<Diagnostic>,
    /// Whether some node could not be imported.
    blocked: bool,
    /// Whether a type was taken on trust from the file, so that a later mismatch may be no fault of its node.
    guessed: bool,
}

/// The slots of a node's outputs, or `None` if an earlier fault hides its inputs.
type Outcome<'m> = Result<Option<Vec<Slot<'m>>>>;

impl<'m, 'o> Importer<'m, 'o> {
    fn new(model: &'m Model, arenas: &'m Arenas, expansions: Option<Expansions<'o>>) -> Self {
        let graph = &model.graph;
        Self {
            model,
            inliner: Inliner::of_subgraphs(model),
            arenas,
            nesting: 0,
            unrolled: 0,
            expansions,
            declared: graph.value_infos.iter().chain(&graph.outputs).map(|info| (info.name(), info)).collect(),
            tensors: TensorReader::new(&model.folder),
            doubles: Doubles::of(graph),
            symbols: Symbols::default(),
            slots: FxHashMap::default(),
            constants: ValueMap::default(),
            integers: Integers::default(),
            categories: Restrictions::default(),
            narrowed: FxHashSet::default(),
            remarks: Vec::new(),
            ops: Vec::new(),
            faults: Vec::new(),
            blocked: false,
            guessed: false,
        }
    }

    fn define_initializers(&mut self, graph: &'m proto::Graph) {
        self.slots.extend(graph.initializers.iter().map(|tensor| (tensor.name(), Slot::Initializer(tensor))));
        let sparse = graph.sparse_initializers.iter().filter_map(|sparse| sparse.values.as_ref());
        self.slots.extend(sparse.map(|values| (values.name(), Slot::Unsupported("a sparse initializer"))));
    }

    fn define_inputs(&mut self, given: &[InputShape]) -> Result<Vec<Value>> {
        let (inputs, mut args) = (self.model.inputs(), Vec::new());
        for (input, shape) in inputs.iter().zip(self.symbols.bind(&inputs, given)?) {
            let name = input.name().escape_debug();
            let data_type = input.tensor().and_then(|tensor| self.tensors.data_type(stored(tensor.data_type())).ok());
            let arg = Value::new(Type::tensor(&shape, Elem::F32));
            let mut slot = Slot::Computed(arg.clone(), None);
            match data_type {
                Some(data_type) if data_type.elem == Elem::F32 => {}
                Some(data_type) => self.remarks.push(self.integers.hold_input(input.name(), data_type)),
                None => {
                    let fault = error!("input '{name}' must be a tensor of real numbers");
                    self.block(fault.help("export the model with float32 inputs").code(Code::UnsupportedOp));
                    slot = Slot::Unknown { varies: true };
                }
            }
            ensure!(self.slots.insert(input.name(), slot).is_none(), "input '{name}' is declared twice");
            args.push(arg);
        }
        Ok(args)
    }

    fn block(&mut self, error: Error) {
        let guessed = self.guessed;
        self.faults.extend(error.0.into_iter().filter(|fault| !guessed || fault.code != Code::CompileError));
        self.blocked = true;
    }

    fn visit(&mut self, node: &'m proto::Node) {
        let location = Location::named(&node.label());
        let slots = self.import_node(node, &location).unwrap_or_else(|error| {
            self.block(error.at(&location));
            None
        });
        if let (Some([Slot::Computed(value, _)]), true) = (slots.as_deref(), narrows(node)) {
            self.narrowed.insert(value.clone());
        }
        for slot in slots.iter().flatten() {
            if let Slot::Computed(value, Some(tensor)) = slot {
                self.constants.insert(value.clone(), tensor.clone());
            }
        }
        let varies = self.varies(node) || attributes::has_subgraph(node);
        for (index, name) in node.outputs.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let slot = slots.as_ref().map_or(Slot::Unknown { varies }, |slots| {
                slots.get(index).cloned().unwrap_or(Slot::Unsupported("an optional output that is not computed"))
            });
            if self.slots.insert(name, slot).is_some() {
                self.block(error!("tensor '{}' is defined twice", name.escape_debug()).at(&location));
            }
        }
    }

    fn import_node(&mut self, node: &'m proto::Node, location: &Location) -> Outcome<'m> {
        let op_type = node.op_type();
        match (plain_domain(node.domain()), op_type) {
            ("", "If") => return self.import_if(node).map_err(|error| error.context(op_type)),
            ("", "Loop") => return self.import_loop(node).map_err(|error| error.context(op_type)),
            ("", "Scan") => return self.import_scan(node).map_err(|error| error.context(op_type)),
            _ if attributes::has_subgraph(node) => {
                let message = error!("operator {} has a subgraph, which is not supported", op_type.escape_debug());
                return Err(message.help("of such operators, only If, Loop and Scan are").code(Code::UnsupportedOp));
            }
            _ => {}
        }
        match built_in::operator(node) {
            Some(operator) if !operator.needs_constants() || !self.varies(node) => {
                self.import_built_in(operator, node, location).map_err(|error| error.context(op_type))
            }
            _ => self.import_opaque(node, location),
        }
    }

    /// Whether a node reads elements that depend on the model's inputs.
    fn varies(&self, node: &proto::Node) -> bool {
        let roles = built_in::operator(node).map_or(&[][..], |operator| &operator.inputs);
        node.inputs.iter().enumerate().any(|(index, name)| {
            let type_only = roles.get(index).is_some_and(|input| matches!(input.role, Role::TypeOnly));
            let slot = self.slots.get(name.as_str());
            !type_only && matches!(slot, Some(Slot::Computed(_, None) | Slot::Unknown { varies: true }))
        })
    }

    fn push(&mut self, op: Op) -> Vec<Value> {
        let results = op.results.clone();
        self.ops.push(op);
        results
    }

    /// Looks a tensor up. An initializer is decoded when it is first used.
    fn resolve(&mut self, name: &'m str) -> Result<Slot<'m>> {
        let shown = name.escape_debug();
        let Some(slot) = self.slots.get_mut(name) else {
            let message = error!("tensor '{shown}' is not an input, an initializer or the output of an earlier node");
            return Err(message.help("the graph is incomplete or has a cycle; check it with onnx.checker"));
        };
        match *slot {
            Slot::Unsupported(what) => return Err(error!("tensor '{shown}' is {what}").code(Code::UnsupportedOp)),
            Slot::Initializer(tensor) => *slot = Slot::Folded(self.tensors.read(tensor)?),
            _ => {}
        }
        Ok(slot.clone())
    }

    fn constant(&mut self, name: &str, tensor: Tensor) -> Result<Value> {
        let tensor = in_bytes(&tensor)?;
        let op = Op::new(CONSTANT, Vec::new(), attrs! { name = name, value = tensor.clone() }, vec![tensor.ty()]);
        let value = op.result()?.clone();
        self.ops.push(op);
        self.constants.insert(value.clone(), tensor);
        Ok(value)
    }

    fn operand(&mut self, name: &'m str) -> Result<Value> {
        match self.resolve(name)? {
            Slot::Computed(value, _) => Ok(value),
            Slot::Folded(tensor) => {
                let value = self.constant(name, tensor.clone())?;
                self.slots.insert(name, Slot::Computed(value.clone(), Some(tensor)));
                Ok(value)
            }
            _ => bail!("the type of tensor '{}' is not known", name.escape_debug()),
        }
    }

    fn output(&mut self, name: &'m str) -> Result<Value> {
        let value = match self.resolve(name)?.constant().filter(|tensor| tensor.elem() != Elem::F32) {
            Some(integers) => self.constant(name, as_floats(&in_bytes(integers)?)?)?,
            None => self.operand(name)?,
        };
        let usable = value.ty().elem() == Elem::F32 && value.ty().count() > 0;
        ensure!(usable, "output '{}' must hold floats, but is {}", name.escape_debug(), value.ty());
        // Bytes that were only moved meet no quantiser. This one changes nothing, and gives them a port of bytes.
        let declared = self.declared.get(name).and_then(|info| DataType::from_code(info.tensor()?.data_type()).ok());
        let is_byte = |data_type: &&DataType| matches!(data_type.elem, Elem::I8 | Elem::U8);
        let Some(data_type) = declared.filter(is_byte).filter(|_| self.integers.is_narrow(name)) else {
            return Ok(value);
        };
        let (scale, zero_point) = (Tensor::splat(&[], 1.0)?, Tensor::from_ints(&[], data_type.elem, vec![0])?);
        let attrs = attrs! { opset = NEWEST_OPSET, y_scale = scale, y_zero_point = zero_point };
        let op = Op::new("onnx.QuantizeLinear", vec![value.clone()], attrs, vec![value.ty().clone()]);
        Ok(self.push(op.at(&Location::named(name))).pop().unwrap_or(value))
    }

    fn finish(mut self, args: Vec<Value>, lowering: Lowering) -> Result<Imported> {
        let model = self.model;
        if self.blocked {
            return Err(Error(self.faults));
        }
        ensure!(!args.is_empty(), "the model has no input");
        ensure!(!model.graph.outputs.is_empty(), "the model has no output");
        let outputs: Vec<&str> = model.graph.outputs.iter().map(proto::ValueInfo::name).collect();
        let results = match outputs.iter().map(|name| self.output(name)).collect() {
            Ok(results) => results,
            Err(error) => {
                self.block(error);
                return Err(Error(self.faults));
            }
        };
        let diagnostics = self.notes();
        self.ops.push(Op::new(RETURN, results, attrs!(), Vec::new()));
        let body = Region { args, ops: self.ops };
        let type_name =
            |input: &proto::ValueInfo| Some(DataType::from_code(stored(input.tensor()?.data_type())).ok()?.name);
        let types: Vec<_> = model.inputs().into_iter().filter_map(type_name).collect();
        let is_limited = types.iter().any(|&name| name == "double" || Limits::of_type(name).whole);
        let limits = (is_limited || self.tensors.converted.contains("double"))
            .then(|| precision::input_limits(&body, lowering, &types, &self.narrowed, &self.tensors.originals))
            .transpose()?;
        let mut function = builtin::function("main", body);
        if let Some(limits) = limits.filter(|_| is_limited) {
            function.attrs.set(INPUT_TYPES, types);
            function.attrs.set(INPUT_LIMITS, limits);
        }
        self.categories.record(&mut function);
        function.attrs.set(MODEL_NAME, model.name());
        function.attrs.set(INPUT_NAMES, model.inputs().into_iter().map(proto::ValueInfo::name).collect::<Vec<_>>());
        function.attrs.set(OUTPUT_NAMES, outputs);
        Ok(Imported { module: Module { attrs: attrs!(), ops: vec![function] }, diagnostics })
    }

    fn notes(&self) -> Vec<Diagnostic> {
        let converted = self.tensors.converted.iter().map(|name| {
            let message = format!("the model's {name} values are converted to float32, and computed in float32");
            Diagnostic::new(Severity::Note, message)
        });
        let newer = self.model.opset("").filter(|&opset| opset > NEWEST_OPSET).map(|opset| {
            let message =
                format!("opset {opset} is newer than GAIA knows; operators mean what they do at {NEWEST_OPSET}");
            Diagnostic::new(Severity::Warning, message)
        });
        converted.chain(newer).chain(self.remarks.iter().cloned()).collect()
    }
}

fn narrows(node: &proto::Node) -> bool {
    let target = node.attributes.iter().find(|attribute| node.op_type() == "Cast" && attribute.name() == "to");
    target.and_then(|to| DataType::from_code(to.int()).ok()).is_some_and(|to| to.elem == Elem::F32 && to.bytes <= 4)
}

/// Names without the absent ones at the end.
fn present(names: &[String]) -> &[String] {
    &names[..names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)]
}
