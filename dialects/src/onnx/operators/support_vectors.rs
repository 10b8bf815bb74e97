//! Support vector machines: a kernel function of each support vector, and a dense layer on those.

mod probabilities;

use itertools::Itertools;

use self::probabilities::Calibration;
use super::linear::{MAX_WORK, flag};
use super::trees::{choice, class_labels, list, matrix, rows};
use crate::ir::{Attrs, Elem, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, map, tensor};
use crate::onnx::operator::{OnIntegers, Operator};
use crate::{Result, attrs, bail, ensure};

const INTEGER_LABELS: &str = "classlabels_ints";
/// Each pair of classes has a score.
const MAX_CLASSES: usize = 64;

pub fn operators() -> Vec<Operator> {
    vec![regressor(), classifier()]
}

fn machine(name: &'static str, summary: &str) -> Operator {
    Operator::ml(name, summary, &["X"])
        .attr::<String>("kernel_type", "LINEAR, the default, or POLY, RBF or SIGMOID.")
        .attr::<Vec<f32>>("kernel_params", "Its gamma, coef0 and degree.")
        .attr::<Vec<f32>>("support_vectors", "The features of each in turn.")
        .attr::<Vec<f32>>("coefficients", "The weight of each support vector.")
        .attr::<Vec<f32>>("rho", "Added to the scores.")
        .attr::<String>("post_transform", "It must be NONE.")
}

fn regressor() -> Operator {
    let read = |x: &[usize], attrs: &Attrs| {
        let (weights, count) = (list::<f32>(attrs, "coefficients")?, attrs.optional("n_supports")?.unwrap_or(0));
        // Without support vectors the coefficients are the one vector of a linear model.
        let (vectors, weights) =
            if count == 0 { (weights, vec![1.0]) } else { (list(attrs, "support_vectors")?, weights) };
        let machine = Machine::read(x, &vectors, Tensor::from_floats(&[usize::max(count, 1), 1], weights)?, attrs)?;
        Ok::<_, crate::Error>(if count == 0 { Machine { kernel: Kernel::Linear, ..machine } } else { machine })
    };
    machine("SVMRegressor", "The score of a support vector machine.")
        .on_integers(OnIntegers::Reads)
        .attr::<usize>("n_supports", "The number of support vectors.")
        .attr::<i64>("one_class", "Whether the result is 1 for a positive score, and else -1.")
        .eval(move |x, attrs| {
            let scores = read(x[0].shape(), attrs)?.scores(&x[0])?;
            if flag(attrs, "one_class")? {
                map(&scores, |score| if score > 0.0 { 1.0 } else { -1.0 })
            } else {
                Ok(scores)
            }
        })
        .nn(move |nn, x, attrs| {
            let scores = read(x[0].shape(), attrs)?.lower(nn, &x[0])?;
            if !flag(attrs, "one_class")? {
                return Ok(scores);
            }
            nn.exceeds(&scores, 0.0).and_then(|inside| nn.affine(&inside, &[2.0], &[-1.0]))
        })
}

