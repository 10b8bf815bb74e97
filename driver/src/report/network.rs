//! The network: a row for each layer, with the graph drawn beside the rows.

use itertools::Itertools;
use maud::{Markup, html};

use super::facts::{real, text, whole};
use super::layers::{Layer, Mapping};
use super::page::{bar, colour, kernel_list, section};
use super::text::{counted, grouped, percent};

/// The height of a row of the table, in sixteenths of a rem.
const ROW: usize = 32;
const LANE: f64 = 14.0;
const MOST_WIDTH: f64 = 170.0;

pub fn network(mapping: &Mapping) -> Markup {
    let layers = mapping.layers;
    let work = (0..layers.len()).map(|layer| mapping.multiply_adds(layer)).collect_vec();
    let most = work.iter().copied().max().unwrap_or(0);
    let weights: usize = layers.iter().map(|layer| layer.weights).sum();
    let unless_zero = |count: usize| (count > 0).then(|| grouped(count));
    let lead = html! {
        b { (counted(layers.iter().filter(|layer| !layer.is_port).count(), "layer")) } " after simplification"
        @if weights > 0 { ", with " (counted(weights, "parameter")) }
        @if most > 0 { " and " (counted(work.iter().sum(), "multiply-add")) " an event" }
        ". Point at a layer or a tile to follow it through this page, and click to keep it."
    };
    let row = |index: usize, layer: &Layer| {
        let scheduled = &mapping.scheduled[index];
        let main = scheduled.iter().rev().max_by_key(|entry| whole(&entry["shape_analysis"]["macs"]));
        let split = main.map(|entry| &entry["parallelism"]).filter(|split| whole(&split["tiles"]) > 1);
        let (names, operations) = (layer.names.join(", "), layer.operations.iter().unique().join(" + "));
        let kernels = &mapping.kernels[index];
        // The manifest counts the lanes of a loop, which says nothing of trees.
        let lanes = main.filter(|entry| entry["op_kind"] != "forest");
        let lanes = lanes.map(|entry| percent(real(&entry["shape_analysis"]["lane_utilization"])));
        let strategy = main.map(|entry| text(&entry["implementation"]));
        html! {
            tr.layer data-k=[kernel_list(kernels.iter().copied())] {
                td title=(names) {
                    span.name { (layer.names.first().map_or("", String::as_str)) }
                    @for name in layer.names.iter().skip(1).take(3) { span.quiet { " + " (name) } }
                }
                td title=(operations) { (operations) }
                td { (layer.shape.iter().join("×")) }
                @if weights > 0 { td.number { (unless_zero(layer.weights).unwrap_or_default()) } }
                @if most > 0 {
                    td.number { (unless_zero(work[index]).unwrap_or_default()) }
                    td { @if work[index] > 0 { (bar(&[(&colour(mapping.colours[index]), work[index] as f64 / most as f64)])) } }
                }
                td { (strategy.unwrap_or_default()) }
                td { @if let Some(split) = split { (whole(&split["tiles"])) span.quiet { " by " (text(&split["mode"]).replace("_split", "")) } } }
                td.number { (lanes.unwrap_or_default()) }
                td.number { (unless_zero(kernels.len()).unwrap_or_default()) }
            }
        }
    };
    let body = html! {
        div.scroll { div.network {
            (rails(mapping))
            table {
                thead { tr {
                    th { "Layer" } th { "Operation" } th { "Result" }
                    @if weights > 0 { th.number { "Parameters" } }
                    @if most > 0 { th colspan="2" { "Multiply-adds" } }
                    th { "Strategy" } th { "Split" }
                    th.number title="The share of a vector's lanes that do useful work" { "Lanes" }
                    th.number { "Tiles" }
                } }
                tbody { @for (index, layer) in layers.iter().enumerate() { (row(index, layer)) } }
            }
        } }
    };
    section("network", "Network", lead, body)
}

/// A lane for each layer, which its result keeps until the last layer that reads it.
fn lanes(layers: &[Layer]) -> Vec<usize> {
    let mut last_reader = (0..layers.len()).collect_vec();
    for (index, layer) in layers.iter().enumerate() {
        layer.sources.iter().for_each(|&source| last_reader[source] = index);
    }
    let (mut lanes, mut taken_until) = (Vec::<usize>::new(), Vec::new());
    for (index, layer) in layers.iter().enumerate() {
        let inherited =
            layer.sources.iter().filter(|&&source| last_reader[source] == index).map(|&source| lanes[source]);
        let lane = inherited.min().or_else(|| taken_until.iter().position(|&until| until < index));
        let lane = lane.unwrap_or(taken_until.len());
        taken_until.resize(taken_until.len().max(lane + 1), 0);
        taken_until[lane] = last_reader[index];
        lanes.push(lane);
    }
    lanes
}

fn rails(mapping: &Mapping) -> Markup {
    let (layers, lanes) = (mapping.layers, lanes(mapping.layers));
    let count = lanes.iter().max().map_or(0, |last| last + 1) as f64;
    let pitch = LANE.min(MOST_WIDTH / count.max(1.0));
    let (width, height) = (((count - 1.0) * pitch + 18.0).round(), layers.len() * ROW);
    let place = |layer: usize| ((9.0 + lanes[layer] as f64 * pitch).round(), layer * ROW + ROW / 2);
    let edge = |source: usize, reader: usize| {
        let ((from, top), (to, bottom)) = (place(source), place(reader));
        let (bend, middle) = (bottom - ROW, bottom - ROW / 2);
        if from == to {
            format!("M{from} {top}V{bottom}")
        } else {
            format!("M{from} {top}V{bend}C{from} {middle} {to} {middle} {to} {bottom}")
        }
    };
    let edges = layers
        .iter()
        .enumerate()
        .flat_map(|(reader, layer)| layer.sources.iter().map(move |&source| edge(source, reader)));
    let size = format!("width:{}rem;height:{}rem", width / 16.0, height / 16);
    html! {
        svg.rails viewBox=(format!("0 0 {width} {height}")) style=(size) role="img" aria-label="How the layers are connected" {
            path d=(edges.collect::<String>()) {}
            @for (index, layer) in layers.iter().enumerate() {
                @let (x, y) = place(index);
                @if layer.is_port {
                    rect x=(x - 4.0) y=(y - 4) width="8" height="8" {}
                } @else {
                    circle class=(colour(mapping.colours[index])) cx=(x) cy=(y) r="7" {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::{Layer, lanes};

    #[test]
    fn no_edge_runs_through_another_layer() {
        for seed in 0..100 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let layer = |index: usize| {
                let count = random.random_range(0..=index.min(3));
                Layer { sources: (0..count).map(|_| random.random_range(0..index)).collect(), ..Layer::default() }
            };
            let layers: Vec<_> = (0..30).map(layer).collect();
            let lanes = lanes(&layers);
            for (reader, layer) in layers.iter().enumerate() {
                assert!(
                    layer.sources.iter().all(|&source| !lanes[source + 1..reader].contains(&lanes[source])),
                    "{seed}"
                );
            }
        }
        let chain =
            (0..9usize).map(|at| Layer { sources: at.checked_sub(1).into_iter().collect(), ..Layer::default() });
        assert_eq!(lanes(&chain.collect::<Vec<_>>()), [0; 9]);
    }
}
