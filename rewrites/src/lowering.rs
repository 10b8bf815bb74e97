//! Lowers `onnx` ops to `nn`. The first rule that applies is taken, so nothing here depends on cost.

use egg::Id;
use gaia_dialects::ir::{Builder, Op, Region, Registry, Value, ValueMap, convert_region, types_of};
use gaia_dialects::{Result, attrs, bail, ensure, error, nn, onnx};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::expansion::LoneOp;
use crate::graph::Kind;
use crate::language::{Expr, Form, Rule};
use crate::{ONNX, RuleSet, Scope, Term};

/// How deep operators may be defined in terms of each other.
const MAX_DEPTH: usize = 16;

/// The `nn` form of every `onnx` op: by its rule if it has one, and else by the operator's own function.
///
/// ```
/// use gaia_dialects::ir::parse;
/// use gaia_rewrites::{OnnxLowering, RuleSet};
///
/// let text = r#"func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
///   %y = "onnx.Swish"(%x) : (tensor<4xf32>) -> tensor<4xf32>
///   return %y : tensor<4xf32>
/// }"#;
/// let (registry, mut module) = (gaia_dialects::registry(), parse("swish.mlir", text)?);
/// OnnxLowering::new(RuleSet::default(), &registry)?.convert(&mut module.ops[0].regions[0], &registry)?;
/// assert!(module.to_string().contains("nn.sigmoid"));
/// # Ok::<(), gaia_dialects::Error>(())
/// ```
pub struct OnnxLowering(RuleSet);

impl OnnxLowering {
    /// Of a user's `rules`, those that define a custom operator with `onnx` ops apply too. Saturation takes the others.
    pub fn new(mut rules: RuleSet, registry: &Registry) -> Result<Self> {
        rules.retain(|rule| rule.is_definition() && builds_onnx(rule));
        rules.add_built_in(ONNX, registry).map(|()| Self(rules))
    }

    pub fn convert(&self, body: &mut Region, registry: &Registry) -> Result<()> {
        convert_region(body, registry, |op, builder| self.lower(op, builder))
    }

    /// Adds the `nn` ops that compute an op, and returns their results. An op that is to stay gives `None`.
    pub fn lower(&self, op: &Op, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
        self.lower_nested(op, builder, 0)
    }

    fn lower_nested(&self, op: &Op, builder: &mut Builder, depth: usize) -> Result<Option<Vec<Value>>> {
        if op.dialect() != "onnx" && op.name != nn::OPAQUE {
            return Ok(None);
        }
        ensure!(depth < MAX_DEPTH, "operators are defined by each other more than {MAX_DEPTH} deep");
        let start = builder.ops.len();
        let results = match onnx::lower(op, builder)? {
            None => self.expand(op, builder)?,
            results => results,
        };
        // What was added may use other operators.
        let mut replaced = ValueMap::default();
        for mut added in builder.ops.split_off(start) {
            added.substitute(&replaced);
            match self.lower_nested(&added, builder, depth + 1)? {
                Some(values) => replaced.extend(added.results.into_iter().zip(values)),
                None => builder.ops.push(added),
            }
        }
        Ok(results.map(|results| results.iter().map(|value| replaced.get(value).unwrap_or(value).clone()).collect()))
    }

    fn expand(&self, op: &Op, builder: &mut Builder) -> Result<Option<Vec<Value>>> {
        let (is_custom, types, mut reasons) = (op.name == nn::OPAQUE, types_of(&op.results), Vec::new());
        // Built-in rules see no constant, so that arithmetic on weights stays in the graph.
        let constant = |value: &Value| builder.ops.iter().rfind(|op| op.results.contains(value))?.constant();
        let operand = |value: &Value| (value.ty().clone(), is_custom.then(|| constant(value)).flatten());
        let operands = op.operands.iter().map(operand).collect_vec();
        for (rule, pattern) in self.0.rooted_at(&op.name) {
            let mut attrs = onnx::attributes_with_defaults(op);
            if !is_custom && pattern.attrs.iter().all(|(name, _)| name != onnx::OPSET) {
                attrs.remove(onnx::OPSET);
            }
            let mut lone = LoneOp::new(pattern, attrs, &operands, types.clone());
            let leaves = lone.operands.iter().copied().zip(op.operands.iter().cloned()).collect();
            match lone.expand(rule) {
                Ok((scope, results)) if results.iter().map(|(_, ty)| ty).eq(&types) => {
                    let mut emitter = Emitter { scope, builder, leaves, staged: FxHashMap::default() };
                    return results.into_iter().map(|(term, _)| emitter.value(term)).try_collect().map(Some);
                }
                Ok(_) => reasons.push(format!("rule {} changes a type", rule.title())),
                Err(reason) => reasons.push(format!("rule {}: {reason}", rule.title())),
            }
        }
        ensure!(is_custom, "no rule lowers '{}': {}", op.name, reasons.join("; "));
        Ok(None)
    }
}

fn builds_onnx(rule: &Rule) -> bool {
    let mut found = false;
    for value in rule.right.iter().chain(rule.clauses.iter().map(|clause| &clause.value)) {
        value.walk(&mut |part: &Expr| found |= matches!(&part.form, Form::Op(op) if op.def.name.starts_with("onnx.")));
    }
    found
}

/// Turns the right side of a rule into ops.
struct Emitter<'g, 'b, 'r> {
    scope: Scope<'g>,
    builder: &'b mut Builder<'r>,
    leaves: FxHashMap<Id, Value>,
    staged: FxHashMap<usize, Value>,
}

impl Emitter<'_, '_, '_> {
    fn value(&mut self, term: Term) -> Result<Value> {
        match term {
            Term::Class(class) => {
                self.leaves.get(&class).cloned().ok_or_else(|| error!("a rule cannot lower an op to itself"))
            }
            Term::Constant(constant) => {
                let value = self.scope.graph.constants_mut().fold(constant)?;
                self.builder.value(nn::CONSTANT, &[], attrs! { value = value })
            }
            Term::Staged(index) => {
                if let Some(value) = self.staged.get(&index) {
                    return Ok(value.clone());
                }
                let value = self.op(index)?;
                self.staged.insert(index, value.clone());
                Ok(value)
            }
        }
    }

    fn op(&mut self, index: usize) -> Result<Value> {
        let (head, operands) = self.scope.staged(index).clone();
        let Kind::Op(operation) = head.kind else { bail!("expected an op") };
        // An attribute often makes a step the identity. Later passes cannot always remove it: weights may be reloaded.
        let is_identity = match (operation.def.name.as_str(), &operands[..]) {
            ("nn.reshape" | "nn.broadcast", &[x]) => head.types == [self.scope.ty(&crate::Value::Tensor(x))?],
            ("nn.mul" | "nn.div", &[_, Term::Constant(factor)]) => {
                let factor = self.scope.graph.constants().as_literal(factor);
                factor.is_some_and(|factor| factor.shape().is_empty() && factor.floats().is_ok_and(|it| it == [1.0]))
            }
            _ => false,
        };
        if is_identity {
            return self.value(operands[0]);
        }
        let operands: Vec<_> = operands.into_iter().map(|operand| self.value(operand)).try_collect()?;
        self.builder.value(operation.def.name.clone(), &operands, operation.attrs)
    }
}
