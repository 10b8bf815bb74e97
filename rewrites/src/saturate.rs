//! Runs rules on a function in rounds: grow an e-graph, extract the cheapest form, fold its constants.

use std::fmt;

use egg::Id;
use gaia_dialects::ir::{Diagnostic, Op, Region, Registry, Severity, ValueMap};
use gaia_dialects::{Error, Result, nn};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::apply::{Refusal, replacement};
use crate::explain::{Application, Journal};
use crate::extract::{UNIT, extract};
use crate::graph::{Graph, Imported, Origin, before_decisions};
use crate::language::Rule;
use crate::matcher::{Match, Matcher};
use crate::{RuleSet, Scope};

const BASE_NODES: usize = 10_000;
const NODES_PER_OP: usize = 40;
/// A round pauses at this size, in the hope that what it has found will shrink the next e-graph.
const PAUSE_NODES: usize = 1000;
const PAUSE_NODES_PER_OP: usize = 4;
/// How many nodes one rule may try in one iteration, for each node that the e-graph may hold.
const STEPS_PER_NODE: usize = 4;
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

#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Saturated,
    Paused,
    Nodes(usize),
    Iterations(usize),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Saturated => write!(f, "no rule adds anything"),
            Self::Paused => write!(f, "the e-graph had grown enough to try extraction"),
            Self::Nodes(limit) => write!(f, "the limit of {limit} nodes was reached"),
            Self::Iterations(limit) => write!(f, "the limit of {limit} iterations was reached"),
        }
    }
}

/// Replaces the body of a verified function by the cheapest equal one that the rules reach.
pub fn saturate(function: &mut Op, rules: &RuleSet, registry: &Registry, settings: &Settings) -> Result<Outcome> {
    let name = function.attrs.optional::<String>("sym_name")?.unwrap_or_default();
    let (all, mut outcome) = (rules.rules().iter().collect_vec(), Outcome::default());
    let exact = all.iter().copied().filter(|rule| !changes_rounding(rule)).collect_vec();
    // Rules and costs know no layouts, so a block that has them stays as it is.
    for body in function.regions.iter_mut().filter(|body| !nn::has_packed(body)) {
        // What comes before a decision meets the exact rules only, and is sealed while the others run.
        if settings.exact_only || before_decisions(body, registry)?.contains(&true) {
            rounds(&name, body, &exact, registry, settings, &mut outcome)?;
        }
        if !settings.exact_only {
            rounds(&name, body, &all, registry, settings, &mut outcome)?;
        }
        outcome.warnings.extend(unexpanded(body, rules));
    }
    outcome.warnings = outcome.warnings.into_iter().unique_by(ToString::to_string).collect();
    Ok(outcome)
}

fn changes_rounding(rule: &Rule) -> bool {
    !rule.exact && !rule.is_definition()
}

/// Why each custom operator that a rule names is still there.
fn unexpanded(body: &Region, rules: &RuleSet) -> Vec<Diagnostic> {
    let constants: ValueMap<_> =
        body.ops.iter().filter_map(|op| Some((op.result().ok()?.clone(), op.constant()?))).collect();
    let refusal = |op: &Op| {
        let operands =
            op.operands.iter().map(|value| (value.ty().clone(), constants.get(value).cloned())).collect_vec();
        rules.expansion_types(&operands, &op.attrs).err().map(|error| error.at(&op.location))
    };
    body.ops.iter().filter(|op| op.name == nn::OPAQUE).filter_map(refusal).flat_map(warnings).collect()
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

struct Round<'a> {
    graph: Graph,
    rules: &'a [&'a Rule],
    settings: &'a Settings,
    max_nodes: usize,
    iterations: usize,
    /// The rule and trail of each match that has been tried.
    seen: FxHashSet<(usize, Vec<usize>)>,
    journal: Journal,
    /// The first warning for each rule whose right side could not be built.
    unbuilt: &'a mut IndexMap<usize, Vec<Diagnostic>>,
}

