//! The whole-graph search: fusion, strategy, split, replicas and ports.
//!
//! All costs come from generated code that the timing model schedules. That happens at three sizes, each for fewer
//! designs than the one before.
//!
//! | Level | What goes through the timing model | Modules |
//! |---|---|---|
//! | Forecast | A few blocks of each layer, whose rates are scaled to a piece | `rates`, `catalogue`, `needs`, `forecast` |
//! | Price | Each distinct kernel, once for all the designs that have it | `price` |
//! | Model | The whole design, as the rest of the pipeline will compile it | `budgets` |
//!
//! 1. **Candidates.** Each layer is cut in every useful way, and each strategy offers its variants for the piece.
//! 2. **Fronts.** Layer by layer, `fronts` keeps the best few designs for each count of tiles. A layer extends each of
//!    them, in new kernels or in theirs, and may recompute the layers just before it. Replicas multiply the last front.
//! 3. **Lessons.** The best designs are priced. A forecast cannot see how transfers break up a loop, so `lessons`
//!    corrects it by the price, and the fronts are built again. A design that overflows is mended first: a front keeps
//!    all its layers but those around the overfull kernels. Why the nearest design does not fit is a `Misfit`.
//! 4. **Descent.** From each priced design, `trials::descent` takes the `moves` that gain, best forecast first.
//! 5. **Budgets.** A budget of tiles is searched, and then its half, its quarter and so on, while they come near.
//!
//! A kernel whose code overflows is unrolled less, and then loads lone elements by address. If its loops are still too
//! many for program memory, the search takes another design.

mod advice;
mod budgets;
mod catalogue;
mod design;
mod forecast;
mod fronts;
mod goal;
mod misfit;
mod moves;
mod needs;
mod pins;
mod price;
mod problem;
mod rates;
mod report;
mod trials;

use gaia_dialects::Result;
use gaia_dialects::ir::{Diagnostic, Module, Severity};
use gaia_dialects::sched::is_scheduled;
use gaia_passes::schedule::{convert_function, fuse_epilogues};
use gaia_passes::{Context, Options, PassDef};

pub use self::advice::OPTION as ADVISE;
pub(crate) use self::goal::BURST_EVENTS;
use self::goal::Goal;
use self::misfit::Misfit;
use self::problem::Problem;
use crate::Platform;

/// The module attribute that holds what the search found, as JSON text.
pub const REPORT: &str = "aie1.search";

pub fn pass() -> PassDef {
    let summary = "Searches for the schedule that the timing model likes best, within the limits given.";
    let pass = PassDef::new("aie1-schedule", summary, schedule).option(
        ADVISE,
        "",
        "true: also search briefly with more tiles or ports, to say what they would gain. It is the default of compile.",
    );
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
        let outcome = match budgets::search(&problem, &goal) {
            Err(Misfit::Code(_)) if problem.pins.release_earlier_plan() => {
                warn(
                    "the plan is from an earlier release, and its code may not fit, so only its ports are kept".into(),
                );
                problem.pin_recomputation().map_err(here)?;
                budgets::search(&problem, &goal)
            }
            outcome => outcome,
        };
        let outcome = outcome.map_err(|misfit| here(misfit.error(&problem, goal.max_tiles)))?;
        if let Some(miss) =
            goal.judge(&outcome.figures, &platform, &problem.why_no_more_groups(&outcome.design.graph)).map_err(here)?
        {
            warn(miss);
        }
        context.count("plans estimated", outcome.priced);
        context.count("plans modelled", outcome.finalists.len());
        report = Some(report::report(&problem, &goal, &outcome, options)?);
        let schedules = outcome.design.schedules(&problem.network.layers, &problem.shapes)?;
        let nests = function.regions.iter_mut().flat_map(|body| &mut body.ops).filter(|op| is_scheduled(op));
        nests.zip(schedules).for_each(|(nest, schedule)| schedule.write(&mut nest.attrs));
        outcome.design.graph.write(function);
    }
    report.into_iter().for_each(|report| module.attrs.set(REPORT, serde_json::json!(report).to_string()));
    Ok(())
}
