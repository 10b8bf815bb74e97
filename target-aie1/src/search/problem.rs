//! Everything that stays fixed during a search.

use gaia_dialects::fixed_point::{Format, per_word};
use gaia_dialects::ir::{Code, Op, Registry};
use gaia_dialects::kernel::Port;
use gaia_dialects::sched::{GraphSchedule, MAX_KERNELS};
use gaia_dialects::{Result, bail, ensure, error};
use gaia_passes::plan::{Data, Network, Plan};
use gaia_passes::{Options, PassDef, port_formats};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::design::Design;
use super::pins::Pins;
use crate::Platform;
use crate::device::{CORE, DMA_FIFO_WORDS, HALF, LANES, STREAM_PORTS, WORD_BYTES};
use crate::layer_config::Fusion;
use crate::strategy::{Kind, Shape, Sizes, Split};

/// Straight-line code of this many operations fits program memory with room to spare.
const UNROLL: usize = 640;
const LONG_UNROLL: usize = 760;
/// At a given rate, a kernel loops over so many rounds of events in a call.
const ROUNDS: usize = 16;

fn samples_per_word(format: Option<Format>) -> usize {
    format.map_or(1, |format| per_word(format.elem))
}

pub fn wire_words(count: usize, format: Option<Format>) -> usize {
    Port::new(0, count, format).wire
}

pub struct Problem<'f> {
    pub function: &'f Op,
    pub registry: &'f Registry,
    pub network: Network<'f>,
    pub platform: Platform,
    /// Each layer's name, made unique.
    pub names: Vec<String>,
    pub shapes: Vec<Shape>,
    /// The share of each layer that no mask hides.
    pub visible: Vec<f64>,
    pub pins: Pins,
    /// The elements of each input, then of each output.
    pub port_sizes: Vec<usize>,
    /// The tensors that each output is made of.
    pub results: Vec<Vec<usize>>,
    /// For one group of ports, and for all together.
    max_ports: usize,
    all_ports: usize,
    /// A multiple of the usual effort of the search.
    pub effort: f64,
    pub is_aggressive: bool,
    beat: usize,
    /// Whether events may be padded beyond that for speed.
    may_pad: bool,
}

impl<'f> Problem<'f> {
    pub fn declare_options(pass: PassDef) -> PassDef {
        Pins::declare_options(pass)
            .option(
                "search-effort",
                "1",
                "How long to search, as a multiple of the usual number of plans: from 0 to 1000.",
            )
            .option("max-plios", "", "A budget of ports, within which tensors may be sliced. Without it, each has one.")
            .option(
                "io-vectorization",
                "auto",
                "padded: events fill whole vectors. logical: no padding. auto or compact: the least that the port needs.",
            )
            .option("vector-lanes", "8", "The lanes that a vector uses, moved to the nearest of 1, 2, 4 and 8 below.")
    }

