//! How far a plan is from the machine's floor, what holds it there, and what one change of flags would gain.

use gaia_dialects::Result;
use gaia_dialects::kernel::Taps;
use gaia_passes::Options;
use gaia_passes::plan::Layer;
use itertools::Itertools;

use super::budgets::{Outcome, glance};
use super::goal::{Figures, Goal};
use super::problem::Problem;
use crate::Platform;
use crate::device::LANES;
use crate::manifest::{Advice, Bound, Change};
use crate::strategy::{Kind, Shape};
use crate::timing::machine::{LEAST_SWITCHES, PLIO_LATENCY, SWITCH_LATENCY};

pub const OPTION: &str = "advise";

/// A port or a layer bounds a latency if it takes this share of it by itself.
const BOUNDING_SHARE: f64 = 0.5;
/// A change is worth naming if it makes a plan so many times as fast.
const LEAST_GAIN: f64 = 1.05;
/// The cycles into the array and out again.
const TRANSIT: f64 = 2.0 * (PLIO_LATENCY + LEAST_SWITCHES as f64 * SWITCH_LATENCY);
const WIDEST_PLIO: usize = 128;

/// The cycles that a layer's multiply-adds take on one tile at the peak rate for its types.
fn at_peak(layer: &Layer, shape: &Shape) -> f64 {
    let multiplies = shape.kind != Kind::Forest && layer.start().is_some() && layer.inputs().len() == 2;
    let packed = layer.sum.and_then(|sum| sum.packed).map(|(data, _)| Taps::products(layer.operands()[data].elem));
    if multiplies { shape.points() as f64 / packed.unwrap_or(LANES) as f64 } else { 0.0 }
}

impl Advice {
    pub(super) fn new(problem: &Problem, goal: &Goal, outcome: &Outcome, options: &Options) -> Result<Self> {
        let (Outcome { design, figures, catalogue, .. }, is_first) = (outcome, goal.weights[0] >= goal.weights[1]);
        let latency = |figures: &Figures| if is_first { figures.first_output } else { figures.interval };
        let (transit, groups) = if is_first { (TRANSIT, 1) } else { (0.0, design.graph.groups) };
        let replicas = if is_first { 1 } else { groups * design.graph.replicas };
        let layers = itertools::izip!(&problem.network.layers, &problem.shapes, &problem.visible);
        let arithmetic: f64 = layers.map(|(layer, shape, visible)| at_peak(layer, shape) * visible).sum();
        let (wire, tiles) = (
            problem.wire_cycles(&design.graph) / groups as f64,
            if goal.has_budget { goal.max_tiles } else { figures.tiles },
        );
        let floor = wire.max(arithmetic / tiles as f64) + transit;

        let candidates = catalogue.complete(problem, &mut design.clone(), &[]).map_err(gaia_dialects::Error::new)?;
        let busy = candidates.iter().map(|candidate| candidate.busy / replicas as f64).collect_vec();
        let bound = match busy.iter().position_max_by(|a, b| a.total_cmp(b)) {
            Some(at) if busy[at] > wire.max(BOUNDING_SHARE * latency(figures)) => {
                Bound::Layer(problem.names[at].clone())
            }
            _ if wire + transit >= BOUNDING_SHARE * latency(figures) => Bound::Port,
            _ => Bound::Dependence,
        };

        // A plan that is pinned, or made to a limit, is what the user wants.
        let is_open = !goal.has_limits() && !goal.wants_fewest_tiles() && options.all("layer-config").next().is_none();
        let is_wanted = is_open && problem.effort > 0.0 && options.optional(OPTION)? == Some(true);
        let more_tiles = (2 * tiles).min(problem.platform.tile_count());
        let (name, value) = match bound {
            Bound::Port if problem.platform.plio_bits < WIDEST_PLIO => ("plio-bits", WIDEST_PLIO),
            Bound::Port => ("max-plios", 2 * problem.ports(&design.graph)),
            _ => ("max-tiles", more_tiles),
        };
        let us = |cycles| problem.platform.device.microseconds(cycles);
        let change =
            is_wanted.then(|| with_option(problem, outcome, options, name, value)).flatten().map(|other| Change {
                flags: [format!("--{name}"), value.to_string()],
                latency_us: us(latency(&other)),
                tiles: other.tiles,
                gain: latency(figures) / latency(&other),
            });
        Ok(Self {
            metric: if is_first { "first_output_us" } else { "steady_state_ii_us" }.into(),
            floor_us: us(floor),
            ratio_to_floor: latency(figures) / floor,
            bound,
            tried: is_wanted,
            change: change.filter(|change| change.gain >= LEAST_GAIN),
        })
    }
}

/// The figures of a plan that a short search finds with one option changed.
fn with_option(problem: &Problem, outcome: &Outcome, options: &Options, name: &str, value: usize) -> Option<Figures> {
    let mut options = options.clone();
    options.push(name, value);
    let platform = Platform {
        plio_bits: options.optional("plio-bits").ok()?.unwrap_or(problem.platform.plio_bits),
        ..problem.platform
    };
    let other = Problem::new(problem.function, problem.registry, platform, &options).ok()?;
    glance(&other, &outcome.catalogue, &Goal::from_options(&options, &platform).ok()?)
}
