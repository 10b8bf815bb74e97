//! Chooses a node for each class. Cost is that of the DAG: a shared value is paid for once.
//!
//! Each op declares its work in multiply-adds. A dense layer or convolution counts its outputs padded to 8 lanes, plus
//! 200 (25 cycles) for the layer itself; a transpose counts 8 for each element, and `nn.take` counts more the less
//! evenly its positions advance. A shared value is paid for once. Extraction is a local search, so it may miss the
//! optimum, but it keeps the input unless it finds a cheaper form.

mod improve;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use egg::Id;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::cost::{constant_cost, op_cost};
use crate::graph::{Graph, Node};
use improve::Selection;

/// One way to compute a class.
struct Candidate<'g> {
    node: &'g Node,
    class: usize,
    cost: u128,
    operands: Vec<usize>,
}

/// The e-graph with its classes numbered from zero.
struct Problem<'g> {
    ids: Vec<Id>,
    candidates: Vec<Candidate<'g>>,
    /// For each class, the candidates that compute it.
    choices: Vec<Vec<usize>>,
    /// For each class, the candidates that use it, once for each use.
    users: Vec<Vec<usize>>,
    roots: Vec<usize>,
}

pub struct Extraction {
    /// Each comes after its operands.
    pub nodes: Vec<(Id, Node)>,
    pub cost: u128,
}

/// Exact extraction is an integer program. This improves two guesses by local search, and takes the better.
pub fn extract(graph: &Graph, roots: &[Id]) -> Extraction {
    let problem = Problem::new(graph, roots);
    let components = problem.components();
    let improved = |guess| Selection::new(&problem, &components, guess).improved();
    let as_written = improved(problem.bottom_up(|candidate, _| candidate.node.origin as u128));
    let cheapest_trees = improved(problem.bottom_up(|candidate, operands| operands.saturating_add(candidate.cost)));
    let (chosen, cost) = std::cmp::min_by_key(as_written, cheapest_trees, |(_, cost)| *cost);
    Extraction { nodes: problem.in_order(&chosen), cost }
}

impl<'g> Problem<'g> {
    fn new(graph: &'g Graph, roots: &[Id]) -> Self {
        let ids = graph.egraph.classes().map(|class| class.id).sorted().collect_vec();
        let numbers: FxHashMap<Id, usize> = ids.iter().copied().zip(0..).collect();
        let number = |&id: &Id| numbers[&graph.egraph.find(id)];
        let (mut choices, mut users) = (vec![Vec::new(); ids.len()], vec![Vec::new(); ids.len()]);
        let mut candidates = Vec::new();
        for (class, &id) in ids.iter().enumerate() {
            // Older nodes come first and win ties.
            for node in graph.egraph[id].nodes.iter().sorted_by_key(|node| node.origin) {
                let constant = graph.constant(id);
                let operands = node.children.iter().filter(|_| constant.is_none()).map(number).collect_vec();
                let cost = match (constant, graph.operation(node)) {
                    (Some(constant), _) => constant_cost(graph.constants().ty(constant)),
                    (None, Some(operation)) => {
                        let types = node.children.iter().flat_map(|&child| graph.types(child)).cloned().collect_vec();
                        op_cost(&operation.def, &types, &operation.attrs, graph.types(id))
                    }
                    (None, None) => 0,
                };
                choices[class].push(candidates.len());
                operands.iter().for_each(|&operand| users[operand].push(candidates.len()));
                candidates.push(Candidate { node, class, cost, operands });
                if constant.is_some() {
                    break;
                }
            }
        }
        Self { roots: roots.iter().map(number).collect(), ids, candidates, choices, users }
    }

    /// Settles classes in the order of `key`, which is given the sum of the operands' keys. A candidate
    /// waits for its operands, so the choice has no cycle.
    fn bottom_up(&self, key: impl Fn(&Candidate, u128) -> u128) -> Vec<usize> {
        let mut waiting = self.candidates.iter().map(|candidate| candidate.operands.len()).collect_vec();
        let leaves = self.candidates.iter().enumerate().filter(|(_, candidate)| candidate.operands.is_empty());
        let mut ready: BinaryHeap<_> = leaves.map(|(index, leaf)| Reverse((key(leaf, 0), index))).collect();
        let (mut keys, mut chosen) = (vec![None; self.ids.len()], vec![0; self.ids.len()]);
        while let Some(Reverse((settled, index))) = ready.pop() {
            let class = self.candidates[index].class;
            if keys[class].is_some() {
                continue;
            }
            (keys[class], chosen[class]) = (Some(settled), index);
            for &user in &self.users[class] {
                waiting[user] -= 1;
                if waiting[user] == 0 {
                    let candidate = &self.candidates[user];
                    let sum =
                        candidate.operands.iter().filter_map(|&operand| keys[operand]).fold(0, u128::saturating_add);
                    ready.push(Reverse((key(candidate, sum), user)));
                }
            }
        }
        chosen
    }

    /// The strongly connected component of each class. A cycle can only lie within one.
    fn components(&self) -> Vec<usize> {
        let mut graph = petgraph::graph::DiGraph::<(), (), usize>::default();
        let nodes = self.ids.iter().map(|_| graph.add_node(())).collect_vec();
        for candidate in &self.candidates {
            graph.extend_with_edges(candidate.operands.iter().map(|&operand| (nodes[candidate.class], nodes[operand])));
        }
        let mut components = vec![0; nodes.len()];
        for (component, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            members.into_iter().for_each(|member| components[member.index()] = component);
        }
        components
    }

    fn in_order(&self, chosen: &[usize]) -> Vec<(Id, Node)> {
        let (mut order, mut visited) = (Vec::new(), vec![false; self.ids.len()]);
        let mut stack = self.roots.iter().rev().map(|&root| (root, false)).collect_vec();
        while let Some((class, operands_done)) = stack.pop() {
            let candidate = &self.candidates[chosen[class]];
            if operands_done {
                order.push((self.ids[class], candidate.node.clone()));
            } else if !std::mem::replace(&mut visited[class], true) {
                stack.push((class, true));
                stack.extend(candidate.operands.iter().rev().map(|&operand| (operand, false)));
            }
        }
        order
    }
}
