//! A function of nests with its views resolved, so that each operand names the very elements that it reads.

mod mask;
mod narrowest;
mod sum;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use gaia_dialects::builtin::events_per_call;
use gaia_dialects::elementwise::Function;
use gaia_dialects::fixed_point::{Format, is_packed, range};
use gaia_dialects::forest::Forest;
use gaia_dialects::ir::{AffineExpr, Elem, Op, Region, Registry, Tensor, Value, ValueMap};
use gaia_dialects::loops::{self, Nest, combiner, scalar_type, view_positions};
use gaia_dialects::sched::forest::{Method, ROWS, TREES};
use gaia_dialects::sched::{self, Ranges, Schedule};
use gaia_dialects::{Result, bail, ensure, error, feedback};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use self::mask::Masks;
pub(super) use self::mask::visible;
pub use self::sum::{Factor, Sum};
use crate::forest::{Demand, Ensemble, Share};
use gaia_dialects::common_ops::{Concat, Pad, padded_positions};

/// Numbers the elements of all the inputs and of all the nests' results.
pub type Element = u32;

/// Far more than any array of tiles can hold or stream in useful time.
const MAX_ELEMENTS: usize = 1 << 24;

#[derive(Clone, Debug)]
pub enum Data {
    Constant(Tensor),
    /// Consecutive elements, from this one.
    Run(Element),
    Picked(Arc<[Element]>),
    /// With this value wherever there is no element.
    Padded(Arc<[Option<Element>]>, f32),
}

impl Data {
    /// The element at a row-major position, unless a constant is there.
    #[inline]
    pub fn element(&self, position: usize) -> Option<Element> {
        match self {
            Self::Constant(_) => None,
            Self::Run(first) => Some(first + position as Element),
            Self::Picked(elements) => Some(elements[position]),
            Self::Padded(elements, _) => elements[position],
        }
    }

    fn pick(&self, positions: impl Iterator<Item = usize>) -> Result<Arc<[Element]>> {
        let elements: Option<_> = positions.map(|position| self.element(position)).collect();
        elements
            .ok_or_else(|| error!("a constant must pass through a nest to get here").help("use convert-loop-to-sched"))
    }
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub data: Data,
    pub elem: Elem,
    /// The narrowest type that is known to hold its elements.
    pub narrowest: Elem,
    /// From the nest's axes to a row-major position in the data.
    pub position: AffineExpr,
    /// The bits of a constant whose elements are all the same.
    pub splat: Option<u32>,
    /// The least and the greatest that its elements can be, if they are integers.
    pub range: [i64; 2],
}

impl Operand {
    pub fn is_constant(&self) -> bool {
        matches!(self.data, Data::Constant(_))
    }

    pub fn varies_along(&self, axis: usize) -> bool {
        self.position.coefficients[axis] != 0
    }

    /// What a box of points reads, without the repeats along axes that it ignores.
    pub fn positions(&self, ranges: &Ranges) -> impl Iterator<Item = usize> + use<> {
        self.position.over_used_axes(ranges)
    }
}

/// A `sched.nest` or a `sched.forest`.
pub struct Layer<'f> {
    pub op: &'f Op,
    pub nest: Nest,
    pub ensemble: Option<Ensemble>,
    operands: Vec<Operand>,
    pub combiner: Option<&'static Function>,
    /// Present for a sum of integer products.
    pub sum: Option<Sum>,
    /// The type of its result's elements.
    pub elem: Elem,
    /// The first element of its result.
    pub first: Element,
    /// Whether it is part of a recurrence, so that each step of its first axis awaits the one before.
    pub recurrent: bool,
    /// Whether its result is a state of a recurrence, or an initial one.
    pub feeds_back: bool,
    /// The layer whose buffer its cells go to: its own, unless it is an initial state.
    pub buffer: usize,
    /// Whether its result is a state that lasts from one event to the next. If its `buffer` is another's, it is the old
    /// value, which comes from memory. Else it is the new one, which goes there.
    pub lasts: bool,
    /// Whether it reads an old value of such a state, which a later kernel may hold.
    pub reads_state: bool,
    /// The tensors that it reads, in order.
    pub sources: Vec<usize>,
}

