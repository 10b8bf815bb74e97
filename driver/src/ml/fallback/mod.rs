//! `--host-fallback`: leaves the nodes before and after the array's part to the host.

mod events;
mod report;

use std::collections::BTreeMap;
use std::path::Path;

use gaia_dialects::ir::{Code, Diagnostic, Location};
use gaia_dialects::onnx::{Model, Partition, Partitioner, Place, Side};
use gaia_dialects::{Result, error};
use gaia_passes::{Options, layer_config};
use gaia_target_aie1::LayerConfig;

use super::failure::{During, Failure};
use super::flags::ModelFlags;
use super::session::Session;
use crate::Toolchain;
use crate::import::ImportFlags;

pub const FLAG: &str = "--host-fallback";

pub struct Placement {
    partition: Partition,
    /// The array's part, as a model of its own.
    pub model: Model,
    pub flags: ModelFlags,
    config: LayerConfig,
}

impl Placement {
    pub fn find(whole: &Model, flags: &ModelFlags, options: &Options, toolchain: &Toolchain) -> Result<Self, Failure> {
        if !flags.import.state.is_empty() {
            return Err(gaia_dialects::error!("--state keeps a tensor on the tiles, so it cannot go with {FLAG}"))
                .during("options");
        }
        if options.optional(gaia_passes::reloadable::OPTION).during("options")? == Some(true) {
            let refusal =
                gaia_dialects::error!("--reloadable replaces only the array's weights, so it cannot go with {FLAG}");
            return Err(refusal).during("options");
        }
        let config: LayerConfig = layer_config::read(options).during("options")?;
        let forced: BTreeMap<_, _> = config.placement.iter().map(|(node, &side)| (node.clone(), side.into())).collect();
        let start = flags.import.with_options(&toolchain.dialects, |import| Partitioner::new(whole, import, &forced));
        let mut partitioner = start.during("import")?;
        // The array's part declares the shapes of its inputs.
        let import = ImportFlags { input_shape: Vec::new(), ..flags.import.clone() };
        loop {
            let partition = partitioner.partition().during("import")?;
            let model = Model::read(whole.name(), &partition.array.bytes[..], Path::new("")).during("import")?;
            // Some nodes import, and are refused only by a later pass.
            let trial = Session::start(&model, &import, Options::default(), toolchain);
            let Err(failure) = trial.and_then(|mut session| session.advance_to("loop")) else {
                return Ok(Self {
                    partition,
                    model,
                    flags: ModelFlags { path: flags.path.clone(), import, ..*flags },
                    config,
                });
            };
            if failure.error.0.iter().filter(|fault| partitioner.refuse(fault)).count() == 0 {
                return Err(failure);
            }
        }
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        self.partition.warning.clone()
    }

    /// Whether the host has anything to do.
    fn is_split(&self) -> bool {
        self.partition.before.is_some() || self.partition.after.is_some()
    }

    fn count(&self, place: Place) -> usize {
        self.partition.nodes.iter().filter(|node| node.place == place).count()
    }
}

/// Refuses to compile for the array a node that `--layer-config` puts on the host.
pub fn check_placement(model: &Model, options: &Options) -> Result<()> {
    // A pipe can be read only once, and the search reports a file that is at fault.
    let is_file = options.all(layer_config::OPTION).last().is_some_and(|path| Path::new(path).is_file());
    let Some(config) = is_file.then(|| layer_config::read::<LayerConfig>(options).ok()).flatten() else {
        return Ok(());
    };
    let is_on_host = |name: &String| config.placement.get(name).is_some_and(|&side| Side::from(side) == Side::Host);
    model.outline().nodes.into_iter().map(|node| node.name).find(is_on_host).map_or(Ok(()), |name| {
        let refusal = error!("--layer-config puts it on the host").help(format!("compile with {FLAG}"));
        Err(refusal.code(Code::ScheduleIllegal).at(&Location::named(&name)))
    })
}

/// Points to the flag, where nodes were refused without it.
pub fn offer(failure: &mut Failure) {
    let is_refusal = |code| matches!(code, Code::UnsupportedOp | Code::LoopLowering);
    let mut faults = failure.error.0.iter_mut().rev();
    if let Some(fault) = faults.find(|fault| is_refusal(fault.code) && !fault.location.names.is_empty()) {
        let earlier = fault.help.take().map_or(String::new(), |help| help + "; or ");
        fault.help = Some(format!("{earlier}compile with {FLAG}, which leaves such nodes to the host"));
    }
}
