//! Recurrent layers.

use itertools::Itertools;

use super::float_shape;
use crate::fixed_point::{NARROW_ACCUMULATOR_BITS, narrow};
use crate::fixed_point::{shift_to_fit, stated_type, with_type};
use crate::ir::{Attrs, Data, Elem, OpDef, Quant, Tensor, Type, shape};
use crate::{Result, attrs, bail, ensure, error};

pub const RECURRENCE: &str = "nn.recurrence";
pub const REVERSE: &str = "nn.reverse";

/// Integer sums are kept below this, where they become floats soonest.
const SUM_LIMIT: i64 = 1 << 21;

/// How the gates of a step make its state. Gates lie side by side, in ONNX's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Rnn,
    /// Update, reset and candidate. The reset gate scales the state, before its product.
    Gru,
    /// The reset gate scales the product instead.
    GruResetAfter,
    /// Input, output, forget and candidate.
    Lstm,
}

impl Cell {
    const ALL: [Self; 4] = [Self::Rnn, Self::Gru, Self::GruResetAfter, Self::Lstm];

    pub fn name(self) -> &'static str {
        ["rnn", "gru", "gru_reset_after", "lstm"][self as usize]
    }

    pub fn gates(self) -> usize {
        [1, 3, 3, 4][self as usize]
    }

    /// The tensors that a step hands to the next.
    pub fn states(self) -> usize {
        1 + usize::from(self == Self::Lstm)
    }

    /// Of the gates, of the candidate, and of an LSTM's output.
    pub fn usual_activations(self) -> &'static [&'static str] {
        match self {
            Self::Rnn => &["tanh"],
            Self::Gru | Self::GruResetAfter => &["sigmoid", "tanh"],
            Self::Lstm => &["sigmoid", "tanh", "tanh"],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Relu,
    Sigmoid,
    Tanh,
    Softsign,
    LeakyRelu { alpha: f32 },
    Affine { alpha: f32, beta: f32 },
    HardSigmoid { alpha: f32, beta: f32 },
    ScaledTanh { alpha: f32, beta: f32 },
}

impl Activation {
    /// `parameter` is asked for `alpha` and then `beta`, if the function has them, and is given ONNX's default.
    pub fn named(name: &str, mut parameter: impl FnMut(&str, Option<f32>) -> Result<f32>) -> Result<Self> {
        Ok(match name {
            "relu" => Self::Relu,
            "sigmoid" => Self::Sigmoid,
            "tanh" => Self::Tanh,
            "softsign" => Self::Softsign,
            "leakyrelu" => Self::LeakyRelu { alpha: parameter("alpha", Some(0.01))? },
            "affine" => Self::Affine { alpha: parameter("alpha", None)?, beta: parameter("beta", None)? },
            "scaledtanh" => Self::ScaledTanh { alpha: parameter("alpha", None)?, beta: parameter("beta", None)? },
            "hardsigmoid" => {
                Self::HardSigmoid { alpha: parameter("alpha", Some(0.2))?, beta: parameter("beta", Some(0.5))? }
            }
            _ => {
                let error = error!("a recurrence cannot have the activation '{}'", name.escape_debug());
                return Err(
                    error.help("use Sigmoid, Tanh, Relu, HardSigmoid, LeakyRelu, Softsign, Affine or ScaledTanh")
                );
            }
        })
    }

    fn attrs(self) -> Attrs {
        match self {
            Self::Relu => attrs! { name = "relu" },
            Self::Sigmoid => attrs! { name = "sigmoid" },
            Self::Tanh => attrs! { name = "tanh" },
            Self::Softsign => attrs! { name = "softsign" },
            Self::LeakyRelu { alpha } => attrs! { name = "leakyrelu", alpha = alpha },
            Self::Affine { alpha, beta } => attrs! { name = "affine", alpha = alpha, beta = beta },
            Self::HardSigmoid { alpha, beta } => attrs! { name = "hardsigmoid", alpha = alpha, beta = beta },
            Self::ScaledTanh { alpha, beta } => attrs! { name = "scaledtanh", alpha = alpha, beta = beta },
        }
    }

    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Relu if x < 0.0 => 0.0,
            Self::LeakyRelu { alpha } if x < 0.0 => f64::from(alpha) * x,
            Self::Relu | Self::LeakyRelu { .. } => x,
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Tanh => x.tanh(),
            Self::Softsign => x / (1.0 + x.abs()),
            Self::Affine { alpha, beta } => f64::from(alpha) * x + f64::from(beta),
            Self::HardSigmoid { alpha, beta } => Self::Affine { alpha, beta }.apply(x).clamp(0.0, 1.0),
            Self::ScaledTanh { alpha, beta } => f64::from(alpha) * (f64::from(beta) * x).tanh(),
        }
    }
}

/// The attributes of an `nn.recurrence`.
#[derive(Clone, Debug)]
pub struct Recurrence {
    pub cell: Cell,
    pub activations: Vec<Activation>,
    pub clip: Option<f32>,
}

