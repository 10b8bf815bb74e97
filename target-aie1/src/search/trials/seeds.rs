//! Prices the best designs of the fronts, and builds the fronts again with what they have shown.

use gaia_dialects::sched::GraphSchedule;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Trial, Trials};
use crate::device::{LANES, STREAM_PORTS};
use crate::search::design::Design;
use crate::search::fronts::{Point, front};
use crate::search::goal::Figures;
use crate::search::moves::Position;
use crate::search::price::Effort;
use crate::strategy::Shape;

/// The share of the effort that goes to designs from the fronts.
const SEED_EFFORT_SHARE: f64 = 0.5;
/// How much better than its forecast a design from a front may turn out.
const BEST_FORECAST_RATIO: f64 = 0.85;
/// A model that does not fit yet gets so many fronts that are not even forecast to fit, and so many in all.
const MOST_FRONTS: [usize; 2] = [8, 48];
/// How often in a row a front mends a design that does not fit.
const MOST_REPAIRS: usize = 5;
/// How much slower a mend may make it, until so many whole fronts have failed.
const MOST_REPAIR_SLOWDOWN: f64 = 1.25;
const FAILED_FRONTS: i32 = 3;
/// The most that one design adds to what the lessons know of replicas.
const MOST_SHARING: f64 = 0.2;
/// The dealers that a front starts from.
const TILES_PER_DEALER: usize = 16;
const MOST_DEALERS: usize = 3;

/// The least ratios of price to forecast so far. Designs that hand on their tensors are forecast in another way.
#[derive(Default)]
struct Bias([Option<[f64; 2]>; 2]);

impl Bias {
    fn of(&self, point: &Point) -> [f64; 2] {
        self.0[usize::from(point.design.graph.hand_on)].unwrap_or([1.0; 2])
    }

    fn learn(&mut self, point: &Point, ratios: [f64; 2]) {
        let known = self.0[usize::from(point.design.graph.hand_on)].get_or_insert(ratios);
        *known = [0, 1].map(|at| known[at].min(ratios[at]));
    }
}

