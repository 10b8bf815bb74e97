//! Reads and checks the two encodings of an ensemble.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ensemble::{Ensemble, Item, Mode, Split, Vote, children_first};
use crate::ir::{Attrs, Data, FromAttr, Tensor};
use crate::onnx::numbers::checked_count;
use crate::{Error, Result, bail, ensure, error};

const MODES: [(&str, Mode); 7] = [
    ("BRANCH_LEQ", Mode::Leq),
    ("BRANCH_LT", Mode::Lt),
    ("BRANCH_GTE", Mode::Gte),
    ("BRANCH_GT", Mode::Gt),
    ("BRANCH_EQ", Mode::Eq),
    ("BRANCH_NEQ", Mode::Neq),
    ("BRANCH_MEMBER", Mode::Member),
];

fn damaged(error: Error) -> Error {
    error.help("the ensemble is damaged; export the model again")
}

/// A list that may be left out if it is empty.
pub fn list<'a, T: FromAttr<'a>>(attrs: &'a Attrs, name: &str) -> Result<Vec<T>> {
    Ok(attrs.optional(name)?.unwrap_or_default())
}

/// The elements of a tensor of floats, or of one that holds the bits of doubles.
fn doubles(attrs: &Attrs, name: &str) -> Result<Vec<f64>> {
    Ok(match attrs.optional::<Tensor>(name)?.as_ref().map(Tensor::data) {
        Some(Data::Float(values)) => values.iter().map(|&value| value.into()).collect(),
        Some(Data::Int(bits)) => bits.iter().map(|&bits| f64::from_bits(bits as u64)).collect(),
        None => Vec::new(),
    })
}

/// Numbers that are given as a list, or else as a tensor.
pub fn reals(attrs: &Attrs, name: &str) -> Result<Vec<f64>> {
    let (plain, precise) = (list::<f32>(attrs, name)?, doubles(attrs, &format!("{name}_as_tensor"))?);
    ensure!(plain.is_empty() || precise.is_empty(), "both '{name}' and '{name}_as_tensor' are given");
    Ok(plain.into_iter().map(f64::from).chain(precise).collect())
}

/// Lists that must each be as long as the one of this name.
struct Table<'a> {
    attrs: &'a Attrs,
    first: &'a str,
    rows: usize,
}

impl<'a> Table<'a> {
    fn new(attrs: &'a Attrs, first: &'a str) -> Result<(Self, Vec<i64>)> {
        let column = list(attrs, first)?;
        ensure!(!column.is_empty(), "'{first}' is missing or empty");
        Ok((Self { attrs, first, rows: column.len() }, column))
    }

    fn fit<T>(&self, name: &str, column: Vec<T>) -> Result<Vec<T>> {
        let Self { first, rows, .. } = self;
        ensure!(column.len() == *rows, "'{name}' has length {}, but '{first}' has {rows}", column.len());
        Ok(column)
    }

    fn column<T: FromAttr<'a>>(&self, name: &str) -> Result<Vec<T>> {
        self.fit(name, list(self.attrs, name)?)
    }

    fn missing(&self) -> Result<Vec<i64>> {
        let name = "nodes_missing_value_tracks_true";
        let given = list(self.attrs, name)?;
        if given.is_empty() { Ok(vec![0; self.rows]) } else { self.fit(name, given) }
    }
}

fn index(value: i64, count: usize, what: &str) -> Result<usize> {
    let found = usize::try_from(value).ok().filter(|&index| index < count);
    found.ok_or_else(|| error!("{what} {value} is out of range, as there are {count}"))
}

fn ordered(items: &[Item], describe: impl Fn(usize) -> String) -> Result<Vec<usize>> {
    children_first((0..items.len()).rev(), |at| items[at].next())
        .map_err(|at| error!("{} leads back to itself: the tree has a cycle", describe(at)))
}

/// TreeEnsembleRegressor's and TreeEnsembleClassifier's encoding. `prefix` starts the names of the votes' lists.
pub fn by_ids(attrs: &Attrs, prefix: &str, features: usize, targets: usize) -> Result<Ensemble> {
    checked_count(&[targets])?;
    read_by_ids(attrs, prefix, features, targets).map_err(damaged)
}

