//! Moves the scaling and picking of features into the forest that reads them.
//!
//! A rounded step that keeps or reverses the order of floats passes a test up to some float and fails it beyond. So
//! the test can be made on the step's input, and takes the same decisions whatever the target's arithmetic does.

use std::collections::BTreeMap;

use gaia_dialects::elementwise::Function;
use gaia_dialects::forest::{Branch, Forest};
use gaia_dialects::ir::{Builder, Op, Tensor, UseDef, Value, apply_patterns};
use gaia_dialects::{Result, attrs, nn};
use itertools::Itertools;

use crate::PassDef;
use crate::monotone::greatest;
use gaia_dialects::common_ops::Concat;

pub fn pass() -> PassDef {
    let summary = "Folds the scales, shifts and column picks in front of a forest into its branches, exactly.";
    PassDef::new("fold-forest-inputs", summary, |module, _, context| {
        for body in module.bodies_mut() {
            apply_patterns(body, context.registry, &[&fold])?;
        }
        Ok(())
    })
}

fn fold(op: &Op, chains: &UseDef, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
    if op.name != nn::FOREST {
        return Ok(None);
    }
    let (x, forest) = (&op.operands[0], Forest::from_attrs(&op.attrs)?);
    let features = forest.tests().map(|test| test.feature).unique();
    let origins: BTreeMap<_, _> = features.map(|feature| (feature, trace(chains, x, feature))).collect();
    let sources = origins.values().map(|origin| origin.source.clone()).unique().collect_vec();
    // A join of whole matrices is what a fold leaves.
    let joins = chains.defining_op(x).and_then(Concat::of).is_some_and(|concat| concat.operands == sources);
    if sources.iter().all(|source| source == x) || (joins && origins.values().all(|origin| origin.steps.is_empty())) {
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
    steps: Vec<Scaling>,
}

fn trace(chains: &UseDef, x: &Value, feature: usize) -> Origin {
    let mut origin = Origin { source: x.clone(), column: feature, steps: Vec::new() };
    while let Some((source, column, step)) = back(chains, &origin.source, origin.column) {
        (origin.source, origin.column) = (source.clone(), column);
        origin.steps.extend(step);
    }
    origin
}

/// Where a column comes from, one op earlier.
fn back<'c>(chains: &'c UseDef, value: &Value, mut column: usize) -> Option<(&'c Value, usize, Option<Scaling>)> {
    let op = chains.defining_op(value).filter(|op| op.dialect() == "nn")?;
    if let Some(slice) = nn::Slice::of(op) {
        return (slice.axis().ok()? == 1).then_some((slice.x(), column + slice.start().ok()?, None));
    }
    if Concat::of(op).is_some_and(|concat| concat.axis().ok() == Some(1)) {
        return op.operands.iter().find_map(|part| match column.checked_sub(part.shape()[1]) {
            Some(rest) => {
                column = rest;
                None
            }
            None => Some((part, column, None)),
        });
    }
    match (op.mnemonic(), &op.operands[..]) {
        ("neg", [x]) => Some((x, column, Some(Scaling::new("mul", -1.0)?))),
        (name, [a, b]) => {
            let swaps = Function::named(name)?.commutative && chains.constant(a).is_some();
            let (x, other) = if swaps { (b, a) } else { (a, b) };
            let step = Scaling::new(name, entry(&chains.constant(other)?, column)?)?;
            (x.shape() == value.shape()).then_some((x, column, Some(step)))
        }
        _ => None,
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
struct Scaling {
    function: &'static Function,
    constant: f32,
    reverses: bool,
}

impl Scaling {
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
