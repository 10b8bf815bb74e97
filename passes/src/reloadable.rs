//! Models whose weights are replaced at run time. Later passes then let no weight's value shape the code.

use gaia_dialects::forest::{Branch, Forest, Node, Test, Tree};
use gaia_dialects::ir::{Module, Op};
use gaia_dialects::{Result, ensure, error, nn};
use itertools::Itertools;

use crate::{Options, PassDef};

pub const OPTION: &str = "reloadable";
pub const SUMMARY: &str = "Make the weights run-time parameters, which gaia_ml weights can replace.";
pub const FOREST_ROOM: &str = "forest-room";
/// Function attribute: its weights are replaced at run time. It lists the room of each forest, as the option does.
const ATTRIBUTE: &str = "gaia.reloadable";
/// Of all the trees of a forest, once each is filled up. The largest array holds fewer.
const MAX_LEAVES: usize = 1 << 20;

/// The rules that hold only for particular weights, which one training may have and the next not.
pub const RULES_ON_VALUES: &[&str] = &[
    "multiply_by_one",
    "divide_by_one",
    "subtract_zero",
    "add_zero",
    "multiply_by_minus_one",
    "fold_shift_before",
    "fold_shift_before_conv",
    "unread_features",
    "unread_channels",
    "fixed_features",
    "fixed_channels",
    "fixed_channels_with_padding",
    "split_at_blocks",
];

pub fn pass() -> PassDef {
    let summary = "Marks a model whose weights are replaced at run time, and fills its trees up to one shape.";
    PassDef::new("nn-make-reloadable", summary, |module, options, _| run(module, options))
        .option(OPTION, "false", SUMMARY)
        .option(FOREST_ROOM, "", "TREES:DEPTH, the most that a reloaded forest may have. Repeat it for each forest.")
}

pub fn is_marked(function: &Op) -> bool {
    function.attrs.raw(ATTRIBUTE).is_some()
}

/// For each forest, the value of [`FOREST_ROOM`] that gives it its shape.
pub fn forest_rooms(function: &Op) -> Result<Vec<String>> {
    Ok(function.attrs.optional(ATTRIBUTE)?.unwrap_or_default())
}

fn run(module: &mut Module, options: &Options) -> Result<()> {
    let mut asked = options.all(FOREST_ROOM);
    if !options.get::<bool>(OPTION)? {
        ensure!(asked.next().is_none(), "--{FOREST_ROOM} is given, but --{OPTION} is not");
        return Ok(());
    }
    for function in module.functions_mut() {
        let mut rooms = Vec::new();
        for op in function.regions.iter_mut().flat_map(|body| &mut body.ops) {
            if op.name == nn::QUANTIZER {
                let error =
                    error!("--{OPTION} cannot take a model with quantisers of its own: their scales shape its code");
                return Err(error
                    .at(&op.location)
                    .help("give the float model, with --quantize and --calibration-data"));
            } else if op.name == nn::FOREST {
                let (forest, [trees, depth]) =
                    filled(&Forest::from_attrs(&op.attrs)?, asked.next()).map_err(|error| error.at(&op.location))?;
                op.attrs = forest.attrs()?;
                rooms.push(format!("{trees}:{depth}"));
            }
        }
        function.attrs.set(ATTRIBUTE, rooms);
    }
    ensure!(asked.next().is_none(), "--{FOREST_ROOM} is given more often than the model has forests");
    Ok(())
}

/// The forest with full trees of one depth, which take turns on the targets, and the number and depth of those.
fn filled(forest: &Forest, room: Option<&str>) -> Result<(Forest, [usize; 2])> {
    let all = (0..forest.targets()).collect_vec();
    let is_single = forest.trees().iter().all(|tree| tree.targets().len() == 1);
    let kinds = all.chunks(if is_single { 1 } else { all.len() }).collect_vec();
    let kind_of = |tree: &&Tree| if is_single { tree.targets()[0] } else { 0 };
    let queues = forest.trees().iter().into_group_map_by(kind_of);
    let own = [queues.values().map(Vec::len).max().unwrap_or(1) * kinds.len(), forest.depth().max(1)];
    let parse = |text: &str| {
        let numbers = text.split_once(':').and_then(|(trees, depth)| Some([trees.parse().ok()?, depth.parse().ok()?]));
        numbers.ok_or_else(|| error!("--{FOREST_ROOM} is TREES:DEPTH, as in 200:6, not '{}'", text.escape_debug()))
    };
    let [trees, depth]: [usize; 2] = room.map_or(Ok(own), parse)?;
    let trees = trees - trees % kinds.len();
    let [count, deepest] = own;
    ensure!(count <= trees, "the forest needs room for {count} trees, and has it for {trees}");
    ensure!(deepest <= depth, "the forest has a depth of {deepest}, and room for {depth}");
    if depth > MAX_LEAVES.ilog2() as usize || trees > MAX_LEAVES >> depth {
        let error = error!("{trees} full trees of depth {depth} are too large to be reloaded");
        return Err(error.help("train shallower trees, or leave out --reloadable"));
    }
    let tree = |number: usize| {
        let (turn, kind) = (number / kinds.len(), number % kinds.len());
        full_tree(queues.get(&kind).and_then(|queue| queue.get(turn).copied()), kinds[kind], depth, forest)
    };
    Ok((Forest::new((0..trees).map(tree).try_collect()?, forest.targets(), forest.aggregate().name)?, [trees, depth]))
}

/// Below an early leaf, both ways lead to a copy of it. With no tree, every leaf abstains.
fn full_tree(tree: Option<&Tree>, targets: &[usize], depth: usize, forest: &Forest) -> Result<Tree> {
    let idle = forest.tests().next().unwrap_or(Test { feature: 0, threshold: 0.0, nan_left: false });
    let (count, mut nodes, mut branches) = ((1 << depth) - 1, vec![tree.map(Tree::root)], Vec::new());
    for index in 0..count {
        let own = match nodes[index].zip(tree) {
            Some((Node::Branch(at), tree)) => Some(tree.branches()[at]),
            _ => None,
        };
        nodes.extend(own.map_or([nodes[index]; 2], |branch| branch.children.map(Some)));
        let child = |at: usize| if at < count { Node::Branch(at) } else { Node::Leaf(at - count) };
        branches.push(Branch {
            test: own.map_or(idle, |it| it.test),
            children: [1, 2].map(|side| child(2 * index + side)),
        });
    }
    let vote = |(node, target): (&Option<Node>, &usize)| match node.zip(tree) {
        Some((Node::Leaf(leaf), tree)) if let Ok(at) = tree.targets().binary_search(target) => tree.leaf(leaf)[at],
        _ => forest.identity(),
    };
    Tree::new(branches, targets.to_vec(), nodes[count..].iter().cartesian_product(targets).map(vote).collect())
}
