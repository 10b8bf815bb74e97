//! Lowers a recurrence to nests over all its steps, which read the states of the step before from `loop.feedback`.
//!
//! Each direction becomes a dense layer over all steps, for the inputs, and one `nn.recurrence`. Its weights hold all
//! the gates side by side, so a step is one product, or two in a GRU that resets before its product. Under quantisation
//! those products can be integer sums, while the gates stay in float32.
//!
//! In the `loop` dialect a recurrence is ordinary nests whose first axis is time. They read the state of the step
//! before from `loop.feedback`, which the `loop.close` of the same `id` defines. So the strategies and splits of dense
//! layers apply, and a step starts as soon as its input has arrived.
//!
//! There are two cases:
//!
//! - **The layer fits a tile.** Each state overwrites the one before in that tile's memory.
//! - **The product is split.** The new state is multicast back to the pieces on a stream. In the kernels of that cycle,
//!   `chess_separator_scheduler()` keeps a read behind the write that it waits for.
//!
//! The interpreters run such a cycle again until nothing in it changes, which can take one run for each step.

use gaia_dialects::ir::{AffineExpr, AffineMap, Attrs, Builder, Elem, Op, Quant, Tensor, Type, Value};
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::nn::{Activation, Cell, IntegerProduct, Recurrence};
use gaia_dialects::{Result, attrs, bail, error, qnn};
use itertools::Itertools;

use super::{add_nest, constant, contraction, integer, scalar, view};

/// The axes of every nest are step, row of the batch and unit. A product has a fourth, which it sums over.
const AXES: usize = 3;

/// A tensor, and what a nest reads of it.
type Read = (Value, AffineMap);

pub(super) fn reverse(builder: &mut Builder, x: &Value) -> Result<Value> {
    let mut map = AffineMap::projection(x.shape().len(), 0..x.shape().len());
    (map.results[0].coefficients[0], map.results[0].constant) = (-1, x.shape()[0] as i64 - 1);
    view(builder, x, x.shape(), map)
}

/// Reads along some axes, the last of them from `start`.
fn read(x: &Value, dims: usize, axes: &[usize], start: usize) -> Read {
    let mut map = AffineMap::projection(dims, axes.iter().copied());
    map.results[axes.len() - 1].constant = start as i64;
    (x.clone(), map)
}

/// Writes the scalar body of a nest.
struct Body<'a, 'r> {
    builder: &'a mut Builder<'r>,
    layer: &'a Recurrence,
}

impl Body<'_, '_> {
    fn op(&mut self, function: &str, operands: &[&Value]) -> Result<Value> {
        scalar(self.builder, function, &operands.iter().copied().cloned().collect_vec())
    }

    fn by(&mut self, function: &str, x: &Value, number: f32) -> Result<Value> {
        let number = self.builder.value(loops::SCALAR, &[], attrs! { value = number })?;
        self.op(function, &[x, &number])
    }

    /// sum + a * b
    fn add_product(&mut self, sum: &Value, a: &Value, b: &Value) -> Result<Value> {
        self.op("mul", &[a, b]).and_then(|product| self.op("add", &[sum, &product]))
    }

    fn clamp(&mut self, x: &Value, low: f32, high: f32) -> Result<Value> {
        self.by("max", x, low).and_then(|x| self.by("min", &x, high))
    }

    fn apply(&mut self, activation: Activation, x: &Value) -> Result<Value> {
        match activation {
            Activation::Relu => self.op("relu", &[x]),
            Activation::Sigmoid => self.op("sigmoid", &[x]),
            Activation::Tanh => self.op("tanh", &[x]),
            Activation::Softsign => {
                let size = self.op("abs", &[x]).and_then(|size| self.by("add", &size, 1.0))?;
                self.op("div", &[x, &size])
            }
            Activation::LeakyRelu { alpha } => {
                let leak = self.by("mul", x, alpha)?;
                self.op(if alpha <= 1.0 { "max" } else { "min" }, &[x, &leak])
            }
            Activation::Affine { alpha, beta } => self.by("mul", x, alpha).and_then(|x| self.by("add", &x, beta)),
            Activation::HardSigmoid { alpha, beta } => {
                self.apply(Activation::Affine { alpha, beta }, x).and_then(|x| self.clamp(&x, 0.0, 1.0))
            }
            Activation::ScaledTanh { alpha, beta } => {
                self.by("mul", x, beta).and_then(|x| self.op("tanh", &[&x])).and_then(|x| self.by("mul", &x, alpha))
            }
        }
    }

