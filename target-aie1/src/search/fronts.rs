//! Fronts of time against tiles. Each layer extends the front of the layers before it by every cut, alone or in their
//! kernels, and keeps the best few designs for each count of tiles.

use std::hash::BuildHasher;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::catalogue::{Candidate, Layout, Offer};
use super::design::Design;
use super::forecast::{Forecaster, LayerChoice, Lesson, Stage, joining};
use super::goal::{Figures, Goal};
use super::moves::Position;
use super::price::Effort;
use crate::layer_config::Fusion;
use crate::strategy::{Rounds, Sizes};
use crate::threads::side_by_side;

/// The designs that are kept for each count of tiles, besides the one with most room left. Their last layouts differ.
/// A model with few layers can afford more of them, up to so many over all its layers.
const WIDTHS: std::ops::RangeInclusive<usize> = 3..=8;
const ALL_WIDTHS: usize = 64;
/// Above so many tiles, counts that are this close together share their places.
const EXACT_TILES: usize = 16;
const CLOSE: f64 = 1.08;
/// The layers that a piece recomputes, besides those that it must.
const MOST_RECOMPUTED: usize = 1;
/// A front is extended in so many parts, side by side.
const PARTS: usize = 4;

/// A design on a front.
pub struct Point {
    pub design: Design,
    pub candidates: Vec<Arc<Candidate>>,
    pub figures: Figures,
    /// By how much its kernels are thought to overflow.
    pub excess: f64,
    pub risk: f64,
}

impl Point {
    /// Designs of one family cut their heavier layers alike.
    pub fn family(&self) -> u64 {
        let (graph, work) = (&self.design.graph, |it: &Arc<Candidate>| it.busy * it.cut.pieces as f64);
        let usual = self.candidates.iter().map(work).sum::<f64>() / self.candidates.len() as f64;
        let heavier = self.design.layers.iter().zip(&self.candidates).filter(|(_, it)| work(it) >= usual / 4.0);
        let cuts = heavier.map(|(choice, _)| (choice.sizes, choice.fusion == Fusion::None)).collect_vec();
        FxBuildHasher.hash_one((
            cuts,
            graph.replicas,
            graph.gatherers,
            graph.dealers,
            graph.hand_on,
            &graph.input_slices,
        ))
    }
}

#[derive(Clone)]
struct Label {
    step: LayerChoice,
    /// The layers before it that its pieces recompute.
    recomputed: Vec<LayerChoice>,
    /// In the front of the layer before those.
    parent: usize,
    rank: f64,
}

#[derive(Clone)]
struct Bucket {
    width: usize,
    /// Those that fit, best first.
    quickest: Vec<Label>,
    /// Those with more pieces of whole rows than any that is quicker. Later layers can join those at no cost in tiles.
    widest: Vec<Label>,
    roomiest: Option<Label>,
}

fn room(stage: &Stage) -> (f64, usize, f64) {
    (stage.excess, stage.tiles, stage.fullness)
}

impl Bucket {
    fn offer(&mut self, stage: &Stage, rank: f64, candidate: &Candidate, label: impl Fn() -> Label) {
        let (layout, pieces) = (candidate.layout(), candidate.cut.pieces);
        let pieces_of = |known: &Label| known.step.candidate.cut.pieces;
        let is_beaten = || self.widest.iter().any(|known| known.rank <= rank && pieces_of(known) >= pieces);
        if candidate.cut.has_whole_rows && stage.excess == 0.0 && !is_beaten() {
            self.widest.retain(|known| known.rank < rank || pieces_of(known) > pieces);
            self.widest.push(label());
        }
        if self.roomiest.as_ref().is_none_or(|known| room(stage) < room(&known.step.stage)) {
            self.roomiest = Some(label());
        }
        if stage.excess > 0.0 || self.quickest.get(self.width - 1).is_some_and(|last| last.rank <= rank) {
            return;
        }
        match self.quickest.iter().position(|known| known.step.candidate.layout() == layout) {
            Some(same) if self.quickest[same].rank <= rank => return,
            Some(same) => drop(self.quickest.remove(same)),
            None => self.quickest.truncate(self.width - 1),
        }
        self.quickest.insert(self.quickest.partition_point(|known| known.rank <= rank), label());
    }
}

