//! Every strategy and split of a forest takes the interpreter's decisions. Votes are small integers, so sums are exact.

use gaia_dialects::builtin::{RETURN, function};
use gaia_dialects::forest::{Branch, Forest, Node, Test, Tree};
use gaia_dialects::ir::{Builder, Elem, Module, Tensor, Type, Value};
use gaia_dialects::sched::forest::{self, Method};
use gaia_dialects::sched::{FOREST, GraphSchedule};
use gaia_dialects::{attrs, loops};
use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::harness::{Rows, assert_same, draws, emulate, interpret, project, registry};
use super::networks::run_passes;

/// The key of the third is the negation of the pattern that marks undefined lanes in the emulation.
const EDGES: [f32; 8] = [0.0, 1e-45, f32::from_bits(0x0021_52A5), f32::MIN_POSITIVE, 0.5, 1.0, f32::MAX, f32::INFINITY];

fn edge(random: &mut ChaCha8Rng) -> f32 {
    let value = *EDGES.choose(random).unwrap();
    let value = *[value, value, value.next_up(), value.next_down()].choose(random).unwrap();
    if random.random() { value } else { -value }
}

#[derive(Clone, Copy)]
struct Recipe {
    features: usize,
    depth: usize,
    /// The chance that a node above the last level is a leaf, and that it is an earlier node again.
    pruning: f64,
    sharing: f64,
    nan_left: f64,
    oblivious: bool,
}

fn random_tree(recipe: Recipe, targets: Vec<usize>, random: &mut ChaCha8Rng) -> Tree {
    let test = |random: &mut ChaCha8Rng| Test {
        feature: random.random_range(0..recipe.features),
        threshold: edge(random),
        nan_left: random.random_bool(recipe.nan_left),
    };
    let depth = if random.random_bool(0.8) { recipe.depth } else { random.random_range(0..=recipe.depth) };
    let (mut branches, mut leaves, mut level) = (Vec::new(), usize::from(depth == 0), 1);
    for above in 1..=depth {
        let (shared, first, mut below) = (test(random), branches.len() + level, Vec::new());
        let mut next = 0;
        for _ in 0..level {
            let children = [(); 2].map(|()| {
                let irregular = |random: &mut ChaCha8Rng, chance| !recipe.oblivious && random.random_bool(chance);
                let node = match below.choose(random) {
                    Some(&earlier) if irregular(random, recipe.sharing) => earlier,
                    _ if above == depth || irregular(random, recipe.pruning) => {
                        leaves += 1;
                        Node::Leaf(leaves - 1)
                    }
                    _ => {
                        next += 1;
                        Node::Branch(first + next - 1)
                    }
                };
                below.push(node);
                node
            });
            branches.push(Branch { test: if recipe.oblivious { shared } else { test(random) }, children });
        }
        level = next;
    }
    let votes = (0..leaves * targets.len()).map(|_| random.random_range(-99..100) as f32).collect();
    Tree::new(branches, targets, votes).unwrap()
}

fn random_forest(recipe: Recipe, trees: usize, random: &mut ChaCha8Rng) -> Forest {
    let (targets, single) = (*[1, 1, 2, 3, 5, 11].choose(random).unwrap(), random.random_bool(0.6));
    let tree = |index: usize| {
        let own = (0..targets).filter(|&target| target == index % targets || (!single && random.random())).collect();
        random_tree(recipe, own, random)
    };
    Forest::new((0..trees).map(tree).collect(), targets, ["add", "add", "max", "min"].choose(random).unwrap()).unwrap()
}

fn model(forest: &Forest, rows: usize, features: usize) -> Module {
    let (registry, x) = (registry(), Value::new(Type::tensor(&[rows, features], Elem::F32)));
    let mut builder = Builder::new(&registry);
    let scores = builder.value("nn.forest", std::slice::from_ref(&x), forest.attrs().unwrap()).unwrap();
    let half = builder.value("nn.constant", &[], attrs! { value = Tensor::splat(scores.shape(), 0.5).unwrap() });
    let scaled = builder.value("nn.mul", &[scores, half.unwrap()], attrs!()).unwrap();
    let mut module =
        Module { attrs: attrs!(), ops: vec![function("main", builder.finish(vec![x], RETURN, vec![scaled]))] };
    run_passes(&mut module, "convert-nn-to-loop").unwrap();
    assert!(module.ops[0].regions[0].ops.iter().any(|op| op.name == loops::FOREST));
    module
}

fn events(width: usize, random: &mut ChaCha8Rng) -> Rows {
    let nans = [0x7F80_0001, 0x7FC0_0000, 0x7FFF_FFFF, 0xFF80_0001, 0xFFC0_0000, u32::MAX].map(f32::from_bits);
    let mut value = || if random.random_bool(0.1) { *nans.choose(random).unwrap() } else { edge(random) };
    (0..16).map(|_| (0..width).map(|_| value()).collect()).collect()
}

