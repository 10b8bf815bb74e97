//! The float graph as quantisation sees it: each op's role and precision, and what each value's readers need.

use gaia_dialects::elementwise::Function;
use gaia_dialects::forest::Forest;
use gaia_dialects::host::EVERYTHING;
use gaia_dialects::ir::{Code, Op, Quant, Region, Registry, Semantics, Tensor, Value, ValueMap, convert_region};
use gaia_dialects::{Result, attrs, error, nn, qnn};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::affine;
use super::precision::{Precision, Request};
use crate::cleanup::eliminate_dead;
use crate::port_formats;

/// A threshold beyond this stands for infinity, and does not widen the range of the features.
pub(super) const GREATEST_THRESHOLD: f32 = 1e30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Constant,
    /// A trained quantiser.
    Quantizer,
    /// It moves elements, and so has no precision of its own.
    View,
    /// A pool or reduction that picks the greatest or least element.
    Pick,
    /// It holds one operand between two numbers.
    Clamp([f32; 2]),
    /// A dense layer, convolution or matrix product.
    Product,
    Forest,
    /// Any other op that has an integer form.
    Arithmetic,
    FloatOnly,
}

/// What the readers of a value need, looking through the ops that keep its type.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// The widest precision of the products and forests among them.
    pub exact: Option<Precision>,
    /// The same of those that take any integers.
    pub loose: Option<Precision>,
    pub float: bool,
    pub output: bool,
    /// Whether it leads to an output with no product, forest or trained quantiser in between.
    pub last: bool,
    /// Whether anything reads it but a forest, which only compares.
    pub computed: bool,
    /// Whether a matrix product reads it, which needs a zero point of 0.
    pub symmetric: bool,
    /// The greatest absolute threshold that a forest compares it with.
    pub threshold: Option<f32>,
}

impl Demand {
    /// Whether clipping the value would clip an output, and no product needs it narrow.
    pub fn is_unclipped(self) -> bool {
        self.output || (self.last && self.exact.is_none())
    }

    fn join(&mut self, other: Self) {
        *self = Self {
            exact: self.exact.max(other.exact),
            loose: self.loose.max(other.loose),
            float: self.float || other.float,
            output: self.output || other.output,
            last: self.last || other.last,
            computed: self.computed || other.computed,
            symmetric: self.symmetric || other.symmetric,
            threshold: self.threshold.into_iter().chain(other.threshold).reduce(f32::max),
        };
    }
}

pub(super) struct Node {
    pub role: Role,
    /// Without it, the op is as the model has it.
    pub precision: Option<Precision>,
    /// Whether a layer-config file names it.
    pub named: bool,
    /// Whether its small results count as much as its large ones, so that no even step would do.
    pub is_delicate: bool,
    /// Whether a decision rests on how floats round it.
    pub needs_floats: bool,
}

pub(super) struct Graph {
    /// With constants folded, and every activation but ReLU an op of its own.
    pub function: Op,
    /// One for each op before the return.
    pub nodes: Vec<Node>,
    pub constants: ValueMap<Tensor>,
    /// For each input and then each output, the type that the user has fixed for its port.
    pub formats: Vec<Option<Quant>>,
    readers: ValueMap<Vec<usize>>,
    demands: ValueMap<Demand>,
    limits: ValueMap<[f32; 2]>,
}

impl Graph {
    pub fn new(function: &Op, request: &Request, registry: &Registry) -> Result<Self> {
        let mut function = function.clone();
        let constants = prepare(&mut function.regions[0], registry)?;
        let (readers, demands, limits) = Default::default();
        let formats = port_formats::fixed(&function)?;
        let mut graph = Self { function, nodes: Vec::new(), constants, formats, readers, demands, limits };
        let ops = graph.body().body().iter().zip(affine::needs_floats(graph.body(), registry));
        graph.nodes = ops.map(|(op, needs_floats)| graph.node(op, request, needs_floats)).collect();
        graph.find_indices();
        graph.check_names(request)?;
        for (index, op) in graph.function.regions[0].ops.iter().enumerate() {
            op.walk(&mut |op| {
                op.operands.iter().for_each(|operand| graph.readers.entry(operand.clone()).or_default().push(index));
            });
        }
        graph.find_delicate();
        graph.find_demands()?;
        graph.find_limits();
        Ok(graph)
    }

