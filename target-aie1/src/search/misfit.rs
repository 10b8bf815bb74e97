//! Why no plan was found.

use gaia_dialects::ir::Code;
use gaia_dialects::{Error, error};

use super::design::Design;
use super::problem::Problem;
use crate::timing::MOST_CODE_BYTES;

/// So much of something is needed, and most of it by this layer. A relay has none.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub amount: usize,
    pub layer: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Misfit {
    Tiles(Need),
    /// Bytes, in one kernel.
    Data(Need),
    Code(Need),
    Illegal(Error),
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        Self::Illegal(error)
    }
}

impl Misfit {
    pub fn too_many_tiles(problem: &Problem, design: &Design, amount: usize) -> Self {
        let layer = (0..design.layers.len()).max_by_key(|&layer| design.layers[layer].pieces(&problem.shapes[layer]));
        Self::Tiles(Need { amount, layer })
    }

    pub fn error(&self, problem: &Problem, tiles: usize) -> Error {
        let memory = |need: &Need, which: &str, limit: usize| {
            let amount = need.amount;
            error!("no plan fits {tiles} tiles: in the nearest, a kernel needs {amount} bytes of {which} memory, and has {limit}")
                .code(Code::MemoryFit)
        };
        let (error, need) = match self {
            Self::Tiles(need) => {
                let error = error!("the smallest plan found needs {} tiles, but only {tiles} may be used", need.amount);
                (error.code(Code::ResourceFit), need)
            }
            Self::Data(need) => (memory(need, "data", problem.platform.memory_limit), need),
            Self::Code(need) => (memory(need, "program", MOST_CODE_BYTES), need),
            Self::Illegal(error) => return error.clone(),
        };
        let location = need.layer.map(|layer| problem.network.layers[layer].op.location.clone());
        error
            .at(&location.unwrap_or_default())
            .help("allow more tiles or memory, force fewer choices, or use a smaller model")
    }
}
