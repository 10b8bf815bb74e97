//! Einsum, as sums and matrix products from left to right.

use indexmap::IndexMap;
use itertools::Itertools;

use super::linear::MAX_WORK;
use crate::ir::{Attrs, Code, Tensor, Value, shape};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, numbers, tensor};
use crate::onnx::operator::{Operator, Role};
use crate::{Result, attrs, ensure, error};

/// Bounds the axes that the evaluator tracks at once.
const MAX_OPERANDS: usize = 16;

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("Einsum", "Sums of products, in Einstein's notation.", &[])
            .layer()
            .input("inputs", Role::Variadic)
            .attr::<String>("equation", "Such as \"bij,bjk->bik\". No operand may repeat a letter.")
            .eval(eval)
            .nn(lower),
    ]
}

/// A letter's code, or below 0 an axis of the ellipsis, counted from its end.
type Label = i32;

struct Equation {
    inputs: Vec<Vec<Label>>,
    output: Vec<Label>,
    sizes: IndexMap<Label, usize>,
}

/// `unnamed` gives the axes of the ellipsis from the number of letters.
fn labels(term: &str, unnamed: impl Fn(usize) -> usize) -> Result<Vec<Label>> {
    let ((before, after), dotted) = (term.split_once("...").unwrap_or((term, "")), term.contains("..."));
    let valid = before.bytes().chain(after.bytes()).all(|letter| letter.is_ascii_alphabetic());
    ensure!(valid, "the term {term:?} holds more than letters and one ellipsis");
    let count = if dotted { unnamed(before.len() + after.len()) as Label } else { 0 };
    let labels = before.bytes().map(Label::from).chain(-count..0).chain(after.bytes().map(Label::from)).collect_vec();
    if !labels.iter().all_unique() {
        return Err(error!("the term {term:?} repeats a letter, which is not supported").code(Code::UnsupportedOp));
    }
    Ok(labels)
}

impl Equation {
    fn read(shapes: &[&[usize]], attrs: &Attrs) -> Result<Self> {
        ensure!(shapes.len() <= MAX_OPERANDS, "{} inputs exceed the limit of {MAX_OPERANDS}", shapes.len());
        let text = attrs.get::<&str>("equation")?.replace(' ', "");
        let (left, right) = text.split_once("->").map_or((&*text, None), |(left, right)| (left, Some(right)));
        ensure!(left.split(',').count() == shapes.len(), "{text:?} is no equation of {} inputs", shapes.len());
        let (mut inputs, mut sizes) = (Vec::new(), IndexMap::new());
        for (term, shape) in left.split(',').zip(shapes) {
            let labels = labels(term, |letters| shape.len().saturating_sub(letters))?;
            ensure!(labels.len() == shape.len(), "the term {term:?} does not fit shape {shape:?}");
            for (&label, &size) in labels.iter().zip(*shape) {
                let known = sizes.entry(label).or_insert(size);
                *known = shape::broadcast(&[*known], &[size])?[0];
            }
            inputs.push(labels);
        }
        let output = match right {
            Some(term) => labels(term, |_| sizes.keys().filter(|&&label| label < 0).count())?,
            None => {
                let is_free = |label: &Label| *label < 0 || inputs.iter().filter(|it| it.contains(label)).count() == 1;
                sizes.keys().copied().filter(is_free).sorted().collect()
            }
        };
        ensure!(output.iter().all(|label| sizes.contains_key(label)), "the result of {text:?} has a new letter");
        Ok(Self { inputs, output, sizes })
    }

    fn shape(&self, labels: &[Label]) -> Vec<usize> {
        labels.iter().map(|label| self.sizes[label]).collect()
    }
}

