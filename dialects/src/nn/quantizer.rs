//! A trained model's quantiser, as it is imported.

use super::QUANTIZER;
use crate::fixed_point::stated_type;
use crate::ir::{Decision, OpDef, Tensor, Type, float_shape};
use crate::op;

op! {
    /// The integers that 'qnn.quantize' gives, held in floats. 'nn-quantize' replaces it.
    pub Quantizer = [QUANTIZER](x) {
        /// The quantised type.
        r#type: Type,
    }
}

pub fn op() -> OpDef {
    Quantizer::declare()
        .decides_as(Decision::Quantizer)
        .infer(|types, attrs| stated_type(attrs).and_then(|_| float_shape(&types[0])).map(|_| types.to_vec()))
        .eval(|x, attrs| {
            let quant = stated_type(attrs)?;
            let integers = x[0].floats()?.iter().map(|&value| quant.encode(value) as f32);
            Ok(vec![Tensor::from_floats(x[0].shape(), integers.collect())?])
        })
}
