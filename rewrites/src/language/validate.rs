//! The mistakes in a rule that show without running it.

use gaia_dialects::Result;
use gaia_dialects::ir::{Attr, Attrs};
use itertools::Itertools;

use super::{Expr, Form, OpExpr, Rule};

pub fn validate(rule: &Rule) -> Result<()> {
    let mut validator = Validator { names: &rule.variables, bound: vec![false; rule.variables.len()] };
    for pattern in &rule.left {
        if pattern.root().is_none() {
            return Err(pattern.error("the side that is matched must be an op"));
        }
        validator.tensor_pattern(pattern)?;
    }
    for clause in &rule.clauses {
        validator.value(&clause.value)?;
        clause.pattern.iter().try_for_each(|pattern| validator.attr_pattern(pattern))?;
    }
    match rule.right.last() {
        Some(last) if rule.is_joint() && rule.right.len() != rule.left.len() => {
            Err(last.error(format!("expected {} results, one for each pattern", rule.left.len())))
        }
        _ => rule.right.iter().try_for_each(|result| validator.value(result)),
    }
}

struct Validator<'a> {
    names: &'a [String],
    bound: Vec<bool>,
}

impl Validator<'_> {
    fn tensor_pattern(&mut self, pattern: &Expr) -> Result<()> {
        match &pattern.form {
            Form::Variable(slot) => self.bound[*slot] = true,
            Form::Wildcard | Form::Literal(Attr::Int(_) | Attr::Float(_)) => {}
            Form::Named(inner, slot) => {
                self.tensor_pattern(inner)?;
                self.bound[*slot] = true;
            }
            Form::Op(op) => {
                signature(pattern, op)?;
                op.operands.iter().try_for_each(|operand| self.tensor_pattern(operand))?;
                op.attrs.iter().try_for_each(|(_, value)| self.attr_pattern(value))?;
            }
            _ => return Err(unmatchable(pattern, "an op, a variable or a number")),
        }
        Ok(())
    }

    fn attr_pattern(&mut self, pattern: &Expr) -> Result<()> {
        match &pattern.form {
            Form::Variable(slot) => self.bound[*slot] = true,
            Form::Wildcard | Form::Literal(_) => {}
            Form::Splice(inner) => self.attr_pattern(inner)?,
            Form::List(items) => {
                if let Some(second) = items.iter().filter(|item| matches!(item.form, Form::Splice(_))).nth(1) {
                    return Err(second.error("a list that is matched may have only one '..'"));
                }
                items.iter().try_for_each(|item| self.attr_pattern(item))?;
            }
            _ => return Err(unmatchable(pattern, "a variable, a literal or a list")),
        }
        Ok(())
    }

    fn value(&self, value: &Expr) -> Result<()> {
        let mut parts = Vec::new();
        value.walk(&mut |part| parts.push(part));
        parts.into_iter().try_for_each(|part| match &part.form {
            Form::Variable(slot) if !self.bound[*slot] => Err(part
                .error(format!("'{}' is not bound", self.names[*slot]))
                .help("use it in the side that is matched, or define it in an earlier 'where'")),
            Form::Wildcard => Err(part.error("a wildcard can only be matched")),
            Form::Op(op) if op.open => Err(part.error("'..' can only be matched")),
            Form::Op(op) if !op.def.infers_types() => {
                Err(part.error(format!("'{}' cannot be built, as its result type is not known", op.def.name)))
            }
            Form::Op(op) => signature(part, op),
            _ => Ok(()),
        })
    }
}

fn unmatchable(pattern: &Expr, expected: &str) -> gaia_dialects::Error {
    pattern.error(format!("expected {expected} to match")).help("match a variable, and test it after 'if'")
}

fn signature(expr: &Expr, op: &OpExpr) -> Result<()> {
    let def = &op.def;
    if def.has_effects || !def.regions.is_empty() {
        return Err(expr.error(format!("'{}' has regions or effects, so no rule can use it", def.name)));
    }
    let usage = || {
        let operands =
            def.operands.iter().map(ToString::to_string).chain(def.variadic.map(|name| format!("{name}...")));
        let attrs = def.attrs.iter().map(|attr| format!("{} = <{}>", attr.name, attr.kind));
        format!("it is written {}({})", def.name, operands.chain(attrs).join(", "))
    };
    let (fixed, found) = (def.operands.len(), op.operands.len());
    if found < fixed || (found > fixed && def.variadic.is_none()) {
        let plural = if fixed == 1 { "" } else { "s" };
        return Err(expr.error(format!("'{}' takes {fixed} operand{plural}, found {found}", def.name)).help(usage()));
    }
    for (name, value) in &op.attrs {
        match (def.attrs.iter().find(|attr| attr.name == name), &value.form) {
            (None, _) if !def.open_attrs => {
                return Err(value.error(format!("'{}' has no attribute '{name}'", def.name)).help(usage()));
            }
            (Some(attr), Form::Literal(literal)) => {
                let attrs = Attrs::from_iter([(attr.name, crate::arithmetic::conform(literal.clone(), &attr.kind))]);
                attr.check(&attrs).map_err(|error| value.error(error.message()))?;
            }
            _ => {}
        }
    }
    match def.attrs.iter().find(|attr| attr.required && op.attrs.iter().all(|(name, _)| name != attr.name)) {
        Some(attr) if !op.open => {
            Err(expr.error(format!("'{}' needs the attribute '{}'", def.name, attr.name)).help(usage()))
        }
        _ => Ok(()),
    }
}
