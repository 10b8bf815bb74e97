//! LSTM, GRU and RNN.

use itertools::{Itertools, iproduct};

use super::linear::{MAX_WORK, flag};
use crate::ir::{Attrs, Code, Elem, Tensor, Value};
use crate::nn::{self, Activation, Cell, Recurrence};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor};
use crate::onnx::operator::{Operator, given};
use crate::{Result, attrs, bail, ensure, error};

pub fn operators() -> Vec<Operator> {
    let declare = |name, summary, cell: Cell| {
        Operator::new(name, summary, &["X", "W", "R"])
            .layer()
            .skippable("B")
            .constant::<Vec<i64>>("sequence_lens", "Each must be the whole length.")
            .skippable("initial_h")
            .attr::<i64>("hidden_size", "The size of the state.")
            .attr::<String>("direction", "\"forward\", \"reverse\" or \"bidirectional\".")
            .attr::<Vec<String>>("activations", "Those of each direction in turn.")
            .attr::<Vec<f32>>("activation_alpha", "For each activation that has one.")
            .attr::<Vec<f32>>("activation_beta", "For each activation that has one.")
            .attr::<f32>("clip", "Limits the size of each gate's sum.")
            .attr_in::<i64>(14..i64::MAX, "layout", "Whether the batch is the first axis.")
            .attr_in::<i64>(0..7, "output_sequence", "The outputs decide instead.")
            .eval_many(move |x, attrs| evaluate(cell, x, attrs))
            .nn_many(move |nn, x, attrs| lower(nn, cell, x, attrs))
    };
    vec![
        declare("RNN", "A plain recurrent layer.", Cell::Rnn),
        declare("GRU", "A layer of gated recurrent units.", Cell::Gru)
            .attr::<i64>("linear_before_reset", "Whether the reset gate scales the state's product, not the state."),
        declare("LSTM", "A layer of long short-term memory.", Cell::Lstm)
            .skippable("initial_c")
            .skippable("P")
            .attr::<i64>("input_forget", "It must be 0."),
    ]
}

/// A node whose attributes and shapes have been checked.
struct Layer {
    cell: Cell,
    /// Each with whether it runs backwards.
    directions: Vec<(Recurrence, bool)>,
    batch_first: bool,
    steps: usize,
    batch: usize,
    inputs: usize,
    hidden: usize,
}

const INITIAL: [&str; 2] = ["initial_h", "initial_c"];

impl Layer {
    fn read(cell: Cell, shapes: &[&[usize]], attrs: &Attrs) -> Result<Self> {
        let cell = if flag(attrs, "linear_before_reset")? { Cell::GruResetAfter } else { cell };
        let (&[first, second, inputs], &[_, _, hidden]) = (shapes[0], shapes[2]) else {
            bail!("expected X and R of 3 axes, found {:?} and {:?}", shapes[0], shapes[2]);
        };
        ensure!(first * second * inputs * hidden.min(1) > 0, "a recurrence cannot be empty");
        let batch_first = flag(attrs, "layout")?;
        let (steps, batch) = if batch_first { (second, first) } else { (first, second) };
        let directions = directions(cell, attrs).map_err(|error| error.code(Code::UnsupportedOp))?;
        let (count, width) = (directions.len(), cell.gates() * hidden);
        let state = if batch_first { [batch, count, hidden] } else { [count, batch, hidden] };
        let optional = |name| given(&shapes[3..], attrs, name);
        let expected: [(_, _, &[usize]); 6] = [
            ("W", Some(&shapes[1]), &[count, width, inputs]),
            ("R", Some(&shapes[2]), &[count, width, hidden]),
            ("B", optional("B")?, &[count, 2 * width]),
            (INITIAL[0], optional(INITIAL[0])?, &state),
            (INITIAL[1], optional(INITIAL[1])?, &state),
            ("P", optional("P")?, &[count, 3 * hidden]),
        ];
        for (name, found, shape) in expected.iter().filter_map(|(name, found, shape)| Some((name, (*found)?, shape))) {
            ensure!(found == shape, "expected {name} of shape {shape:?}, found {found:?}");
        }
        let declared = attrs.optional::<i64>("hidden_size")?.unwrap_or(hidden as i64);
        ensure!(declared == hidden as i64, "hidden_size is {declared}, but R has {hidden}");
        let lengths = attrs.optional::<Vec<i64>>("sequence_lens")?.unwrap_or_default();
        if lengths.iter().any(|&length| length != steps as i64) {
            let error = error!("sequences shorter than the {steps} steps of X are not supported");
            return Err(error.help("export the model without packed sequences or masking").code(Code::UnsupportedOp));
        }
        Ok(Self { cell, directions, batch_first, steps, batch, inputs, hidden })
    }
}