    pub fn new(function: &'f Op, registry: &'f Registry, platform: Platform, options: &Options) -> Result<Self> {
        let network = Network::new(function, registry)?;
        let lanes = options
            .get::<usize>("vector-lanes")?
            .checked_ilog2()
            .ok_or_else(|| error!("option 'vector-lanes' must be at least 1"))?;
        let shapes = network.layers.iter().map(|layer| Shape::of(layer, LANES.min(1 << lanes))).collect_vec();
        let visible =
            network.layers.iter().enumerate().map(|(at, layer)| network.masks.visible_share(at, layer, LANES));
        let visible = visible.collect();
        let mut seen = FxHashMap::<&str, usize>::default();
        let names = network.layers.iter().map(|layer| {
            match *seen.entry(layer.name()).and_modify(|count| *count += 1).or_insert(1) {
                1 => layer.name().to_string(),
                count => format!("{}#{count}", layer.name()),
            }
        });
        let names = names.collect_vec();
        let mut pins = Pins::from_options(options, &names, &shapes)?;
        let inputs = network.inputs.iter().map(|input| input.1.iter().product());
        let port_sizes: Vec<usize> = inputs.chain(network.outputs.iter().map(|output| output.len())).collect();
        let results = network.outputs.iter().map(|output| network.tensors_of(output.iter().copied())).collect();
        let budget = options.optional("max-plios")?;
        if let Some(budget) = budget.filter(|&budget: &usize| budget < port_sizes.len()) {
            let error =
                error!("the model's inputs and outputs need {} ports, but max-plios is {budget}", port_sizes.len());
            return Err(error.code(Code::ResourceFit));
        }
        let least = platform.beat_words().max(if pins.graph.windows == Some(true) { HALF } else { 1 });
        let beat = match &*options.get::<String>("io-vectorization")? {
            "auto" | "compact" => 1,
            "padded" => LANES,
            "logical" => {
                let whole = port_sizes.iter().zip(&network.formats).all(|(&size, &format)| {
                    wire_words(size, format).next_multiple_of(least) * samples_per_word(format) == size
                });
                ensure!(
                    whole,
                    "events cannot go unpadded: these ports move {least} words at a time, or 4 of packed samples"
                );
                // A window would pad them.
                if !port_sizes.iter().all(|size| size.is_multiple_of(HALF)) {
                    pins.graph.windows = Some(false);
                }
                1
            }
            other => bail!("option 'io-vectorization' is auto, compact, padded or logical, not '{other}'"),
        };
        let effort: f64 = options.get("search-effort")?;
        ensure!((0.0..=1000.0).contains(&effort), "option 'search-effort' is from 0 to 1000");
        let max_ports = budget.unwrap_or(port_sizes.len());
        let groups = pins.graph.groups.unwrap_or(1);
        let mut problem = Self {
            function,
            registry,
            network,
            platform,
            names,
            shapes,
            visible,
            pins,
            port_sizes,
            results,
            max_ports: max_ports / groups,
            all_ports: max_ports,
            effort,
            is_aggressive: options.get("aggressive-latency-search")?,
            beat,
            may_pad: options.get::<String>("io-vectorization")? == "auto",
        };
        problem.pin_copies()?;
        let pinned = problem.ports(&problem.settled(problem.dealt(0, 1)));
        ensure!(
            budget.is_none_or(|budget| pinned * groups <= budget),
            "the pinned slices need {} ports, more than max-plios",
            pinned * groups
        );
        problem.max_ports = problem.max_ports.max(pinned);
        problem.pin_recomputation()?;
        Ok(problem)
    }

    /// Settles what a state, a rate and fixed formats leave no choice about.
    fn pin_copies(&mut self) -> Result<()> {
        let (pins, has_rate) = (&mut self.pins.graph, self.platform.event_period_ns.is_some());
        if self.network.has_state() {
            if pins.replicas.max(pins.groups) > Some(1) {
                let error = error!("replicas cannot share a state").code(Code::ScheduleIllegal);
                return Err(
                    error.help("take \"replicas\" and \"groups\" out of the layer-config file, or leave out --state")
                );
            }
            (pins.replicas, pins.groups) = (Some(1), Some(1));
        }
        if has_rate && pins.windows != Some(true) {
            (pins.rounds, pins.windows) = (pins.rounds.or(Some(ROUNDS)), Some(false));
        }
        // A wire that is to stay put cannot depend on what the search finds, so it takes the ports that it is allowed.
        if port_formats::has_any(self.function) {
            let rotates = has_rate && pins.groups.is_none();
            let graph = self.dealt(if rotates { 0 } else { self.max_ports }, LANES);
            self.pins.graph.input_slices.get_or_insert(graph.input_slices.clone());
            self.pins.graph.output_slices.get_or_insert(graph.output_slices.clone());
            (self.may_pad, self.pins.graph.groups) = (false, Some(self.groups(&self.settled(graph))[1]));
        }
        Ok(())
    }

