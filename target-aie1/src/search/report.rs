//! What the search found: each layer's shape and strategy, and the alternatives with why they lost.

mod alternatives;

use std::cmp::Ordering;
use std::sync::Arc;

use gaia_dialects::sched::Schedule;
use gaia_dialects::{Error, Result};
use gaia_passes::Options;
use itertools::Itertools;

use super::budgets::{Finalist, Outcome};
use super::catalogue::Candidate;
use super::design::{Choice, Design};
use super::forecast::{Forecaster, Lessons};
use super::goal::{Figures, Goal};
use super::problem::Problem;
use crate::layer_config::LayerConfig;
use crate::manifest::{
    self, Advice, Analysis, Evidence, Extents, Latency, Operation, Parallelism, PlanEntry, Planning, Request,
    ShapeAnalysis, StrategyTrial, Verdict,
};
use crate::strategy::{Kind, Shape, Split, Strategy};

const TOO_LARGE: &str = "its kernel would not fit a tile";

struct Reporter<'a> {
    problem: &'a Problem<'a>,
    goal: &'a Goal,
    outcome: &'a Outcome,
    /// Those of the winner.
    candidates: Vec<Arc<Candidate>>,
}

/// A strategy tried in place of a layer's own, with all else as in the winner.
enum Trial {
    /// By the strategy's contract.
    Refused(String),
    TooLarge,
    Untried(&'static str),
    Estimated(Figures),
}

pub fn report(problem: &Problem, goal: &Goal, outcome: &Outcome, options: &Options) -> Result<manifest::Schedule> {
    let candidates = outcome.catalogue.complete(problem, &mut outcome.design.clone(), &[]).map_err(Error::new)?;
    let reporter = Reporter { problem, goal, outcome, candidates };
    let schedules = outcome.design.schedules(&problem.network.layers, &problem.shapes)?;
    let us = |cycles: Option<f64>| cycles.map(|cycles| problem.platform.device.microseconds(cycles));
    let candidates = (0..schedules.len()).map(|layer| reporter.candidates(layer)).collect_vec();
    let mut operations = Vec::new();
    for (layer, (schedule, candidates)) in schedules.iter().zip(&candidates).enumerate() {
        let mut operation = reporter.operation(layer, schedule);
        if problem.shapes[layer].kind.is_convolution() {
            operation.cross_validation = Some(reporter.cross_validation(layer, candidates));
        }
        operations.push(operation);
    }
    Ok(manifest::Schedule {
        options: options.iter().map(|(name, value)| (name.replace('-', "_"), value.into())).collect(),
        requested: Request {
            target_ii_us: us(goal.target_interval),
            required_ii_us: us(goal.required_interval),
            required_first_output_us: us(goal.required_first_output),
            burst_events: goal.burst_events,
            ranking: goal.ranking(),
        },
        macs: problem.shapes.iter().map(multiply_adds).sum(),
        layer_config: LayerConfig::of(&outcome.design, &problem.names),
        advice: goal.period.is_none().then(|| Advice::new(problem, goal, outcome, options)).transpose()?,
        candidates: candidates.concat(),
        analysis: Analysis {
            graph_planning: reporter.planning(),
            operations,
            latency: reporter.figures(&outcome.figures, Evidence::Modelled),
            capability_summary: Default::default(),
            capability_contracts: Vec::new(),
            strategy_enumeration: Vec::new(),
        },
        strategies: Vec::new(),
    })
}

/// Without a reason to lose, an entry is chosen.
fn verdict(latency: &Latency, loses: Option<String>) -> Verdict {
    let (selected, reason) = (loses.is_none(), loses.unwrap_or_else(|| "chosen".into()));
    Verdict { selected, evidence: latency.evidence, reason, measured: None }
}

fn multiply_adds(shape: &Shape) -> usize {
    if shape.kind.has_weights() && shape.kind != Kind::Forest { shape.points() } else { 0 }
}

fn parallelism(choice: &Choice, shape: &Shape) -> Parallelism {
    let modes = Split::ALL
        .into_iter()
        .filter(|&split| choice.pieces_along(shape, split) > 1)
        .map(|split| split.mode(shape.kind))
        .join("+");
    Parallelism { mode: if modes.is_empty() { "none".into() } else { modes }, tiles: choice.pieces(shape) }
}

impl Reporter<'_> {
    fn figures(&self, figures: &Figures, evidence: Evidence) -> Latency {
        let us = |cycles| Some(self.problem.platform.device.microseconds(cycles));
        let (first_output_us, steady_state_ii_us) = (us(figures.first_output), us(figures.interval));
        Latency { first_output_us, steady_state_ii_us, tiles: Some(figures.tiles), evidence }
    }

