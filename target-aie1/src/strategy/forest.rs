//! Strategies for tree ensembles. None branches on data, so every event takes the same cycles.

use gaia_dialects::sched::forest::Method;

use super::{ANY, Blocking, Blockings, Contract, Kind, Shape, Split, Strategy};

const FOREST: Contract =
    Contract { kinds: &[Kind::Forest], layouts: &[], lanes: "nothing", splits: &[Split::Batch, Split::Output], ..ANY };

pub(super) static STRATEGIES: [Strategy; 4] = [
    Strategy {
        name: Method::Traversal.name(),
        aliases: &[],
        summary: "Walks four trees side by side, without branches, to the depth of the deepest. It takes any tree.",
        contract: FOREST,
        blockings: |piece| unless_hindered(piece, Method::Traversal),
    },
    Strategy {
        name: Method::Lanes.name(),
        aliases: &[],
        summary: "Takes a test of 16 trees or subtrees in one comparison. An oblivious tree needs one for each level.",
        contract: Contract { lanes: "trees", ..FOREST },
        blockings: |piece| unless_hindered(piece, Method::Lanes),
    },
    Strategy {
        name: Method::QuickScorer.name(),
        aliases: &[],
        summary: "Takes every test of a tree, and clears the leaves that it rules out from a bit mask.",
        contract: FOREST,
        blockings: |piece| unless_hindered(piece, Method::QuickScorer),
    },
    Strategy {
        name: Method::Prefix.name(),
        aliases: &["quickscorer_prefix_vector"],
        summary: "Searches the thresholds of each feature, and looks up the leaves that survive them in each tree.",
        contract: FOREST,
        blockings: |piece| unless_hindered(piece, Method::Prefix),
    },
];

/// A forest has no loops to arrange, so a strategy has one variant or none.
fn unless_hindered(piece: &Shape, method: Method) -> Blockings {
    let obstacle = piece.forest.as_ref().and_then(|facts| facts.obstacles[method as usize].clone());
    obstacle.map_or(Ok(vec![Blocking::default()]), Err)
}
