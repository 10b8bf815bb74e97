//! Equality saturation over the generic IR, driven by rule files.
