//! Grows one e-graph, until no rule adds anything or a limit is reached.

use std::fmt;

use egg::Id;
use gaia_dialects::Result;
use gaia_dialects::ir::Diagnostic;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{PAUSE_NODES, Settings, warnings};
use crate::Scope;
use crate::apply::{Refusal, replacement};
use crate::explain::{Application, Journal};
use crate::graph::{Graph, Origin};
use crate::language::Rule;
use crate::matcher::{Match, Matcher};

/// How many nodes one rule may try in one iteration, for each node that the e-graph may hold.
const STEPS_PER_NODE: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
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

pub struct Round<'a> {
    pub graph: Graph,
    pub rules: &'a [&'a Rule],
    pub settings: &'a Settings,
    pub max_nodes: usize,
    pub iterations: usize,
    /// The rule and trail of each match that has been tried.
    pub seen: FxHashSet<(usize, Vec<usize>)>,
    pub journal: Journal,
    /// The first warning for each rule whose right side could not be built.
    pub unbuilt: &'a mut IndexMap<usize, Vec<Diagnostic>>,
}

impl Round<'_> {
    /// Joint rules run once a round: each merged value is a new sibling, so they would never end.
    pub fn run(&mut self, mut joint_due: bool) -> Result<Stop> {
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