fn read_by_ids(attrs: &Attrs, prefix: &str, features: usize, targets: usize) -> Result<Ensemble> {
    let (nodes, trees) = Table::new(attrs, "nodes_treeids")?;
    let (ids, modes) = (nodes.column::<i64>("nodes_nodeids")?, nodes.column::<&str>("nodes_modes")?);
    let (feature_ids, missing) = (nodes.column("nodes_featureids")?, nodes.missing()?);
    let thresholds = nodes.fit("nodes_values", reals(attrs, "nodes_values")?)?;
    let (if_true, if_false) = (nodes.column("nodes_truenodeids")?, nodes.column("nodes_falsenodeids")?);
    let describe = |at: usize| format!("node {} of tree {}", ids[at], trees[at]);

    let mut positions = FxHashMap::default();
    for at in 0..nodes.rows {
        ensure!(positions.insert((trees[at], ids[at]), at).is_none(), "{} is given twice", describe(at));
    }
    let item = |at: usize| {
        let mode = match MODES.iter().find(|(name, _)| *name == modes[at]) {
            Some(&(_, mode)) if mode != Mode::Member => mode,
            _ if modes[at] == "LEAF" => return Ok(Item::Leaf(Vec::new())),
            _ => bail!("mode \"{}\" is unknown", modes[at].escape_debug()),
        };
        let child = |id: i64| {
            positions.get(&(trees[at], id)).copied().ok_or_else(|| error!("its child {id} is not in that tree"))
        };
        Ok(Item::Split(Split {
            feature: index(feature_ids[at], features, "feature")?,
            mode,
            threshold: thresholds[at],
            members: Vec::new(),
            missing: missing[at] != 0,
            next: [child(if_true[at])?, child(if_false[at])?],
        }))
    };
    let items = (0..nodes.rows).map(|at| item(at).map_err(|error| error.context(describe(at))));
    let mut items: Vec<_> = items.try_collect()?;

    let [first, node_ids, target_ids, weights] =
        ["treeids", "nodeids", "ids", "weights"].map(|name| format!("{prefix}_{name}"));
    let (votes, voting_trees) = Table::new(attrs, &first)?;
    let weights = votes.fit(&weights, reals(attrs, &weights)?)?;
    for (tree, id, target, weight) in
        itertools::izip!(voting_trees, votes.column(&node_ids)?, votes.column(&target_ids)?, weights)
    {
        let Some(&at) = positions.get(&(tree, id)) else {
            bail!("node {id} of tree {tree} has a vote, but is missing")
        };
        let target = index(target, targets, prefix).map_err(|error| error.context(describe(at)))?;
        // Old exporters gave votes to branches too, and ONNX Runtime ignores those.
        if let Item::Leaf(votes) = &mut items[at] {
            votes.push(Vote { target, weight: weight as f32 });
        }
    }

    let (order, mut is_child) = (ordered(&items, describe)?, vec![false; items.len()]);
    items.iter().filter_map(Item::next).flatten().for_each(|child| is_child[child] = true);
    let mut roots = IndexMap::new();
    for at in (0..items.len()).filter(|&at| !is_child[at]) {
        roots.entry(trees[at]).or_insert(at);
    }
    Ok(Ensemble { items, order, roots: roots.into_values().collect(), targets })
}

/// TreeEnsemble's encoding.
pub fn by_positions(attrs: &Attrs, features: usize, targets: usize) -> Result<Ensemble> {
    checked_count(&[targets])?;
    read_by_positions(attrs, features, targets).map_err(damaged)
}

fn read_by_positions(attrs: &Attrs, features: usize, targets: usize) -> Result<Ensemble> {
    let (nodes, feature_ids) = Table::new(attrs, "nodes_featureids")?;
    let (leaves, target_ids) = Table::new(attrs, "leaf_targetids")?;
    let modes = nodes.fit("nodes_modes", attrs.get::<Tensor>("nodes_modes")?.ints()?.to_vec())?;
    let (thresholds, missing) = (nodes.fit("nodes_splits", doubles(attrs, "nodes_splits")?)?, nodes.missing()?);
    let side = |name| -> Result<[Vec<i64>; 2]> {
        Ok([nodes.column(&format!("nodes_{name}leafs"))?, nodes.column(&format!("nodes_{name}nodeids"))?])
    };
    let (if_true, if_false) = (side("true")?, side("false")?);
    let members = doubles(attrs, "membership_values")?;
    let mut sets = members.split_inclusive(|value| value.is_nan());
    let describe = |at: usize| format!("node {at}");

    let mut item = |at: usize| {
        let child = |[is_leaf, ids]: &[Vec<i64>; 2]| match is_leaf[at] {
            0 => index(ids[at], nodes.rows, "child node"),
            _ => index(ids[at], leaves.rows, "child leaf").map(|leaf| nodes.rows + leaf),
        };
        let (_, mode) = MODES[index(modes[at], MODES.len(), "mode")?];
        let members = if mode == Mode::Member { sets.next() } else { Some(&[][..]) };
        Ok(Item::Split(Split {
            feature: index(feature_ids[at], features, "feature")?,
            mode,
            threshold: thresholds[at],
            members: members.ok_or_else(|| error!("'membership_values' has no set for it"))?.to_vec(),
            missing: missing[at] != 0,
            next: [child(&if_true)?, child(&if_false)?],
        }))
    };
    let items = (0..nodes.rows).map(|at| item(at).map_err(|error: Error| error.context(describe(at))));
    let mut items: Vec<_> = items.try_collect()?;
    ensure!(sets.next().is_none(), "'membership_values' has more sets than there are BRANCH_MEMBER nodes");

    let weights = leaves.fit("leaf_weights", doubles(attrs, "leaf_weights")?)?;
    for (leaf, (target, weight)) in target_ids.into_iter().zip(weights).enumerate() {
        let target = index(target, targets, "target").map_err(|error| error.context(format_args!("leaf {leaf}")))?;
        items.push(Item::Leaf(vec![Vote { target, weight: weight as f32 }]));
    }
    let roots = Table::new(attrs, "tree_roots")?.1.into_iter().map(|root| index(root, nodes.rows, "root node"));
    Ok(Ensemble { order: ordered(&items, describe)?, items, roots: roots.try_collect()?, targets })
}
