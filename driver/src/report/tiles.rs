//! The tile map: the part of the array that is used, with its streams, cascades and PLIOs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use itertools::Itertools;
use maud::{Markup, html};
use serde_json::Value;

use super::facts::{Facts, list, text, whole};
use super::layers::Mapping;
use super::links::{HALF, Node, PITCH, Point, links};
use super::page::{colour, legend, section};
use super::text::{counted, percent};

const PORT_HALF_HEIGHT: f64 = 14.0;
/// Room for the numbers of rows and columns.
const MARGIN: f64 = 40.0;
/// Beyond so many columns, a tile shows only its number.
const ROOMY_COLUMNS: usize = 16;
/// How far the map may be scaled to fit the page.
const SCALES: [f64; 2] = [0.3, 1.15];

struct Port {
    /// As the manifest's connections call it.
    name: String,
    is_input: bool,
    column: usize,
    about: String,
    is_marked: bool,
}

struct Map<'m> {
    facts: &'m Facts<'m>,
    mapping: &'m Mapping<'m>,
    ports: Vec<Port>,
    columns: RangeInclusive<usize>,
    rows: usize,
}

fn ports(facts: &Facts) -> Vec<Port> {
    let side = |key: &str, stem: &'static str, is_input: bool| {
        let partitions = list(&facts.manifest[key]["partitions"]);
        let label = move |index| format!("{} PLIO {index}", if is_input { "input" } else { "output" });
        partitions.iter().enumerate().map(move |(index, partition)| Port {
            name: if is_input && partitions.len() == 1 { stem.into() } else { format!("{stem}_{index}") },
            is_input,
            is_marked: facts.trace.iter().any(|track| track.label == label(index) && facts.is_marked(track)),
            column: whole(&partition["column"]),
            about: format!(
                "{}: {} an event",
                text(&partition["plio"]),
                counted(whole(&partition["logical_width"]), "value")
            ),
        })
    };
    side("input_data", "model_input", true).chain(side("output_data", "model_output", false)).collect()
}

pub fn tiles(facts: &Facts, mapping: &Mapping) -> Markup {
    let ports = ports(facts);
    let used = facts.kernels.iter().map(|kernel| kernel.column).chain(ports.iter().map(|port| port.column));
    let (left, right) = used.minmax().into_option().unwrap_or_default();
    let rows = facts.kernels.iter().map(|kernel| kernel.row + 1).max().unwrap_or(1);
    let map = Map { facts, mapping, ports, columns: left..=right, rows };
    let connections = list(&facts.manifest["graph"]["connections"]);
    let count = |kind: &str| connections.iter().filter(|connection| connection["interface"] == kind).count();
    let kinds = [("stream", "rule"), ("cascade", "rule thick"), ("window", "rule dashed")];
    let kinds = kinds.into_iter().filter(|(kind, _)| count(kind) > 0).collect_vec();
    let lead = html! {
        b { (counted(facts.kernels.len(), "tile")) } " of the " (facts.device_tiles()) " on " (text(&facts.device["name"]))
        ", joined by " (kinds.iter().map(|(kind, _)| counted(count(kind), kind)).join(" and "))
        ". A tile has the colour of its most costly layer, and a dot for each other. A line shows who talks to whom, \
         not the route through the switches."
    };
    let mut keys = kinds.iter().map(|&(kind, class)| (class, kind)).collect_vec();
    keys.extend(facts.kernels.iter().any(|kernel| kernel.nodes.is_empty()).then_some(("grey", "only moves data")));
    keys.push(("ring", facts.mark()));
    section("tiles", "Tile map", lead, html! { (map.device()) div.wide { (map.draw(connections)) } (legend(&keys)) })
}