fn directions(cell: Cell, attrs: &Attrs) -> Result<Vec<(Recurrence, bool)>> {
    if flag(attrs, "input_forget")? {
        return Err(error!("coupled input and forget gates are not supported").help("export the model without them"));
    }
    let backwards: &[bool] = match attrs.optional("direction")?.unwrap_or("forward") {
        "forward" => &[false],
        "reverse" => &[true],
        "bidirectional" => &[false, true],
        other => bail!("there is no direction '{}'", other.escape_debug()),
    };
    let usual = cell.usual_activations();
    let mut names = attrs.optional::<Vec<&str>>("activations")?.unwrap_or_else(|| usual.repeat(backwards.len()));
    // RNN's documented default lists both directions, whatever the node has.
    if cell == Cell::Rnn && names.len() == 2 {
        names.truncate(backwards.len());
    }
    let expected = usual.len() * backwards.len();
    ensure!(names.len() == expected, "expected {expected} activations, found {}", names.len());
    let list = |name| attrs.optional::<Vec<f32>>(name).map(|list| list.unwrap_or_default().into_iter());
    let (mut alphas, mut betas) = (list("activation_alpha")?, list("activation_beta")?);
    let activation = |name: &&str| {
        Activation::named(&name.to_lowercase(), |parameter, default| {
            let next = if parameter == "alpha" { alphas.next() } else { betas.next() };
            next.or(default).ok_or_else(|| error!("activation {name} needs an activation_{parameter}"))
        })
    };
    let (activations, clip): (Vec<_>, _) = (names.iter().map(activation).try_collect()?, attrs.optional("clip")?);
    ensure!(clip.is_none_or(|clip| clip > 0.0), "'clip' must be above 0");
    let layers = activations.chunks(usual.len()).map(|own| Recurrence { cell, activations: own.to_vec(), clip });
    Ok(layers.zip(backwards.iter().copied()).collect())
}

fn lower(nn: &mut Nn, cell: Cell, operands: &[Value], attrs: &Attrs) -> Result<Vec<Value>> {
    let layer = Layer::read(cell, &operands.iter().map(Value::shape).collect_vec(), attrs)?;
    let Layer { cell, steps, batch, inputs, hidden, .. } = layer;
    let (width, optional) = (cell.gates() * hidden, |name| given(&operands[3..], attrs, name));
    let swap = |nn: &mut Nn, x: &Value| if layer.batch_first { nn.transpose(x, &[1, 0, 2]) } else { Ok(x.clone()) };
    let (mut sequences, mut finals) = (Vec::new(), vec![Vec::new(); cell.states()]);
    for (direction, (recurrence, backwards)) in layer.directions.iter().enumerate() {
        let own = |nn: &mut Nn, x: Option<&Value>, shape: &[usize]| match x {
            Some(x) => nn.slice(x, 0, direction, 1).and_then(|x| nn.reshape(&x, shape)),
            None => checked_count(shape).and_then(|_| nn.constant(Tensor::splat(shape, 0.0)?)),
        };
        let turn = |nn: &mut Nn, x: &Value| if *backwards { nn.unary("reverse", x) } else { Ok(x.clone()) };
        let (w, r) = (own(nn, Some(&operands[1]), &[width, inputs])?, own(nn, Some(&operands[2]), &[width, hidden])?);
        let (w, r) = (nn.transpose(&w, &[1, 0])?, nn.transpose(&r, &[1, 0])?);
        let biases = own(nn, optional("B")?, &[2 * width])?;
        let (mut bias, state_bias) = (nn.slice(&biases, 0, 0, width)?, nn.slice(&biases, 0, width, width)?);
        let mut extra = optional("P")?.map(|peepholes| own(nn, Some(peepholes), &[3, hidden])).transpose()?;
        match cell {
            Cell::GruResetAfter => extra = Some(state_bias),
            _ => bias = nn.binary("add", &bias, &state_bias)?,
        }
        let mut initial = Vec::new();
        for name in &INITIAL[..cell.states()] {
            let state = optional(name)?.map(|state| swap(nn, state)).transpose()?;
            initial.push(own(nn, state.as_ref(), &[1, batch, hidden])?);
        }
        // The inputs are turned round, not their projections, which are larger and would all have to wait.
        let x = swap(nn, &operands[0]).and_then(|x| turn(nn, &x))?;
        let projected = nn.binary("matmul", &x, &w).and_then(|product| nn.binary("add", &product, &bias))?;
        let operands = [projected, r, nn.concat(&initial, 0)?].into_iter().chain(extra).collect_vec();
        let states = nn.0.op(nn::RECURRENCE, &operands, recurrence.attrs())?;
        for (state, finals) in states.iter().zip(&mut finals) {
            finals.push(nn.slice(state, 0, steps - 1, 1)?);
        }
        sequences.push(turn(nn, &states[0]).and_then(|y| nn.reshape(&y, &[steps, 1, batch, hidden]))?);
    }
    let y = nn.concat(&sequences, 1)?;
    let mut results =
        vec![if layer.batch_first { nn.op("transpose", &[&y], attrs! { perm = vec![2usize, 0, 1, 3] })? } else { y }];
    for parts in finals {
        results.push(nn.concat(&parts, 0).and_then(|state| swap(nn, &state))?);
    }
    Ok(results)
}

