//! What a kernel, its arrays and its loops are called, for those who read the code.

use gaia_dialects::attrs;
use gaia_dialects::ir::{Attrs, Location};
use gaia_dialects::kernel::RELOADABLE;
use gaia_dialects::sched::forest::{ROWS, TREES};
use itertools::Itertools;

use super::program::Role;
use super::reroll::{Shape, Shapes};
use super::step::Operation;
use crate::plan::{Layer, Piece, Plan};

pub fn of_layer(plan: &Plan, layer: usize) -> Location {
    Location::named(plan.network.layers[layer].name())
}

/// A kernel is named after the nest that is most of its work.
pub fn of_kernel(plan: &Plan, kernel: usize) -> (Attrs, Location) {
    let points = |piece: &&Piece| piece.ranges.iter().map(|range| range.len()).product::<usize>();
    let Some(main) = plan.pieces_in(kernel).max_by_key(points) else {
        return (attrs! { name = "relay", kind = "relay" }, Location::default());
    };
    let layers = plan.pieces_in(kernel).map(|piece| &plan.network.layers[piece.layer]);
    let location = layers.fold(Location::default(), |all, layer| all.fused(&layer.op.location));
    let about = |piece: &Piece| {
        let layer = &plan.network.layers[piece.layer];
        attrs! { name = layer.name(), work = work_of(layer, piece) }
    };
    let layers = plan.pieces_in(kernel).map(about).collect_vec();
    let mut attrs = attrs! { name = plan.network.layers[main.layer].name(), layers = layers };
    if plan.network.is_reloadable {
        attrs.set(RELOADABLE, true);
    }
    if let Some(strategy) = &plan.schedules[main.layer].strategy {
        attrs.set("implementation", strategy.as_str());
    }
    (attrs, location)
}

fn work_of(layer: &Layer, piece: &Piece) -> String {
    let mut text = format!("{} results", layer.nest.parallel.iter().join(" x "));
    if !layer.nest.reduction.is_empty() {
        let what = if layer.ensemble.is_some() { "trees" } else { "terms" };
        text += &format!(", each of {} {what}", layer.nest.reduction.iter().join(" x "));
    }
    let cuts = piece.ranges.iter().zip(layer.nest.extents()).enumerate().filter(|(_, (own, all))| own.len() < *all);
    let cuts = cuts.map(|(axis, (own, _))| format!("{} {} to {}", axis_name(layer, axis), own.start, own.end - 1));
    let cuts = cuts.collect_vec().join(", ");
    if cuts.is_empty() { text } else { format!("{text}. Here: {cuts}") }
}

/// What lies along an axis.
fn axis_name(layer: &Layer, axis: usize) -> &'static str {
    const IMAGE: [&str; 7] =
        ["images", "rows", "columns", "channels", "window rows", "window columns", "input channels"];
    let parallel = &layer.nest.parallel;
    let outputs = parallel.iter().rposition(|&extent| extent > 1);
    match axis {
        TREES if layer.ensemble.is_some() => "trees",
        ROWS if layer.recurrent => "steps",
        _ if parallel.len() == 4 && (2..=3).contains(&layer.nest.reduction.len()) => IMAGE[axis],
        _ if axis >= parallel.len() => "terms",
        _ if Some(axis) == outputs => "outputs",
        _ if parallel[axis + 1..].iter().filter(|&&extent| extent > 1).count() > 1 => "planes",
        _ => "rows",
    }
}

/// What an array holds, and of which layer.
pub fn of_array(plan: &Plan, role: Role) -> (String, Location) {
    let layer_of = |piece: usize| plan.work.pieces[piece].layer;
    let (name, layer) = match role {
        Role::Cells(tensor) => match tensor.checked_sub(plan.network.inputs.len()) {
            Some(number) => (["results", "partial sums"][number % 2], Some(number / 2)),
            None => return (format!("input{tensor}"), Location::default()),
        },
        Role::State(layer) => ("state", Some(layer)),
        Role::Spills(piece) => ("running sums", Some(layer_of(piece))),
        Role::Table { piece, operand } => {
            let layer = &plan.network.layers[layer_of(piece)];
            let names = [("weights", operand < layer.inputs().len()), ("bias", operand == layer.inputs().len())];
            let found = names.into_iter().find(|name| name.1 && layer.start().is_some());
            (found.map_or("constants", |name| name.0), Some(layer_of(piece)))
        }
        Role::Matrices { piece: Some(piece), half, .. } => {
            (["even weights", "odd weights"][half], Some(layer_of(piece)))
        }
        Role::Matrices { half, .. } => (["even lane picks", "odd lane picks"][half], None),
        Role::Forest(piece) => ("keys", Some(layer_of(piece))),
        Role::Window { .. } => ("window", None),
    };
    (name.into(), layer.map(|layer| of_layer(plan, layer)).unwrap_or_default())
}

/// What a loop counts, what it does on each trip, and for which layer.
pub fn of_loop(plan: &Plan, shapes: &Shapes, shape: usize) -> (&'static str, String, Location) {
    let walk = shapes.trips.get(&shape).and_then(|trips| {
        let [first, second] = trips.map(|(piece, task)| &plan.work.pieces[piece as usize].tasks[task as usize].ranges);
        let axis = first.iter().zip(second).position(|(a, b)| a.start < b.start)?;
        Some((plan.work.pieces[trips[0].0 as usize].layer, axis, second[axis].start - first[axis].start))
    });
    if let Some((layer, axis, step)) = walk {
        let name = axis_name(&plan.network.layers[layer], axis);
        return (name, format!("{name}, {step} a trip"), of_layer(plan, layer));
    }
    let has = |wanted: fn(&Operation) -> bool| contains(shapes, shape, wanted);
    let (gets, puts) = (has(|it| matches!(it, Operation::Get { .. })), has(|it| matches!(it, Operation::Put { .. })));
    let (name, about) = match (gets, puts, has(|it| matches!(it, Operation::Store { .. }))) {
        (true, true, _) => ("relay", "vectors that are passed on"),
        (true, false, true) => ("arrival", "vectors that arrive and are kept"),
        (true, false, false) => ("skip", "vectors that are for other kernels"),
        (false, true, _) => ("departure", "vectors that are sent"),
        (false, false, _) => ("move", "vectors that move in memory"),
    };
    (name, about.into(), Location::default())
}

fn contains(shapes: &Shapes, shape: usize, wanted: fn(&Operation) -> bool) -> bool {
    match &shapes[shape] {
        Shape::Step(template) => template.operations.iter().any(|(operation, _)| wanted(operation)),
        Shape::Loop { body, .. } => body.iter().any(|&inner| contains(shapes, inner, wanted)),
    }
}