fn classifier() -> Operator {
    machine("SVMClassifier", "The label, as a float, that wins most pairs of classes, and the score of each pair or the probability of each class.")
        .on_integers(OnIntegers::Labels)
        .attr::<Vec<usize>>("vectors_per_class", "How many support vectors each class has.")
        .attr::<Vec<i64>>(INTEGER_LABELS, "The label of each class.")
        .attr::<Vec<String>>("classlabels_strings", "The name of each class. Its label is then its index.")
        .attr::<Vec<f32>>("prob_a", "For each pair, the slope of the sigmoid that makes its score a probability.")
        .attr::<Vec<f32>>("prob_b", "The offset of that sigmoid.")
        .remarks(|_, attrs| Ok(Vec::from_iter(class_labels(attrs, INTEGER_LABELS)?.1)))
        .eval_many(|x, attrs| {
            let (labels, machine) = read_classifier(x[0].shape(), attrs)?;
            let scores = machine.scores(&x[0])?;
            let label = |row: &[f32]| {
                let wins =
                    pairs(labels.len()).zip(row).map(|((a, b), &score)| if score > 0.0 { a } else { b }).counts();
                let best = (0..labels.len()).rev().max_by_key(|class| wins.get(class));
                labels[best.unwrap_or(0)]
            };
            let chosen = Tensor::from_floats(&scores.shape()[..1], rows(&scores)?.map(label).collect())?;
            let scores = match Calibration::read(labels.len(), attrs)? {
                Some(calibration) => calibration.evaluate(&scores)?,
                None if labels.len() == 2 => Tensor::concat(&[map(&scores, |s| -s)?, scores], 1)?,
                None => scores,
            };
            Ok(vec![chosen, scores])
        })
        .nn_many(|nn, x, attrs| {
            let (labels, machine) = read_classifier(x[0].shape(), attrs)?;
            let (scores, classes) = (machine.lower(nn, &x[0])?, labels.len());
            // Class c starts with the c pairs in which it comes second, and a positive score moves a pair to the first.
            let moves =
                pairs(classes).flat_map(|(a, b)| (0..classes).map(move |c| f64::from(c == a) - f64::from(c == b)));
            let moves = nn.constant(tensor(&[scores.shape()[1], classes], Elem::F32, moves)?)?;
            let positive = nn.exceeds(&scores, 0.0)?;
            let gains = nn.op("matmul", &[&positive, &moves], attrs!())?;
            let wins = nn.affine(&gains, &[], &(0..classes).map(|class| class as f32).collect_vec())?;
            let class = nn.arg_extreme("max", &wins, 1, false)?;
            let class = nn.reshape(&class, &scores.shape()[..1])?;
            let scores = match Calibration::read(classes, attrs)? {
                Some(calibration) => calibration.lower(nn, &scores)?,
                None if classes == 2 => nn.with_list("mul", &scores, &[-1.0, 1.0])?,
                None => scores,
            };
            Ok(vec![nn.look_up(&labels, &class)?, scores])
        })
}

fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).tuple_combinations()
}

fn read_classifier(x: &[usize], attrs: &Attrs) -> Result<(Vec<f32>, Machine)> {
    let ((labels, _), counts) = (class_labels(attrs, INTEGER_LABELS)?, attrs.get::<Vec<usize>>("vectors_per_class")?);
    let (classes, total, given) = (labels.len(), counts.iter().sum::<usize>(), list::<f32>(attrs, "coefficients")?);
    ensure!((2..=MAX_CLASSES).contains(&classes), "expected 2 to {MAX_CLASSES} classes, found {classes}");
    let fits = counts.len() == classes && given.len() == (classes - 1) * total;
    ensure!(fits, "its coefficients and 'vectors_per_class' do not fit {classes} classes");
    // A vector has a coefficient for each class but its own.
    let weight = |(vector, own): (usize, usize), (a, b): (usize, usize)| match own {
        _ if own == a => given[(b - 1) * total + vector].into(),
        _ if own == b => given[a * total + vector].into(),
        _ => 0.0,
    };
    let owners = counts.iter().enumerate().flat_map(|(class, &count)| std::iter::repeat_n(class, count));
    let weights = owners.enumerate().flat_map(|vector| pairs(classes).map(move |pair| weight(vector, pair)));
    let weights = tensor(&[total, pairs(classes).count()], Elem::F32, weights)?;
    Ok((labels, Machine::read(x, &list(attrs, "support_vectors")?, weights, attrs)?))
}

#[derive(Clone, Copy)]
enum Kernel {
    Linear,
    Polynomial,
    Radial,
    Sigmoid,
}

struct Machine {
    kernel: Kernel,
    /// gamma, coef0 and degree.
    parameters: [f32; 3],
    /// Of shape [vectors, features].
    vectors: Tensor,
    /// Of shape [vectors, scores].
    weights: Tensor,
    offsets: Vec<f32>,
}