fn evaluate(cell: Cell, operands: &[Tensor], attrs: &Attrs) -> Result<Vec<Tensor>> {
    let layer = Layer::read(cell, &operands.iter().map(Tensor::shape).collect_vec(), attrs)?;
    let Layer { cell, batch_first, steps, batch, inputs, hidden, .. } = layer;
    let (count, width) = (layer.directions.len(), cell.gates() * hidden);
    let (y_shape, state_shape) = match batch_first {
        true => ([batch, steps, count, hidden], [batch, count, hidden]),
        false => ([steps, count, batch, hidden], [count, batch, hidden]),
    };
    let mut y = vec![0.0; checked_count(&y_shape)?];
    let work = y.len() as u64 * (cell.gates() * (inputs + hidden)) as u64;
    ensure!(work <= MAX_WORK, "the recurrence exceeds the limit of {MAX_WORK} multiply-adds");
    let or_zeros = |name, size| given(&operands[3..], attrs, name).map(|x| x.map_or(vec![0.0; size], numbers));
    let ([x, w, r], b) = ([0, 1, 2].map(|at| numbers(&operands[at])), or_zeros("B", count * 2 * width)?);
    let (p, size) = (or_zeros("P", count * 3 * hidden)?, count * batch * hidden);
    let (mut hs, mut cs) = (or_zeros(INITIAL[0], size)?, or_zeros(INITIAL[1], size)?);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for (d, row, step) in iproduct!(0..count, 0..batch, 0..steps) {
        let (functions, backwards) = &layer.directions[d];
        let t = if *backwards { steps - 1 - step } else { step };
        let [x_at, state_at, y_at] = match batch_first {
            true => [row * steps + t, row * count + d, (row * steps + t) * count + d],
            false => [t * batch + row, d * batch + row, (t * count + d) * batch + row],
        };
        let (h, c) = (&mut hs[state_at * hidden..][..hidden], &mut cs[state_at * hidden..][..hidden]);
        let (x, old) = (&x[x_at * inputs..][..inputs], h.to_vec());
        let of_x = |at: usize| dot(x, &w[(d * width + at) * inputs..]) + b[d * 2 * width + at];
        let of_h = |h: &[f64], at: usize| dot(h, &r[(d * width + at) * hidden..]) + b[(d * 2 + 1) * width + at];
        let sums = (0..width).map(|at| of_x(at) + of_h(&old, at)).collect_vec();
        let gates = sums.iter().map(|&sum| functions.activate(0, sum)).collect_vec();
        let reset = gates[hidden..].iter().zip(&old).map(|(gate, old)| gate * old).collect_vec();
        for unit in 0..hidden {
            let [first, second, third, fourth] = [0, 1, 2, 3].map(|gate| gate * hidden + unit);
            let blend =
                |sum| (1.0 - gates[first]) * functions.activate(1, of_x(third) + sum) + gates[first] * old[unit];
            let peeping = |at: usize, c: f64| functions.activate(0, sums[at] + p[d * 3 * hidden + at] * c);
            h[unit] = match cell {
                Cell::Rnn => gates[first],
                Cell::Gru => blend(of_h(&reset, third)),
                Cell::GruResetAfter => blend(gates[second] * of_h(&old, third)),
                Cell::Lstm => {
                    let candidate = functions.activate(1, sums[fourth]);
                    c[unit] = peeping(third, c[unit]) * c[unit] + peeping(first, c[unit]) * candidate;
                    peeping(second, c[unit]) * functions.activations[2].apply(c[unit])
                }
            };
        }
        y[y_at * hidden..][..hidden].copy_from_slice(h);
    }
    let states = [hs, cs].into_iter().take(cell.states()).map(|state| tensor(&state_shape, Elem::F32, state));
    std::iter::once(tensor(&y_shape, Elem::F32, y)).chain(states).collect()
}
