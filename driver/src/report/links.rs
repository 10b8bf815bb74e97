//! The streams and cascades of the tile map. Streams run in the gaps between tiles.

use std::collections::HashMap;

use itertools::Itertools;
use maud::{Markup, html};
use serde_json::Value;

use super::facts::{text, whole};
use super::page::kernel_list;
use super::text::counted;

/// From one tile to the next, and half a tile's side.
pub const PITCH: f64 = 100.0;
pub const HALF: f64 = 31.0;
/// Where a writer's streams run, from the middle of a gap.
const LANES: [f64; 5] = [0.0, -8.0, 4.0, -4.0, 8.0];
/// Where streams leave a tile, and where they arrive in turn, from the middle of its side.
const EXIT: f64 = 16.0;
const ENTRIES: [f64; 4] = [0.0, -12.0, -22.0, 8.0];

pub type Point = (f64, f64);

/// A kernel, or the PLIOs of a column.
#[derive(Clone, Copy)]
pub struct Node {
    pub centre: Point,
    pub half_height: f64,
    pub kernel: Option<usize>,
}

/// For the manifest's connections, between the nodes that they name.
pub fn links(connections: &[Value], nodes: &HashMap<&str, Node>) -> Markup {
    let (mut lanes, mut arrivals) = (HashMap::new(), HashMap::<_, usize>::new());
    let mut link = |connection: &Value| {
        let [source, target, kind] = ["source", "target", "interface"].map(|key| text(&connection[key]));
        let (from, to) = (nodes.get(&*source)?, nodes.get(&*target)?);
        let mut about = format!("{kind} from {source} to {target}");
        let points = if kind == "cascade" {
            arrow(from.centre, to.centre)
        } else {
            let [hops, depth] = ["hops", "fifo_depth"].map(|key| whole(&connection[key]));
            about += &format!(": {}, FIFO of {}", counted(hops, "hop"), counted(depth, "word"));
            let (writers, arrived) = (lanes.len(), arrivals.entry(target).or_default());
            let lane = *lanes.entry(source).or_insert(LANES[writers % LANES.len()]);
            *arrived += 1;
            route(from, to, lane, ENTRIES[(*arrived - 1) % ENTRIES.len()])
        };
        let path = format!("M{}", points.iter().map(|(x, y)| format!("{x:.0} {y:.0}")).join("L"));
        let kernels = kernel_list([from.kernel, to.kernel].into_iter().flatten());
        Some(html! { path class={ "link " (kind) } data-k=[kernels] d=(path) { title { (about) } } })
    };
    html! { @for connection in connections { (link(connection).unwrap_or_default()) } }
}

/// The outline of a thick arrow between two tiles.
fn arrow(from: Point, to: Point) -> Vec<Point> {
    let (dx, dy) = (to.0 - from.0, to.1 - from.1);
    let length = dx.hypot(dy).max(1.0);
    let (along, tip) = ((dx / length, dy / length), length - HALF - 1.0);
    let side = [(HALF, 4.0), (tip - 12.0, 4.0), (tip - 12.0, 9.0)];
    let outline =
        side.into_iter().chain([(tip, 0.0)]).chain(side.into_iter().rev().map(|(ahead, left)| (ahead, -left)));
    outline
        .map(|(ahead, left)| (from.0 + along.0 * ahead + along.1 * left, from.1 + along.1 * ahead - along.0 * left))
        .collect()
}

/// Out into the gap above or below the writer, along the gaps, and into the reader from above or below.
fn route(from: &Node, to: &Node, lane: f64, entry: f64) -> Vec<Point> {
    let ((from_x, from_y), (to_x, to_y)) = (from.centre, to.centre);
    let (leaves, enters) = (if to_y > from_y { 1.0 } else { -1.0 }, if to_y < from_y { 1.0 } else { -1.0 });
    let (first_gap, last_gap) = (from_y + leaves * PITCH / 2.0 + lane, to_y + enters * PITCH / 2.0 + lane);
    let (start, end) = (from_x + EXIT, to_x + entry);
    let mut points = vec![(start, from_y + leaves * from.half_height), (start, first_gap)];
    if (first_gap - last_gap).abs() > 1.0 {
        let beside = to_x + lane + if from_x < to_x { -PITCH / 2.0 } else { PITCH / 2.0 };
        points.extend([(beside, first_gap), (beside, last_gap)]);
    }
    points.extend([(end, last_gap), (end, to_y + enters * (to.half_height + 1.0))]);
    points
}
