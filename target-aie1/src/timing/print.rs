//! The pass that shows what the timing model makes of a module.

use gaia_dialects::Result;
use gaia_dialects::ir::Module;
use gaia_passes::{Context, Options, PassDef};
use itertools::Itertools;

use super::core::code::{Part, Scheduled};
use super::core::program::Instr;
use super::{analyse, compile};
use crate::aie1::Graph;

pub fn pass() -> PassDef {
    PassDef::new(
        "aie1-print-timing",
        "Reports the modelled cycles of each block, loop and kernel, and of the graph.",
        run,
    )
    .option("bundles", "false", "Also show each bundle of the schedules.")
    .option("burst", "", "Also time a burst of this many events.")
}

fn run(module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    let (graph, timing) = (Graph::new(module)?, analyse(module)?);
    let mut printer = Printer { lines: Vec::new(), bundles: options.get("bundles")? };
    for (kernel, timed) in graph.kernels.iter().zip(&timing.kernels) {
        let (name, footprint) = (kernel.name.escape_debug(), timed.footprint);
        printer.lines.push(format!(
            "kernel '{name}': busy {}, stalled {}, code {} bytes, spills {} bytes",
            cycles(timed.busy),
            cycles(timed.stalled),
            footprint.code_bytes,
            footprint.spill_bytes
        ));
        printer.parts(&compile(kernel)?.1.parts, "  ");
    }
    let time =
        |time: f64| format!("{} cycles, {:.4} us (modelled)", cycles(time), graph.platform.device.microseconds(time));
    printer.lines.push(format!("first output: {}", time(timing.first_output)));
    printer.lines.push(format!("interval: {}, set by {}", time(timing.interval), timing.bottleneck));
    if let Some(events) = options.optional::<std::num::NonZeroUsize>("burst")? {
        printer.lines.push(format!("burst of {events}: {}", time(timing.burst(events.get())?)));
    }
    context.report.extend(printer.lines.into_iter().map(|line| line + "\n"));
    Ok(())
}

fn cycles(time: f64) -> f64 {
    (time * 100.0).round() / 100.0
}

struct Printer {
    lines: Vec<String>,
    bundles: bool,
}

impl Printer {
    fn parts(&mut self, parts: &[Part], indent: &str) {
        for part in parts.iter().filter(|part| part.cycles() > 0) {
            let (cycles, inner) = (part.cycles(), format!("{indent}  "));
            match part {
                Part::Block(scheduled, _) => self.block(scheduled, format!("{indent}block: {cycles} cycles"), &inner),
                Part::Pipelined(trips, scheduled, _) => {
                    let (period, stages) = (scheduled.schedule.period, scheduled.stages());
                    let bound = scheduled.bound.iter().join("");
                    let title = format!(
                        "{indent}loop of {trips}: {cycles} cycles, II {period}, stages {stages}, bound by {bound}"
                    );
                    self.block(scheduled, title, &inner);
                }
                Part::Nest(trips, body) => {
                    self.lines.push(format!("{indent}outer loop of {trips}: {cycles} cycles"));
                    self.parts(body, &inner);
                }
            }
        }
    }

    fn block(&mut self, Scheduled { block, schedule, .. }: &Scheduled, title: String, indent: &str) {
        self.lines.push(match schedule.bank_stalls() {
            0 => title,
            stalls => format!("{title}, bank conflicts {stalls}"),
        });
        let issued = schedule.issues.iter().zip(&block.instrs).filter(|_| self.bundles);
        for (cycle, bundle) in &issued.sorted_by_key(|&(issue, _)| issue).chunk_by(|((cycle, _), _)| *cycle) {
            let mut slots =
                bundle.map(|((_, slot), instr)| format!("{} {}", format!("{slot:?}").to_uppercase(), show(instr)));
            self.lines.push(format!("{indent}{cycle:4}: {}", slots.join(" | ")));
        }
    }
}

/// With values numbered within the block. The settings that it reads are left out.
fn show(instr: &Instr) -> String {
    let output = instr.output.map(|value| format!("v{value} = ")).unwrap_or_default();
    let inputs = instr.inputs.iter().filter(|input| !input.is_setting()).map(|input| format!("v{}", input.value));
    let memory = instr.access().map(|access| format!("array{}[{}]", access.array, access.offset));
    let port = instr.transfer().map(|(port, _)| format!("port{port}"));
    format!("{output}{} {}", instr.kind.spec().name, inputs.chain(memory).chain(port).join(", ")).trim_end().to_string()
}
