//! Runs the kernels' sketches against each other and the ports, through channels of bounded room.

use gaia_dialects::kernel::Channel;
use gaia_passes::plan::{Node, Plan, Wire};
use itertools::Itertools;

use super::sketch::{Sketch, Transfer};
use crate::device::HALF;

/// From a PLIO to a kernel or back, and from kernel to kernel, in cycles.
const PORT_DELAY: f32 = 28.0;
const STREAM_DELAY: f32 = 8.0;
const LINK_DELAY: f32 = 8.0;
/// Kernels with far numbers are far apart. Each number between costs about half a switch.
const DISTANCE_DELAY: f32 = 2.5;
/// The transfers that a link holds, and the words that a stream holds with no FIFO in memory.
const LINK_ROOM: usize = 4;
const STREAM_ROOM: usize = 48;
/// Enough for kernels that wait for each other to fall into step.
const CALLS: usize = 3;

/// One reader's end of a route.
struct Tap {
    route: usize,
    delay: f32,
    /// In transfers.
    room: usize,
    taken: Vec<f32>,
}

/// A kernel or a port.
struct Actor<'a> {
    sketch: &'a Sketch,
    taps: Vec<usize>,
    next: usize,
    call: usize,
    /// What to add to the sketch's times.
    shift: f32,
    call_ends: [f32; CALLS],
}

struct Flow<'a> {
    plan: &'a Plan<'a>,
    taps: Vec<Tap>,
    /// For each route: its taps, when each transfer was sent, and the transfers of one call.
    readers: Vec<std::ops::Range<usize>>,
    sent: Vec<Vec<f32>>,
    per_call: Vec<usize>,
}

/// A port moves each transfer's words at the wire's pace.
fn port_sketch(route: usize, words: impl Iterator<Item = u8>, pace: f32, is_put: bool) -> Sketch {
    let mut sketch = Sketch::default();
    for words in words {
        let start = sketch.busy;
        sketch.busy += f32::from(words) * pace;
        // The words of an input are complete at the end, where a kernel would have just begun to send them.
        let time = if is_put { sketch.busy - f32::from(words) } else { start };
        sketch.transfers.push(Transfer { time, route: route as u32, words, is_put });
    }
    sketch
}

