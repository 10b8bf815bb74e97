//! `gaia_ml show`: what the compiler has, from the records that it runs on.

use gaia_dialects::Result;
use gaia_passes::{Options, PassDef, PassManager, PassRegistry};
use gaia_target_aie1::device::{
    BANK_BYTES, BANKS, DATA_BYTES, DEVICES, Device, MAX_PLIO_MHZ, PROGRAM_BYTES, STACK_BYTES, STREAM_PORTS,
};
use gaia_target_aie1::strategy::Strategy;
use gaia_target_aie1::{Platform, STAGES};
use itertools::Itertools;
use serde_json::{Value, json};

use super::session::PIPELINE;
use gaia_target_aie1::manifest::StrategyEntry;

/// The pass that gaia-ml lists on its own, as `quantization`.
const QUANTIZER: &str = "nn-quantize";

#[derive(clap::Args)]
pub struct ShowFlags {
    /// What to list
    topic: Topic,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Topic {
    /// The stages with their passes, and the strategies
    #[value(alias = "optimisers")]
    Optimizers,
    /// The devices that --target takes
    Targets,
}

pub fn show(flags: &ShowFlags, passes: &PassRegistry) -> Result<String> {
    let (report, text) = match flags.topic {
        Topic::Optimizers => optimizers(passes)?,
        Topic::Targets => {
            let targets = DEVICES.iter().map(target).collect_vec();
            (json!({ "targets": targets }), format!("Targets:\n{}", DEVICES.iter().map(target_lines).format("")))
        }
    };
    Ok(if flags.json { format!("{report:#}\n") } else { text })
}

fn optimizers(registry: &PassRegistry) -> Result<(Value, String)> {
    let mut pipeline = PassManager::new(registry);
    pipeline.add(PIPELINE, &Options::default())?;
    let mut rest = pipeline.passes().iter().map(|(pass, _)| *pass).collect_vec();
    let (mut entries, mut text, mut earlier, mut dialect) =
        (Vec::new(), "Optimizers:\n".to_owned(), Vec::new(), "onnx");
    for &(stage, last) in STAGES {
        let count = rest.iter().position(|pass| pass.name == last).map_or(0, |last| last + 1);
        let (quantizer, others): (Vec<&PassDef>, Vec<&PassDef>) =
            rest.drain(..count).partition(|pass| pass.name == QUANTIZER);
        for (name, passes) in [(stage, others), ("quantization", quantizer)] {
            if passes.is_empty() {
                continue;
            }
            let converted = passes.iter().rev().find_map(|pass| pass.name.strip_prefix("convert-")?.split_once("-to-"));
            let result = converted.map_or(if stage == "schedule" { "sched" } else { dialect }, |(_, to)| to);
            text += &format!("  {name} ({dialect} -> {result})\n");
            text.extend(passes.iter().map(|pass| format!("    {}: {}\n", pass.name, pass.summary)));
            entries.push(json!({
                "name": name,
                "stage": format!("{dialect} -> {result}"),
                "description": passes.iter().map(|pass| pass.summary).join(" "),
                "runs_on": dialect,
                "dependencies": earlier,
                "status": "implemented",
                "inspect_stage": stage,
                "passes": passes.iter().map(|pass| pass.name).collect_vec(),
            }));
            earlier.push(name);
            dialect = result;
        }
    }
    text += "\nStrategies, for --schedule-implementation:\n";
    for strategy in Strategy::all() {
        let names = [strategy.name].into_iter().chain(strategy.aliases.iter().copied()).join(", ");
        text += &format!("  {names} ({})\n    {}\n", strategy.contract.kinds.iter().format(", "), strategy.summary);
    }
    Ok((json!({ "optimizers": entries, "strategies": Strategy::all().map(StrategyEntry::from).collect_vec() }), text))
}

fn target(device: &Device) -> Value {
    let usual = Platform::default();
    json!({
        "target_id": device.aliases.first(),
        "name": "aie-v1",
        "device": device.name,
        "aliases": device.aliases,
        "part": device.part,
        "default": device == usual.device,
        "clock_hz": (device.clock_mhz * 1e6) as u64,
        "columns": device.columns,
        "rows": device.rows,
        "compute_tiles": device.tile_count(),
        "memory_tiles": 0,
        "tile_memory_bytes": DATA_BYTES,
        "local_memory_banks": BANKS,
        "local_memory_bank_bytes": BANK_BYTES,
        "program_memory_bytes": PROGRAM_BYTES,
        "default_stack_bytes": STACK_BYTES,
        "interface": {
            "stream_width_bits": 32,
            "max_input_streams_per_kernel": STREAM_PORTS,
            "max_output_streams_per_kernel": STREAM_PORTS,
            "default_plio_frequency_mhz": usual.plio_mhz,
            "max_plio_frequency_mhz": MAX_PLIO_MHZ,
        },
    })
}

fn target_lines(device: &Device) -> String {
    let Device { name, aliases, part, columns, rows, clock_mhz, .. } = device;
    let default = if device == Platform::default().device { ", the default" } else { "" };
    format!(
        "  {name}{default} (also {}, {part})\n    AIE v1 at {clock_mhz} MHz; {columns} x {rows} = {} tiles, \
         each with {DATA_BYTES} bytes of data and {PROGRAM_BYTES} of code\n",
        aliases.join(", "),
        device.tile_count(),
    )
}