    /// The least and the most groups of such ports that can take turns.
    pub fn groups(&self, graph: &GraphSchedule) -> [usize; 2] {
        let most = self.platform.event_period_ns.map_or(1, |_| self.all_ports / self.ports(graph));
        self.pins.graph.groups.map_or([1, most.clamp(1, self.platform.tile_count())], |pinned| [pinned; 2])
    }

    pub fn why_no_more_groups(&self, graph: &GraphSchedule) -> String {
        match (self.groups(graph)[1], self.ports(graph)) {
            _ if self.network.has_state() => {
                "each event waits for the last one's state, and replicas cannot share a state".into()
            }
            (groups, ports) => format!("there are ports for {groups} x {ports} PLIOs"),
        }
    }

    /// Settles for which layers it is open whether the pieces of the next one compute what they need of it.
    pub fn pin_recomputation(&mut self) -> Result<()> {
        for (index, layer) in self.network.layers.iter().enumerate() {
            let (pins, by_rows) = (&self.pins.layers, self.goes_by_rows());
            let is_possible = self.network.readers(index).eq([index + 1])
                && self.network.can_recompute(index)
                && self.visible[index] == 1.0
                && !self.network.layers[index + 1].recurrent
                && !self.network.layers[index + 1].feeds_back
                && self.shapes[index + 1].kind != Kind::Forest
                && !pins[index].has_sizes()
                && pins[index + 1].fusion.is_none_or(|fusion| fusion == Fusion::Piecewise);
            if pins[index].recompute == Some(true) && !is_possible {
                let error =
                    error!("'{}' cannot be recomputed", self.names[index].escape_debug()).code(Code::ScheduleIllegal);
                return Err(
                    error.help("only the next layer may read it, fused piecewise, and it can have no tile sizes")
                );
            }
            // The border of a large image is of use only where its windows are.
            let is_border = matches!(layer.inputs(), [x] if matches!(x.data, Data::Padded(..)));
            let usual = (!is_possible || is_border && by_rows).then_some(is_possible);
            self.pins.layers[index].recompute = pins[index].recompute.or(usual);
        }
        Ok(())
    }

    /// The settings of a graph, once they keep to the pins.
    pub fn settled(&self, graph: GraphSchedule) -> GraphSchedule {
        let mut design = Design { layers: Vec::new(), collectors: 0, graph };
        self.settle(&mut design);
        design.graph
    }

    /// The nearest sizes that the pins allow a layer. An initial state has those of the later ones.
    pub fn allowed(&self, layer: usize, sizes: Sizes) -> Sizes {
        let owner = if self.network.layers[layer].buffer == layer + 1 { layer + 1 } else { layer };
        [owner, layer].into_iter().fold(sizes, |sizes, at| self.pins.layers[at].allowed(sizes, &self.shapes[at]))
    }

    /// Makes a design keep to the pins, and sets what follows from its choices.
    pub fn settle(&self, design: &mut Design) {
        // An initial state lies where the later ones will, so that their readers have one source.
        for (initial, layer) in self.network.layers.iter().enumerate().take(design.layers.len()) {
            if layer.buffer == initial + 1 {
                design.layers[initial].sizes = design.layers[layer.buffer].sizes;
                design.layers[layer.buffer].fusion = Fusion::Piecewise;
            }
        }
        // Choices that change nothing have one value, so that a plan is estimated once.
        design.graph.branch_sums &= design.longest_sum(&self.shapes) > 2;
        design.layers.first_mut().into_iter().for_each(|first| first.fusion = Fusion::Last);
        self.pins.enforce(design, &self.shapes);
        // A window holds a whole iteration, so with replicas a result would wait for later events.
        match self.pins.graph.windows {
            Some(true) => design.graph.replicas = 1,
            _ => design.graph.windows &= design.graph.replicas == 1,
        }
        let least = if design.graph.windows || self.needs_deep_fifos(&design.graph) { HALF } else { 1 };
        design.graph.beat = self.beat.max(least).max(self.platform.beat_words());
    }

