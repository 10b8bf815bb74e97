//! `compile --calibration-db`: shows a plan's measurement beside its model, and on request keeps a measured plan.
//!
//! A measured plan is kept on these terms:
//!
//! - The plan must give the measured fingerprint under today's flags, agree with every forced choice, and keep to the
//!   limits.
//! - Against a modelled rival it counts with its measured interval, and with the lesser of its two first outputs, since
//!   the measured one includes start-up. Of two measured plans, the better wins.
//! - Where the fewest tiles are wanted, a difference in tiles is what counts.

use std::path::{Path, PathBuf};

use gaia_dialects::ir::{Diagnostic, Severity};
use gaia_dialects::{Result, ensure, error};
use gaia_passes::Options;
use itertools::Itertools;
use serde_json::{Value, json};

use super::microseconds;
use crate::feedback::Database;
use crate::ir_file;
use crate::ml::failure::Failure;
use crate::ml::job::Project;
use crate::project::Identity;
use gaia_target_aie1::manifest::{
    Aggregate, Evidence, Feedback, Measured, Measurement, PlanDecision, Request, Schedule, Standing,
};

/// The share of a measured plan's cost that a rival must save to replace it.
const REPLACEMENT_GAIN: f64 = 0.2;
/// Each measured plan that is tried costs a compilation.
const MOST_TRIED: usize = 8;
/// A stored plan would override these options, so it must have been made with the same.
const FORCING: [&str; 7] =
    ["schedule_implementation", "weight_layout", "multi_tile", "tile_batch", "tile_input", "tile_output", "interface"];

/// Compiles the model with these options.
type Build<'a> = dyn Fn(Options) -> Result<Project, Failure> + 'a;

#[derive(clap::Args)]
pub struct CalibrationFlags {
    /// A feedback database. A measurement of this very project is shown beside the modelled latency
    #[arg(long, value_name = "FILE")]
    calibration_db: Option<PathBuf>,
    /// Keep a plan that the database has measured for this model and data, unless the search finds one 20% better
    #[arg(long, requires = "calibration_db")]
    keep_measured_plan: bool,
}

pub struct Calibration<'f> {
    path: &'f Path,
    database: Database,
    keep: bool,
}

impl CalibrationFlags {
    pub fn open(&self, options: &Options) -> Result<Option<Calibration<'_>>> {
        let Some(path) = &self.calibration_db else { return Ok(None) };
        let is_pinned = options.all("layer-config").next().is_some();
        ensure!(!(self.keep_measured_plan && is_pinned), "--keep-measured-plan and --layer-config both set the plan");
        Ok(Some(Calibration { path, database: Database::open(path)?, keep: self.keep_measured_plan }))
    }
}

