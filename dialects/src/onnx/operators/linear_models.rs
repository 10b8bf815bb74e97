//! The linear models of the domain `ai.onnx.ml`: a dense layer, and a transform of its scores.

use itertools::Itertools;

use super::trees::{Transform, choice, class_labels, list, matrix, rows};
use crate::ir::{Attrs, Code, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs, ensure, error};

const INTEGER_LABELS: &str = "classlabels_ints";

pub fn operators() -> Vec<Operator> {
    vec![regressor(), classifier()]
}

fn linear_model(name: &'static str, summary: &str) -> Operator {
    Operator::ml(name, summary, &["X"])
        .layer()
        .attr::<Vec<f32>>("coefficients", "For each score, the weight of each feature.")
        .attr::<Vec<f32>>("intercepts", "Added to the scores.")
        .attr::<String>("post_transform", "NONE, the default, or SOFTMAX, LOGISTIC, SOFTMAX_ZERO or PROBIT.")
}

fn regressor() -> Operator {
    let read = |x: &[usize], attrs: &Attrs| Layer::read(x, attrs.optional("targets")?.unwrap_or(1), attrs);
    linear_model("LinearRegressor", "The scores of a linear model.")
        .on_integers(OnIntegers::Reads)
        .attr::<usize>("targets", "The number of scores; 1 by default.")
        .eval(move |x, attrs| {
            let layer = read(x[0].shape(), attrs)?;
            layer.transformed(&layer.scores(&x[0])?)
        })
        .nn(move |nn, x, attrs| {
            let layer = read(x[0].shape(), attrs)?;
            layer.lower(nn, &x[0]).and_then(|scores| layer.transform.lower(nn, &scores))
        })
}

fn classifier() -> Operator {
    linear_model("LinearClassifier", "The label, as a float, and the scores of a linear model.")
        .on_integers(OnIntegers::Labels)
        .attr::<Vec<i64>>(INTEGER_LABELS, "The label of each class.")
        .attr::<Vec<String>>("classlabels_strings", "The name of each class. Its label is then its index.")
        .attr::<i64>("multi_class", "How it was trained, which changes no result.")
        .remarks(|_, attrs| Ok(Vec::from_iter(class_labels(attrs, INTEGER_LABELS)?.1)))
        .eval_many(|x, attrs| {
            let (labels, layer) = read_classifier(x[0].shape(), attrs)?;
            let scores = layer.scores(&x[0])?;
            let winner =
                |row: &[f32]| (0..row.len()).fold(0, |best, next| if row[next] > row[best] { next } else { best });
            let chosen = scores.iter().map(|row| labels[winner(row)]).collect();
            Ok(vec![Tensor::from_floats(&[scores.len()], chosen)?, layer.transformed(&scores)?])
        })
        .nn_many(|nn, x, attrs| {
            let (labels, layer) = read_classifier(x[0].shape(), attrs)?;
            let scores = layer.lower(nn, &x[0])?;
            let class = nn.arg_extreme("max", &scores, 1, false)?;
            let class = nn.reshape(&class, &scores.shape()[..1])?;
            Ok(vec![nn.look_up(&labels, &class)?, layer.transform.lower(nn, &scores)?])
        })
}

fn read_classifier(x: &[usize], attrs: &Attrs) -> Result<(Vec<f32>, Layer)> {
    let (labels, _) = class_labels(attrs, INTEGER_LABELS)?;
    if labels.len() == 2 && list::<f32>(attrs, "coefficients")?.len() == matrix(x)?[1] {
        let message = error!("a classifier of two classes with one row of coefficients has no agreed meaning");
        return Err(message.help("export it with a row for each class").code(Code::UnsupportedOp));
    }
    Layer::read(x, labels.len(), attrs).map(|layer| (labels, layer))
}

struct Layer {
    /// Of shape [scores, features].
    weights: Tensor,
    intercepts: Vec<f32>,
    transform: Transform,
}

impl Layer {
    fn read(x: &[usize], scores: usize, attrs: &Attrs) -> Result<Self> {
        let ([_, features], weights) = (matrix(x)?, list::<f32>(attrs, "coefficients")?);
        let found = weights.len();
        let fits = found > 0 && scores.checked_mul(features) == Some(found);
        ensure!(fits, "it has {found} coefficients for {scores} scores of {features} features");
        let intercepts = list::<f32>(attrs, "intercepts")?;
        ensure!([0, scores].contains(&intercepts.len()), "it has {} intercepts for {scores} scores", intercepts.len());
        let transform = choice(attrs, "post_transform", "NONE", &Transform::ALL)?;
        Ok(Self { weights: Tensor::from_floats(&[scores, features], weights)?, intercepts, transform })
    }

    /// Before the transform, a row for each row of `x`.
    fn scores(&self, x: &Tensor) -> Result<Vec<Vec<f32>>> {
        let (events, weights) = (rows(x)?, rows(&self.weights)?);
        checked_count(&[events.len(), weights.len()])?;
        let score = |row: &[f32], (index, weights): (usize, &[f32])| {
            let products = row.iter().zip(weights).map(|(&x, &weight)| f64::from(x) * f64::from(weight));
            (products.sum::<f64>() + self.intercepts.get(index).map_or(0.0, |&value| value.into())) as f32
        };
        Ok(events.map(|row| weights.clone().enumerate().map(|weights| score(row, weights)).collect_vec()).collect())
    }

    fn transformed(&self, scores: &[Vec<f32>]) -> Result<Tensor> {
        let values = scores.iter().flat_map(|row| self.transform.apply(row));
        tensor(&[scores.len(), self.weights.shape()[0]], Elem::F32, values)
    }

    /// The scores before the transform.
    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let (x, weights) = (nn.reshape(x, &matrix(x.shape())?)?, nn.constant(self.weights.transposed(&[1, 0])?)?);
        let products = nn.op("matmul", &[&x, &weights], attrs!())?;
        nn.affine(&products, &[], &self.intercepts)
    }
}
