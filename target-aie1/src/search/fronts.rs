//! Fronts of time against tiles. Each layer extends the front of the layers before it by every cut, alone or in their
//! kernels, and keeps the best few designs for each count of tiles.

use std::hash::BuildHasher;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::catalogue::{Candidate, Layout, Offer};
use super::design::{Design, Fusion};
use super::forecast::{Forecaster, Stage, Step, joining};
use super::goal::{Figures, Goal};
use super::lessons::Lesson;
use super::price::Effort;
use crate::strategy::{Rounds, Sizes};
use crate::threads::side_by_side;

/// The designs that are kept for each count of tiles, besides the one with most room left. Their last layouts differ.
/// A model with few layers can afford more of them, up to so many over all its layers.
const WIDTHS: std::ops::RangeInclusive<usize> = 3..=8;
const ALL_WIDTHS: usize = 64;
/// Above so many tiles, counts that are this close together share their places.
const EXACT_TILES: usize = 16;
const CLOSE: f64 = 1.08;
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
        FxBuildHasher.hash_one((cuts, graph.replicas, graph.gatherers, &graph.input_slices))
    }
}

#[derive(Clone)]
struct Label {
    step: Step,
    /// In the front of the layer before.
    parent: usize,
    rank: f64,
}

#[derive(Clone)]
struct Bucket {
    width: usize,
    /// Those that fit, best first.
    quickest: Vec<Label>,
    roomiest: Option<Label>,
}

fn room(stage: &Stage) -> (f64, usize, f64) {
    (stage.excess, stage.tiles, stage.fullness)
}

