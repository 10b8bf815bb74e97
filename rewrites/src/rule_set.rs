//! Rules loaded from files, and the files that are built in.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gaia_dialects::ir::{Attr, Attrs, Code, Registry, Tensor, Type};
use gaia_dialects::{Result, ensure, error, nn};

use crate::apply::instantiate;
use crate::graph::{Graph, Head, Kind, Operation, Origin};
use crate::language::{Expr, Form, Rule, parse};
use crate::matcher::{Matcher, unlisted_attr};
use crate::{Functions, Scope};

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

/// The rules of the pass `simplify`.
pub const SIMPLIFY: &[RuleFile] = built_in!("algebra.rules", "views.rules");
/// The rules that the pass `canonicalize` adds to those.
pub const CANONICALIZE: &[RuleFile] = built_in!("dense.rules", "conv.rules", "motion.rules", "attention.rules");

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

    pub(crate) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The result types of an `nn.opaque` with these attributes. An operand is its type, and its value if it is
    /// constant. `None` if no rule names the operator; an error, with the reason, if one does but cannot expand it.
    pub fn expansion_types(&self, operands: &[(Type, Option<Tensor>)], attrs: &Attrs) -> Result<Option<Vec<Type>>> {
        let op_type: &str = attrs.get("op_type")?;
        let mut refusal = None;
        for rule in self.rules.iter().filter(|rule| !rule.is_joint()) {
            let Some(op) = rule.left[0].root().filter(|op| op.def.name == nn::OPAQUE) else { continue };
            let names_other = |(name, pattern): &(String, Expr)| {
                name == "op_type" && matches!(&pattern.form, Form::Literal(other) if *other != Attr::from(op_type))
            };
            if op.attrs.iter().any(names_other) {
                continue;
            }
            let operation = Operation { def: op.def.clone(), attrs: attrs.clone() };
            let (mut graph, root) = lone_op(operation, operands);
            let found = Matcher::new(&graph, usize::MAX).search(rule, root, &|_| &[]).pop();
            let reason = match found.map(|found| instantiate(&mut Scope::new(&mut graph), rule, &found)) {
                Some(Ok(results)) => return Ok(Some(results.into_iter().map(|(_, ty)| ty).collect())),
                Some(Err(refusal)) => refusal.reason(),
                None => match (unlisted_attr(op, attrs), op.attrs.iter().find(|(name, _)| attrs.raw(name).is_none())) {
                    (Some(name), _) => format!("it does not list the attribute '{name}'"),
                    (_, Some((name, _))) => format!("the node has no attribute '{name}'"),
                    _ => "its operands or attributes do not match".to_owned(),
                },
            };
            refusal.get_or_insert_with(|| {
                error!("rule {} ({}) does not expand {op_type}: {reason}", rule.title(), rule.at)
            });
        }
        refusal.map_or(Ok(None), |error| Err(error.code(Code::UnsupportedOp)))
    }
}

/// An e-graph of one op whose result types are not known.
fn lone_op(operation: Operation, operands: &[(Type, Option<Tensor>)]) -> (Graph, egg::Id) {
    let mut graph = Graph::default();
    let origin = graph.origin(Origin::Source(Default::default()));
    let leaf =
        |(index, (ty, value)): (usize, &(Type, Option<Tensor>))| graph.add_leaf(index, ty, value.clone(), origin);
    let children = operands.iter().enumerate().map(leaf).collect();
    let root = graph.add(Head { kind: Kind::Op(operation), types: Vec::new() }, children, origin);
    (graph, root)
}