    /// One of the layer's activations, on a gate's sum.
    fn activate(&mut self, index: usize, sum: &Value) -> Result<Value> {
        let sum = self.layer.clip.map_or(Ok(sum.clone()), |limit| self.clamp(sum, -limit, limit))?;
        self.apply(self.layer.activations[index], &sum)
    }

    /// A gate that may also look at an LSTM's memory.
    fn peep(&mut self, sum: &Value, peephole: Option<&Value>, memory: &Value) -> Result<Value> {
        let sum = peephole.map_or(Ok(sum.clone()), |peephole| self.add_product(sum, peephole, memory))?;
        self.activate(0, &sum)
    }

    /// A GRU's new state, from the sums of its update gate and its candidate.
    fn blend(&mut self, update: &Value, candidate: &Value, old: &Value) -> Result<Value> {
        let (update, candidate) = (self.activate(0, update)?, self.activate(1, candidate)?);
        self.op("sub", &[old, &candidate]).and_then(|change| self.add_product(&candidate, &update, &change))
    }
}

/// The rounded state times the columns of the weights from `first` on, as floats of this shape.
fn integer_sums(
    builder: &mut Builder,
    product: &IntegerProduct,
    [state, weights]: [&Value; 2],
    shape: &[usize],
    first: usize,
) -> Result<Value> {
    let known = builder.defining_op(weights).and_then(Op::constant);
    let weights = known.ok_or_else(|| error!("weights of integers must be constant"))?.sliced(1, first, shape[2])?;
    let (weights, bias) = (constant(builder, weights)?, Tensor::from_ints(&shape[2..], Elem::I32, vec![0; shape[2]])?);
    let bias = constant(builder, bias)?;
    // Each step is lowered as the `qnn` op that it is. `from` is the type of its first operand.
    let mut step = |name: &'static str, operands: &[Value], attrs: Attrs, from: Elem, result: Type| {
        let mut types = operands.iter().map(|operand| operand.ty().clone()).collect_vec();
        types[0] = Type::tensor(operands[0].shape(), from);
        integer::lower(builder, &Op::new(name, operands.to_vec(), attrs, vec![result]), &types, false)
    };
    let (narrow, words) = (Elem::Quant(product.state), Quant::full(Elem::I32, product.sums.scale(), 0)?);
    let attrs = qnn::with_type(attrs!(), product.state);
    let rounded =
        step(qnn::QUANTIZE, std::slice::from_ref(state), attrs, Elem::F32, Type::tensor(state.shape(), narrow))?;
    let attrs = qnn::with_type(attrs! { shift = product.shift }, words);
    let sums = step(qnn::DENSE, &[rounded, weights, bias], attrs, narrow, Type::tensor(shape, Elem::Quant(words)))?;
    step(qnn::DEQUANTIZE, &[sums], attrs!(), Elem::Quant(product.sums), Type::tensor(shape, Elem::F32))
}

struct Steps<'a, 'r> {
    builder: &'a mut Builder<'r>,
    layer: Recurrence,
    /// That of a state at all steps.
    shape: [usize; AXES],
    weights: &'a Value,
    integer: Option<IntegerProduct>,
    initial: &'a Value,
    first_id: usize,
}

impl Steps<'_, '_> {
    fn gate(&self, x: &Value, gate: usize) -> Read {
        read(x, AXES, &[0, 1, 2], gate * self.shape[2])
    }