    /// Whether replicas gain by padding. While one computes, the others' events wait in its FIFO, and one in memory
    /// takes only events of whole halves. At a given rate, its own may have to wait there too.
    fn needs_deep_fifos(&self, graph: &GraphSchedule) -> bool {
        let inputs =
            graph.input_slices.iter().zip(&self.network.formats).map(|(&size, &format)| wire_words(size, format));
        let words = inputs.max().unwrap_or(0);
        let is_cheap = words.next_multiple_of(HALF) * 4 <= words * 5;
        self.may_pad
            && is_cheap
            && !words.is_multiple_of(HALF)
            && (graph.replicas - usize::from(self.platform.event_period_ns.is_none())) * words >= DMA_FIFO_WORDS
    }

    pub fn ports(&self, graph: &GraphSchedule) -> usize {
        let slices = graph.input_slices.iter().chain(&graph.output_slices);
        self.port_sizes.iter().zip(slices).map(|(size, &slice)| size.div_ceil(slice)).sum()
    }

    /// The gatherers and the dealers, which serve all the replicas.
    pub fn helpers(&self, graph: &GraphSchedule) -> usize {
        let outputs = self.port_sizes[self.network.inputs.len()..].iter().zip(&graph.output_slices);
        let outputs: usize = outputs.map(|(size, &slice)| size.div_ceil(slice)).sum();
        outputs * graph.gatherers + (self.ports(graph) - outputs) * graph.dealers
    }

    /// Not counting relays that the ports may need.
    pub fn tiles(&self, design: &Design) -> usize {
        design.tiles(&self.shapes).saturating_add(self.helpers(&design.graph))
    }

    /// The cycles that the busiest port needs for an event.
    pub fn wire_cycles(&self, graph: &GraphSchedule) -> f64 {
        let slices = self.port_sizes.iter().zip(graph.input_slices.iter().chain(&graph.output_slices));
        let words =
            slices.zip(&self.network.formats).map(|((&size, &slice), &format)| wire_words(size.min(slice), format));
        let words = words.max().unwrap_or(0);
        words.next_multiple_of(self.beat.max(self.platform.beat_words())) as f64 * self.platform.cycles_per_word()
    }

    /// The slices when so many ports are dealt out as evenly as can be, in whole units.
    fn dealt(&self, ports: usize, unit: usize) -> GraphSchedule {
        let mut counts = vec![1; self.port_sizes.len()];
        let slice = |counts: &[usize], at: usize| {
            self.port_sizes[at].div_ceil(counts[at]).next_multiple_of(unit).min(self.port_sizes[at])
        };
        for _ in counts.len()..ports.min(self.platform.tile_count()) {
            let busiest = (0..counts.len()).max_by_key(|&at| slice(&counts, at)).unwrap_or(0);
            counts[busiest] += 1;
        }
        let mut input_slices = (0..counts.len()).map(|at| slice(&counts, at)).collect_vec();
        let output_slices = input_slices.split_off(self.network.inputs.len());
        self.sliced(input_slices, output_slices)
    }

