//! Runs rules on a function in rounds: grow an e-graph, extract the cheapest form, fold its constants.
//!
//! A round grows an e-graph until no rule adds anything or a limit is reached, extracts the cheapest form, and only
//! then folds its constants. Rounds repeat while the cost falls, 16 at most. While that goes on, a round also ends at
//! 1,000 nodes and 4 for each op, which keeps long runs of foldable ops fast. Rules with several patterns run once a
//! round, from the second. A form that differs from a known one only in the values of its constants is not added.
//!
//! A view moves past one op an iteration, so it stops partway along a chain longer than `max-iterations`. If that limit
//! is 64 or more and only built-in rules applied, `explain-rules` tells of this, and there is no warning.
//!
//! One bit can flip a decision, so the exact rules run first, on the whole function. The ops before a decision, which
//! an op asks for with `OpDef::decides`, are then hidden while all rules run on the rest:
//!
//! - **A comparison or a rounding.** The ops after the nearest product with weights. What comes before that product may
//!   still fold into it.
//! - **A model's own quantiser.** Those, and the product.
//! - **A forest.** Every op back to the inputs.

mod round;

use gaia_dialects::ir::{Diagnostic, Op, Region, Registry, Severity};
use gaia_dialects::{Error, Result, nn};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use self::round::{Round, Stop};
use crate::RuleSet;
use crate::cost::UNIT;
use crate::expansion::unexpanded;
use crate::explain::Journal;
use crate::extract::extract;
use crate::graph::{Graph, Imported, before_decisions};
use crate::language::Rule;

const BASE_NODES: usize = 10_000;
const NODES_PER_OP: usize = 40;
/// A round pauses at this size, in the hope that what it has found will shrink the next e-graph.
const PAUSE_NODES: usize = 1000;
const PAUSE_NODES_PER_OP: usize = 4;
const MAX_ROUNDS: usize = 16;
const DEFAULT_ITERATIONS: usize = 64;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Leaves out the rules that change rounding.
    pub exact_only: bool,
    /// By default it grows with the function.
    pub max_nodes: Option<usize>,
    pub max_iterations: usize,
    pub explain: bool,
    pub graphviz: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { exact_only: false, max_nodes: None, max_iterations: DEFAULT_ITERATIONS, explain: false, graphviz: false }
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub warnings: Vec<Diagnostic>,
    /// Empty unless asked for.
    pub explanation: String,
    /// The first round's e-graph. Empty unless asked for.
    pub graphviz: String,
    pub rewrites: usize,
    /// The size of the largest e-graph.
    pub nodes: usize,
}

/// Replaces the body of a verified function by the cheapest equal one that the rules reach.
pub fn saturate(function: &mut Op, rules: &RuleSet, registry: &Registry, settings: &Settings) -> Result<Outcome> {
    let name = function.attrs.optional::<String>("sym_name")?.unwrap_or_default();
    let (all, mut outcome) = (rules.rules().iter().collect_vec(), Outcome::default());
    let exact = all.iter().copied().filter(|rule| !changes_rounding(rule)).collect_vec();
    // Rules and costs know no layouts, so a block that has them stays as it is.
    for body in function.regions.iter_mut().filter(|body| !nn::has_packed(body)) {
        // What comes before a decision meets the exact rules only, and is sealed while the others run.
        if settings.exact_only || before_decisions(body, registry).contains(&true) {
            rounds(&name, body, &exact, registry, settings, &mut outcome)?;
        }
        if !settings.exact_only {
            rounds(&name, body, &all, registry, settings, &mut outcome)?;
        }
        outcome.warnings.extend(unexpanded(body, rules).into_iter().flat_map(warnings));
    }
    outcome.warnings = outcome.warnings.into_iter().unique_by(ToString::to_string).collect();
    Ok(outcome)
}

fn changes_rounding(rule: &Rule) -> bool {
    !rule.exact && !rule.is_definition()
}

fn warnings(error: Error) -> Vec<Diagnostic> {
    error.0.into_iter().map(|diagnostic| Diagnostic { severity: Severity::Warning, ..diagnostic }).collect()
}

