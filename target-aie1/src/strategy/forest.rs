//! Strategies for tree ensembles. None branches on data, so every event takes the same cycles.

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
