//! The one record that declares a pass, and the table of those records.

use std::collections::BTreeMap;
use std::path::Path;

use gaia_dialects::ir::{Diagnostic, Module, Registry};
use gaia_dialects::rows::{Columns, Spool};
use gaia_dialects::{Result, error};
use indexmap::IndexMap;

use crate::{OptionDef, Options};

/// Gives the events of a file that an option names, and the notes on how it was read.
pub type ReadEvents<'r> = dyn Fn(&Path, &Columns) -> Result<(Spool, Vec<Diagnostic>)> + 'r;

/// What a running pass may use and report, besides the module.
pub struct Context<'r> {
    pub registry: &'r Registry,
    /// Passes know no file formats. The tool that runs them supplies this.
    pub read_events: &'r ReadEvents<'r>,
    /// Warnings, remarks and notes so far. Errors are returned instead.
    pub diagnostics: Vec<Diagnostic>,
    /// Text that the user asked a pass for, such as an explanation. Tools print it on standard error.
    pub report: String,
    /// Counters of the running pass.
    pub statistics: BTreeMap<&'static str, usize>,
}

impl<'r> Context<'r> {
    pub fn new(registry: &'r Registry) -> Self {
        let read_events: &ReadEvents = &|path, _| Err(error!("this tool cannot read {}", path.display()));
        Self { registry, read_events, diagnostics: Vec::new(), report: String::new(), statistics: BTreeMap::new() }
    }

    pub fn count(&mut self, statistic: &'static str, amount: usize) {
        *self.statistics.entry(statistic).or_default() += amount;
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Changes a verified module into another.
    Run(fn(&mut Module, &Options, &mut Context) -> Result<()>),
    /// Runs these passes, each with those of the options that it declares.
    Pipeline(&'static [&'static str]),
}

/// The declaration of a pass or of a named pipeline. Flags, help and reference pages come from this.
///
/// ```
/// use gaia_dialects::ir::parse;
/// use gaia_passes::{Context, PassDef, PassManager};
///
/// let mut passes = gaia_passes::registry();
/// let pass = PassDef::new("stamp", "Notes the owner in the module.", |module, options, _| {
///     module.attrs.set("lab.owner", options.get::<String>("owner")?);
///     Ok(())
/// });
/// passes.add(pass.option("owner", "nobody", "Who it belongs to."));
///
/// let mut manager = PassManager::new(&passes);
/// manager.add_pipeline("dce,stamp{owner=trigger}")?;
/// let mut module = parse("empty.mlir", "module {}")?;
/// manager.run(&mut module, &mut Context::new(&gaia_dialects::registry()), &mut [])?;
/// assert_eq!(module.attrs.get::<&str>("lab.owner")?, "trigger");
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PassDef {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: Vec<OptionDef>,
    pub action: Action,
}

impl PassDef {
    pub fn new(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Module, &Options, &mut Context) -> Result<()>,
    ) -> Self {
        Self { name, summary, options: Vec::new(), action: Action::Run(run) }
    }

    /// It takes the options of all its passes, which must be registered before it.
    pub fn pipeline(name: &'static str, summary: &'static str, passes: &'static [&'static str]) -> Self {
        Self { name, summary, options: Vec::new(), action: Action::Pipeline(passes) }
    }

    /// Declares an option. An empty default means that it is unset.
    pub fn option(mut self, name: &'static str, default: &'static str, summary: &'static str) -> Self {
        self.options.push(OptionDef { name, default, summary });
        self
    }

    pub fn declares(&self, option: &str) -> bool {
        self.options.iter().any(|declared| declared.name == option)
    }
}

/// The passes that a tool knows.
#[derive(Clone, Debug, Default)]
pub struct PassRegistry(IndexMap<&'static str, PassDef>);

impl PassRegistry {
    pub fn add(&mut self, mut def: PassDef) {
        if let Action::Pipeline(members) = def.action {
            for option in members.iter().filter_map(|name| self.0.get(name)).flat_map(|member| &member.options) {
                if !def.declares(option.name) {
                    def.options.push(*option);
                }
            }
        }
        self.0.insert(def.name, def);
    }

    pub fn get(&self, name: &str) -> Result<&PassDef> {
        self.0.get(name).ok_or_else(|| error!("unknown pass '{name}'"))
    }

    pub fn iter(&self) -> impl Iterator<Item = &PassDef> {
        self.0.values()
    }
}

impl Extend<PassDef> for PassRegistry {
    fn extend<I: IntoIterator<Item = PassDef>>(&mut self, defs: I) {
        defs.into_iter().for_each(|def| self.add(def));
    }
}
