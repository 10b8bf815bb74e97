//! Strategies for tree ensembles. None branches on data, so every event takes the same cycles.
//!
//! For its tables, `tree_lanes` takes a word for each test of 16 keys and one for each leaf. `tree_traversal` and
//! `quickscorer` take 4 words a branch. `quickscorer_prefix` takes the product of a kernel's branches and trees.
//!
//! `tree_lanes` cuts trees into subtrees of one height, and a lane takes the tests on the way to its subtree first.
//! Eight trees therefore fill 16 lanes, and a lopsided tree is not filled up to its full depth. If a kernel's trees are
//! all oblivious, as CatBoost's are, a level takes one comparison.
//!
//! No strategy branches on data: every event runs the same instructions. Only a bank conflict at a computed address can
//! vary, and the timing model charges each one that could occur. Tables that are read together get different banks.
//!
//! Tiles compare integers, so decisions do not rest on how the float unit treats subnormals or NaN. A feature's *key*
//! is the bits of its magnitude, negated if it is negative. A feature has two keys if NaN goes left at some branches
//! and right at others.
//!
//! A forest is dealt out to tiles in runs of trees. Each tile gets the features by multicast, and the scores are joined
//! along the cascade. A tree whose tables would pass 3,400 words is first cut into several, which each keep some of its
//! leaves and count as trees from then on. A kernel keeps the keys or features between the first and the last that it
//! reads, unless it reads few.

use gaia_dialects::sched::forest::Method;

use super::{Blocking, Contract, Kind, Lanes, Requirement, Shape, Strategy};

const fn contract(method: Method, lanes: Lanes) -> Contract {
    Contract { requires: Some(Requirement::TreesFor(method)), layouts: &[], ..Contract::new(&[Kind::Forest], lanes) }
}

pub(super) static STRATEGIES: [Strategy; 4] = [
    Strategy {
        name: Method::Traversal.name(),
        aliases: &[],
        summary: "Walks four trees side by side, without branches, to the depth of the deepest. It takes any tree.",
        contract: contract(Method::Traversal, Lanes::Nothing),
        blockings: one_variant,
    },
    Strategy {
        name: Method::Lanes.name(),
        aliases: &[],
        summary: "Takes a test of 16 trees or subtrees in one comparison. An oblivious tree needs one for each level.",
        contract: contract(Method::Lanes, Lanes::Trees),
        blockings: one_variant,
    },
    Strategy {
        name: Method::QuickScorer.name(),
        aliases: &[],
        summary: "Takes every test of a tree, and clears the leaves that it rules out from a bit mask.",
        contract: contract(Method::QuickScorer, Lanes::Nothing),
        blockings: one_variant,
    },
    Strategy {
        name: Method::Prefix.name(),
        aliases: &["quickscorer_prefix_vector"],
        summary: "Searches the thresholds of each feature, and looks up the leaves that survive them in each tree.",
        contract: contract(Method::Prefix, Lanes::Nothing),
        blockings: one_variant,
    },
];

/// A forest has no loops to arrange.
fn one_variant(_: &Shape) -> Vec<Blocking> {
    vec![Blocking::default()]
}
