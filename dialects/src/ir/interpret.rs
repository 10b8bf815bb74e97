//! Runs a function of any dialect. Ops are prepared once, then run on numbered slots.

use itertools::Itertools;

use super::{Evaluator, Location, Module, Op, Registry, Semantics, Tensor, Type, Value, ValueMap, types_of};
use crate::builtin::events_per_call;
use crate::{Result, bail, ensure, error};

struct Step {
    evaluate: Evaluator,
    operands: Vec<usize>,
    results: usize,
    location: Location,
}

pub struct Interpreter {
    inputs: Vec<Type>,
    steps: Vec<Step>,
    outputs: Vec<usize>,
    events_per_call: usize,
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
        let step = |op: &Op| {
            let evaluate = prepare(op, registry).map_err(|error| error.at(&op.location))?;
            let (results, location) = (op.results.len(), op.location.clone());
            Ok(Step { evaluate, operands: slots_of(&op.operands)?, results, location })
        };
        Ok(Self {
            inputs: types_of(&body.args),
            steps: body.body().iter().map(step).collect::<Result<_>>()?,
            outputs: slots_of(body.yielded())?,
            events_per_call: events_per_call(function)?,
        })
    }

    /// For a function that something else has compiled whole: `evaluate` takes its arguments to its results.
    pub fn compiled(function: &Op, evaluate: Evaluator) -> Result<Self> {
        let [body] = &function.regions[..] else { bail!("expected a function") };
        let (inputs, results, location) = (body.args.len(), body.yielded().len(), function.location.clone());
        Ok(Self {
            inputs: types_of(&body.args),
            steps: vec![Step { evaluate, operands: (0..inputs).collect(), results, location }],
            outputs: (inputs..inputs + results).collect(),
            events_per_call: events_per_call(function)?,
        })
    }

    /// One call of the function.
    pub fn call(&self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let expected = || self.inputs.iter().join(", ");
        ensure!(inputs.iter().map(Tensor::ty).eq(self.inputs.iter().cloned()), "expected inputs ({})", expected());
        let mut slots = inputs.to_vec();
        let pick = |slots: &[Tensor], picked: &[usize]| picked.iter().map(|&slot| slots[slot].clone()).collect_vec();
        for step in &self.steps {
            let results = (step.evaluate)(&pick(&slots, &step.operands)).map_err(|error| error.at(&step.location))?;
            ensure!(results.len() == step.results, "an op gave {} results, not {}", results.len(), step.results);
            slots.extend(results);
        }
        Ok(pick(&slots, &self.outputs))
    }

    /// The values in one event: every input, flattened, in order.
    pub fn row_width(&self) -> usize {
        self.inputs.iter().map(Type::count).sum::<usize>() / self.events_per_call
    }

    /// Runs events, a row each. A last call that has too few events is filled with zeros.
    pub fn run_rows(&self, rows: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        let width = self.row_width();
        if let Some((index, row)) = rows.iter().find_position(|row| row.len() != width) {
            bail!("event {} has {} values, but the model takes {width}", index + 1, row.len());
        }
        let mut results = Vec::with_capacity(rows.len());
        for round in rows.chunks(self.events_per_call) {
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
                results.push(row);
            }
        }
        Ok(results)
    }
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
