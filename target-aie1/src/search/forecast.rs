//! Puts the layers' candidates together, one after another: when each gives its first and last result, and how full its
//! kernels get. Only the first and the last piece of each layer are followed. A forecast ranks designs before any is
//! priced.

mod lessons;

use std::sync::Arc;

use gaia_dialects::sched::GraphSchedule;
use gaia_passes::plan::FEW_CELLS;
use itertools::{Itertools, izip};

pub use self::lessons::{Lesson, Lessons};
use super::catalogue::{Candidate, Catalogue, Cut, between};
use super::design::Design;
use super::goal::Figures;
use super::needs::{Need, Wait};
use super::price::RESERVED_BYTES;
use super::problem::{Problem, wire_words};
use crate::device::{LANES, STREAM_PORTS, WORD_BYTES};
use crate::layer_config::Fusion;
use crate::strategy::Rounds;
use crate::timing::machine::{CALL, CASCADE_LATENCY, LEAST_SWITCHES, PLIO_LATENCY, SWITCH_LATENCY, WRAPPER_BYTES};

const STREAM_HOP: f64 = (LEAST_SWITCHES + 1) as f64 * SWITCH_LATENCY;
const PORT_HOP: f64 = PLIO_LATENCY + LEAST_SWITCHES as f64 * SWITCH_LATENCY;
/// Over a link, into a register and out again, with or without an addition.
const RELAY_HOP: f64 = CASCADE_LATENCY + 3.0;
/// The cycles of a word on a link: a vector is read and then stored.
const LINK_PACE: f64 = 2.0 / LANES as f64;
/// How many times slower a layer is if each lane of an operand comes from another cell.
const LANE_BY_LANE: f64 = 8.0;
/// And if it must pick the operand that it keeps out of more.
const FILTER_COST: f64 = 1.25;
/// The words that a FIFO usually finds room for.
const USUAL_FIFO: f64 = 3072.0;
/// The share of a transfer that arithmetic hides, in straight-line code and in loops.
const HIDDEN: [f64; 2] = [0.8, 0.3];

/// The cycles, the bytes of data and the bytes of code of a kernel, or of a layer's part in it.
pub type Usage = [f64; 3];
pub const IDLE: Usage = [CALL as f64, RESERVED_BYTES as f64, WRAPPER_BYTES as f64];

/// For the first piece and the last, when it gives its first and its last result.
type Flow = [[f64; 2]; 2];

/// A design up to some layer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stage {
    flow: Flow,
    /// For the kernels of the first piece and of the last: when each is free, and what it has.
    free: [f64; 2],
    usages: [Usage; 2],
    /// What this layer has added to them.
    pub own: Usage,
    /// The first layer of those that share all its kernels.
    group: usize,
    pub tiles: usize,
    /// The cycles of the busiest kernel, and of the busiest that reads a port.
    period: f64,
    entry: f64,
    /// The words of an event that such a kernel hears.
    entering: f64,
    reads_port: bool,
    /// The rows that one trip of its last kernels' loop takes.
    phases: f64,
    /// When the last of its layers is done.
    done: f64,
    /// By how much its kernels overflow, as shares of their memories: the finished ones, and all.
    closed_excess: f64,
    pub excess: f64,
    pub risk: f64,
    /// The fuller memory of its last kernel.
    pub fullness: f64,
}

impl Stage {
    /// Lower is better, given the weights of the first output and of the interval.
    pub fn rank(&self, [first_output, interval]: [f64; 2]) -> f64 {
        let busy = self.usages[0][0].max(self.usages[1][0]);
        let time = first_output * (self.done + 0.1 * (self.flow[0][0] + self.flow[1][1]))
            + interval * (self.period + 0.05 * busy);
        time * (1.0 + self.risk)
    }
}

/// A layer's choice, and the design up to it.
#[derive(Clone)]
pub struct LayerChoice {
    pub candidate: Arc<Candidate>,
    pub fusion: Fusion,
    pub stage: Stage,
}

