//! The elementwise functions. `nn`, `loop` and `kernel` each declare one op for every entry.

use crate::ir::OpDef;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub summary: &'static str,
    pub operands: &'static [&'static str],
    pub commutative: bool,
    /// The work for one element, in multiply-adds.
    pub cost: u64,
    /// The meaning. A function of one operand ignores the second.
    pub apply: fn(f32, f32) -> f32,
}

const fn unary(name: &'static str, summary: &'static str, cost: u64, apply: fn(f32, f32) -> f32) -> Function {
    Function { name, summary, operands: &["x"], commutative: false, cost, apply }
}

const fn binary(name: &'static str, summary: &'static str, cost: u64, apply: fn(f32, f32) -> f32) -> Function {
    Function { operands: &["a", "b"], ..unary(name, summary, cost, apply) }
}

const fn commutative(name: &'static str, summary: &'static str, apply: fn(f32, f32) -> f32) -> Function {
    Function { commutative: true, ..binary(name, summary, 1, apply) }
}

pub static FUNCTIONS: [Function; 26] = [
    commutative("add", "a + b", |a, b| a + b),
    binary("sub", "a - b", 1, |a, b| a - b),
    commutative("mul", "a * b", |a, b| a * b),
    binary("div", "a / b", 9, |a, b| a / b),
    binary("exact_div", "a / b, which kernels too round correctly", 48, |a, b| a / b),
    commutative("max", "The greater of a and b", maximum),
    commutative("min", "The lesser of a and b", minimum),
    binary("less", "1 if a < b, else 0", 2, |a, b| (a < b).into()),
    binary("less_equal", "1 if a <= b, else 0", 2, |a, b| (a <= b).into()),
    // Adding -0 changes no number, so the sum of these two is a choice between two values.
    binary("when", "b if a > 0, else -0", 1, |a, b| if a > 0.0 { b } else { -0.0 }),
    binary("unless", "-0 if a > 0, else b", 1, |a, b| if a > 0.0 { -0.0 } else { b }),
    unary("neg", "-x", 1, |x, _| -x),
    unary("abs", "|x|", 1, |x, _| x.abs()),
    unary("recip", "1 / x", 8, |x, _| 1.0 / x),
    unary("relu", "max(x, 0)", 1, |x, _| maximum(x, 0.0)),
    unary("exp", "e to the power x", 18, |x, _| x.exp()),
    unary("bounded_exp", "e to the power min(x, 88), which is cheaper", 14, |x, _| minimum(x, 88.0).exp()),
    unary("log", "The natural logarithm of x", 22, |x, _| x.ln()),
    unary("sigmoid", "1 / (1 + exp(-x))", 24, |x, _| (1.0 / (1.0 + f64::from(-x).exp())) as f32),
    unary("tanh", "The hyperbolic tangent of x", 26, |x, _| x.tanh()),
    unary("sqrt", "The square root of x", 16, |x, _| x.sqrt()),
    unary("exact_sqrt", "The square root of x, which kernels too round correctly", 44, |x, _| x.sqrt()),
    unary("rsqrt", "1 / sqrt(x)", 18, |x, _| f64::from(x).sqrt().recip() as f32),
    unary("erf", "The error function of x", 26, |x, _| libm::erff(x)),
    unary("softplus", "log(1 + exp(x))", 25, |x, _| maximum(x, 0.0) + (-x.abs()).exp().ln_1p()),
    unary("round", "The whole number nearest to x, or the even one of two", 7, |x, _| x.round_ties_even()),
];

/// IEEE 754's maximum: NaN if either is, and +0 above -0, so that operand order never matters.
pub fn maximum(a: f32, b: f32) -> f32 {
    if a.is_nan() || b.is_nan() { f32::NAN } else { std::cmp::max_by(a, b, f32::total_cmp) }
}

pub fn minimum(a: f32, b: f32) -> f32 {
    -maximum(-a, -b)
}

/// Whether x and its reciprocal are ±2ⁿ, so that a product with either rounds nothing.
pub fn is_power_of_two(x: f32) -> bool {
    x.is_normal() && x.recip().is_normal() && x.to_bits() << 9 == 0
}

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// The value that changes nothing, for the functions that can reduce in any order.
    pub fn identity(&self) -> Option<f32> {
        match self.name {
            "add" => Some(0.0),
            "max" => Some(f32::NEG_INFINITY),
            "min" => Some(f32::INFINITY),
            _ => None,
        }
    }

    /// The signature of this function's op in a dialect. `on` finishes its summary.
    pub fn declare(&self, dialect: &str, on: &str) -> OpDef {
        let def = OpDef::new(format!("{dialect}.{}", self.name), format!("{}, {on}.", self.summary));
        let def = def.operands(self.operands);
        if self.commutative { def.commutative() } else { def }
    }
}