    pub fn is_reloadable(&self) -> bool {
        crate::reloadable::is_marked(&self.function)
    }

    pub fn body(&self) -> &Region {
        &self.function.regions[0]
    }

    /// Whether the model has quantisers of its own.
    pub fn is_trained(&self) -> bool {
        self.nodes.iter().any(|node| node.role == Role::Quantizer)
    }

    /// The inputs and outputs whose ports have a fixed type.
    pub fn fixed_ports(&self) -> impl Iterator<Item = &Value> {
        let ports = self.body().args.iter().chain(self.body().yielded());
        ports.zip(&self.formats).filter_map(|(port, format)| format.and(Some(port)))
    }

    /// Whether some op is to get scales from calibration.
    pub fn is_calibrated(&self) -> bool {
        self.nodes.iter().any(|node| node.precision.is_some_and(|given| given != Precision::Float32))
    }

    /// The operands that depend on the inputs.
    pub fn varying<'o>(&self, op: &'o Op) -> Vec<&'o Value> {
        op.operands.iter().filter(|operand| !self.constants.contains_key(operand)).collect()
    }

    /// The number that every element of a constant is.
    pub fn scalar(&self, value: &Value) -> Option<f32> {
        self.constants.get(value)?.floats().ok()?.iter().copied().all_equal_value().ok()
    }

    /// The operands of an op of a tensor and one number, if its result has that tensor's shape.
    pub fn with_scalar<'o>(&self, op: &'o Op) -> Option<(&'o Value, f32)> {
        let ([x], [_, _]) = (&self.varying(op)[..], &op.operands[..]) else { return None };
        let number = op.operands.iter().find_map(|operand| self.scalar(operand))?;
        (op.results.first()?.shape() == x.shape()).then_some((x, number))
    }

    fn node(&self, op: &Op, request: &Request, needs_floats: bool) -> Node {
        let role = match (op.mnemonic(), self.with_scalar(op)) {
            _ if op.dialect() != "nn" => Role::FloatOnly,
            ("constant", _) => Role::Constant,
            ("quantizer", _) => Role::Quantizer,
            ("reshape" | "transpose" | "slice" | "broadcast", _) => Role::View,
            ("pool" | "reduce", _) if op.attrs.get::<&str>("kind").is_ok_and(|kind| kind != "add") => Role::Pick,
            ("relu", _) => Role::Clamp([0.0, f32::INFINITY]),
            ("max", Some((_, low))) if !low.is_nan() => Role::Clamp([low, f32::INFINITY]),
            ("min", Some((_, high))) if !high.is_nan() => Role::Clamp([f32::NEG_INFINITY, high]),
            ("dense" | "conv" | "matmul", _) => Role::Product,
            ("forest", _) => Role::Forest,
            ("pool" | "reduce" | "softmax" | "concat" | "pad", _) => Role::Arithmetic,
            (name, _) if qnn::FUNCTIONS.contains(&name) => Role::Arithmetic,
            _ => Role::FloatOnly,
        };
        // A layer that stands for several nodes takes the widest of their precisions.
        let named = op.location.names.iter().filter_map(|name| request.layers.get(&**name).copied()).max();
        let precision = named.or(request.default);
        let needs_floats = needs_floats && precision.is_none();
        Node { role, precision, named: named.is_some(), is_delicate: false, needs_floats }
    }

    fn check_names(&self, request: &Request) -> Result<()> {
        let layers = self.body().body().iter().zip(&self.nodes);
        let layers = layers.filter(|(_, node)| !matches!(node.role, Role::Constant | Role::View | Role::Quantizer));
        let names = layers.flat_map(|(op, _)| &op.location.names).unique().collect_vec();
        let Some(unknown) = request.layers.keys().find(|name| names.iter().all(|known| ***known != ***name)) else {
            return Ok(());
        };
        Err(error!("there is no layer '{}' to give a precision", unknown.escape_debug())
            .help(format!("the layers are {}", names.iter().take(20).map(|name| name.escape_debug()).join(", ")))
            .code(Code::ScheduleIllegal))
    }

    /// Keeps in float the arithmetic that leads to an index or a sort, where one step would pick another element.
    fn find_indices(&mut self) {
        let mut exact = FxHashSet::default();
        for (op, node) in self.function.regions[0].body().iter().zip(&mut self.nodes).rev() {
            let has_weights = op.operands.iter().take(2).any(|factor| self.constants.contains_key(factor));
            let is_on_way = match node.role {
                Role::Constant | Role::Quantizer | Role::Forest => false,
                Role::Product if has_weights => false,
                _ => op.results.iter().any(|result| exact.contains(result)),
            };
            if is_on_way && !node.named {
                (node.precision, node.needs_floats) = (None, true);
            }
            exact.extend(match &*op.name {
                _ if is_on_way => &op.operands[..],
                nn::ARG_SORT => &op.operands[..],
                nn::GATHER | nn::SCATTER => &op.operands[1..2],
                _ => &[],
            });
        }
    }

    /// Marks the arithmetic that leads to a divisor, a root or a logarithm, as far back as the squares of a variance.
    fn find_delicate(&mut self) {
        let mut delicate = FxHashSet::default();
        for (op, node) in self.function.regions[0].body().iter().zip(&mut self.nodes).rev() {
            let varying = op.operands.iter().filter(|operand| !self.constants.contains_key(operand));
            let leads_there = op.results.iter().any(|result| delicate.contains(result));
            node.is_delicate = leads_there && node.role == Role::Arithmetic && node.precision.is_some() && !node.named;
            match op.mnemonic() {
                "div" | "recip" | "sqrt" | "rsqrt" | "log" => delicate.extend(op.operands.last()),
                "add" | "mul" | "max" | "reduce" | "pool" if leads_there => delicate.extend(varying.exactly_one().ok()),
                _ if leads_there && node.role == Role::View => delicate.extend(varying),
                _ => {}
            }
        }
    }

    pub fn demand(&self, value: &Value) -> Demand {
        self.demands.get(value).copied().unwrap_or_default()
    }

    fn find_demands(&mut self) -> Result<()> {
        let body = &self.function.regions[0];
        for output in body.yielded() {
            self.demands.entry(output.clone()).or_default().output = true;
        }
        for (op, node) in body.body().iter().zip(&self.nodes).rev() {
            let after = op.results.first().map(|result| self.demand(result)).unwrap_or_default();
            let integer = node.precision.filter(|&precision| precision != Precision::Float32);
            let mut demand = match node.role {
                Role::View => after,
                _ if integer.is_none() || node.is_delicate => Demand { float: true, ..Demand::default() },
                Role::Arithmetic if op.mnemonic() == "concat" && after.threshold.is_some() => after,
                Role::Product => Demand { exact: integer, symmetric: op.mnemonic() == "matmul", ..Demand::default() },
                Role::Forest => {
                    let forest = Forest::from_attrs(&op.attrs)?;
                    let thresholds = forest.tests().map(|test| test.threshold.abs());
                    let greatest = thresholds.filter(|&threshold| threshold < GREATEST_THRESHOLD).fold(0.0, f32::max);
                    Demand { exact: integer, threshold: Some(greatest), ..Demand::default() }
                }
                Role::Pick | Role::Clamp(_) if after.threshold.is_none() => {
                    Demand { loose: after.loose.max(integer), ..after }
                }
                Role::Arithmetic if op.mnemonic() == "pad" && after.threshold.is_none() => after,
                Role::Arithmetic if after.threshold.is_none() && op.mnemonic() != "less" => {
                    Demand { loose: integer, ..Demand::default() }
                }
                _ => Demand { float: true, threshold: after.threshold, ..Demand::default() },
            };
            let is_last = op.results.iter().any(|result| self.demand(result).is_unclipped());
            demand.last = is_last && !matches!(node.role, Role::Product | Role::Forest | Role::Quantizer);
            demand.computed = match node.role {
                Role::Forest => false,
                _ if node.role == Role::View || op.mnemonic() == "concat" => after.computed || after.output,
                _ => true,
            };
            op.walk(&mut |op| {
                op.operands.iter().for_each(|operand| self.demands.entry(operand.clone()).or_default().join(demand));
            });
        }
        Ok(())
    }

    /// The bounds that a value keeps to on any input.
    pub fn limits(&self, value: &Value) -> [f32; 2] {
        self.limits.get(value).copied().unwrap_or(EVERYTHING)
    }

    fn find_limits(&mut self) {
        for (op, node) in self.function.regions[0].body().iter().zip(&self.nodes) {
            let before = self.varying(op).first().map_or(EVERYTHING, |x| self.limits(x));
            let limits = match (node.role, op.attrs.get("activation").unwrap_or(op.mnemonic())) {
                (Role::View | Role::Pick, _) => before,
                (Role::Clamp([low, high]), _) => before.map(|limit| limit.max(low).min(high)),
                (_, "relu" | "abs" | "exp" | "bounded_exp") => [0.0, f32::INFINITY],
                (_, "sigmoid" | "softmax") => [0.0, 1.0],
                (_, "tanh") => [-1.0, 1.0],
                _ => continue,
            };
            self.limits.extend(op.results.iter().map(|result| (result.clone(), limits)));
        }
    }

    fn only_reader(&self, value: &Value) -> Option<(&Op, &Node)> {
        let [index] = self.readers.get(value)?[..] else { return None };
        Some((&self.body().ops[index], self.nodes.get(index)?))
    }

    /// The last of the values that a value alone turns into, through ops that commute with rounding.
    /// It can be made in the type of that one.
    pub fn end<'g>(&'g self, mut value: &'g Value) -> &'g Value {
        while let Some((op, node)) = self.only_reader(value) {
            match node.role {
                Role::View => value = &op.results[0],
                Role::Pick | Role::Clamp(_) if node.precision != Some(Precision::Float32) => value = &op.results[0],
                _ => break,
            }
        }
        value
    }

    /// The trained quantiser at a value's [`end`](Self::end): its type, and its result.
    pub fn quantizer<'g>(&'g self, value: &'g Value) -> Option<(Quant, &'g Value)> {
        let (op, _) = self.only_reader(self.end(value)).filter(|(_, node)| node.role == Role::Quantizer)?;
        Some((qnn::stated_type(&op.attrs).ok()?, &op.results[0]))
    }
}

