//! Evaluates the guards and right sides of rules.

use gaia_dialects::ir::{Attr, Attrs};
use gaia_dialects::{Result, bail, ensure, error};

use crate::arithmetic::{self, MAX_LIST_ITEMS, conform};
use crate::language::{Expr, Form, OpExpr};
use crate::scope::Scope;
use crate::value::{Bindings, Value};

impl Scope<'_> {
    pub(crate) fn evaluate(&mut self, expr: &Expr, bindings: &Bindings) -> Result<Value> {
        match &expr.form {
            Form::Variable(slot) => bindings[*slot].clone().ok_or_else(|| error!("a variable is not bound")),
            Form::Literal(literal) => Ok(literal.clone().into()),
            Form::Named(inner, _) => self.evaluate(inner, bindings),
            Form::List(items) => self.list(items, bindings),
            Form::Op(op) => self.op(op, bindings),
            Form::Call(function, arguments) => {
                let arguments = self.each(arguments, bindings)?;
                (function.call)(self, &arguments).map_err(|error| error.context(format_args!("'{}'", function.name)))
            }
            Form::Logic { ends_at, operands } => {
                for operand in operands {
                    if self.evaluate(operand, bindings)?.get::<bool>()? == *ends_at {
                        return Ok((*ends_at).into());
                    }
                }
                Ok((!ends_at).into())
            }
            Form::Wildcard | Form::Splice(_) => bail!("a pattern has no value"),
        }
    }

    pub(crate) fn each(&mut self, exprs: &[Expr], bindings: &Bindings) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr, bindings)).collect()
    }

    fn list(&mut self, items: &[Expr], bindings: &Bindings) -> Result<Value> {
        let mut list = Vec::new();
        for item in items {
            match &item.form {
                Form::Splice(inner) => list.extend_from_slice(arithmetic::items(&self.evaluate(inner, bindings)?)?),
                _ => list.push(self.evaluate(item, bindings)?.attr()?.clone()),
            }
        }
        ensure!(list.len() <= MAX_LIST_ITEMS, "a list may have at most {MAX_LIST_ITEMS} items");
        ensure!(
            list.iter().all(|item| !matches!(item, Attr::Array(_))),
            "a list cannot hold a list; splice it with '..'"
        );
        Ok(list.into())
    }

    fn op(&mut self, op: &OpExpr, bindings: &Bindings) -> Result<Value> {
        let operands = self.each(&op.operands, bindings)?;
        if let Some(result) = arithmetic::on_attrs(&op.def.name, &operands) {
            return result.map(Value::Attr);
        }
        let mut attrs = Attrs::default();
        for (name, value) in &op.attrs {
            let kind = op.def.attrs.iter().find(|attr| attr.name == name).map_or("", |attr| &attr.kind);
            attrs.set(name.clone(), conform(self.evaluate(value, bindings)?.attr()?.clone(), kind));
        }
        self.build(&op.def, &operands, attrs).map_err(|error| error.context(format_args!("'{}'", op.def.name)))
    }
}
