//! The choices that the user has made, by option or in a layer-config file.

use std::collections::BTreeMap;

use gaia_dialects::ir::Code;
use gaia_dialects::sched::{MAX_KERNELS, MAX_ROUNDS};
use gaia_dialects::{Result, bail, ensure, error};
use gaia_passes::{Options, PassDef, layer_config};
use itertools::Itertools;

use super::design::{Choice, Design};
use crate::layer_config::{Fusion, GraphPins, LayerConfig, LayerEntry};
use crate::strategy::{Kind, Shape, Sizes, Split, Strategy};

/// It rises when the compiler divides some model into other layers than before, or counts more code in a kernel.
const REVISION: u32 = 3;

/// What one layer may do.
#[derive(Clone, Debug)]
pub struct LayerPins {
    /// Never empty.
    pub strategies: Vec<&'static Strategy>,
    pub variant: Option<usize>,
    pub sizes: [Option<usize>; Split::ALL.len()],
    /// The splits that must have at least two pieces.
    pub splits: Vec<Split>,
    pub fusion: Option<Fusion>,
    pub recompute: Option<bool>,
}

impl LayerPins {
    pub fn has_sizes(&self) -> bool {
        !self.splits.is_empty() || self.sizes.iter().any(Option::is_some)
    }

    /// The nearest choice that keeps to them.
    pub fn enforce(&self, choice: &mut Choice, shape: &Shape) {
        if !self.strategies.contains(&choice.strategy) {
            choice.strategy = self.strategies[0];
        }
        choice.variant = self.variant.unwrap_or(choice.variant);
        choice.fusion = self.fusion.unwrap_or(choice.fusion);
        choice.sizes = self.allowed(choice.sizes, shape);
    }

    /// The nearest sizes that keep to them.
    pub fn allowed(&self, mut sizes: Sizes, shape: &Shape) -> Sizes {
        for split in Split::ALL {
            let (extent, size) = (shape.extent(split), &mut sizes[split as usize]);
            *size = self.sizes[split as usize].unwrap_or(*size).clamp(1, extent);
            if self.splits.contains(&split) && *size == extent {
                *size = halved(extent, shape.width);
            }
        }
        sizes
    }
}

/// About half an axis, in whole vectors if it has several.
fn halved(extent: usize, width: usize) -> usize {
    extent.div_ceil(2).next_multiple_of(if extent > width { width } else { 1 })
}

pub struct Pins {
    /// The layers of a saved plan that the model no longer has.
    pub outdated: Vec<String>,
    /// What the flags alone pin, if the rest is a plan that an earlier release saved.
    without_plan: Option<Vec<LayerPins>>,
    pub graph: GraphPins,
    pub layers: Vec<LayerPins>,
}

fn illegal(error: gaia_dialects::Error) -> gaia_dialects::Error {
    error.code(Code::ScheduleIllegal)
}

impl Pins {
    pub fn declare_options(pass: PassDef) -> PassDef {
        let pass = pass.option("schedule-implementation", "auto", "The strategy of every layer of a kind that it serves.")
            .option("weight-layout", "auto", "Keeps to the strategies that read weights in this layout.")
            .option("multi-tile", "none", "A split that each layer must have if it can: output_split, reduction_split, batch_split, spatial_split, spatial_output_split, channel_unroll or forest_split. With none, the search decides.")
            .option("tile-output", "", "The outputs, output channels or trees of each piece of a weighted layer.")
            .option("tile-batch", "", "The rows, of a batch or an image, of each piece of a weighted layer.")
            .option("tile-input", "", "The inputs of each piece of a dense layer, or the columns of each piece of a convolution.")
            .option("interface", "stream", "How kernels meet the model's ports: stream, window, or auto for the faster.");
        layer_config::with_option(pass)
    }

