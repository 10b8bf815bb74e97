//! One run of both sides of a rule, through the matcher and guards that saturation uses.

use egg::Id;
use gaia_dialects::ir::Tensor;
use gaia_dialects::{Result, bail, ensure};
use itertools::Itertools;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::instance::{Instance, MAX_ELEMENTS, Source};
use super::stress::Stress;
use super::values::Hints;
use crate::apply::{Refusal, replacement};
use crate::graph::{Graph, Head, Kind, Origin};
use crate::language::Rule;
use crate::matcher::{Match, Matcher};
use crate::{Scope, Value};

/// The error that rounding may cause: relative to the result, and to the largest number on the way to it.
const RELATIVE_ERROR: f32 = 1e-4;
const CANCELLATION_ERROR: f32 = 2e-6;
const MAX_SHOWN_ELEMENTS: usize = 24;

pub enum Case {
    Agreed,
    Failed(Fault),
    /// With the reason.
    Skipped(String),
}

pub struct Fault {
    /// The least is shown: a gross fault before one of rounding, ordinary values before extremes, then by size.
    pub rank: (bool, bool, usize),
    pub text: String,
}

/// An e-graph with no unions, and the value of each node.
#[derive(Default)]
struct Evaluator {
    graph: Graph,
    values: FxHashMap<Id, Tensor>,
    /// For each element of each result, the error allowed for cancellation. If empty, the largest number sets it.
    slack: Vec<Vec<f32>>,
}

pub fn run(rule: &Rule, instance: &Instance, hints: &Hints, rng: &mut ChaCha8Rng) -> Case {
    let edges = rng.random();
    let extremes = edges && rule.exact && rng.random();
    let leaf = |_, shape: &[usize]| hints.tensor(shape, edges, extremes, rng);
    Evaluator::default().run(rule, instance, extremes, leaf).unwrap_or_else(|error| Case::Skipped(error.message()))
}

/// On constants of very different sizes, and inputs that nearly cancel them.
pub fn run_stressed(rule: &Rule, instance: &Instance, rng: &mut ChaCha8Rng) -> Case {
    let case = Stress::draw(instance, rng).and_then(|Stress { values, slack }| {
        Evaluator { slack, ..Evaluator::default() }.run(rule, instance, false, |step, _| Ok(values[step].clone()))
    });
    case.unwrap_or_else(|error| Case::Skipped(error.message()))
}

impl Evaluator {
    /// `leaf` gives the value of a variable, from its step and shape.
    fn run(
        &mut self,
        rule: &Rule,
        instance: &Instance,
        extremes: bool,
        leaf: impl FnMut(usize, &[usize]) -> Result<Tensor>,
    ) -> Result<Case> {
        let classes = self.build(instance, leaf)?;
        let roots = instance.roots.iter().map(|&root| classes[root]).collect_vec();
        let matches = Matcher::new(&self.graph, 1 << 12).search(rule, roots[0], &|_| &roots);
        let mut outcome = Case::Skipped("its left side does not match what was built from it".to_owned());
        for found in matches {
            match self.compare(rule, &found)? {
                Comparison::Equal => outcome = Case::Agreed,
                Comparison::Skipped(reason) if !matches!(outcome, Case::Agreed) => outcome = Case::Skipped(reason),
                Comparison::Skipped(_) => {}
                Comparison::Different { slight, text } => {
                    let size = instance.steps.iter().map(|step| step.ty.count()).sum();
                    let text = format!("{text}\n  counterexample:{}", self.inputs(rule, &found));
                    return Ok(Case::Failed(Fault { rank: (slight, extremes, size), text }));
                }
            }
        }
        Ok(outcome)
    }

    /// The class of each step.
    fn build(
        &mut self,
        instance: &Instance,
        mut leaf: impl FnMut(usize, &[usize]) -> Result<Tensor>,
    ) -> Result<Vec<Id>> {
        let (origin, mut classes) = (self.graph.origin(Origin::Source(Default::default())), Vec::new());
        for (index, step) in instance.steps.iter().enumerate() {
            let (value, constant) = match &step.source {
                Source::Variable { constant } => (leaf(index, step.ty.shape())?, *constant),
                Source::Weight => (leaf(index, step.ty.shape())?, true),
                Source::Number(number) => (Tensor::splat(step.ty.shape(), *number)?, true),
                Source::Op(operation, operands) => {
                    let types = operands.iter().map(|&operand| instance.steps[operand].ty.clone()).collect_vec();
                    let types = operation.def.result_types(&types, &operation.attrs)?;
                    let head = Head { kind: Kind::Op(operation.clone()), types };
                    classes.push(self.graph.add(head, operands.iter().map(|&step| classes[step]).collect(), origin));
                    continue;
                }
            };
            let class = self.graph.add_leaf(index, &step.ty, constant.then(|| value.clone()), origin);
            self.values.insert(class, value);
            classes.push(class);
        }
        self.graph.restore_congruence();
        Ok(classes)
    }

