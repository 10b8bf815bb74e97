//! The manifest's `schedule.options`: the flags, with numbers as numbers, and under gaia-ml's names too.

use gaia_passes::Options;
use gaia_target_aie1::manifest::{Constraints, Manifest};
use serde_json::{Map, Value};

/// These are there even when unset.
const ALWAYS: [&str; 12] = [
    "tile_batch",
    "tile_input",
    "tile_output",
    "target_latency_us",
    "preferred_ii_us",
    "required_ii_us",
    "required_first_output_us",
    "max_tiles",
    "exact_tiles",
    "max_kernels",
    "memory_limit_bytes",
    "plio_frequency_mhz",
];
/// gaia-ml's name for an option, and ours. The first that is set holds.
const RENAMED: [(&str, &[&str]); 3] = [
    ("objective", &["schedule_objective"]),
    ("implementation", &["schedule_implementation"]),
    ("dtype", &["quantize", "schedule_dtype"]),
];
/// These name files, whatever they look like.
const PATHS: [&str; 4] = ["rules", "layer_config", "calibration_data", "data_file"];

/// Adds the options that were given to those that the search reported.
pub fn record_options(manifest: &mut Manifest, given: &Options) {
    let Some(schedule) = &mut manifest.schedule else { return };
    let searched = schedule.options.iter();
    let searched =
        searched.map(|(name, value)| value.as_str().map_or((name.clone(), value.clone()), |text| typed(name, text)));
    let mut options: Map<_, _> = searched.chain(given.iter().map(|(name, text)| typed(name, text))).collect();
    if let Some(Constraints { architecture, kernels, .. }) = &manifest.constraints {
        options.extend(kernels.first().map(|kernel| ("memory_limit_bytes".into(), kernel.memory.limit_bytes.into())));
        options.insert("plio_frequency_mhz".into(), architecture.plio_frequency_mhz.into());
    }
    for name in ALWAYS {
        options.entry(name).or_insert(Value::Null);
    }
    for (theirs, ours) in RENAMED {
        let value = ours.iter().find_map(|name| options.get(*name)).cloned();
        options.insert(theirs.to_owned(), value.unwrap_or_default());
    }
    schedule.options = options;
}

fn typed(name: &str, text: &str) -> (String, Value) {
    let name = name.replace('-', "_");
    let number = text.parse::<u64>().map(Value::from).or_else(|_| text.parse::<f64>().map(Value::from)).ok();
    let value = number.or_else(|| text.parse::<bool>().ok().map(Value::from)).filter(|_| !PATHS.contains(&&*name));
    (name, value.unwrap_or_else(|| text.into()))
}