/// Each round starts from folded constants and a small e-graph, so it may get further than the last.
fn rounds(
    name: &str,
    body: &mut Region,
    rules: &[&Rule],
    registry: &Registry,
    settings: &Settings,
    outcome: &mut Outcome,
) -> Result<()> {
    let limit = settings.max_nodes.unwrap_or(BASE_NODES + NODES_PER_OP * body.ops.len());
    let (mut unbuilt, mut may_pause) = (IndexMap::new(), true);
    let seal = rules.iter().copied().any(changes_rounding);
    for number in 1..=MAX_ROUNDS {
        let pause = PAUSE_NODES + PAUSE_NODES_PER_OP * body.ops.len();
        let pauses = may_pause && pause < limit && number < MAX_ROUNDS;
        let max_nodes = if pauses { pause } else { limit };
        let Imported { graph, roots, cost } = Graph::import(body, registry, seal)?;
        let journal = Journal::new(settings.explain);
        let seen = FxHashSet::default();
        let mut round =
            Round { graph, rules, settings, max_nodes, iterations: 0, seen, journal, unbuilt: &mut unbuilt };
        // Rules on several values wait for the second round, where they meet finished layers and not their variants.
        let joint_waits = number == 1 && rules.iter().any(|rule| rule.is_joint());
        let stop = match round.run(!joint_waits)? {
            Stop::Nodes(_) if pauses => Stop::Paused,
            stop => stop,
        };
        let Round { mut graph, journal, iterations, .. } = round;
        let best = extract(&graph, &roots);
        let improved = best.cost < cost;
        outcome.rewrites += journal.applications.len();
        outcome.nodes = outcome.nodes.max(graph.size());
        tracing::debug!(round = number, iterations, nodes = graph.size(), improved, "{stop}");
        if settings.graphviz && number == 1 {
            outcome.graphviz += &graph.dot(name, &best.nodes);
        }
        if settings.explain {
            let (nodes, before, after) = (graph.size(), cost / UNIT, best.cost.min(cost) / UNIT);
            outcome.explanation += &format!(
                "@{name}, round {number}: cost {before} -> {after}; iterations: {iterations}, nodes: {nodes}; stopped as {stop}\n"
            );
            outcome.explanation += &journal.explain(&graph, rules, if improved { &best.nodes } else { &[] });
        }
        if improved {
            *body = graph.export(body, &best.nodes)?;
        }
        may_pause &= improved || stop != Stop::Paused;
        if number == MAX_ROUNDS || !(improved || joint_waits || stop == Stop::Paused) {
            outcome.warnings.extend(is_notable(stop, &journal, rules).then(|| limit_warning(stop, &journal, rules)));
            break;
        }
    }
    outcome.warnings.extend(unbuilt.into_values().flatten());
    Ok(())
}

/// The built-in rules move a view past one op an iteration, so a long enough chain outlasts any limit on iterations.
fn is_notable(stop: Stop, journal: &Journal, rules: &[&Rule]) -> bool {
    match stop {
        Stop::Saturated => false,
        Stop::Iterations(DEFAULT_ITERATIONS..) => journal.applications.iter().any(|done| !rules[done.rule].built_in),
        _ => true,
    }
}

fn limit_warning(stop: Stop, journal: &Journal, rules: &[&Rule]) -> Diagnostic {
    let counts = journal.applications.iter().map(|application| application.rule).counts();
    // A user's rule is the likelier cause, even where it keeps the built-in ones busy.
    let busiest = counts.into_iter().max_by_key(|&(rule, count)| (!rules[rule].built_in, count, rule));
    let blame = busiest.map(|(rule, count)| format!("; rule {} was applied {count} times", rules[rule].title()));
    let message = format!("saturation stopped early, as {stop}{}", blame.unwrap_or_default());
    let option = if matches!(stop, Stop::Nodes(_)) { "max-nodes" } else { "max-iterations" };
    let help = format!("the result is valid, but may not be the cheapest; guard a rule that grows, or raise {option}");
    Diagnostic { help: Some(help), ..Diagnostic::new(Severity::Warning, message) }
}
