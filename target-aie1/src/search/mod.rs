//! The whole-graph search: fusion, strategy, split, replicas and ports.
//!
//! Thousands of designs are ranked on a quick estimate. The best few are lowered, placed and run through the timing
//! model, which picks the winner.

mod balance;
mod code;
mod design;
mod estimate;
mod explore;
mod finals;
mod flow;
mod goal;
mod moves;
mod packed;
mod pins;
mod pool;
mod problem;
mod report;
mod seed;
mod shorten;
mod sketch;
mod walk;

use gaia_dialects::Result;
use gaia_dialects::ir::{Diagnostic, Module, Severity};
use gaia_dialects::sched::is_scheduled;
use gaia_passes::schedule::{convert_function, fuse_epilogues};
use gaia_passes::{Context, Options, PassDef};

pub(crate) use self::goal::BURST_EVENTS;
use self::goal::Goal;
pub use self::pins::LayerConfig;
use self::problem::Problem;
use crate::Platform;

/// The module attribute that holds what the search found, as JSON text.
pub const REPORT: &str = "aie1.search";

pub fn pass() -> PassDef {
    let summary = "Searches for the schedule that the timing model likes best, within the limits given.";
    let pass = PassDef::new("aie1-schedule", summary, schedule);
    Problem::declare_options(Goal::declare_options(Platform::declare_options(pass)))
}

fn schedule(module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    let platform = Platform::from_options(options, &module.attrs)?;
    let goal = Goal::from_options(options, &platform)?;
    platform.record(&mut module.attrs);
    goal.fifo_aim().record(&mut module.attrs);
    let mut report = None;
    for function in module.functions_mut() {
        convert_function(function, context.registry)?;
        fuse_epilogues(function, context.registry)?;
        let here = |error: gaia_dialects::Error| error.at(&function.location);
        let mut problem = Problem::new(function, context.registry, platform, options).map_err(here)?;
        let mut warn = |text| context.diagnostics.push(Diagnostic::new(Severity::Warning, text).at(&function.location));
        if !problem.pins.outdated.is_empty() {
            let names = problem.pins.outdated.join(", ");
            warn(format!(
                "the plan is from an earlier release, and its choices for {} are searched again",
                names.escape_debug()
            ));
        }
        goal.check_transfer_bound(problem.transfer_bound(), &platform).map_err(here)?;
        let outcome = match problem.search(&goal) {
            Err(misfit) if crate::timing::overflows_program_memory(&misfit) && problem.pins.release_earlier_plan() => {
                warn(
                    "the plan is from an earlier release, and its code may not fit, so only its ports are kept".into(),
                );
                problem.search(&goal)
            }
            outcome => outcome,
        };
        let outcome = outcome.map_err(here)?;
        if let Some(miss) = goal.judge(&outcome.figures, &platform).map_err(here)? {
            warn(miss);
        }
        context.count("plans estimated", outcome.estimated);
        context.count("plans modelled", outcome.finalists.len());
        report = Some(report::report(&problem, &goal, &outcome, options)?);
        let schedules = outcome.design.schedules(&problem.network.layers, &problem.shapes)?;
        let nests = function.regions.iter_mut().flat_map(|body| &mut body.ops).filter(|op| is_scheduled(op));
        nests.zip(schedules).for_each(|(nest, schedule)| schedule.write(&mut nest.attrs));
        outcome.design.graph.write(function);
    }
    report.into_iter().for_each(|report| module.attrs.set(REPORT, report.to_string()));
    Ok(())
}