fn eval(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let equation = Equation::read(&x.iter().map(Tensor::shape).collect_vec(), attrs)?;
    let (space, shape) = (equation.sizes.values().copied().collect_vec(), equation.shape(&equation.output));
    let work = space.iter().fold(1u64, |work, &size| work.saturating_mul(size as u64));
    ensure!(work <= MAX_WORK, "the result exceeds the limit of {MAX_WORK} multiply-adds");
    let walk = |labels: &[Label], shape: &[usize]| {
        let strides = shape::strides(shape);
        let step = |label| labels.iter().position(|it| it == label).filter(|&axis| shape[axis] > 1);
        shape::offsets(&space, &equation.sizes.keys().map(|it| step(it).map_or(0, |axis| strides[axis])).collect_vec())
    };
    let mut sums = vec![0.0; checked_count(&shape)?];
    let mut factors = x.iter().zip(&equation.inputs).map(|(x, it)| (numbers(x), walk(it, x.shape()))).collect_vec();
    for at in walk(&equation.output, &shape) {
        sums[at] += factors.iter_mut().filter_map(|(values, places)| Some(values[places.next()?])).product::<f64>();
    }
    tensor(&shape, x[0].elem(), sums)
}

/// A tensor, and the label of each axis.
struct Term(Value, Vec<Label>);

impl Term {
    /// Sums over the labels that nothing needs any more.
    fn keep(self, nn: &mut Nn, equation: &Equation, needed: impl Fn(&Label) -> bool) -> Result<Self> {
        let summed = nn.reduce("add", &self.0, &self.1.iter().positions(|label| !needed(label)).collect_vec())?;
        let labels = self.1.into_iter().filter(needed).collect_vec();
        Ok(Self(nn.reshape(&summed, &equation.shape(&labels))?, labels))
    }

    /// With one axis for each group of labels.
    fn grouped(&self, nn: &mut Nn, equation: &Equation, groups: &[&[Label]]) -> Result<Value> {
        let order = groups.concat().iter().filter_map(|label| self.1.iter().position(|it| it == label)).collect_vec();
        let ordered = if order.is_sorted() { self.0.clone() } else { nn.transpose(&self.0, &order)? };
        nn.reshape(&ordered, &groups.iter().map(|group| equation.shape(group).iter().product()).collect_vec())
    }

    fn times(self, nn: &mut Nn, other: Self, equation: &Equation, needed: impl Fn(&Label) -> bool) -> Result<Self> {
        let a = self.keep(nn, equation, |label| needed(label) || other.1.contains(label))?;
        let b = other.keep(nn, equation, |label| needed(label) || a.1.contains(label))?;
        let (shared, rows): (Vec<Label>, Vec<Label>) = a.1.iter().partition(|label| b.1.contains(label));
        let (batch, depth): (Vec<Label>, Vec<Label>) = shared.into_iter().partition(needed);
        let columns = b.1.iter().copied().filter(|label| !a.1.contains(label)).collect_vec();
        // Without a batch the product can become a dense layer.
        let first = usize::from(batch.is_empty());
        let left = a.grouped(nn, equation, &[&batch[..], &rows, &depth][first..])?;
        let right = b.grouped(nn, equation, &[&batch[..], &depth, &columns][first..])?;
        let product = nn.op(if depth.is_empty() { "mul" } else { "matmul" }, &[&left, &right], attrs!())?;
        let labels = [batch, rows, columns].concat();
        Ok(Self(nn.reshape(&product, &equation.shape(&labels))?, labels))
    }
}

fn lower(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let equation = &Equation::read(&x.iter().map(Value::shape).collect_vec(), attrs)?;
    let term = |nn: &mut Nn, index: usize| {
        let labels = &equation.inputs[index];
        nn.broadcast(&x[index], &equation.shape(labels)).map(|value| Term(value, labels.clone()))
    };
    let mut result = term(nn, 0)?;
    for index in 1..x.len() {
        let (next, later) = (term(nn, index)?, [&equation.inputs[index + 1..].concat()[..], &equation.output].concat());
        result = result.times(nn, next, equation, |label| later.contains(label))?;
    }
    let result = result.keep(nn, equation, |label| equation.output.contains(label))?;
    result.grouped(nn, equation, &equation.output.chunks(1).collect_vec())
}