    /// The sums of some gates: their part of `start`, plus a state times their weights.
    fn product(&mut self, state: &Value, gates: std::ops::Range<usize>, start: &Value) -> Result<Value> {
        let ([steps, batch, hidden], dims) = (self.shape, AXES + 1);
        let (first, start_axes) = (gates.start * hidden, &[0, 1, 2][AXES - start.shape().len()..]);
        let parallel = vec![steps, batch, gates.len() * hidden];
        if let Some(product) = &self.integer {
            let sums = integer_sums(self.builder, product, [state, self.weights], &parallel, first)?;
            let units = constant(self.builder, product.units.clone())?;
            let reads = [
                read(&sums, AXES, &[0, 1, 2], 0),
                read(&units, AXES, &[2], first),
                read(start, AXES, start_axes, first),
            ];
            let (operands, maps): (Vec<_>, _) = reads.into_iter().unzip();
            return contraction(self.builder, &Nest { parallel, reduction: Vec::new(), maps }, &operands);
        }
        let reads = [
            read(state, dims, &[0, 1, 3], 0),
            read(self.weights, dims, &[3, 2], first),
            read(start, dims, start_axes, first),
        ];
        let (operands, maps): (Vec<_>, _) = reads.into_iter().unzip();
        let nest = Nest { parallel, reduction: vec![hidden], maps };
        contraction(self.builder, &nest, &operands)
    }

    /// The sums of the first gates. In a lone step each has its own nest, so that a kernel can take some units of every
    /// gate, and start on one gate while it sums the next.
    fn sums<const GATES: usize>(&mut self, state: &Value, start: &Value) -> Result<[Read; GATES]> {
        let is_lone = self.shape[0] == 1;
        let groups = if is_lone {
            (0..GATES).map(|gate| gate..gate + 1).collect()
        } else {
            std::iter::once(0..GATES).collect_vec()
        };
        let sums: Vec<_> = groups.into_iter().map(|gates| self.product(state, gates, start)).try_collect()?;
        Ok(std::array::from_fn(|gate| if is_lone { self.gate(&sums[gate], 0) } else { self.gate(&sums[0], gate) }))
    }