impl Round<'_> {
    /// Joint rules run once a round: each merged value is a new sibling, so they would never end.
    fn run(&mut self, mut joint_due: bool) -> Result<Stop> {
        joint_due &= self.rules.iter().any(|rule| rule.is_joint());
        let mut joint = false;
        while self.iterations < self.settings.max_iterations {
            self.iterations += 1;
            let before = self.journal.applications.len();
            let within_limit = self.iterate(joint)?;
            let changed = self.journal.applications.len() > before;
            joint = !changed && std::mem::take(&mut joint_due);
            if !within_limit {
                return Ok(Stop::Nodes(self.max_nodes));
            } else if !changed && !joint {
                return Ok(Stop::Saturated);
            }
        }
        Ok(Stop::Iterations(self.settings.max_iterations))
    }

    /// Returns whether it kept within the limit on nodes.
    fn iterate(&mut self, joint: bool) -> Result<bool> {
        let (matches, mut within_limit) = self.search(joint);
        let mut taken = FxHashSet::default();
        for (rule, found) in matches {
            if self.graph.size() >= self.max_nodes {
                within_limit = false;
                break;
            }
            let is_free = !joint || found.roots.iter().all(|&root| !taken.contains(&(rule, root)));
            if is_free && self.apply(rule, &found)? && joint {
                taken.extend(found.roots.iter().map(|&root| (rule, root)));
            }
        }
        self.graph.rebuild();
        Ok(within_limit)
    }

    /// The new matches, and whether those are all.
    fn search(&mut self, joint: bool) -> (Vec<(usize, Match)>, bool) {
        let graph = &self.graph;
        let mut by_op: FxHashMap<&str, Vec<Id>> = FxHashMap::default();
        for class in graph.egraph.classes().map(|class| class.id).filter(|&id| graph.constant(id).is_none()).sorted() {
            for operation in graph.egraph[class].iter().filter_map(|node| graph.operation(node)) {
                let classes = by_op.entry(&operation.def.name).or_default();
                classes.extend((classes.last() != Some(&class)).then_some(class));
            }
        }
        let classes = |op: &str| by_op.get(op).map_or(&[][..], Vec::as_slice);
        let (mut matches, mut complete) = (Vec::new(), true);
        for (index, rule) in self.rules.iter().enumerate().filter(|(_, rule)| rule.is_joint() == joint) {
            let mut matcher = Matcher::new(graph, self.max_nodes.max(PAUSE_NODES).saturating_mul(STEPS_PER_NODE));
            for &class in rule.left[0].root().map_or(&[][..], |op| classes(&op.def.name)) {
                for mut found in matcher.search(rule, class, &classes) {
                    if self.seen.insert((index, std::mem::take(&mut found.trail))) {
                        matches.push((index, found));
                    }
                }
            }
            complete &= !matcher.is_exhausted();
        }
        (matches, complete)
    }

    /// Returns whether the e-graph changed.
    fn apply(&mut self, index: usize, found: &Match) -> Result<bool> {
        let (rule, size) = (self.rules[index], self.graph.size());
        let matched = || found.nodes.iter().map(|&(_, origin)| origin).collect_vec();
        let mut scope = Scope::new(&mut self.graph);
        let terms = match replacement(&mut scope, rule, found) {
            Ok(terms) => terms,
            Err(refusal) => return self.refuse(index, &matched(), &refusal).map(|()| false),
        };
        let first_origin = found.nodes.first().map_or(0, |&(_, origin)| origin);
        let targets = found.roots.iter().flat_map(|&root| scope.graph.results(root, first_origin)).collect_vec();
        if targets.iter().zip(&terms).all(|(&target, &term)| scope.is_redundant(target, term)) {
            return Ok(false);
        }
        let origin = scope.graph.origin(Origin::Rule(index, matched()));
        let added = scope.commit(&terms, origin);
        let joined_old = added.iter().any(|&class| usize::from(class) < size);
        let changed = targets.iter().zip(added).filter(|&(&old, new)| self.graph.egraph.union(old, new)).count() > 0;
        if changed {
            let classes = found.nodes.iter().map(|&(class, _)| class).collect();
            self.journal.applications.push(Application { rule: index, origin, classes, joined_old });
        }
        Ok(changed)
    }

    fn refuse(&mut self, index: usize, matched: &[usize], refusal: &Refusal) -> Result<()> {
        let rule = self.rules[index];
        let error = || {
            let mut error = refusal.error(rule);
            error.0.iter_mut().for_each(|diagnostic| diagnostic.location.names = self.graph.location(matched).names);
            error
        };
        match refusal {
            Refusal::ChangesType { .. } => {
                return Err(
                    error().help("both sides must have one shape; broadcast the result, or add a guard on shapes")
                );
            }
            Refusal::Unbuildable(_) if !rule.built_in => {
                self.unbuilt.entry(index).or_insert_with(|| warnings(error()));
            }
            _ => {}
        }
        self.journal.decline(&self.graph, rule, matched, refusal);
        Ok(())
    }
}