impl Map<'_> {
    fn centre(&self, column: usize, row: f64) -> Point {
        (MARGIN + ((column - self.columns.start()) as f64 + 0.5) * PITCH, (self.rows as f64 - row - 0.4) * PITCH)
    }

    fn tile(&self, kernel: usize) -> Node {
        let placed = &self.facts.kernels[kernel];
        Node { centre: self.centre(placed.column, placed.row as f64), half_height: HALF, kernel: Some(kernel) }
    }

    fn port(&self, column: usize) -> Node {
        Node { centre: self.centre(column, -1.0), half_height: PORT_HALF_HEIGHT, kernel: None }
    }

    fn is_marked(&self, kernel: usize) -> bool {
        self.facts.trace.get(kernel).is_some_and(|track| self.facts.is_marked(track))
    }

    fn is_crowded(&self) -> bool {
        self.columns.clone().count() > ROOMY_COLUMNS
    }

    /// The whole array in small, with a frame around the part that the map shows.
    fn device(&self) -> Markup {
        let [columns, rows] = ["columns", "rows"].map(|key| whole(&self.facts.device[key]));
        let corner = |column: usize, row: usize| (column * 4, rows.saturating_sub(row + 1) * 4);
        let all = (0..columns).cartesian_product(0..rows).map(|(column, row)| corner(column, row));
        let (left, top) = corner(*self.columns.start(), self.rows - 1);
        html! {
            svg.device viewBox=(format!("-2 -2 {} {}", columns * 4 + 3, rows * 4 + 3)) role="img" aria-label="The whole array" {
                path d=(all.map(|(x, y)| format!("M{x} {y}h3v3h-3z")).join("")) {}
                @for (index, kernel) in self.facts.kernels.iter().enumerate() {
                    @let (x, y) = corner(kernel.column, kernel.row);
                    rect class=(colour(self.mapping.kernel_colour(index))) x=(x) y=(y) width="3" height="3" {}
                }
                rect.view x=(left as f64 - 1.5) y=(top as f64 - 1.5) width=(self.columns.clone().count() * 4 + 2) height=(self.rows * 4 + 2) {}
            }
        }
    }

    fn draw(&self, connections: &[Value]) -> Markup {
        let kernels = &self.facts.kernels;
        let width = MARGIN + self.columns.clone().count() as f64 * PITCH;
        let height = self.port(*self.columns.start()).centre.1 + MARGIN + 12.0;
        let tiles = kernels.iter().enumerate().map(|(index, kernel)| (kernel.name.as_str(), self.tile(index)));
        let nodes: HashMap<_, _> =
            tiles.chain(self.ports.iter().map(|port| (port.name.as_str(), self.port(port.column)))).collect();
        let used: HashSet<_> = kernels.iter().map(|kernel| (kernel.column, kernel.row)).collect();
        let free = self.columns.clone().cartesian_product(0..self.rows).filter(|tile| !used.contains(tile));
        let mut by_column = BTreeMap::<_, Vec<_>>::new();
        self.ports.iter().for_each(|port| by_column.entry(port.column).or_default().push(port));
        let [least, most] = SCALES.map(|scale| (width * scale).round());
        html! {
            svg.map.crowded[self.is_crowded()] viewBox=(format!("0 0 {width} {height:.0}"))
                style=(format!("min-width:{least}px;max-width:{most}px")) role="img" aria-label="The tile map" {
                marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto" {
                    path d="M0 0L8 4L0 8z" {}
                }
                @for row in 0..self.rows { text x="16" y=(self.centre(*self.columns.start(), row as f64).1.round() + 5.0) { (row) } }
                @for column in self.columns.clone() { text x=(self.centre(column, 0.0).0) y=(height.round() - 8.0) { (column) } }
                @for (column, row) in free {
                    @let (x, y) = self.centre(column, row as f64);
                    rect.free x=(x - HALF) y=(y.round() - HALF) width=(2.0 * HALF) height=(2.0 * HALF) rx="8" {}
                }
                (links(connections, &nodes))
                @for kernel in 0..kernels.len() { (self.draw_tile(kernel)) }
                @for (column, ports) in &by_column { (self.draw_ports(*column, ports)) }
            }
        }
    }

    fn draw_tile(&self, index: usize) -> Markup {
        let (kernel, (x, y), own) =
            (&self.facts.kernels[index], self.tile(index).centre, &self.mapping.layers_of[index]);
        let load = self.facts.trace.get(index).map_or(0.0, |track| track.load);
        let about = format!(
            "{} at column {}, row {}\n{}\n{}\nBusy {} of the time (modelled); {} of its data memory",
            kernel.name,
            kernel.column,
            kernel.row,
            self.mapping.layer_names(index),
            kernel.role,
            percent(load),
            percent(kernel.fullness()),
        );
        let name = own.first().and_then(|&layer| self.mapping.layers[layer].names.first()).unwrap_or(&kernel.role);
        let others = own.iter().skip(1).take(5).collect_vec();
        html! {
            g class={ "tile " (colour(self.mapping.kernel_colour(index))) } data-k=(index) transform=(format!("translate({x} {y:.0})")) {
                title { (about) }
                rect x=(-HALF) y=(-HALF) width=(2.0 * HALF) height=(2.0 * HALF) rx="8" {}
                @if self.is_marked(index) { rect.ring x=(-HALF - 4.0) y=(-HALF - 4.0) width=(2.0 * HALF + 8.0) height=(2.0 * HALF + 8.0) rx="11" {} }
                @if self.is_crowded() {
                    text.index y="7" { (index) }
                } @else {
                    text.index y="-6" { "k" (index) }
                    text.label y="10" { (tail(name)) }
                }
                @for (at, layer) in others.iter().enumerate() {
                    circle class=(colour(self.mapping.colours[**layer])) cx=((2.0 * at as f64 + 1.0 - others.len() as f64) * 5.0) cy="21" r="4" {}
                }
            }
        }
    }

    fn draw_ports(&self, column: usize, ports: &[&Port]) -> Markup {
        let (x, y) = self.port(column).centre;
        let sides = ports.iter().map(|port| if port.is_input { "in" } else { "out" }).dedup_with_count();
        let label =
            sides.map(|(count, side)| if count > 1 { format!("{count} {side}") } else { side.to_owned() }).join(", ");
        html! {
            g.port.marked[ports.iter().any(|port| port.is_marked)] transform=(format!("translate({x} {y:.0})")) {
                title { (ports.iter().map(|port| &port.about).join("\n")) }
                rect x=(-HALF - 6.0) y=(-PORT_HALF_HEIGHT) width=(2.0 * HALF + 12.0) height=(2.0 * PORT_HALF_HEIGHT) rx=(PORT_HALF_HEIGHT) {}
                text.long[label.len() > 5] dy="0.32em" { (label) }
            }
        }
    }
}

/// As much of a name as fits a tile. Exporters put what tells names apart at the end.
fn tail(name: &str) -> String {
    let mut room = 10;
    let fits = |(_, letter): &(usize, char)| {
        room -= if letter.is_ascii() { 1 } else { 2 };
        room >= 0
    };
    match name.char_indices().rev().take_while(fits).last() {
        Some((start @ 1.., _)) => format!("…{}", name[start..].chars().skip(1).join("")),
        _ => name.to_owned(),
    }
}