    fn value(&mut self, class: Id) -> Result<Tensor> {
        if let Some(value) = self.values.get(&class) {
            return Ok(value.clone());
        }
        let Ok([value]) = <[Tensor; 1]>::try_from(self.results(class)?) else {
            bail!("an op with several results can be checked only at the top of a pattern");
        };
        Ok(value)
    }

    fn results(&mut self, class: Id) -> Result<Vec<Tensor>> {
        let fits = self.graph.types(class).iter().all(|ty| ty.count() <= MAX_ELEMENTS);
        ensure!(fits, "its right side builds a tensor that is too large to try");
        let node = self.graph.egraph.id_to_node(class).clone();
        let operands: Vec<_> = node.children.iter().map(|&child| self.value(child)).collect::<Result<_>>()?;
        let results = match self.graph.head(&node).kind.clone() {
            Kind::Op(operation) => operation.def.evaluate(&operands, &operation.attrs)?,
            Kind::Constant(constant) => vec![self.graph.constants_mut().inspect(constant)?],
            _ => bail!("an op gave no value"),
        };
        self.values.extend(results.first().map(|first| (class, first.clone())));
        Ok(results)
    }

    fn compare(&mut self, rule: &Rule, found: &Match) -> Result<Comparison> {
        let left: Vec<_> = found.roots.iter().map(|&root| self.results(root)).flatten_ok().try_collect()?;
        let mut scope = Scope::new(&mut self.graph);
        let right = match replacement(&mut scope, rule, found) {
            Ok(terms) => scope.commit(&terms, 0),
            Err(refusal @ Refusal::Declined(..)) => return Ok(Comparison::Skipped(refusal.reason())),
            Err(refusal) => return Ok(Comparison::Different { slight: false, text: refusal.reason() }),
        };
        let steps = self.values.values().filter_map(|value| value.floats().ok()).flatten();
        let underflows = steps.clone().any(|value| value.is_subnormal());
        let peak = steps.map(|value| value.abs()).filter(|size| size.is_finite()).fold(0.0, f32::max);
        let mut outcome = Comparison::Skipped("its left side was never finite".to_owned());
        for (result, (left, right)) in left.iter().zip(right).enumerate() {
            let right = self.value(right)?;
            let pairs = left.floats()?.iter().zip(right.floats()?).map(|(&a, &b)| (a, b)).enumerate();
            // Rounding rules promise nothing where the left side has itself left the range of float32.
            let mut binding = pairs.filter(|(_, (a, _))| rule.exact || (a.is_finite() && !underflows)).peekable();
            if binding.peek().is_some() {
                outcome = Comparison::Equal;
            }
            let identical = |(a, b): (f32, f32)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
            let close = |index: usize, (a, b): (f32, f32)| {
                let slack = self.slack.get(result).and_then(|slack| slack.get(index).copied());
                !a.is_finite()
                    || slack == Some(f32::INFINITY)
                    || (a - b).abs() <= RELATIVE_ERROR * a.abs() + slack.unwrap_or(CANCELLATION_ERROR * peak)
            };
            let wrong = binding.filter(|&(index, pair)| !identical(pair) && (rule.exact || !close(index, pair)));
            if let Some((index, (a, b))) = wrong.min_by_key(|&(index, pair)| close(index, pair)) {
                let slight = close(index, (a, b));
                let verdict = if slight { "it is tagged exact, but" } else { "the sides differ:" };
                let text = format!("{verdict} element {index} is {a:?} on the left and {b:?} on the right");
                return Ok(Comparison::Different { slight, text });
            }
        }
        Ok(outcome)
    }

    /// A line for each variable of the left side.
    fn inputs(&self, rule: &Rule, found: &Match) -> String {
        let shown = |value: &Value| match value {
            Value::Attr(attr) => Some(attr.to_string()),
            Value::Tensor(crate::Term::Class(class)) => self.values.get(class).map(|tensor| {
                let elements = tensor.floats().unwrap_or_default();
                let more = if elements.len() > MAX_SHOWN_ELEMENTS { ", ..." } else { "" };
                format!("[{:?}{more}] : {}", elements.iter().take(MAX_SHOWN_ELEMENTS).format(", "), tensor.ty())
            }),
            Value::Tensor(_) => None,
        };
        let line =
            |(name, value): (&String, &Option<Value>)| Some(format!("\n    {name} = {}", shown(value.as_ref()?)?));
        rule.variables.iter().zip(&found.bindings).filter_map(line).collect()
    }
}

enum Comparison {
    Equal,
    /// Nothing was compared, for this reason.
    Skipped(String),
    Different {
        slight: bool,
        text: String,
    },
}
