//! Functions on numbers, shapes, permutations and other lists.

use gaia_dialects::ir::{Attr, element_count, shape};
use gaia_dialects::{Result, ensure, error};
use itertools::Itertools;

use super::{Function, operators};
use crate::Value;
use crate::arithmetic::{MAX_LIST_ITEMS, items};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("len", &["list"], "The number of items.", |_, args| Ok(items(&args[0])?.len().into())),
        Function::new("sum", &["list"], "The sum of a list of integers.", |_, args| fold(args, 0, i64::checked_add)),
        Function::new("product", &["list"], "The product of a list of integers.", |_, args| {
            fold(args, 1, i64::checked_mul)
        }),
        Function::new(
            "floordiv",
            &["a", "b"],
            "The quotient of integers, rounded down for a positive `b`.",
            |_, args| operators::integers(args, i64::checked_div_euclid),
        ),
        Function::new("range", &["n"], "The list 0, 1, ..., n - 1.", |_, args| {
            Ok((0..length(&args[0])?).collect_vec().into())
        }),
        Function::new("repeat", &["item", "n"], "A list of `n` equal numbers.", |_, args| {
            let item = args[0].attr()?;
            crate::arithmetic::numeric(item)?;
            Ok(vec![item.clone(); length(&args[1])?].into())
        }),
        Function::new("reverse", &["list"], "The items, last first.", |_, args| {
            Ok(items(&args[0])?.iter().rev().cloned().collect_vec().into())
        }),
        Function::new("contains", &["list", "item"], "Whether the list has that item.", |_, args| {
            let item = args[1].attr()?;
            Ok(items(&args[0])?.iter().any(|other| crate::arithmetic::equal(item, other)).into())
        }),
        Function::new("inverse", &["perm"], "The permutation that undoes `perm`.", |_, args| {
            let perm: Vec<usize> = args[0].get()?;
            shape::permute(&perm, &perm)?;
            Ok(shape::inverse(&perm).into())
        }),
        Function::new(
            "keeps_order",
            &["shape", "perm"],
            "Whether that transpose moves only axes of size 1.",
            |_, args| {
                let (dims, perm): (Vec<usize>, Vec<usize>) = (args[0].get()?, args[1].get()?);
                let moved = shape::permute(&dims, &perm)?;
                Ok(perm.iter().zip(moved).filter(|(_, dim)| *dim != 1).map(|(axis, _)| axis).is_sorted().into())
            },
        ),
        Function::new("broadcasts", &["from", "to"], "Whether shape `from` broadcasts to shape `to`.", |_, args| {
            let (from, to): (Vec<usize>, Vec<usize>) = (args[0].get()?, args[1].get()?);
            Ok(shape::broadcast(&from, &to).is_ok_and(|joined| joined == to).into())
        }),
        Function::new(
            "shared_tail",
            &["operand", "from", "to"],
            "The shortest end of shape `from` that covers shape `operand` and has as many elements as an end of `to`.",
            |_, args| shared_tail(&args[0].get::<Vec<_>>()?, &args[1].get::<Vec<_>>()?, &args[2].get::<Vec<_>>()?),
        ),
        Function::new(
            "realign",
            &["list", "from", "to"],
            "A list by axis of shape `from`, for a shape `to` that differs only in axes of size 1. Those get 0.",
            |_, args| realign(&args[0].get::<Vec<_>>()?, &args[1].get::<Vec<_>>()?, &args[2].get::<Vec<_>>()?),
        ),
        Function::new("tail", &["shape", "count"], "The shortest end of a shape with `count` elements.", |_, args| {
            let (dims, count): (Vec<usize>, usize) = (args[0].get()?, args[1].get()?);
            let found = tails(&dims)?.find(|tail| tail.iter().product::<usize>() == count);
            found.map(Value::from).ok_or_else(|| error!("no end of {dims:?} has {count} elements"))
        }),
    ]
}

fn length(value: &Value) -> Result<usize> {
    let length = value.get()?;
    ensure!(length <= MAX_LIST_ITEMS, "a list may have at most {MAX_LIST_ITEMS} items");
    Ok(length)
}

fn fold(args: &[Value], start: i64, combine: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let total = args[0].get::<Vec<i64>>()?.into_iter().try_fold(start, combine);
    total.map(|total| Attr::Int(total).into()).ok_or_else(|| error!("the result is too large"))
}

fn realign(list: &[usize], from: &[usize], to: &[usize]) -> Result<Value> {
    let same = from.iter().filter(|&&dim| dim != 1).eq(to.iter().filter(|&&dim| dim != 1));
    ensure!(same && list.len() == from.len(), "{from:?} and {to:?} differ in more than axes of size 1");
    ensure!(list.iter().zip(from).all(|(&item, &dim)| dim != 1 || item == 0), "an axis of size 1 has an item");
    let mut kept = list.iter().zip(from).filter(|(_, dim)| **dim != 1).map(|(&item, _)| item);
    Ok(to.iter().map(|&dim| if dim == 1 { 0 } else { kept.next().unwrap_or(0) }).collect_vec().into())
}

/// Each end of a shape, the empty one first.
fn tails(dims: &[usize]) -> Result<impl Iterator<Item = &[usize]>> {
    element_count(dims)?;
    Ok((0..=dims.len()).rev().map(|start| &dims[start..]))
}

fn shared_tail(operand: &[usize], from: &[usize], to: &[usize]) -> Result<Value> {
    let varying = operand.iter().skip_while(|&&dim| dim == 1).count();
    let counts = tails(to)?.map(|tail| tail.iter().product::<usize>()).collect_vec();
    let found = tails(from)?.find(|tail| tail.len() >= varying && counts.contains(&tail.iter().product()));
    found.map(Value::from).ok_or_else(|| error!("{from:?} and {to:?} share no end that covers {operand:?}"))
}
