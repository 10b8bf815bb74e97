//! The passes that run rules by equality saturation.

use std::path::Path;

use gaia_dialects::ir::{Code, Module, Registry};
use gaia_dialects::{Result, error, nn};
use gaia_rewrites::{CANONICALIZE, RuleFile, RuleSet, SIMPLIFY, Settings, saturate};

use crate::quantize::{Precision, with_type_options};
use crate::{Context, Options, PassDef, reloadable};

pub fn passes() -> [PassDef; 3] {
    [
        PassDef::new(
            "simplify",
            "Applies algebraic identities, folds constants and cancels views.",
            |module, options, context| run_built_in(&[SIMPLIFY], module, options, context),
        ),
        with_type_options(PassDef::new(
            "canonicalize",
            "Simplifies, forms dense layers and convolutions, folds scales, shifts and activations into them, and merges them by cost.",
            canonicalize,
        )),
        PassDef::new("saturate", "Applies only the rules of the given files.", |module, options, context| {
            run_built_in(&[], module, options, context)
        }),
    ]
    .map(with_options)
}

/// Declares the options that [`run`] reads.
pub fn with_options(pass: PassDef) -> PassDef {
    with_rules_option(pass)
        .option("exact-only", "false", "Use only the rules that change no bit of any result.")
        .option("max-nodes", "", "The most nodes in an e-graph. If unset: 10000, and 40 for each op.")
        .option("max-iterations", "64", "The most times that the rules are matched against one e-graph.")
        .option(
            "explain-rules",
            "false",
            "Tell which rules made the result, which declined, and why saturation stopped.",
        )
        .option("egraph-dot", "", "Write the e-graph to this file, as Graphviz.")
}

/// Declares the option that [`add_rule_files`] reads.
pub(crate) fn with_rules_option(pass: PassDef) -> PassDef {
    pass.option("rules", "", "Files of further rewrite rules, separated by commas.")
}

pub(crate) fn add_rule_files(rules: &mut RuleSet, options: &Options, registry: &Registry) -> Result<()> {
    for value in options.all("rules") {
        // A file's own name may hold a comma.
        let files = if Path::new(value).exists() { vec![value] } else { value.split(',').map(str::trim).collect() };
        files.into_iter().try_for_each(|file| rules.add_file(file.as_ref(), registry))?;
    }
    Ok(())
}

fn canonicalize(module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    for body in module.bodies_mut() {
        nn::collect_takes(body, context.registry)?;
    }
    run_built_in(&[SIMPLIFY, CANONICALIZE], module, options, context)
}

fn run_built_in(groups: &[&[RuleFile]], module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    let mut rules = RuleSet::default();
    if has_integers(module, options) {
        rules.functions.assume_integers();
    }
    rules.add_built_in(&groups.concat(), context.registry)?;
    if module.functions().any(reloadable::is_marked) {
        rules.leave_out(reloadable::RULES_ON_VALUES);
    }
    run(rules, module, options, context)
}

/// Whether layers are going to be quantised. A type that does not exist is left for `nn-quantize` to refuse.
fn has_integers(module: &Module, options: &Options) -> bool {
    let asked = ["quantize", "schedule-dtype"].iter().find_map(|name| options.optional::<Precision>(name).ok()?);
    let mut ops = module.functions().flat_map(|function| &function.regions).flat_map(|body| &body.ops);
    asked.map_or_else(|| ops.any(|op| op.name == nn::QUANTIZER), |precision| precision != Precision::Float32)
}

/// Saturates every function with these rules and those of the option `rules`.
pub fn run(mut rules: RuleSet, module: &mut Module, options: &Options, context: &mut Context) -> Result<()> {
    add_rule_files(&mut rules, options, context.registry)?;
    let dot_file: Option<String> = options.optional("egraph-dot")?;
    let settings = Settings {
        exact_only: options.get("exact-only")?,
        max_nodes: options.optional("max-nodes")?,
        max_iterations: options.get("max-iterations")?,
        explain: options.get("explain-rules")?,
        graphviz: dot_file.is_some(),
    };
    let mut graphviz = String::new();
    for function in module.functions_mut() {
        let outcome = saturate(function, &rules, context.registry, &settings)?;
        function.regions.iter_mut().try_for_each(|body| nn::expand_takes(body, context.registry))?;
        context.count("rewrites", outcome.rewrites);
        context.count("e-graph nodes", outcome.nodes);
        context.diagnostics.extend(outcome.warnings);
        context.report += &outcome.explanation;
        graphviz += &outcome.graphviz;
    }
    let Some(file) = dot_file else { return Ok(()) };
    std::fs::write(&file, graphviz).map_err(|cause| error!("cannot write {file}: {cause}").code(Code::CompileException))
}