impl Layer<'_> {
    #[inline]
    fn in_body(&self) -> usize {
        self.op.regions[0].args.len()
    }

    /// Whether the body's values are floats or words.
    pub fn running_type(&self) -> Elem {
        self.op.regions[1].args[0].ty().elem()
    }

    /// Whether its accumulators are worked on two at a time, unless its lanes hold steps of a reduction that is no sum.
    pub fn takes_pairs(&self) -> bool {
        match (self.sum, self.start(), self.inputs()) {
            (Some(sum), ..) => sum.packed.is_some(),
            (None, None, inputs) => self.running_type() != Elem::F32 || inputs.iter().any(|x| x.elem != Elem::F32),
            (None, Some(start), [x]) => {
                let picks = self.combiner.is_some_and(|function| function.name != "add");
                let is_within = start.range.iter().all(|bound| range(x.elem).contains(bound));
                picks && is_within && is_packed(x.elem) && self.op.regions[0].body().len() == 1
            }
            _ => false,
        }
    }

    /// The operands that the body reads at each point.
    #[inline]
    pub fn inputs(&self) -> &[Operand] {
        &self.operands[..self.in_body() - usize::from(!self.nest.reduction.is_empty())]
    }

    /// What a reduction starts from.
    pub fn start(&self) -> Option<&Operand> {
        self.operands[self.inputs().len()..self.in_body()].first()
    }

    /// The operands that `finish` reads.
    pub fn extras(&self) -> &[Operand] {
        &self.operands[self.in_body()..]
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// If it is a forest, what the piece with these ranges asks of its kernel.
    pub fn demand(&self, schedule: &Schedule, ranges: &Ranges) -> Result<Option<Arc<Demand>>> {
        let Some(ensemble) = &self.ensemble else { return Ok(None) };
        Ok(Some(ensemble.demand(Share { method: Method::of(schedule)?, trees: ranges[TREES].clone() })))
    }

    /// If it is a forest, where the features of a task's row start in its first operand.
    pub fn row_start(&self, task: &Ranges) -> usize {
        self.operands[0].position.at(&[task[ROWS].start])
    }

    /// The elements of an operand that a box of points reads.
    pub fn elements(&self, operand: usize, ranges: &Ranges) -> impl Iterator<Item = Element> {
        // A forest's map gives only where each row starts.
        let row = if self.ensemble.is_some() && operand == 0 { self.op.operands[0].shape()[1] } else { 1 };
        let operand = &self.operands[operand];
        operand.positions(ranges).flat_map(move |at| at..at + row).filter_map(|at| operand.data.element(at))
    }

    /// The first ONNX node that it stands for.
    pub fn name(&self) -> &str {
        self.op.location.names.first().map_or("nest", |name| name)
    }
}

pub struct Network<'f> {
    /// Whether its constants will be replaced, so that no code may rest on their values.
    pub is_reloadable: bool,
    /// The first element and the shape of each input.
    pub inputs: Vec<(Element, &'f [usize])>,
    pub layers: Vec<Layer<'f>>,
    pub outputs: Vec<Arc<[Element]>>,
    /// For each input, then each output, how the host converts it if the wire carries integers.
    pub formats: Vec<Option<Format>>,
    pub elements: usize,
    pub masks: Masks,
}

impl<'f> Network<'f> {
    pub fn new(function: &'f Op, registry: &Registry) -> Result<Self> {
        let [body] = &function.regions[..] else { bail!("expected a function") };
        let (cycles, mut values) = (feedback::cycles(body)?, ValueMap::default());
        let mut network = Self::resolve(function, registry, &mut values)?;
        let states = states(body)?;
        if !cycles.is_empty() || !states.is_empty() {
            // Only now is it known which elements are fed back.
            for (start, end) in cycles {
                values.insert(body.ops[start].result()?.clone(), values[body.ops[end].result()?].clone());
            }
            for (state, keep) in &states {
                values.insert(state.result()?.clone(), values[&keep.operands[1]].clone());
            }
            network = Self::resolve(function, registry, &mut values)?;
            states.iter().try_for_each(|(_, keep)| network.keep(keep).map_err(|error| error.at(&keep.location)))?;
        }
        for index in 0..network.layers.len() {
            let layer = &network.layers[index];
            let operands = layer.operands.iter().zip(&layer.op.operands).filter(|(operand, _)| !operand.is_constant());
            let elements = operands.flat_map(|(x, value)| (0..value.ty().count()).filter_map(|at| x.data.element(at)));
            let sources = network.tensors_of(elements);
            let mut makers = sources.iter().filter_map(|tensor| tensor.checked_sub(network.inputs.len()));
            network.layers[index].reads_state = makers.any(|maker| network.layers[maker].lasts);
            network.layers[index].sources = sources;
        }
        network.masks = Masks::find(&network);
        Ok(network)
    }

