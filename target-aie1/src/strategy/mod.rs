//! The registry of strategies. A strategy is a family of schedules, with a contract that says what it is for.

mod blocking;
mod contract;
mod conv;
mod dense;
mod forest;
mod general;
mod shape;

pub use blocking::{Blocking, Rounds};
pub use contract::{Contract, Lanes, Requirement};
use gaia_dialects::{Result, error};
use itertools::Itertools;
pub use shape::{Kind, Shape, Sizes, Split};

/// A family of schedules.
///
/// ```
/// use gaia_target_aie1::strategy::{Kind, Lanes, Strategy};
///
/// let strategy = Strategy::named("conv2d_sliding_mac")?;
/// assert!(strategy.serves(Kind::Conv) && !strategy.serves(Kind::Dense));
/// assert_eq!(strategy.contract.lanes, Lanes::Pixels);
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Debug)]
pub struct Strategy {
    pub name: &'static str,
    /// Other names for it, which gaia-ml gave to kernels that do the same job.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    pub contract: Contract,
    /// At least one, for a piece that the contract admits.
    blockings: fn(&Shape) -> Vec<Blocking>,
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
    pub fn variants(&self, piece: &Shape) -> Result<Vec<Blocking>, String> {
        self.contract.admits(piece)?;
        Ok((self.blockings)(piece).into_iter().map(|blocking| blocking.within(piece)).collect())
    }
}
