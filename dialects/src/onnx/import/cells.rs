//! Finds a plain, gated or long short-term memory cell in the trips of an unrolled loop, and rolls them up into ONNX's
//! RNN, GRU or LSTM. The weights are then stored once, however long the sequence is.

mod affine;

use itertools::{Itertools, chain};
use rustc_hash::FxHashSet;

use self::affine::{Affine, Forms};
use crate::ir::{Attrs, Builder, Elem, Location, Op, Tensor, Value, ValueMap};
use crate::onnx::CONSTANT;
use crate::onnx::operator::REGISTRY;
use crate::{Result, attrs};

/// Those that a recurrent layer has too, and that take no attribute.
const ACTIVATIONS: [&str; 4] = ["Sigmoid", "Tanh", "Relu", "Softsign"];

pub struct Trip<'o> {
    pub ops: &'o [Op],
    /// The states that it starts from, and those that it hands on.
    pub before: Vec<Value>,
    pub after: Vec<Value>,
}

#[derive(PartialEq)]
struct Cell {
    op_type: &'static str,
    attrs: Attrs,
    /// ONNX's W, R and B.
    parameters: [Tensor; 3],
    /// Which of the loop's states is the hidden one. An LSTM's other state is its memory.
    hidden: usize,
}

/// The ops that replace the loop's `ops`, if all trips are steps of one cell. They define the values that are `used`.
pub fn roll_up(
    ops: &[Op],
    trips: &[Trip],
    constants: &ValueMap<Tensor>,
    used: FxHashSet<Value>,
    location: Location,
) -> Result<Option<Vec<Op>>> {
    let [first, .., last] = trips else { return Ok(None) };
    let mut stateful: FxHashSet<Value> = first.before.iter().cloned().collect();
    for op in ops {
        if op.operands.iter().any(|operand| stateful.contains(operand)) {
            stateful.extend(op.results.iter().cloned());
        }
    }
    let constant = |value: &Value| constants.get(value).filter(|_| !stateful.contains(value));
    let step = |trip| Matcher::new(trip, &constant).cell().filter(|(_, x)| !stateful.contains(x));
    let Some((cell, _)) = step(first) else { return Ok(None) };
    let inputs = trips.iter().map(|trip| step(trip).filter(|(other, _)| *other == cell).map(|(_, x)| x));
    let Some(inputs) = inputs.collect::<Option<Vec<_>>>() else { return Ok(None) };

    let (later, earlier): (Vec<_>, _) =
        ops.iter().cloned().partition(|op| op.results.iter().any(|it| stateful.contains(it)));
    let mut builder = Builder::new(&REGISTRY);
    builder.location = location;
    earlier.into_iter().for_each(|op| drop(builder.push(op)));
    let results = add_layer(&mut builder, &cell, &inputs, &first.before)?;
    // Each hidden state and the last memory are now views of the layer's results.
    let hidden = trips.iter().enumerate().map(|(step, trip)| (trip, cell.hidden, 0, step));
    let mut replaced = FxHashSet::default();
    for (trip, state, result, step) in hidden.chain((results.len() > 2).then(|| (last, 1 - cell.hidden, 2, 0))) {
        let value = Matcher::source(trip, &trip.after[state]).clone();
        let index = Tensor::from_ints(&[], Elem::I64, vec![step as i64])?;
        let one = builder.value("onnx.Gather", &results[result..=result], attrs! { indices = index })?;
        let reshape = Op::new("onnx.Reshape", vec![one], attrs! { shape = value.shape() }, Vec::new());
        builder.push(Op { results: vec![value.clone()], ..reshape });
        replaced.insert(value);
    }
    let later = later.into_iter().filter(|op| !op.results.iter().any(|result| replaced.contains(result)));
    Ok(Some(live(chain(builder.ops, later).collect(), used)))
}

/// The ops that lead to a used value. Constants stay, since the importer may still refer to them.
fn live(ops: Vec<Op>, mut used: FxHashSet<Value>) -> Vec<Op> {
    let is_live = |op: &Op| {
        let is_live = op.name == CONSTANT || op.results.iter().any(|result| used.contains(result));
        used.extend(op.operands.iter().filter(|_| is_live).cloned());
        is_live
    };
    let mut live = ops.into_iter().rev().filter(is_live).collect_vec();
    live.reverse();
    live
}

