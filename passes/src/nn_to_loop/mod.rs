//! Lowers `nn` to `loop`: arithmetic becomes nests, and data movement becomes views.

mod exact;
mod indexing;
mod integer;
mod packed;
mod recurrence;
mod window;

use gaia_dialects::elementwise::Function;
use gaia_dialects::fixed_point::STORAGE_TYPES;
use gaia_dialects::ir::{
    AffineExpr, AffineMap, Builder, Code, Elem, Op, Registry, Target, Tensor, Type, UseDef, Value, ValueMap,
    convert_region, shape, types_of,
};
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::{Result, attrs, bail, ensure, error, nn, qnn};
use itertools::Itertools;

use crate::PassDef;
use crate::attention::expand_attention;
use crate::cleanup::eliminate_dead;
use gaia_dialects::common_ops::Reshape;

pub fn pass() -> PassDef {
    PassDef::new("convert-nn-to-loop", "Lowers tensor operations to loop nests and views.", |module, _, context| {
        for body in module.bodies_mut() {
            expand_attention(body, context.registry)?;
            nn::expand_takes(body, context.registry)?;
            let mut constants = ValueMap::default();
            // Once an operand is replaced, its type no longer tells its layout.
            let mut types = body.ops.iter().map(|op| types_of(&op.operands)).collect_vec().into_iter();
            let chains = UseDef::new(body);
            let mut ports = body.ops.iter().map(|op| qnn::is_port(op, body, &chains)).collect_vec().into_iter();
            let mut exact = exact::before_decisions(body, context.registry).into_iter();
            let target = Target { registry: context.registry, name: "loops", illegal: &["nn", "qnn"] };
            convert_region(body, target, |op, builder| {
                let (first, is_exact) = (builder.ops.len(), exact.next() == Some(true));
                let (types, at_port) = (types.next().unwrap_or_default(), ports.next() == Some(true));
                let lowered = match op.dialect() {
                    "qnn" if op.name == qnn::CONV || op.name == qnn::POOL => {
                        window::lower(builder, op, &types).map(|y| Some(vec![y]))
                    }
                    "qnn" => integer::lower(builder, op, &types, at_port).map(|value| Some(vec![value])),
                    _ => lower(op, &types, builder, &mut constants),
                }?;
                if lowered.is_some() && nn::layer_operands(op).is_some() {
                    exact::add_bias_last(builder, first, is_exact, &constants)?;
                }
                if is_exact {
                    exact::round_correctly(&mut builder.ops[first..], context.registry)?;
                }
                Ok(lowered)
            })
            .map_err(|error| error.code(Code::LoopLowering))?;
            eliminate_dead(body, context.registry);
        }
        Ok(())
    })
}

