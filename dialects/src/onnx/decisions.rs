//! Shorthand for the `nn` forms of forests, comparisons and labels.

use super::lowering::Nn;
use super::numbers::{self, MAX_WHOLE};
use crate::forest::Forest;
use crate::ir::{Tensor, Value};
use crate::{Result, attrs};

impl Nn<'_, '_> {
    pub fn forest(&mut self, x: &Value, forest: &Forest) -> Result<Value> {
        self.op("forest", &[x], forest.attrs()?)
    }

    /// A function of `x` and one number, or one for each entry of the last axis.
    pub fn with_list(&mut self, function: &str, x: &Value, values: &[f32]) -> Result<Value> {
        let shape = if values.len() == 1 { vec![] } else { vec![values.len()] };
        let values = self.constant(Tensor::from_floats(&shape, values.to_vec())?)?;
        self.binary(function, x, &values)
    }

    /// x * factors + offsets, without a step that changes nothing. Either list may be empty.
    pub fn affine(&mut self, x: &Value, factors: &[f32], offsets: &[f32]) -> Result<Value> {
        [("mul", factors, 1.0), ("add", offsets, 0.0)].into_iter().try_fold(x.clone(), |x, (function, list, idle)| {
            if list.iter().all(|&value| value == idle) { Ok(x) } else { self.with_list(function, &x, list) }
        })
    }

    /// A power of an `x` that is not negative.
    pub fn power(&mut self, x: &Value, exponent: f32) -> Result<Value> {
        let log = self.unary("log", x)?;
        let scaled = self.scale(&log, exponent)?;
        self.unary("exp", &scaled)
    }

    /// 1 where `x` is greater than `limit`, else 0.
    pub fn exceeds(&mut self, x: &Value, limit: f32) -> Result<Value> {
        let limit = self.scalar(limit)?;
        self.binary("less", &limit, x)
    }

    /// 0, 1 and so on, along an axis that has `after` axes behind it.
    fn indices(&mut self, count: usize, after: usize) -> Result<Value> {
        numbers::as_float(count as i64)?;
        let shape = [vec![count], vec![1; after]].concat();
        self.constant(Tensor::from_floats(&shape, (0..count).map(|index| index as f32).collect())?)
    }

    /// 1 where `x` is each key in turn, along a new last axis.
    pub fn equals_each(&mut self, x: &Value, keys: &[f32]) -> Result<Value> {
        let column = self.reshape(x, &[x.shape(), &[1]].concat())?;
        let keys = self.constant(Tensor::from_floats(&[keys.len()], keys.to_vec())?)?;
        self.equal(&column, &keys)
    }

    /// A new axis of this depth, which is 1 at each index and 0 elsewhere. A negative index counts from its end.
    pub fn one_hot(&mut self, index: &Value, axis: usize, depth: usize) -> Result<Value> {
        let (before, after) = index.shape().split_at(axis);
        let negative = self.with_scalar("less", index, 0.0)?;
        let lift = self.scale(&negative, depth as f32)?;
        let index = self.binary("add", index, &lift)?;
        let (index, places) =
            (self.reshape(&index, &[before, &[1], after].concat())?, self.indices(depth, after.len())?);
        self.equal(&index, &places)
    }

    /// The index of the first or last element along an axis that is its "max" or "min". The axis keeps a size of 1.
    pub fn arg_extreme(&mut self, kind: &str, x: &Value, axis: usize, last: bool) -> Result<Value> {
        let (size, extreme) = (x.shape()[axis], self.reduce(kind, x, &[axis])?);
        let beaten = self.op("less", &if kind == "max" { [x, &extreme] } else { [&extreme, x] }, attrs!())?;
        // A beaten element's index is moved out of range, so that one more reduction finds the winner.
        let handicap = self.scale(&beaten, if last { -(size as f32) } else { size as f32 })?;
        let indices = self.indices(size, x.shape().len() - 1 - axis)?;
        let ranks = self.binary("add", &handicap, &indices)?;
        self.reduce(if last { "max" } else { "min" }, &ranks, &[axis])
    }

    /// The entry of a table of finite numbers at each index.
    pub fn look_up(&mut self, table: &[f32], index: &Value) -> Result<Value> {
        // Evenly spaced labels, the usual kind, need no search. Small whole numbers keep every step exact.
        let is_small = |entry: &f32| entry.fract() == 0.0 && entry.abs() <= (MAX_WHOLE / 2) as f32;
        if let [first, second, ..] = *table
            && table.iter().all(is_small)
            && table.windows(2).all(|pair| pair[1] - pair[0] == second - first)
        {
            return self.affine(index, &[second - first], &[first]);
        }
        let (column, indices) = (self.reshape(index, &[index.ty().count(), 1])?, self.indices(table.len(), 0)?);
        let offset = self.binary("sub", &column, &indices)?;
        let distance = self.unary("abs", &offset)?;
        let chosen = self.with_scalar("less", &distance, 0.5)?;
        let terms = self.with_list("mul", &chosen, table)?;
        let entries = self.reduce("add", &terms, &[1])?;
        self.reshape(&entries, index.shape())
    }
}
