//! Everything that stays fixed during a search.

use gaia_dialects::fixed_point::{Format, per_word};
use gaia_dialects::ir::{Attrs, Code, Module, Op, Registry};
use gaia_dialects::kernel::Port;
use gaia_dialects::sched::GraphSchedule;
use gaia_dialects::{Result, bail, ensure, error};
use gaia_passes::generate::generate;
use gaia_passes::kernel::{expand_math, simplify};
use gaia_passes::plan::{Network, Plan};
use gaia_passes::{Options, PassDef};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::design::{Design, Fusion};
use super::estimate::{Estimate, estimate};
use super::pins::Pins;
use super::sketch::LayerCost;
use crate::device::{DMA_FIFO_WORDS, HALF, LANES};
use crate::strategy::Shape;
use crate::{Platform, select};

/// Straight-line code of this many operations fits program memory with room to spare.
const UNROLL: usize = 640;

fn samples_per_word(format: Option<Format>) -> usize {
    format.map_or(1, |format| per_word(format.elem))
}

fn wire_words(count: usize, format: Option<Format>) -> usize {
    Port { offset: 0, count, wire: 0, format }.filled_words()
}

pub struct Problem<'f> {
    pub function: &'f Op,
    pub registry: &'f Registry,
    pub network: Network<'f>,
    pub platform: Platform,
    /// Each layer's name, made unique.
    pub names: Vec<String>,
    pub shapes: Vec<Shape>,
    pub pins: Pins,
    /// The elements of each input, then of each output.
    pub port_sizes: Vec<usize>,
    pub max_ports: usize,
    /// A multiple of the usual effort of the search.
    pub effort: f64,
    pub is_aggressive: bool,
    pub costs: Vec<LayerCost>,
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
        let costs = network.layers.iter().map(LayerCost::of).collect();
        let max_ports = budget.unwrap_or(port_sizes.len());
        let mut problem = Self {
            function,
            registry,
            network,
            platform,
            names,
            shapes,
            pins,
            port_sizes,
            max_ports,
            effort,
            is_aggressive: options.get("aggressive-latency-search")?,
            costs,
            beat,
            may_pad: options.get::<String>("io-vectorization")? == "auto",
        };
        let mut design = Design { layers: Vec::new(), collectors: 0, graph: problem.dealt(0, 1) };
        problem.settle(&mut design);
        let pinned = problem.ports(&design.graph);
        ensure!(
            budget.is_none_or(|budget| pinned <= budget),
            "the pinned slices need {pinned} ports, more than max-plios"
        );
        problem.max_ports = problem.max_ports.max(pinned);
        Ok(problem)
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
        design.graph.branch_sums &= design.can_branch(&self.shapes);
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
    /// takes only events of whole halves.
    fn needs_deep_fifos(&self, graph: &GraphSchedule) -> bool {
        let inputs =
            graph.input_slices.iter().zip(&self.network.formats).map(|(&size, &format)| wire_words(size, format));
        let words = inputs.max().unwrap_or(0);
        let is_cheap = words.next_multiple_of(HALF) * 4 <= words * 5;
        self.may_pad && is_cheap && !words.is_multiple_of(HALF) && (graph.replicas - 1) * words >= DMA_FIFO_WORDS
    }

    pub fn ports(&self, graph: &GraphSchedule) -> usize {
        let slices = graph.input_slices.iter().chain(&graph.output_slices);
        self.port_sizes.iter().zip(slices).map(|(size, &slice)| size.div_ceil(slice)).sum()
    }

    /// Not counting relays that the ports may need.
    pub fn tiles(&self, design: &Design) -> usize {
        let outputs = self.port_sizes[self.network.inputs.len()..].iter().zip(&design.graph.output_slices);
        let ports: usize = outputs.map(|(size, &slice)| size.div_ceil(slice)).sum();
        design.tiles(&self.shapes).saturating_add(ports * design.graph.gatherers)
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
        for _ in counts.len()..ports.min(self.platform.device.tile_count()) {
            let busiest = (0..counts.len()).max_by_key(|&at| slice(&counts, at)).unwrap_or(0);
            counts[busiest] += 1;
        }
        let mut input_slices = (0..counts.len()).map(|at| slice(&counts, at)).collect_vec();
        let output_slices = input_slices.split_off(self.network.inputs.len());
        GraphSchedule {
            input_slices,
            output_slices,
            unroll: UNROLL,
            recycle: self.network.is_recurrent(),
            ..GraphSchedule::default()
        }
    }

    /// The ways to use the ports that the search starts from: one for each tensor, half the budget, and all of it.
    pub fn port_plans(&self) -> Vec<GraphSchedule> {
        [0, self.max_ports / 2, self.max_ports].map(|ports| self.dealt(ports, LANES)).into_iter().dedup().collect()
    }

    /// No plan has a shorter interval.
    pub fn transfer_bound(&self) -> f64 {
        self.wire_cycles(&self.dealt(self.max_ports, 1))
    }

    pub fn with_plan<T>(&self, design: &Design, read: impl FnOnce(&Plan) -> Result<T>) -> Result<T> {
        let schedules = design.schedules(&self.network.layers, &self.shapes)?;
        read(&Plan::new(&self.network, &schedules, &design.graph)?)
    }

    /// A design as an `aie1` module that is not placed yet. Adds the ops that it generates to `ops`, even if it fails later.
    pub fn lower(&self, design: &Design, ops: &mut usize) -> Result<Module> {
        let mut function = self.with_plan(design, |plan| generate(self.function, plan, self.registry))?;
        function.walk(&mut |_| *ops += 1);
        expand_math(&mut function, self.registry)?;
        simplify(&mut function, self.registry)?;
        let mut module = Module { attrs: Attrs::default(), ops: vec![function] };
        select(&mut module)?;
        Ok(module)
    }

    /// Also gives the effort that it took, in steps of the plan.
    pub fn estimate(&self, design: &Design, caution: [f64; 2]) -> Result<(Estimate, usize)> {
        self.with_plan(design, |plan| {
            let needs: usize =
                plan.work.pieces.iter().flat_map(|piece| &piece.tasks).map(|task| 4 + task.needs.len()).sum();
            let effort =
                plan.programs.iter().map(|items| items.len() + 16).sum::<usize>() + needs + 48 * design.layers.len();
            Ok((estimate(plan, &self.costs, &self.platform, caution), effort + self.network.elements / 8))
        })
    }
}
