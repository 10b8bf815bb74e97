//! How a model meets the rest of the user's design: its name there, and the block that joins it to firmware.

use gaia_dialects::ir::Attrs;
use gaia_dialects::{Result, ensure, error};
use gaia_passes::{Options, PassDef, reloadable};

use crate::{Board, Platform};

const NAME: &str = "aie1.name";
const RTL_MARGIN: &str = "aie1.rtl_margin_percent";

pub const DEFAULT_NAME: &str = "model";
const NAME_LETTERS: usize = 32;
const DEFAULT_MARGIN: f32 = 15.0;

#[derive(Clone, Copy, Debug)]
pub struct Interface<'m> {
    /// It is an identifier in C++ and in SystemVerilog.
    pub name: &'m str,
    /// Present if the project has the block: what its latency allows for the timing model's error, in percent.
    pub rtl_margin: Option<f32>,
}

pub fn pass() -> PassDef {
    let summary = "Records the model's name in the user's design, and whether its project has a block for firmware.";
    let pass = PassDef::new("aie1-interface", summary, |module, options, _| record(&mut module.attrs, options))
        .option("name", "", "An identifier that starts the names of the graph's class, kernels, PLIOs and RTL modules.")
        .option(
            "rtl",
            "false",
            "Write a SystemVerilog block that gives each result a fixed number of clocks after its event.",
        )
        .option(
            "rtl-margin-percent",
            "",
            "What that block's latency allows for the timing model's error: 15 by default.",
        );
    Platform::declare_options(pass.option(reloadable::OPTION, "false", reloadable::SUMMARY))
}

fn record(attrs: &mut Attrs, options: &Options) -> Result<()> {
    options.optional::<String>("name")?.into_iter().for_each(|name| attrs.set(NAME, name));
    let margin = options.optional::<f32>("rtl-margin-percent")?;
    if options.get("rtl")? {
        attrs.set(RTL_MARGIN, margin.unwrap_or(DEFAULT_MARGIN));
    } else {
        ensure!(margin.is_none(), "--rtl-margin-percent is given, but --rtl is not");
    }
    let platform = Platform::from_options(options, attrs)?;
    if platform.board == Some(Board::Vck5000) && options.get(reloadable::OPTION)? {
        let error = error!(
            "--reloadable cannot go with the vck5000: no way to update a graph's parameters over PCIe is documented"
        );
        return Err(error.help("compile and build again for each training"));
    }
    Interface::read(attrs, &platform).map(drop)
}

impl<'m> Interface<'m> {
    /// From a module's attributes.
    pub fn read(attrs: &'m Attrs, platform: &Platform) -> Result<Self> {
        let (name, rtl_margin) = (attrs.optional(NAME)?.unwrap_or(DEFAULT_NAME), attrs.optional::<f32>(RTL_MARGIN)?);
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric());
        if !(name.starts_with(char::is_alphabetic) && name.split('_').all(is_word) && name.len() <= NAME_LETTERS) {
            let help =
                format!("use up to {NAME_LETTERS} ASCII letters, digits and single underscores, with a letter first");
            return Err(error!("'{}' cannot be a name in C++ and SystemVerilog", name.escape_debug()).help(help));
        }
        if let Some(margin) = rtl_margin {
            if let Some(board) = platform.board.filter(|&board| board != Board::Subsystem) {
                let error = error!("--rtl needs your own firmware around the block, and the {} has none", board.name());
                return Err(error.help("use --board subsystem"));
            }
            ensure!((0.0..=1000.0).contains(&margin), "the block's margin is from 0 to 1000 percent");
            let period = platform.event_period().ok_or_else(|| {
                error!("--rtl needs the rate of the events, for which its latency holds").help("add --event-period-ns")
            })?;
            ensure!(period >= platform.plio_clock(), "the block takes at most one event in each clock of the PLIOs");
        }
        Ok(Self { name, rtl_margin })
    }

    /// What starts the names of kernels and arrays.
    pub fn prefix(&self) -> String {
        if self.name == DEFAULT_NAME { String::new() } else { format!("{}_", self.name) }
    }
}
