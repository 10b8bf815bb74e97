//! Integer inputs, and the booleans, labels and indices that depend on the inputs. GAIA holds them all in floats.

use rustc_hash::FxHashMap;

use super::data_type::DataType;
use super::operator::{OnIntegers, Operator};
use super::proto::Node;
use crate::ir::{Attrs, Code, Diagnostic, Elem, Severity, Tensor, Type};
use crate::{Result, error};

/// ONNX's number for float32.
const FLOAT: i64 = 1;

/// The attribute of a cast or a quotient whose float result must be made a [`BOOLEAN`] or an integer, and of an attention whose
/// mask is one.
pub const HOLDS: &str = "holds";
pub const BOOLEAN: &str = "boolean";
const INTEGER: &str = "integer";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float,
    Boolean,
    /// int32 or int64.
    Wide,
    Narrow,
}

impl Kind {
    fn of(elem: Elem) -> Self {
        match elem {
            Elem::F32 => Self::Float,
            Elem::I1 => Self::Boolean,
            Elem::I32 | Elem::I64 => Self::Wide,
            _ => Self::Narrow,
        }
    }

    fn of_declared(data_type: &DataType) -> Self {
        if data_type.name.starts_with("uint") { Self::Narrow } else { Self::of(data_type.elem) }
    }
}

/// The integer and boolean tensors that are held in floats, by name.
#[derive(Default)]
pub struct Integers<'m>(FxHashMap<&'m str, Kind>);

impl<'m> Integers<'m> {
    /// Records a model input of integers or booleans, and gives the note for the user.
    pub fn hold_input(&mut self, name: &'m str, data_type: &DataType) -> Diagnostic {
        self.0.insert(name, Kind::of_declared(data_type));
        let (name, kind) = (name.escape_debug(), data_type.name);
        let unless = if matches!(data_type.elem, Elem::I8 | Elem::U8) { " unless the model is quantised" } else { "" };
        let message =
            format!("input '{name}' is {kind}, but is sent as float32{unless}; its values must be whole numbers");
        Diagnostic::new(Severity::Note, message)
    }

    /// Whether a tensor holds elements of an input of narrow integers.
    pub fn is_narrow(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Kind::Narrow)
    }

    pub fn holds(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Makes `new` hold what `old` does.
    pub fn alias(&mut self, new: &'m str, old: &str) {
        match self.0.get(old) {
            Some(&kind) => self.0.insert(new, kind),
            None => self.0.remove(new),
        };
    }

    pub fn forget(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Records the integers that a node makes, and refuses it if floats would give another result. `types` are those
    /// of its operands. Returns whether the constants among them must be held in floats too.
    pub fn follow(
        &mut self,
        operator: &Operator,
        node: &'m Node,
        types: &[Type],
        varies: bool,
        attrs: &mut Attrs,
    ) -> Result<bool> {
        let reads = node.inputs.iter().any(|name| self.0.contains_key(name.as_str()));
        let kind = |index: usize| {
            let held = node.inputs.get(index).and_then(|name| self.0.get(name.as_str()));
            held.copied().or(types.get(index).map(|ty| Kind::of(ty.elem()))).unwrap_or(Kind::Float)
        };
        // The operators that are named here depend on their attributes, or on which of their operands is an integer.
        let (made, count, converts) = match operator.name {
            _ if operator.on_integers == OnIntegers::Labels => (Kind::Wide, 1, false),
            _ if !reads && !varies => return Ok(false),
            _ if operator.on_integers == OnIntegers::Indexes && kind(0) == Kind::Float => return Ok(true),
            "TopK" => {
                let values = kind(0);
                let made = node.outputs.iter().zip([values, Kind::Wide]).filter(|(_, made)| *made != Kind::Float);
                self.0.extend(made.filter(|(name, _)| !name.is_empty()).map(|(name, made)| (name.as_str(), made)));
                return Ok(false);
            }
            "QLinearConcat" | "DequantizeLinear" => return Ok(true),
            "MatMulInteger" | "ConvInteger" => (Kind::Wide, 1, true),
            _ if operator.on_integers == OnIntegers::Tests => (Kind::Boolean, 1, true),
            "Where" => (kind(1), 1, true),
            "Cast" => {
                let to = Kind::of_declared(DataType::from_code(attrs.get::<i64>("to")?)?);
                if !cast(kind(0), to, attrs) {
                    return Ok(false);
                }
                attrs.set("to", FLOAT);
                (to, 1, false)
            }
            "CastLike" if cast(kind(0), kind(1), attrs) => (kind(1), 1, true),
            "OneHot" => (Kind::of(attrs.get::<Tensor>("values")?.elem()), 1, false),
            "LabelEncoder" if attrs.raw("values_int64s").is_some() => (Kind::Wide, 1, false),
            _ if !reads => return Ok(false),
            "Attention" if (0..3).all(|index| kind(index) == Kind::Float) && kind(3) == Kind::Boolean => {
                attrs.set(HOLDS, BOOLEAN);
                return Ok(false);
            }
            "Div" if kind(0) != Kind::Boolean => {
                attrs.set(HOLDS, INTEGER);
                (kind(0), 1, true)
            }
            "Pow" if kind(0) == Kind::Float => return Ok(false),
            "ArrayFeatureExtractor" => {
                (attrs.optional::<Tensor>("X")?.map_or(kind(0), |table| Kind::of(table.elem())), 1, false)
            }
            _ => match operator.on_integers {
                OnIntegers::Reads => return Ok(false),
                OnIntegers::Moves if reduces_exactly(kind(0), attrs)? => (kind(0), node.outputs.len(), true),
                OnIntegers::Computes if kind(0) == Kind::Wide => (Kind::Wide, 1, true),
                _ => {
                    return Err(error!("this is not supported on integers that depend on the inputs")
                        .help("cast them to float first")
                        .code(Code::UnsupportedOp));
                }
            },
        };
        let names = node.outputs.iter().take(count).filter(|name| !name.is_empty() && made != Kind::Float);
        self.0.extend(names.map(|name| (name.as_str(), made)));
        Ok(converts)
    }
}

/// Whether floats give the same as a scatter's `reduction` does on this kind of number.
fn reduces_exactly(kind: Kind, attrs: &Attrs) -> Result<bool> {
    Ok(match attrs.optional("reduction")? {
        Some("add") => matches!(kind, Kind::Float | Kind::Wide),
        Some("mul" | "mean") => kind == Kind::Float,
        _ => true,
    })
}

/// Whether floats can stand for both sides of a cast. If that takes rounding, `attrs` say so.
fn cast(from: Kind, to: Kind, attrs: &mut Attrs) -> bool {
    match (from, to) {
        (Kind::Boolean, _) | (_, Kind::Float) | (Kind::Wide | Kind::Narrow, Kind::Wide) => {}
        (_, Kind::Boolean) => attrs.set(HOLDS, BOOLEAN),
        (Kind::Float, Kind::Wide) => attrs.set(HOLDS, INTEGER),
        (_, Kind::Narrow) => return false,
    }
    true
}