fn random_recipe(random: &mut ChaCha8Rng) -> Recipe {
    Recipe {
        features: *[1, 3, 8, 13, 16, 20, 37, 300].choose(random).unwrap(),
        depth: *[0, 1, 2, 3, 4, 5, 5, 8].choose(random).unwrap(),
        pruning: *[0.0, 0.2, 0.4].choose(random).unwrap(),
        sharing: *[0.0, 0.0, 0.2].choose(random).unwrap(),
        nan_left: *[0.0, 0.5, 1.0].choose(random).unwrap(),
        oblivious: random.random_bool(0.25),
    }
}

#[test]
fn random_schedules_take_exact_decisions_at_every_stage() {
    let mut checked = Vec::new();
    for (seed, method) in (0..draws(40)).zip(Method::ALL.into_iter().cycle()) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (recipe, rows) = (random_recipe(random), *[1, 1, 1, 2, 5].choose(random).unwrap());
        let forest = random_forest(recipe, random.random_range(1..if recipe.depth > 5 { 5 } else { 40 }), random);
        let (mut module, events) = (model(&forest, rows, recipe.features), events(rows * recipe.features, random));
        let expected = interpret(&module, &events);
        run_passes(&mut module, "convert-loop-to-sched,sched-fuse").unwrap();
        let op = module.ops[0].regions[0].ops.iter_mut().find(|op| op.name == FOREST).unwrap();
        let nest = loops::Nest::read(&op.attrs).unwrap();
        let [rows, trees] = [rows, nest.reduction[0]].map(|extent| extent.div_ceil(random.random_range(1..4)));
        let mut schedule = forest::schedule(method.name(), rows, trees);
        schedule.kernels = (0..schedule.pieces(&nest).count()).collect();
        schedule.kernels.shuffle(random);
        schedule.write(&mut op.attrs);
        let (windows, replicas, unroll) =
            (random.random_bool(0.2), random.random_range(1..3), random.random_range(0..600));
        GraphSchedule { windows, replicas, unroll, beat: if windows { 4 } else { 1 }, ..GraphSchedule::default() }
            .write(&mut module.ops[0]);
        let uses_masks = matches!(method, Method::QuickScorer | Method::Prefix);
        if uses_masks && forest.trees().iter().any(|tree| tree.paths() > 32) {
            let error = run_passes(&mut module, "convert-sched-to-kernel").unwrap_err();
            assert!(error.message().contains("a mask has 32 bits"), "seed {seed}: {error}");
            continue;
        }
        for stage in ["dce", "convert-sched-to-kernel", "kernel-simplify", "convert-kernel-to-aie1"] {
            run_passes(&mut module, stage).unwrap_or_else(|error| panic!("seed {seed}, {stage}: {error}"));
            assert_same(&interpret(&module, &events), &expected, &format!("seed {seed}, {stage}"));
        }
        checked.push(method);
    }
    assert!(Method::ALL.iter().all(|method| checked.iter().counts()[method] >= 5));
}

/// Compiles a forest with these options of the search, runs its C++, and gives its kernels.
fn check_project(forest: &Forest, features: usize, options: &str, random: &mut ChaCha8Rng) -> usize {
    let (mut module, events) = (model(forest, 1, features), events(features, random));
    let expected = interpret(&module, &events);
    let rest = "convert-sched-to-kernel,kernel-simplify,convert-kernel-to-aie1,aie1-place";
    run_passes(&mut module, &format!("aie1-schedule{{search-effort=0.1 {options}}},{rest}")).unwrap();
    assert_same(&emulate(&project(&module, &events), None, ""), &expected, options);
    module.ops[0].regions[0].ops.iter().filter(|op| op.name == gaia_target_aie1::aie1::KERNEL).count()
}

const MIXED: Recipe = Recipe { features: 20, depth: 4, pruning: 0.1, sharing: 0.0, nan_left: 0.5, oblivious: false };

#[test]
fn the_emitted_code_of_each_strategy_takes_exact_decisions() {
    for (seed, method) in (0..draws(4)).zip(Method::ALL.into_iter().cycle()) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let options =
            format!("schedule-implementation={} multi-tile=forest_split tile-output=12 max-tiles=3", method.name());
        assert_eq!(check_project(&random_forest(MIXED, 30, random), MIXED.features, &options, random), 3);
    }
}

#[test]
fn a_deep_tree_fits_one_tile_and_a_larger_one_is_spread() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    for (branches, options, least) in [(1200..1700, "max-tiles=1", 1), (4000..9000, "max-tiles=12", 3)] {
        let deep = (0..).map(|_| random_tree(Recipe { depth: 20, pruning: 0.27, ..MIXED }, vec![0], random));
        let tree = deep.take(500).find(|tree| branches.contains(&tree.branches().len())).unwrap();
        assert!(check_project(&Forest::new(vec![tree], 1, "add").unwrap(), MIXED.features, options, random) >= least);
    }
}