impl Recurrence {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        let name: &str = attrs.get("cell")?;
        let cell = Cell::ALL.into_iter().find(|cell| cell.name() == name);
        let cell = cell.ok_or_else(|| error!("there is no cell \"{}\"", name.escape_debug()))?;
        let read = |entry: &Attrs| Activation::named(entry.get("name")?, |name, _| entry.get(name));
        let activations: Vec<_> = attrs.get::<Vec<Attrs>>("activations")?.iter().map(read).try_collect()?;
        let (expected, clip) = (cell.usual_activations().len(), attrs.optional::<f32>("clip")?);
        ensure!(activations.len() == expected, "expected {expected} activations, found {}", activations.len());
        ensure!(clip.is_none_or(|clip| clip > 0.0), "'clip' must be above 0");
        Ok(Self { cell, activations, clip })
    }

    pub fn attrs(&self) -> Attrs {
        let activations = self.activations.iter().map(|activation| activation.attrs()).collect_vec();
        let mut attrs = attrs! { cell = self.cell.name(), activations = activations };
        self.clip.into_iter().for_each(|clip| attrs.set("clip", clip));
        attrs
    }

    /// One of the activations, on a gate's sum.
    pub fn activate(&self, index: usize, sum: f64) -> f64 {
        let limit = self.clip.map_or(f64::INFINITY, f64::from);
        self.activations[index].apply(sum.clamp(-limit, limit))
    }
}

/// The product of a recurrence whose weights are integers. It reads the state rounded, and its sums become floats.
pub struct IntegerProduct {
    pub state: Quant,
    /// For each gate's sum, the real value of one step.
    pub units: Tensor,
    /// The sums are divided by 2 to this, which gives them the type `sums`.
    pub shift: usize,
    pub sums: Quant,
}

impl IntegerProduct {
    pub fn new(state: Quant, units: Tensor, weights: &Type) -> Result<Self> {
        let is_narrow = matches!(state.storage(), Elem::I8 | Elem::I16) && state.zero_point() == 0;
        ensure!(is_narrow && weights.elem() == state.storage(), "the state and the weights must share i8 or i16");
        let &[depth, width] = weights.tensor_shape()? else { bail!("expected a matrix of weights, found {weights}") };
        ensure!(units.ty() == Type::tensor(&[width], Elem::F32), "expected {width} units, found {}", units.ty());
        let worst = (depth as u128) << (16 * state.storage().bytes() - 2);
        ensure!(worst >> (NARROW_ACCUMULATOR_BITS - 1) == 0, "a sum could exceed {NARROW_ACCUMULATOR_BITS} bits");
        let shift = shift_to_fit(worst, SUM_LIMIT);
        let sums = Quant::new(Elem::I32, 2f32.powi(shift as i32), 0, [-SUM_LIMIT, SUM_LIMIT - 1])?;
        Ok(Self { state, units, shift, sums })
    }

    /// That of an op with these attributes and weights, if it has one.
    pub fn read(attrs: &Attrs, weights: &Type) -> Result<Option<Self>> {
        attrs.optional("units")?.map(|units| Self::new(stated_type(attrs)?, units, weights)).transpose()
    }

    pub fn write(self, mut attrs: Attrs) -> Attrs {
        attrs.set("units", self.units);
        with_type(attrs, self.state)
    }
}

pub(super) fn ops() -> [OpDef; 2] {
    let summary = "A recurrent layer, which gives each of its states at every step. `x` is [steps, batch, gates * \
                   hidden]: what the inputs and biases add to the gates. `weights` are [hidden, gates * hidden], and \
                   `initial` is [states, batch, hidden]. `extra` is an LSTM's peepholes [3, hidden] if it has any, or \
                   the bias [gates * hidden] of a gru_reset_after's product.";
    let recurrence = OpDef::new(RECURRENCE, summary)
        .operands(&["x", "weights", "initial"])
        .variadic("extra")
        .attr::<String>("cell", "\"rnn\", \"gru\", \"gru_reset_after\" or \"lstm\".")
        .attr::<Vec<Attrs>>("activations", "Each with its `name`, and its `alpha` and `beta` if it has them.")
        .optional_attr::<f32>("clip", "Limits the size of each gate's sum.")
        .optional_attr::<Type>("type", "With weights of integers, the type in which their product reads the state.")
        .optional_attr::<Tensor>("units", "With those, the real value of one step of each sum of that product.")
        .infer(infer)
        .eval(evaluate)
        .cost(|types, _, _| (types[0].count() as u64).saturating_mul(types[1].shape()[0] as u64 + 30));
    let reverse = OpDef::new(REVERSE, "x with its first axis backwards.")
        .operands(&["x"])
        .invertible()
        .infer(|types, _| shape::check_axis(float_shape(&types[0])?, 0).map(|()| types.to_vec()))
        .eval(|x, _| {
            let rows = x[0].floats()?.chunks(x[0].shape()[1..].iter().product::<usize>().max(1));
            Ok(vec![Tensor::from_floats(x[0].shape(), rows.rev().flatten().copied().collect())?])
        });
    [recurrence, reverse]
}

