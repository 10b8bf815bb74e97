//! `--verify-numerics`: interprets every function after every pass, and stops at the first change.

use gaia_dialects::builtin::events_per_call;
use gaia_dialects::ir::{Diagnostic, Module, Op, Registry, Severity};
use gaia_dialects::{Result, bail, ensure, error};
use gaia_passes::{Context, Instrumentation, PassDef};

use super::flags::NumericsFlags;
use crate::rows::{self, Columns, Rows};
use gaia_dialects::Interpreter;

/// What a function computed when it could first be interpreted.
struct Baseline {
    events: Rows,
    results: Rows,
    /// For each column of the results, the change allowed.
    margins: Vec<f64>,
}

pub struct NumericsCheck<'a> {
    flags: &'a NumericsFlags,
    /// For each function in order, its baseline or why it has none yet. Empty before the first pass.
    baselines: Vec<Result<Baseline>>,
    /// Whether the error that stopped the pipeline was this check's verdict.
    pub found_change: bool,
}

impl<'a> NumericsCheck<'a> {
    pub fn new(flags: &'a NumericsFlags) -> Self {
        Self { flags, baselines: Vec::new(), found_change: false }
    }

    /// Call it after the last pass: a function that never ran has not passed.
    pub fn finish(self) -> Result<()> {
        ensure!(!self.baselines.is_empty(), "--verify-numerics found no function to check");
        let never_ran = self.baselines.into_iter().find_map(Result::err);
        never_ran.map_or(Ok(()), |error| Err(error.context("--verify-numerics cannot run this function")))
    }

    fn baseline(&self, function: &Op, context: &mut Context) -> Result<Baseline> {
        let interpreter = Interpreter::for_function(function, context.registry)?;
        let events = match &self.flags.data_file {
            Some(path) => {
                let file = rows::read(path, &Columns::of_model(function)?)?;
                context.diagnostics.extend(file.notes);
                file.rows
            }
            None => rows::random(self.flags.events.get().into(), interpreter.row_width(), self.flags.seed)?,
        };
        let (results, stacked) = (interpreter.run_rows(&events)?, events_per_call(function)?);
        let mut margins = Vec::new();
        for output in function.regions.iter().flat_map(|body| body.yielded()) {
            let (start, width) = (margins.len(), output.ty().count() / stacked);
            let values = results.iter().flat_map(|row| row.iter().skip(start).take(width));
            let largest = values.filter(|value| value.is_finite()).fold(0.0, |largest, value| value.abs().max(largest));
            margins.resize(start + width, self.flags.tolerance * f64::from(largest));
        }
        Ok(Baseline { events, results, margins })
    }
}

impl Baseline {
    fn compare(&self, function: &Op, registry: &Registry) -> Result<()> {
        let results = Interpreter::for_function(function, registry)?.run_rows(&self.events)?;
        for (event, (before, after)) in (1..).zip(self.results.iter().zip(&results)) {
            ensure!(before.len() == after.len(), "an event had {} results, and now has {}", before.len(), after.len());
            for (column, ((&was, &now), &margin)) in (1..).zip(before.iter().zip(after).zip(&self.margins)) {
                let close = (f64::from(was) - f64::from(now)).abs() <= margin;
                if !(close || was == now || (was.is_nan() && now.is_nan())) {
                    bail!("result {column} of event {event} was {was:?}, and is now {now:?} ({margin:.1e} allowed)");
                }
            }
        }
        Ok(())
    }
}

impl Instrumentation for NumericsCheck<'_> {
    fn before(&mut self, _: &PassDef, module: &Module, context: &mut Context) -> Result<()> {
        if self.baselines.is_empty() {
            let baseline = |f: &Op| self.baseline(f, context).map_err(|error| error.at(&f.location));
            self.baselines = module.functions().map(baseline).collect();
        }
        Ok(())
    }

    fn after(&mut self, pass: &PassDef, module: &Module, context: &mut Context) -> Result<()> {
        let changed = format!("pass '{}' changed the numbers", pass.name);
        if module.functions().count() != self.baselines.len() {
            self.found_change = true;
            return Err(error!("it added or removed a function").context(changed));
        }
        for (index, function) in module.functions().enumerate() {
            if let Ok(baseline) = &self.baselines[index] {
                let outcome = baseline.compare(function, context.registry);
                self.found_change = outcome.is_err();
                outcome.map_err(|error| error.context(&changed).at(&function.location))?;
            } else if let Ok(baseline) = self.baseline(function, context) {
                let message = format!("numbers are checked only after pass '{}': no earlier form runs", pass.name);
                context.diagnostics.push(Diagnostic::new(Severity::Warning, message).at(&function.location));
                self.baselines[index] = Ok(baseline);
            }
        }
        Ok(())
    }
}
