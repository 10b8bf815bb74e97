//! What a design costs: its kernels go through the back end and the timing model, each distinct one only once.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gaia_dialects::Result;
use gaia_dialects::ir::{Attrs, Module};
use gaia_passes::generate::{Rolled, generate, lone_program, outline};
use gaia_passes::kernel::{expand_and_simplify, expand_math, simplify};
use gaia_passes::plan::{Node, Plan};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::design::Design;
use super::goal::{Figures, OVERRUN_PENALTY};
use super::problem::Problem;
use crate::aie1::{Graph, Kernel};
use crate::device::{HEAP_BYTES, STACK_BYTES, SYNC_BYTES, WORD_BYTES};
use crate::place::{place_and_time, place_arrays, place_on_array};
use crate::select::{select, select_alone};
use crate::threads::try_side_by_side;
use crate::timing::{Aim, Brief, MOST_CODE_BYTES, MOST_OPS, Tape, time_alone};

/// What every kernel takes of its data memory.
pub const RESERVED_BYTES: usize = STACK_BYTES + HEAP_BYTES + SYNC_BYTES;
/// The usual bytes of an instruction word. A kernel that would overflow its tile several times over is sized by that.
const BUNDLE_BYTES: usize = 12;
const MOST_CODE_OVERFLOW: usize = 3;
/// The steps of the tapes that are kept for later designs.
const KEPT_STEPS: usize = 1 << 21;

/// The work of the search, in units of about a microsecond. It is counted, never timed, so that it is always the same.
pub type Effort = usize;

pub struct KernelPrice {
    /// Absent if its code is far too long.
    pub tape: Option<Arc<Tape>>,
    /// Of data memory, and of program memory.
    pub bytes: [usize; 2],
    /// The words of its weights, of its other tables, and of its buffers.
    pub words: [usize; 3],
    /// The budget that it was unrolled within.
    pub unroll: usize,
    pub effort: Effort,
}

/// What one kernel of a design takes.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Its number within its replica. A relay after all the replicas has none.
    pub kernel: Option<usize>,
    /// For one round of events.
    pub busy: Option<f64>,
    pub bytes: [usize; 2],
    pub reads_port: bool,
    pub signature: u64,
    pub effort: Effort,
}

#[derive(Debug)]
pub struct Price {
    /// Absent if a kernel does not fit its tile.
    pub figures: Option<Figures>,
    pub loads: Vec<Load>,
    /// What [`GraphSchedule::unrolls`](gaia_dialects::sched::GraphSchedule::unrolls) must be for it to hold.
    pub unrolls: Vec<usize>,
    /// Beyond that of its kernels.
    pub effort: Effort,
}

/// The ports of a kernel whose reads must stay behind its writes, because it lies on a cycle.
fn guarded(plan: &Plan, kernel: usize) -> Vec<usize> {
    let [reads, writes] = plan.routes_of(kernel);
    let around = plan.routes.iter().positions(|route| match (route.readers.iter().min(), route.writer) {
        (Some(&first), Node::Kernel(writer)) => first < writer && (first..=writer).contains(&kernel),
        _ => false,
    });
    let ports: Option<Vec<_>> = around.map(|route| reads.iter().position(|&own| own == route)).collect();
    ports.unwrap_or_else(|| (0..reads.len() + writes.len()).collect())
}

