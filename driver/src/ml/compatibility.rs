//! The flags of gaia-ml that are no options of the pipeline. Each value is neutral, or refused.
//!
//! An entry lapses as soon as the pipeline declares an option of its name.

use clap::{Arg, ArgAction, ArgMatches};
use gaia_dialects::{Result, error};
use gaia_passes::PassDef;

use super::flags::values;

struct Flag {
    name: &'static str,
    /// The values that ask for what happens anyway.
    neutral: &'static [&'static str],
    /// Why any other value is refused.
    reason: &'static str,
}

const fn refused(name: &'static str, neutral: &'static [&'static str], reason: &'static str) -> Flag {
    Flag { name, neutral, reason }
}

const FLOAT_ONLY: &str = "GAIA generates float32 kernels only";
const SCHEDULED: &str = "the scheduler decides this; edit the IR at stage schedule with gaia-opt to overrule it";
const NO_TARGET: &str = "GAIA minimises the latency and reports it, but does not search for a target";

/// The one flag here that takes no value.
const NO_SHAPE_INFERENCE: &str = "no-shape-inference";

const FLAGS: &[Flag] = &[
    refused("quantize", &["float32"], FLOAT_ONLY),
    refused("schedule-dtype", &["float32"], FLOAT_ONLY),
    refused("calibration-data", &[], FLOAT_ONLY),
    refused("schedule-objective", &["auto"], "GAIA has one latency objective"),
    refused("latency-metric", &["balanced"], "GAIA has one latency objective"),
    refused("schedule-implementation", &["auto"], SCHEDULED),
    refused("weight-layout", &["auto"], SCHEDULED),
    refused("multi-tile", &["none"], SCHEDULED),
    refused("tile-output", &[], SCHEDULED),
    refused("tile-batch", &[], SCHEDULED),
    refused("tile-input", &[], SCHEDULED),
    refused("vector-lanes", &["8"], "a float32 vector has 8 lanes"),
    refused("interface", &["auto", "stream"], "GAIA's kernels exchange data through streams only"),
    refused("io-vectorization", &["auto"], "GAIA pads an event only as its port requires; manifest.json says how"),
    refused("max-plios", &[], "GAIA uses one PLIO for each input and output"),
    refused("target-latency-us", &[], NO_TARGET),
    refused("preferred-ii-us", &[], NO_TARGET),
    refused("required-ii-us", &[], NO_TARGET),
    refused("required-first-output-us", &[], NO_TARGET),
    refused("calibration-db", &[], "GAIA reads no measurements; its latencies are modelled"),
    refused(NO_SHAPE_INFERENCE, &[], "GAIA needs every shape, and infers them itself"),
];

fn in_force(pipeline: &PassDef) -> impl Iterator<Item = &'static Flag> {
    FLAGS.iter().filter(|flag| !pipeline.declares(flag.name))
}

pub fn flags(pipeline: &PassDef) -> impl Iterator<Item = Arg> {
    in_force(pipeline).map(|flag| {
        let arg = Arg::new(flag.name).long(flag.name).action(ArgAction::Append).hide(true);
        if flag.name == NO_SHAPE_INFERENCE { arg.num_args(0).default_missing_value("") } else { arg }
    })
}

pub fn check(matches: &ArgMatches, pipeline: &PassDef) -> Result<()> {
    for flag in in_force(pipeline) {
        if let Some(value) = values(matches, flag.name).find(|value| !flag.neutral.contains(value)) {
            let given = format!("--{} {value}", flag.name);
            let or_else = if flag.neutral.is_empty() {
                String::new()
            } else {
                format!(", or give {}", flag.neutral.join(" or "))
            };
            let refusal = error!("{} is not supported: {}", given.trim_end(), flag.reason);
            return Err(refusal.help(format!("leave the flag out{or_else}")));
        }
    }
    Ok(())
}
