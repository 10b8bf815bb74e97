//! Lowers `qnn`. A quantised tensor becomes one of its storage type, and each op brings its own scalar bodies.

use gaia_dialects::Result;
use gaia_dialects::fixed_point::{is_packed, shift_of};
use gaia_dialects::ir::{Attrs, Builder, Elem, Op, Region, Tensor, Type, Value, shape};
use gaia_dialects::kernel::Taps;
use gaia_dialects::loops::{self, Nest};
use gaia_dialects::qnn::{self, Products, Reduction, SoftmaxSteps};
use gaia_dialects::{attrs, error};
use itertools::Itertools;

use super::{broadcast_map, constant, dense_nest, matmul_nest, reduction_nest, scalar};
use gaia_dialects::common_ops::Reshape;

/// The factors of a matrix product that it reads this often are first laid out as it wants them.
const COPYING_REUSE: usize = 4;

/// `types` are those that the operands had before lowering. The host does a conversion that is `at_port`.
pub(super) fn lower(builder: &mut Builder, op: &Op, types: &[Type], at_port: bool) -> Result<Value> {
    let (x, result) = (&op.operands[0], op.result()?.ty());
    let (elem, places) = (result.elem().storage(), shape::inverse(&result.layout().order));
    match &*op.name {
        qnn::CAST => Ok(x.clone()),
        qnn::QUANTIZE if at_port => {
            let quant = qnn::quant_of(result)?;
            let sent = builder.value(loops::QUANTIZE, &op.operands, quant.format().attrs())?;
            qnn::to_bounds(quant)?.map_or(Ok(sent.clone()), |body| map(builder, body, &[sent], elem))
        }
        qnn::QUANTIZE => map(builder, qnn::from_float(qnn::quant_of(result)?)?, &op.operands, elem),
        qnn::DEQUANTIZE if at_port => {
            let quant = qnn::quant_of(&types[0])?;
            let attrs = attrs! { scale = quant.scale(), zero_point = quant.zero_point() };
            builder.value(loops::DEQUANTIZE, &op.operands, attrs)
        }
        qnn::DEQUANTIZE => map(builder, qnn::to_float(qnn::quant_of(&types[0])?)?, &op.operands, elem),
        qnn::DENSE if let Some(dense) = qnn::Layer::of(op) => {
            layer(builder, dense, &dense_nest(result.shape(), dense.weights()), x)
        }
        qnn::MATMUL => {
            let (products, zero) = (Products::new(types, &op.attrs)?, integer(builder, 0)?);
            let mut operands = [x.clone(), op.operands[1].clone(), zero];
            let nest = matmul_nest(result.shape(), &operands[0], &operands[1]);
            let has_constant = op
                .operands
                .iter()
                .any(|factor| builder.defining_op(factor).is_some_and(|op| op.name == loops::CONSTANT));
            let [a, b] = [0, 1].map(|at| operands[at].ty().elem());
            let (points, stay_packed) =
                (nest.extents().iter().product::<usize>(), is_packed(a) && b == Taps::weight_type(a));
            for factor in operands[..2].iter_mut().filter(|_| !has_constant) {
                let (ty, is_transposed) = (factor.ty().clone(), is_transposed(builder, factor)?);
                if is_packed(ty.elem()) && points >= COPYING_REUSE * ty.count() && (is_transposed || !stay_packed) {
                    *factor = copy(builder, factor, if stay_packed { ty.elem() } else { Elem::I32 })?;
                }
            }
            let mut attrs = sum_attrs(&nest, products.shift);
            // The product of two whole words could overflow, so the bounds of the types must outlive them.
            if types.iter().any(|ty| ty.elem().storage() == Elem::I32) {
                attrs.set("sum_bits", products.sum_bits);
            }
            let sums = sum(builder, &nest, &operands, attrs, Elem::I32)?;
            map(builder, products.finish, &[sums], elem)
        }
        _ if let Some(reduction) = qnn::Reduce::of(op) => {
            let axes = reduction.axes()?.into_iter().map(|axis| places[axis]).collect_vec();
            reduce(builder, op, &reduction_nest(x.shape(), &axes), x, &types[0])
        }
        _ if let Some(softmax) = qnn::Softmax::of(op) => {
            let axis = places[softmax.axis()?];
            let steps = SoftmaxSteps::new(qnn::quant_of(&types[0])?, qnn::quant_of(result)?, x.shape()[axis])?;
            let (rows, stored) = (reduction_nest(x.shape(), &[axis]), x.ty().elem());
            let peaks = combine(builder, &rows, x, Reduction::extreme("max", stored), stored)?;
            let powers = map(builder, steps.power, &[x.clone(), peaks], steps.elem)?;
            let total = Reduction { kind: "add", start: 0, shift: steps.shift };
            let sums = combine(builder, &rows, &powers, total, Elem::I32)?;
            let reciprocals = map(builder, steps.reciprocal, &[sums], steps.elem)?;
            map(builder, steps.share, &[powers, reciprocals], elem)
        }
        _ => map(builder, qnn::element_body(op.mnemonic(), types, &op.attrs)?, &op.operands, elem),
    }
}