    pub fn from_options(options: &Options, names: &[String], shapes: &[Shape]) -> Result<Self> {
        let free = |shape: &Shape| LayerPins {
            strategies: Strategy::all().filter(|strategy| strategy.serves(shape.kind)).collect(),
            variant: None,
            sizes: Default::default(),
            splits: Vec::new(),
            fusion: None,
            recompute: None,
        };
        let layers = shapes.iter().map(free).collect();
        let mut pins = Self { graph: GraphPins::default(), layers, outdated: Vec::new(), without_plan: None };
        pins.pin_strategies(options, shapes).and_then(|()| pins.pin_splits(options, shapes)).map_err(illegal)?;
        let windows = match &*options.get::<String>("interface")? {
            "auto" => None,
            name @ ("stream" | "window") => Some(name == "window"),
            other => bail!("option 'interface' is stream, window or auto, not '{other}'"),
        };
        pins.pin_config(layer_config::read(options)?, names, shapes)
            .map_err(|error| illegal(layer_config::in_file(error, options)))?;
        if pins.graph.replicas.max(pins.graph.rounds) > Some(1) {
            let refusal =
                error!("a window holds a whole round of events, so with replicas a result would wait for later ones");
            if windows == Some(true) {
                return Err(illegal(refusal.help("use --interface stream, or one replica")));
            }
            pins.graph.windows = Some(false);
        }
        pins.graph.windows = pins.graph.windows.or(windows);
        Ok(pins)
    }

    fn pin_strategies(&mut self, options: &Options, shapes: &[Shape]) -> Result<()> {
        let (name, layout) =
            (options.get::<String>("schedule-implementation")?, options.get::<String>("weight-layout")?);
        let layouts = Strategy::all().flat_map(|strategy| strategy.contract.layouts).unique().collect_vec();
        ensure!(
            layout == "auto" || layouts.contains(&&&*layout),
            "option 'weight-layout' is auto or one of {}, not '{layout}'",
            layouts.iter().join(", ")
        );
        let mut narrow = |what: String, keeps: &dyn Fn(&Strategy) -> bool| {
            // A strategy for layers with weights leaves the small nests around them alone, even if it could serve them.
            let kinds =
                Strategy::all().filter(|found| keeps(found)).flat_map(|found| found.contract.kinds).collect_vec();
            let weighted = kinds.iter().any(|kind| kind.has_weights());
            let serves = |shape: &Shape| kinds.contains(&&shape.kind) && shape.kind.has_weights() == weighted;
            ensure!(shapes.iter().any(serves), "{what} serves no layer of this model");
            for (pins, _) in self.layers.iter_mut().zip(shapes).filter(|(_, shape)| serves(shape)) {
                pins.strategies.retain(|strategy| keeps(strategy));
                ensure!(!pins.strategies.is_empty(), "strategy {name} does not have {what}");
            }
            Ok(())
        };
        if name != "auto" {
            let forced = Strategy::named(&name)?;
            narrow(format!("strategy {name}"), &|strategy| strategy == forced)?;
        }
        if layout != "auto" {
            narrow(format!("weight layout {layout}"), &|strategy| strategy.contract.layouts.contains(&&*layout))?;
        }
        Ok(())
    }

    fn pin_splits(&mut self, options: &Options, shapes: &[Shape]) -> Result<()> {
        let mode: String = options.get("multi-tile")?;
        let (splits, serves): (&[Split], fn(Kind) -> bool) = match &*mode {
            "none" => (&[], |_| false),
            "output_split" => (&[Split::Output], |kind| kind.has_weights() && kind != Kind::Forest),
            "reduction_split" => (&[Split::Reduction], Kind::has_weights),
            "batch_split" => (&[Split::Batch], |kind| kind == Kind::Dense),
            "spatial_split" => (&[Split::Batch], Kind::is_convolution),
            "spatial_output_split" => (&[Split::Batch, Split::Output], Kind::is_convolution),
            "channel_unroll" => (&[Split::Output, Split::Reduction], Kind::is_convolution),
            "forest_split" => (&[Split::Output], |kind| kind == Kind::Forest),
            _ => bail!("option 'multi-tile' cannot be '{mode}'"),
        };
        for option in ["tile-batch", "tile-output", "tile-input"] {
            let Some(size) = options.optional::<usize>(option)? else { continue };
            ensure!(size > 0, "option '{option}' must be at least 1");
            let applies =
                |shape: &Shape| shape.kind.has_weights() && (option != "tile-input" || shape.kind != Kind::Forest);
            ensure!(shapes.iter().any(applies), "option '{option}' applies to no layer of this model");
            for (pins, shape) in self.layers.iter_mut().zip(shapes).filter(|(_, shape)| applies(shape)) {
                let split = match option {
                    "tile-batch" => Split::Batch,
                    "tile-output" => Split::Output,
                    _ if shape.kind.is_convolution() => Split::Column,
                    _ => Split::Reduction,
                };
                pins.sizes[split as usize] = Some(size);
            }
        }
        for (pins, shape) in self.layers.iter_mut().zip(shapes).filter(|(_, shape)| serves(shape.kind)) {
            for &split in splits {
                let size = &mut pins.sizes[split as usize];
                *size = size.or((mode == "channel_unroll").then_some(1));
                pins.splits.extend((shape.extent(split) > size.unwrap_or(1)).then_some(split));
            }
        }
        let applies = splits.is_empty() || self.layers.iter().any(|pins| !pins.splits.is_empty());
        ensure!(applies, "no layer of this model can be cut in two by {mode}");
        Ok(())
    }

