//! The designs that differ from one in a single choice, the most promising first.

use std::hash::BuildHasher;
use std::sync::Arc;

use gaia_dialects::sched::GraphSchedule;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::catalogue::Candidate;
use super::design::{Choice, Design};
use super::forecast::Forecaster;
use super::goal::{Figures, Goal};
use crate::layer_config::Fusion;
use crate::strategy::Split;
use crate::threads::side_by_side;

/// How far a forecast may be wrong about a layer's time, for another variant and for another cut or fusion.
const FORECAST_ERRORS: [f64; 2] = [0.08, 0.12];
/// What is taken from the promise of a variant for each part in which it differs.
const CHANGE_PENALTY: f64 = 0.004;
/// The most pairs of moves that are offered at once.
const MOST_MOVE_PAIRS: usize = 8;
const UNROLLS: [usize; 5] = [0, 320, 640, 760, 900];

/// A change to the graph's settings, and what it promises.
type Setting = (fn(&mut GraphSchedule), f64);

const SETTINGS: [Setting; 16] = [
    (|graph| graph.links ^= true, -0.1),
    (|graph| graph.branch_sums ^= true, -0.05),
    (|graph| graph.hold_results ^= true, -0.02),
    (|graph| graph.windows ^= true, -0.05),
    (|graph| graph.unroll = UNROLLS.into_iter().find(|&more| more > graph.unroll).unwrap_or(graph.unroll), -0.03),
    (|graph| graph.unroll = UNROLLS.into_iter().rfind(|&less| less < graph.unroll).unwrap_or(0), 0.0),
    (|graph| graph.recycle ^= true, 0.005),
    (|graph| graph.skip_masked = false, 0.0),
    (|graph| graph.gatherers += usize::from(graph.gatherers > 0), -0.03),
    (|graph| graph.gatherers = graph.gatherers.saturating_sub(1), 0.0),
    (|graph| graph.in_step ^= true, 0.0),
    (|graph| graph.hand_on ^= true, -0.02),
    (|graph| graph.dealers += 1, -0.03),
    (|graph| graph.dealers = graph.dealers.saturating_sub(1), -0.01),
    (|graph| graph.replicas += 1, -0.02),
    (|graph| graph.replicas = (graph.replicas - 1).max(1), -0.02),
];

/// What a descent adds to the logarithm of a design's cost, so that it frees tiles that a later move can use.
pub fn crowding(goal: &Goal, tiles: usize) -> f64 {
    if goal.exact_tiles.is_some() { 0.0 } else { 0.02 * (tiles as f64 / goal.max_tiles as f64).powi(4) }
}

#[derive(Clone)]
pub struct Move {
    layers: Vec<Change>,
    /// Its place in [`SETTINGS`].
    setting: Option<usize>,
    /// As many as the budget then holds.
    replicas: Option<usize>,
    /// The logarithm of the cost that it may bring, over the present one.
    pub promise: f64,
}

/// A design, with the candidate of each layer.
#[derive(Clone)]
pub struct Position {
    pub design: Design,
    pub candidates: Vec<Arc<Candidate>>,
}

/// A layer, its choice before, and its candidate and fusion after.
type Change = (usize, Choice, Arc<Candidate>, Fusion);

impl Move {
    fn of(layers: Vec<Change>) -> Self {
        Self { layers, setting: None, replicas: None, promise: 0.0 }
    }

    pub fn layers(&self) -> impl Iterator<Item = usize> {
        self.layers.iter().map(|change| change.0)
    }

    /// The same number for the same change, whatever the rest of the design.
    pub fn key(&self) -> u64 {
        let choices = self.layers.iter().map(|(layer, before, to, fusion)| (layer, before, to.choice(*fusion)));
        FxBuildHasher.hash_one((choices.collect_vec(), self.setting))
    }

    /// The same, to be tried before any other.
    pub fn promising(self) -> Self {
        Self { promise: f64::NEG_INFINITY, ..self }
    }

