//! Tells which rules led to the result of a round, and why others did not apply.

use egg::Id;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::apply::Refusal;
use crate::graph::{Graph, Node, Origin};
use crate::language::Rule;

/// A match that changed the e-graph.
pub struct Application {
    pub rule: usize,
    pub origin: usize,
    /// The classes of the matched ops, the root first.
    pub classes: Vec<Id>,
    /// Whether its right side was already there, so that no node records it.
    pub joined_old: bool,
}

pub struct Journal {
    pub applications: Vec<Application>,
    /// `None` if nobody will read them.
    declines: Option<IndexSet<String>>,
}

/// The ONNX nodes behind these origins, else their place in the IR file.
fn place(graph: &Graph, origins: &[usize]) -> String {
    let location = graph.location(origins);
    match location.position {
        _ if !location.names.is_empty() => {
            format!(" at {}", location.names.iter().map(|name| format!("'{}'", name.escape_debug())).join(", "))
        }
        Some(position) => format!(" at line {}", position.line),
        None => String::new(),
    }
}

impl Journal {
    pub fn new(explain: bool) -> Self {
        Self { applications: Vec::new(), declines: explain.then(IndexSet::new) }
    }

    pub fn decline(&mut self, graph: &Graph, rule: &Rule, matched: &[usize], refusal: &Refusal) {
        // Built-in rules try both operand orders, so half their matches fail on `const` and say nothing.
        let is_noise =
            rule.built_in && matches!(refusal, Refusal::Declined(clause, _) if clause.text.starts_with("const "));
        if let Some(declines) = self.declines.as_mut().filter(|_| !is_noise) {
            declines.insert(format!("  declined {}{}: {}", rule.title(), place(graph, matched), refusal.reason()));
        }
    }

    /// `chosen` is empty if the round kept its input.
    pub fn explain(&self, graph: &Graph, rules: &[&Rule], chosen: &[(Id, Node)]) -> String {
        let steps = |origins: &[usize]| {
            let rule = |origin| if let Origin::Rule(rule, _) = graph.origins[origin] { Some(rule) } else { None };
            graph.ancestry(origins).into_iter().filter_map(rule).collect_vec()
        };
        let titles = |steps: &[usize]| steps.iter().map(|&rule| rules[rule].title()).join(", ");
        let (mut lines, mut used) = (Vec::new(), FxHashSet::default());
        let mut tell = |what: &str, origin: usize| {
            let steps = steps(&[origin]);
            if !steps.is_empty() {
                lines.push(format!("  {what}{} by {}", place(graph, &[origin]), titles(&steps)));
            }
            used.extend(steps);
        };
        for (_, node) in chosen {
            graph
                .operation(node)
                .into_iter()
                .for_each(|operation| tell(&format!("made {}", operation.def.name), node.origin));
        }
        self.removals(graph, chosen).into_iter().for_each(|origin| tell("removed ops", origin));
        let idle = self.applications.iter().map(|application| application.rule).filter(|rule| !used.contains(rule));
        let idle = idle.sorted().dedup().collect_vec();
        lines.extend(
            (!idle.is_empty()).then(|| format!("  applied, but not part of the cheapest form: {}", titles(&idle))),
        );
        lines.iter().chain(self.declines.iter().flatten()).map(|line| format!("{line}\n")).collect()
    }

    /// The origins of the applications that made no op, but joined two classes that the result relies on.
    fn removals(&self, graph: &Graph, chosen: &[(Id, Node)]) -> Vec<usize> {
        let find = |&class: &Id| graph.egraph.find(class);
        let by_origin: FxHashMap<_, _> = self.applications.iter().map(|step| (step.origin, step)).collect();
        let mut classes: FxHashSet<Id> = chosen.iter().map(|(class, _)| *class).collect();
        let rely_on = |origins: &[usize], classes: &mut FxHashSet<Id>| {
            let steps = graph.ancestry(origins).into_iter().filter_map(|origin| by_origin.get(&origin));
            classes.extend(steps.flat_map(|step| &step.classes).map(find));
        };
        rely_on(&chosen.iter().map(|(_, node)| node.origin).collect_vec(), &mut classes);
        let mut removals = Vec::new();
        for step in self.applications.iter().rev() {
            let Some(root) = step.classes.first().map(find).filter(|root| classes.contains(root)) else { continue };
            if step.joined_old || graph.constant(root).is_some() {
                rely_on(&[step.origin], &mut classes);
                removals.push(step.origin);
            }
        }
        removals.reverse();
        removals
    }
}
