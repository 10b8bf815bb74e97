//! The pass `lab-expand`, whose rules are compiled into the tool.

use gaia_passes::{PassDef, saturate};
use gaia_rewrites::RuleSet;

pub fn pass() -> PassDef {
    saturate::with_options(PassDef::new("lab-expand", "Spells lab ops in nn.", |module, options, context| {
        let mut rules = RuleSet::default();
        rules.add_text("lab.rules", include_str!("../lab.rules"), context.registry)?;
        saturate::run(rules, module, options, context)
    }))
}
