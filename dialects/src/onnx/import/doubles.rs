//! Doubles are held in float32. This rounds each double cut so that an input on the cut takes the branch that ONNX says.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::ir::{Attrs, Data, Tensor};
use crate::onnx::data_type::{DOUBLE_BITS, DataType};
use crate::onnx::numbers::float_at_most;
use crate::onnx::operator::{OnIntegers, Operator};
use crate::onnx::proto;
use crate::onnx::tensors::TensorReader;

/// The attributes that hold the cuts of a forest.
const FOREST_CUTS: [&str; 3] = ["nodes_values_as_tensor", "nodes_splits", "membership_values"];

#[derive(Clone, Copy)]
enum Double<'m> {
    /// Held as the nearest float, so a cut must be too.
    Rounded,
    /// Cast from a narrower type, and so held exactly.
    Widened,
    Constant(&'m proto::Tensor),
}

/// The tensors that are doubles in the file, by name.
#[derive(Default)]
pub struct Doubles<'m>(FxHashMap<&'m str, Double<'m>>);

fn is_double(code: impl Into<i64>) -> bool {
    DataType::from_code(code).is_ok_and(|data_type| data_type.name == DOUBLE_BITS.name)
}

impl<'m> Doubles<'m> {
    pub fn of(graph: &'m proto::Graph) -> Self {
        let inputs = graph.inputs.iter().filter(|input| input.tensor().is_some_and(|it| is_double(it.data_type())));
        let constants = graph.initializers.iter().filter(|tensor| is_double(tensor.data_type()));
        let inputs = inputs.map(|input| (input.name(), Double::Rounded));
        Self(inputs.chain(constants.map(|tensor| (tensor.name(), Double::Constant(tensor)))).collect())
    }

    fn input(&self, node: &proto::Node, index: usize) -> Option<Double<'m>> {
        self.0.get(node.inputs.get(index)?.as_str()).copied()
    }

    /// Records the doubles that a node makes, and rounds the cuts among its attributes.
    pub fn follow(&mut self, operator: &Operator, node: &'m proto::Node, attrs: &mut Attrs) -> Result<()> {
        let first = self.input(node, 0);
        for name in FOREST_CUTS.into_iter().filter(|_| matches!(first, Some(Double::Rounded))) {
            if let Some(cuts) = attrs.optional::<Tensor>(name)? {
                attrs.set(name, nearest(&cuts)?);
            }
        }
        let mut read = (0..node.inputs.len()).filter_map(|index| self.input(node, index)).peekable();
        let made = match (operator.name, operator.on_integers) {
            ("Constant", _) => {
                let value = node.attributes.iter().find_map(|attribute| attribute.tensor.as_ref());
                value.filter(|tensor| is_double(tensor.data_type())).map(Double::Constant)
            }
            ("Cast", _) => first.or(Some(Double::Widened)).filter(|_| attrs.get::<i64>("to").is_ok_and(is_double)),
            ("CastLike", _) => self.input(node, 1).and(first.or(Some(Double::Widened))),
            ("Scaler" | "Normalizer" | "Shape", _) | (_, OnIntegers::Tests | OnIntegers::Labels) => None,
            _ if read.peek().is_none() => None,
            (_, OnIntegers::Moves) if read.all(|double| matches!(double, Double::Widened)) => Some(Double::Widened),
            _ => Some(Double::Rounded),
        };
        let outputs = node.outputs.iter().take(if operator.name == "TopK" { 1 } else { usize::MAX });
        self.0.extend(outputs.filter_map(|name| Some((name.as_str(), made?))));
        Ok(())
    }

    /// For a comparison of a widened tensor with a double constant: which operand that is, and the floats that
    /// decide alike.
    pub fn cut(&self, node: &proto::Node, tensors: &mut TensorReader) -> Result<Option<(usize, Tensor)>> {
        let (index, cuts) = match [0, 1].map(|index| self.input(node, index)) {
            [Some(Double::Widened), Some(Double::Constant(cuts))] => (1, cuts),
            [Some(Double::Constant(cuts)), Some(Double::Widened)] => (0, cuts),
            _ => return Ok(None),
        };
        let round: fn(f64) -> f32 = match (node.op_type(), index) {
            ("Greater" | "LessOrEqual", 1) | ("Less" | "GreaterOrEqual", 0) => float_at_most,
            ("Greater" | "LessOrEqual" | "Less" | "GreaterOrEqual", _) => |cut| -float_at_most(-cut),
            ("Equal", _) => |cut| if f64::from(cut as f32) == cut { cut as f32 } else { f32::NAN },
            _ => return Ok(None),
        };
        let cuts = tensors.read_unrounded(cuts)?;
        let floats = cuts.ints()?.iter().map(|&bits| round(f64::from_bits(bits as u64))).collect();
        Ok(Some((index, Tensor::from_floats(cuts.shape(), floats)?)))
    }
}

/// Doubles that are held as their bits, each moved to the nearest float unless that is infinite.
fn nearest(cuts: &Tensor) -> Result<Tensor> {
    let Data::Int(bits) = cuts.data() else { return Ok(cuts.clone()) };
    let round = |&bits: &i64| match f64::from_bits(bits as u64) as f32 {
        float if float.is_finite() => f64::from(float).to_bits() as i64,
        _ => bits,
    };
    Tensor::from_ints(cuts.shape(), cuts.elem(), bits.iter().map(round).collect())
}