impl Problem<'_> {
    /// The bytes that a kernel may have of its data memory, and of its program memory.
    pub fn limits(&self) -> [usize; 2] {
        [self.platform.memory_limit, MOST_CODE_BYTES]
    }

    /// Unrolls less than the plan allows, if that makes the code fit.
    pub fn price_kernel(&self, plan: &Plan, kernel: usize, guarded: &[usize]) -> Result<KernelPrice> {
        let (mut unroll, mut effort) = (plan.graph.unroll, 0);
        loop {
            let rolled = Rolled::new(plan, kernel, unroll)?;
            let (size, least, has_lone_reads) = (rolled.size, rolled.least, rolled.has_lone_reads());
            let price = self.price_rolled(plan, kernel, guarded, (rolled, unroll))?;
            let room = size * MOST_CODE_BYTES / price.bytes[1].max(1);
            let is_hopeless = size <= least || room < least * 9 / 10;
            effort += price.effort;
            if room >= size || unroll == 0 || is_hopeless && !has_lone_reads {
                return Ok(KernelPrice { effort, ..price });
            }
            unroll = Some(room.min(unroll) * 9 / 10).filter(|&less| less > least && !is_hopeless).unwrap_or(0);
        }
    }

    fn price_rolled(
        &self,
        plan: &Plan,
        kernel: usize,
        guarded: &[usize],
        (rolled, unroll): (Rolled, usize),
    ) -> Result<KernelPrice> {
        let (words, effort) = (rolled.words(), 50 + rolled.effort() / 8 + plan.programs[kernel].len() / 3);
        let bytes = [RESERVED_BYTES + words.iter().sum::<usize>() * WORD_BYTES, rolled.size * BUNDLE_BYTES];
        let unlowered = KernelPrice { tape: None, bytes, words, unroll, effort };
        if bytes[1] > MOST_CODE_OVERFLOW * MOST_CODE_BYTES {
            return Ok(unlowered);
        }
        let (mut body, mut ops) = (rolled.emit(self.registry, false)?, 0);
        expand_and_simplify(&mut body, self.registry)?;
        let routes = plan.routes_of(kernel).concat().into_iter().enumerate();
        let outputs =
            routes.filter_map(|(port, route)| Some((port, plan.work.outputs[plan.routes[route].output?].port.wire)));
        select_alone(&mut body, guarded, &outputs.collect_vec(), plan.graph.events_on_port())?;
        body.walk(&mut |_| ops += 1);
        if ops > MOST_OPS {
            return Ok(KernelPrice {
                bytes: [bytes[0], MOST_CODE_OVERFLOW * MOST_CODE_BYTES],
                effort: effort + ops,
                ..unlowered
            });
        }
        let mut op = lone_program(plan, kernel, body);
        let usage = place_arrays(&mut op, self.platform.memory_limit)?;
        let (tape, footprint) = time_alone(&Kernel::alone(&op)?)?;
        let bytes = [usage.total() - usage.stack + footprint.stack_bytes(), footprint.code_bytes];
        Ok(KernelPrice { tape: Some(tape), bytes, words, unroll, effort: effort + 4 * ops })
    }

    /// The figures that the rest of the pipeline will give a design, with all its groups.
    pub fn model(&self, design: &Design, aim: Aim) -> Result<Figures> {
        let mut function = generate(self.function, &self.plan(design)?, self.registry)?;
        expand_math(&mut function, self.registry)?;
        simplify(&mut function, self.registry)?;
        let mut module = Module { attrs: Attrs::default(), ops: vec![function] };
        select(&mut module)?;
        aim.record(&mut module.attrs);
        let timing = place_and_time(&mut module, self.platform)?;
        let (first_output, interval) = match (&timing.paced, self.platform.event_period()) {
            (Some(paced), _) => (paced.worst_case, timing.interval),
            (None, period) => (timing.first_output, timing.interval.max(period.unwrap_or(0.0) * OVERRUN_PENALTY)),
        };
        Ok(Figures { first_output, interval, tiles: timing.kernels.len(), groups: [1; 2] })
    }
}

#[derive(Default)]
struct Known {
    designs: FxHashMap<Design, Result<Arc<Price>>>,
    kernels: FxHashMap<u64, Arc<KernelPrice>>,
    steps: usize,
}

/// Prices designs, and remembers them and their kernels.
pub struct Pricer<'a> {
    pub problem: &'a Problem<'a>,
    pub aim: Aim,
    known: Mutex<Known>,
}

