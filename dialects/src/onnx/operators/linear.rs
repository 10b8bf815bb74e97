//! Matrix products and batch normalisation.

use crate::ir::shape::{self, offsets};
use crate::ir::{Attrs, Code, Elem, Example, Tensor, Value};
use crate::onnx::lowering::Nn;
use crate::onnx::numbers::{checked_count, map, numbers, tensor, zip};
use crate::onnx::operator::{OPSET, OnIntegers, Operator, Role, given};
use crate::{Result, attrs, bail, ensure, error};

/// So that a small file cannot keep the importer folding for hours.
pub const MAX_WORK: u64 = 1 << 33;

pub fn operators() -> Vec<Operator> {
    vec![
        Operator::new("Gemm", "alpha * A * B + beta * C, after transposing A and B if asked.", &["A", "B"])
            .layer()
            .input("C", Role::Optional)
            .attr::<f32>("alpha", "1 by default.")
            .attr::<f32>("beta", "1 by default.")
            .attr::<i64>("transA", "Whether A is transposed first.")
            .attr::<i64>("transB", "Whether B is transposed first.")
            .attr_in::<i64>(0..7, "broadcast", "Whether C may be smaller than the result. It always may.")
            .eval(eval_gemm)
            .nn(lower_gemm),
        Operator::new("MatMul", "The matrix product as NumPy has it, of vectors and batches too.", &["A", "B"])
            .layer()
            .eval(|x, _| product(&x[0], &x[1]))
            .nn(|nn, x, _| lower_product(nn, &x[0], &x[1])),
        Operator::new("BatchNormalization", "(X - mean) / sqrt(var + epsilon) * scale + B along axis 1.", &["X"])
            .skippable_or_constant("scale", "A factor for each channel, if it is constant.")
            .skippable_or_constant("B", "A shift for each channel, if it is constant.")
            .skippable_or_constant("mean", "Each channel's mean, if it is constant.")
            .skippable_or_constant("var", "Each channel's variance, if it is constant.")
            .attr_or("epsilon", 1e-5f32, "1e-5 by default.")
            .attr::<f32>("momentum", "It matters in training only.")
            .attr_in::<i64>(0..7, "is_test", "The number of outputs decides instead.")
            .attr_in::<i64>(0..9, "spatial", "If 0, there are parameters for each element of a sample.")
            .attr_in::<i64>(14..i64::MAX, "training_mode", "It must be 0.")
            .outputs(|count, attrs| refuse_training(count > 1 || flag(attrs, "training_mode")?))
            .eval(eval_batch_norm)
            .nn(lower_batch_norm),
        Operator::new(
            "GroupedMatMul",
            "Each row times each of the matrices that it chooses, plus their biases.",
            &["input", "weights", "group_indices"],
        )
        .layer()
        .on_integers(OnIntegers::Indexes)
        .input("bias", Role::Optional)
        .attr_or("transB", 0i64, "Whether each matrix is transposed first.")
        .eval(eval_grouped)
        .by_rule(grouped_shape)
        .example(|x, random| {
            let (rows, depth, groups) =
                (x.first().copied().unwrap_or(1), x.last().copied().unwrap_or(1), 1 + random(3));
            Example { operands: vec![vec![groups, depth, depth], vec![rows, 2], vec![groups, depth]], attrs: attrs!() }
        }),
    ]
}

pub fn flag(attrs: &Attrs, name: &str) -> Result<bool> {
    Ok(attrs.optional::<i64>(name)?.is_some_and(|value| value != 0))
}

pub fn refuse_training(training: bool) -> Result<()> {
    if training {
        let message = error!("training mode is not supported").code(Code::UnsupportedOp);
        return Err(message.help("export the model for inference, in PyTorch after model.eval()"));
    }
    Ok(())
}

/// MatMul's operands as matrices, and its result without the axes that this added.
struct Product {
    a: Vec<usize>,
    b: Vec<usize>,
    batch: Vec<usize>,
    /// Rows, depth and columns.
    sizes: [usize; 3],
    result: Vec<usize>,
}