    /// All that is known of a plan that was not tried: it has the winner's ports.
    fn bound(&self) -> Latency {
        let cycles = self.problem.wire_cycles(&self.outcome.design.graph) / self.outcome.design.graph.groups as f64;
        let steady_state_ii_us = Some(self.problem.platform.device.microseconds(cycles));
        Latency { first_output_us: None, steady_state_ii_us, tiles: None, evidence: Evidence::Bound }
    }

    fn candidates(&self, layer: usize) -> Vec<StrategyTrial> {
        let (shape, chosen) = (&self.problem.shapes[layer], &self.outcome.design.layers[layer]);
        let candidate = |strategy: &'static Strategy| {
            let (trial, selected) = (self.trial(layer, strategy), strategy == chosen.strategy);
            let legal = !matches!(trial, Trial::Refused(_) | Trial::TooLarge);
            let (estimate, reason) = match &trial {
                Trial::Estimated(figures) => {
                    (Some(self.figures(figures, Evidence::Estimate)), self.comparison(figures, &self.outcome.figures))
                }
                Trial::Refused(reason) => (None, reason.clone()),
                Trial::TooLarge => (None, TOO_LARGE.into()),
                Trial::Untried(reason) => (None, reason.to_string()),
            };
            let latency = match selected {
                true => self.figures(&self.outcome.figures, Evidence::Modelled),
                false => estimate.unwrap_or_else(|| self.bound()),
            };
            StrategyTrial {
                operation_id: self.problem.names[layer].clone(),
                op_kind: shape.kind,
                implementation: strategy.name.into(),
                unmet: if let Trial::Refused(reason) = trial { vec![reason] } else { Vec::new() },
                legal,
                codegen_ready: legal,
                parallelism: parallelism(chosen, shape),
                estimate,
                latency,
                verdict: verdict(&latency, (!selected).then_some(reason)),
            }
        };
        Strategy::all().filter(|strategy| strategy.serves(shape.kind)).map(candidate).collect()
    }

    /// The winner's figures with one choice changed, in the ratio of the two forecasts, and whether that seems to fit.
    fn estimate(&self, layer: usize, choice: Choice) -> Result<(Figures, bool), String> {
        let (problem, Outcome { design, figures, catalogue, .. }, lessons) =
            (self.problem, self.outcome, Lessons::default());
        let forecaster = Forecaster { problem, catalogue, lessons: &lessons, graph: &design.graph };
        let mut other = design.clone();
        other.layers[layer] = choice;
        let candidates = catalogue.complete(problem, &mut other, &self.candidates)?;
        other.kernels(&problem.shapes).ok_or_else(|| super::design::unequal_pieces().message())?;
        let ((own, excess), (theirs, overflow)) =
            (forecaster.figures(design, &self.candidates), forecaster.figures(&other, &candidates));
        let scaled = figures.scaled([theirs.first_output / own.first_output, theirs.interval / own.interval]);
        let (interval, tiles) = (
            scaled.interval.max(problem.wire_cycles(&design.graph) / design.graph.groups as f64),
            (figures.tiles + theirs.tiles * design.graph.groups).saturating_sub(own.tiles * design.graph.groups),
        );
        Ok((Figures { interval, tiles, ..scaled }, overflow <= excess))
    }

    fn trial(&self, layer: usize, strategy: &'static Strategy) -> Trial {
        let (problem, own) = (self.problem, self.outcome.design.layers[layer]);
        let variants = match strategy.variants(&problem.shapes[layer].piece(own.sizes)) {
            Ok(_) if !problem.pins.layers[layer].strategies.contains(&strategy) => {
                return Trial::Untried("another is forced");
            }
            Ok(_) if strategy == own.strategy => return Trial::Estimated(self.outcome.figures),
            Ok(variants) => 0..variants.len().min(3),
            Err(reason) => return Trial::Refused(reason),
        };
        let Choice { sizes, fusion, copies, .. } = own;
        let found = variants
            .filter_map(|variant| self.estimate(layer, Choice { strategy, variant, sizes, fusion, copies }).ok());
        let best = found.filter(|found| found.1).min_by(|a, b| self.goal.score(&a.0).order(&self.goal.score(&b.0)));
        best.map_or(Trial::TooLarge, |best| Trial::Estimated(best.0))
    }

    fn comparison(&self, rival: &Figures, winner: &Figures) -> String {
        let change = |rival: f64, winner: f64| (rival / winner - 1.0) * 100.0;
        let (first, interval) =
            (change(rival.first_output, winner.first_output), change(rival.interval, winner.interval));
        let verdict = match self.goal.score(rival).partial_cmp(&self.goal.score(winner)) {
            Some(Ordering::Greater) => "worse",
            Some(Ordering::Less) => "better by the estimate alone, which does not decide",
            _ => "no better",
        };
        format!(
            "{verdict}: first output {first:+.1}%, interval {interval:+.1}%, tiles {:+}",
            rival.tiles as i64 - winner.tiles as i64
        )
    }

    fn operation(&self, index: usize, schedule: &Schedule) -> Operation {
        let (problem, choice) = (self.problem, &self.outcome.design.layers[index]);
        let (shape, layer) = (&problem.shapes[index], &problem.network.layers[index]);
        let lane_use = schedule.lane_axis().map_or(1.0, |axis| {
            let vectors = schedule
                .pieces(&layer.nest)
                .map(|piece| piece[axis].clone())
                .unique()
                .map(|range| range.len().div_ceil(shape.width));
            shape.extents[axis] as f64 / vectors.sum::<usize>() as f64
        });
        let [tile_batch, tile_column, tile_output, tile_input] = shape.whole();
        Operation {
            operation_id: problem.names[index].clone(),
            source_nodes: layer.op.location.names.iter().map(ToString::to_string).collect(),
            op_kind: shape.kind,
            implementation: choice.strategy.name.into(),
            parallelism: parallelism(choice, shape),
            kernels: self.outcome.design.kernels(&problem.shapes).map(|mut all| all.swap_remove(index)),
            loops: schedule.loops.iter().map(ToString::to_string).collect(),
            // The kernel dialect has no branch, and its loops have fixed counts.
            timing: "the same instructions for every event; bank conflicts that depend on data at their worst".into(),
            shape_analysis: ShapeAnalysis {
                class: shape.class().into(),
                parallel: layer.nest.parallel.clone(),
                reduction: layer.nest.reduction.clone(),
                macs: multiply_adds(shape),
                extents: Extents { tile_batch, tile_column, tile_output, tile_input },
                lanes_hold: choice.strategy.contract.lanes.name().into(),
                lane_utilization: lane_use / crate::device::LANES as f64,
            },
            cross_validation: None,
        }
    }

    fn outline(&self, design: &Design) -> String {
        let layers = design.layers.iter().zip(&self.problem.shapes).filter(|(_, shape)| shape.kind.has_weights());
        let mut layers =
            layers.take(16).map(|(choice, shape)| format!("{} x{}", choice.strategy.name, choice.pieces(shape)));
        let parts = [layers.join(", "), format!("replicas: {}", design.graph.replicas)];
        parts.iter().filter(|part| !part.is_empty()).join("; ")
    }

    fn planning(&self) -> Planning {
        let Outcome { design, figures, finalists, priced, .. } = self.outcome;
        let entry = |finalist: &Finalist| {
            let latency = finalist.modelled.as_ref().ok().map(|own| self.figures(own, Evidence::Modelled));
            let loses = match &finalist.modelled {
                Ok(_) if finalist.design == *design => None,
                Ok(own) => Some(self.comparison(own, figures)),
                Err(error) => Some(error.message()),
            };
            let price = self.figures(&finalist.price, Evidence::Estimate);
            let rests_on = latency.unwrap_or(price);
            PlanEntry {
                plan: self.outline(&finalist.design),
                first_output_us: rests_on.first_output_us,
                steady_state_ii_us: rests_on.steady_state_ii_us,
                tile_count: rests_on.tiles,
                latency,
                estimate: Some(price),
                verdict: verdict(&rests_on, loses),
            }
        };
        // The incumbent is the plan with the best price. The timing model may prefer a challenger.
        let challenged = finalists.first().is_some_and(|first| first.design != *design);
        let rivals = finalists.iter().skip(1).filter_map(|rival| Some((rival, rival.modelled.as_ref().ok()?)));
        let challenger = rivals.min_by(|a, b| self.goal.score(a.1).order(&self.goal.score(b.1)));
        Planning {
            evaluated_plans: *priced,
            incumbent: finalists.first().map(entry),
            challenger: challenger.map(|(rival, _)| entry(rival)),
            applied_challenger: challenged,
            region_opportunities: self.region_opportunities(),
            finalists: finalists.iter().map(entry).collect(),
        }
    }
}
