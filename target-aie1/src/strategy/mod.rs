//! The registry of strategies. A strategy is a family of schedules, with a contract that says what it is for.

mod blocking;
mod conv;
mod dense;
mod forest;
mod general;
mod shape;

pub use blocking::{Blocking, Rounds};
use gaia_dialects::{Result, error};
use itertools::Itertools;
use serde::Serialize;
pub use shape::{Kind, Shape, Sizes, Split};

/// What a strategy can do. Reports print it, and the search holds to it.
#[derive(Debug, Serialize)]
pub struct Contract {
    pub kinds: &'static [Kind],
    pub types: &'static [&'static str],
    pub interfaces: &'static [&'static str],
    /// The values of `weight-layout` that select it.
    pub layouts: &'static [&'static str],
    /// What its lanes hold.
    pub lanes: &'static str,
    pub splits: &'static [Split],
    /// Whether it can share a kernel with the layer before.
    pub fusion: bool,
    /// Whether it keeps only the rows in use.
    pub line_buffer: bool,
    /// What its latency rests on.
    pub evidence: &'static str,
}

/// What the strategies have in common, since one lowering serves them all.
const ANY: Contract = Contract {
    kinds: &[],
    types: &["float32", "int32", "int16", "int8"],
    interfaces: &["stream", "window"],
    layouts: &["packed"],
    lanes: "outputs",
    splits: &Split::ALL,
    fusion: true,
    line_buffer: false,
    evidence: "modelled",
};

/// The schedules of a strategy for one piece of a layer, or why there are none.
type Blockings = Result<Vec<Blocking>, String>;

#[derive(Debug, Serialize)]
pub struct Strategy {
    pub name: &'static str,
    /// Other names for it, which gaia-ml gave to kernels that do the same job.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    pub contract: Contract,
    #[serde(skip)]
    blockings: fn(&Shape) -> Blockings,
}

impl PartialEq for Strategy {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Strategy {}

impl std::hash::Hash for Strategy {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Strategy {
    /// Every strategy. For each kind of layer, the first that serves it takes any shape.
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        dense::STRATEGIES.iter().chain(&conv::STRATEGIES).chain(&forest::STRATEGIES).chain(&general::STRATEGIES)
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        Self::all().find(|strategy| strategy.name == name || strategy.aliases.contains(&name)).ok_or_else(|| {
            let known = Self::all().map(|strategy| strategy.name).join(", ");
            error!("there is no strategy '{}'", name.escape_debug()).help(format!("the strategies are {known}"))
        })
    }

    pub fn serves(&self, kind: Kind) -> bool {
        self.contract.kinds.contains(&kind)
    }

    /// Its variants for a piece of this shape: at least one, or the reason for none. Some may be equal in a small
    /// piece; they are kept, so that a variant has the same number whatever the size of the piece.
    pub fn variants(&self, piece: &Shape) -> Blockings {
        if !self.serves(piece.kind) {
            return Err(format!(
                "it is for {} layers, not {} ones",
                self.contract.kinds.iter().join(" and "),
                piece.kind
            ));
        }
        let variants = (self.blockings)(piece)?.into_iter().map(|blocking| blocking.within(piece)).collect_vec();
        if variants.is_empty() { Err("no axis of the layer suits it".into()) } else { Ok(variants) }
    }
}
