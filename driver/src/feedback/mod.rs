//! Measurements from Vitis's aiesimulator.

pub mod beats;