impl Trials<'_> {
    /// Each way to use the ports. Where much data moves, also with dealers, and with cells handed on over links.
    fn graphs(&self) -> Vec<GraphSchedule> {
        let (problem, tiles) = (self.pricer.problem, self.goal.max_tiles);
        let plans = problem.port_plans();
        let (mut all, work) =
            (plans.clone(), problem.shapes.iter().map(Shape::points).sum::<usize>() / LANES / tiles.max(1));
        let Some(plain) = plans.first().filter(|_| self.goal.has_budget && plans.len() == 1) else { return all };
        if self.goal.has_use_for_replicas() && 2.0 * problem.wire_cycles(plain) > work as f64 {
            all.push(GraphSchedule { dealers: (tiles / TILES_PER_DEALER).clamp(1, MOST_DEALERS), ..plain.clone() });
        }
        if !problem.fits_a_tile() && !problem.goes_by_rows() && self.goal.concerns()[0] >= self.goal.concerns()[1] {
            all.push(GraphSchedule { links: true, hand_on: true, ..plain.clone() });
        }
        all.into_iter().map(|graph| problem.settled(graph)).unique().collect()
    }

    /// The designs on the fronts of every way to use the ports, best first. Given a trial that does not fit, those that
    /// differ from it only around its overfull kernels.
    fn points(&mut self, bias: &Bias, patient: Option<(usize, bool)>) -> Vec<Point> {
        let kept = patient.map(|(number, is_wide)| (&self.all[number].position, self.sound_layers(number, is_wide)));
        let graphs = kept.as_ref().map_or_else(|| self.graphs(), |kept| vec![kept.0.design.graph.clone()]);
        let kept = kept.as_ref().map(|(position, layers)| (*position, &layers[..]));
        let (points, efforts): (Vec<_>, Vec<_>) =
            graphs.iter().map(|graph| front(self.forecaster(graph), &self.goal, kept)).unzip();
        let mut points = points.into_iter().flatten().collect_vec();
        self.spent += efforts.iter().sum::<Effort>();
        let score = |point: &Point| {
            self.goal.score(&point.figures.scaled(bias.of(point).map(|bias| bias * (1.0 + point.risk))))
        };
        points.sort_by(|a, b| a.excess.total_cmp(&b.excess).then(score(a).order(&score(b))));
        points
    }

    /// For each layer of a trial, whether it has no part in an overfull kernel. `is_wide` also blames their neighbours.
    fn sound_layers(&self, number: usize, is_wide: bool) -> Vec<bool> {
        let (network, design) = (&self.pricer.problem.network, &self.all[number].position.design);
        let overfull = self.overfull_layers(number);
        let mut sound = overfull.iter().map(|is_overfull| !is_overfull).collect_vec();
        for (layer, reader) in
            (0..sound.len()).flat_map(|layer| network.readers(layer).map(move |reader| (layer, reader)))
        {
            if is_wide && (overfull[layer] || overfull[reader]) {
                (sound[layer], sound[reader]) = (false, false);
            }
        }
        // What is recomputed goes with the next layer.
        let joins = (1..sound.len()).filter(|&layer| design.layers[layer - 1].copies.is_some());
        for layer in joins.clone().chain(joins.rev()) {
            let both = sound[layer - 1] && sound[layer];
            sound[layer - 1..=layer].fill(both);
        }
        sound
    }

    /// Prices designs from the fronts, which learn from each, while one could still be the best. Gives up at once if
    /// none could come near `rival`.
    pub fn seed(&mut self, effort: Effort, rival: Option<Figures>) {
        let effort = (effort as f64 * SEED_EFFORT_SHARE) as Effort;
        let (mut families, mut bias, mut forecasts) =
            (FxHashSet::default(), Bias::default(), FxHashMap::<_, Figures>::default());
        // The designs that have not fitted since the fronts were last built whole.
        let (mut hopeless, mut misfits) = (0, Vec::<usize>::new());
        for round in 0.. {
            let is_spent = self.spent > self.rescue.max(effort) * 3 / 4;
            let gives_up = !self.fits() && (hopeless >= MOST_FRONTS[0] || round >= MOST_FRONTS[1] || is_spent);
            if round > 0 && (gives_up || !self.may_go_on(effort)) {
                break;
            }
            // One that overflows in a few kernels keeps the rest, which are known to fit and need no new price.
            let patients = if self.fits() { &misfits } else { &self.seeds };
            let patient = self.best_of(patients.iter().copied());
            let patient = patient.filter(|&number| {
                (1..=MOST_REPAIRS).contains(&misfits.len()) && self.overfull_layers(number).contains(&true)
            });
            let points = self.points(&bias, patient.map(|number| (number, misfits.len() % 2 == 0)));
            let best = self.best().and_then(Trial::figures).or(rival).map(|best| self.goal.score(&best));
            // The first designs say little about the forecasts of others.
            let best = best.filter(|_| self.spent > effort / 4 || rival.is_some());
            // With few tiles to spare, a design is better made anew than mended, unless that keeps failing.
            let dearest = patient.filter(|_| self.fits() || self.lessons.misfits < FAILED_FRONTS);
            let dearest = dearest.map(|number| self.goal.score(&forecasts[&number].scaled([MOST_REPAIR_SLOWDOWN; 2])));
            let best_case = |point: &Point| {
                self.goal.score(&point.figures.scaled(bias.of(point).map(|bias| bias * BEST_FORECAST_RATIO)))
            };
            let fits = self.fits() || rival.is_some();
            let is_new = |point: &Point| !self.all.contains_key(&point.design) && !families.contains(&point.family());
            let picks = points
                .into_iter()
                .filter(|point| is_new(point) && (point.excess == 0.0 || !fits))
                .filter(|point| best.is_none_or(|best| best_case(point) < best))
                .filter(|point| dearest.is_none_or(|dearest| self.goal.score(&point.figures) < dearest));
            let mut picks = picks.unique_by(Point::family).collect_vec();
            // In every other round the second has another count of replicas, since forecasts err by kinds.
            let is_unlike =
                |point: &Point| round % 2 == 0 && point.design.graph.replicas != picks[0].design.graph.replicas;
            if let Some(unlike) = picks.iter().position(is_unlike) {
                picks.swap(1, unlike);
            }
            picks.truncate(if self.fits() && patient.is_none() { 2 } else { 1 });
            if patient.is_none() || picks.is_empty() {
                misfits.clear();
            }
            match (picks.is_empty(), patient) {
                (true, None) => break,
                (true, Some(_)) => continue,
                _ => {}
            }
            hopeless += usize::from(picks[0].excess > 0.0 && patient.is_none());
            picks.iter_mut().for_each(|point| self.collect_ports(&mut point.design));
            let positions = picks
                .iter()
                .map(|point| Position { design: point.design.clone(), candidates: point.candidates.clone() });
            for (point, number) in picks.iter().zip(self.price(positions.collect())) {
                let trial = &self.all[number];
                tracing::debug!(round, ?patient, forecast = ?point.figures, price = ?trial.figures(), design = %point.design, "seed");
                families.extend((trial.figures().is_some() || trial.price.is_err()).then(|| point.family()));
                self.learn(number);
                if let Some(figures) = self.all[number].figures() {
                    let forecast = self.forecaster(&point.design.graph).figures(&point.design, &point.candidates).0;
                    let ratios = [figures.first_output / forecast.first_output, figures.interval / forecast.interval];
                    if point.design.graph.replicas > 1 && self.goal.concerns()[1] > 0.0 {
                        self.lessons.sharing = (self.lessons.sharing + ratios[1].ln().min(MOST_SHARING)).max(0.0);
                    }
                    bias.learn(point, ratios);
                }
                self.seeds.push(number);
                forecasts.insert(number, point.figures);
                match self.all[number].figures() {
                    None => misfits.push(number),
                    Some(_) => misfits.retain(|_| patient.is_none()),
                }
            }
            self.lessons.misfits += i32::from(!self.fits() && patient.is_none());
        }
    }

    /// More ports than the first kernels can read come in through kernels of their own.
    fn collect_ports(&self, design: &mut Design) {
        let problem = self.pricer.problem;
        let (ports, mut more) = (problem.ports(&design.graph), design.clone());
        while problem.pins.graph.collectors.is_none() && ports > STREAM_PORTS + 1 && 2 * more.collectors <= ports {
            if self.pricer.price(&more).is_ok() {
                return *design = more;
            }
            more.collectors += 1;
        }
    }

    fn learn(&mut self, number: usize) {
        let (problem, Trial { position: Position { design, candidates }, price, .. }) =
            (self.pricer.problem, &self.all[number]);
        match price {
            Ok(price) => {
                let steps = self.forecaster(&design.graph).steps(design, candidates);
                self.lessons.learn(problem, design, &steps, price);
                if price.loads.len() > self.goal.max_tiles {
                    self.lessons.learn_from_tiles(problem, design, price.loads.len());
                }
            }
            Err(error) => self.lessons.learn_from_fault(problem, error),
        }
    }
}