/// The first output and the time of one call, given the words of memory that each kernel has free for FIFOs.
pub fn flow(plan: &Plan, kernels: &[Sketch], free_words: &[usize], pace: f32) -> (f32, f32) {
    let mut words = vec![Vec::new(); plan.routes.len()];
    for transfer in kernels.iter().flat_map(|sketch| &sketch.transfers).filter(|transfer| transfer.is_put) {
        words[transfer.route as usize].push(transfer.words);
    }
    for (input, words) in plan.work.inputs.iter().zip(&mut words) {
        words.extend(
            (0..plan.graph.replicas).flat_map(|_| input.contents.clone()).map(|cell| plan.cell(cell).lanes as u8),
        );
    }
    let (inputs, ports) = (plan.work.inputs.len(), plan.work.inputs.len() + plan.work.outputs.len());
    let ports =
        (0..ports).map(|route| port_sketch(route, words[route].iter().copied(), pace, route < inputs)).collect_vec();
    let sketches = ports[..inputs].iter().chain(kernels).chain(&ports[inputs..]);
    let mut actors = sketches
        .map(|sketch| Actor { sketch, taps: Vec::new(), next: 0, call: 0, shift: 0.0, call_ends: [0.0; CALLS] })
        .collect_vec();

    let per_call = words.iter().map(Vec::len).collect_vec();
    let sent = per_call.iter().map(|count| Vec::with_capacity(count * CALLS)).collect();
    let mut flow = Flow { plan, taps: Vec::new(), readers: Vec::new(), sent, per_call };
    for (index, route) in plan.routes.iter().enumerate() {
        let (total, first) = (words[index].iter().map(|&words| usize::from(words)).sum::<usize>(), flow.taps.len());
        let (source, delay) = match route.writer {
            Node::Input(_) => (route.readers[route.readers.len() / 2 / plan.graph.replicas], PORT_DELAY),
            Node::Kernel(writer) => (writer, if route.output.is_some() { 0.0 } else { STREAM_DELAY }),
        };
        let readers = route.readers.iter().map(|&kernel| (inputs + kernel, kernel));
        for (actor, kernel) in readers.chain(route.output.map(|output| (inputs + kernels.len() + output, source))) {
            let fifo = if total.is_multiple_of(HALF) { free_words[kernel] * 2 / 3 } else { 0 };
            let (room, delay) = match route.channel {
                Channel::Link => (LINK_ROOM, LINK_DELAY),
                Channel::Window => (2 * words[index].len(), delay),
                Channel::Stream => ((STREAM_ROOM + fifo) * words[index].len() / total.max(1), delay),
            };
            let delay = delay + kernel.abs_diff(source).saturating_sub(1) as f32 * DISTANCE_DELAY;
            actors[actor].taps.push(flow.taps.len());
            flow.taps.push(Tap {
                route: index,
                delay,
                room: room.max(1),
                taken: Vec::with_capacity(words[index].len() * CALLS),
            });
        }
        flow.readers.push(first..flow.taps.len());
    }
    while actors.iter_mut().map(|actor| flow.run(actor)).reduce(|a, b| a | b) == Some(true) {}

    let first_event = |(route, output): (usize, &Wire<_>)| {
        let mut counts = words[route].iter().scan(0, |count, &words| {
            *count += usize::from(words);
            Some(*count)
        });
        let last = counts.position(|count| count >= output.port.wire).unwrap_or(0);
        let taken = flow.taps[flow.readers[route].start].taken.get(last).copied().unwrap_or(f32::MAX);
        taken + f32::from(words[route][last]) * pace + PORT_DELAY
    };
    let periods =
        actors.iter().map(|actor| actor.sketch.busy.max(actor.call_ends[CALLS - 1] - actor.call_ends[CALLS - 2]));
    ((inputs..).zip(&plan.work.outputs).map(first_event).fold(0.0, f32::max), periods.fold(0.0, f32::max))
}

impl Flow<'_> {
    /// Runs an actor until it must wait for another. Gives whether it got anywhere.
    fn run(&mut self, actor: &mut Actor) -> bool {
        let before = (actor.call, actor.next);
        while actor.call < CALLS {
            let Some(transfer) = actor.sketch.transfers.get(actor.next) else {
                actor.shift += actor.sketch.busy;
                actor.call_ends[actor.call] = actor.shift;
                (actor.call, actor.next) = (actor.call + 1, 0);
                continue;
            };
            let (route, due) = (transfer.route as usize, transfer.time + actor.shift);
            let own = actor.taps.iter().find(|&&tap| self.taps[tap].route == route).filter(|_| !transfer.is_put);
            let time = match own {
                Some(&tap) => self.get(tap, due),
                None => self.put(route, due),
            };
            let Some(time) = time else { break };
            (actor.shift, actor.next) = (actor.shift + (time - due), actor.next + 1);
        }
        before != (actor.call, actor.next)
    }

    fn get(&mut self, tap: usize, due: f32) -> Option<f32> {
        let tap = &mut self.taps[tap];
        let awaited = match self.plan.routes[tap.route].channel {
            Channel::Window => (tap.taken.len() + 1).next_multiple_of(self.per_call[tap.route]) - 1,
            _ => tap.taken.len(),
        };
        let time = due.max(self.sent[tap.route].get(awaited)? + tap.delay);
        tap.taken.push(time);
        Some(time)
    }

    fn put(&mut self, route: usize, mut time: f32) -> Option<f32> {
        for tap in &self.taps[self.readers[route].clone()] {
            if let Some(awaited) = self.sent[route].len().checked_sub(tap.room) {
                time = time.max(*tap.taken.get(awaited)?);
            }
        }
        self.sent[route].push(time);
        Some(time)
    }
}