impl Calibration<'_> {
    /// The project to write, given the one that the search found.
    pub fn apply(&self, build: &Build, options: &Options, searched: Project) -> Project {
        let (mut project, decision) = if self.keep { self.choose(build, options, searched) } else { (searched, None) };
        let fingerprint = identity(&project).fingerprint();
        let (measured, database) = (self.database.aggregate(&fingerprint), self.path.to_string_lossy());
        let note = match &measured {
            Some(aggregate) => {
                project.manifest.schedule.iter_mut().for_each(|schedule| mark_measured(schedule, aggregate));
                let text = format!(
                    "measured by aiesimulator: first output {} from the simulation's start, interval {} \
                     (samples={}, confidence={})",
                    microseconds(aggregate.median_first_output_us),
                    microseconds(aggregate.median_steady_state_ii_us),
                    aggregate.sample_count,
                    aggregate.confidence,
                );
                Diagnostic::new(Severity::Note, text)
            }
            None if !self.path.exists() => Diagnostic::new(Severity::Warning, format!("{database} does not exist")),
            None => Diagnostic::new(Severity::Note, format!("{database} has no measurement of exactly this project")),
        };
        let reason = measured.is_none().then(|| note.message.clone());
        let notes =
            [note].into_iter().chain(decision.iter().map(|it| Diagnostic::new(Severity::Note, &it.reason))).collect();
        let measurement = measured.map(|aggregate| Measurement { fingerprint, label: "measured", aggregate });
        let feedback = Feedback {
            matched: measurement.is_some(),
            database: database.into(),
            measurement,
            reason,
            measured_plan: decision,
        };
        if let Some(estimates) = &mut project.manifest.latency_estimates {
            estimates.empirical_feedback = Some(feedback);
        }
        project.amend(notes);
        project
    }

    /// The searched project or a measured one, and why.
    fn choose(&self, build: &Build, options: &Options, searched: Project) -> (Project, Option<PlanDecision>) {
        let Some(request) = searched.manifest.schedule.as_ref().map(|schedule| schedule.requested) else {
            return (searched, None);
        };
        let own = identity(&searched);
        let fingerprint = own.fingerprint();
        let steady = |fingerprint: &str| {
            let aggregate = self.database.aggregate(fingerprint).filter(|aggregate| aggregate.whole_rounds)?;
            aggregate.median_first_output_us.zip(aggregate.median_steady_state_ii_us)
        };
        let own_times = steady(&fingerprint);
        let rival = standing(&searched, own_times, true);
        let others = self.database.plans_like(&own).filter(|(other, _)| *other != fingerprint);
        let others = others.filter_map(|(other, descriptor)| Some((other, descriptor, steady(other)?)));
        let rank = |(_, descriptor, (first_output_us, steady_state_ii_us)): &(&str, &Value, (f64, f64))| {
            let tiles = descriptor["tiles"].as_f64().unwrap_or(f64::INFINITY);
            cost(
                &Standing {
                    first_output_us: *first_output_us,
                    steady_state_ii_us: *steady_state_ii_us,
                    tiles,
                    ..rival
                },
                &request,
            )
        };
        let ranked = others.sorted_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let mut refusals = Vec::new();
        for (other, descriptor, times) in ranked.take(MOST_TRIED) {
            let attempt = rebuild(build, options, &searched, other, descriptor).and_then(|project| {
                let standing = standing(&project, Some(times), own_times.is_some());
                check_limits(&standing, &request, &rival).map(|()| (project, standing))
            });
            let (project, standing) = match attempt {
                Ok(found) => found,
                Err(error) => {
                    refusals.push(error.message());
                    continue;
                }
            };
            let gain = gain_over(&rival, &standing, &request);
            // Between two measurements there is no doubt to allow for.
            let kept = gain < if own_times.is_some() { 0.0 } else { REPLACEMENT_GAIN - 1e-9 };
            let verdict = if kept { "kept" } else { "not kept" };
            let (percent, side) = (gain.abs() * 100.0, if gain < 0.0 { "worse" } else { "better" });
            let reason =
                format!("a measured plan is {verdict}: the search's is {percent:.0}% {side}, as {}", rival.evidence);
            let decision = Some(PlanDecision {
                kept,
                reason,
                fingerprint: Some(other.into()),
                measured: Some(standing),
                rival: Some(rival),
                rival_gain: Some(gain),
            });
            return (if kept { project } else { searched }, decision);
        }
        let reason = match refusals.first() {
            _ if own_times.is_some() => "the search found the measured plan again".to_owned(),
            Some(refusal) => format!("no measured plan can be kept: {refusal}"),
            None => "no plan has a steady measurement for this model and data".to_owned(),
        };
        (searched, Some(PlanDecision { kept: own_times.is_some(), reason, ..PlanDecision::default() }))
    }
}

fn identity(project: &Project) -> Identity {
    Identity::new(&project.manifest.json(), project.files.iter())
}

