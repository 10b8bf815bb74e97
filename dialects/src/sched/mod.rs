//! The `sched` dialect: loop nests with every decision about how they run.

pub mod forest;
mod graph;
mod schedule;

pub use graph::{Core, GraphSchedule, MAX_KERNELS, MAX_ROUNDS};
pub use schedule::{Loop, Mode, Ranges, Schedule, tiles};

use crate::ir::{Dialect, Evaluator, Op, OpDef, Registry, types_of};
use crate::loops::{self, Nest, ScalarProgram, check_body, combiner, scalar_type, summed_product, to_tensor};
use crate::{Result, ensure};

pub const NEST: &str = "sched.nest";
pub const FOREST: &str = "sched.forest";

/// Whether an op has a nest, a schedule, a body and a `finish`.
pub fn is_scheduled(op: &Op) -> bool {
    op.name == NEST || op.name == FOREST
}

pub fn dialect() -> Dialect {
    let summary = "A `loop.generic` of one result, with a schedule. `finish` is what has been fused after it: it \
                   takes the body's final value and an element of each operand that the body does not take.";
    let nest = Nest::declare(OpDef::new(NEST, summary))
        .attr::<Vec<String>>("loops", "Outermost first, each as `dAXIS[/STEP][:split|round|slide|unroll|lanes]`.")
        .attr::<Vec<usize>>("kernels", "The kernel that runs each piece of the split loops. With none, each kernel that reads the nest computes what it needs.")
        .optional_attr::<usize>("chains", "How many partial results take the reduction's steps in turn; 1 if absent.")
        .optional_attr::<String>("strategy", "The strategy that the schedule came from, for reports.")
        .regions(&["body", "finish"], loops::YIELD)
        .verify(verify)
        .prepare(prepare);
    Dialect {
        name: "sched",
        summary: "Loop nests with their order, lanes, splits and kernels.",
        ops: vec![nest, forest::op()],
    }
}

fn verify(op: &Op) -> Result<()> {
    let nest = check_nest(op)?;
    Schedule::read(&op.attrs)?.check(&nest, combiner(&op.regions[0]).is_some())
}

fn check_nest(op: &Op) -> Result<Nest> {
    let (nest, body, finish) = (Nest::read(&op.attrs)?, &op.regions[0], &op.regions[1]);
    op.result()?;
    for region in [body, finish] {
        ensure!(ScalarProgram::new(region)?.yielded.len() == 1, "each region yields one value");
    }
    let taken = !finish.args.is_empty() && body.args.len() + finish.args.len() == op.operands.len() + 1;
    ensure!(taken, "the body takes the first operands, and `finish` the body's value and the rest");
    let starts = usize::from(!nest.reduction.is_empty());
    ensure!(body.args.len() >= starts, "a reduction needs an operand to start from");
    let mut taken = check_body(op, starts)?;
    for operand in &op.operands[body.args.len()..] {
        taken.push(scalar_type(operand.ty().elem())?);
    }
    let fits =
        types_of(&finish.args) == taken && types_of(finish.yielded()) == [scalar_type(op.result()?.ty().elem())?];
    ensure!(fits && summed_product(finish)?.is_none(), "`finish` must take and yield elements of its tensors");
    nest.check(op, body.args.len() - starts).map(|()| nest)
}

/// Visits the points in the schedule's order, so that a schedule which misses or repeats one gives wrong numbers.
fn prepare(op: &Op, _: &Registry) -> Result<Evaluator> {
    let (nest, schedule) = (Nest::read(&op.attrs)?, Schedule::read(&op.attrs)?);
    let (body, finish) = (ScalarProgram::new(&op.regions[0])?, prepare_finish(op, &nest)?);
    let (in_body, shift, elem) = (op.regions[0].args.len(), Nest::shift(op)?, op.regions[1].args[0].ty().elem());
    Ok(Box::new(move |operands| {
        let outer = &schedule.loops[..schedule.loops.len().saturating_sub(1)];
        let values = nest.evaluate(&body, shift, &operands[..in_body], tiles(outer, nest.ranges()))?.concat();
        finish(&[&[to_tensor(&nest.parallel, elem, values)?], &operands[in_body..]].concat())
    }))
}

/// Its evaluator takes the body's results, then the operands that the body does not take.
fn prepare_finish(op: &Op, nest: &Nest) -> Result<Evaluator> {
    let (finish, in_body) = (ScalarProgram::new(&op.regions[1])?, op.regions[0].args.len());
    let each_result = |operand: usize| {
        let mut map = nest.maps[operand].clone();
        map.dims = nest.parallel.len();
        map.results.iter_mut().for_each(|result| result.coefficients.truncate(nest.parallel.len()));
        map
    };
    let own = crate::ir::AffineMap::projection(nest.parallel.len(), 0..nest.parallel.len());
    let maps = std::iter::once(own).chain((in_body..op.operands.len()).map(each_result)).collect();
    let after = Nest { parallel: nest.parallel.clone(), reduction: Vec::new(), maps };
    let elem = op.result()?.ty().elem();
    Ok(Box::new(move |operands| {
        let values = after.evaluate(&finish, None, operands, std::iter::once(after.ranges()))?.concat();
        Ok(vec![to_tensor(&after.parallel, elem, values)?])
    }))
}
