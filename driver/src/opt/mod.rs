//! `gaia-opt`: reads IR, runs passes, prints IR.

mod expect;
mod flags;
mod numerics;
mod pipeline;
mod reference;
mod watch;

use std::process::ExitCode;

use gaia_dialects::ir::Module;
use gaia_dialects::{Result, ensure};
use gaia_passes::{Context, Instrumentation, PassManager};
use gaia_rewrites::{RuleSet, check_rules};

pub(crate) use self::flags::Flags;
use self::numerics::NumericsCheck;
use self::watch::{IrPrinter, Meter};
use crate::ir_file::{self, STANDARD, Source, show, show_diagnostics};
use crate::{Toolchain, logging, mlir};

const SPLIT_MARKER: &str = "// -----";

/// The exit status. Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    CheckFailed = 1,
    Error = 2,
}

/// The whole program, for the dialects and passes of `toolchain`.
pub fn main(toolchain: &Toolchain) -> ExitCode {
    let flags = Flags::from_command_line(&toolchain.passes);
    logging::init(flags.verbose);
    let status = run(&flags, toolchain).unwrap_or_else(|error| {
        show_diagnostics(&error.0, None);
        Status::Error
    });
    ExitCode::from(status as u8)
}

fn run(flags: &Flags, toolchain: &Toolchain) -> Result<Status> {
    if let Some(text) = listing(flags, toolchain) {
        return ir_file::write(&flags.output, text.as_bytes()).map(|()| Status::Done);
    }
    let manager = pipeline::build(flags, &toolchain.passes)?;
    if !flags.check_rules.is_empty() {
        ensure!(manager.passes().is_empty(), "--check-rules runs no passes");
        let report = check_rules(&RuleSet::load(&flags.check_rules, &toolchain.dialects)?);
        ir_file::write(&flags.output, report.to_string().as_bytes())?;
        return Ok(if report.passed() { Status::Done } else { Status::CheckFailed });
    }
    ensure!(!flags.numerics.verify_numerics || !manager.passes().is_empty(), "--verify-numerics needs a pass to check");
    if flags.watch.dump_pass_pipeline {
        show(format_args!("Pass Manager with {} passes:\n{manager}\n", manager.passes().len()));
    }
    let mut job = Job { flags, toolchain, manager, meter: Meter::start(), output: Vec::new() };
    let source = Source::read(&flags.input)?;
    let mut status = Status::Done;
    if flags.split_input_file {
        for (index, part) in split(&source).enumerate() {
            if index > 0 {
                job.output.extend(format!("{SPLIT_MARKER}\n").bytes());
            }
            status = status.max(job.process(&part));
        }
    } else {
        status = job.process(&source);
    }
    job.meter.report(&flags.watch);
    // A failed run leaves a file as it was, but a pipe still gets the parts that succeeded.
    if status == Status::Done || flags.output == *STANDARD {
        ir_file::write(&flags.output, &job.output)?;
    }
    Ok(status)
}

fn listing(flags: &Flags, toolchain: &Toolchain) -> Option<String> {
    let passes = flags.list_passes.then(|| reference::pass_list(&toolchain.passes));
    let dialects = flags.show_dialects.then(|| reference::dialect_list(&toolchain.dialects));
    passes.or(dialects).or(flags.print_reference.map(|page| reference::page(page, toolchain)))
}

/// The parts between markers, each after enough empty lines to keep its line numbers.
fn split(source: &Source) -> impl Iterator<Item = Source> {
    let mut parts = vec![(0, String::new())];
    for (number, line) in (1..).zip(source.text.split_inclusive('\n')) {
        match parts.last_mut() {
            Some((_, text)) if line.trim() != SPLIT_MARKER => text.push_str(line),
            _ => parts.push((number, String::new())),
        }
    }
    parts.into_iter().map(|(skipped, text)| Source { name: source.name.clone(), text: "\n".repeat(skipped) + &text })
}

struct Job<'a> {
    flags: &'a Flags,
    toolchain: &'a Toolchain,
    manager: PassManager<'a>,
    meter: Meter,
    output: Vec<u8>,
}

impl Job<'_> {
    /// Transforms one input, and shows or checks its diagnostics.
    fn process(&mut self, source: &Source) -> Status {
        let mut context = self.toolchain.context();
        let mut status = self.transform(source, &mut context).unwrap_or_else(|error| {
            context.diagnostics.extend(error.0);
            Status::Error
        });
        show(&context.report);
        let mut diagnostics = context.diagnostics;
        if self.flags.verify_diagnostics {
            (status, diagnostics) = match expect::mismatches(source, &diagnostics) {
                Ok(mismatches) if mismatches.is_empty() => (Status::Done, mismatches),
                Ok(mismatches) => (Status::CheckFailed, mismatches),
                Err(error) => (Status::Error, error.0),
            };
        }
        show_diagnostics(&diagnostics, Some(source));
        status
    }

    fn transform(&mut self, source: &Source, context: &mut Context) -> Result<Status> {
        let (flags, options) = (self.flags, self.flags.print_options());
        let mut module: Module = self.meter.time("Parser", || source.parse())?;
        let mut printer = IrPrinter::new(&flags.watch, options);
        let mut check = flags.numerics.verify_numerics.then(|| NumericsCheck::new(&flags.numerics));
        // The last watcher is the closest to the pass: the meter times no other, and the IR is printed before it is judged.
        let mut watchers: Vec<&mut dyn Instrumentation> = check.iter_mut().map(|check| check as _).collect();
        watchers.extend([&mut printer as &mut dyn Instrumentation, &mut self.meter]);
        match self.manager.run(&mut module, context, &mut watchers) {
            Err(verdict) if check.as_ref().is_some_and(|check| check.found_change) => {
                context.diagnostics.extend(verdict.0);
                return Ok(Status::CheckFailed);
            }
            outcome => outcome?,
        }
        check.map(NumericsCheck::finish).transpose()?;
        let print = || match flags.emit_bytecode {
            true => mlir::write_bytecode(&module),
            false if flags.emit_linalg => mlir::export_linalg(&module).map(String::into_bytes),
            false => Ok(module.print(options).to_string().into_bytes()),
        };
        self.output.extend(self.meter.time("Output", print)?);
        Ok(Status::Done)
    }
}