impl Product {
    fn of(left: &[usize], right: &[usize]) -> Result<Self> {
        let a = if let [depth] = left { vec![1, *depth] } else { left.to_vec() };
        let b = if let [depth] = right { vec![*depth, 1] } else { right.to_vec() };
        let (batch, sizes) = match (&a[..], &b[..]) {
            ([a_batch @ .., rows, depth], [b_batch @ .., b_depth, columns]) if depth == b_depth => {
                (shape::broadcast(a_batch, b_batch)?, [*rows, *depth, *columns])
            }
            _ => bail!("cannot multiply {left:?} by {right:?}"),
        };
        let kept = [(left.len() > 1).then_some(sizes[0]), (right.len() > 1).then_some(sizes[2])];
        let result = batch.iter().copied().chain(kept.into_iter().flatten()).collect();
        Ok(Self { a, b, batch, sizes, result })
    }
}

pub fn product_shape(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    Ok(Product::of(left, right)?.result)
}

pub fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let Product { a, b, batch, sizes: [rows, depth, columns], result } = Product::of(left.shape(), right.shape())?;
    let count = checked_count(&result)?;
    ensure!(count as u64 * depth as u64 <= MAX_WORK, "the product exceeds the limit of {MAX_WORK} multiply-adds");
    if count == 0 {
        return tensor(&result, left.elem(), []);
    }
    let matrices = |of: &[usize]| Ok(offsets(&batch, &shape::broadcast_strides(&of[..of.len() - 2], &batch)?));
    let pairs: Result<_> = matrices(&a).and_then(|first| Ok(first.zip(matrices(&b)?)));
    let (a, b, mut values) = (numbers(left), numbers(right), Vec::new());
    for (a_matrix, b_matrix) in pairs? {
        let (a, b) = (&a[a_matrix * rows * depth..], &b[b_matrix * depth * columns..]);
        for (row, column) in itertools::iproduct!(0..rows, 0..columns) {
            values.push((0..depth).fold(0.0, |sum, k| sum + a[row * depth + k] * b[k * columns + column]));
        }
    }
    tensor(&result, left.elem(), values)
}

pub fn lower_product(nn: &mut Nn, left: &Value, right: &Value) -> Result<Value> {
    let shapes = Product::of(left.shape(), right.shape())?;
    let (a, b) = (nn.reshape(left, &shapes.a)?, nn.reshape(right, &shapes.b)?);
    let product = nn.op("matmul", &[&a, &b], attrs!())?;
    nn.reshape(&product, &shapes.result)
}

/// Gemm's alpha and beta.
fn factors(a: &[usize], b: &[usize], attrs: &Attrs) -> Result<(f32, f32)> {
    let any_rank = attrs.get::<i64>(OPSET)? >= 29;
    ensure!((a.len() == 2 || any_rank) && b.len() == 2, "expected two matrices, found shapes {a:?} and {b:?}");
    Ok((attrs.optional("alpha")?.unwrap_or(1.0), attrs.optional("beta")?.unwrap_or(1.0)))
}

/// The permutation that swaps the last two axes, if the attribute `name` asks for it.
fn swap(shape: &[usize], attrs: &Attrs, name: &str) -> Result<Option<Vec<usize>>> {
    let asked = flag(attrs, name)?;
    Ok(shape.len().checked_sub(2).filter(|_| asked).map(|rows| (0..rows).chain([rows + 1, rows]).collect()))
}

pub fn eval_gemm(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (alpha, beta) = factors(x[0].shape(), x[1].shape(), attrs)?;
    let oriented = |x: &Tensor, name| swap(x.shape(), attrs, name)?.map_or(Ok(x.clone()), |perm| x.transposed(&perm));
    let product = product(&oriented(&x[0], "transA")?, &oriented(&x[1], "transB")?)?;
    let addend = match x.get(2).filter(|_| beta != 0.0) {
        Some(addend) => addend.broadcast(product.shape())?,
        None => Tensor::splat(&[], 0.0)?,
    };
    zip(&[product, addend], x[0].elem(), |v| f64::from(alpha) * v[0] + f64::from(beta) * v[1])
}

pub fn lower_gemm(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let (alpha, beta) = factors(x[0].shape(), x[1].shape(), attrs)?;
    let mut oriented =
        |x: &Value, name| swap(x.shape(), attrs, name)?.map_or(Ok(x.clone()), |perm| nn.transpose(x, &perm));
    let (a, b) = (oriented(&x[0], "transA")?, oriented(&x[1], "transB")?);
    let product = lower_product(nn, &a, &b)?;
    let product = nn.scale(&product, alpha)?;
    // As in BLAS, a beta of 0 ignores C, even where it is NaN.
    let Some(addend) = x.get(2).filter(|_| beta != 0.0) else { return Ok(product) };
    shape::broadcast_strides(addend.shape(), product.shape())?;
    let addend = nn.scale(addend, beta)?;
    nn.binary("add", &product, &addend)
}