/// The project of a stored plan under today's options, if it is the very one that was measured.
fn rebuild(
    build: &Build,
    options: &Options,
    searched: &Project,
    fingerprint: &str,
    descriptor: &Value,
) -> Result<Project> {
    let searched_options = searched.manifest.schedule.as_ref().map(|it| it.options.clone()).unwrap_or_default();
    let (given, stored) = (json!(searched_options), &descriptor["options"]);
    let is_forced = |name: &str| !given[name].is_null() && given[name] != "auto" && given[name] != "none";
    let forced = FORCING.into_iter().filter(|name| is_forced(name));
    if let Some(name) =
        forced.chain(given["max_plios"].is_null().then_some("max_plios")).find(|name| given[name] != stored[name])
    {
        return Err(error!("it was made with another --{}", name.replace('_', "-")));
    }
    let folder = tempfile::tempdir().map_err(|cause| error!("cannot make a temporary directory: {}", cause.kind()))?;
    let (config, mut pinned) = (folder.path().join(crate::project::LAYER_CONFIG), options.clone());
    ir_file::write(&config, descriptor["layer_config"].to_string().as_bytes())?;
    pinned.push("layer-config", config.display());
    let mut project = build(pinned).map_err(|failure| failure.error)?;
    ensure!(json!(project.manifest.accuracy) == json!(searched.manifest.accuracy), "it computes in other precisions");
    ensure!(
        identity(&project).fingerprint() == fingerprint,
        "with these flags and this release it gives other sources"
    );
    project.manifest.schedule.iter_mut().for_each(|schedule| schedule.options.clone_from(&searched_options));
    Ok(project)
}

/// `times` are a measured first output and interval. The first has the simulator's start-up in it, so unless both
/// plans are measured it only caps the modelled one.
fn standing(project: &Project, times: Option<(f64, f64)>, both_measured: bool) -> Standing {
    let latency = project.manifest.program_latency.as_ref();
    let modelled = latency.map_or((f64::INFINITY, f64::INFINITY), |it| (it.first_output_us, it.steady_state_ii_us));
    let (first_output, steady_state_ii_us) = times.unwrap_or(modelled);
    Standing {
        first_output_us: if both_measured { first_output } else { first_output.min(modelled.0) },
        steady_state_ii_us,
        tiles: latency.map_or(f64::INFINITY, |it| it.kernels.len() as f64),
        evidence: if times.is_some() { "measured" } else { "modelled" },
    }
}

/// The tiles, if the fewest are wanted, and then the time by the metric.
fn cost(plan: &Standing, Request { ranking, .. }: &Request) -> (f64, f64) {
    let time = ranking.first_output_weight * plan.first_output_us + ranking.interval_weight * plan.steady_state_ii_us;
    (if ranking.fewest_tiles { plan.tiles } else { 0.0 }, time)
}

/// The share of the other's cost that a plan saves.
fn gain_over(plan: &Standing, other: &Standing, request: &Request) -> f64 {
    let ((tiles, time), (other_tiles, other_time)) = (cost(plan, request), cost(other, request));
    1.0 - if tiles == other_tiles { time / other_time } else { tiles / other_tiles }
}

fn check_limits(plan: &Standing, request: &Request, rival: &Standing) -> Result<()> {
    let meets =
        |plan: &Standing, limit: Option<f64>| limit.is_none_or(|limit| plan.steady_state_ii_us <= limit * (1.0 + 1e-8));
    ensure!(meets(plan, request.required_ii_us), "its measured interval is over the required one");
    let loses = !meets(plan, request.target_ii_us) && meets(rival, request.target_ii_us);
    ensure!(!loses, "its measured interval misses the target");
    Ok(())
}

/// Gives each entry that stands for the chosen plan its measurement. The modelled figures stay.
fn mark_measured(schedule: &mut Schedule, aggregate: &Aggregate) {
    for verdict in schedule.verdicts().filter(|verdict| verdict.selected) {
        verdict.evidence = Evidence::Measured;
        verdict.measured = Some(Measured {
            first_output_us: aggregate.median_first_output_us,
            steady_state_ii_us: aggregate.median_steady_state_ii_us,
            confidence: aggregate.confidence.into(),
        });
    }
}