    fn pin_config(&mut self, mut config: LayerConfig, names: &[String], shapes: &[Shape]) -> Result<()> {
        // With no name in common, the plan is another model's.
        if config.revision < REVISION
            && names.iter().any(|name| config.layers.get(name).is_some_and(LayerEntry::is_saved))
        {
            self.outdated = config.drop_outdated(names, shapes);
            self.without_plan = Some(self.layers.clone());
        }
        let graph = &config.graph;
        let sizes = graph.input_slices.iter().chain(&graph.output_slices).flatten().chain(&graph.replicas);
        ensure!(sizes.copied().all(|size| (1..1 << 31).contains(&size)), "replicas and slices must be at least 1");
        ensure!(graph.unroll.is_none_or(|unroll| unroll <= 4096), "unroll is at most 4096");
        ensure!(graph.collectors.is_none_or(|count| count < MAX_KERNELS), "collectors is below {MAX_KERNELS}");
        let fits = graph.turns.max(graph.gatherers).max(graph.dealers).is_none_or(|count| count <= MAX_KERNELS);
        ensure!(fits, "turns, gatherers and dealers are at most {MAX_KERNELS}");
        ensure!(
            graph.groups.is_none_or(|count| (1..=MAX_KERNELS).contains(&count)),
            "groups is from 1 to {MAX_KERNELS}"
        );
        ensure!(graph.rounds.is_none_or(|count| (1..=MAX_ROUNDS).contains(&count)), "rounds is from 1 to {MAX_ROUNDS}");
        self.graph = config.graph;
        for (name, entry) in config.layers {
            if entry.precision.is_some()
                && entry == (LayerEntry { precision: entry.precision, ..LayerEntry::default() })
            {
                continue;
            }
            let index = names.iter().position(|known| *known == name).ok_or_else(|| {
                error!("there is no layer '{}'", name.escape_debug()).help(format!(
                    "the layers are {}",
                    names.iter().take(20).map(|name| name.escape_debug()).join(", ")
                ))
            })?;
            let (pins, kind): (_, Kind) = (&mut self.layers[index], shapes[index].kind);
            if let Some(strategy) = entry.implementation.as_deref().map(Strategy::named).transpose()? {
                ensure!(
                    strategy.serves(kind),
                    "strategy {} does not serve '{}', which is a {kind} layer",
                    strategy.name,
                    name.escape_debug()
                );
                pins.strategies = vec![strategy];
            }
            for (pinned, size) in
                pins.sizes.iter_mut().zip([entry.tile_batch, entry.tile_column, entry.tile_output, entry.tile_input])
            {
                ensure!(size != Some(0), "the tile sizes of '{}' must be at least 1", name.escape_debug());
                *pinned = size.or(*pinned);
            }
            (pins.variant, pins.fusion, pins.recompute) = (entry.variant, entry.fusion, entry.recompute);
        }
        Ok(())
    }

    /// Gives up all but the ports of a plan that an earlier release saved, and says whether there was one.
    pub fn release_earlier_plan(&mut self) -> bool {
        let Some(layers) = self.without_plan.take() else { return false };
        let GraphPins { windows, input_slices, output_slices, .. } = std::mem::take(&mut self.graph);
        (self.layers, self.graph) =
            (layers, GraphPins { windows, input_slices, output_slices, ..GraphPins::default() });
        true
    }