fn add_layer(builder: &mut Builder, cell: &Cell, inputs: &[Value], initial: &[Value]) -> Result<Vec<Value>> {
    let mut unsqueezed =
        |x: &Value| builder.value("onnx.Unsqueeze", std::slice::from_ref(x), attrs! { axes = vec![0i64] });
    let steps: Vec<_> = inputs.iter().map(&mut unsqueezed).try_collect()?;
    let states: Vec<_> = initial.iter().cycle().skip(cell.hidden).take(initial.len()).map(unsqueezed).try_collect()?;
    let mut operands = vec![builder.value("onnx.Concat", &steps, attrs! { axis = 0i64 })?];
    for parameter in &cell.parameters {
        operands.push(builder.value(CONSTANT, &[], attrs! { value = parameter.clone() })?);
    }
    let mut attrs = cell.attrs.clone();
    attrs.set("given", &["B", "initial_h", "initial_c"][..=states.len()]);
    builder.op(format!("onnx.{}", cell.op_type), &[operands, states].concat(), attrs)
}

/// An activation, and the sum that it is applied to.
struct Gate<'o> {
    activation: &'o str,
    sum: Affine,
}

struct Matcher<'t, 'c> {
    trip: &'t Trip<'t>,
    forms: Forms<'c>,
    constant: &'c dyn Fn(&Value) -> Option<&'c Tensor>,
}

impl<'t, 'c> Matcher<'t, 'c> {
    fn new(trip: &'t Trip, constant: &'c dyn Fn(&Value) -> Option<&'c Tensor>) -> Self {
        Self { trip, forms: Forms::of(trip.ops, constant), constant }
    }

    /// The value that this one is a copy of.
    fn source<'v>(trip: &'v Trip, value: &'v Value) -> &'v Value {
        let earlier = |value: &'v Value, op: &'v Op| match op.mnemonic() {
            "Identity" if op.results.contains(value) => &op.operands[0],
            _ => value,
        };
        trip.ops.iter().rev().fold(value, earlier)
    }