/// Some candidates of one cut, each with what the lessons say of it.
type Shortlist = Vec<Pick>;
type Pick = (Arc<Candidate>, Lesson);
/// The ways to run a layer on one cut, each after the layers that it recomputes.
type Runs = Vec<Vec<Pick>>;

/// A design, and for each of its layers whether a front must keep its choice.
pub type Kept<'a> = (&'a Position, &'a [bool]);

struct Builder<'a> {
    kept: Option<Kept<'a>>,
    forecaster: Forecaster<'a>,
    goal: &'a Goal,
    /// The tiles that the layers may have.
    budget: usize,
    /// The bucket of each count of tiles.
    buckets: Vec<usize>,
    fronts: Vec<Vec<Label>>,
}

/// The designs on the front of all the layers, with each useful count of replicas, and the effort that it took.
pub fn front(forecaster: Forecaster, goal: &Goal, kept: Option<Kept>) -> (Vec<Point>, Effort) {
    let (problem, graph) = (forecaster.problem, forecaster.graph);
    let pinned = kept.map(|_| graph.replicas).or(problem.pins.graph.replicas);
    let collectors = kept.map(|kept| kept.0.design.collectors).or(problem.pins.graph.collectors).unwrap_or(0);
    let mut bare = Design { layers: Vec::new(), collectors, graph: graph.clone() };
    let spare = goal.max_tiles.saturating_sub(problem.helpers(graph) + forecaster.lessons.relays(graph));
    let budget = (spare / pinned.unwrap_or(1)).saturating_sub(collectors);
    let bucket = |tiles: usize| match goal.exact_tiles {
        None if tiles > EXACT_TILES => EXACT_TILES + (tiles as f64 / EXACT_TILES as f64).log(CLOSE).ceil() as usize,
        _ => tiles,
    };
    let mut builder =
        Builder { kept, forecaster, goal, budget, buckets: (0..=budget).map(bucket).collect(), fronts: Vec::new() };
    let effort = (0..problem.shapes.len()).map(|layer| builder.add(layer)).sum::<usize>() / 12;

    let (mut points, last) = (Vec::new(), problem.shapes.len() - 1);
    for index in 0..builder.fronts[last].len() {
        let steps = builder.path(last + 1, index);
        let (figures, stage) = (forecaster.conclude(&steps), steps[last].stage);
        let most = if goal.has_use_for_replicas() && !graph.windows && stage.excess == 0.0 {
            spare / (stage.tiles + collectors)
        } else {
            1
        };
        let counts = pinned.map_or(1..=most.max(1), |count| count..=count);
        let figures =
            |replicas: usize| Figures { tiles: figures(replicas).tiles + collectors * replicas, ..figures(replicas) };
        bare.layers = steps.iter().map(|step| step.candidate.choice(step.fusion)).collect();
        bare.graph.branch_sums =
            steps.iter().map(|step| joining(&step.candidate)).map(|[chain, tree]| chain - tree).sum::<f64>() > 0.0;
        for replicas in counts.sorted_by(|&a, &b| goal.score(&figures(a)).order(&goal.score(&figures(b)))).take(2) {
            let mut design = bare.clone();
            design.graph.replicas = replicas;
            problem.settle(&mut design);
            let candidates = steps.iter().map(|step| Arc::clone(&step.candidate)).collect();
            points.push(Point {
                design,
                candidates,
                figures: figures(replicas),
                excess: stage.excess,
                risk: stage.risk,
            });
        }
    }
    (points, effort)
}