    /// The tensors that some elements belong to, in order.
    pub fn tensors_of(&self, elements: impl Iterator<Item = Element>) -> Vec<usize> {
        let (mut tensors, mut known) = (BTreeSet::new(), 0..0);
        for element in elements {
            if !known.contains(&element) {
                known = self.elements_of(self.tensor_of(element));
                tensors.insert(self.tensor_of(element));
            }
        }
        tensors.into_iter().collect()
    }

    pub fn elements_of(&self, tensor: usize) -> Range<Element> {
        let (first, shape) = self.tensor(tensor);
        first..first + shape.iter().product::<usize>() as Element
    }

    /// The later layers that read a layer's result.
    pub fn readers(&self, layer: usize) -> impl Iterator<Item = usize> {
        (layer + 1..self.layers.len()).filter(move |&at| self.layers[at].sources.contains(&(self.inputs.len() + layer)))
    }

    /// Whether the kernels that read a layer could compute it themselves.
    pub fn can_recompute(&self, index: usize) -> bool {
        let (layer, own) = (&self.layers[index], self.elements_of(self.inputs.len() + index));
        let leaves = self.outputs.iter().any(|output| output.iter().any(|element| own.contains(element)));
        !(leaves || layer.recurrent || layer.feeds_back || layer.ensemble.is_some())
    }

    /// The tensor that an element belongs to. The inputs are numbered first, then the layers' results.
    pub fn tensor_of(&self, element: Element) -> usize {
        self.inputs.partition_point(|input| input.0 <= element)
            + self.layers.partition_point(|layer| layer.first <= element)
            - 1
    }

    /// The first element and the shape of a tensor.
    pub fn tensor(&self, number: usize) -> (Element, &[usize]) {
        match number.checked_sub(self.inputs.len()) {
            Some(layer) => (self.layers[layer].first, &self.layers[layer].nest.parallel),
            None => self.inputs[number],
        }
    }

    /// Whether anything lasts from one event to the next.
    pub fn has_state(&self) -> bool {
        self.layers.iter().any(|layer| layer.lasts)
    }

    pub fn is_recurrent(&self) -> bool {
        self.layers.iter().any(|layer| layer.feeds_back)
    }

    fn resolve(function: &'f Op, registry: &Registry, values: &mut ValueMap<Data>) -> Result<Self> {
        let body = &function.regions[0];
        ensure!(events_per_call(function)? == 1, "a function that takes several events a call cannot be scheduled");
        let mut network = Self {
            is_reloadable: crate::reloadable::is_marked(function),
            inputs: Vec::new(),
            layers: Vec::new(),
            outputs: Vec::new(),
            formats: formats(body)?,
            elements: 0,
            masks: Masks::default(),
        };
        // The cycles that are open, and the values that depend on them.
        let (mut open, mut cyclic) = (0, FxHashSet::default());
        for arg in &body.args {
            let first = network.number(arg).map_err(|error| error.at(&function.location))?;
            network.inputs.push((first, arg.shape()));
            values.insert(arg.clone(), Data::Run(first));
        }
        for op in body.body() {
            let operands = op.operands.iter().map(|operand| values[operand].clone()).collect_vec();
            let recurrent = op.name == loops::FEEDBACK || op.operands.iter().any(|operand| cyclic.contains(operand));
            cyclic.extend(op.results.iter().filter(|_| recurrent));
            open = open + usize::from(op.name == loops::FEEDBACK) - usize::from(op.name == loops::CLOSE);
            if open == 0 {
                cyclic.clear();
            }
            let data = match &*op.name {
                loops::KEEP => Ok(operands[0].clone()),
                loops::FEEDBACK | loops::STATE => Ok(values.get(op.result()?).cloned().unwrap_or(Data::Run(0))),
                loops::CLOSE => network.close(op, &operands),
                _ => network.add(op, operands, registry),
            };
            let data = data.map_err(|error| error.at(&op.location))?;
            if let Some(layer) = network.layers.last_mut().filter(|_| sched::is_scheduled(op)) {
                layer.recurrent = recurrent;
            }
            values.insert(op.result()?.clone(), data);
        }
        let output = |value: &Value| values[value].pick(0..value.ty().count());
        network.outputs = body.yielded().iter().map(output).try_collect()?;
        ensure!(!network.inputs.is_empty() && !network.outputs.is_empty(), "a model needs an input and an output");
        Ok(network)
    }