/// How a tensor reaches the pieces of a cut.
#[derive(Clone, Copy, Default)]
pub struct Feed {
    arrivals: [Option<Arrival>; 2],
    /// The kernels or ports that a piece hears, and in how many chains those gather their cells.
    sources: f64,
    chains: f64,
    /// The words that a piece hears, and that the last of a chain sends.
    words: f64,
    sent: f64,
    /// The words of the whole tensor.
    all: f64,
    /// The words in a kernel's memory.
    kept: f64,
    scatter: f64,
    /// How many times its readers' loops are written out, because it does not come evenly.
    uneven: f64,
    phases: f64,
    /// The share that comes side by side with the rest, and is read after it.
    later: f64,
    /// The cycles of its busiest source.
    busy: f64,
    is_port: bool,
    is_transposed: bool,
    /// Whether it comes from the last kernels so far, and whether each piece reads only the one of its own number.
    in_group: bool,
    is_aligned: bool,
}

#[derive(Clone, Copy, Default)]
struct Arrival {
    from: f64,
    to: f64,
    /// When the first of the pieces that it spans is done, and the share that the others hold. Those are read in turn.
    pivot: f64,
    later: f64,
    /// The shares of what is heard that come before its need, and within it.
    before: f64,
    within: f64,
    start: f64,
}

#[derive(Clone, Copy)]
pub struct Forecaster<'a> {
    pub problem: &'a Problem<'a>,
    pub catalogue: &'a Catalogue,
    pub lessons: &'a Lessons,
    pub graph: &'a GraphSchedule,
}

/// The cycles that the pieces of a sum take to join, in a chain and as a tree. A tree's long branches are streams.
pub fn joining(own: &Candidate) -> [f64; 2] {
    let pieces = own.cut.chain as f64;
    [(pieces - 1.0) * RELAY_HOP, pieces.log2().ceil() * (1.25 * RELAY_HOP + own.words)]
}

fn overlapped(range: &std::ops::Range<usize>, size: usize) -> usize {
    (range.end - 1) / size - range.start / size + 1
}