impl Bucket {
    fn offer(&mut self, stage: &Stage, rank: f64, layout: Layout, label: impl Fn() -> Label) {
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

struct Builder<'a> {
    forecaster: Forecaster<'a>,
    goal: &'a Goal,
    /// The tiles that the layers may have.
    budget: usize,
    /// The bucket of each count of tiles.
    buckets: Vec<usize>,
    fronts: Vec<Vec<Label>>,
}

/// The designs on the front of all the layers, with each useful count of replicas, and the effort that it took.
pub fn front(forecaster: Forecaster, goal: &Goal) -> (Vec<Point>, Effort) {
    let (problem, graph) = (forecaster.problem, forecaster.graph);
    let (pinned, collectors) = (problem.pins.graph.replicas, problem.pins.graph.collectors.unwrap_or(0));
    let mut bare = Design { layers: Vec::new(), collectors: 0, graph: graph.clone() };
    let spare = goal.max_tiles.saturating_sub(problem.tiles(&bare) + forecaster.lessons.relays(graph));
    let budget = (spare / pinned.unwrap_or(1)).saturating_sub(collectors);
    let bucket = |tiles: usize| match goal.exact_tiles {
        None if tiles > EXACT_TILES => EXACT_TILES + (tiles as f64 / EXACT_TILES as f64).log(CLOSE).ceil() as usize,
        _ => tiles,
    };
    let mut builder =
        Builder { forecaster, goal, budget, buckets: (0..=budget).map(bucket).collect(), fronts: Vec::new() };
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
    fn path(&self, layers: usize, mut index: usize) -> Vec<&Step> {
        let mut steps = Vec::with_capacity(layers);
        for front in self.fronts[..layers].iter().rev() {
            steps.push(&front[index].step);
            index = front[index].parent;
        }
        steps.reverse();
        steps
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

    /// Adds the front of one more layer, and gives how many designs it has tried.
    fn add(&mut self, layer: usize) -> usize {
        let Forecaster { problem, catalogue, .. } = self.forecaster;
        let offers = catalogue.layers[layer].offers.iter().filter(|offer| offer[0].cut.pieces <= self.budget);
        let offers = offers.map(|offer| self.shortlist(layer, offer)).collect_vec();
        let leaders = self.fronts.last().into_iter().flatten().map(|label| label.step.candidate.cut.sizes).unique();
        let followers: FxHashMap<_, _> = leaders
            .map(|sizes| {
                let offers = catalogue.followers(problem, layer, sizes);
                (sizes, offers.iter().map(|offer| self.shortlist(layer, offer)).collect_vec())
            })
            .collect();
        let parents = self.fronts.last().map_or(1, Vec::len);
        let width = (ALL_WIDTHS / problem.shapes.len()).clamp(*WIDTHS.start(), *WIDTHS.end());
        // The first layer has few designs, and only its readers can tell them apart.
        let empty =
            Bucket { width: if layer == 0 { width * width } else { width }, quickest: Vec::new(), roomiest: None };
        let parts = side_by_side(0..PARTS.min(parents), |part| {
            let (mut buckets, mut tried) = (vec![empty.clone(); self.buckets[self.budget] + 1], 0);
            for parent in (part..parents).step_by(PARTS) {
                tried += self.extend(layer, parent, &offers, &followers, &mut buckets);
            }
            (buckets, tried)
        });
        let (mut front, mut records) = (Vec::new(), FxHashMap::<Layout, f64>::default());
        for at in 0..=self.buckets[self.budget] {
            let mut bucket = empty.clone();
            for label in parts.iter().flat_map(|part| part.0[at].quickest.iter().chain(&part.0[at].roomiest)) {
                bucket.offer(&label.step.stage, label.rank, label.step.candidate.layout(), || label.clone());
            }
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

    fn extend(
        &self,
        layer: usize,
        parent: usize,
        offers: &[Shortlist],
        followers: &FxHashMap<Sizes, Vec<Shortlist>>,
        buckets: &mut [Bucket],
    ) -> usize {
        let (forecaster, path, weights) = (self.forecaster, self.path(layer, parent), self.goal.concerns());
        let (problem, before) = (forecaster.problem, path.last().copied());
        let is_state = layer > 0 && problem.network.layers[layer - 1].buffer == layer;
        let pinned = problem.pins.layers[layer].fusion.or(is_state.then_some(Fusion::Piecewise));
        let (tiles, pieces) = before.map_or((0, 0), |before| (before.stage.tiles, before.candidate.cut.pieces));
        let own: &[Fusion] = match pinned {
            _ if layer == 0 => &[Fusion::Last],
            None => &[Fusion::Last, Fusion::None],
            Some(Fusion::Piecewise) => &[],
            _ => pinned.as_slice(),
        };
        let may_follow =
            pinned.map_or(pieces > 1 && !forecaster.lessons.unfused.contains(&layer), |own| own == Fusion::Piecewise);
        let following =
            before.filter(|_| may_follow).into_iter().flat_map(|before| &followers[&before.candidate.cut.sizes]);
        let offers = offers.iter().filter(|offer| !own.is_empty() && tiles + offer[0].0.cut.pieces <= self.budget + 1);
        let (mut feeds, mut tried) = (Vec::new(), 0);
        for (offer, fusions) in
            offers.map(|offer| (offer, own)).chain(following.map(|offer| (offer, &[Fusion::Piecewise][..])))
        {
            let cut = &offer[0].0.cut;
            forecaster.feeds(layer, cut, |earlier| path[earlier], &mut feeds);
            let is_sound = fusions != [Fusion::Piecewise] || cut.pieces == 1 || Forecaster::is_local(&feeds);
            for (&fusion, (candidate, lesson)) in
                fusions.iter().filter(|_| is_sound || pinned.is_some()).cartesian_product(offer)
            {
                let stage = forecaster.extend(layer, before, &feeds, (candidate, *lesson), fusion);
                let stage = if is_sound { stage } else { stage.unsound() };
                if let Some(&bucket) = self.buckets.get(stage.tiles) {
                    let rank = stage.rank(weights);
                    let label =
                        || Label { step: Step { candidate: Arc::clone(candidate), fusion, stage }, parent, rank };
                    buckets[bucket].offer(&stage, rank, candidate.layout(), label);
                }
                tried += 1;
            }
        }
        tried
    }
}