    /// The schedules that the nests carry.
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.layers.iter().map(|layer| Schedule::read(&layer.op.attrs)).collect()
    }

    fn number(&mut self, value: &Value) -> Result<Element> {
        let (ty, first) = (value.ty(), self.elements);
        let usable = ty.tensor_shape().is_ok() && scalar_type(ty.elem()).is_ok() && ty.count() > 0;
        ensure!(usable, "only tensors of numbers with at least one element can be compiled, not {ty}");
        self.elements = first.saturating_add(ty.count());
        ensure!(self.elements <= MAX_ELEMENTS, "an event's tensors hold more than {MAX_ELEMENTS} elements in all");
        Ok(first as Element)
    }

    /// The layers that make a state's first value and its later ones.
    fn feed_back(&mut self, values: [&Value; 2]) -> Result<[usize; 2]> {
        let maker = |value: &Value| self.layers.iter().position(|layer| layer.op.results.contains(value));
        let [Some(initial), Some(states)] = values.map(maker) else {
            bail!("the states of a recurrence must be results of nests");
        };
        (self.layers[initial].feeds_back, self.layers[states].feeds_back) = (true, true);
        self.layers[initial].buffer = states;
        Ok([initial, states])
    }

    /// A state between events is a recurrence of one step, whose initial value is in memory.
    fn keep(&mut self, op: &Op) -> Result<()> {
        let [old, new] = self.feed_back([&op.operands[1], &op.operands[0]])?;
        let is_copy = |layer: &Layer, operands: usize| {
            let own = layer.nest.result_position();
            matches!(layer.operands.last(), Some(Operand { data: Data::Run(first), position, .. }) if *first == self.layers[old].first && *position == own)
                && (layer.operands.len(), &layer.nest.parallel[..]) == (operands, &[1, op.operands[1].ty().count()])
                && layer.nest.reduction.is_empty()
                && layer.op.regions.iter().all(|region| region.body().is_empty())
        };
        ensure!(
            is_copy(&self.layers[old], 1) && is_copy(&self.layers[new], 2),
            "a state's two nests must be as convert-loop-to-sched makes them"
        );
        let placeholder = &mut self.layers[old].operands[0];
        (placeholder.data, placeholder.splat) = (Data::Constant(Tensor::splat(op.operands[1].shape(), 0.0)?), Some(0));
        (self.layers[old].lasts, self.layers[new].lasts) = (true, true);
        Ok(())
    }

    /// The state before each step.
    fn close(&mut self, op: &Op, operands: &[Data]) -> Result<Data> {
        self.feed_back([&op.operands[0], &op.operands[1]])?;
        let (step, all) = (op.operands[0].ty().count(), op.operands[1].ty().count());
        Ok(Data::Picked([operands[0].pick(0..step)?, operands[1].pick(0..all - step)?].concat().into()))
    }

    fn add(&mut self, op: &'f Op, operands: Vec<Data>, registry: &Registry) -> Result<Data> {
        let constant = |data: &Data| if let Data::Constant(tensor) = data { Some(tensor.clone()) } else { None };
        if sched::is_scheduled(op) {
            let nest = Nest::read(&op.attrs)?;
            let operand = |(index, data): (usize, Data)| {
                // Lone numbers are the model's own, such as the start of a sum.
                let is_known = !self.is_reloadable || op.operands[index].shape().is_empty();
                let known = constant(&data).filter(|_| is_known);
                let splat = known.as_ref().filter(|tensor| tensor.bits().all_equal());
                let splat = splat.and_then(|tensor| tensor.bits().next()).map(|bits| bits as u32);
                let ends = known.and_then(|tensor| tensor.ints().ok()?.iter().copied().minmax().into_option());
                let ty = op.operands[index].ty();
                let narrowest = narrowest::of_data(&data, ty.elem(), &self.layers);
                Operand {
                    position: nest.position(index, ty.shape()),
                    elem: ty.elem(),
                    narrowest,
                    data,
                    splat,
                    range: ends.unwrap_or(range(narrowest).into_inner()).into(),
                }
            };
            let operands = operands.into_iter().enumerate().map(operand).collect_vec();
            let (sum, elem) = (Sum::of(op, &nest, &operands, self.is_reloadable)?, op.result()?.ty().elem());
            let first = self.number(op.result()?)?;
            let forest = (op.name == sched::FOREST).then(|| Forest::from_attrs(&op.attrs)).transpose()?;
            let ensemble = forest.map(|forest| Ensemble::new(forest, op.operands[0].shape()[1], self.is_reloadable));
            self.layers.push(Layer {
                op,
                nest,
                ensemble,
                operands,
                combiner: combiner(&op.regions[0]),
                sum,
                elem,
                first,
                recurrent: false,
                feeds_back: false,
                buffer: self.layers.len(),
                lasts: false,
                reads_state: false,
                sources: Vec::new(),
            });
            return Ok(Data::Run(first));
        }
        if op.name == loops::QUANTIZE || op.name == loops::DEQUANTIZE {
            return Ok(operands[0].clone());
        }
        let known = [loops::CONSTANT, loops::RESHAPE, loops::VIEW, loops::PAD, loops::CONCAT].contains(&&*op.name);
        ensure!(known, "'{}' has no schedule; lower it to sched.nest first", op.name);
        if let Some(tensors) = operands.iter().map(constant).collect::<Option<Vec<_>>>() {
            return Ok(Data::Constant(registry.get(&op.name)?.evaluate(&tensors, &op.attrs)?.swap_remove(0)));
        }
        ensure!(op.result()?.ty().count() <= MAX_ELEMENTS, "a view holds more than {MAX_ELEMENTS} elements");
        match op {
            _ if let Some(view) = loops::View::of(op) => {
                Ok(Data::Picked(operands[0].pick(view_positions(view.x().shape(), &op.attrs)?)?))
            }
            _ if let Some(pad) = Pad::of(op) => {
                let (mut elements, source) = (vec![None; op.result()?.ty().count()], pad.x());
                let inside = padded_positions(source.shape(), &op.attrs)?;
                inside
                    .zip(&*operands[0].pick(0..source.ty().count())?)
                    .for_each(|(at, &element)| elements[at] = Some(element));
                Ok(Data::Padded(elements.into(), pad.value()?))
            }
            _ if let Some(concat) = Concat::of(op) => {
                let (axis, mut elements) = (concat.axis()?, Vec::new());
                for row in 0..op.result()?.shape()[..axis].iter().product() {
                    for (data, part) in operands.iter().zip(&op.operands) {
                        let length: usize = part.shape()[axis..].iter().product();
                        elements.extend_from_slice(&data.pick(row * length..(row + 1) * length)?);
                    }
                }
                Ok(Data::Picked(elements.into()))
            }
            _ => Ok(operands[0].clone()),
        }
    }
}