    /// Where it leads, unless its layers have changed since, or the pins forbid it.
    pub fn apply(&self, from: &Position, forecaster: &Forecaster) -> Option<Position> {
        let mut to = from.clone();
        for (layer, before, candidate, fusion) in &self.layers {
            (std::mem::replace(&mut to.design.layers[*layer], candidate.choice(*fusion)) == *before).then_some(())?;
            to.candidates[*layer] = Arc::clone(candidate);
        }
        let problem = forecaster.problem;
        to.candidates = forecaster.catalogue.complete(problem, &mut to.design, &to.candidates).ok()?;
        for layer in 1..to.candidates.len() {
            let ([before, own], fusion) =
                ([layer - 1, layer].map(|at| &to.candidates[at].cut), &mut to.design.layers[layer].fusion);
            if before.is_recomputed {
                *fusion = Fusion::Piecewise;
            } else if own.is_recomputed && *fusion == Fusion::Piecewise && own.pieces != before.pieces {
                *fusion = Fusion::Last;
            }
        }
        self.setting.into_iter().for_each(|at| SETTINGS[at].0(&mut to.design.graph));
        to.design.graph.replicas = self.replicas.unwrap_or(to.design.graph.replicas);
        let wanted = to.design.layers.clone();
        problem.settle(&mut to.design);
        let is_whole = to.design.layers == wanted && to.design.kernels(&problem.shapes).is_some();
        (is_whole && to.design != from.design).then_some(to)
    }
}

pub struct Mover<'a> {
    pub forecaster: Forecaster<'a>,
    pub goal: &'a Goal,
    pub from: &'a Position,
    /// Whether it fits. If not, room counts and time hardly does.
    pub fits: bool,
    /// A move that promises to lose more than this is not tried.
    pub worst: f64,
}