fn lower(
    op: &Op,
    types: &[Type],
    builder: &mut Builder,
    constants: &mut ValueMap<Tensor>,
) -> Result<Option<Vec<Value>>> {
    if op.dialect() != "nn" {
        return Ok(None);
    }
    ensure!(op.name != nn::OPAQUE, "operator {} has no lowering", op.attrs.get::<&str>("op_type")?);
    if op.name == nn::STATE || op.name == nn::KEEP {
        return builder.op(format!("loop.{}", op.mnemonic()), &op.operands, op.attrs.clone()).map(Some);
    }
    if types.iter().chain(op.results.iter().map(Value::ty)).any(Type::is_packed) {
        return Ok(Some(vec![packed::lower(op, types, builder, constants)?]));
    }
    // Folded here too, so that no pipeline needs the simplifier in order to be right.
    if let Some(operands) =
        op.operands.iter().map(|operand| constants.get(operand).cloned()).collect::<Option<Vec<_>>>()
    {
        let tensors = builder.registry.get(&op.name)?.evaluate(&operands, &op.attrs)?;
        let values: Vec<_> = tensors.iter().map(|tensor| constant(builder, tensor.clone())).try_collect()?;
        constants.extend(values.iter().cloned().zip(tensors));
        return Ok(Some(values));
    }
    for value in op.operands.iter().chain(&op.results) {
        let elem = value.ty().elem().storage();
        let usable = value.ty().count() > 0 && (elem == Elem::F32 || STORAGE_TYPES.contains(&elem));
        ensure!(
            usable,
            "only tensors of f32, i8, ui8, i16 or i32 with at least one element can be compiled, not {}",
            value.ty()
        );
    }
    if op.name == nn::RECURRENCE {
        return recurrence::lower(builder, op).map(Some);
    }
    let shape = op.result()?.shape();
    let value = match op.mnemonic() {
        _ if let Some(dense) = nn::Dense::of(op) => {
            let sums = contraction(builder, &dense_nest(shape, dense.weights()), &op.operands)?;
            activate(builder, sums, op)?
        }
        _ if let Some(matmul) = nn::Matmul::of(op) => {
            let (a, b, zero) = (matmul.a().clone(), matmul.b().clone(), constant(builder, Tensor::splat(&[], 0.0)?)?);
            contraction(builder, &matmul_nest(shape, &a, &b), &[a, b, zero])?
        }
        _ if let Some(op) = nn::Reduce::of(op) => {
            let reduced = reduce(builder, op.x(), &op.axes()?, &op.kind()?)?;
            reshape(builder, &reduced, shape)?
        }
        _ if let Some(op) = nn::Gather::of(op) => indexing::gather(builder, op)?,
        _ if let Some(op) = nn::Scatter::of(op) => indexing::scatter(builder, op)?,
        _ if let Some(op) = nn::ArgSort::of(op) => indexing::arg_sort(builder, op)?,
        name if let Some(op) = nn::Softmax::of(op) => softmax(builder, op.x(), op.axis()?, name == "log_softmax")?,
        _ if let Some(op) = Reshape::of(op) => reshape(builder, op.x(), shape)?,
        _ if let Some(op) = nn::Broadcast::of(op) => {
            view(builder, op.x(), shape, broadcast_map(op.x().shape(), shape.len(), shape.len()))?
        }
        _ if let Some(op) = nn::Transpose::of(op) => transpose(builder, op.x(), &op.perm()?)?,
        _ if let Some(slice) = nn::Slice::of(op) => {
            let mut map = AffineMap::projection(shape.len(), 0..shape.len());
            map.results[slice.axis()?].constant = slice.start()? as i64;
            view(builder, slice.x(), shape, map)?
        }
        "conv" | "pool" => window::lower(builder, op, types)?,
        "reverse" => recurrence::reverse(builder, &op.operands[0])?,
        "quantizer" => bail!("'{}' has no lowering to loops; run 'nn-quantize' first", op.name),
        name @ ("pad" | "concat" | "forest") => {
            builder.value(format!("loop.{name}"), &op.operands, op.attrs.clone())?
        }
        name if Function::named(name).is_some() => elementwise(builder, name, &op.operands, shape)?,
        _ => return Ok(None),
    };
    Ok(Some(vec![value]))
}

fn constant(builder: &mut Builder, tensor: Tensor) -> Result<Value> {
    builder.value(loops::CONSTANT, &[], attrs! { value = tensor })
}

fn reshape(builder: &mut Builder, x: &Value, shape: &[usize]) -> Result<Value> {
    if x.shape() == shape {
        return Ok(x.clone());
    }
    builder.value(loops::RESHAPE, std::slice::from_ref(x), attrs! { shape = shape })
}

fn view(builder: &mut Builder, x: &Value, shape: &[usize], map: AffineMap) -> Result<Value> {
    builder.value(loops::VIEW, std::slice::from_ref(x), attrs! { shape = shape, map = map })
}

fn transpose(builder: &mut Builder, x: &Value, perm: &[usize]) -> Result<Value> {
    view(builder, x, &shape::permute(x.shape(), perm)?, AffineMap::projection(perm.len(), shape::inverse(perm)))
}

/// Indexes a tensor whose last axis lines up with axis `end - 1` of a nest, repeating it along axes of size 1.
fn broadcast_map(shape: &[usize], end: usize, dims: usize) -> AffineMap {
    let index = |(axis, &size)| if size == 1 { AffineExpr::constant(dims, 0) } else { AffineExpr::dim(dims, axis) };
    AffineMap { dims, results: (end - shape.len()..).zip(shape).map(index).collect() }
}

fn scalar(builder: &mut Builder, function: &str, operands: &[Value]) -> Result<Value> {
    builder.value(format!("loop.{function}"), operands, attrs!())
}

/// A nest of one result. `body` gets an element of each operand.
pub fn generic(
    registry: &Registry,
    nest: &Nest,
    operands: &[Value],
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Value>,
) -> Result<Op> {
    let mut inner = Builder::new(registry);
    let args = operands.iter().map(|_| Value::new(Type::Scalar(Elem::F32))).collect_vec();
    let result = body(&mut inner, &args)?;
    let op = Op::new(loops::GENERIC, operands.to_vec(), nest.attrs(), vec![Type::tensor(&nest.parallel, Elem::F32)]);
    Ok(op.with_region(inner.finish(args, loops::YIELD, vec![result])))
}

