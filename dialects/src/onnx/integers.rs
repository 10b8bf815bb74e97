//! Integer inputs, and labels and indices that depend on the inputs. GAIA holds them all in floats.

use rustc_hash::FxHashSet;

use super::data_type::DataType;
use super::proto::Node;
use crate::ir::{Attrs, Code, Diagnostic, Elem, Severity, Tensor};
use crate::{Result, error};

/// float32 holds every integer up to this size.
pub const MAX_WHOLE: u64 = 1 << 24;

/// ONNX's number for float32.
const FLOAT: i64 = 1;

/// The operators that only move elements.
const MOVERS: [&str; 12] = [
    "Identity",
    "Reshape",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
    "Transpose",
    "Expand",
    "Tile",
    "Concat",
    "Split",
    "Slice",
    "Gather",
];

pub fn as_float(value: i64) -> Result<f32> {
    if value.unsigned_abs() > MAX_WHOLE {
        let message = error!("{value} is beyond {MAX_WHOLE}, up to which float32 holds every integer");
        return Err(message.help("number the classes from 0").code(Code::UnsupportedOp));
    }
    Ok(value as f32)
}

/// The names of the integer tensors that are held in floats.
#[derive(Default)]
pub struct Integers<'m>(FxHashSet<&'m str>);

impl<'m> Integers<'m> {
    /// Records a model input of integers or booleans, and gives the note for the user.
    pub fn hold_input(&mut self, name: &'m str, data_type: &DataType) -> Diagnostic {
        self.0.insert(name);
        let (name, kind) = (name.escape_debug(), data_type.name);
        let message = format!("input '{name}' is {kind}, but is sent as float32; its values must be whole numbers");
        Diagnostic::new(Severity::Note, message)
    }

    /// Records the integers that a node makes, and refuses it if floats would give another result.
    pub fn follow(&mut self, node: &'m Node, attrs: &mut Attrs) -> Result<()> {
        let is_held = |name: &String| self.0.contains(name.as_str());
        let reads = node.inputs.iter().any(is_held);
        let made = match node.op_type() {
            "ArgMax" | "ArgMin" | "TreeEnsembleClassifier" | "LinearClassifier" => 1,
            _ if !reads => 0,
            "Shape" | "Size" | "TreeEnsembleRegressor" | "LinearRegressor" | "Scaler" | "Normalizer" => 0,
            "ArrayFeatureExtractor" => attrs.optional::<Tensor>("X")?.is_none_or(|x| x.elem() != Elem::F32).into(),
            "Cast" => {
                let to = DataType::from_code(attrs.get::<i64>("to")?)?;
                let keeps_all = matches!(to.name, "int32" | "int64");
                if keeps_all {
                    attrs.set("to", FLOAT);
                }
                keeps_all.into()
            }
            mover if MOVERS.contains(&mover) => node.outputs.len(),
            _ => {
                return Err(error!("an integer that depends on the inputs can only be moved, cast or looked up")
                    .help("cast it to float first")
                    .code(Code::UnsupportedOp));
            }
        };
        self.0.extend(node.outputs.iter().take(made).filter(|name| !name.is_empty()).map(String::as_str));
        Ok(())
    }
}
