//! Arithmetic on attributes. A list is taken item by item, and a number beside a list stands for every item.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::Attr;
use gaia_dialects::{Result, bail, ensure, error};

use crate::Value;

/// Keeps a rule that doubles a list at each step from taking all memory.
pub const MAX_LIST_ITEMS: usize = 1024;

pub fn number(attr: &Attr) -> Option<f64> {
    match attr {
        Attr::Int(value) => Some(*value as f64),
        Attr::Float(value) => Some(value.value().into()),
        _ => None,
    }
}

pub fn numeric(attr: &Attr) -> Result<f64> {
    number(attr).ok_or_else(|| error!("expected a number, found {attr}"))
}

pub fn items(value: &Value) -> Result<&[Attr]> {
    match value.attr()? {
        Attr::Array(items) => Ok(items),
        other => bail!("expected a list, found {other}"),
    }
}

/// Equality that takes 2 and 2.0 for the same.
pub fn equal(a: &Attr, b: &Attr) -> bool {
    match (a, b) {
        (Attr::Array(a), Attr::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Attr::Int(_), Attr::Float(_)) | (Attr::Float(_), Attr::Int(_)) => number(a) == number(b),
        _ => a == b,
    }
}

/// Turns integers into floats where an op declares an attribute of that `kind`.
pub fn conform(attr: Attr, kind: &str) -> Attr {
    match attr {
        Attr::Int(value) if kind.ends_with("float") => (value as f32).into(),
        Attr::Array(items) => Attr::Array(items.into_iter().map(|item| conform(item, kind)).collect()),
        other => other,
    }
}

pub fn itemwise(a: &Attr, b: &Attr, apply: &impl Fn(&Attr, &Attr) -> Result<Attr>) -> Result<Attr> {
    let results: Result<Vec<_>> = match (a, b) {
        (Attr::Array(a), Attr::Array(b)) => {
            ensure!(a.len() == b.len(), "lists of {} and {} items do not pair up", a.len(), b.len());
            a.iter().zip(b).map(|(a, b)| apply(a, b)).collect()
        }
        (Attr::Array(a), b) => a.iter().map(|a| apply(a, b)).collect(),
        (a, Attr::Array(b)) => b.iter().map(|b| apply(a, b)).collect(),
        _ => return apply(a, b),
    };
    results.map(Attr::Array)
}

/// An elementwise op whose operands are all numbers or lists, or `None` for any other.
pub fn on_attrs(op: &str, operands: &[Value]) -> Option<Result<Attr>> {
    let function = Function::named(op.strip_prefix("nn.")?)?;
    let (a, b) = (operands.first()?, operands.last()?);
    match (a, b) {
        (Value::Attr(Attr::Dense(_)), _) | (_, Value::Attr(Attr::Dense(_))) => None,
        (Value::Attr(a), Value::Attr(b)) => Some(itemwise(a, b, &|a, b| scalar(function, a, b))),
        _ => None,
    }
}

/// Integers stay integers where the result is one.
fn scalar(function: &Function, a: &Attr, b: &Attr) -> Result<Attr> {
    let whole = match (function.name, a, b) {
        ("add", Attr::Int(a), Attr::Int(b)) => a.checked_add(*b),
        ("sub", Attr::Int(a), Attr::Int(b)) => a.checked_sub(*b),
        ("mul", Attr::Int(a), Attr::Int(b)) => a.checked_mul(*b),
        ("div", Attr::Int(a), Attr::Int(b)) if a.checked_rem(*b) == Some(0) => a.checked_div(*b),
        ("max", Attr::Int(a), Attr::Int(b)) => Some(*a.max(b)),
        ("min", Attr::Int(a), Attr::Int(b)) => Some(*a.min(b)),
        ("neg", Attr::Int(a), _) => a.checked_neg(),
        ("abs", Attr::Int(a), _) => a.checked_abs(),
        _ => None,
    };
    whole.map_or_else(|| Ok((function.apply)(numeric(a)? as f32, numeric(b)? as f32).into()), |x| Ok(Attr::Int(x)))
}
