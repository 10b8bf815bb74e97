//! Between floats, quantised numbers and plain integers.

use super::body::{Body, apply};
use super::{CAST, DEQUANTIZE, QUANTIZE, TRAINED, quant_of, result, stated_type, typed};
use crate::ir::float_shape;
use crate::ir::{Decision, Elem, Op, OpDef, Quant, Region, Tensor, Type, UseDef, Value, storage_bounds};
use crate::nn::in_any_layout;
use crate::{Result, attrs, ensure, loops};

pub(super) fn ops() -> Vec<OpDef> {
    let summary = "x / scale, rounded to even, plus the zero point, held within the type's bounds.";
    let quantize = typed(OpDef::new(QUANTIZE, summary).operands(&["x"]).decides_as(Decision::Quantizer))
        .optional_attr::<bool>(
            TRAINED,
            "Whether it is the model's own quantiser, which kernels must follow to the bit.",
        )
        .infer(|types, attrs| result(float_shape(&types[0])?, stated_type(attrs)?))
        .eval(|x, attrs| {
            let quant = stated_type(attrs)?;
            Ok(vec![apply(&from_float(quant)?, x, Elem::Quant(quant))?])
        });
    let dequantize = OpDef::new(DEQUANTIZE, "The floats that x stands for.")
        .operands(&["x"])
        .infer(|types, _| quant_of(&types[0]).and_then(|_| Ok(vec![Type::tensor(types[0].tensor_shape()?, Elem::F32)])))
        .eval(|x, _| Ok(vec![apply(&to_float(quant_of(&x[0].ty())?)?, x, Elem::F32)?]));
    let summary = "The same integers under another scale and zero point. They must lie within the type's bounds.";
    let cast = typed(OpDef::new(CAST, summary).operands(&["x"]))
        .infer(|types, attrs| {
            let quant = stated_type(attrs)?;
            ensure!(types[0].elem().storage() == quant.storage(), "{} is not stored as {quant} is", types[0]);
            result(types[0].tensor_shape()?, quant)
        })
        .eval(|x, attrs| {
            let (quant, integers) = (stated_type(attrs)?, x[0].ints()?);
            let [low, high] = quant.bounds();
            ensure!(integers.iter().all(|value| (low..=high).contains(value)), "an integer lies outside {quant}");
            Ok(vec![Tensor::from_ints(x[0].shape(), Elem::Quant(quant), integers.to_vec())?])
        });
    [quantize, dequantize, cast].map(in_any_layout).into()
}

/// Whether the host does this conversion, at a port. `chains` are those of `body`.
pub fn is_port(op: &Op, body: &Region, chains: &UseDef) -> bool {
    let alone = |value: &Value| chains.use_count(value) == 1;
    match &*op.name {
        QUANTIZE => body.args.contains(&op.operands[0]) && alone(&op.operands[0]),
        DEQUANTIZE => body.yielded().contains(&op.results[0]) && alone(&op.results[0]),
        _ => false,
    }
}

/// The signed bits of a type's values, less its zero point.
fn centred_bits(quant: Quant) -> usize {
    let bits = |bound: i64| 65 - (bound ^ (bound >> 63)).leading_zeros() as usize;
    quant.bounds().map(|bound| bits(bound - quant.zero_point())).into_iter().fold(2, usize::max)
}

/// The body of `qnn.quantize`.
pub fn from_float(quant: Quant) -> Result<Region> {
    let (mut body, bits) = (Body::default(), centred_bits(quant));
    let mut x = body.argument_of(Elem::F32, [0; 2]);
    if quant.scale() != 1.0 {
        let scale = body.op(loops::SCALAR, &[], attrs! { value = quant.scale() }, Elem::F32, [0; 2]);
        x = body.op("loop.div", &[x, scale], attrs!(), Elem::F32, [0; 2]);
    }
    let range = [-1 << (bits - 1), (1 << (bits - 1)) - 1];
    let steps = body.op(loops::TO_INTEGER, &[x], attrs! { bits = bits }, Elem::I32, range);
    body.finish_offset(steps, quant.zero_point(), quant)
}

/// The body of `qnn.dequantize`.
pub fn to_float(quant: Quant) -> Result<Region> {
    let mut body = Body::default();
    let steps = body.centred(quant);
    let mut x = body.op(loops::TO_FLOAT, &[steps], attrs! { bits = centred_bits(quant) }, Elem::F32, [0; 2]);
    if quant.scale() != 1.0 {
        let scale = body.op(loops::SCALAR, &[], attrs! { value = quant.scale() }, Elem::F32, [0; 2]);
        x = body.op("loop.mul", &[x, scale], attrs!(), Elem::F32, [0; 2]);
    }
    body.finish(x)
}

/// The body that holds any value of a type's storage within its bounds, unless those are the storage's own.
pub fn to_bounds(quant: Quant) -> Result<Option<Region>> {
    let (mut body, all) = (Body::default(), storage_bounds(quant.storage()));
    let x = body.argument(all);
    (quant.bounds() != all).then(|| body.finish_offset(x, 0, quant)).transpose()
}