impl Machine {
    fn read(x: &[usize], vectors: &[f32], weights: Tensor, attrs: &Attrs) -> Result<Self> {
        choice(attrs, "post_transform", "NONE", &[("NONE", ())])?;
        let kernels = [
            ("LINEAR", Kernel::Linear),
            ("POLY", Kernel::Polynomial),
            ("RBF", Kernel::Radial),
            ("SIGMOID", Kernel::Sigmoid),
        ];
        let parameters = match list::<f32>(attrs, "kernel_params")?[..] {
            [] => [0.0; 3],
            [gamma, coef0, degree] if degree.is_finite() => [gamma, coef0, degree],
            _ => bail!("expected gamma, coef0 and degree in 'kernel_params'"),
        };
        let (offsets, shape) = (list::<f32>(attrs, "rho")?, [weights.shape()[0], matrix(x)?[1]]);
        let fits = shape[0] > 0 && vectors.len() == shape[0] * shape[1] && offsets.len() == weights.shape()[1];
        ensure!(fits, "its support vectors, coefficients and 'rho' do not fit each other and {} features", shape[1]);
        let (kernel, vectors) =
            (choice(attrs, "kernel_type", "LINEAR", &kernels)?, Tensor::from_floats(&shape, vectors.to_vec())?);
        Ok(Self { kernel, parameters, vectors, weights, offsets })
    }

    fn similarity(&self, a: &[f32], b: &[f32]) -> f64 {
        let (both, [gamma, coef0, degree]) = (a.iter().zip(b), self.parameters.map(f64::from));
        let both = both.map(|(&a, &b)| (f64::from(a), f64::from(b)));
        let product: f64 = both.clone().map(|(a, b)| a * b).sum();
        match self.kernel {
            Kernel::Linear => product,
            Kernel::Polynomial => (gamma * product + coef0).powf(degree),
            Kernel::Radial => (-gamma * both.map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp(),
            Kernel::Sigmoid => (gamma * product + coef0).tanh(),
        }
    }

    fn scores(&self, x: &Tensor) -> Result<Tensor> {
        let shape = [rows(x)?.len(), self.offsets.len()];
        let work = shape[0] as u64 * (self.vectors.count() + self.weights.count()) as u64;
        ensure!(work <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
        let mut scores = Vec::with_capacity(checked_count(&shape)?);
        for row in rows(x)? {
            let mut sums = self.offsets.iter().copied().map(f64::from).collect_vec();
            for (vector, weights) in rows(&self.vectors)?.zip(rows(&self.weights)?) {
                let similarity = self.similarity(row, vector);
                sums.iter_mut().zip(weights).for_each(|(sum, &weight)| *sum += similarity * f64::from(weight));
            }
            scores.extend(sums);
        }
        tensor(&shape, Elem::F32, scores)
    }

    fn lower(&self, nn: &mut Nn, x: &Value) -> Result<Value> {
        let ([events, features], [gamma, coef0, degree]) = (matrix(x.shape())?, self.parameters);
        let (x, vectors) = (nn.reshape(x, &[events, features])?, nn.constant(self.vectors.transposed(&[1, 0])?)?);
        let products = |nn: &mut Nn| nn.op("matmul", &[&x, &vectors], attrs!());
        let scaled = |nn: &mut Nn| products(nn).and_then(|products| nn.affine(&products, &[gamma], &[coef0]));
        let similarities = match self.kernel {
            Kernel::Linear => products(nn)?,
            Kernel::Polynomial => scaled(nn).and_then(|base| nn.fixed_power(&base, degree.into()))?,
            Kernel::Sigmoid => scaled(nn).and_then(|argument| nn.unary("tanh", &argument))?,
            // From the differences, since expanding the square would cancel digits far from the origin.
            Kernel::Radial => {
                let column = nn.reshape(&x, &[events, features, 1])?;
                let differences = nn.binary("sub", &column, &vectors)?;
                let squares = nn.binary("mul", &differences, &differences)?;
                let distances = nn.reduce("add", &squares, &[1])?;
                let powers = nn.scale(&distances, -gamma).and_then(|exponents| nn.unary("exp", &exponents))?;
                nn.reshape(&powers, &[events, vectors.shape()[1]])?
            }
        };
        let weights = nn.constant(self.weights.clone())?;
        nn.op("matmul", &[&similarities, &weights], attrs!()).and_then(|sums| nn.affine(&sums, &[], &self.offsets))
    }
}
