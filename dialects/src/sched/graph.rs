//! The decisions that concern a whole model. They are one attribute of its function.

use crate::ir::machine::{GROUP_LANES, MAX_LANES};
use crate::ir::{Attrs, Op};
use crate::{Result, attrs, bail, ensure};

/// The most kernels in a graph, replicas included.
pub const MAX_KERNELS: usize = 4096;
pub const MAX_ROUNDS: usize = 64;

const ATTRIBUTE: &str = "sched.graph";

/// What the planner knows of the cores that run the kernels. A target states its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Core {
    /// Of a vector of floats. No cell has more.
    pub lanes: usize,
    /// The streams that a kernel may read, and that it may write.
    pub streams: usize,
}

impl Core {
    /// What a graph is for if it does not say.
    const USUAL: Self = Self { lanes: GROUP_LANES, streams: 2 };

    /// Loads start at a multiple of this many words.
    pub const fn alignment(self) -> usize {
        self.lanes / 2
    }

    /// The words that a vector of some lanes takes in memory: a register or half of one.
    pub fn slot_words(self, lanes: usize) -> usize {
        lanes.next_multiple_of(self.alignment())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GraphSchedule {
    pub core: Core,
    /// Copies of all the kernels, which take turns on events.
    pub replicas: usize,
    /// Copies of the ports and the replicas together. Each sees only the events of its turn.
    pub groups: usize,
    /// The rounds of events that a kernel loops over in one call.
    pub rounds: usize,
    /// Whether the model's ports are windows rather than streams.
    pub windows: bool,
    /// Whether a kernel writes to the next one over a link where a stream would do too.
    pub links: bool,
    /// Whether a model's results wait in the kernels that made them until the wire is ready for them.
    pub hold_results: bool,
    /// Each event is padded to a multiple of this many words on the wire.
    pub beat: usize,
    /// The elements that each port of each input carries. One port carries all of an input that is not listed.
    pub input_slices: Vec<usize>,
    /// Likewise for the outputs.
    pub output_slices: Vec<usize>,
    /// Loops are unrolled while a kernel stays within this many vector operations.
    pub unroll: usize,
    /// For each kernel, its own such number, if any kernel has to do with less.
    pub unrolls: Vec<usize>,
    /// Whether a cell takes the memory of one that is finished with.
    pub recycle: bool,
    /// Whether blocks of work that a constant mask hides are left out.
    pub skip_masked: bool,
    /// Whether the pieces of a split reduction pass on their sums as a binary tree, rather than as one chain.
    pub branch_sums: bool,
    /// Unless 0, each input port is read in this many parts, and the shorter ports go first in each turn.
    pub turns: usize,
    /// The kernels that only gather results, for each output port. With any, other kernels relay as little as they can.
    pub gatherers: usize,
    /// The kernels that only deal out each input port, so that its readers hear less of what is for others.
    pub dealers: usize,
    /// Whether a kernel hands on over its link the cells that the next one needs too, where a stream would bring them.
    pub hand_on: bool,
    /// Whether the nests take their rounds in turn, one each, so that the last rows of an event pass as the others do.
    pub in_step: bool,
}

impl Default for GraphSchedule {
    fn default() -> Self {
        let (input_slices, output_slices) = (Vec::new(), Vec::new());
        Self {
            core: Core::USUAL,
            replicas: 1,
            groups: 1,
            rounds: 1,
            windows: false,
            links: true,
            hold_results: false,
            beat: 1,
            input_slices,
            output_slices,
            unroll: 0,
            unrolls: Vec::new(),
            recycle: false,
            skip_masked: false,
            branch_sums: false,
            turns: 0,
            gatherers: 0,
            dealers: 0,
            hand_on: false,
            in_step: false,
        }
    }
}

impl GraphSchedule {
    pub fn read(function: &Op) -> Result<Self> {
        let (mut graph, attrs) = (Self::default(), function.attrs.optional::<Attrs>(ATTRIBUTE)?.unwrap_or_default());
        for (name, _) in attrs.iter() {
            match name {
                "lanes" => graph.core.lanes = attrs.get(name)?,
                "streams" => graph.core.streams = attrs.get(name)?,
                "replicas" => graph.replicas = attrs.get(name)?,
                "groups" => graph.groups = attrs.get(name)?,
                "rounds" => graph.rounds = attrs.get(name)?,
                "windows" => graph.windows = attrs.get(name)?,
                "links" => graph.links = attrs.get(name)?,
                "hold_results" => graph.hold_results = attrs.get(name)?,
                "beat" => graph.beat = attrs.get(name)?,
                "input_slices" => graph.input_slices = attrs.get(name)?,
                "output_slices" => graph.output_slices = attrs.get(name)?,
                "unroll" => graph.unroll = attrs.get(name)?,
                "unrolls" => graph.unrolls = attrs.get(name)?,
                "recycle" => graph.recycle = attrs.get(name)?,
                "skip_masked" => graph.skip_masked = attrs.get(name)?,
                "branch_sums" => graph.branch_sums = attrs.get(name)?,
                "turns" => graph.turns = attrs.get(name)?,
                "gatherers" => graph.gatherers = attrs.get(name)?,
                "dealers" => graph.dealers = attrs.get(name)?,
                "hand_on" => graph.hand_on = attrs.get(name)?,
                "in_step" => graph.in_step = attrs.get(name)?,
                _ => bail!("'{ATTRIBUTE}' has no entry '{name}'"),
            }
        }
        ensure!([GROUP_LANES, MAX_LANES].contains(&graph.core.lanes), "a core has {GROUP_LANES} or {MAX_LANES} lanes");
        ensure!((1..=MAX_KERNELS).contains(&graph.core.streams), "a core has from 1 to {MAX_KERNELS} streams");
        ensure!((1..=MAX_KERNELS).contains(&graph.replicas), "there are from 1 to {MAX_KERNELS} replicas");
        ensure!((1..=MAX_KERNELS).contains(&graph.groups), "there are from 1 to {MAX_KERNELS} groups");
        ensure!((1..=MAX_ROUNDS).contains(&graph.rounds), "a call has from 1 to {MAX_ROUNDS} rounds");
        ensure!((1..=64).contains(&graph.beat), "a beat is from 1 to 64 words");
        ensure!(graph.input_slices.iter().chain(&graph.output_slices).all(|&size| size > 0), "a slice is never empty");
        ensure!(graph.unroll <= 1 << 16, "at most {} operations can be unrolled", 1 << 16);
        let most = graph.turns.max(graph.gatherers).max(graph.dealers);
        ensure!(most <= MAX_KERNELS, "there are at most {MAX_KERNELS} turns, gatherers and dealers");
        // A window holds all the events of a call, so a result would wait for later ones.
        graph.windows &= graph.events_on_port() == 1;
        Ok(graph)
    }

    pub fn write(&self, function: &mut Op) {
        let mut attrs = attrs! {
            replicas = self.replicas,
            windows = self.windows,
            links = self.links,
            hold_results = self.hold_results,
            beat = self.beat,
            input_slices = self.input_slices.clone(),
            output_slices = self.output_slices.clone(),
            unroll = self.unroll,
        };
        if self.core != Core::USUAL {
            attrs.set("lanes", self.core.lanes);
            attrs.set("streams", self.core.streams);
        }
        if !self.unrolls.is_empty() {
            attrs.set("unrolls", self.unrolls.clone());
        }
        for (name, count) in [("groups", self.groups), ("rounds", self.rounds)].into_iter().filter(|it| it.1 > 1) {
            attrs.set(name, count);
        }
        let flags = [
            ("recycle", self.recycle),
            ("skip_masked", self.skip_masked),
            ("branch_sums", self.branch_sums),
            ("hand_on", self.hand_on),
            ("in_step", self.in_step),
        ];
        for (name, _) in flags.into_iter().filter(|flag| flag.1) {
            attrs.set(name, true);
        }
        for (name, count) in [("turns", self.turns), ("gatherers", self.gatherers), ("dealers", self.dealers)]
            .into_iter()
            .filter(|entry| entry.1 > 0)
        {
            attrs.set(name, count);
        }
        function.attrs.set(ATTRIBUTE, attrs);
    }

    /// Those of one call.
    pub fn events_on_port(&self) -> usize {
        self.replicas * self.rounds
    }

    pub fn unroll_of(&self, kernel: usize) -> usize {
        self.unrolls.get(kernel).map_or(self.unroll, |&own| own.min(self.unroll))
    }

    /// Takes the decisions off a function, once they have been carried out.
    pub fn erase(function: &mut Op) {
        function.attrs.remove(ATTRIBUTE);
    }
}
