//! Chooses the nodes that run on the array. Data passes from the host to the array and back only once.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::closure::Closure;
use super::flow::Flow;
use super::{Place, Side};
use crate::ir::Code;
use crate::{Error, Result, error};

/// More than all the work and all the words of any model.
const DECISIVE: i128 = 1 << 80;

/// Where each node goes, and why.
pub fn cut(flow: &Flow, forced: &[Option<Side>]) -> Result<Vec<(Place, String)>> {
    let is_barred = |at: usize| flow.nodes[at].refusal.is_some() || forced[at] == Some(Side::Host);
    let widest = widest(flow, forced, is_barred);
    let refuse = |at: usize, reason: &str| {
        let message = error!("--layer-config puts it on the array, but {reason}");
        message.code(Code::ScheduleIllegal).at(&flow.location(at))
    };
    if let Some(at) = flow.computing().find(|&at| forced[at] == Some(Side::Array) && !widest[at]) {
        let apart = "a node on the host lies between it and another that must be there";
        return Err(refuse(at, flow.nodes[at].refusal.as_deref().unwrap_or(apart)));
    }
    if !widest.contains(&true) {
        let refusals =
            flow.computing().filter_map(|at| Some(Error::new(flow.nodes[at].refusal.clone()?).at(&flow.location(at))));
        let (refusals, verdict) = (refusals.flat_map(|error| error.0).collect_vec(), "no node is left for the array");
        return Err(match refusals.is_empty() {
            true => Error::new(verdict).code(Code::ScheduleIllegal),
            false => Error(refusals).help(format!("{verdict}, once these are on the host")).code(Code::UnsupportedOp),
        });
    }
    let is_kept = |at: usize| flow.nodes[at].is_layer || forced[at] == Some(Side::Array);
    // With no layer to serve, any choice is as unprofitable as another.
    let on_array = match flow.computing().any(|at| widest[at] && flow.nodes[at].is_layer) {
        true => [End::Input, End::Output].into_iter().fold(widest.clone(), |on, end| trim(flow, &on, end, is_kept)),
        false => widest.clone(),
    };

    let sent = flow.computing().filter(|&at| on_array[at]).flat_map(|at| &flow.nodes[at].inputs).copied();
    let is_early = flow.ancestry(sent, |at| !flow.nodes[at].is_constant);
    let separators = separators(flow, is_barred);
    let mut places = vec![(Place::Unused, "no output depends on it".to_owned()); flow.nodes.len()];
    for &at in &flow.order {
        let (node, host) = (&flow.nodes[at], if is_early[at] { Place::Before } else { Place::After });
        places[at] = match (&node.refusal, forced[at]) {
            _ if node.is_constant => (Place::Constant, "its result is known when compiling".to_owned()),
            (Some(refusal), _) => (host, refusal.clone()),
            (_, Some(side)) => {
                (if side == Side::Host { host } else { Place::Array }, "--layer-config puts it there".into())
            }
            _ if on_array[at] => (Place::Array, "it is supported".to_owned()),
            _ if widest[at] => {
                (host, "unprofitable: it does little arithmetic, and fewer words cross the ports without it".into())
            }
            _ => {
                let [earlier, later] = separators[at];
                let separator = if is_early[at] { later.or(earlier) } else { earlier.or(later) };
                let name = separator.map(|other| flow.label(other)).unwrap_or_default();
                (host, format!("'{}' runs on the host, and parts it from the nodes on the array", name.escape_debug()))
            }
        };
    }
    Ok(places)
}

/// The edges between the nodes to place.
fn edges(flow: &Flow) -> Vec<(usize, usize)> {
    let feeders = |at| flow.feeders(at).filter(|&feeder| !flow.nodes[feeder].is_constant).map(move |it| (it, at));
    flow.computing().flat_map(feeders).collect()
}

/// For each node, the nearest barred one that it depends on, and one that depends on it.
fn separators(flow: &Flow, is_barred: impl Fn(usize) -> bool) -> Vec<[Option<usize>; 2]> {
    let (edges, mut found) = (edges(flow), vec![[None; 2]; flow.nodes.len()]);
    for &(feeder, reader) in &edges {
        found[reader][0] = is_barred(feeder).then_some(feeder).or(found[reader][0]).or(found[feeder][0]);
    }
    for &(feeder, reader) in edges.iter().rev() {
        found[feeder][1] = is_barred(reader).then_some(reader).or(found[feeder][1]).or(found[reader][1]);
    }
    found
}

/// The set with the most work that no path leaves and enters again.
fn widest(flow: &Flow, forced: &[Option<Side>], is_barred: impl Fn(usize) -> bool) -> Vec<bool> {
    // A node is on the array if the data has entered it by then, and has not left it.
    let mut closure = Closure::default();
    let items = (0..flow.nodes.len()).map(|_| [closure.item(0), closure.item(0)]).collect_vec();
    for at in flow.computing() {
        let [entered, left] = items[at];
        let gain = if forced[at] == Some(Side::Array) { DECISIVE } else { i128::from(flow.nodes[at].work as u64) + 1 };
        closure.reward(entered, gain);
        closure.reward(left, -gain);
        closure.implies(left, entered);
        if is_barred(at) {
            closure.implies(entered, left);
        }
    }
    for (feeder, reader) in edges(flow) {
        items[feeder].into_iter().zip(items[reader]).for_each(|(earlier, later)| closure.implies(earlier, later));
    }
    let taken = closure.best();
    items.iter().map(|&[entered, left]| taken[entered] && !taken[left]).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Input,
    Output,
}

/// Gives the host the nodes at one end without which the fewest words cross. On a tie, a node stays.
fn trim(flow: &Flow, on_array: &[bool], end: End, is_kept: impl Fn(usize) -> bool) -> Vec<bool> {
    // Item `at` means that node `at` stays.
    let mut closure = Closure::default();
    for (at, &is_there) in on_array.iter().enumerate() {
        closure.item(if is_there && is_kept(at) { DECISIVE } else { is_there.into() });
    }
    let mut readers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    let mut wanted: FxHashSet<&str> = flow.model.graph.outputs.iter().map(|output| output.name()).collect();
    for (at, name) in flow.computing().flat_map(|at| flow.nodes[at].inputs.iter().map(move |name| (at, *name))) {
        match on_array[at] {
            true => readers.entry(name).or_default().push(at),
            false => _ = wanted.insert(name),
        }
    }
    for name in flow.varying() {
        let cost = flow.tensor(name).count() as i128 * (flow.nodes.len() as i128 + 1);
        let (readers, is_wanted) = (readers.remove(name).unwrap_or_default(), wanted.contains(name));
        let producer = flow.producers.get(name).copied().filter(|&at| on_array[at]);
        if producer.is_none() || end == End::Input {
            // It is sent if a reader stays, unless its producer stays too.
            let is_there = closure.item(-cost);
            readers.iter().chain(&producer).for_each(|&at| closure.implies(at, is_there));
        }
        let Some(producer) = producer else { continue };
        if end == End::Input {
            readers.iter().for_each(|&reader| closure.implies(producer, reader));
            closure.reward(producer, if is_wanted { 0 } else { cost });
        } else {
            // It comes back if its producer stays, unless all that want it stay too.
            readers.iter().for_each(|&reader| closure.implies(reader, producer));
            closure.reward(producer, -cost);
            let is_consumed = closure.item(if is_wanted { 0 } else { cost });
            readers.iter().chain([&producer]).for_each(|&at| closure.implies(is_consumed, at));
        }
    }
    closure.best()[..on_array.len()].to_vec()
}
