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

/// The one flag here that takes no value.
const NO_SHAPE_INFERENCE: &str = "no-shape-inference";

const FLAGS: &[Flag] = &[
    refused("preferred-ii-us", &[], "--target-latency-us sets an interval to aim for"),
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