/// Each state, with the op that keeps it.
fn states(body: &Region) -> Result<Vec<(&Op, &Op)>> {
    let pair = |state: &'_ Op| {
        let keeps = body.ops.iter().filter(|op| op.name == loops::KEEP && op.attrs.raw("id") == state.attrs.raw("id"));
        let fits =
            |keep: &&Op| matches!(&keep.operands[..], [_, old] if old.ty().count() == state.results[0].ty().count());
        let keep = keeps.exactly_one().ok().filter(fits);
        keep.ok_or_else(|| error!("a state needs one '{}' that is scheduled", loops::KEEP).at(&state.location))
    };
    body.ops.iter().filter(|op| op.name == loops::STATE).map(|state| Ok((state, pair(state)?))).collect()
}

/// The host converts numbers only as they enter and leave.
fn formats(body: &Region) -> Result<Vec<Option<Format>>> {
    let (uses, mut formats) = (body.use_counts(), ValueMap::default());
    for op in body.body().iter().filter(|op| op.name == loops::QUANTIZE || op.name == loops::DEQUANTIZE) {
        let (from, to) = (&op.operands[0], op.result()?);
        let (real, integers, at_port) = match &*op.name {
            loops::QUANTIZE => (from, to, body.args.contains(from) && uses[from] == 1),
            _ => (
                to,
                from,
                body.yielded().iter().filter(|value| *value == to).count() == uses.get(to).copied().unwrap_or(0),
            ),
        };
        if !at_port {
            let error = error!("'{}' must be all that stands between a port and the nests", op.name);
            return Err(error.help("convert with loop.to_integer and loop.to_float instead").at(&op.location));
        }
        formats.insert(real.clone(), Format::read(&op.attrs, integers.ty().elem())?);
    }
    let format = |value: &Value| {
        ensure!(value.ty().elem() == Elem::F32, "a model takes and gives f32, not {}", value.ty());
        Ok(formats.get(value).copied())
    };
    body.args.iter().chain(body.yielded()).map(format).collect()
}
