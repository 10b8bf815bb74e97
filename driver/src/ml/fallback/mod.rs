//! `--host-fallback`: leaves the nodes before and after the array's part to the host.

mod events;
mod report;

use std::collections::BTreeMap;
use std::path::Path;

use gaia_dialects::Result;
use gaia_dialects::ir::{Code, Diagnostic};
use gaia_dialects::onnx::{Model, Partition, Partitioner, Place};
use gaia_passes::{Options, layer_config};
use gaia_target_aie1::LayerConfig;

use super::failure::{During, Failure};
use super::model_flags::ModelFlags;
use super::session::{HOST_FALLBACK, Session};
use crate::Toolchain;
use crate::import::ImportFlags;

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
            return Err(gaia_dialects::error!(
                "--state keeps a tensor on the tiles, so it cannot go with {HOST_FALLBACK}"
            ))
            .during("options");
        }
        if options.optional(gaia_passes::reloadable::OPTION).during("options")? == Some(true) {
            let refusal = gaia_dialects::error!(
                "--reloadable replaces only the array's weights, so it cannot go with {HOST_FALLBACK}"
            );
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

/// Points to the flag, where nodes were refused without it.
pub fn offer(failure: &mut Failure) {
    let is_refusal = |code| matches!(code, Code::UnsupportedOp | Code::LoopLowering);
    let mut faults = failure.error.0.iter_mut().rev();
    if let Some(fault) = faults.find(|fault| is_refusal(fault.code) && !fault.location.names.is_empty()) {
        let earlier = fault.help.take().map_or(String::new(), |help| help + "; or ");
        fault.help = Some(format!("{earlier}compile with {HOST_FALLBACK}, which leaves such nodes to the host"));
    }
}
