//! Runs passes in order, verifying the module after each.

use std::fmt;

use gaia_dialects::ir::{Module, verify};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use crate::{Action, Context, Options, PassDef, PassRegistry, parse_pipeline};

/// Watches passes run. An error stops the pipeline.
pub trait Instrumentation {
    fn before(&mut self, _pass: &PassDef, _module: &Module, _context: &mut Context) -> Result<()> {
        Ok(())
    }

    fn after(&mut self, _pass: &PassDef, _module: &Module, _context: &mut Context) -> Result<()> {
        Ok(())
    }

    /// The module is as the failed pass left it, and may be invalid.
    fn failed(&mut self, _pass: &PassDef, _module: &Module, _context: &mut Context) {}
}

pub struct PassManager<'p> {
    registry: &'p PassRegistry,
    passes: Vec<(&'p PassDef, Options)>,
}

impl<'p> PassManager<'p> {
    pub fn new(registry: &'p PassRegistry) -> Self {
        Self { registry, passes: Vec::new() }
    }

    /// Appends a pass, or the passes of a named pipeline.
    pub fn add(&mut self, name: &str, options: &Options) -> Result<()> {
        let def = self.registry.get(name)?;
        if let Some((unknown, _)) = options.iter().find(|(key, _)| !def.declares(key)) {
            let known = def.options.iter().map(|option| option.name).join(", ");
            let help = if known.is_empty() { "it takes none".to_owned() } else { format!("it takes {known}") };
            return Err(error!("pass '{name}' has no option '{unknown}'").help(help));
        }
        self.expand(def, options)
    }

    fn expand(&mut self, def: &'p PassDef, options: &Options) -> Result<()> {
        match def.action {
            Action::Run(_) => self.passes.push((def, options.resolved(&def.options))),
            Action::Pipeline(members) => {
                members.iter().try_for_each(|member| self.expand(self.registry.get(member)?, options))?;
            }
        }
        Ok(())
    }

    /// Appends the passes of a textual pipeline.
    pub fn add_pipeline(&mut self, text: &str) -> Result<()> {
        parse_pipeline(text)?.iter().try_for_each(|(name, options)| self.add(name, options))
    }

    /// The passes that will run, with named pipelines expanded.
    pub fn passes(&self) -> &[(&'p PassDef, Options)] {
        &self.passes
    }

    pub fn run(
        &self,
        module: &mut Module,
        context: &mut Context,
        watchers: &mut [&mut dyn Instrumentation],
    ) -> Result<()> {
        verify(module, context.registry)?;
        for (def, options) in &self.passes {
            let Action::Run(run) = def.action else { continue };
            let _span = tracing::info_span!("pass", name = def.name).entered();
            context.statistics.clear();
            watchers.iter_mut().try_for_each(|watcher| watcher.before(def, module, context))?;
            let outcome = run(module, options, context).and_then(|()| {
                verify(module, context.registry)
                    .map_err(|error| error.context(format_args!("after pass '{}'", def.name)))
            });
            if outcome.is_err() {
                watchers.iter_mut().for_each(|watcher| watcher.failed(def, module, context));
                return outcome;
            }
            tracing::info!(statistics = ?context.statistics, "done");
            watchers.iter_mut().rev().try_for_each(|watcher| watcher.after(def, module, context))?;
        }
        Ok(())
    }
}

/// The text that [`PassManager::add_pipeline`] reads.
impl fmt::Display for PassManager<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes = self.passes.iter().map(|(def, options)| match options.iter().next() {
            Some(_) => format!("{}{{{options}}}", def.name),
            None => def.name.to_owned(),
        });
        write!(f, "builtin.module({})", passes.format(","))
    }
}