fn add_nest(
    builder: &mut Builder,
    nest: &Nest,
    operands: &[Value],
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Value>,
) -> Result<Value> {
    let op = generic(builder.registry, nest, operands, body)?;
    builder.push(op).pop().ok_or_else(|| error!("a nest has a result"))
}

fn elementwise(builder: &mut Builder, function: &str, operands: &[Value], shape: &[usize]) -> Result<Value> {
    let maps = operands.iter().map(|operand| broadcast_map(operand.shape(), shape.len(), shape.len())).collect();
    let nest = Nest { parallel: shape.to_vec(), reduction: Vec::new(), maps };
    add_nest(builder, &nest, operands, |body, args| scalar(body, function, args))
}

/// The sum of products of two operands, added to a third.
fn contraction(builder: &mut Builder, nest: &Nest, operands: &[Value]) -> Result<Value> {
    add_nest(builder, nest, operands, |body, args| {
        let product = scalar(body, "mul", &args[..2])?;
        scalar(body, "add", &[args[2].clone(), product])
    })
}

fn dense_nest(shape: &[usize], weights: &Value) -> Nest {
    let (output, input, dims) = (shape.len() - 1, shape.len(), shape.len() + 1);
    let axes = [(0..output).chain([input]).collect(), vec![input, output], vec![output]];
    let maps = axes.map(|picked| AffineMap::projection(dims, picked)).into();
    Nest { parallel: shape.to_vec(), reduction: vec![weights.shape()[0]], maps }
}

fn activate(builder: &mut Builder, sums: Value, layer: &Op) -> Result<Value> {
    match nn::activation(&layer.attrs)? {
        Some(function) => elementwise(builder, function.name, std::slice::from_ref(&sums), sums.shape()),
        None => Ok(sums),
    }
}

fn matmul_nest(shape: &[usize], a: &Value, b: &Value) -> Nest {
    let (row, column, depth, dims) = (shape.len() - 2, shape.len() - 1, shape.len(), shape.len() + 1);
    let matrices = |operand: &Value, last: [usize; 2]| {
        let mut map = broadcast_map(&operand.shape()[..operand.shape().len() - 2], row, dims);
        map.results.extend(last.map(|axis| AffineExpr::dim(dims, axis)));
        map
    };
    let maps = vec![matrices(a, [row, depth]), matrices(b, [depth, column]), AffineMap::projection(dims, [])];
    Nest { parallel: shape.to_vec(), reduction: vec![a.shape()[a.shape().len() - 1]], maps }
}

/// The nest that combines a tensor along `axes`, which keep a size of 1. Its second operand is what it starts from.
fn reduction_nest(shape: &[usize], axes: &[usize]) -> Nest {
    let (rank, axes) = (shape.len(), axes.iter().copied().sorted().dedup().collect_vec());
    let (mut parallel, dims) = (shape.to_vec(), rank + axes.len().max(1));
    let reduction = axes.iter().map(|&axis| std::mem::replace(&mut parallel[axis], 1)).pad_using(1, |_| 1).collect();
    let source = (0..rank).map(|axis| axes.iter().position(|&at| at == axis).map_or(axis, |index| rank + index));
    Nest { parallel, reduction, maps: vec![AffineMap::projection(dims, source), AffineMap::projection(dims, [])] }
}

fn reduce(builder: &mut Builder, x: &Value, axes: &[usize], kind: &str) -> Result<Value> {
    if axes.is_empty() {
        return Ok(x.clone());
    }
    let identity = Function::named(kind).and_then(Function::identity).unwrap_or(0.0);
    let start = constant(builder, Tensor::splat(&[], identity)?)?;
    combine(builder, &reduction_nest(x.shape(), axes), &[x.clone(), start], kind)
}

/// Joins the elements of one operand by a function, starting from another.
fn combine(builder: &mut Builder, nest: &Nest, operands: &[Value], kind: &str) -> Result<Value> {
    add_nest(builder, nest, operands, |body, args| scalar(body, kind, &[args[1].clone(), args[0].clone()]))
}

fn softmax(builder: &mut Builder, x: &Value, axis: usize, logarithm: bool) -> Result<Value> {
    let peak = reduce(builder, x, &[axis], "max")?;
    let shifted = elementwise(builder, "sub", &[x.clone(), peak.clone()], x.shape())?;
    let powers = elementwise(builder, "bounded_exp", std::slice::from_ref(&shifted), x.shape())?;
    let sum = reduce(builder, &powers, &[axis], "add")?;
    let (of_sum, apply, terms) = if logarithm { ("log", "sub", shifted) } else { ("recip", "mul", powers) };
    let normalizer = elementwise(builder, of_sum, &[sum], peak.shape())?;
    elementwise(builder, apply, &[terms, normalizer], x.shape())
}
