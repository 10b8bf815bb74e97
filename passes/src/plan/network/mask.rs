//! Finds the work that a mask makes pointless. A score to which minus infinity is added is minus infinity, its
//! exponential is 0, and neither changes a maximum or a sum. This takes the score itself to be finite.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Elem, Region, Value, ValueMap};
use gaia_dialects::sched::Ranges;
use itertools::Itertools;

use super::{Data, Element, Layer, Network, Operand};

/// Stands for a value that depends on the inputs.
const UNKNOWN: f32 = f32::NAN;
const HIDDEN: f32 = f32::NEG_INFINITY;

#[derive(Default)]
pub struct Masks {
    /// The value of each element, if a mask settles it. Empty for a model with no mask.
    known: Vec<f32>,
    /// For each layer, whether its known results may be left out, because their readers can supply them.
    optional: Vec<bool>,
    /// For each layer, an input and a value of it with which a step of the reduction changes nothing.
    idle: Vec<Option<(usize, f32)>>,
}

fn apply(function: &Function, a: f32, b: f32) -> f32 {
    match function.name {
        "add" if a == HIDDEN || b == HIDDEN => HIDDEN,
        "sub" if a == HIDDEN => HIDDEN,
        "mul" if a == 0.0 || b == 0.0 => 0.0,
        "div" | "exact_div" if a == 0.0 && b.is_nan() => 0.0,
        _ if a.is_nan() || b.is_nan() => UNKNOWN,
        _ => (function.apply)(a, b),
    }
}

/// What is known of one value of a scalar region.
fn evaluate(region: &Region, args: impl Iterator<Item = f32>, wanted: &Value) -> f32 {
    let mut values: ValueMap<f32> = region.args.iter().cloned().zip(args).collect();
    for op in region.body() {
        let of = |value: Option<&Value>| value.and_then(|value| values.get(value).copied()).unwrap_or(UNKNOWN);
        let value = match Function::named(op.mnemonic()) {
            _ if op.results[0].ty().elem() != Elem::F32 => UNKNOWN,
            Some(function) => apply(function, of(op.operands.first()), of(op.operands.last())),
            None if op.operands.is_empty() => op.attrs.get("value").unwrap_or(UNKNOWN),
            None => UNKNOWN,
        };
        values.insert(op.results[0].clone(), value);
    }
    values.get(wanted).copied().unwrap_or(UNKNOWN)
}

fn is_mask(operand: &Operand) -> bool {
    matches!(&operand.data, Data::Constant(tensor) if tensor.floats().is_ok_and(|terms| terms.contains(&HIDDEN)))
        && operand.splat.is_none()
}

impl Masks {
    pub(super) fn find(network: &Network) -> Self {
        let layers = &network.layers;
        if !layers.iter().flat_map(Layer::operands).any(is_mask) {
            return Self::default();
        }
        let mut masks = Self { known: vec![UNKNOWN; network.elements], ..Self::default() };
        // The elements that must be in a cell.
        let mut required = network.outputs.iter().flat_map(|output| output.iter().copied()).collect_vec();
        for layer in layers {
            let operands = layer.operands().iter().zip(&layer.op.operands);
            let elements =
                operands.flat_map(|(operand, value)| (0..value.ty().count()).map(|at| operand.data.element(at)));
            let known = elements.flatten().filter(|&element| masks.value(element).is_some()).collect_vec();
            let floats = layer.op.operands.iter().all(|value| value.ty().elem() == Elem::F32);
            let plain = layer.ensemble.is_none() && !layer.recurrent && !layer.feeds_back;
            masks.idle.push(idle_input(layer).filter(|_| plain && floats && !known.is_empty()));
            if plain && (!known.is_empty() || layer.operands().iter().any(is_mask)) {
                masks.settle(layer);
            }
            required.extend(known.into_iter().filter(|_| !plain || !floats));
        }
        required.retain(|&element| masks.value(element).is_some());
        let optional = |layer: &Layer| {
            let results = layer.first..layer.first + layer.nest.parallel.iter().product::<usize>() as Element;
            results.clone().any(|element| masks.value(element).is_some())
                && !required.iter().any(|element| results.contains(element))
        };
        masks.optional = layers.iter().map(optional).collect();
        masks
    }

    fn settle(&mut self, layer: &Layer) {
        let ([body, finish], results) =
            ([0, 1].map(|at| &layer.op.regions[at]), &layer.nest.ranges()[..layer.nest.parallel.len()]);
        let read = |operand: &Operand| operand.position.over(results).map(|at| self.read(operand, at)).collect_vec();
        let inputs = layer.inputs().iter().filter(|_| layer.start().is_none()).map(read).collect_vec();
        let extras = layer.extras().iter().map(read).collect_vec();
        for at in 0..layer.nest.parallel.iter().product() {
            let value = match layer.start() {
                Some(_) => UNKNOWN,
                None => evaluate(body, inputs.iter().map(|input| input[at]), &body.yielded()[0]),
            };
            let args = std::iter::once(value).chain(extras.iter().map(|extra| extra[at]));
            let value = evaluate(finish, args, &finish.yielded()[0]);
            self.known[layer.first as usize + at] = if value == HIDDEN || value == 0.0 { value } else { UNKNOWN };
        }
    }

