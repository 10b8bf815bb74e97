//! The flags of gaia-ml that are no options of the pipeline. Each value is neutral, or refused.
//!
//! An entry lapses as soon as the pipeline declares an option of its name.

use clap::{Arg, ArgAction, ArgMatches};
use gaia_dialects::{Result, error};
use gaia_passes::PassDef;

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

const OWN_KERNELS: &str = "it steers a kernel of gaia-ml's own; here --schedule-implementation and --layer-config do";
const OWN_SEARCH: &str = "it steers gaia-ml's own search; here there are --search-effort and --keep-measured-plan";

/// The flags here that take no value.
const SWITCHES: [&str; 4] =
    ["cnn-compact-edges", "operand-prefetch", "tensor-microkernel-finite-contract", "emit-unadmitted-candidate"];

const FLAGS: &[Flag] = &[
    refused("cnn-row-kernel", &["baseline"], OWN_KERNELS),
    refused("cnn-row-surrogate", &[], OWN_KERNELS),
    refused("float-cnn-schedule", &["auto", "baseline"], OWN_KERNELS),
    refused("cnn-compact-edges", &[], OWN_KERNELS),
    refused("operand-prefetch", &[], OWN_KERNELS),
    refused("tensor-microkernel", &["baseline", "auto"], OWN_KERNELS),
    refused("tensor-microkernel-surrogate", &[], OWN_KERNELS),
    refused("tensor-microkernel-accumulators", &["1"], OWN_KERNELS),
    refused("tensor-microkernel-unroll", &["1"], OWN_KERNELS),
    refused("tensor-microkernel-max-elements", &["256"], OWN_KERNELS),
    refused("tensor-microkernel-finite-contract", &[], OWN_KERNELS),
    refused("reduction-unroll", &[], OWN_KERNELS),
    refused("stencil-unroll", &["auto"], OWN_KERNELS),
    refused("integer-accumulators", &["1"], OWN_KERNELS),
    refused("conv-stream-layout", &["channel-planes"], OWN_KERNELS),
    refused("emit-unadmitted-candidate", &[], OWN_SEARCH),
    refused("refinement-db", &[], OWN_SEARCH),
    refused("cost-model-db", &[], OWN_SEARCH),
    refused("exhaustive-search-limit", &["64"], OWN_SEARCH),
];

fn in_force(pipeline: &PassDef) -> impl Iterator<Item = &'static Flag> {
    FLAGS.iter().filter(|flag| !pipeline.declares(flag.name))
}

pub fn flags(pipeline: &PassDef) -> impl Iterator<Item = Arg> {
    in_force(pipeline).map(|flag| {
        let arg = Arg::new(flag.name).long(flag.name).action(ArgAction::Append).hide(true);
        if SWITCHES.contains(&flag.name) { arg.num_args(0).default_missing_value("") } else { arg }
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

/// The values given for a generated flag, if the command has it.
pub fn values<'m>(matches: &'m ArgMatches, id: &str) -> impl Iterator<Item = &'m str> + use<'m> {
    matches.try_get_many::<String>(id).ok().flatten().into_iter().flatten().map(String::as_str)
}
