//! Routes each net as a tree of shortest paths through the switches that still have room.

use std::collections::VecDeque;

use gaia_dialects::{Result, error};

use super::sites::{Sites, Switch};
use crate::aie1::{Channel, Graph, Reader};
use crate::device::{NORTH_STREAMS, SIDEWAYS_STREAMS, SOUTH_STREAMS};

/// The step in columns and levels, and the streams that can take it.
const DIRECTIONS: [(isize, isize, usize); 4] =
    [(0, 1, NORTH_STREAMS), (0, -1, SOUTH_STREAMS), (1, 0, SIDEWAYS_STREAMS), (-1, 0, SIDEWAYS_STREAMS)];

/// How a search reached a switch.
#[derive(Clone, Copy)]
struct Arrival {
    hops: usize,
    /// The switch before, and the direction taken from it. Cleared once that link belongs to the tree.
    link: Option<(usize, usize)>,
}

struct Switches {
    columns: usize,
    /// The columns that streams may pass through.
    open: std::ops::Range<usize>,
    levels: usize,
    free: Vec<[usize; 4]>,
}

impl Switches {
    fn index(&self, switch: Switch) -> usize {
        switch.level * self.columns + switch.column
    }

    fn neighbour(&self, index: usize, direction: usize) -> Option<usize> {
        let (across, up, _) = DIRECTIONS[direction];
        let column = (index % self.columns).checked_add_signed(across).filter(|column| self.open.contains(column))?;
        let level = (index / self.columns).checked_add_signed(up).filter(|&level| level < self.levels)?;
        Some(self.index(Switch { column, level }))
    }

    /// Breadth first, until every goal is reached or nothing more can be.
    fn search(&self, start: usize, goals: &[usize]) -> Vec<Option<Arrival>> {
        let mut arrivals = vec![None; self.free.len()];
        arrivals[start] = Some(Arrival { hops: 1, link: None });
        let mut queue = VecDeque::from([(start, 1)]);
        for &goal in goals {
            while arrivals[goal].is_none()
                && let Some((from, hops)) = queue.pop_front()
            {
                for direction in (0..DIRECTIONS.len()).filter(|&direction| self.free[from][direction] > 0) {
                    if let Some(to) = self.neighbour(from, direction).filter(|&to| arrivals[to].is_none()) {
                        arrivals[to] = Some(Arrival { hops: hops + 1, link: Some((from, direction)) });
                        queue.push_back((to, hops + 1));
                    }
                }
            }
        }
        arrivals
    }
}

/// The hops to each reader of a stream or window.
pub fn route(graph: &Graph, sites: &Sites) -> Result<Vec<(Reader, usize)>> {
    let (columns, levels) = (graph.platform.device.columns, graph.platform.device.rows + 1);
    let mut switches = Switches {
        columns,
        open: graph.platform.columns(),
        levels,
        free: vec![DIRECTIONS.map(|way| way.2); columns * levels],
    };
    let mut routed = Vec::new();
    for net in &graph.nets {
        if net.channel == Channel::Cascade {
            routed.extend(net.readers.iter().map(|&reader| (reader, 0)));
            continue;
        }
        let goals: Vec<_> = net.readers.iter().map(|reader| switches.index(sites.switch(reader.end))).collect();
        let mut arrivals = switches.search(switches.index(sites.switch(net.writer)), &goals);
        for (&reader, mut at) in net.readers.iter().zip(goals) {
            let Some(Arrival { hops, .. }) = arrivals[at] else {
                let (from, to) = (graph.label(net.writer), graph.label(reader.end));
                let error = error!("the switches have no room for a stream from {from} to {to}");
                return Err(error.help("lower --max-tiles or --max-plios").at(&graph.op(reader.end).location));
            };
            routed.push((reader, hops));
            while let Some((from, direction)) = arrivals[at].as_mut().and_then(|arrival| arrival.link.take()) {
                switches.free[from][direction] -= 1;
                at = from;
            }
        }
    }
    Ok(routed)
}
