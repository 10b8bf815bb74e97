//! Moves the scaling and picking of features into the forest that reads them.
//!
//! A rounded step that keeps or reverses the order of floats passes a test up to some float and fails it beyond. So
//! the test can be made on the step's input, and takes the same decisions whatever the target's arithmetic does.

use std::collections::BTreeMap;

use gaia_dialects::elementwise::Function;
use gaia_dialects::forest::{Branch, Forest};
use gaia_dialects::ir::{Builder, Op, Tensor, Value, ValueMap, convert_region};
use gaia_dialects::{Result, attrs, nn};
use itertools::Itertools;

use crate::PassDef;
use crate::cleanup::eliminate_dead;
use crate::constant_steps::greatest;

pub fn pass() -> PassDef {
    let summary = "Folds the scales, shifts and column picks in front of a forest into its branches, exactly.";
    PassDef::new("fold-forest-inputs", summary, |module, _, context| {
        for body in module.functions_mut().flat_map(|function| &mut function.regions) {
            if body.ops.iter().any(|op| op.name == nn::FOREST) {
                convert_region(body, context.registry, |op, builder| fold(op, builder))?;
                eliminate_dead(body, context.registry);
            }
        }
        Ok(())
    })
}

fn fold(op: &Op, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    if op.name != nn::FOREST {
        return Ok(None);
    }
    let (x, forest) = (&op.operands[0], Forest::from_attrs(&op.attrs)?);
    let producers = Producers(builder.ops.iter().filter_map(|op| Some((op.result().ok()?.clone(), op))).collect());
    let features = forest.tests().map(|test| test.feature).unique();
    let origins: BTreeMap<_, _> = features.map(|feature| (feature, producers.trace(x, feature))).collect();
    let sources = origins.values().map(|origin| origin.source.clone()).unique().collect_vec();
    if sources.iter().all(|source| source == x) {
        return Ok(None);
    }
    let start = |source: &Value| -> usize {
        sources.iter().take_while(|&other| other != source).map(|other| other.shape()[1]).sum()
    };
    let forest = forest.map_branches(|mut branch| {
        let Origin { source, column, steps } = &origins[&branch.test.feature];
        branch.test.feature = start(source) + column;
        steps.iter().fold(branch, |branch, step| step.undo(branch))
    })?;
    let joined = match &sources[..] {
        [only] => only.clone(),
        _ => builder.value("nn.concat", &sources, attrs! { axis = 1usize })?,
    };
    builder.op(nn::FOREST, &[joined], forest.attrs()?).map(Some)
}

/// A column of a matrix, and the steps that make a feature of it, last first.
struct Origin {
    source: Value,
    column: usize,
    steps: Vec<Step>,
}

struct Producers<'a>(ValueMap<&'a Op>);

impl Producers<'_> {
    fn trace(&self, x: &Value, feature: usize) -> Origin {
        let mut origin = Origin { source: x.clone(), column: feature, steps: Vec::new() };
        while let Some((source, column, step)) = self.back(&origin.source, origin.column) {
            (origin.source, origin.column) = (source.clone(), column);
            origin.steps.extend(step);
        }
        origin
    }

    /// Where a column comes from, one op earlier.
    fn back(&self, value: &Value, mut column: usize) -> Option<(&Value, usize, Option<Step>)> {
        let op = self.0.get(value).filter(|op| op.dialect() == "nn")?;
        let by_columns = op.attrs.get::<usize>("axis").is_ok_and(|axis| axis == 1);
        match (op.mnemonic(), &op.operands[..]) {
            ("slice", [x]) if by_columns => Some((x, column + op.attrs.get::<usize>("start").ok()?, None)),
            ("concat", parts) if by_columns => {
                parts.iter().find_map(|part| match column.checked_sub(part.shape()[1]) {
                    Some(rest) => {
                        column = rest;
                        None
                    }
                    None => Some((part, column, None)),
                })
            }
            ("neg", [x]) => Some((x, column, Some(Step::new("mul", -1.0)?))),
            (name, [a, b]) => {
                let swaps = Function::named(name)?.commutative && self.constant(a).is_some();
                let (x, other) = if swaps { (b, a) } else { (a, b) };
                let step = Step::new(name, entry(&self.constant(other)?, column)?)?;
                (x.shape() == value.shape()).then_some((x, column, Some(step)))
            }
            _ => None,
        }
    }

    fn constant(&self, value: &Value) -> Option<Tensor> {
        self.0.get(value)?.constant()
    }
}

/// What a constant gives a column, if that is the same in every row.
fn entry(constant: &Tensor, column: usize) -> Option<f32> {
    match constant.floats().ok()? {
        [only] => Some(*only),
        row => row.get(column).copied().filter(|_| constant.shape().last() == Some(&row.len())),
    }
}

/// Arithmetic with a constant that keeps or reverses order, and turns only NaN into NaN.
struct Step {
    function: &'static Function,
    constant: f32,
    reverses: bool,
}

impl Step {
    fn new(name: &str, constant: f32) -> Option<Self> {
        let reverses = match name {
            "add" | "sub" => false,
            "mul" | "div" if constant != 0.0 => constant < 0.0,
            _ => return None,
        };
        Some(Self { function: Function::named(name)?, constant, reverses }).filter(|_| constant.is_finite())
    }

    /// The branch that decides on this step's input as `branch` does on its result.
    fn undo(&self, Branch { mut test, mut children }: Branch) -> Branch {
        let passes = |x: f32| (self.function.apply)(x, self.constant) <= test.threshold;
        if let Some(threshold) = greatest(|x| passes(x) != self.reverses) {
            test.threshold = threshold;
            if self.reverses {
                test.nan_left = !test.nan_left;
                children.reverse();
            }
        }
        // Otherwise the threshold is infinite, and every number passes, before the step as after it.
        Branch { test, children }
    }
}