impl Builder<'_> {
    /// The steps of a label of the front of so many layers.
    fn path(&self, layers: usize, mut index: usize) -> Vec<&LayerChoice> {
        let mut steps = Vec::with_capacity(layers);
        while steps.len() < layers {
            let label = &self.fronts[layers - 1 - steps.len()][index];
            steps.push(&label.step);
            steps.extend(label.recomputed.iter().rev());
            index = label.parent;
        }
        steps.reverse();
        steps
    }

    /// The design whose choice a layer must keep.
    fn keeper(&self, layer: usize) -> Option<&Position> {
        self.kept.filter(|kept| kept.1[layer]).map(|kept| kept.0)
    }

    /// The quickest candidates of a cut, the soonest and the smallest.
    fn shortlist(&self, layer: usize, offer: &Offer) -> Shortlist {
        let all = offer.iter().map(|it| (Arc::clone(it), self.forecaster.lessons.of(layer, it))).collect_vec();
        let (limits, [first_output, interval]) = (self.forecaster.problem.limits(), self.goal.concerns());
        let time = |(it, lesson): &Pick, lag: f64| {
            (it.busy + lag * it.lag()) * lesson.factors[0] * (1.0 + lesson.risk) * it.scatter.sqrt()
        };
        let slides = |own: &&Pick| own.0.blocking.rounds == Some(Rounds::Sliding);
        let is_modest = |own: &&Pick| own.0.code * own.1.factors[2] < limits[1] as f64 / 2.0;
        let best = |among: &mut dyn Iterator<Item = &Pick>, measure: &dyn Fn(&Pick) -> f64| {
            among.min_by(|a, b| measure(a).total_cmp(&measure(b))).cloned()
        };
        let (lag, size) = (first_output / (first_output + interval), |own: &Pick| {
            own.0.code * own.1.factors[2] + own.0.data * own.1.factors[1] / 2.0
        });
        let picks = [
            best(&mut all.iter(), &|own| time(own, 0.1 * lag)),
            best(&mut all.iter().filter(|own| own.1.risk == 0.0), &|own| time(own, 0.1 * lag)),
            best(&mut all.iter().filter(is_modest), &|own| time(own, 8.0 * lag)),
            best(&mut all.iter().filter(|own| own.0.phases == 1.0 && !own.0.is_transposed), &|own| time(own, lag)),
            best(&mut all.iter().filter(slides).filter(is_modest), &|own| time(own, lag)),
            best(&mut all.iter().filter(slides), &|own| size(own) * time(own, 0.0).sqrt()),
            best(&mut all.iter(), &|own| size(own) * time(own, 0.0).sqrt()),
        ];
        picks.into_iter().flatten().unique_by(|own| Arc::as_ptr(&own.0)).collect()
    }

    /// The same, each with the `depth` layers before it recomputed in its kernels, where that could pay.
    fn runs(&self, layer: usize, offer: &Offer, depth: usize) -> Runs {
        let Forecaster { problem, catalogue, .. } = self.forecaster;
        let with_earlier = |last: Pick| {
            let mut run = vec![last];
            for earlier in (layer - depth..layer).rev() {
                let next = Arc::clone(&run[0].0);
                let picks = self.shortlist(earlier, &catalogue.recomputed(problem, earlier, &next.cut)?);
                let unlike = |it: &Candidate| (it.is_transposed, it.blocking.rounds != next.blocking.rounds);
                let pick = picks.into_iter().min_by_key(|pick| unlike(&pick.0))?;
                let (cut, whole) = (&pick.0.cut, problem.network.elements_of(problem.network.inputs.len() + earlier));
                let overlaps = cut.results.iter().product::<usize>() * (cut.pieces - 1) >= whole.len();
                let pays = overlaps && pick.0.busy < run[run.len() - 1].0.busy;
                run.insert(0, (pays || problem.pins.layers[earlier].recompute == Some(true)).then_some(pick)?);
            }
            Some(run)
        };
        self.shortlist(layer, offer).into_iter().filter_map(with_earlier).collect()
    }

    /// The counts of layers before one that its pieces may recompute.
    fn depths(&self, layer: usize) -> Vec<usize> {
        let pins = self.forecaster.problem.pins.layers[..layer].iter().rev().map(|pins| pins.recompute);
        let (mut depths, mut open) = (Vec::new(), 0);
        for (depth, pinned) in pins.chain([Some(false)]).enumerate() {
            depths.extend((pinned != Some(true)).then_some(depth));
            open += usize::from(pinned.is_none());
            if pinned == Some(false) || open > MOST_RECOMPUTED {
                break;
            }
        }
        depths
    }

    /// Adds the front of one more layer, and gives how many designs it has tried.
    fn add(&mut self, layer: usize) -> usize {
        let Forecaster { problem, catalogue, .. } = self.forecaster;
        let is_recomputed = |kept: &Position, layer: usize| kept.design.layers[layer].copies.is_some();
        if self
            .keeper(layer)
            .map_or(problem.pins.layers[layer].recompute == Some(true), |kept| is_recomputed(kept, layer))
        {
            self.fronts.push(Vec::new());
            return 0;
        }
        let ways = |depth: usize| {
            let runs = |offers: &[Offer]| {
                let within = offers.iter().filter(|offer| offer[0].cut.pieces <= self.budget);
                within.map(|offer| self.runs(layer, offer, depth)).filter(|runs| !runs.is_empty()).collect_vec()
            };
            let (parents, offers) = (self.fronts[..layer - depth].last(), runs(&catalogue.layers[layer].offers));
            let leaders = parents.into_iter().flatten().map(|label| label.step.candidate.cut.sizes).unique();
            let followers =
                leaders.filter(|_| depth == 0).map(|sizes| (sizes, runs(&catalogue.followers(problem, layer, sizes))));
            (layer - depth, parents.map_or(1, Vec::len), offers, followers.collect::<FxHashMap<_, _>>())
        };
        let only = |kept: &Position| {
            let first = layer - (0..layer).rev().take_while(|&earlier| is_recomputed(kept, earlier)).count();
            let run = (first..=layer)
                .map(|at| (Arc::clone(&kept.candidates[at]), self.forecaster.lessons.of(at, &kept.candidates[at])));
            vec![(
                first,
                self.fronts[..first].last().map_or(1, Vec::len),
                vec![vec![run.collect()]],
                FxHashMap::default(),
            )]
        };
        let ways = self.keeper(layer).map_or_else(|| self.depths(layer).into_iter().map(ways).collect_vec(), only);
        let width = (ALL_WIDTHS / problem.shapes.len()).clamp(*WIDTHS.start(), *WIDTHS.end());
        // The first layer has few designs, and only its readers can tell them apart.
        let is_first = ways.iter().all(|way| way.0 == 0);
        let empty = Bucket {
            width: if is_first { width * width } else { width },
            quickest: Vec::new(),
            widest: Vec::new(),
            roomiest: None,
        };
        let parts = side_by_side(0..if is_first { 1 } else { PARTS }, |part| {
            let (mut buckets, mut tried) = (vec![empty.clone(); self.buckets[self.budget] + 1], 0);
            for (first, parents, offers, followers) in &ways {
                for parent in (part..*parents).step_by(PARTS) {
                    tried += self.extend(*first, parent, offers, followers, &mut buckets);
                }
            }
            (buckets, tried)
        });
        let (mut front, mut records) = (Vec::new(), FxHashMap::<Layout, f64>::default());
        for at in 0..=self.buckets[self.budget] {
            let mut bucket = empty.clone();
            for label in parts
                .iter()
                .flat_map(|part| part.0[at].quickest.iter().chain(&part.0[at].widest).chain(&part.0[at].roomiest))
            {
                bucket.offer(&label.step.stage, label.rank, &label.step.candidate, || label.clone());
            }
            bucket.widest.retain(|own| bucket.quickest.iter().all(|other| other.rank != own.rank));
            bucket.quickest.append(&mut bucket.widest);
            // More tiles must buy something.
            bucket.quickest.retain(|label| {
                let cost = label.rank.ln() + self.goal.least_gain() * label.step.stage.tiles as f64;
                let record = records.entry(label.step.candidate.layout()).or_insert(f64::INFINITY);
                cost <= std::mem::replace(record, record.min(cost))
            });
            // Room matters only where tiles are scarce.
            let is_scarce = front.iter().filter(|label: &&Label| label.step.stage.excess == 0.0).count() < 3 * width;
            let is_new = |own: &Label| bucket.quickest.iter().all(|other| other.rank != own.rank);
            front.extend(bucket.roomiest.take().filter(|own| is_scarce && is_new(own)));
            front.append(&mut bucket.quickest);
        }
        self.fronts.push(front);
        parts.iter().map(|part| part.1).sum()
    }

    /// Extends a design of the layers before `layer` by some runs that start with that.
    fn extend(
        &self,
        layer: usize,
        parent: usize,
        offers: &[Runs],
        followers: &FxHashMap<Sizes, Vec<Runs>>,
        buckets: &mut [Bucket],
    ) -> usize {
        let (forecaster, path, weights) = (self.forecaster, self.path(layer, parent), self.goal.concerns());
        let (problem, before) = (forecaster.problem, path.last().copied());
        let is_state = layer > 0 && problem.network.layers[layer - 1].buffer == layer;
        let kept = self.keeper(layer).filter(|_| layer == 0 || self.keeper(layer - 1).is_some());
        let pinned = kept.map(|kept| kept.design.layers[layer].fusion).or(problem.pins.layers[layer].fusion);
        let pinned = pinned.or(is_state.then_some(Fusion::Piecewise));
        let (tiles, pieces) = before.map_or((0, 0), |before| (before.stage.tiles, before.candidate.cut.pieces));
        let own: &[Fusion] = match pinned {
            _ if layer == 0 => &[Fusion::Last],
            None if forecaster.lessons.apart.contains(&layer) => &[Fusion::None],
            None => &[Fusion::Last, Fusion::None],
            Some(Fusion::Piecewise) => &[],
            _ => pinned.as_slice(),
        };
        let may_follow =
            pinned.map_or(pieces > 1 && !forecaster.lessons.unfused.contains(&layer), |own| own == Fusion::Piecewise);
        // What is recomputed has the cuts of a later layer, so any of those may happen to follow.
        let following = before
            .filter(|_| may_follow)
            .map_or(&[][..], |before| followers.get(&before.candidate.cut.sizes).map_or(offers, Vec::as_slice));
        let following = following.iter().filter(|runs| runs[0][0].0.cut.pieces == pieces);
        let offers = offers.iter().filter(|runs| !own.is_empty() && tiles + runs[0][0].0.cut.pieces <= self.budget + 1);
        let (mut feeds, mut later_feeds, mut steps, mut tried) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (runs, fusions) in
            offers.map(|runs| (runs, own)).chain(following.map(|runs| (runs, &[Fusion::Piecewise][..])))
        {
            let cut = &runs[0][0].0.cut;
            forecaster.feeds(layer, cut, |earlier| path[earlier], &mut feeds);
            let is_sound = fusions != [Fusion::Piecewise] || cut.pieces == 1 || Forecaster::is_local(&feeds);
            for (&fusion, run) in fusions.iter().filter(|_| is_sound || pinned.is_some()).cartesian_product(runs) {
                let stage = forecaster.extend(layer, before, &feeds, (&run[0].0, run[0].1), fusion);
                let mut last = (&run[0].0, fusion, if is_sound { stage } else { stage.unsound() });
                let step = |(candidate, fusion, stage)| LayerChoice { candidate: Arc::clone(candidate), fusion, stage };
                steps.clear();
                for (at, (candidate, lesson)) in (layer..).zip(run).skip(1) {
                    steps.push(step(last));
                    let earlier =
                        |earlier: usize| path.get(earlier).copied().unwrap_or_else(|| &steps[earlier - layer]);
                    forecaster.feeds(at, &candidate.cut, earlier, &mut later_feeds);
                    let stage =
                        forecaster.extend(at, steps.last(), &later_feeds, (candidate, *lesson), Fusion::Piecewise);
                    last = (candidate, Fusion::Piecewise, stage);
                }
                if kept.is_some() {
                    last.2 = last.2.fitting(before);
                }
                if let Some(&bucket) = self.buckets.get(last.2.tiles) {
                    let rank = last.2.rank(weights);
                    let label = || Label { step: step(last), recomputed: steps.clone(), parent, rank };
                    buckets[bucket].offer(&last.2, rank, last.0, label);
                }
                tried += run.len();
            }
        }
        tried
    }
}