fn infer(types: &[Type], attrs: &Attrs) -> Result<Vec<Type>> {
    let (cell, is_integer) = (Recurrence::read(attrs)?.cell, IntegerProduct::read(attrs, &types[1])?.is_some());
    let shapes =
        types.iter().enumerate().map(|(at, ty)| if at == 1 && is_integer { Ok(ty.shape()) } else { float_shape(ty) });
    let shapes: Vec<_> = shapes.try_collect()?;
    let (&[steps, batch, _], &[hidden, _]) = (shapes[0], shapes[1]) else {
        bail!("expected x of 3 axes and weights of 2, found {:?} and {:?}", shapes[0], shapes[1]);
    };
    ensure!(types[0].count() > 0, "a recurrence cannot be empty");
    let width = hidden.saturating_mul(cell.gates());
    let mut expected = vec![vec![steps, batch, width], vec![hidden, width], vec![cell.states(), batch, hidden]];
    match cell {
        Cell::GruResetAfter => expected.push(vec![width]),
        Cell::Lstm if types.len() > 3 => expected.push(vec![3, hidden]),
        _ => {}
    }
    ensure!(shapes == expected, "expected operands of shapes {expected:?}, found {shapes:?}");
    Ok(vec![Type::tensor(&[steps, batch, hidden], Elem::F32); cell.states()])
}

/// In double precision: this is the reference for every later stage.
fn evaluate(operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let (layer, hidden) = (Recurrence::read(attrs)?, operands[1].shape()[0]);
    let doubles = |tensor: &Tensor| match tensor.data() {
        Data::Float(values) => values.iter().map(|&x| f64::from(x)).collect_vec(),
        Data::Int(values) => values.iter().map(|&x| x as f64).collect_vec(),
    };
    let (values, integer) =
        (operands.iter().map(doubles).collect_vec(), IntegerProduct::read(attrs, &operands[1].ty())?);
    let units = integer.as_ref().map(|integer| doubles(&integer.units)).unwrap_or_default();
    let (batch, width) = (operands[0].shape()[1], hidden * layer.cell.gates());
    let extra = |gate: usize, unit: usize| values.get(3).map_or(0.0, |extra| extra[gate * hidden + unit]);
    let product = |state: &[f64], gate: usize, unit: usize| -> f64 {
        let terms = state.iter().zip(values[1].chunks(width).map(|row| row[gate * hidden + unit]));
        let Some(integer) = &integer else { return terms.map(|(state, weight)| state * weight).sum() };
        let sum = terms.map(|(&state, weight)| integer.state.encode(state as f32) * weight as i64).sum();
        f64::from(integer.sums.decode(narrow(sum, integer.shift))) * units[gate * hidden + unit]
    };
    let mut states = values[2].chunks(hidden).map(<[f64]>::to_vec).collect_vec();
    let mut results = vec![Vec::new(); layer.cell.states()];
    for (x, row) in values[0].chunks(width).zip((0..batch).cycle()) {
        let old = states[row].clone();
        let sum = |state: &[f64], gate: usize, unit: usize| x[gate * hidden + unit] + product(state, gate, unit);
        let scaled = (0..hidden).filter(|_| layer.cell == Cell::Gru);
        let scaled = scaled.map(|unit| layer.activate(0, sum(&old, 1, unit)) * old[unit]).collect_vec();
        for unit in 0..hidden {
            let gate = |gate: usize, more: f64| layer.activate(0, sum(&old, gate, unit) + more);
            let blend = |update: f64, sum: f64| (1.0 - update) * layer.activate(1, sum) + update * old[unit];
            states[row][unit] = match layer.cell {
                Cell::Rnn => gate(0, 0.0),
                Cell::Gru => blend(gate(0, 0.0), sum(&scaled, 2, unit)),
                Cell::GruResetAfter => {
                    let reset = gate(1, extra(1, unit)) * (product(&old, 2, unit) + extra(2, unit));
                    blend(gate(0, extra(0, unit)), x[2 * hidden + unit] + reset)
                }
                Cell::Lstm => {
                    let memory = &mut states[batch + row][unit];
                    *memory = gate(2, extra(2, unit) * *memory) * *memory
                        + gate(0, extra(0, unit) * *memory) * layer.activate(1, sum(&old, 3, unit));
                    gate(1, extra(1, unit) * *memory) * layer.activations[2].apply(*memory)
                }
            };
        }
        for (state, result) in states[row..].iter().step_by(batch).zip(&mut results) {
            result.extend(state.iter().map(|&value| value as f32));
        }
    }
    results.into_iter().map(|values| Tensor::from_floats(&[operands[0].shape()[0], batch, hidden], values)).collect()
}