impl Forecaster<'_> {
    /// How `tensor` reaches pieces that need these boxes of it. `source` made it, unless it is an input.
    fn feed(&self, tensor: usize, source: Option<&LayerChoice>, needs: [Option<&Need>; 3]) -> Feed {
        let shape = self.problem.network.tensor(tensor).1;
        let count = shape.iter().product::<usize>();
        let mut feed = Feed { scatter: 1.0, is_port: source.is_none(), ..Feed::default() };
        // The pieces that follow each other in row-major order, the elements of each, and the words of one element.
        let (flow, run, piece, density) = match source {
            Some(LayerChoice { candidate, stage, .. }) => {
                let (own, elements) = (&candidate.cut.results, candidate.cut.results.iter().product::<usize>());
                let slowest = shape.iter().position(|&size| size > 1);
                let run = slowest.map_or(count, |axis| count / shape[axis] * own[axis]);
                let latest = [0, 1].map(|end| stage.flow[0][end].max(stage.flow[1][end]));
                let flow = if run < count { stage.flow } else { [[stage.flow[0][0], latest[1]]; 2] };
                (feed.scatter, feed.phases, feed.busy) = (candidate.scatter, candidate.phases, stage.usages[0][0]);
                feed.is_transposed = candidate.is_transposed;
                feed.is_aligned = candidate.cut.chain == 1
                    && needs
                        .iter()
                        .zip(&candidate.cut.boxes)
                        .all(|(need, own)| need.is_none_or(|need| need.lies_in(own)));
                (flow, run, elements, candidate.words / elements as f64)
            }
            None => {
                let slice = self.graph.input_slices[tensor].min(count);
                let words = wire_words(slice, self.problem.network.formats[tensor]) as f64;
                let end = PORT_HOP + words * self.problem.platform.cycles_per_word();
                ([[PORT_HOP, end]; 2], slice, slice, words / slice as f64)
            }
        };
        let runs = count.div_ceil(run);
        let at = |position: usize, past: usize| {
            let (number, last) = (position / run, (runs - 1).max(1) as f64);
            let ends = [0, 1].map(|end| between([flow[0][end], flow[1][end]], number as f64 / last));
            between(ends, (position % run + past) as f64 / run.min(count - number * run) as f64)
        };
        let mut arrivals = [None; 3];
        for (arrival, need) in arrivals.iter_mut().zip(needs).filter_map(|(arrival, need)| Some((arrival, need?))) {
            let (span, spanned) = (&need.span, overlapped(&need.span, run));
            let (sources, apart) = source.map_or((spanned, spanned), |source| {
                let axes = izip!(&need.ranges, &source.candidate.cut.results, shape);
                axes.fold((1, 1), |(sources, apart), (range, &size, &extent)| {
                    let count = overlapped(range, size);
                    (sources * count, if range.len() < extent { apart * count } else { apart })
                })
            });
            // Sources with the same readers form a chain. One chain more than a kernel has streams comes over its link.
            let chains = if sources <= STREAM_PORTS {
                sources
            } else if apart <= STREAM_PORTS + 1 {
                apart
            } else {
                1
            };
            let (first, heard) = (span.start / run * run, (spanned * run).min(count) as f64);
            let pivot = at((first + run).min(span.end) - 1, 1);
            *arrival = Some(Arrival {
                from: at(span.start, 0),
                to: at(span.end - 1, 1).max(pivot),
                pivot,
                later: 1.0 - 1.0 / spanned as f64,
                before: (span.start - first) as f64 / heard,
                within: span.len() as f64 / heard,
                start: at(first, 0),
            });
            let waste = source.map_or(1.0, |source| source.candidate.waste(need));
            feed.uneven = feed.uneven.max(feed.scatter * (spanned as f64).sqrt() * if waste > 1.0 { 1.5 } else { 1.0 });
            feed.later = feed.later.max(1.0 - 1.0 / spanned as f64);
            feed.sources = feed.sources.max(sources as f64);
            let (kept, all) = (need.elements() as f64 * density * waste, (sources * piece).min(count) as f64 * density);
            // A kernel deals its cells out on its streams.
            let dealt = match source {
                Some(_) => all / chains as f64 * chains.min(STREAM_PORTS) as f64 / STREAM_PORTS as f64,
                None => all / self.streams_of_port(),
            };
            (feed.words, feed.kept) = (feed.words.max(dealt.max(kept).min(all)), feed.kept.max(kept));
            (feed.chains, feed.sent) = (feed.chains.max(chains as f64), feed.sent.max(all / chains as f64));
        }
        (feed.all, feed.arrivals) = (count as f64 * density, [arrivals[0], arrivals[1]]);
        feed
    }

    fn streams_of_port(&self) -> f64 {
        (STREAM_PORTS * self.graph.dealers).max(1) as f64
    }

    /// For each edge of a layer, how it reaches a cut. `step` gives that of an earlier layer.
    pub fn feeds<'s>(&self, layer: usize, cut: &Cut, step: impl Fn(usize) -> &'s LayerChoice, feeds: &mut Vec<Feed>) {
        feeds.clear();
        for (number, edge) in self.catalogue.layers[layer].edges.iter().enumerate() {
            let needs = cut.needs.each_ref().map(|needs| needs[number].as_ref());
            feeds.push(match edge.tensor.checked_sub(self.problem.network.inputs.len()) {
                // A state comes back from a later layer, a step at a time.
                Some(source) if source >= layer => {
                    let words = needs[0].map_or(0, Need::elements) as f64;
                    Feed { kept: words, words, scatter: 1.0, is_aligned: true, in_group: true, ..Feed::default() }
                }
                Some(source) if step(source).candidate.cut.is_recomputed => {
                    let LayerChoice { candidate, stage, .. } = step(source);
                    let arrivals = stage
                        .flow
                        .map(|[from, to]| Some(Arrival { from, to, pivot: to, within: 1.0, ..Arrival::default() }));
                    let Candidate { words, scatter, phases, is_transposed, .. } = **candidate;
                    let local = Feed { arrivals, is_aligned: true, in_group: true, ..Feed::default() };
                    Feed { words, kept: words, scatter, uneven: scatter, phases, is_transposed, ..local }
                }
                Some(source) => Feed {
                    in_group: source >= step(layer - 1).stage.group,
                    ..self.feed(edge.tensor, Some(step(source)), needs)
                },
                None => self.feed(edge.tensor, None, needs),
            });
        }
    }

    /// Whether each piece of a cut with these feeds can share a kernel with the piece of its number before it.
    pub fn is_local(feeds: &[Feed]) -> bool {
        feeds.iter().all(|feed| feed.is_aligned || !feed.in_group)
    }

    /// The design with one more layer.
    pub fn extend(
        &self,
        layer: usize,
        before: Option<&LayerChoice>,
        feeds: &[Feed],
        (own, Lesson { factors, risk }): (&Candidate, Lesson),
        fusion: Fusion,
    ) -> Stage {
        let (cut, limits) = (&*own.cut, self.problem.limits());
        let mut stage = before.map_or(Stage::default(), |before| before.stage);
        let pieces_before = before.map_or(0, |before| before.candidate.cut.pieces);
        let stays = (fusion == Fusion::Piecewise && pieces_before > 0)
            || (fusion == Fusion::Last && cut.pieces == 1 && pieces_before == 1);
        let joins = fusion == Fusion::Last && pieces_before > 0;
        if !stays {
            // The first piece so far has the last kernel, which the last piece of this layer may share.
            let (free, usage) = if joins { (stage.free[0], stage.usages[0]) } else { (0.0, IDLE) };
            let alone = cut.pieces == 1;
            stage.free = [if alone { free } else { 0.0 }, free];
            stage.usages = [if alone { usage } else { IDLE }, usage];
            (stage.group, stage.closed_excess) = (layer, stage.excess);
            (stage.tiles, stage.reads_port) =
                (stage.tiles + cut.pieces - usize::from(joins), stage.reads_port && joins);
        }
        let slowdown = |(feed, wait): (&Feed, &Wait)| {
            if feed.is_transposed && wait.is_contiguous { LANE_BY_LANE } else { feed.scatter }
        };
        let scatter = feeds.iter().zip(&own.waits).map(slowdown).fold(1.0, f64::max);
        // A product keeps one operand while the other flows past, and its loops break up if it must sift that one.
        let is_sifted = feeds.len() > 1
            && own.blocking.rounds.is_none()
            && own.blocking.steps > 1
            && feeds.iter().any(|feed| !feed.is_port && feed.words > 1.5 * feed.kept);
        let mut work = own.busy * scatter * factors[0] * if is_sifted { FILTER_COST } else { 1.0 };
        let steps = self.problem.shapes[layer].steps as f64;
        if self.problem.network.layers[layer].recurrent && !(stays && cut.pieces == 1) {
            work += steps * (2.0 * STREAM_HOP + (cut.pieces - 1) as f64 * RELAY_HOP);
        }
        // Reads overlap arithmetic if both stand in one straight stretch of code.
        let stretch =
            own.waits.iter().map(|wait| 2.0 * wait.held).filter(|_| own.blocking.rounds.is_none()).fold(1.0, f64::min);
        let hidden = HIDDEN[usize::from(work * stretch > self.graph.unroll as f64)];
        let shown = if self.graph.in_step && own.blocking.rounds.is_some() { 1.0 } else { 1.0 - hidden };
        let (mut begin, mut flow, mut inside) = ([0.0f64; 2], [[0.0f64; 2]; 2], [0.0; 2]);
        let (mut heard, mut data, mut opened) = (0.0, own.data, [f64::INFINITY; 2]);
        for (feed, &wait) in feeds.iter().zip(&own.waits) {
            // Links have no FIFOs, so where they carry the tensors, a group starts when the one before is done.
            let is_awaited = self.graph.hand_on && !feed.is_port && !(stays && feed.in_group);
            let wait = if is_awaited { Wait { start: 1.0, lead: 1.0, tail: 1.0, held: 1.0, ..wait } } else { wait };
            let is_near = feed.in_group && cut.pieces == 1 && (self.graph.links || joins);
            let is_shared = feed.kept > (FEW_CELLS * LANES) as f64 && feed.kept * cut.pieces as f64 >= 2.0 * feed.all;
            let is_handed_on = self.graph.hand_on && is_shared && !feed.is_port;
            let (delay, cycles) = match feed.sources {
                _ if stays && feed.in_group => (0.0, 0.0),
                sources if is_near && joins => (0.0, feed.words * (1.0 - 1.0 / sources.max(1.0)) * LINK_PACE),
                _ if is_near => (CASCADE_LATENCY, feed.words * LINK_PACE),
                _ if is_handed_on => (cut.pieces as f64 * RELAY_HOP, feed.kept * LINK_PACE),
                _ if feed.is_port => (if self.graph.dealers > 0 { STREAM_HOP + RELAY_HOP } else { 0.0 }, feed.words),
                _ => (STREAM_HOP, feed.words),
            };
            let is_gathered = cycles > 0.0 && (is_near || feed.sources > STREAM_PORTS as f64);
            let chain = if is_near { feed.sources } else { feed.sources / feed.chains.max(1.0) };
            let gathering = if is_gathered { (chain - 1.0).max(0.0) * RELAY_HOP } else { 0.0 };
            for (side, arrival) in
                feed.arrivals.iter().enumerate().filter_map(|(side, arrival)| Some((side, (*arrival)?)))
            {
                let within = cycles * arrival.within.max(feed.kept / feed.words).min(1.0);
                // What no FIFO can hold is read at the piece's own pace, and the pieces that hear the same source wait.
                let paced = work * (1.0 - wait.tail) * (1.0 - USUAL_FIFO / within).max(0.0) / arrival.within;
                let from = arrival.from.max(arrival.start + cycles.max(paced) * arrival.before) + delay;
                stage.period = stage.period.max(paced);
                let to = (arrival.to + delay + gathering + cycles.min(LANES as f64)).max(from + within);
                let in_turn = arrival.pivot + delay + (work * (1.0 - wait.tail)).max(within) * arrival.later;
                begin[side] = begin[side].max(between([from, to], wait.start));
                flow[side][0] = flow[side][0].max(between([from, to], wait.lead) + own.early.min(wait.tail) * work);
                flow[side][1] = flow[side][1].max(to.max(in_turn) + wait.tail * work);
                inside[side] += within;
                opened[side] = if within > USUAL_FIFO { opened[side].min(from) } else { opened[side] };
            }
            let sent = feed.sent * cycles / feed.words.max(1.0);
            // A source's own results leave beside its arithmetic, and those that it relays do not.
            let relayed = sent * (1.0 - feed.chains / feed.sources.max(1.0)).max(1.0 - hidden);
            stage.period = stage.period.max(match self.graph.in_step {
                true => sent.max(feed.busy + relayed),
                false => feed.busy.max(sent) + feed.busy.min(sent) * shown,
            });
            stage.usages[1][0] += if joins && feed.in_group && cut.pieces > 1 { sent * shown } else { 0.0 };
            let is_reused = own.blocking.rounds == Some(Rounds::Sliding) || self.graph.recycle;
            // An operand that comes ahead of another waits for it.
            let held = if is_reused { (wait.held * feeds.len() as f64 + feed.later).min(1.0) } else { 1.0 };
            (heard, data) = (heard + cycles, data + feed.kept * held * WORD_BYTES as f64);
            stage.reads_port |= feed.is_port;
            stage.entering = if feed.is_port { stage.entering.max(feed.words) } else { stage.entering };
        }
        let with_transfers = |cycles: f64| work.max(cycles) + work.min(cycles) * shown;
        stage.phases =
            feeds.iter().map(|feed| feed.phases).fold(if stays || joins { stage.phases } else { 1.0 }, f64::max);
        let uneven = feeds.iter().map(|feed| feed.uneven).fold(1.0, f64::max) * (stage.phases / own.phases).max(1.0);
        let joined = self.lessons.joined.get(&layer).filter(|_| stays || joins).map_or(0.0, |&bytes| bytes);
        let sums = if cut.chain > 1 { 2.0 * own.words * LINK_PACE } else { 0.0 };
        stage.own = [
            with_transfers(heard * factors[0]) + sums,
            data * factors[1],
            (own.code * uneven.max(scatter)).min(own.flat_code * scatter + heard) * factors[2] + joined,
        ];
        for side in 0..2 {
            stage.free[side] =
                stage.free[side].max(begin[side]) + with_transfers(inside[side] * factors[0].max(1.0)) + sums;
            let first = flow[side][0].max(begin[side] + own.early * work);
            flow[side] = [first + own.latency, flow[side][1].max(stage.free[side]).max(first) + own.latency];
            // What no FIFO holds cannot come for the next event until this one is done.
            let waiting = (flow[side][1] - opened[side] - work).max(0.0) * (1.0 - USUAL_FIFO / inside[side]).max(0.0);
            stage.period = stage.period.max(work + waiting);
            stage.usages[side] = [0, 1, 2].map(|at| stage.usages[side][at] + stage.own[at]);
        }
        if cut.chain > 1 {
            let hops = joining(own).into_iter().fold(f64::INFINITY, f64::min);
            // The sums start from the first piece, unless the pieces have the kernels of others.
            let late = if stays { hops } else { RELAY_HOP };
            let last = [0, 1].map(|end| (flow[0][end] + hops).max(flow[1][end] + late));
            flow = [if cut.chain == cut.pieces { last } else { flow[0].map(|time| time + hops) }, last];
        }
        let shares = stage.usages.map(|usage| [0, 1].map(|at| usage[at + 1] / limits[at] as f64));
        let over = |side: usize| shares[side].iter().map(|share| (share - 1.0).max(0.0)).sum::<f64>();
        let busy = stage.usages[0][0].max(stage.usages[1][0]);
        Stage {
            flow,
            risk: stage.risk + risk,
            period: stage.period.max(busy),
            entry: if stage.reads_port { stage.entry.max(busy) } else { stage.entry },
            done: stage.done.max(flow[0][1]).max(flow[1][1]),
            excess: stage.closed_excess + over(0) * (cut.pieces - 1) as f64 + over(1),
            fullness: shares[0][0].max(shares[0][1]),
            ..stage
        }
    }

    /// The figures of a design with all its layers, for each count of replicas.
    pub fn conclude(&self, steps: &[&LayerChoice]) -> impl Fn(usize) -> Figures + use<> {
        let (problem, inputs) = (self.problem, self.problem.network.inputs.len());
        let stage = steps.last().map_or(Stage::default(), |step| step.stage);
        let (mut first_output, mut period, mut out) = (0.0f64, stage.period, 0.0f64);
        for (number, tensors) in problem.results.iter().enumerate() {
            let (count, slice) = (problem.port_sizes[inputs + number], self.graph.output_slices[number]);
            let (ports, words) =
                (count.div_ceil(slice), wire_words(count.min(slice), problem.network.formats[inputs + number]) as f64);
            let wire = words * problem.platform.cycles_per_word();
            for &tensor in tensors {
                let (source, need) = (
                    tensor.checked_sub(inputs).map(|layer| steps[layer]),
                    Need::whole(problem.network.tensor(tensor).1),
                );
                let feed = self.feed(tensor, source, [Some(&need), None, None]);
                let (arrival, sources) = (feed.arrivals[0].unwrap_or_default(), (feed.sources / ports as f64).max(1.0));
                let later = (1.0 - ports as f64 * (1.0 - arrival.later)).max(0.0);
                let last = arrival.to
                    + (sources - 1.0) * RELAY_HOP
                    + wire.min(LANES as f64 * problem.platform.cycles_per_word());
                // Without gatherers, the last kernel sends the results of all the others.
                let sent = if self.graph.gatherers > 0 {
                    words / sources
                } else {
                    words + words * LINK_PACE * f64::from(sources > 1.0)
                };
                let busy = feed.busy.max(sent)
                    + feed.busy.min(sent) * (1.0 - HIDDEN[usize::from(feed.busy > self.graph.unroll as f64)]);
                let sending = (arrival.from + wire)
                    .max(arrival.pivot + wire * later)
                    .max(arrival.from * 0.5 + busy - feed.busy + arrival.pivot * 0.5);
                (first_output, period) = (first_output.max(last.max(sending).max(busy) + PORT_HOP), period.max(busy));
            }
            out = out.max(words);
        }
        let wire = problem.wire_cycles(self.graph);
        let entering = self
            .graph
            .input_slices
            .iter()
            .zip(&problem.network.formats)
            .map(|(&size, &format)| wire_words(size, format));
        let (entering, unroll) = (entering.max().unwrap_or(0) as f64, self.graph.unroll as f64);
        let (sharing, streams) = (self.lessons.sharing.exp(), self.streams_of_port());
        let (helpers, groups) = (problem.helpers(self.graph), problem.groups(self.graph));
        // An event waits for the state of the last, which takes about as long as its result between the ports.
        let state_cycle = if problem.network.has_state() { first_output - PORT_HOP } else { 0.0 };
        move |replicas| {
            // A replica drops the events of the others, and the last sends their results.
            let others = (replicas - 1) as f64;
            let beside =
                |busy: f64, words: f64| busy.max(words) + busy.min(words) * (1.0 - HIDDEN[usize::from(busy > unroll)]);
            let round = beside(stage.entry, (replicas as f64 * entering / streams - stage.entering).max(0.0))
                .max(period + others * out)
                * if replicas > 1 { sharing } else { 1.0 };
            Figures {
                first_output,
                interval: wire.max(round / replicas as f64).max(state_cycle),
                tiles: stage.tiles * replicas + helpers,
                groups,
            }
        }
    }

    /// The steps of a design whose layers have these candidates.
    pub fn steps(&self, design: &Design, candidates: &[Arc<Candidate>]) -> Vec<LayerChoice> {
        let (mut steps, mut feeds) = (Vec::<LayerChoice>::with_capacity(candidates.len()), Vec::new());
        for (layer, (candidate, choice)) in candidates.iter().zip(&design.layers).enumerate() {
            self.feeds(layer, &candidate.cut, |earlier| &steps[earlier], &mut feeds);
            let own = (&**candidate, self.lessons.of(layer, candidate));
            let mut stage = self.extend(layer, steps.last(), &feeds, own, choice.fusion);
            if choice.fusion == Fusion::Piecewise && candidate.cut.pieces > 1 && !Self::is_local(&feeds) {
                stage = stage.unsound();
            }
            steps.push(LayerChoice { candidate: Arc::clone(candidate), fusion: choice.fusion, stage });
        }
        steps
    }

    /// The figures of such a design, and by how much its kernels overflow.
    pub fn figures(&self, design: &Design, candidates: &[Arc<Candidate>]) -> (Figures, f64) {
        let steps = self.steps(design, candidates);
        let figures = self.conclude(&steps.iter().collect_vec())(design.graph.replicas);
        (
            Figures { tiles: figures.tiles + design.collectors * design.graph.replicas, ..figures },
            steps.last().map_or(0.0, |step| step.stage.excess),
        )
    }
}

impl Stage {
    /// The same, if the layers since a step are known to fit.
    pub fn fitting(self, since: Option<&LayerChoice>) -> Self {
        let excess = since.map_or(0.0, |step| step.stage.excess);
        Self { closed_excess: excess, excess, ..self }
    }

    /// The same, if a piece may read from a later kernel. That counts as much as a kernel that is twice too full.
    pub fn unsound(self) -> Self {
        Self { closed_excess: self.closed_excess + 1.0, excess: self.excess + 1.0, ..self }
    }
}
