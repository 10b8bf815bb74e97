//! Builds the `onnx` module of a file: binds shapes, infers types, and folds shape arithmetic.

mod branches;
mod survey;

use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::file::plain_domain;
use super::flatten::Inliner;
use super::input_shape::Symbols;
use super::integers::{Integers, as_floats};
use super::operator::{GIVEN, OPSET, Operator, Role};
use super::operators::{QONNX_DOMAINS, SOFTMAX_OPSET};
use super::tensors::TensorReader;
use super::{CONSTANT, InputShape, Model, attributes, flatten, operators, proto};
use crate::builtin::{self, INPUT_NAMES, MODEL_NAME, OUTPUT_NAMES, RETURN};
use crate::ir::{
    Attrs, Code, Diagnostic, Elem, Location, Module, Op, Region, Severity, Tensor, Type, Value, element_count,
};
use crate::{Error, Result, attrs, bail, ensure, error, nn};

const OLDEST_OPSET: i64 = 6;
/// The last opset whose changes to the supported operators were reviewed.
const NEWEST_OPSET: i64 = 29;

/// The result types of an `nn.opaque` op, from its attributes and each operand's type and constant value.
/// It gives `None` if no rule names the operator, and an error if one does but cannot expand this node.
pub type Expansions<'a> = &'a dyn Fn(&[(Type, Option<Tensor>)], &Attrs) -> Result<Option<Vec<Type>>>;

#[derive(Clone, Copy, Default)]
pub struct ImportOptions<'a> {
    pub input_shapes: &'a [InputShape],
    pub expansions: Option<Expansions<'a>>,
}

pub struct Imported {
    pub module: Module,
    /// What the user should know, such as a converted number type.
    pub diagnostics: Vec<Diagnostic>,
}

/// The error for an operator that is neither built in nor expanded by a rule.
pub fn unsupported(op_type: &str, domain: &str) -> Error {
    let domain = if domain.is_empty() { String::new() } else { format!(" of domain {}", domain.escape_debug()) };
    let constants_only = domain.is_empty() && operators::find(op_type).is_some_and(Operator::needs_constants);
    let verdict = if constants_only { "is supported on constants only" } else { "is not supported" };
    error!("operator {}{domain} {verdict}", op_type.escape_debug())
        .help("expand it with a rule in a file given to --rules, or export the model without it")
        .code(Code::UnsupportedOp)
}

