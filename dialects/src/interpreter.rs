//! Runs a function of any dialect. Ops are prepared once, then run on numbered slots.

use std::cell::RefCell;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::builtin::events_per_call;
use crate::host::Host;
use crate::ir::{
    Evaluator, Location, Module, Op, Region, Registry, Semantics, Tensor, Type, Value, ValueMap, types_of,
};
use crate::state::Carried;
use crate::{Result, bail, ensure, error, feedback};

struct PreparedOp {
    evaluate: Evaluator,
    operands: Vec<usize>,
    results: usize,
    location: Location,
    /// What it takes from the call before, and what it leaves for the next.
    carries: [Option<Carried>; 2],
}

type States = FxHashMap<Carried, Tensor>;

/// Steps that run again until the values that they feed back no longer change.
struct Cycle {
    steps: Range<usize>,
    /// The step of each `feedback`, with its slot and that of its `close`.
    values: Vec<(usize, [usize; 2])>,
}

/// Cycles that overlap settle together.
fn find_cycles(body: &Region, slots: &ValueMap<usize>) -> Result<Vec<Cycle>> {
    let mut cycles = Vec::<Cycle>::new();
    for (start, end) in feedback::cycles(body)?.into_iter().sorted() {
        let value = (start, [start, end].map(|at| slots[&body.ops[at].results[0]]));
        match cycles.last_mut().filter(|cycle| cycle.steps.contains(&start)) {
            Some(cycle) => {
                cycle.steps.end = cycle.steps.end.max(end + 1);
                cycle.values.push(value);
            }
            None => cycles.push(Cycle { steps: start..end + 1, values: vec![value] }),
        }
    }
    Ok(cycles)
}

/// Runs a model at any stage. One with states goes on from one call to the next.
///
/// ```
/// let module = gaia_dialects::ir::parse("relu.mlir", r#"func.func @model(%x: tensor<2xf32>) -> tensor<2xf32> {
///   %y = "nn.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
///   return %y : tensor<2xf32>
/// }"#)?;
/// let interpreter = gaia_dialects::Interpreter::new(&module, &gaia_dialects::registry())?;
/// assert_eq!(interpreter.run_rows(&[vec![-1.0, 2.0]])?, [[0.0, 2.0]]);
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub struct Interpreter {
    inputs: Vec<Type>,
    steps: Vec<PreparedOp>,
    cycles: Vec<Cycle>,
    outputs: Vec<usize>,
    events_per_call: usize,
    host: Host,
    /// Those that the last call left, and those that the call at hand will.
    states: RefCell<[States; 2]>,
}

impl Interpreter {
    /// For the model of a verified module.
    pub fn new(module: &Module, registry: &Registry) -> Result<Self> {
        Self::for_function(module.model()?, registry)
    }

    pub fn for_function(function: &Op, registry: &Registry) -> Result<Self> {
        let [body] = &function.regions[..] else { bail!("expected a function") };
        let defined = body.args.iter().chain(body.ops.iter().flat_map(|op| &op.results));
        let slots: ValueMap<usize> = defined.cloned().zip(0..).collect();
        let slots_of = |values: &[Value]| -> Result<Vec<usize>> {
            values.iter().map(|value| slots.get(value).copied().ok_or_else(|| error!("undefined value"))).collect()
        };
        let step = |(place, op): (usize, &Op)| {
            let evaluate = prepare(op, registry).map_err(|error| error.at(&op.location))?;
            let (results, location) = (op.results.len(), op.location.clone());
            Ok(PreparedOp {
                evaluate,
                operands: slots_of(&op.operands)?,
                results,
                location,
                carries: Carried::of(op, place)?,
            })
        };
        Ok(Self {
            inputs: types_of(&body.args),
            steps: body.body().iter().enumerate().map(step).collect::<Result<_>>()?,
            cycles: find_cycles(body, &slots)?,
            outputs: slots_of(body.yielded())?,
            host: Host::of(function)?,
            events_per_call: events_per_call(function)?,
            states: RefCell::default(),
        })
    }

    /// For a function that something else has compiled whole: `evaluate` takes its arguments to its results.
    pub fn compiled(function: &Op, evaluate: Evaluator) -> Result<Self> {
        let [body] = &function.regions[..] else { bail!("expected a function") };
        let (inputs, results, location) = (body.args.len(), body.yielded().len(), function.location.clone());
        Ok(Self {
            inputs: types_of(&body.args),
            steps: vec![PreparedOp {
                evaluate,
                operands: (0..inputs).collect(),
                results,
                location,
                carries: [None; 2],
            }],
            cycles: Vec::new(),
            outputs: (inputs..inputs + results).collect(),
            host: Host::of(function)?,
            events_per_call: events_per_call(function)?,
            states: RefCell::default(),
        })
    }

    /// Sets every state back to zeros.
    pub fn restart(&self) {
        self.states.take();
    }