    fn read(&self, operand: &Operand, position: usize) -> f32 {
        match &operand.data {
            Data::Constant(tensor) => tensor.floats().map_or(UNKNOWN, |values| values[position]),
            data => data.element(position).and_then(|element| self.value(element)).unwrap_or(UNKNOWN),
        }
    }

    pub fn value(&self, element: Element) -> Option<f32> {
        self.known.get(element as usize).copied().filter(|value| !value.is_nan())
    }

    /// Whether any work could be skipped.
    pub fn hide_work(&self) -> bool {
        self.optional.contains(&true) || self.idle.iter().any(Option::is_some)
    }

    /// The share of a layer's vectors of results that a mask does not settle, if its rows lie in lanes.
    pub fn visible_share(&self, index: usize, layer: &Layer, width: usize) -> f64 {
        if self.optional.get(index) != Some(&true) {
            return 1.0;
        }
        let results = &self.known[layer.first as usize..][..layer.nest.parallel.iter().product()];
        let vectors =
            results.chunks(layer.nest.parallel.last().copied().unwrap_or(1)).flat_map(|row| row.chunks(width));
        vectors.clone().filter(|vector| vector.iter().any(|value| value.is_nan())).count() as f64
            / vectors.count() as f64
    }

    /// Whether no result of a block needs computing.
    fn hide_results(&self, index: usize, layer: &Layer, ranges: &Ranges) -> bool {
        let results = || layer.nest.result_position().over(&ranges[..layer.nest.parallel.len()]);
        self.optional.get(index) == Some(&true) && results().all(|at| self.value(layer.first + at as Element).is_some())
    }

    /// Whether a block of a reduction leaves its accumulators as they were.
    fn hide_steps(&self, index: usize, layer: &Layer, ranges: &Ranges) -> bool {
        self.idle.get(index).copied().flatten().is_some_and(|(input, idle)| {
            let operand = &layer.inputs()[input];
            operand.positions(ranges).all(|at| self.read(operand, at) == idle)
        })
    }
}

/// The blocks that no mask hides, each with whether it is the first and the last of its results. They belong
/// to the box `whole` of layer `index`.
pub fn visible<'a>(
    blocks: impl Iterator<Item = Ranges> + 'a,
    (index, whole): (usize, Ranges),
    layer: &'a Layer,
    masks: &'a Masks,
) -> Box<dyn Iterator<Item = (Ranges, [bool; 2])> + 'a> {
    let parallel = layer.nest.parallel.len();
    let blocks = blocks.map(move |ranges| {
        let reduction = || ranges.iter().zip(&whole).skip(parallel);
        let first = reduction().all(|(block, whole)| block.start == whole.start);
        let last = reduction().all(|(block, whole)| block.end == whole.end);
        (ranges, [first, last])
    });
    if !masks.hide_work() {
        return Box::new(blocks);
    }
    let same_results = blocks.peekable().batching(move |blocks| {
        let mut run = vec![blocks.next()?];
        while let Some(block) = blocks.next_if(|next| next.0[..parallel] == run[0].0[..parallel]) {
            run.push(block);
        }
        Some(run)
    });
    let runs = same_results.filter(move |run| !masks.hide_results(index, layer, &run[0].0));
    Box::new(runs.flat_map(move |run| {
        // A run keeps one block at least, which starts, spills or finishes its results as the whole run would.
        let (ends, spare) = ([run[0].1[0], run[run.len() - 1].1[1]], run[0].0.clone());
        let mut kept =
            run.into_iter().map(|block| block.0).filter(|block| !masks.hide_steps(index, layer, block)).collect_vec();
        kept.extend(kept.is_empty().then_some(spare));
        let count = kept.len();
        kept.into_iter().enumerate().map(move |(at, ranges)| (ranges, [ends[0] && at == 0, ends[1] && at + 1 == count]))
    }))
}

fn idle_input(layer: &Layer) -> Option<(usize, f32)> {
    let (body, identity) = (&layer.op.regions[0], layer.combiner.filter(|_| layer.start().is_some())?.identity()?);
    let joined = body.body().iter().find(|op| op.results == body.yielded())?;
    let term = joined.operands.iter().find(|&operand| Some(operand) != body.args.last())?;
    let is_idle = |&input: &usize| {
        let args = (0..).map(|at| if at == input { identity } else { UNKNOWN });
        !layer.inputs()[input].is_constant() && evaluate(body, args, term) == identity
    };
    (0..layer.inputs().len()).find(is_idle).map(|input| (input, identity))
}
