//! Rules loaded from files, and the files that are built in.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gaia_dialects::ir::{Code, Registry};
use gaia_dialects::{Result, ensure, error};

use crate::Functions;
use crate::language::{Rule, parse};

const MAX_FILE_BYTES: u64 = 1 << 24;

/// A file of rules that is compiled into the program.
#[derive(Clone, Copy, Debug)]
pub struct RuleFile {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! built_in {
    ($($name:literal),+) => {
        &[$(RuleFile { name: concat!("rewrites/rules/", $name), text: include_str!(concat!("../rules/", $name)) }),+]
    };
}

/// The rules of the pass `convert-onnx-to-nn`.
pub const ONNX: &[RuleFile] = built_in!("onnx/activations.rules", "onnx/functions.rules", "onnx/layers.rules");
/// The rules of the pass `simplify`.
pub const SIMPLIFY: &[RuleFile] = built_in!("algebra.rules", "views.rules");
/// The rules that the pass `canonicalize` adds to those.
pub const CANONICALIZE: &[RuleFile] = built_in!(
    "dense.rules",
    "conv.rules",
    "motion.rules",
    "attention.rules",
    "pruning.rules",
    "graphs.rules",
    "means.rules"
);

/// Rules that are parsed and ready to apply.
///
/// ```
/// use gaia_dialects::ir::parse;
/// use gaia_rewrites::{RuleSet, Settings, saturate};
///
/// let text = r#"func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
///   %0 = "nn.neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
///   %1 = "nn.max"(%0, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
///   return %1 : tensor<4xf32>
/// }"#;
/// let (registry, mut module) = (gaia_dialects::registry(), parse("model.mlir", text)?);
/// let mut rules = RuleSet::default();
/// rules.add_text("my.rules", "exact rule abs_from_max: max(x, -x) => abs(x)", &registry)?;
/// saturate(&mut module.ops[0], &rules, &registry, &Settings::default())?;
/// assert!(module.to_string().contains("nn.abs"));
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    /// What the files that are added from now on may call.
    pub functions: Functions,
    rules: Vec<Rule>,
}

impl RuleSet {
    /// The rules of a user's files.
    pub fn load(files: &[impl AsRef<Path>], registry: &Registry) -> Result<Self> {
        let mut rules = Self::default();
        files.iter().try_for_each(|file| rules.add_file(file.as_ref(), registry))?;
        Ok(rules)
    }

    pub fn add_file(&mut self, file: &Path, registry: &Registry) -> Result<()> {
        let name = file.display().to_string();
        let unreadable = |cause| error!("cannot read the rule file {name}: {cause}").code(Code::CompileException);
        let text =
            File::open(file).and_then(|file| io::read_to_string(file.take(MAX_FILE_BYTES))).map_err(unreadable)?;
        ensure!((text.len() as u64) < MAX_FILE_BYTES, "{name} is too large for a rule file");
        self.add_text(&name, &text, registry)
    }

    pub fn add_text(&mut self, name: &str, text: &str, registry: &Registry) -> Result<()> {
        self.rules.extend(parse(name, text, registry, &self.functions)?);
        Ok(())
    }

    pub fn add_built_in(&mut self, files: &[RuleFile], registry: &Registry) -> Result<()> {
        let start = self.rules.len();
        files.iter().try_for_each(|file| self.add_text(file.name, file.text, registry))?;
        self.rules[start..].iter_mut().for_each(|rule| rule.built_in = true);
        Ok(())
    }

    pub fn leave_out(&mut self, names: &[&str]) {
        self.rules.retain(|rule| !names.contains(&&*rule.name));
    }

    /// Only the rules that give custom operators their meaning.
    pub fn definitions(mut self) -> Self {
        self.rules.retain(Rule::is_definition);
        self
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Rule) -> bool) {
        self.rules.retain(keep);
    }

    pub(crate) fn rules(&self) -> &[Rule] {
        &self.rules
    }
}
