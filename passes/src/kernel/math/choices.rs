//! Comparisons, choices and rounding.

use gaia_dialects::ir::{Value, ValueMap};
use gaia_dialects::{Result, attrs};

use super::Math;

/// From this size on, every float is a whole number.
const ALL_WHOLE: f32 = 8_388_608.0;

/// What is known of a region's values, so that a comparison and its two branches become one select.
#[derive(Default)]
pub struct Choices {
    /// For a condition, the mask of its positive lanes.
    masks: ValueMap<Value>,
    branches: ValueMap<Branch>,
}

#[derive(Clone)]
struct Branch {
    mask: Value,
    /// Whether `value` is in the lanes that the mask sets, or in the others.
    taken: bool,
    value: Value,
}

impl Math<'_, '_> {
    /// 1 where the predicate holds, else 0.
    pub(super) fn truth(&mut self, a: &Value, predicate: &str, b: &Value) -> Result<Value> {
        let (one, zero) = (self.splat(1.0)?, self.splat(0.0)?);
        let mask = self.with("compare", &[a, b], attrs! { predicate = predicate })?;
        let truth = self.op("select", &[&mask, &one, &zero])?;
        self.choices.masks.insert(truth.clone(), mask);
        Ok(truth)
    }

    pub(super) fn branch(&mut self, condition: &Value, taken: bool, value: &Value) -> Result<Value> {
        let mask = match self.choices.masks.get(condition) {
            Some(mask) => mask.clone(),
            None => {
                let zero = self.splat(0.0)?;
                self.with("compare", &[&zero, condition], attrs! { predicate = "lt" })?
            }
        };
        let nothing = self.splat(-0.0)?;
        let result = self.op("select", &if taken { [&mask, value, &nothing] } else { [&mask, &nothing, value] })?;
        self.choices.masks.insert(condition.clone(), mask.clone());
        self.choices.branches.insert(result.clone(), Branch { mask, taken, value: value.clone() });
        Ok(result)
    }

    /// The sum of two values, if they are the branches of one condition.
    pub(super) fn join(&mut self, a: &Value, b: &Value) -> Result<Option<Value>> {
        match [a, b].map(|value| self.choices.branches.get(value).cloned()) {
            [Some(a), Some(b)] if a.mask == b.mask && a.taken != b.taken => {
                let (then, otherwise) = if a.taken { (a, b) } else { (b, a) };
                self.op("select", &[&then.mask, &then.value, &otherwise.value]).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The float adder does the rounding, ties to even, once the fraction is pushed out of the mantissa.
    pub(super) fn round(&mut self, x: &Value) -> Result<Value> {
        let (down, up) = (self.splat(-ALL_WHOLE)?, self.splat(ALL_WHOLE)?);
        let push = self.choose(x, "lt", 0.0, &down, &up)?;
        let pushed = self.op("add", &[x, &push])?;
        let (rounded, size) = (self.op("sub", &[&pushed, &push])?, self.op("abs", &[x])?);
        self.choose(&size, "lt", ALL_WHOLE, &rounded, x)
    }
}
