//! How large a constant's elements are, without computing them.

use gaia_dialects::Result;
use gaia_dialects::ir::Tensor;

use super::Operation;

#[derive(Clone, Copy, Debug)]
pub struct Magnitude {
    /// The smallest size that matters; infinite if all elements are zero.
    pub low: f64,
    /// No element is larger; infinite if one is not finite.
    pub high: f64,
}

impl Magnitude {
    const ZERO: Self = Self { low: f64::INFINITY, high: 0.0 };
    pub const UNBOUNDED: Self = Self { low: 0.0, high: f64::INFINITY };

    /// Every element of a vector matters, as each scales a feature of its own. A trained matrix holds
    /// vanishing weights that do not, so only its largest counts.
    pub fn of(tensor: &Tensor) -> Result<Self> {
        let mut all = Self::ZERO;
        for size in tensor.floats()?.iter().filter(|&&value| value != 0.0).map(|value| f64::from(value.abs())) {
            all = all.either(if size.is_finite() { Self { low: size, high: size } } else { Self::UNBOUNDED });
        }
        let is_matrix = tensor.shape().iter().filter(|&&dim| dim > 1).count() > 1;
        Ok(if is_matrix { Self { low: all.low.max(all.high), ..all } } else { all })
    }

    fn either(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn plus(self, other: Self) -> Self {
        Self { high: self.high + other.high, ..self.either(other) }.checked()
    }

    /// A sum of `terms` products.
    fn times(self, other: Self, terms: usize) -> Self {
        Self { low: self.low * other.low, high: self.high * other.high * terms as f64 }.checked()
    }

    /// What overflows float32 stays infinite, whatever scales it afterwards.
    fn checked(self) -> Self {
        if self.high <= f64::from(f32::MAX) { self } else { Self::UNBOUNDED }
    }
}

/// The magnitude of an op's result, from those of its operands and the last dimension of the first.
type Estimator = fn(&[Magnitude], usize) -> Magnitude;

pub fn estimator(operation: &Operation) -> Option<Estimator> {
    Some(match operation.def.name.strip_prefix("nn.")? {
        "reshape" | "transpose" | "broadcast" | "slice" | "concat" | "neg" | "abs" => {
            |all, _| all.iter().copied().fold(Magnitude::ZERO, Magnitude::either)
        }
        "add" | "sub" => |all, _| all[0].plus(all[1]),
        "mul" => |all, _| all[0].times(all[1], 1),
        "matmul" => |all, depth| all[0].times(all[1], depth),
        "dense" if operation.attrs.get("activation").ok() == Some("none") => {
            |all, depth| all[0].times(all[1], depth).plus(all[2])
        }
        _ => return None,
    })
}