    pub fn enforce(&self, design: &mut Design, shapes: &[Shape]) {
        for ((pins, choice), shape) in self.layers.iter().zip(&mut design.layers).zip(shapes) {
            pins.enforce(choice, shape);
        }
        design.collectors = self.graph.collectors.unwrap_or(design.collectors);
        let (pins, graph) = (&self.graph, &mut design.graph);
        graph.replicas = pins.replicas.unwrap_or(graph.replicas);
        graph.rounds = pins.rounds.unwrap_or(graph.rounds);
        graph.links = pins.cascades.unwrap_or(graph.links);
        graph.windows = pins.windows.unwrap_or(graph.windows);
        graph.hold_results = pins.hold_results.unwrap_or(graph.hold_results);
        graph.unroll = pins.unroll.unwrap_or(graph.unroll);
        graph.recycle = pins.recycle.unwrap_or(graph.recycle);
        graph.skip_masked = pins.skip_masked.unwrap_or(graph.skip_masked);
        graph.branch_sums = pins.branch_sums.unwrap_or(graph.branch_sums);
        graph.turns = pins.turns.unwrap_or(graph.turns);
        graph.gatherers = pins.gatherers.unwrap_or(graph.gatherers);
        graph.dealers = pins.dealers.unwrap_or(graph.dealers);
        graph.hand_on = pins.hand_on.unwrap_or(graph.hand_on);
        graph.in_step = pins.in_step.unwrap_or(graph.in_step);
        for (slices, pinned) in
            [(&mut graph.input_slices, &pins.input_slices), (&mut graph.output_slices, &pins.output_slices)]
        {
            slices.iter_mut().zip(pinned.iter().flatten()).for_each(|(size, pinned)| *size = *pinned);
        }
    }
}

impl LayerEntry {
    /// Only the compiler writes every key.
    fn is_saved(&self) -> bool {
        self.variant.is_some() && self.fusion.is_some() && (self.tile_column.is_some() || self.recompute.is_some())
    }
}

impl LayerConfig {
    pub fn load(path: &str) -> Result<Self> {
        layer_config::load(path)
    }

    /// Takes out of a plan from an earlier revision the layers that are gone or of another kind now, and names them.
    fn drop_outdated(&mut self, names: &[String], shapes: &[Shape]) -> Vec<String> {
        let kinds: BTreeMap<_, _> = names.iter().zip(shapes.iter().map(|shape| shape.kind)).collect();
        let strategy = |entry: &LayerEntry| Strategy::named(entry.implementation.as_deref()?).ok();
        let is_outdated = |name: &String, entry: &mut LayerEntry| {
            let serves = |strategy: &Strategy| kinds.get(name).is_some_and(|&kind| strategy.serves(kind));
            entry.is_saved() && strategy(entry).is_some_and(|strategy| !serves(strategy))
        };
        self.layers.extract_if(.., is_outdated).map(|(name, _)| name).collect()
    }

    /// The file that pins every choice of a design.
    pub(super) fn of(design: &Design, names: &[String]) -> Self {
        let entry = |choice: &Choice| {
            let [tile_batch, tile_column, tile_output, tile_input] =
                choice.sizes.map(|size| choice.copies.is_none().then_some(size));
            let (implementation, variant) = (Some(choice.strategy.name.into()), Some(choice.variant));
            LayerEntry {
                precision: None,
                implementation,
                variant,
                tile_batch,
                tile_column,
                tile_output,
                tile_input,
                fusion: Some(choice.fusion),
                recompute: choice.copies.map(|_| true),
            }
        };
        let graph = GraphPins {
            replicas: Some(design.graph.replicas),
            groups: Some(design.graph.groups).filter(|&count| count > 1 || design.graph.rounds > 1),
            rounds: Some(design.graph.rounds).filter(|&count| count > 1 || design.graph.groups > 1),
            collectors: Some(design.collectors),
            cascades: Some(design.graph.links),
            windows: Some(design.graph.windows),
            hold_results: Some(design.graph.hold_results),
            unroll: Some(design.graph.unroll),
            recycle: Some(design.graph.recycle),
            skip_masked: Some(design.graph.skip_masked),
            branch_sums: Some(design.graph.branch_sums),
            turns: Some(design.graph.turns),
            gatherers: Some(design.graph.gatherers),
            dealers: Some(design.graph.dealers),
            hand_on: Some(design.graph.hand_on),
            in_step: Some(design.graph.in_step),
            input_slices: Some(design.graph.input_slices.clone()),
            output_slices: Some(design.graph.output_slices.clone()),
        };
        Self {
            format: Some(layer_config::FORMAT),
            revision: REVISION,
            precision: None,
            graph,
            layers: names.iter().cloned().zip(design.layers.iter().map(entry)).collect(),
            placement: BTreeMap::new(),
        }
    }
}