    fn defining_op(&self, value: &Value) -> Option<&'t Op> {
        let value = Self::source(self.trip, value);
        self.trip.ops.iter().find(|op| op.results.contains(value))
    }

    fn operands(&self, value: &Value, op_type: &str) -> Option<[&'t Value; 2]> {
        let op = self.defining_op(value).filter(|op| op.mnemonic() == op_type && op.attrs.raw("axis").is_none())?;
        let [a, b] = &op.operands[..] else { return None };
        Some([a, b].map(|operand| Self::source(self.trip, operand)))
    }

    /// The operands of a commutative operator, in both orders.
    fn pairs(&self, value: &Value, op_type: &str) -> impl Iterator<Item = [&'t Value; 2]> {
        self.operands(value, op_type).into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
    }

    /// What `value` is the product of, besides `factor`.
    fn cofactor(&self, value: &Value, factor: &Value) -> Option<&'t Value> {
        self.pairs(value, "Mul").find(|[first, _]| *first == factor).map(|[_, other]| other)
    }

    fn activated(&self, value: &Value) -> Option<(&'t str, &'t Value)> {
        let op = self.defining_op(value).filter(|op| ACTIVATIONS.contains(&op.mnemonic()))?;
        Some((op.mnemonic(), Self::source(self.trip, &op.operands[0])))
    }

    fn gate(&self, value: &Value) -> Option<Gate<'t>> {
        let (activation, sum) = self.activated(value)?;
        Some(Gate { activation, sum: self.forms.get(sum, self.trip.before[0].shape())? })
    }

    /// The trip's cell, and the input of this step.
    fn cell(&self) -> Option<(Cell, Value)> {
        let Trip { before, after, .. } = self.trip;
        let Ok([_, _]) = chain(before, after).map(Value::shape).all_equal_value() else { return None };
        match before.len() {
            1 => self.plain().or_else(|| self.gated()),
            2 => self.with_memory(0).or_else(|| self.with_memory(1)),
            _ => None,
        }
    }

    fn plain(&self) -> Option<(Cell, Value)> {
        let gate = self.gate(&self.trip.after[0])?;
        self.layer("RNN", attrs! { activations = vec![gate.activation] }, 0, &[&gate.sum], None)
    }

    /// c' = f c + i g, and h' = o act(c').
    fn with_memory(&self, hidden: usize) -> Option<(Cell, Value)> {
        let (old, new) = (&self.trip.before[1 - hidden], Self::source(self.trip, &self.trip.after[1 - hidden]));
        let (output, shown) = self.pairs(&self.trip.after[hidden], "Mul").find_map(|[output, shown]| {
            Some((self.gate(output)?, self.activated(shown).filter(|(_, memory)| *memory == new)?.0))
        })?;
        let (forget, added) =
            self.pairs(new, "Add").find_map(|[kept, added]| Some((self.cofactor(kept, old)?, added)))?;
        let is_gate = |gate: &Gate| gate.activation == output.activation;
        let forget = self.gate(forget).filter(is_gate)?;
        let (input, candidate) = self
            .pairs(added, "Mul")
            .find_map(|[input, candidate]| self.gate(input).filter(is_gate).zip(self.gate(candidate)))?;
        let attrs = attrs! { activations = vec![output.activation, candidate.activation, shown] };
        self.layer("LSTM", attrs, hidden, &[&input.sum, &output.sum, &forget.sum, &candidate.sum], None)
    }

    /// The update gate z and the candidate n, of h' = z h + (1 - z) n or of h' = n + z (h - n).
    fn blend(&self) -> Option<[&'t Value; 2]> {
        let old = &self.trip.before[0];
        let is_one =
            |value| (self.constant)(value).is_some_and(|it| it.bits().all(|bits| bits == 1f32.to_bits().into()));
        self.pairs(&self.trip.after[0], "Add").find_map(|[first, second]| {
            self.pairs(second, "Mul").find_map(|[difference, factor]| match self.operands(difference, "Sub")? {
                [one, update] if is_one(one) && self.cofactor(first, old) == Some(update) => Some([update, factor]),
                operands => (operands == [old, first]).then_some([factor, first]),
            })
        })
    }

    fn gated(&self) -> Option<(Cell, Value)> {
        let (old, [update, candidate]) = (&self.trip.before[0], self.blend()?);
        let (update, candidate) = (self.gate(update)?, self.gate(candidate)?);
        let factors = |product| self.pairs(product, "Mul").map(move |[reset, scaled]| (product, reset, scaled));
        candidate.sum.variables().flat_map(factors).find_map(|(product, reset, scaled)| {
            let reset = self.gate(reset).filter(|reset| reset.activation == update.activation)?;
            // The reset gate scales either the state or the state's product with the weights.
            let (is_after, scaled) = (scaled != old, self.forms.get(scaled, old.shape())?);
            let is_alone = scaled.variables().eq([old]) && !candidate.sum.variables().contains(old);
            (is_alone && (!is_after || candidate.sum.adds(product))).then_some(())?;
            let weights = if is_after { scaled.weights(old) } else { candidate.sum.weights(product) }.ok()?;
            let activations = vec![update.activation, candidate.activation];
            let attrs = attrs! { activations = activations, linear_before_reset = i64::from(is_after) };
            self.layer(
                "GRU",
                attrs,
                0,
                &[&update.sum, &reset.sum, &candidate.sum],
                Some((product, weights, scaled.bias)),
            )
        })
    }

    /// `sums` are the gates', in ONNX's order. A GRU's last one reads the state through a product with the reset gate:
    /// `reset` is that product, with the state's weights and bias.
    fn layer(
        &self,
        op_type: &'static str,
        attrs: Attrs,
        hidden: usize,
        sums: &[&Affine],
        reset: Option<(&Value, Tensor, Tensor)>,
    ) -> Option<(Cell, Value)> {
        let (state, last) = (&self.trip.before[hidden], sums.len() - 1);
        let is_input = |at: usize, variable: &Value| {
            variable != state && !(at == last && reset.as_ref().is_some_and(|(product, ..)| *product == variable))
        };
        let mut inputs =
            sums.iter().enumerate().flat_map(|(at, sum)| sum.variables().filter(move |it| is_input(at, it)));
        let input = inputs.all_equal_value().ok()?;
        let matrices = |variable| sums.iter().map(|sum| sum.weights(variable).ok()).collect::<Option<Vec<_>>>();
        let (of_input, mut of_state) = (matrices(input)?, matrices(state)?);
        let zeros = Tensor::splat(&[1, state.shape()[1]], 0.0).ok()?;
        let mut biases = sums.iter().map(|sum| sum.bias.clone()).chain(vec![zeros; sums.len()]).collect_vec();
        if let Some((_, weights, bias)) = &reset {
            (of_state[last], biases[sums.len() + last]) = (weights.clone(), bias.clone());
        }
        let stacked = |matrices: &[Tensor]| {
            let rows = Tensor::concat(matrices, 1).and_then(|all| all.transposed(&[1, 0])).ok()?;
            rows.reshaped(&[&[1], rows.shape()].concat()).ok()
        };
        let parameters = [stacked(&of_input)?, stacked(&of_state)?, Tensor::concat(&biases, 1).ok()?];
        Some((Cell { op_type, attrs, parameters, hidden }, input.clone()))
    }
}