/// Folds constants, splits activations off their layers, and gives the constants.
fn prepare(body: &mut Region, registry: &Registry) -> Result<ValueMap<Tensor>> {
    let mut constants = ValueMap::<Tensor>::default();
    convert_region(body, registry, |op, builder| {
        let def = registry.get(&op.name)?;
        let known: Option<Vec<_>> = op.operands.iter().map(|operand| constants.get(operand).cloned()).collect();
        if let (Some(operands), Semantics::Eval(_)) = (known, &def.semantics) {
            let mut values = Vec::new();
            for tensor in def.evaluate(&operands, &op.attrs)? {
                values.push(builder.value(nn::CONSTANT, &[], attrs! { value = tensor.clone() })?);
                constants.extend(values.last().map(|value| (value.clone(), tensor)));
            }
            return Ok(Some(values));
        }
        let is_layer = nn::layer_operands(op).is_some();
        let activation = if is_layer { nn::activation(&op.attrs)? } else { None };
        let Some(Function { name, .. }) = activation.filter(|function| function.name != "relu") else {
            return Ok(None);
        };
        let (mut attrs, mut names) = (op.attrs.clone(), op.location.names.clone());
        attrs.set("activation", "none");
        let own = if names.len() > 1 { names.split_off(names.len() - 1) } else { names.clone() };
        builder.location.names = names;
        let sums = builder.op(op.name.clone(), &op.operands, attrs)?;
        builder.location.names = own;
        builder.op(format!("nn.{name}"), &sums, attrs!()).map(Some)
    })?;
    eliminate_dead(body, registry);
    affine::collapse(body, registry)?;
    Ok(body.ops.iter().filter_map(|op| Some((op.result().ok()?.clone(), op.constant()?))).collect())
}