impl<'a> Pricer<'a> {
    pub fn new(problem: &'a Problem<'a>, aim: Aim) -> Self {
        Self { problem, aim, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many designs it has priced.
    pub fn count(&self) -> usize {
        self.known().designs.len()
    }

    pub fn price(&self, design: &Design) -> Result<Arc<Price>> {
        let known = self.known().designs.get(design).cloned();
        known.unwrap_or_else(|| {
            let price = self.price_anew(design).map(Arc::new);
            self.known().designs.insert(design.clone(), price.clone());
            price
        })
    }

    fn kernel(&self, plan: &Plan, kernel: usize, guarded: &[usize], signature: u64) -> Result<Arc<KernelPrice>> {
        if let Some(price) = self.known().kernels.get(&signature) {
            return Ok(Arc::clone(price));
        }
        let price = Arc::new(self.problem.price_kernel(plan, kernel, guarded)?);
        let mut known = self.known();
        if known.steps > KEPT_STEPS {
            known.kernels.retain(|_, price| Arc::strong_count(price) > 1);
            known.steps = 0;
        }
        known.steps += price.tape.as_ref().map_or(0, |tape| tape.steps.len());
        known.kernels.insert(signature, Arc::clone(&price));
        Ok(price)
    }

    fn price_anew(&self, design: &Design) -> Result<Price> {
        let (problem, plan) = (self.problem, self.problem.plan(design)?);
        let signatures = plan.signatures();
        let kernels = plan.kernels().map(|kernel| {
            let guarded = guarded(&plan, kernel);
            (kernel, FxBuildHasher.hash_one((signatures[kernel], &guarded)), guarded)
        });
        let kernels = kernels.collect_vec();
        let priced = try_side_by_side(kernels.iter().unique_by(|kernel| kernel.1), |(kernel, signature, guarded)| {
            Ok((*signature, self.kernel(&plan, *kernel, guarded, *signature)?))
        })?;
        let priced = FxHashMap::from_iter(priced);
        let load = |&(kernel, signature, _): &(usize, u64, _)| Load {
            kernel: plan.work.replica_of(&plan.graph, kernel).map(|(_, own)| own),
            busy: priced[&signature].tape.as_ref().map(|tape| tape.busy() / plan.graph.rounds as f64),
            bytes: priced[&signature].bytes,
            reads_port: plan.routes[..plan.work.inputs.len()].iter().any(|route| route.readers.contains(&kernel)),
            signature,
            effort: priced[&signature].effort,
        };
        let loads = kernels.iter().map(load).collect_vec();
        let mut unrolls = vec![plan.graph.unroll; plan.programs.len()];
        kernels.iter().for_each(|(kernel, signature, _)| unrolls[*kernel] = priced[signature].unroll);
        while unrolls.pop_if(|last| *last == plan.graph.unroll).is_some() {}
        let tasks = plan.work.pieces.iter().flat_map(|piece| &piece.tasks).map(|task| 8 + task.needs.len());
        let items: usize = plan.programs.iter().map(Vec::len).sum();
        let effort = 20 + tasks.sum::<usize>() / 16 + items / 12 + problem.network.elements / 100;

        let fits = |load: &Load| load.bytes.iter().zip(problem.limits()).all(|(&bytes, limit)| bytes <= limit);
        let tapes = loads.iter().map(|load| priced[&load.signature].tape.clone().filter(|_| fits(load)));
        let tapes = tapes.collect::<Option<Vec<_>>>().filter(|tapes| tapes.len() <= problem.platform.tile_count());
        let Some(tapes) = tapes else { return Ok(Price { figures: None, loads, unrolls, effort }) };

        let mut module =
            Module { attrs: Attrs::default(), ops: vec![outline(problem.function, &plan, problem.registry)?] };
        drop(plan);
        problem.platform.record(&mut module.attrs);
        select(&mut module)?;
        place_on_array(&mut module).map_err(|error| error.code(gaia_dialects::ir::Code::ResourceFit))?;
        let (tiles, steps) = (tapes.len(), tapes.iter().map(|tape| tape.steps.len()).sum::<usize>());
        let free = loads.iter().map(|load| problem.platform.memory_limit - load.bytes[0]).collect_vec();
        let graph = Graph::new(&module)?;
        let mut brief = Brief::new(&graph, tapes, &free)?;
        let ([first_output, interval], groups) = (brief.figures(self.aim)?, problem.groups(&design.graph));
        let (free_running, mut simulated) =
            (Figures { first_output, interval, tiles, groups }, steps / 10 + steps.min(10_000) / 3);
        let figures = problem.platform.event_period().map_or(Ok(free_running), |period| {
            simulated *= 2;
            at_rate(&mut brief, free_running, period)
        })?;
        Ok(Price { figures: Some(figures), loads, unrolls, effort: effort + tiles * (30 + tiles / 4) + simulated })
    }
}

/// With the fewest groups that keep the rate, and their worst case. One more may spare the inputs a wait.
fn at_rate(brief: &mut Brief, figures: Figures, period: f64) -> Result<Figures> {
    let [least, most] = figures.groups;
    let least = least.max((figures.interval / period - 1e-9).ceil() as usize);
    for groups in (least..=most).take(2) {
        if let Some(first_output) = brief.worst_case(groups as f64 * period)? {
            return Ok(Figures { first_output, groups: [groups, most], ..figures });
        }
    }
    Ok(Figures { interval: figures.interval.max(most as f64 * period * OVERRUN_PENALTY), ..figures })
}
