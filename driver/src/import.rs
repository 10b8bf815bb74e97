//! The flags of the importer, which `gaia_ml` and `gaia-translate` share.

use std::path::PathBuf;

use gaia_dialects::Result;
use gaia_dialects::ir::{Builder, Registry};
use gaia_dialects::nn::states;
use gaia_dialects::onnx::{ImportOptions, Imported, InputShape, Model};
use gaia_rewrites::{OnnxLowering, RuleSet};

#[derive(clap::Args, Clone, Debug)]
pub struct ImportFlags {
    /// An input's static shape, such as 1,18,18,2. With several inputs, repeat it as NAME=1,16
    #[arg(long, value_name = "[NAME=]DIMS")]
    pub input_shape: Vec<InputShape>,
    /// A file of rewrite rules, which may expand custom operators. It can be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Keep this output on the tiles as that input of the next event, starting from zeros. It can be repeated
    #[arg(long, value_name = "OUTPUT=INPUT")]
    pub state: Vec<states::Pair>,
}

impl ImportFlags {
    pub fn import(&self, model: &Model, registry: &Registry) -> Result<Imported> {
        let mut imported = self.with_options(registry, |options| model.import(options))?;
        imported.module.functions_mut().try_for_each(|function| states::connect(function, &self.state))?;
        Ok(imported)
    }

    pub fn with_options<T>(&self, registry: &Registry, work: impl FnOnce(ImportOptions) -> Result<T>) -> Result<T> {
        let rules = RuleSet::load(&self.rules, registry)?;
        let expansions = |operands: &[_], attrs: &_| rules.expansion_types(operands, attrs);
        let lowering = OnnxLowering::new(rules.clone(), registry)?;
        let lower = |op: &_, builder: &mut Builder| lowering.lower(op, builder);
        work(ImportOptions { input_shapes: &self.input_shape, expansions: Some(&expansions), lowering: Some(&lower) })
    }
}
