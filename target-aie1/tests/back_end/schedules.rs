//! Any schedule that a user could write, however odd, lowers to kernels that give the model's numbers.

use gaia_dialects::ir::{Module, Op};
use gaia_dialects::loops::{Nest, combiner};
use gaia_dialects::sched::{GraphSchedule, Mode, NEST, Schedule};
use gaia_passes::plan::{Item, Layer, Network, Node, Plan, Sum};
use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{draws, interpret, registry};
use super::networks::{agreement, any_network, convolutional_network, events, run_passes};

/// `folds` says whether the reduction may be in lanes.
fn random_schedule(op: &Op, folds: bool, first_kernel: usize, random: &mut ChaCha8Rng) -> Schedule {
    let nest = Nest::read(&op.attrs).unwrap();
    let (mut schedule, extents) = (Schedule::plain(&nest), nest.extents());
    for _ in 0..random.random_range(0..9) {
        let Some(axis) = schedule.loops.choose(random).map(|level| level.axis) else { break };
        let mut next = schedule.clone();
        let changed = match random.random_range(0..9) {
            0 => next.tile(axis, random.random_range(1..12)).map(drop),
            1 => next.interchange(&[axis]),
            2 | 3 => next.unroll(axis, random.random_range(2..5)),
            4 | 5 if folds || nest.is_parallel(axis) => next.vectorize(axis, *[8, 8, 8, 4, 5].choose(random).unwrap()),
            6 => next.split(axis, extents[axis].div_ceil(random.random_range(2..4))),
            7 => next.run_in_rounds(axis, random.random()),
            _ => {
                next.chains = random.random_range(2..4);
                Ok(())
            }
        };
        next.kernels = (first_kernel..).take(next.pieces(&nest).count()).collect();
        if changed.and_then(|()| next.check(&nest, combiner(&op.regions[0]).is_some())).is_ok() {
            schedule = next;
        }
    }
    schedule.kernels = (first_kernel..).take(schedule.pieces(&nest).count()).collect();
    schedule.kernels.shuffle(random);
    schedule
}

fn schedule_at_random(module: &mut Module, random: &mut ChaCha8Rng) {
    let function = &mut module.ops[0];
    let network = Network::new(function, &registry()).unwrap();
    let facts = |(at, layer): (usize, &Layer)| (layer.sum.is_none_or(Sum::folds), network.can_recompute(at));
    let mut facts = network.layers.iter().enumerate().map(facts).collect_vec().into_iter();
    // Room before the first nest for the kernels that collect the ports.
    let mut last = function.regions[0].args.iter().map(|input| 1 + input.ty().count() / 32).sum::<usize>();
    for op in function.regions[0].ops.iter_mut().filter(|op| op.name == NEST) {
        let (folds, can_recompute) = facts.next().unwrap();
        let mut schedule = random_schedule(op, folds, last + random.random_range(0..2), random);
        if can_recompute && schedule.level(Mode::Split).is_empty() && random.random_bool(0.25) {
            schedule.kernels.clear();
        }
        last = schedule.kernels.iter().copied().max().unwrap_or(last);
        schedule.write(&mut op.attrs);
    }
    let slices =
        |random: &mut ChaCha8Rng| random.random_bool(0.2).then(|| random.random_range(16..40)).into_iter().collect();
    let windows = random.random_bool(0.15);
    let graph = GraphSchedule {
        core: gaia_target_aie1::device::CORE,
        replicas: *[1, 1, 1, 2, 3].choose(random).unwrap(),
        windows,
        links: random.random(),
        hold_results: random.random(),
        beat: if windows { 4 } else { *[1, 1, 2, 4, 8].choose(random).unwrap() },
        input_slices: slices(random),
        output_slices: slices(random),
        unroll: *[0, 30, 600].choose(random).unwrap(),
        recycle: random.random(),
        skip_masked: random.random_bool(0.8),
        turns: *[0, 0, 1, 3].choose(random).unwrap(),
        gatherers: *[0, 0, 0, 1, 2].choose(random).unwrap(),
        dealers: *[0, 0, 1, 2].choose(random).unwrap(),
        hand_on: random.random(),
        in_step: random.random(),
        branch_sums: random.random(),
        unrolls: if random.random_bool(0.2) { vec![0, 30] } else { Vec::new() },
        groups: *[1, 1, 1, 2].choose(random).unwrap(),
        rounds: if windows { 1 } else { *[1, 1, 1, 2].choose(random).unwrap() },
    };
    graph.write(function);
}

/// Runs the kernels with no buffering at all: a transfer happens only when its writer and every reader stand at it.
pub fn completes_unbuffered(plan: &Plan) -> bool {
    let route_of = |item: &Item| match *item {
        Item::Get { route, .. } | Item::Put { route, .. } => plan.routes[route].output.is_none().then_some(route),
        Item::Task { .. } | Item::Repack { .. } | Item::Pad { .. } => None,
    };
    let mut kernels = plan.programs.iter().map(|items| items.iter().filter_map(route_of).peekable()).collect_vec();
    loop {
        let ends = |route: usize| {
            let writer = if let Node::Kernel(kernel) = plan.routes[route].writer { Some(kernel) } else { None };
            plan.routes[route].readers.iter().copied().chain(writer)
        };
        let waiting = kernels.iter_mut().map(|kernel| kernel.peek().copied()).collect_vec();
        let Some(&route) = waiting.iter().flatten().find(|&&route| ends(route).all(|end| waiting[end] == Some(route)))
        else {
            return waiting.iter().all(Option::is_none);
        };
        for end in ends(route) {
            kernels[end].next();
        }
    }
}

/// Checks one random schedule of a model, and gives the modes that its loops had.
pub fn check_random_schedule(mut module: Module, seed: u64, random: &mut ChaCha8Rng) -> Vec<Mode> {
    let rows = events(&module, random);
    let (expected, assert_agrees) = (interpret(&module, &rows), agreement(&module));
    let fuse = if random.random_bool(0.8) { ",sched-fuse" } else { "" };
    run_passes(&mut module, &format!("convert-nn-to-loop,convert-loop-to-sched{fuse}")).unwrap();
    schedule_at_random(&mut module, random);
    assert_agrees(&interpret(&module, &rows), &expected, &format!("seed {seed}, sched"));

    let (registry, graph) = (registry(), GraphSchedule::read(&module.ops[0]).unwrap());
    let network = Network::new(&module.ops[0], &registry).unwrap();
    let schedules = network.schedules().unwrap();
    let plan = Plan::new(&network, &schedules, &graph).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    assert!(completes_unbuffered(&plan), "seed {seed} deadlocks");
    for stage in ["convert-sched-to-kernel", "kernel-expand-math,kernel-simplify", "convert-kernel-to-aie1"] {
        run_passes(&mut module, stage).unwrap_or_else(|error| panic!("seed {seed}, {stage}: {error}"));
        assert_agrees(&interpret(&module, &rows), &expected, &format!("seed {seed}, {stage}"));
    }
    schedules.iter().flat_map(|schedule| &schedule.loops).map(|level| level.mode).collect()
}

#[test]
fn random_schedules_keep_the_numbers_and_cannot_deadlock() {
    let modes = (0..draws(120)).flat_map(|seed| {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        check_random_schedule(any_network(random), seed, random)
    });
    assert_eq!(modes.unique().count(), 6, "some mode of loop was never drawn");
}

#[test]
fn random_schedules_of_convolutions_keep_the_numbers_and_cannot_deadlock() {
    for seed in 0..draws(24) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        check_random_schedule(convolutional_network(seed % 3 == 0, random), seed, random);
    }
}