impl Model {
    /// The module at stage `raw`. An error lists every node at fault, not only the first.
    pub fn import(&self, options: ImportOptions) -> Result<Imported> {
        let _span = tracing::info_span!("import", nodes = self.graph.nodes.len()).entered();
        let (nodes, branches) = (flatten::nodes(self)?, Arena::new());
        let mut importer = Importer::new(self, &branches, options.expansions);
        importer.define_initializers(&self.graph);
        let args = importer.define_inputs(options.input_shapes)?;
        nodes.iter().for_each(|node| importer.visit(node));
        importer.finish(args)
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
    /// Owns the branches that were taken.
    branches: &'m Arena<proto::Graph>,
    /// How many of them the current node is in.
    nesting: usize,
    expansions: Option<Expansions<'o>>,
    declared: FxHashMap<&'m str, &'m proto::ValueInfo>,
    tensors: TensorReader<'m>,
    symbols: Symbols<'m>,
    slots: FxHashMap<&'m str, Slot<'m>>,
    integers: Integers<'m>,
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
    fn new(model: &'m Model, branches: &'m Arena<proto::Graph>, expansions: Option<Expansions<'o>>) -> Self {
        let graph = &model.graph;
        Self {
            model,
            inliner: Inliner::of_branches(model),
            branches,
            nesting: 0,
            expansions,
            declared: graph.value_infos.iter().chain(&graph.outputs).map(|info| (info.name(), info)).collect(),
            tensors: TensorReader::new(&model.folder),
            symbols: Symbols::default(),
            slots: FxHashMap::default(),
            integers: Integers::default(),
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
            let data_type = input.tensor().and_then(|tensor| self.tensors.data_type(tensor.data_type()).ok());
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
        let varies = self.varies(node);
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
        if op_type == "If" && plain_domain(node.domain()).is_empty() {
            return self.import_if(node);
        }
        if attributes::has_subgraph(node) {
            return Err(branches::refusal(node));
        }
        match built_in(node) {
            Some(operator) if !operator.needs_constants() || !self.varies(node) => {
                self.import_known(operator, node, location).map_err(|error| error.context(op_type))
            }
            _ => self.import_opaque(node, location),
        }
    }

    /// Whether a node reads elements that depend on the model's inputs.
    fn varies(&self, node: &proto::Node) -> bool {
        let roles = built_in(node).map_or(&[][..], |operator| &operator.inputs);
        node.inputs.iter().enumerate().any(|(index, name)| {
            let type_only = roles.get(index).is_some_and(|input| matches!(input.role, Role::TypeOnly));
            let slot = self.slots.get(name.as_str());
            !type_only && matches!(slot, Some(Slot::Computed(_, None) | Slot::Unknown { varies: true }))
        })
    }

    fn import_known(&mut self, operator: &Operator, node: &'m proto::Node, location: &Location) -> Outcome<'m> {
        // Exporters of QONNX often leave its domain out of the imports.
        let implied = (operator.domain == QONNX_DOMAINS[0]).then_some(1);
        let Some(opset) = self.model.opset(operator.domain).or(implied) else {
            let domain = if operator.domain.is_empty() { "the default domain" } else { operator.domain };
            let error = error!("the model imports no opset for {domain}").code(Code::CompileException);
            return Err(error.help("the file may be truncated; export it again"));
        };
        if operator.domain.is_empty() && opset < OLDEST_OPSET {
            let message = error!("opset {opset} is older than {OLDEST_OPSET}, the oldest that is supported");
            return Err(message.help("upgrade the model with onnx.version_converter").code(Code::UnsupportedOp));
        }
        let mut attrs = attributes::read_all(node, &operator.unrounded, &mut self.tensors)?;
        if let Some(own) = attrs.remove(OPSET) {
            attrs.set(if operator.name == "QLinearSoftmax" { SOFTMAX_OPSET } else { OPSET }, own);
        }
        operator.check_attributes(&attrs, opset)?;
        attrs.set(OPSET, opset);
        (operator.count_outputs)(present(&node.outputs).len(), &mut attrs)?;
        if let Some(to) = attrs.optional::<i64>("to")? {
            self.tensors.data_type(to)?;
        }

        let (mut names, mut types, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (index, name) in present(&node.inputs).iter().enumerate() {
            let Some(input) = operator.input_at(index) else {
                bail!("expected at most {index} inputs, found {}", node.inputs.len());
            };
            if name.is_empty() {
                let optional = matches!(input.role, Role::Constant(_) | Role::Skippable { .. });
                ensure!(optional, "input '{}' is missing", input.name);
                continue;
            }
            let slot = self.resolve(name)?;
            let Some(ty) = slot.ty() else { return Ok(None) };
            if let Role::Constant(convert) = input.role {
                ensure!(attrs.raw(input.name).is_none(), "'{}' is both an attribute and an input", input.name);
                let constant = slot.constant().ok_or_else(|| must_be_constant(input.name))?;
                attrs.set(input.name, convert(constant).map_err(|error| error.context(input.name))?);
                continue;
            }
            if let Role::Listed = input.role {
                let constant = as_floats(slot.constant().ok_or_else(|| must_be_constant(input.name))?)?;
                ensure!(constant.count() == 1, "'{}' must be one value, not {}", input.name, constant.ty());
                let earlier = attrs.optional(input.name)?.unwrap_or(Tensor::splat(&[0], 0.0)?);
                let listed = [earlier.floats()?, constant.floats()?].concat();
                attrs.set(input.name, Tensor::from_floats(&[listed.len()], listed)?);
                continue;
            }
            if let (Role::Either | Role::Skippable { or_constant: true }, Some(constant)) =
                (input.role, slot.constant())
            {
                attrs.set(input.name, constant.clone());
                continue;
            }
            if let Role::Skippable { .. } = input.role {
                let earlier: Vec<String> = attrs.optional(GIVEN)?.unwrap_or_default();
                attrs.set(GIVEN, [earlier, vec![input.name.into()]].concat());
            }
            let type_only = matches!(input.role, Role::TypeOnly) && slot.constant().is_none();
            constants.push(if type_only { Some(placeholder(&ty)?) } else { slot.constant().cloned() });
            names.push(name);
            types.push(ty);
        }

        let in_floats = self.integers.follow(node, &types, self.varies(node), &mut attrs)?;
        let mut converted = vec![None; types.len()];
        for (index, constant) in constants.iter_mut().enumerate().filter(|_| in_floats) {
            if let Some(tensor) = constant.as_mut().filter(|tensor| tensor.elem() != Elem::F32) {
                *tensor = as_floats(tensor)?;
                (types[index], converted[index]) = (tensor.ty(), Some(tensor.clone()));
            }
        }
        let constants: Option<Vec<Tensor>> = constants.into_iter().collect();
        let results = operator.result_types(&types, &attrs).and_then(check_results);
        let foreseen = results.iter().flatten().map(Type::count).sum();
        let fold = |constants: Vec<Tensor>| self.tensors.fold(foreseen, || operator.evaluate(&constants, &attrs));
        let folded = constants.map(fold).transpose()?;
        let all_floats = types.iter().all(|ty| ty.elem() == Elem::F32)
            && folded.iter().flatten().all(|tensor| tensor.elem() == Elem::F32);
        // Arithmetic on weights stays in the graph, for the rules. All else that is constant goes here.
        let folded = match folded {
            Some(folded) if results.is_err() || !all_floats => {
                return Ok(Some(folded.into_iter().map(Slot::Folded).collect()));
            }
            folded => folded.unwrap_or_default(),
        };
        let operand = |(name, converted): (&'m String, Option<Tensor>)| match converted {
            Some(tensor) => self.constant(name, tensor),
            None => self.operand(name),
        };
        let operands = names.into_iter().zip(converted).map(operand).collect::<Result<_>>()?;
        let (results, remarks) = (results?, (operator.remarks)(&types, &attrs)?);
        self.remarks.extend(remarks.into_iter().map(|remark| remark.at(location)));
        let values = self.push(Op::new(operator.op_name(), operands, attrs, results).at(location));
        let slot = |(index, value)| Slot::Computed(value, folded.get(index).cloned());
        Ok(Some(values.into_iter().enumerate().map(slot).collect()))
    }

    fn import_opaque(&mut self, node: &'m proto::Node, location: &Location) -> Outcome<'m> {
        let (op_type, domain) = (node.op_type(), plain_domain(node.domain()));
        let refusal = || unsupported(op_type, domain);
        let mut attrs = attributes::read_all(node, &[], &mut self.tensors).map_err(|_| refusal())?;
        if attrs.raw("op_type").is_some() || attrs.raw("domain").is_some() {
            return Err(refusal());
        }
        attrs.set("op_type", op_type);
        if !domain.is_empty() {
            attrs.set("domain", domain);
        }
        let (inputs, outputs) = (present(&node.inputs), present(&node.outputs));
        let slots: Vec<_> =
            inputs.iter().map(|name| self.resolve(name).map_err(|_| refusal())).collect::<Result<_>>()?;
        let known: Option<Vec<_>> = slots.iter().map(|slot| Some((slot.ty()?, slot.constant().cloned()))).collect();
        let expanded = self.expansions.map_or(Ok(None), |expand| expand(known.as_deref().unwrap_or_default(), &attrs));
        let fault = match &expanded {
            Ok(None) => refusal(),
            // A rule names it, and might well expand it once the earlier fault is mended.
            _ if known.is_none() => return Ok(None),
            Ok(Some(types)) => error!("it has {} outputs, but its rule gives {}", outputs.len(), types.len()),
            Err(reason) => reason.clone(),
        };
        let fault = fault.code(Code::UnsupportedOp);
        // A rule knows best: what the file declares is stale once --input-shape has changed the batch.
        let results = match expanded {
            Ok(Some(types)) if types.len() == outputs.len() => types,
            _ => {
                let declared: Option<Vec<_>> = outputs.iter().map(|name| self.declared_type(name)).collect();
                let Some(declared) = declared.filter(|types| known.is_some() && !types.is_empty()) else {
                    return Err(fault);
                };
                self.faults.extend(fault.at(location).0);
                self.guessed = true;
                declared
            }
        };
        let operands = inputs.iter().map(|name| self.operand(name)).collect::<Result<_>>()?;
        let values = self.push(Op::new(nn::OPAQUE, operands, attrs, results).at(location));
        Ok(Some(values.into_iter().map(|value| Slot::Computed(value, None)).collect()))
    }

    fn declared_type(&mut self, name: &str) -> Option<Type> {
        let info = self.declared.get(name)?;
        let shape = self.symbols.shape(info).filter(|shape| element_count(shape).is_ok())?;
        Some(Type::tensor(&shape, self.tensors.data_type(info.tensor()?.data_type()).ok()?.elem))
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
        let op = Op::new(CONSTANT, Vec::new(), attrs! { name = name, value = tensor.clone() }, vec![tensor.ty()]);
        let value = op.result()?.clone();
        self.ops.push(op);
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
        let value = self.operand(name)?;
        let usable = value.ty().elem() == Elem::F32 && value.ty().count() > 0;
        ensure!(usable, "output '{}' must hold floats, but is {}", name.escape_debug(), value.ty());
        Ok(value)
    }

    fn finish(mut self, args: Vec<Value>) -> Result<Imported> {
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
        let mut function = builtin::function("main", Region { args, ops: self.ops });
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

fn built_in(node: &proto::Node) -> Option<&'static Operator> {
    let domain = match (plain_domain(node.domain()), node.op_type()) {
        (domain, _) if QONNX_DOMAINS.contains(&domain) => QONNX_DOMAINS[0],
        ("com.microsoft", "QuantizeLinear" | "DequantizeLinear") => "",
        (domain, _) => domain,
    };
    operators::find(node.op_type()).filter(|operator| operator.domain == domain)
}

/// Names without the absent ones at the end.
fn present(names: &[String]) -> &[String] {
    &names[..names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)]
}

fn must_be_constant(input: &str) -> Error {
    error!("input '{input}' depends on the model's inputs, but must be constant")
        .help("export the model with static shapes and constant parameters")
        .code(Code::UnsupportedOp)
}

/// A tensor of this type whose elements are never read, so that its zeroed pages are never touched.
fn placeholder(ty: &Type) -> Result<Tensor> {
    match ty.elem() {
        Elem::F32 => Tensor::splat(ty.shape(), 0.0),
        elem => Tensor::from_ints(ty.shape(), elem, vec![0; super::numbers::room_for(ty.shape())?]),
    }
}

fn check_results(types: Vec<Type>) -> Result<Vec<Type>> {
    match types.iter().find(|ty| ty.count() == 0) {
        Some(empty) => Err(error!("its result {empty} has no elements").code(Code::UnsupportedOp)),
        None => Ok(types),
    }
}
