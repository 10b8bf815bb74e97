//! The `lab` dialect.

use gaia_dialects::ir::{Dialect, Elem, Tensor, Type};
use gaia_dialects::{ensure, op};

op! {
    /// x / (1 + |x|), for each element.
    pub Squash = ["lab.squash"](x) {}
}

pub fn dialect() -> Dialect {
    let squash = Squash::declare()
        .infer(|types, _| {
            ensure!(matches!(types[0], Type::Tensor(_, Elem::F32)), "expected a tensor of f32, found {}", types[0]);
            Ok(types.to_vec())
        })
        .eval(|operands, _| {
            let values = operands[0].floats()?.iter().map(|x| x / (1.0 + x.abs()));
            Ok(vec![Tensor::from_floats(operands[0].shape(), values.collect())?])
        })
        // Dearer than its expansion, so that saturation chooses that.
        .cost(|types, _, _| 100 * types[0].count() as u64);
    Dialect { name: "lab", summary: "The ops of one laboratory.", ops: vec![squash] }
}
