//! Lowers a run of trees to kernel IR, and says beforehand what that will cost.
//!
//! Features first become integer *keys*, so that no decision rests on the float unit. A method then finds each tree's
//! leaf and leaves a word for it in a buffer, which a [`Ballot`] adds up. No code branches on data, so every event
//! takes the same cycles.

mod ballot;
mod code;
mod cut;
mod keys;
mod lanes;
mod masks;
mod walk;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

pub use cut::cut_large_trees;
use gaia_dialects::forest::{Forest, Tree};
use gaia_dialects::ir::{Op, Region, Registry, Value};
use gaia_dialects::sched::forest::Method;
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;
pub use keys::{Block, key_code};
use rustc_hash::FxHashMap;

use self::ballot::Ballot;
use self::code::Code;
use self::keys::Keys;

/// Far more than a tile holds. No table is built beyond it.
const MAX_WORDS: usize = 1 << 20;

/// An estimate for a core that writes one scalar result a cycle. It ranks plans and is never reported.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub cycles: usize,
    /// Of tables and buffers.
    pub words: usize,
    /// Instruction words.
    pub code: usize,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cycles: self.cycles + other.cycles, words: self.words + other.words, code: self.code + other.code }
    }
}

/// What costs are worked out from, so that a search never walks a tree.
struct Summary {
    depth: usize,
    paths: usize,
    oblivious: bool,
    /// Each feature that it reads, and whether NaN goes left there.
    reads: Vec<(usize, bool)>,
    /// For each height, the subtrees of at most that height that it falls into.
    subtrees: [usize; lanes::HEIGHTS],
}

impl Summary {
    fn of(tree: &Tree) -> Self {
        let reads = tree.branches().iter().map(|branch| (branch.test.feature, branch.test.nan_left));
        let (reads, subtrees) = (reads.sorted().dedup().collect(), lanes::count_subtrees(tree));
        Self { depth: tree.depth(), paths: tree.paths(), oblivious: tree.is_oblivious(), reads, subtrees }
    }
}

/// Some neighbouring trees of a forest.
struct Run<'a> {
    forest: &'a Forest,
    trees: &'a [Tree],
    summaries: &'a [Summary],
    keys: Keys,
}

impl Run<'_> {
    fn most(&self, of: fn(&Summary) -> usize) -> usize {
        self.summaries.iter().map(of).max().unwrap_or(0)
    }

    fn branches(&self) -> usize {
        self.trees.iter().map(|tree| tree.branches().len()).sum()
    }

    /// The ballot of a method that takes each tree whole, `group` at a time.
    fn ballot(&self, group: usize) -> Ballot {
        Ballot::new(self, (0..self.trees.len()).collect(), group)
    }

    fn cost(&self, method: Method) -> Cost {
        self.keys.cost()
            + match method {
                Method::Traversal => walk::cost(self),
                Method::Lanes => lanes::cost(self),
                Method::QuickScorer => masks::quickscorer_cost(self),
                Method::Prefix => masks::prefix_cost(self),
            }
    }

    fn obstacle(&self, method: Method) -> Option<String> {
        match method {
            Method::Traversal => None,
            Method::Lanes => lanes::obstacle(self),
            Method::QuickScorer | Method::Prefix => masks::obstacle(self),
        }
    }
}

/// A run of trees as one kernel takes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Share {
    pub method: Method,
    pub trees: Range<usize>,
}

/// What a share asks of its kernel.
#[derive(Debug)]
pub struct Demand {
    pub share: Share,
    pub cost: Cost,
    /// The keys that must be in its buffer, a vector for each.
    pub blocks: Vec<Block>,
    /// The features to wait for before any key is made.
    pub awaited: Vec<Range<usize>>,
}

/// The code of a share.
pub struct Routine {
    /// Its tables and buffers, to be defined once.
    pub arrays: Vec<Op>,
    pub keys: Value,
    /// It yields the scores, a vector at a time.
    pub body: Region,
}

pub struct Ensemble {
    pub forest: Forest,
    features: usize,
    /// Whether other trees of the same shape must run on the same code.
    is_reloadable: bool,
    summaries: Vec<Summary>,
    demands: Mutex<FxHashMap<Share, Arc<Demand>>>,
}

impl Ensemble {
    pub fn new(forest: Forest, features: usize, is_reloadable: bool) -> Self {
        Self {
            is_reloadable,
            summaries: forest.trees().iter().map(Summary::of).collect(),
            forest,
            features,
            demands: Mutex::default(),
        }
    }

    fn run(&self, trees: Range<usize>) -> Run<'_> {
        let summaries = &self.summaries[trees.clone()];
        let any = (0..self.features).cartesian_product([false, true]).take_while(|_| self.is_reloadable).collect_vec();
        let keys = Keys::new(summaries.iter().flat_map(|summary| &summary.reads).chain(&any), self.features);
        Run { forest: &self.forest, trees: &self.forest.trees()[trees], summaries, keys }
    }

    /// Why a method cannot take this forest, however it is split.
    pub fn obstacle(&self, method: Method) -> Option<String> {
        if self.is_reloadable && method != Method::Traversal {
            return Some("its code depends on the trees, which --reloadable leaves open".into());
        }
        (0..self.summaries.len())
            .find_map(|tree| Some(format!("tree {tree} {}", self.run(tree..tree + 1).obstacle(method)?)))
    }

    pub fn demand(&self, share: Share) -> Arc<Demand> {
        let mut demands = self.demands.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(demands.entry(share).or_insert_with_key(|share| {
            let run = self.run(share.trees.clone());
            Arc::new(Demand {
                share: share.clone(),
                cost: run.cost(share.method),
                blocks: run.keys.blocks,
                awaited: run.keys.awaited,
            })
        }))
    }

    pub fn write(&self, share: &Share, registry: &Registry) -> Result<Routine> {
        let (run, name) = (self.run(share.trees.clone()), share.method.name());
        if let Some(reason) = run.obstacle(share.method) {
            let error = error!("strategy {name} cannot be used: a piece {reason}");
            return Err(error.code(gaia_dialects::ir::Code::ScheduleIllegal).help("tree_traversal takes any tree"));
        }
        ensure!(
            run.cost(share.method).words <= MAX_WORDS,
            "a piece needs over {MAX_WORDS} words under strategy {name}"
        );
        let mut code = Code::new(registry);
        let keys = code.buffer("keys", run.keys.words())?;
        let scores = match share.method {
            Method::Traversal => walk::write(&run, &keys, &mut code),
            Method::Lanes => lanes::write(&run, &keys, &mut code),
            Method::QuickScorer => masks::write_quickscorer(&run, &keys, &mut code),
            Method::Prefix => masks::write_prefix(&run, &keys, &mut code),
        }?;
        let (arrays, body) = code.finish(scores);
        Ok(Routine { arrays, keys, body })
    }
}
