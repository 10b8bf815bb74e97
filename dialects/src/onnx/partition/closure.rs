//! The most profitable set of items, where taking one may oblige to take another: a minimum cut.

use petgraph::Direction;
use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

#[derive(Default)]
pub struct Closure {
    gains: Vec<i128>,
    obligations: Vec<(usize, usize)>,
}

impl Closure {
    /// Adds an item.
    pub fn item(&mut self, gain: i128) -> usize {
        self.gains.push(gain);
        self.gains.len() - 1
    }

    pub fn reward(&mut self, item: usize, gain: i128) {
        self.gains[item] += gain;
    }

    pub fn implies(&mut self, item: usize, other: usize) {
        self.obligations.push((item, other));
    }

    /// Whether each item is in the smallest of the best sets.
    pub fn best(&self) -> Vec<bool> {
        let (source, sink) = (self.gains.len(), self.gains.len() + 1);
        let mut network = DiGraph::<(), u128, usize>::default();
        (0..=sink).for_each(|_| _ = network.add_node(()));
        network.extend_with_edges(self.obligations.iter().map(|&(item, other)| (item, other, u128::MAX / 2)));
        network.extend_with_edges(self.gains.iter().enumerate().map(|(item, &gain)| match gain {
            0.. => (source, item, gain.unsigned_abs()),
            _ => (item, sink, gain.unsigned_abs()),
        }));
        let (_, flows) = dinics(&network, NodeIndex::new(source), NodeIndex::new(sink));
        let (mut taken, mut pending) = (vec![false; sink + 1], vec![NodeIndex::new(source)]);
        while let Some(item) = pending.pop() {
            if !std::mem::replace(&mut taken[item.index()], true) {
                let ahead = network.edges(item).filter(|edge| flows[edge.id().index()] < *edge.weight());
                let behind = network.edges_directed(item, Direction::Incoming);
                let behind = behind.filter(|edge| flows[edge.id().index()] > 0);
                pending.extend(ahead.map(|edge| edge.target()).chain(behind.map(|edge| edge.source())));
            }
        }
        taken.truncate(source);
        taken
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::Closure;

    #[test]
    fn no_closed_set_gains_more() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        for _ in 0..300 {
            let (mut closure, count) = (Closure::default(), random.random_range(1..9));
            (0..count).for_each(|_| _ = closure.item(random.random_range(-9..10)));
            (0..count).for_each(|_| closure.implies(random.random_range(0..count), random.random_range(0..count)));
            let gain = |set: Vec<bool>| {
                let is_closed = closure.obligations.iter().all(|&(item, other)| !set[item] || set[other]);
                is_closed.then(|| (0..count).filter(|&item| set[item]).map(|item| closure.gains[item]).sum::<i128>())
            };
            let sets = (0..1 << count).map(|bits| (0..count).map(|item| bits >> item & 1 == 1).collect());
            assert_eq!(gain(closure.best()), sets.filter_map(gain).max());
        }
    }
}
