//! Counts what a file holds before it is decoded, since two of its bytes can stand for hundreds in memory.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use crate::{Result, ensure};

/// In the file, and again once local functions are inlined.
pub const MAX_NODES: usize = 1 << 18;
/// Of subgraphs.
pub const MAX_NESTING: usize = 32;
/// Nodes, attributes, tensors, types and the like.
const MAX_MESSAGES: usize = 1 << 21;
/// Names and numbers, except for the floats and raw bytes of tensors, which take no more room once decoded.
const MAX_VALUES: usize = 1 << 25;

/// What a field of onnx.proto holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    SparseTensor,
    ValueInfo,
    ValueType,
    TensorType,
    Shape,
    /// A message that holds no other.
    Record,
    Integers,
    Value,
}

impl Content {
    fn field(self, number: u32) -> Self {
        match (self, number) {
            (Self::Model, 7) | (Self::Attribute, 6 | 11) => Self::Graph,
            (Self::Model, 25) => Self::Function,
            (Self::Graph, 1) | (Self::Function, 7) => Self::Node,
            (Self::Node, 5) | (Self::Function, 11) => Self::Attribute,
            (Self::Graph | Self::Attribute, 5) | (Self::SparseTensor, 1) => Self::Tensor,
            (Self::Graph, 15) => Self::SparseTensor,
            (Self::Graph, 11..=13) => Self::ValueInfo,
            (Self::ValueInfo, 2) => Self::ValueType,
            (Self::ValueType, 1) => Self::TensorType,
            (Self::TensorType, 2) => Self::Shape,
            (Self::Model, 8) | (Self::Function, 9) | (Self::Tensor, 13) | (Self::Shape, 1) => Self::Record,
            (Self::Attribute, 8) | (Self::Tensor, 1 | 5 | 7 | 11) => Self::Integers,
            _ => Self::Value,
        }
    }
}

#[derive(Default)]
struct Census {
    nodes: usize,
    messages: usize,
    values: usize,
}

/// Refuses a file beyond the limits. Damage only ends the count: the decoder reports it.
pub fn check(file: &[u8]) -> Result<()> {
    Census::default().visit(file, Content::Model, 0)
}

impl Census {
    /// `graphs` is the number of graphs around this message.
    fn visit(&mut self, mut bytes: &[u8], message: Content, graphs: usize) -> Result<()> {
        ensure!(graphs <= MAX_NESTING + 1, "its subgraphs nest more than {MAX_NESTING} deep");
        while let Some((number, payload)) = next_field(&mut bytes) {
            self.values += 1;
            match message.field(number) {
                Content::Value => {}
                Content::Integers => {
                    self.values += payload.iter().filter(|&&byte| byte < 0x80).take(MAX_VALUES).count();
                }
                inner => {
                    self.messages += 1;
                    self.nodes += usize::from(inner == Content::Node);
                    ensure!(self.nodes <= MAX_NODES, "it has more than {MAX_NODES} nodes");
                    ensure!(self.messages <= MAX_MESSAGES, "it has more than {MAX_MESSAGES} records");
                    self.visit(payload, inner, graphs + usize::from(inner == Content::Graph))?;
                }
            }
            ensure!(self.values <= MAX_VALUES, "it has more than {MAX_VALUES} names and numbers");
        }
        Ok(())
    }
}

/// A field's number, and its bytes if it has a length.
fn next_field<'b>(bytes: &mut &'b [u8]) -> Option<(u32, &'b [u8])> {
    if bytes.is_empty() {
        return None;
    }
    let (number, wire_type) = decode_key(bytes).ok()?;
    if wire_type != WireType::LengthDelimited {
        return skip_field(wire_type, number, bytes, DecodeContext::default()).ok().map(|()| (number, &[][..]));
    }
    let length = usize::try_from(decode_varint(bytes).ok()?).ok()?;
    Some((number, bytes.split_off(..length)?))
}
