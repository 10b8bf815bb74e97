//! The passes from an imported model to a placed graph, and the stages that they pass through.

use gaia_passes::PassDef;

const PASSES: &[&str] = &[
    "aie1-interface",
    "convert-onnx-to-nn",
    "nn-fix-ports",
    "nn-make-reloadable",
    "simplify",
    "fold-forest-inputs",
    "fold-thresholds",
    "canonicalize",
    "cse",
    "dce",
    "check-supported",
    "nn-expand-attention",
    "nn-quantize",
    "nn-assign-layouts",
    "convert-nn-to-loop",
    "aie1-schedule",
    "check-precision",
    "convert-sched-to-kernel",
    "kernel-expand-math",
    "kernel-simplify",
    "convert-kernel-to-aie1",
    "aie1-place",
];

/// Each stage after `raw`, and the pass that ends it.
pub const STAGES: &[(&str, &str)] = &[
    ("algebra", "simplify"),
    ("canonicalize", "dce"),
    ("math", "nn-quantize"),
    ("layout", "nn-assign-layouts"),
    ("loop", "convert-nn-to-loop"),
    ("schedule", "aie1-schedule"),
    ("kernel", "kernel-simplify"),
    ("constraints", "aie1-place"),
    ("aie1", "aie1-place"),
];

pub fn pipeline() -> PassDef {
    PassDef::pipeline("gaia-aie1-pipeline", "Compiles an imported model into a placed AI Engine graph.", PASSES)
}
