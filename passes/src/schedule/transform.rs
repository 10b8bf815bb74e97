//! The loop transformations, as passes.

use gaia_dialects::ir::{Code, Module};
use gaia_dialects::loops::{Nest, combiner};
use gaia_dialects::sched::{self, MAX_KERNELS, Schedule};
use gaia_dialects::{Result, error};

use crate::{Context, Options, PassDef};

pub(super) fn passes() -> [PassDef; 8] {
    let define = |name, summary, run: fn(&mut Module, &Options, &mut Context) -> Result<()>| {
        PassDef::new(name, summary, run).option("nest", "0", "Which nest of each function, counting from 0.")
    };
    let on_axis =
        |name, summary, run| define(name, summary, run).option("axis", "", "The axis, as in the nest's maps.");
    [
        on_axis("sched-tile", "Cuts the loop over an axis into tiles.", |module, options, _| {
            change(module, options, |schedule, _| schedule.tile(options.get("axis")?, options.get("size")?).map(drop))
        })
        .option("size", "", "The points of a tile."),
        define("sched-interchange", "Reorders the sequential loops.", |module, options, _| {
            change(module, options, |schedule, _| schedule.interchange(&options.list("order")?))
        })
        .option("order", "", "The axes whose loops go outermost, in order."),
        on_axis("sched-unroll", "Unrolls the loop over an axis into the innermost block.", |module, options, _| {
            change(module, options, |schedule, _| {
                schedule.chains = options.optional("chains")?.unwrap_or(schedule.chains);
                schedule.unroll(options.get("axis")?, options.get("factor")?)
            })
        })
        .option("factor", "2", "The trips to unroll.")
        .option("chains", "", "How many partial results take the steps of a reduction in turn."),
        on_axis("sched-vectorize", "Puts an axis in the lanes of a vector.", |module, options, _| {
            change(module, options, |schedule, _| schedule.vectorize(options.get("axis")?, options.get("lanes")?))
        })
        .option("lanes", "8", "The lanes of a vector."),
        on_axis("sched-slide", "Runs the loop over an axis in rounds, on a line buffer.", |module, options, _| {
            change(module, options, |schedule, _| schedule.run_in_rounds(options.get("axis")?, true))
        }),
        on_axis("sched-split", "Deals an axis out to kernels, and moves later nests along.", |module, options, _| {
            change(module, options, |schedule, nest| {
                schedule.split(options.get("axis")?, options.get("size")?)?;
                let first = schedule.kernels.iter().copied().min().unwrap_or(0);
                schedule.kernels = (first..).take(schedule.pieces(nest).take(MAX_KERNELS).count()).collect();
                Ok(())
            })
        })
        .option("size", "", "The points of a piece."),
        define(
            "sched-assign",
            "Gives a nest's pieces to kernels, and moves later nests along.",
            |module, options, _| {
                change(module, options, |schedule, _| options.list("kernels").map(|kernels| schedule.kernels = kernels))
            },
        )
        .option("kernels", "", "A kernel for each piece. Nests in the same kernel are fused."),
        define(
            "sched-recompute",
            "Has each kernel that reads a nest compute what it needs of it.",
            |module, options, _| {
                change(module, options, |schedule, _| {
                    schedule.kernels.clear();
                    Ok(())
                })
            },
        ),
    ]
}

/// Changes the chosen nest. Later nests move along by as many kernels as its last piece does.
fn change(module: &mut Module, options: &Options, apply: impl Fn(&mut Schedule, &Nest) -> Result<()>) -> Result<()> {
    let index: usize = options.get("nest")?;
    for function in module.functions_mut() {
        let ops = function.regions.iter_mut().flat_map(|body| &mut body.ops);
        let mut nests = ops.filter(|op| op.name == sched::NEST).skip(index);
        let missing = error!("there is no nest {index}").help("run convert-loop-to-sched first").at(&function.location);
        let op = nests.next().ok_or(missing)?;
        let (nest, mut schedule) = (Nest::read(&op.attrs)?, Schedule::read(&op.attrs)?);
        let last_kernel = |schedule: &Schedule| schedule.kernels.iter().copied().max().unwrap_or(0);
        let before = last_kernel(&schedule);
        apply(&mut schedule, &nest)
            .and_then(|()| schedule.check(&nest, combiner(&op.regions[0]).is_some()))
            .map_err(|error| error.code(Code::ScheduleIllegal).at(&op.location))?;
        schedule.write(&mut op.attrs);
        let moved = last_kernel(&schedule).saturating_sub(before);
        for later in nests {
            let kernels: Vec<usize> = later.attrs.get("kernels")?;
            later.attrs.set("kernels", kernels.into_iter().map(|kernel| kernel + moved).collect::<Vec<_>>());
        }
    }
    Ok(())
}