    fn each_unit(
        &mut self,
        reads: Vec<Read>,
        body: impl FnOnce(&mut Body, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let ((operands, maps), layer): ((Vec<_>, _), _) = (reads.into_iter().unzip(), &self.layer);
        let nest = Nest { parallel: self.shape.to_vec(), reduction: Vec::new(), maps };
        add_nest(self.builder, &nest, &operands, |builder, args| body(&mut Body { builder, layer }, args))
    }

    fn initial_map(state: usize) -> AffineMap {
        let mut map = AffineMap::projection(AXES, 0..AXES);
        map.results[0] = AffineExpr::constant(AXES, state as i64);
        map
    }

    fn previous(&mut self, state: usize) -> Result<Value> {
        if self.shape[0] == 1 {
            return view(self.builder, self.initial, &self.shape, Self::initial_map(state));
        }
        self.builder.value(loops::FEEDBACK, &[], attrs! { id = self.first_id + state, shape = &self.shape[..] })
    }

    /// The nest that gives a state. It comes after a copy of the initial state, which takes the same place in memory.
    fn state(
        &mut self,
        state: usize,
        reads: Vec<Read>,
        body: impl FnOnce(&mut Body, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        if self.shape[0] == 1 {
            return self.each_unit(reads, body);
        }
        let maps = vec![Self::initial_map(state)];
        let nest = Nest { parallel: vec![1, self.shape[1], self.shape[2]], reduction: Vec::new(), maps };
        let initial = add_nest(self.builder, &nest, std::slice::from_ref(self.initial), |_, args| Ok(args[0].clone()))?;
        let states = self.each_unit(reads, body)?;
        self.builder.value(loops::CLOSE, &[initial, states.clone()], attrs! { id = self.first_id + state })?;
        Ok(states)
    }

    fn lstm(&mut self, x: &Value, hidden: &Value, peepholes: Option<&Value>) -> Result<Vec<Value>> {
        let peephole = |gate: i64| {
            let results = vec![AffineExpr::constant(AXES, gate), AffineExpr::dim(AXES, 2)];
            peepholes.map(|peepholes| (peepholes.clone(), AffineMap { dims: AXES, results }))
        };
        let (old, [input, output, forget, candidate]) = (self.previous(1)?, self.sums(hidden, x)?);
        let reads = [self.gate(&old, 0), input, forget, candidate];
        let memory =
            self.state(1, reads.into_iter().chain(peephole(0)).chain(peephole(2)).collect(), |body, args| {
                let kept = body
                    .peep(&args[2], args.get(5), &args[0])
                    .and_then(|forget| body.op("mul", &[&forget, &args[0]]))?;
                let (input, candidate) = (body.peep(&args[1], args.get(4), &args[0])?, body.activate(1, &args[3])?);
                body.add_product(&kept, &input, &candidate)
            })?;
        let reads = [self.gate(&memory, 0), output].into_iter().chain(peephole(1)).collect();
        let hidden = self.state(0, reads, |body, args| {
            let output = body.peep(&args[1], args.get(2), &args[0])?;
            body.apply(body.layer.activations[2], &args[0]).and_then(|shown| body.op("mul", &[&output, &shown]))
        })?;
        Ok(vec![hidden, memory])
    }

    fn gru(&mut self, x: &Value, old: &Value) -> Result<Value> {
        let [update, reset] = self.sums(old, x)?;
        let reset = self.each_unit(vec![reset, self.gate(old, 0)], |body, args| {
            body.activate(0, &args[0]).and_then(|reset| body.op("mul", &[&reset, &args[1]]))
        })?;
        let candidate = self.product(&reset, 2..3, x)?;
        let reads = vec![update, self.gate(&candidate, 0), self.gate(old, 0)];
        self.state(0, reads, |body, args| body.blend(&args[0], &args[1], &args[2]))
    }

    fn gru_reset_after(&mut self, x: &Value, old: &Value, bias: &Value) -> Result<Value> {
        let sums = self.sums::<3>(old, bias)?.into_iter().enumerate();
        let gates = sums.flat_map(|(gate, sum)| [self.gate(x, gate), sum]);
        self.state(0, gates.chain([self.gate(old, 0)]).collect(), |body, args| {
            let reset = body.op("add", &[&args[2], &args[3]]).and_then(|sum| body.activate(0, &sum))?;
            let (candidate, update) =
                (body.add_product(&args[4], &reset, &args[5])?, body.op("add", &[&args[0], &args[1]])?);
            body.blend(&update, &candidate, &args[6])
        })
    }
}

pub(super) fn lower(builder: &mut Builder, op: &Op) -> Result<Vec<Value>> {
    let ([x, weights, initial, extra @ ..], &[steps, batch, hidden]) = (&op.operands[..], op.results[0].shape()) else {
        bail!("expected a recurrence");
    };
    let (layer, first_id) =
        (Recurrence::read(&op.attrs)?, builder.ops.iter().filter(|op| op.name == loops::CLOSE).count());
    let integer = IntegerProduct::read(&op.attrs, weights.ty())?;
    let mut steps = Steps { builder, layer, shape: [steps, batch, hidden], weights, integer, initial, first_id };
    let old = steps.previous(0)?;
    Ok(vec![match steps.layer.cell {
        Cell::Lstm => return steps.lstm(x, &old, extra.first()),
        Cell::Gru => steps.gru(x, &old)?,
        Cell::GruResetAfter => steps.gru_reset_after(x, &old, &extra[0])?,
        Cell::Rnn => {
            let sums = steps.product(&old, 0..1, x)?;
            steps.state(0, vec![steps.gate(&sums, 0)], |body, args| body.activate(0, &args[0]))?
        }
    }])
}
