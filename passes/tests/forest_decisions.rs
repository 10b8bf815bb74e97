//! The `onnx` evaluator walks a file's own nodes. `nn.forest` must end in the same leaves, with or without a scaler.

use gaia_dialects::Interpreter;
use gaia_dialects::forest::Forest;
use gaia_dialects::ir::{Attrs, Builder, Elem, Module, Registry, Tensor, Type, Value, parse, verify};
use gaia_dialects::{attrs, builtin, nn, registry};
use gaia_passes::{Context, PassManager};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const FEATURES: usize = 2;
const NODES: usize = 6;
const EQ: i64 = 4;
const MEMBER: i64 = 6;
const EDGES: [f32; 6] = [0.0, 1e-45, f32::MIN_POSITIVE, 1.0, f32::MAX, f32::INFINITY];

fn float(random: &mut ChaCha8Rng) -> f32 {
    let size = if random.random() { *EDGES.choose(random).unwrap() } else { random.random_range(0.0..3.0) };
    if random.random() { size } else { -size }
}

/// A float, its neighbour, or a double that no float equals.
fn double(random: &mut ChaCha8Rng) -> f64 {
    let near = float(random);
    let near = f64::from(if random.random_ratio(1, 4) { near.next_up() } else { near });
    *[near, near, near, near.next_up(), near.next_down(), near * 1e30].choose(random).unwrap()
}

fn bits(values: &[f64]) -> Tensor {
    Tensor::from_ints(&[values.len()], Elem::I64, values.iter().map(|value| value.to_bits() as i64).collect()).unwrap()
}

/// A TreeEnsemble in which a node leads to later nodes, or to leaves that each vote for a target of their own.
fn ensemble(
    modes: Vec<i64>,
    splits: &[f64],
    members: &[f64],
    children: [Vec<usize>; 2],
    features: Vec<usize>,
) -> Attrs {
    let nodes = modes.len();
    let leaves = children.iter().flatten().max().unwrap() + 1 - nodes;
    let [(true_leafs, true_ids), (false_leafs, false_ids)]: [(Vec<usize>, Vec<usize>); 2] = children
        .map(|side| side.iter().map(|&child| child.checked_sub(nodes).map_or((0, child), |leaf| (1, leaf))).unzip());
    attrs! {
        opset = 5i64, n_targets = leaves, tree_roots = vec![0i64], nodes_featureids = features,
        nodes_modes = Tensor::from_ints(&[nodes], Elem::U8, modes).unwrap(),
        nodes_splits = bits(splits), membership_values = bits(members),
        nodes_trueleafs = true_leafs, nodes_truenodeids = true_ids,
        nodes_falseleafs = false_leafs, nodes_falsenodeids = false_ids,
        leaf_targetids = (0..leaves).collect_vec(), leaf_weights = Tensor::splat(&[leaves], 1.0).unwrap(),
    }
}

/// An ensemble, and the numbers that it compares with.
fn random_ensemble(random: &mut ChaCha8Rng) -> (Attrs, Vec<f64>) {
    let modes = (0..NODES).map(|_| random.random_range(0..=MEMBER)).collect_vec();
    let splits = (0..NODES).map(|_| if random.random_ratio(1, 12) { f64::NAN } else { double(random) }).collect_vec();
    let mut members = Vec::new();
    for _ in modes.iter().filter(|&&mode| mode == MEMBER) {
        members.extend((0..random.random_range(0..7)).map(|_| double(random)).chain([f64::NAN]));
    }
    let children = [0, 1].map(|_| (0..NODES).map(|at| at + random.random_range(1..=4)).collect());
    let features = (0..NODES).map(|_| random.random_range(0..FEATURES)).collect();
    let mut attrs = ensemble(modes, &splits, &members, children, features);
    attrs.set("nodes_missing_value_tracks_true", (0..NODES).map(|_| random.random_range(0..2i64)).collect_vec());
    attrs.set("tree_roots", vec![0i64, 1, 2, 3]);
    (attrs, [splits, members].concat())
}

fn model(registry: &Registry, rows: usize, scaler: Option<Attrs>, ensemble: Attrs) -> Module {
    let (mut builder, arg) = (Builder::new(registry), Value::new(Type::tensor(&[rows, FEATURES], Elem::F32)));
    let mut x = arg.clone();
    for (name, attrs) in scaler.map(|attrs| ("onnx.Scaler", attrs)).into_iter().chain([("onnx.TreeEnsemble", ensemble)])
    {
        x = builder.value(name, &[x], attrs).unwrap();
    }
    let body = builder.finish(vec![arg], builtin::RETURN, vec![x]);
    Module { ops: vec![builtin::function("main", body)], ..Module::default() }
}

