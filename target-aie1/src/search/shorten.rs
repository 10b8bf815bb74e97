//! The last resort when every finalist outgrows program memory. The estimate can be right about one kernel and miss
//! half of the next, so this walk goes by the length of the real code.

use gaia_dialects::Result;
use itertools::{Itertools, izip};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;

use super::design::Design;
use super::estimate::Estimate;
use super::goal::Goal;
use super::problem::Problem;
use crate::aie1::Graph;
use crate::timing::{MOST_CODE_BYTES, code_bytes};

/// The designs that are drawn, and the ops that those which are lowered may have together.
const DRAWS: usize = 6000;
const OPS: usize = 1_800_000;

/// What the code of a design comes to.
#[derive(Clone, Copy)]
struct Length {
    /// The bytes that do not fit, over all kernels.
    excess: usize,
    longest: usize,
    ops: usize,
}

impl Problem<'_> {
    /// A design near this one whose code fits.
    pub fn shorten(&self, mut design: Design, goal: &Goal) -> Option<(Design, Estimate)> {
        (design.graph.replicas, design.graph.unroll) = (1, 0);
        self.settle(&mut design);
        let (mut length, mut random) = (self.length(&design).ok()?, ChaCha8Rng::seed_from_u64(0));
        let (mut seen, mut spent) = (FxHashSet::default(), 0);
        for _ in 0..DRAWS {
            if length.excess == 0 || spent > OPS {
                break;
            }
            let mut next = design.clone();
            if random.random_bool(0.3) {
                self.repair(&mut next, length.longest, 0);
            }
            while random.random_bool(0.6) {
                self.mutate(&mut next, goal, &mut random);
            }
            next.graph.replicas = 1;
            self.settle(&mut next);
            let is_new = self.changes(&design, &next, length.longest) && seen.insert(next.clone());
            if is_new
                && self.within_budgets(&next, goal).is_some()
                && let Ok(found) = self.length(&next)
            {
                spent += found.ops;
                if found.excess < length.excess {
                    (design, length) = (next, found);
                }
            }
        }
        let estimate = self.within_budgets(&design, goal).filter(|_| length.excess == 0)?;
        Some((design, estimate))
    }

    /// Whether the layers of a kernel have other choices in `next`, or their inputs come in other pieces.
    fn changes(&self, design: &Design, next: &Design, kernel: usize) -> bool {
        let kernels = design.kernels(&self.shapes).unwrap_or_default();
        izip!(&kernels, &design.layers, &next.layers)
            .any(|(kernels, old, new)| if kernels.contains(&kernel) { old != new } else { old.sizes != new.sizes })
    }

    /// Its estimate, if it keeps to the tiles, the ports and the data memory.
    fn within_budgets(&self, design: &Design, goal: &Goal) -> Option<Estimate> {
        if self.tiles(design) > goal.max_tiles || self.ports(&design.graph) > self.max_ports {
            return None;
        }
        let (estimate, _) = self.estimate(design, [1.0; 2]).ok()?;
        (estimate.figures.tiles <= goal.max_tiles && estimate.fullness[0] <= 1.0).then_some(estimate)
    }

    fn length(&self, design: &Design) -> Result<Length> {
        let mut ops = 0;
        let module = self.lower(design, &mut ops)?;
        let bytes: Vec<_> = Graph::new(&module)?.kernels.iter().map(code_bytes).try_collect()?;
        let excess = bytes.iter().map(|bytes| bytes.saturating_sub(MOST_CODE_BYTES)).sum();
        let per_replica = self.with_plan(design, |plan| Ok(plan.work.kernels))?;
        Ok(Length { excess, longest: bytes.iter().position_max().unwrap_or(0) % per_replica, ops })
    }
}
