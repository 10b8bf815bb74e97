//! Mathematical functions of one operand. Their rules are in `rewrites/rules/onnx/functions.rules`.

use crate::onnx::numbers::map;
use crate::onnx::operator::{OnIntegers, Operator, elementwise};

pub fn operators() -> Vec<Operator> {
    vec![
        function("Neg", "-X.", |x| -x).on_integers(OnIntegers::Computes),
        function("Abs", "|X|.", f64::abs).on_integers(OnIntegers::Computes),
        function(
            "Sign",
            "1 for a positive X, -1 for a negative one, else X.",
            |x| if x == 0.0 { 0.0 } else { x.signum() },
        )
        .on_integers(OnIntegers::Moves),
        function("Round", "The nearest whole number, or the even one of two.", f64::round_ties_even),
        function("Floor", "Rounds down.", f64::floor),
        function("Ceil", "Rounds up.", f64::ceil),
        function("Reciprocal", "1 / X.", f64::recip),
        function("Sqrt", "The square root of X.", f64::sqrt),
        function("Exp", "e to the power X.", f64::exp),
        function("Expm1", "exp(X) - 1, also for a small X.", f64::exp_m1),
        function("Log", "The natural logarithm of X.", f64::ln),
        function("Log1p", "log(1 + X), also for a small X.", f64::ln_1p),
        function("Erf", "The error function of X.", libm::erf),
        function("Sin", "The sine of X.", f64::sin),
        function("Cos", "The cosine of X.", f64::cos),
        function("Tan", "The tangent of X.", f64::tan),
        function("Asin", "The arcsine of X.", f64::asin),
        function("Acos", "The arccosine of X.", f64::acos),
        function("Atan", "The arctangent of X.", f64::atan),
        function("Sinh", "The hyperbolic sine of X.", f64::sinh),
        function("Cosh", "The hyperbolic cosine of X.", f64::cosh),
        function("Asinh", "The inverse hyperbolic sine of X.", f64::asinh),
        function("Acosh", "The inverse hyperbolic cosine of X.", f64::acosh),
        function("Atanh", "The inverse hyperbolic tangent of X.", f64::atanh),
    ]
}

pub fn function(name: &'static str, summary: &str, apply: fn(f64) -> f64) -> Operator {
    Operator::new(name, summary, &["X"]).eval(move |x, _| map(&x[0], apply)).by_rule(elementwise)
}

/// Each parameter is an attribute's name, default and summary.
pub fn with_parameters<const N: usize>(
    (name, summary): (&'static str, &str),
    parameters: [(&'static str, f32, &'static str); N],
    apply: fn(f64, [f64; N]) -> f64,
) -> Operator {
    let operator = Operator::new(name, summary, &["X"]).by_rule(elementwise).eval(move |x, attrs| {
        let mut values = [0.0; N];
        for (value, (name, ..)) in values.iter_mut().zip(parameters) {
            *value = attrs.get::<f32>(name)?.into();
        }
        map(&x[0], |x| apply(x, values))
    });
    parameters.into_iter().fold(operator, |operator, (name, default, summary)| operator.attr_or(name, default, summary))
}