fn integer(builder: &mut Builder, value: i64) -> Result<Value> {
    constant(builder, Tensor::from_ints(&[], Elem::I32, vec![value])?)
}

fn copy(builder: &mut Builder, samples: &Value, elem: Elem) -> Result<Value> {
    let sample = Value::new(Type::Scalar(Elem::I32));
    let copy = Builder::new(builder.registry).finish(vec![sample.clone()], loops::YIELD, vec![sample]);
    map(builder, copy, std::slice::from_ref(samples), elem)
}

/// Whether a view on the way to a value has moved another axis to the last place.
fn is_transposed(builder: &Builder, value: &Value) -> Result<bool> {
    let Some(op) = builder.defining_op(value) else { return Ok(false) };
    if let Some(reshape) = Reshape::of(op) {
        return is_transposed(builder, reshape.x());
    }
    let Some(view) = loops::View::of(op) else { return Ok(false) };
    let moves = view.map()?.results.last().is_some_and(|last| last.coefficients.last() == Some(&0));
    Ok(moves || is_transposed(builder, view.x())?)
}

fn push(
    builder: &mut Builder,
    nest: &Nest,
    attrs: Attrs,
    operands: &[Value],
    body: Region,
    elem: Elem,
) -> Result<Value> {
    let op = Op::new(loops::GENERIC, operands.to_vec(), attrs, vec![Type::tensor(&nest.parallel, elem)]);
    builder.push(op.with_region(body)).pop().ok_or_else(|| error!("a nest has a result"))
}

/// A body at every element of some broadcast operands.
fn map(builder: &mut Builder, body: Region, operands: &[Value], elem: Elem) -> Result<Value> {
    let shape = operands.iter().try_fold(Vec::new(), |all, operand| shape::broadcast(&all, operand.shape()))?;
    let maps = operands.iter().map(|operand| broadcast_map(operand.shape(), shape.len(), shape.len())).collect();
    let nest = Nest { parallel: shape, reduction: Vec::new(), maps };
    push(builder, &nest, nest.attrs(), operands, body, elem)
}

/// The sum of one operand, or of the products of two. The last operand is what it starts from.
fn sum(builder: &mut Builder, nest: &Nest, operands: &[Value], attrs: Attrs, elem: Elem) -> Result<Value> {
    let mut body = Builder::new(builder.registry);
    let mut args = operands[1..].iter().map(|_| Value::new(Type::Scalar(Elem::I32))).collect_vec();
    let mut factors = args.clone();
    if factors.len() == 1 {
        factors.push(body.value(loops::INTEGER, &[], attrs! { value = 1i64 })?);
    }
    let (product, total) = (body.value(loops::PRODUCT, &factors, attrs!())?, Value::new(loops::WIDE));
    let next = scalar(&mut body, "add", &[total.clone(), product])?;
    args.push(total);
    push(builder, nest, attrs, operands, body.finish(args, loops::YIELD, vec![next]), elem)
}

fn sum_attrs(nest: &Nest, shift: usize) -> Attrs {
    let mut attrs = nest.attrs();
    attrs.set("shift", shift);
    attrs
}

/// A dense layer or a convolution over a nest whose last parallel axis is that of the outputs.
pub(super) fn layer(builder: &mut Builder, op: qnn::Layer, nest: &Nest, x: &Value) -> Result<Value> {
    let (sum_type, finish) = qnn::layer_finish(!op.multipliers().is_empty(), &op.attrs)?;
    let operands = [x.clone(), op.weights().clone(), op.bias().clone()];
    let sums = sum(builder, nest, &operands, sum_attrs(nest, shift_of(&op.attrs)?), sum_type)?;
    let Some(finish) = finish else { return Ok(sums) };
    map(builder, finish, &[&[sums], op.multipliers()].concat(), op.result()?.ty().elem().storage())
}

/// A pool or a reduction of x, which had the type `ty`.
pub(super) fn reduce(builder: &mut Builder, op: &Op, nest: &Nest, x: &Value, ty: &Type) -> Result<Value> {
    let (reduction, quant) = Reduction::new(qnn::quant_of(ty)?, nest.reduction.iter().product(), &op.attrs)?;
    combine(builder, nest, x, reduction, quant.storage())
}

fn combine(builder: &mut Builder, nest: &Nest, x: &Value, reduction: Reduction, elem: Elem) -> Result<Value> {
    let operands = [x.clone(), integer(builder, reduction.start)?];
    if reduction.kind == "add" {
        return sum(builder, nest, &operands, sum_attrs(nest, reduction.shift), elem);
    }
    let (mut body, args) = (Builder::new(builder.registry), [(); 2].map(|()| Value::new(Type::Scalar(Elem::I32))));
    let next = scalar(&mut body, reduction.kind, &[args[1].clone(), args[0].clone()])?;
    push(builder, nest, nest.attrs(), &operands, body.finish(args.into(), loops::YIELD, vec![next]), elem)
}
