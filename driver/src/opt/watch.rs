//! What `gaia-opt` can show of a running pipeline: the IR, times and counts.

use std::time::{Duration, Instant};

use gaia_dialects::Result;
use gaia_dialects::ir::{Module, PrintOptions};
use gaia_passes::{Context, Instrumentation, PassDef};

use super::flags::WatchFlags;
use crate::ir_file::show;

/// Prints the IR around passes.
pub struct IrPrinter<'a> {
    flags: &'a WatchFlags,
    options: PrintOptions,
    /// The whole text before the running pass, if a change is to be detected.
    before: Option<String>,
}

impl<'a> IrPrinter<'a> {
    pub fn new(flags: &'a WatchFlags, options: PrintOptions) -> Self {
        Self { flags, options, before: None }
    }

    fn dump(&self, title: std::fmt::Arguments, module: &Module) {
        show(format_args!("// -----// IR Dump {title} //----- //\n{}\n", module.print(self.options)));
    }

    fn prints_after(&self, pass: &PassDef) -> bool {
        let named = &self.flags.mlir_print_ir_after;
        self.flags.mlir_print_ir_after_all
            || named.iter().any(|name| name == pass.name)
            || (named.is_empty() && self.flags.mlir_print_ir_after_change)
    }
}

impl Instrumentation for IrPrinter<'_> {
    fn before(&mut self, pass: &PassDef, module: &Module, _: &mut Context) -> Result<()> {
        if self.flags.mlir_print_ir_before_all || self.flags.mlir_print_ir_before.iter().any(|name| name == pass.name) {
            self.dump(format_args!("Before {}", pass.name), module);
        }
        self.before = (self.flags.mlir_print_ir_after_change && self.prints_after(pass)).then(|| module.to_string());
        Ok(())
    }

    fn after(&mut self, pass: &PassDef, module: &Module, _: &mut Context) -> Result<()> {
        if self.prints_after(pass) && self.before.take().is_none_or(|before| before != module.to_string()) {
            self.dump(format_args!("After {}", pass.name), module);
        }
        Ok(())
    }

    fn failed(&mut self, pass: &PassDef, module: &Module, _: &mut Context) {
        if self.flags.mlir_print_ir_after_failure || self.prints_after(pass) {
            self.dump(format_args!("After {} Failed", pass.name), module);
        }
    }
}

/// Records the time and the counts of each step.
pub struct Meter {
    start: Instant,
    step_start: Instant,
    times: Vec<(&'static str, Duration)>,
    statistics: String,
}

impl Meter {
    pub fn start() -> Self {
        Self { start: Instant::now(), step_start: Instant::now(), times: Vec::new(), statistics: String::new() }
    }

    pub fn time<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.times.push((step, start.elapsed()));
        result
    }

    pub fn report(&self, flags: &WatchFlags) {
        if flags.mlir_pass_statistics {
            show(format_args!("{}{}", banner("Pass statistics report"), self.statistics));
        }
        if flags.mlir_timing {
            let total = self.start.elapsed();
            let rest = total.saturating_sub(self.times.iter().map(|(_, time)| *time).sum());
            show(format_args!("{}  ----Wall Time----  ----Name----\n", banner("Execution time report")));
            for (name, time) in self.times.iter().chain(&[("Rest", rest), ("Total", total)]) {
                let share = 100.0 * time.div_duration_f64(total);
                show(format_args!("  {:8.4} ({share:5.1}%)  {name}\n", time.as_secs_f64()));
            }
        }
    }
}

fn banner(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!("{rule}\n{:>25}... {title} ...\n{rule}\n", "")
}

impl Instrumentation for Meter {
    fn before(&mut self, _: &PassDef, _: &Module, _: &mut Context) -> Result<()> {
        self.step_start = Instant::now();
        Ok(())
    }

    fn after(&mut self, pass: &PassDef, _: &Module, context: &mut Context) -> Result<()> {
        self.times.push((pass.name, self.step_start.elapsed()));
        self.statistics += &format!("{}\n", pass.name);
        self.statistics.extend(context.statistics.iter().map(|(name, count)| format!("  (S) {count} {name}\n")));
        Ok(())
    }

    fn failed(&mut self, pass: &PassDef, _: &Module, _: &mut Context) {
        self.times.push((pass.name, self.step_start.elapsed()));
    }
}
