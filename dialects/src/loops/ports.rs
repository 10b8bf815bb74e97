//! The host's conversions at a model's ports, between which tensors hold integers.

use super::{DEQUANTIZE, QUANTIZE};
use crate::fixed_point::{Format, storage_type};
use crate::ir::float_shape;
use crate::ir::{Elem, OpDef, Tensor, Type};

fn declare(name: &str, summary: &str) -> OpDef {
    OpDef::new(name, summary)
        .operands(&["x"])
        .attr::<f32>("scale", "The real value of one step.")
        .attr::<i64>("zero_point", "The integer that stands for 0.")
}

pub(super) fn ops() -> [OpDef; 2] {
    let summary = "A model input as the host sends it: x / scale, rounded to even, plus the zero point, saturated.";
    let quantize = declare(QUANTIZE, summary)
        .attr::<String>("type", "\"i8\", \"ui8\", \"i16\" or \"i32\".")
        .infer(|types, attrs| {
            Ok(vec![Type::tensor(float_shape(&types[0])?, Format::read(attrs, storage_type(attrs)?)?.elem)])
        })
        .eval(|x, attrs| {
            let format = Format::read(attrs, storage_type(attrs)?)?;
            let integers = x[0].floats()?.iter().map(|&value| format.encode(value)).collect();
            Ok(vec![Tensor::from_ints(x[0].shape(), format.elem, integers)?])
        });
    let dequantize = declare(DEQUANTIZE, "A model output as the host reads it: (x - zero point) * scale.")
        .infer(|types, attrs| {
            Format::read(attrs, types[0].elem())?;
            Ok(vec![Type::tensor(types[0].tensor_shape()?, Elem::F32)])
        })
        .eval(|x, attrs| {
            let format = Format::read(attrs, x[0].elem())?;
            Ok(vec![Tensor::from_floats(x[0].shape(), x[0].ints()?.iter().map(|&q| format.decode(q)).collect())?])
        });
    [quantize, dequantize]
}
