//! Classification losses, which a model may give as a score.

use super::trees::choice;
use crate::ir::{Attrs, Elem, Example, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{numbers, tensor};
use crate::onnx::operator::{OnIntegers, Operator, Role};
use crate::{Result, attrs, bail, ensure};

pub fn operators() -> Vec<Operator> {
    let loss = |name, summary, operands| {
        Operator::new(name, summary, operands)
            .on_integers(OnIntegers::Indexes)
            .input("weight", Role::Optional)
            .attr_or("reduction", "mean".to_owned(), "\"mean\", the default, \"sum\" or \"none\".")
            .attr_or("ignore_index", -1i64, "A target that does not count. Neither does one that is no class.")
    };
    let likelihood = "Minus the input at each target's class, times that class's weight.";
    let entropy = "NegativeLogLikelihoodLoss of the LogSoftmax of the scores, and then that LogSoftmax.";
    vec![
        loss("NegativeLogLikelihoodLoss", likelihood, &["input", "target"]).eval(evaluate).nn(lower),
        loss("SoftmaxCrossEntropyLoss", entropy, &["scores", "labels"])
            .eval_many(|x, attrs| {
                let logs = super::evaluate("LogSoftmax", &x[..1], &attrs! { axis = 1i64 })?;
                Ok(vec![evaluate(&[std::slice::from_ref(&logs), &x[1..]].concat(), attrs)?, logs])
            })
            .by_rule_many(|x, attrs| match read(x, attrs)? {
                Reduction::None => Ok(vec![x[1].to_vec(), x[0].to_vec()]),
                _ => Ok(vec![Vec::new(), x[0].to_vec()]),
            })
            .example(|x, _| match x {
                [batch, classes, rest @ ..] => {
                    Example { operands: vec![[&[*batch], rest].concat(), vec![*classes]], attrs: attrs!() }
                }
                _ => Example::default(),
            }),
    ]
}

#[derive(Clone, Copy)]
enum Reduction {
    None,
    Sum,
    Mean,
}

fn read(shapes: &[&[usize]], attrs: &Attrs) -> Result<Reduction> {
    let [batch, classes @ 1..=usize::MAX, rest @ ..] = shapes[0] else {
        bail!("expected a batch and classes, found shape {:?}", shapes[0])
    };
    let targets = [&[*batch], rest].concat();
    ensure!(shapes[1] == targets, "expected targets of shape {targets:?}, found {:?}", shapes[1]);
    ensure!(shapes.get(2).is_none_or(|weights| *weights == [*classes]), "expected {classes} weights");
    choice(attrs, "reduction", "mean", &[("mean", Reduction::Mean), ("sum", Reduction::Sum), ("none", Reduction::None)])
}

fn evaluate(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let reduction = read(&x.iter().map(Tensor::shape).collect::<Vec<_>>(), attrs)?;
    let (classes, inner) = (x[0].shape()[1], x[0].shape()[2..].iter().product::<usize>());
    let (inputs, weights) = (numbers(&x[0]), x.get(2).map(numbers));
    let ignored = attrs.get::<i64>("ignore_index")? as f64;
    let weighted = |(at, target): (usize, f64)| {
        if target == ignored || target.fract() != 0.0 || !(0.0..classes as f64).contains(&target) {
            return (0.0, 0.0);
        }
        let weight = weights.as_ref().map_or(1.0, |weights| weights[target as usize]);
        (-inputs[(at / inner * classes + target as usize) * inner + at % inner] * weight, weight)
    };
    let (losses, weights): (Vec<_>, Vec<_>) = numbers(&x[1]).into_iter().enumerate().map(weighted).unzip();
    match reduction {
        Reduction::None => tensor(x[1].shape(), Elem::F32, losses),
        Reduction::Sum => tensor(&[], Elem::F32, [losses.iter().sum()]),
        Reduction::Mean => tensor(&[], Elem::F32, [losses.iter().sum::<f64>() / weights.iter().sum::<f64>()]),
    }
}

fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let reduction = read(&x.iter().map(Value::shape).collect::<Vec<_>>(), attrs)?;
    let (&[batch, classes], inner) = (&x[0].shape()[..2], x[0].shape()[2..].iter().product()) else {
        bail!("expected a batch and classes")
    };
    let ignored = attrs.get::<i64>("ignore_index")?;
    // No target equals NaN.
    let keys = (0..classes).map(|class| if class as i64 == ignored { f64::NAN } else { class as f64 });
    let keys = nn.constant(tensor(&[classes, 1], Elem::F32, keys)?)?;
    let chosen = nn.reshape(&x[1], &[batch, 1, inner]).and_then(|targets| nn.equal(&targets, &keys))?;
    let inputs = nn.reshape(&x[0], &[batch, classes, inner])?;
    let (mut terms, mut weights) = (nn.unary("neg", &inputs)?, chosen.clone());
    if let Some(given) = x.get(2) {
        let given = nn.reshape(given, &[classes, 1])?;
        (terms, weights) = (nn.binary("mul", &terms, &given)?, nn.binary("when", &chosen, &given)?);
    }
    let terms = nn.binary("when", &chosen, &terms)?;
    let mut total = |x: &Value| nn.reduce("add", x, &[0, 1, 2]).and_then(|total| nn.reshape(&total, &[]));
    match reduction {
        Reduction::None => nn.reduce("add", &terms, &[1]).and_then(|losses| nn.reshape(&losses, x[1].shape())),
        Reduction::Sum => total(&terms),
        Reduction::Mean => {
            let (loss, weight) = (total(&terms)?, total(&weights)?);
            nn.binary("div", &loss, &weight)
        }
    }
}