/// The module after the passes, printed and read back, and its forest.
fn lowered(raw: &Module, registry: &Registry) -> (Module, Forest) {
    let (passes, mut module) = (gaia_passes::registry(), raw.clone());
    let mut manager = PassManager::new(&passes);
    manager.add_pipeline("convert-onnx-to-nn,fold-forest-inputs").unwrap();
    manager.run(&mut module, &mut Context::new(registry), &mut []).unwrap();
    let module = parse("printed", &module.to_string()).unwrap();
    verify(&module, registry).unwrap();
    let forest = module.ops[0].regions[0].ops.iter().find(|op| op.name == nn::FOREST).unwrap();
    let forest = Forest::from_attrs(&forest.attrs).unwrap();
    (module, forest)
}

fn assert_same_leaves(raw: &Module, lowered: &Module, registry: &Registry, values: Vec<f32>) {
    let x = [Tensor::from_floats(&[values.len() / FEATURES, FEATURES], values).unwrap()];
    let [want, got] =
        [raw, lowered].map(|module| Interpreter::new(module, registry).unwrap().call(&x).unwrap().remove(0));
    let width = want.shape()[1];
    let rows = want.floats().unwrap().chunks(width).zip(got.floats().unwrap().chunks(width));
    for ((want, got), row) in rows.zip(x[0].floats().unwrap().chunks(FEATURES)) {
        assert_eq!(want, got, "for {row:?}, in\n{raw}\n{lowered}");
    }
}

#[test]
fn decisions_agree_on_and_beside_every_threshold() {
    const ROWS: usize = 300;
    let (registry, mut random) = (registry(), ChaCha8Rng::seed_from_u64(6));
    for case in 0..400 {
        let (ensemble, numbers) = random_ensemble(&mut random);
        let mut list = || (0..FEATURES).map(|_| float(&mut random)).collect_vec();
        let scaler = (case % 2 == 1).then(|| attrs! { opset = 1i64, offset = list(), scale = list() });
        let raw = model(&registry, ROWS, scaler, ensemble);
        let (lowered, forest) = lowered(&raw, &registry);
        // The forest's own thresholds show a cut in the wrong place, and the file's show one that is missing.
        let centres = numbers.iter().map(|&number| number as f32).chain(forest.tests().map(|test| test.threshold));
        let centres = centres.chain(EDGES).chain(EDGES.map(|edge| -edge));
        let probes = centres.flat_map(|at| [at.next_down(), at, at.next_up()]).chain([f32::NAN; 4]).collect_vec();
        let values = (0..ROWS * FEATURES).map(|_| *probes.choose(&mut random).unwrap()).collect();
        assert_same_leaves(&raw, &lowered, &registry, values);
    }
}

#[test]
fn a_deep_chain_of_equalities_needs_no_recursion_and_stays_linear() {
    const DEPTH: usize = 20_000;
    let (registry, splits) = (registry(), (0..DEPTH).map(|at| at as f64).collect_vec());
    let children = [vec![DEPTH + 1; DEPTH], (1..=DEPTH).collect()];
    let raw = model(&registry, 3, None, ensemble(vec![EQ; DEPTH], &splits, &[], children, vec![0; DEPTH]));
    let (lowered, forest) = lowered(&raw, &registry);
    let tree = &forest.trees()[0];
    assert_eq!((tree.branches().len(), tree.leaf_count()), (2 * DEPTH, 2));
    assert_eq!((forest.depth(), tree.paths()), (2 * DEPTH, usize::MAX));
    assert_same_leaves(&raw, &lowered, &registry, vec![DEPTH as f32 - 1.0, 0.0, 0.5, 0.0, f32::NAN, 0.0]);
}

#[test]
fn a_tree_is_oblivious_if_each_level_has_one_test() {
    let registry = registry();
    let is_oblivious = |splits: [f64; 3], children: [[usize; 3]; 2]| {
        let attrs = ensemble(vec![0; 3], &splits, &[], children.map(Vec::from), vec![0, 1, 1]);
        lowered(&model(&registry, 1, None, attrs), &registry).1.is_oblivious()
    };
    assert!(is_oblivious([1.0, 0.0, -0.0], [[1, 3, 5], [2, 4, 6]]));
    assert!(!is_oblivious([1.0, 2.0, 3.0], [[1, 3, 5], [2, 4, 6]]));
    assert!(!is_oblivious([1.0, 2.0, 2.0], [[1, 2, 5], [3, 4, 6]]));
}