impl Mover<'_> {
    fn cost(&self, position: &Position) -> (f64, f64, Figures) {
        let forecaster = Forecaster { graph: &position.design.graph, ..self.forecaster };
        let (figures, excess) = forecaster.figures(&position.design, &position.candidates);
        let [first_output, interval] = self.goal.concerns();
        let price = self.goal.least_gain().max(0.0) * figures.tiles as f64 + crowding(self.goal, figures.tiles);
        ((first_output * figures.first_output + interval * figures.interval).ln() + price, excess, figures)
    }

    pub fn settings(&self) -> Vec<Move> {
        let from = &self.from.design.graph;
        let is_useful = |own: &Move| {
            let more = own
                .apply(self.from, &self.forecaster)
                .map(|to| to.design.graph.replicas > from.replicas || to.design.graph.dealers > from.dealers);
            more.is_some_and(|more| !more || self.goal.has_use_for_replicas())
        };
        let moves = SETTINGS.iter().enumerate().map(|(at, &(_, promise))| Move {
            setting: Some(at),
            promise,
            ..Move::of(Vec::new())
        });
        moves.filter(is_useful).collect()
    }

    /// The moves of some layers that keep to the budget. One that needs more tiles is paired with one that frees them.
    pub fn of_layers(&self, layers: &[usize]) -> Vec<Move> {
        let spare = self.goal.max_tiles.saturating_sub(self.forecaster.problem.tiles(&self.from.design)) as isize;
        let mut all = side_by_side(layers, |&layer| self.of_layer(layer)).concat();
        all.sort_by(|a, b| a.0.promise.total_cmp(&b.0.promise));
        let (within, beyond): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, added)| *added <= spare);
        let trade = |(own, added): (Move, isize)| {
            let is_apart = |other: &Move| other.layers().all(|layer| !own.layers().contains(&layer));
            let (other, _) = within.iter().find(|(other, freed)| added + freed <= spare && is_apart(other))?;
            Some(Move {
                layers: [&own.layers[..], &other.layers].concat(),
                promise: own.promise + other.promise,
                ..own
            })
        };
        let trades = beyond
            .into_iter()
            .take_while(|own| own.0.promise < 0.0)
            .filter_map(trade)
            .take(MOST_MOVE_PAIRS)
            .collect_vec();
        within.into_iter().map(|own| own.0).chain(trades).filter(|own| own.promise < self.worst).collect()
    }

    /// Each with the tiles that it adds.
    fn of_layer(&self, layer: usize) -> Vec<(Move, isize)> {
        let ((now, excess, figures), problem) = (self.cost(self.from), self.forecaster.problem);
        let busy = self.forecaster.steps(&self.from.design, &self.from.candidates)[layer].stage.own[0];
        let ([first_output, interval], replicas) = (self.goal.concerns(), self.from.design.graph.replicas);
        let latency = (self.from.candidates[layer].lag() + busy / 4.0) / figures.first_output;
        let share =
            (first_output * latency + interval * busy / figures.interval / replicas as f64) / (first_output + interval);
        let weigh = |(mut own, doubt): (Move, f64)| {
            let mut to = own.apply(self.from, &self.forecaster)?;
            let held = (self.goal.max_tiles * replicas / problem.tiles(&to.design)).max(1);
            if held < replicas && problem.pins.graph.replicas.is_none() {
                (own.replicas, to.design.graph.replicas) = (Some(held), held);
                own.promise -= FORECAST_ERRORS[1];
            }
            let (cost, overflow, after) = self.cost(&to);
            let (time, room) = (cost - now - doubt * share.min(1.0), overflow - excess);
            own.promise += if self.fits { time + room.max(0.0) / 4.0 } else { room + time / 20.0 - self.worst };
            Some((own, after.tiles as isize - figures.tiles as isize))
        };
        let kinds = [self.variants(layer), self.cuts(layer)].into_iter().zip(FORECAST_ERRORS);
        kinds.flat_map(|(moves, doubt)| moves.into_iter().map(move |own| (own, doubt))).filter_map(weigh).collect()
    }

    fn change(&self, layer: usize, candidate: Arc<Candidate>, fusion: Fusion) -> Change {
        (layer, self.from.design.layers[layer], candidate, fusion)
    }

    fn variants(&self, layer: usize) -> Vec<Move> {
        let (Forecaster { problem, catalogue, .. }, own) = (self.forecaster, &self.from.candidates[layer]);
        let is_other = |other: &Candidate| other.blocking != own.blocking || other.busy != own.busy;
        let with = |other: Candidate| Move {
            promise: CHANGE_PENALTY * (other.blocking.distance(&own.blocking) as f64 - 1.0),
            ..Move::of(vec![self.change(layer, Arc::new(other), self.from.design.layers[layer].fusion)])
        };
        catalogue.candidates(problem, layer, &own.cut).into_iter().filter(is_other).map(with).collect()
    }

    /// Of some candidates, the one that is most like a layer's own, and the one that is soonest done.
    fn likely(&self, layer: usize, candidates: impl Iterator<Item = Arc<Candidate>>) -> Vec<Arc<Candidate>> {
        let (own, all) = (&self.from.candidates[layer], candidates.collect_vec());
        let time = |it: &Candidate| (it.busy + it.lag()) * it.scatter;
        let unlike = |it: &Candidate| (it.blocking.distance(&own.blocking), it.strategy != own.strategy);
        let nearest = all.iter().min_by(|a, b| unlike(a).cmp(&unlike(b)).then(time(a).total_cmp(&time(b))));
        let soonest = all.iter().min_by(|a, b| time(a).total_cmp(&time(b)));
        nearest.into_iter().chain(soonest).dedup_by(|a, b| Arc::ptr_eq(a, b)).cloned().collect()
    }

    /// A piece more or fewer along each axis, the same pieces along another, and each other fusion.
    fn cuts(&self, layer: usize) -> Vec<Move> {
        let Forecaster { problem, catalogue, .. } = self.forecaster;
        let (shape, choice, own) =
            (&problem.shapes[layer], self.from.design.layers[layer], &self.from.candidates[layer]);
        if own.cut.is_recomputed {
            let with = |fusion| Move::of(vec![self.change(layer, Arc::clone(own), fusion)]);
            return [Fusion::None, Fusion::Last].map(with).into();
        }
        let mut all = Vec::new();
        for split in Split::ALL {
            let (sizes, size) = (shape.piece_sizes(split), choice.sizes[split as usize]);
            let nearest = sizes
                .iter()
                .rev()
                .filter(|&&other| other > size)
                .take(2)
                .chain(sizes.iter().filter(|&&other| other < size).take(2));
            for &other in nearest {
                let mut sizes = choice.sizes;
                sizes[split as usize] = other;
                all.push(problem.allowed(layer, sizes));
            }
        }
        let alike =
            catalogue.layers[layer].offers.iter().map(|offer| &offer[0].cut).filter(|cut| cut.pieces == own.cut.pieces);
        all.extend(alike.map(|cut| cut.sizes));
        let apart = if choice.fusion == Fusion::Piecewise { Fusion::Last } else { choice.fusion };
        let mut leads = Vec::new();
        for sizes in all.into_iter().unique().filter(|&sizes| sizes != choice.sizes) {
            let candidates = catalogue.candidates(problem, layer, &catalogue.cut(problem, layer, sizes));
            leads.extend(self.likely(layer, candidates.into_iter().map(Arc::new)).into_iter().map(|it| (it, apart)));
        }
        if layer > 0 && !self.from.candidates[layer - 1].cut.is_recomputed {
            leads.extend([Fusion::None, Fusion::Last].map(|fusion| (Arc::clone(own), fusion)));
            let before = &self.from.candidates[layer - 1].cut;
            for offer in catalogue.followers(problem, layer, before.sizes).iter().filter(|_| before.pieces > 1) {
                leads.extend(self.likely(layer, offer.iter().cloned()).into_iter().map(|it| (it, Fusion::Piecewise)));
            }
        }
        leads
            .into_iter()
            .flat_map(|(candidate, fusion)| self.followed(self.change(layer, candidate, fusion)))
            .chain(self.handover(layer))
            .collect()
    }

    /// Where each handover leads, the best forecast first.
    pub fn handovers(&self) -> Vec<Position> {
        let moves = (0..self.from.candidates.len()).filter_map(|layer| self.handover(layer));
        let positions = moves.filter_map(|own| own.apply(self.from, &self.forecaster));
        let costed = positions.map(|to| (self.cost(&to).0, to));
        costed.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, to)| to).collect()
    }

    /// Hands a layer from one group of kernels to the next, or back.
    fn handover(&self, layer: usize) -> Option<Move> {
        let [before, own, next] = self.from.candidates.get(layer.checked_sub(1)?..layer + 2)? else { return None };
        let joined = if own.cut.pieces > 1 { Fusion::Piecewise } else { Fusion::Last };
        let fusions = match [layer, layer + 1].map(|at| self.from.design.layers[at].fusion == joined) {
            [true, false] if next.cut.pieces == own.cut.pieces => [Fusion::None, joined],
            [false, true] if before.cut.pieces == own.cut.pieces => [joined, Fusion::None],
            _ => return None,
        };
        let layers =
            vec![self.change(layer, Arc::clone(own), fusions[0]), self.change(layer + 1, Arc::clone(next), fusions[1])];
        Some(Move::of(layers))
    }

    /// A change of cut, with the layers that share its kernels cut to match. Also with the next layer drawn in.
    fn followed(&self, lead: Change) -> Vec<Move> {
        let Forecaster { problem, catalogue, .. } = self.forecaster;
        let (design, mut moves, mut layers) = (&self.from.design, Vec::new(), vec![lead]);
        for layer in layers[0].0 + 1..design.layers.len() {
            let before = &layers[layers.len() - 1].2.cut;
            let follows = design.layers[layer].fusion == Fusion::Piecewise;
            if before.sizes == design.layers[layer - 1].sizes || design.layers[layer].copies.is_some() {
                break;
            }
            let offers = catalogue.followers(problem, layer, before.sizes);
            let options = offers.iter().flat_map(|offer| self.likely(layer, offer.iter().cloned()).into_iter().take(1));
            let is_local = |candidate: &Arc<Candidate>| {
                let needs = |edge: usize| {
                    candidate.cut.needs.iter().zip(&before.boxes).map(move |(needs, own)| (&needs[edge], own))
                };
                let edge = catalogue.layers[layer]
                    .edges
                    .iter()
                    .position(|edge| edge.tensor + 1 == layer + problem.network.inputs.len());
                before.chain == 1
                    && edge
                        .into_iter()
                        .flat_map(needs)
                        .all(|(need, own)| need.as_ref().is_none_or(|need| need.lies_in(own)))
            };
            let follower = options.into_iter().find(|it| before.pieces == 1 || is_local(it));
            let fusion = if before.pieces == 1 && !problem.network.layers[layer].feeds_back {
                Fusion::Last
            } else {
                Fusion::Piecewise
            };
            match (follower, follows) {
                (Some(follower), true) => layers.push(self.change(layer, follower, fusion)),
                (None, true) => {
                    layers.push(self.change(layer, Arc::clone(&self.from.candidates[layer]), Fusion::Last));
                    break;
                }
                (follower, false) => {
                    let is_last = design.layers.get(layer + 1).is_none_or(|next| next.fusion != Fusion::Piecewise);
                    let drawn =
                        follower.filter(|_| before.pieces > 1 && is_last).map(|it| self.change(layer, it, fusion));
                    moves.extend(drawn.map(|drawn| Move::of([layers.clone(), vec![drawn]].concat())));
                    break;
                }
            }
        }
        moves.push(Move::of(layers));
        moves
    }
}
