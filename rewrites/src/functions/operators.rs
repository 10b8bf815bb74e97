//! The functions behind comparisons, `not`, `%` and indexing.

use gaia_dialects::ir::{Attr, shape};
use gaia_dialects::{Result, ensure, error};

use super::Function;
use crate::arithmetic::{equal, items, itemwise, number, numeric};
use crate::{Scope, Value};

pub fn functions() -> Vec<Function> {
    let binary = |sign, call| Function::new(sign, &["a", "b"], "", call);
    vec![
        binary("==", |scope, pair| equals(scope, pair).map(Value::from)),
        binary("!=", |scope, pair| differs(scope, pair).map(Value::from)),
        binary("<", |scope, pair| all(scope, pair, f64::lt).map(Value::from)),
        binary("<=", |scope, pair| all(scope, pair, f64::le).map(Value::from)),
        binary(">", |scope, pair| all(scope, pair, f64::gt).map(Value::from)),
        binary(">=", |scope, pair| all(scope, pair, f64::ge).map(Value::from)),
        binary("%", |_, pair| integers(pair, i64::checked_rem_euclid)),
        binary("[]", |_, pair| index(items(&pair[0])?, pair[1].attr()?).map(Value::Attr)),
        Function::new("not", &["a"], "", |_, only| Ok((!only[0].get::<bool>()?).into())),
    ]
}

/// A division of integers, or of lists of them.
pub fn integers(pair: &[Value], divide: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let apply = |a: &Attr, b: &Attr| match (a, b) {
        (Attr::Int(a), Attr::Int(b)) => divide(*a, *b).map(Attr::Int).ok_or_else(|| error!("cannot divide {a} by {b}")),
        _ => Err(error!("expected integers, found {a} and {b}")),
    };
    itemwise(pair[0].attr()?, pair[1].attr()?, &apply).map(Value::Attr)
}

fn is_number(value: &Value) -> bool {
    value.attr().ok().and_then(number).is_some()
}

fn equals(scope: &mut Scope, pair: &[Value]) -> Result<bool> {
    match pair {
        _ if pair.iter().any(is_number) => all(scope, pair, f64::eq),
        [Value::Attr(a), Value::Attr(b)] => Ok(equal(a, b)),
        _ => Ok(pair[0] == pair[1] || scope.elements(&pair[0])? == scope.elements(&pair[1])?),
    }
}

/// `c != 0` holds if no element is zero, as a guard before a division needs.
fn differs(scope: &mut Scope, pair: &[Value]) -> Result<bool> {
    if pair.iter().any(is_number) { all(scope, pair, f64::ne) } else { equals(scope, pair).map(|same| !same) }
}

/// Whether a comparison holds for every element.
fn all(scope: &mut Scope, pair: &[Value], holds: fn(&f64, &f64) -> bool) -> Result<bool> {
    if let [Value::Attr(a @ (Attr::Int(_) | Attr::Float(_))), Value::Attr(b @ (Attr::Int(_) | Attr::Float(_)))] = pair {
        return Ok(holds(&numeric(a)?, &numeric(b)?));
    }
    let (a, b) = (scope.elements(&pair[0])?, scope.elements(&pair[1])?);
    let shape = shape::broadcast(a.shape(), b.shape())?;
    ensure!(shape == a.shape() || shape == b.shape(), "one side must broadcast to the other");
    let (a, b) = (a.broadcast(&shape)?, b.broadcast(&shape)?);
    Ok(a.floats()?.iter().zip(b.floats()?).all(|(&a, &b)| holds(&a.into(), &b.into())))
}

/// A negative index counts from the end, and a list of indices picks a list.
fn index(list: &[Attr], at: &Attr) -> Result<Attr> {
    let pick = |at: &Attr, _: &Attr| {
        let Attr::Int(at) = *at else { return Err(error!("expected an index, found {at}")) };
        let position = usize::try_from(if at < 0 { at + list.len() as i64 } else { at }).ok();
        let item = position.and_then(|position| list.get(position));
        item.cloned().ok_or_else(|| error!("index {at} is outside a list of {} items", list.len()))
    };
    itemwise(at, &Attr::Unit, &pick)
}
