//! Sums, differences, products and quotients with a constant, which keep or reverse the order of floats.

use gaia_dialects::elementwise::Function;
use gaia_dialects::ir::{Op, Tensor, UseDef, Value};

/// An op of `x` and a finite constant, whose result has the shape of `x` and is NaN for no finite `x`.
#[derive(Clone)]
pub struct Monotone {
    pub function: &'static Function,
    pub x: Value,
    pub constant: Tensor,
    /// Whether it is `constant - x`.
    pub negates: bool,
}

impl Monotone {
    pub fn of(op: &Op, chains: &UseDef) -> Option<Self> {
        let (name, x, constant, negates) = match (op.name.strip_prefix("nn.")?, &op.operands[..]) {
            ("neg", [x]) => ("mul", x, Tensor::splat(&[], -1.0).ok()?, false),
            (name @ ("add" | "sub" | "mul" | "div"), [x, b]) if let Some(constant) = chains.constant(b) => {
                (name, x, constant, false)
            }
            (name @ ("add" | "sub" | "mul"), [a, x]) => (name, x, chains.constant(a)?, name == "sub"),
            _ => return None,
        };
        let usable = constant.floats().ok()?.iter().all(|&value| value.is_finite() && (name != "div" || value != 0.0));
        let step = Self { function: Function::named(name)?, x: x.clone(), constant, negates };
        (usable && x.shape() == op.result().ok()?.shape()).then_some(step)
    }

    /// The step on one element, given that of the constant.
    pub fn apply(&self, x: f32, constant: f32) -> f32 {
        if self.negates { constant - x } else { (self.function.apply)(x, constant) }
    }

    /// 1 if it keeps order, -1 if it reverses it, and 0 if it forgets `x`.
    pub fn direction(&self, constant: f32) -> f32 {
        match self.function.name {
            "mul" if constant == 0.0 => 0.0,
            "mul" | "div" => constant.signum(),
            _ if self.negates => -1.0,
            _ => 1.0,
        }
    }
}

/// The greatest float of which something holds that also holds of all lesser ones.
pub fn greatest(holds: impl Fn(f32) -> bool) -> Option<f32> {
    let float = |rank: i64| f32::from_bits(rank.unsigned_abs() as u32).copysign(rank as f32);
    let infinity = i64::from(f32::INFINITY.to_bits());
    let (mut low, mut high) = (-infinity - 1, infinity + 1);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if holds(float(middle)) { low = middle } else { high = middle }
    }
    (low >= -infinity).then(|| float(low))
}