    /// The usual settings of a graph with these slices.
    fn sliced(&self, input_slices: Vec<usize>, output_slices: Vec<usize>) -> GraphSchedule {
        let (has_windows, is_large) = (self.has_windows(), !self.fits_a_tile());
        let outputs = &self.port_sizes[self.network.inputs.len()..];
        let copies = self.port_sizes[0].div_ceil(input_slices[0]);
        let takes_turns = is_large && input_slices.len() > 1 && !self.network.is_recurrent();
        GraphSchedule {
            core: CORE,
            input_slices,
            output_slices,
            // A row's reads overlap its arithmetic only if it is written out.
            unroll: if takes_turns { LONG_UNROLL } else { UNROLL },
            // A window's rows would lie in a ring, and so give each row its own code.
            recycle: self.network.is_recurrent() || (is_large && !has_windows),
            // A kernel that computes a row at a time cannot drain a link meanwhile.
            links: !(has_windows || is_large && self.shapes.iter().any(|shape| shape.extent(Split::Batch) > 1)),
            // An output that no tile could gather must wait where it is made.
            hold_results: self.goes_by_rows()
                || outputs.iter().any(|size| size * WORD_BYTES > self.platform.memory_limit),
            in_step: is_large && self.shapes.iter().any(|shape| shape.kind.has_window()),
            skip_masked: self.network.masks.hide_work(),
            turns: if takes_turns { (self.sets() / copies).min(MAX_KERNELS) } else { 0 },
            ..GraphSchedule::default()
        }
    }

    /// Into how many equal sets the outermost axis of every input falls.
    fn sets(&self) -> usize {
        let outermost = |shape: &[usize]| shape.iter().copied().find(|&size| size > 1).unwrap_or(1);
        let sizes = self.network.inputs.iter().map(|input| outermost(input.1)).collect_vec();
        (1..=sizes[0]).rfind(|&sets| sizes.iter().all(|size| size.is_multiple_of(sets))).unwrap_or(1)
    }

    /// Whether it has images too large to be written out. Their loops stay whole only if each layer takes a row at a time.
    pub fn goes_by_rows(&self) -> bool {
        !self.fits_a_tile() && self.has_windows()
    }

    fn has_windows(&self) -> bool {
        self.shapes.iter().any(|shape| shape.kind.has_window() && shape.window() > 1)
    }

    /// Whether all of an event's tensors fit one tile with room to spare.
    pub fn fits_a_tile(&self) -> bool {
        self.network.elements * WORD_BYTES < self.platform.memory_limit / 2
    }

    /// The ways to use the ports that the search starts from: one for each tensor, half the budget, all of it, and as
    /// many for each tensor, with and without kernels that gather the results.
    pub fn port_plans(&self) -> Vec<GraphSchedule> {
        let mut plans = [0, self.max_ports / 2, self.max_ports].map(|ports| self.dealt(ports, LANES)).to_vec();
        if self.groups(&plans[0]) != [1; 2] {
            plans.insert(1, self.dealt(self.max_ports / 4, LANES));
        }
        let mut counts = 2..=(self.max_ports / self.port_sizes.len()).min(self.sets());
        let copies = counts.rfind(|&copies| self.sets().is_multiple_of(copies));
        if let Some(copies) = copies.filter(|_| !self.fits_a_tile()) {
            let mut inputs = self.port_sizes.iter().map(|size| size.div_ceil(copies)).collect_vec();
            let outputs = inputs.split_off(self.network.inputs.len());
            let graph = self.sliced(inputs, outputs);
            // Several inputs keep in step only if their ports have the same sets.
            plans.truncate(if self.network.inputs.len() > 1 { 1 } else { plans.len() });
            plans.extend((0..=STREAM_PORTS).map(|gatherers| GraphSchedule { gatherers, ..graph.clone() }));
        }
        plans.into_iter().map(|graph| self.settled(graph)).unique().collect()
    }

    /// No plan has a shorter interval.
    pub fn transfer_bound(&self) -> f64 {
        let most = self.max_ports.min(self.platform.tile_count());
        let graphs = (1..=self.groups(&self.dealt(0, 1))[1]).map(|groups| self.dealt(most / groups, 1));
        graphs.map(|graph| self.wire_cycles(&graph) / self.groups(&graph)[1] as f64).fold(f64::INFINITY, f64::min)
    }

    pub fn plan(&self, design: &Design) -> Result<Plan<'_>> {
        Plan::new(&self.network, &design.schedules(&self.network.layers, &self.shapes)?, &design.graph)
    }
}