    /// Rows that are run in several parts must come in multiples of this, but for the last part.
    pub fn events_per_call(&self) -> usize {
        self.events_per_call
    }

    /// One call of the function.
    pub fn call(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let expected = || self.inputs.iter().join(", ");
        ensure!(inputs.iter().map(Tensor::ty).eq(self.inputs.iter().cloned()), "expected inputs ({})", expected());
        let (mut slots, mut done) = (inputs.to_vec(), 0);
        for cycle in &self.cycles {
            self.run(done..cycle.steps.start, &mut slots, &[])?;
            self.settle(cycle, &mut slots).map_err(|error| error.at(&self.steps[cycle.steps.start].location))?;
            done = cycle.steps.end;
        }
        self.run(done..self.steps.len(), &mut slots, &[])?;
        self.states.borrow_mut().reverse();
        Ok(pick(&slots, &self.outputs))
    }

    /// `fed` has the results of some of the steps.
    fn run(&self, steps: Range<usize>, slots: &mut Vec<Tensor>, fed: &[(usize, Tensor)]) -> Result<()> {
        for (step, index) in self.steps[steps.clone()].iter().zip(steps) {
            let results = match fed.iter().find(|fed| fed.0 == index) {
                Some((_, value)) => vec![value.clone()],
                None => self.evaluate(step, pick(slots, &step.operands)).map_err(|error| error.at(&step.location))?,
            };
            ensure!(results.len() == step.results, "an op gave {} results, not {}", results.len(), step.results);
            slots.extend(results);
        }
        Ok(())
    }

    fn evaluate(&self, step: &PreparedOp, mut operands: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let [before, after] = &mut *self.states.borrow_mut();
        operands.extend(step.carries[0].and_then(|key| before.get(&key).cloned()));
        let mut results = (step.evaluate)(&operands)?;
        after.extend(step.carries[1].and_then(|key| Some((key, results.pop()?))));
        Ok(results)
    }

    /// Each pass makes at least one more step of a recurrence right.
    fn settle(&self, cycle: &Cycle, slots: &mut Vec<Tensor>) -> Result<()> {
        let before = slots.len();
        self.run(cycle.steps.clone(), slots, &[])?;
        for _ in 0..=cycle.values.iter().map(|(_, [read, _])| slots[*read].shape().first().unwrap_or(&1)).sum::<usize>()
        {
            if cycle.values.iter().all(|&(_, [read, made])| slots[read] == slots[made]) {
                return Ok(());
            }
            let fed = cycle.values.iter().map(|&(step, [_, made])| (step, slots[made].clone())).collect_vec();
            slots.truncate(before);
            self.run(cycle.steps.clone(), slots, &fed)?;
        }
        bail!("a value that is fed back depends on itself")
    }

    /// The values in one event: every input, flattened, in order.
    pub fn row_width(&self) -> usize {
        self.inputs.iter().map(Type::count).sum::<usize>() / self.events_per_call
    }

    /// Runs events, a row of real values each. A last call that has too few events is filled with zeros.
    pub fn run_rows(&self, rows: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        let width = self.row_width();
        if let Some((index, row)) = rows.iter().find_position(|row| row.len() != width) {
            bail!("event {} has {} values, but the model takes {width}", index + 1, row.len());
        }
        let mut results = Vec::with_capacity(rows.len());
        for round in rows.chunks(self.events_per_call) {
            let round = round.iter().map(|row| self.host.inputs.in_units(row)).collect_vec();
            let (mut start, mut inputs) = (0, Vec::new());
            for ty in &self.inputs {
                let count = ty.count() / self.events_per_call;
                let mut values = round.iter().flat_map(|row| &row[start..start + count]).copied().collect_vec();
                values.resize(ty.count(), 0.0);
                inputs.push(Tensor::from_floats(ty.shape(), values)?);
                start += count;
            }
            let outputs = self.call(&inputs)?;
            for event in 0..round.len() {
                let mut row = Vec::new();
                for output in &outputs {
                    let count = output.count() / self.events_per_call;
                    row.extend(&output.floats()?[event * count..][..count]);
                }
                results.push(self.host.outputs.real(row));
            }
        }
        Ok(results)
    }
}

fn pick(slots: &[Tensor], picked: &[usize]) -> Vec<Tensor> {
    picked.iter().map(|&slot| slots[slot].clone()).collect()
}

fn prepare(op: &Op, registry: &Registry) -> Result<Evaluator> {
    match &registry.get(&op.name)?.semantics {
        Semantics::Eval(eval) => {
            let (eval, attrs) = (eval.clone(), op.attrs.clone());
            Ok(Box::new(move |operands| eval(operands, &attrs)))
        }
        Semantics::Prepare(prepare) => prepare(op, registry),
        Semantics::None | Semantics::Step(_) => bail!("'{}' cannot be interpreted here", op.name),
    }
}