fn grouped_shape(x: &[&[usize]], attrs: &Attrs) -> Result<Vec<usize>> {
    let (&[rows, depth], &[groups @ 1..=usize::MAX, first, second], &[choosers, choices]) = (x[0], x[1], x[2]) else {
        bail!("expected a matrix, a list of matrices and a matrix of indices, found shapes {:?}", &x[..3])
    };
    let (inputs, outputs) = if flag(attrs, "transB")? { (second, first) } else { (first, second) };
    let fits = inputs == depth && choosers == rows && x.get(3).is_none_or(|bias| *bias == [groups, outputs]);
    ensure!(fits, "the shapes {x:?} do not fit each other");
    Ok(vec![rows, choices, outputs])
}

fn eval_grouped(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let chosen = |table: &Tensor| super::evaluate("Gather", &[table.clone(), x[2].clone()], &attrs!());
    let matrices = if flag(attrs, "transB")? { x[1].transposed(&[0, 2, 1])? } else { x[1].clone() };
    let rows = x[0].reshaped(&[x[0].shape()[0], 1, 1, x[0].shape()[1]])?;
    let y = product(&rows, &chosen(&matrices)?)?.reshaped(&[x[2].shape(), &matrices.shape()[2..]].concat())?;
    x.get(3).map_or(Ok(y.clone()), |bias| zip(&[y, chosen(bias)?], Elem::F32, |v| v[0] + v[1]))
}

/// The shape in which one of BatchNormalization's parameters, which has `count` values, broadcasts against `x`.
fn parameter_shape(name: &str, count: usize, x: &[usize], attrs: &Attrs) -> Result<Vec<usize>> {
    let (sample, spatial) = (x.get(1..).unwrap_or_default(), attrs.optional::<i64>("spatial")? != Some(0));
    let shape: Vec<_> =
        sample.iter().enumerate().map(|(axis, &size)| if spatial && axis > 0 { 1 } else { size }).collect();
    let needed = shape.iter().product::<usize>();
    ensure!(count == needed, "'{name}' has {count} values, but shape {x:?} needs {needed}");
    Ok(shape)
}

fn eval_batch_norm(x: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (mut operands, epsilon) = (vec![x[0].clone()], f64::from(attrs.get::<f32>("epsilon")?));
    for name in ["scale", "B", "mean", "var"] {
        let parameter = given(&x[1..], attrs, name)?.cloned().map_or_else(|| attrs.get::<Tensor>(name), Ok)?;
        operands.push(parameter.reshaped(&parameter_shape(name, parameter.count(), x[0].shape(), attrs)?)?);
    }
    zip(&operands, Elem::F32, |v| (v[0] - v[3]) / (v[4] + epsilon).sqrt() * v[1] + v[2])
}

fn lower_batch_norm(nn: &mut Nn, x: &[Value], attrs: &Attrs) -> Result<Value> {
    let (mut y, epsilon) = (x[0].clone(), attrs.get::<f32>("epsilon")?);
    // The mean goes first, since it may cancel most of X.
    for (function, name) in [("sub", "mean"), ("div", "var"), ("mul", "scale"), ("add", "B")] {
        let shape = |count| parameter_shape(name, count, x[0].shape(), attrs);
        let parameter = match given(&x[1..], attrs, name)? {
            Some(computed) if name == "var" => {
                let variance = nn.reshape(computed, &shape(computed.ty().count())?)?;
                nn.with_scalar("add", &variance, epsilon).and_then(|variance| nn.unary("sqrt", &variance))?
            }
            Some(computed) => nn.reshape(computed, &shape(computed.ty().count())?)?,
            None => {
                let known = attrs.get::<Tensor>(name).and_then(|known| known.reshaped(&shape(known.count())?))?;
                let deviation = |variance: f64| f64::from(variance as f32 + epsilon).sqrt();
                nn.constant(if name == "var" { map(&known, deviation)? } else { known })?
            }
        };
        y = nn.binary(function, &y, &parameter)?;
    }
    Ok(y)
}
