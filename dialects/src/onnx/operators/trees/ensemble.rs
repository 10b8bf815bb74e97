//! A tree ensemble as ONNX has it: the file's own nodes, modes and double thresholds.

use rustc_hash::FxHashMap;

/// How a split compares, in the order of TreeEnsemble's numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Leq,
    Lt,
    Gte,
    Gt,
    Eq,
    Neq,
    Member,
}

pub struct Split {
    pub feature: usize,
    pub mode: Mode,
    pub threshold: f64,
    /// Empty unless the mode is `Member`.
    pub members: Vec<f64>,
    /// The verdict on NaN, in every mode.
    pub missing: bool,
    /// The nodes that follow if it holds, and if not.
    pub next: [usize; 2],
}

impl Split {
    fn holds(&self, value: f64) -> bool {
        match self.mode {
            _ if value.is_nan() => self.missing,
            Mode::Leq => value <= self.threshold,
            Mode::Lt => value < self.threshold,
            Mode::Gte => value >= self.threshold,
            Mode::Gt => value > self.threshold,
            Mode::Eq => value == self.threshold,
            Mode::Neq => value != self.threshold,
            Mode::Member => self.members.contains(&value),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Vote {
    pub target: usize,
    pub weight: f32,
}

pub enum Item {
    Split(Split),
    Leaf(Vec<Vote>),
}

impl Item {
    pub fn next(&self) -> Option<[usize; 2]> {
        if let Self::Split(split) = self { Some(split.next) } else { None }
    }
}

/// Every link, feature and target is in range, and there is no cycle.
pub struct Ensemble {
    pub items: Vec<Item>,
    /// Every node, after those below it.
    pub order: Vec<usize>,
    pub roots: Vec<usize>,
    pub targets: usize,
}

impl Ensemble {
    pub fn votes(&self) -> impl Iterator<Item = &Vote> {
        self.items.iter().flat_map(|item| if let Item::Leaf(votes) = item { &votes[..] } else { &[] })
    }

    pub fn votes_mut(&mut self) -> impl Iterator<Item = &mut Vote> {
        self.items.iter_mut().flat_map(|item| if let Item::Leaf(votes) = item { &mut votes[..] } else { &mut [] })
    }

    /// Each target's votes for a row, combined. A target may get none.
    pub fn tally(&self, row: &[f32], combine: fn(f32, f32) -> f32) -> Vec<Option<f32>> {
        let mut scores = vec![None; self.targets];
        for &Vote { target, weight } in self.roots.iter().flat_map(|&root| self.walk(root, row)) {
            scores[target] = Some(scores[target].map_or(weight, |score| combine(score, weight)));
        }
        scores
    }

    fn walk(&self, mut at: usize, row: &[f32]) -> &[Vote] {
        loop {
            match &self.items[at] {
                Item::Leaf(votes) => return votes,
                Item::Split(split) => at = split.next[usize::from(!split.holds(row[split.feature].into()))],
            }
        }
    }
}

/// The nodes that these reach, each after those below it and second children first, or else a node on a cycle.
pub fn children_first(
    starts: impl IntoIterator<Item = usize>,
    children: impl Fn(usize) -> Option<[usize; 2]>,
) -> Result<Vec<usize>, usize> {
    let (mut order, mut finished) = (Vec::new(), FxHashMap::default());
    let mut stack: Vec<_> = starts.into_iter().map(|start| (start, false)).collect();
    while let Some((node, leaving)) = stack.pop() {
        if leaving {
            finished.insert(node, true);
            order.push(node);
            continue;
        }
        match finished.get(&node) {
            Some(true) => {}
            Some(false) => return Err(node),
            None => {
                finished.insert(node, false);
                stack.push((node, true));
                stack.extend(children(node).into_iter().flatten().map(|child| (child, false)));
            }
        }
    }
    Ok(order)
}
