//! Turns a node's attributes into the IR's.

use indexmap::IndexMap;
use prost::bytes::Bytes;

use super::proto::{Attribute, Node};
use super::tensors::TensorReader;
use crate::ir::{Attr, Attrs, Code};
use crate::{Result, ensure, error};

const FLOAT: i32 = 1;
const INT: i32 = 2;
const STRING: i32 = 3;
const TENSOR: i32 = 4;
const GRAPH: i32 = 5;
const FLOATS: i32 = 6;
const INTS: i32 = 7;
const STRINGS: i32 = 8;
const GRAPHS: i32 = 10;

pub fn has_subgraph(node: &Node) -> bool {
    node.attributes.iter().any(|attribute| matches!(kind(attribute), GRAPH | GRAPHS))
}

/// The tensors named in `unrounded` keep their doubles, as bits.
pub fn read_all(node: &Node, unrounded: &[&str], tensors: &mut TensorReader) -> Result<Attrs> {
    let mut attrs = IndexMap::new();
    for attribute in &node.attributes {
        let name = attribute.name();
        ensure!(attribute.reference().is_empty(), "an attribute refers to a call, outside any function");
        ensure!(!name.is_empty(), "an attribute has no name");
        ensure!(!attrs.contains_key(name), "attribute '{}' is given twice", name.escape_debug());
        let value = match (plain_value(attribute), &attribute.tensor) {
            (Some(value), _) => value,
            (None, Some(tensor)) if unrounded.contains(&name) => tensors.read_unrounded(tensor)?.into(),
            (None, Some(tensor)) => tensors.read(tensor)?.into(),
            (None, None) => {
                let message = error!("attribute '{}' is of a kind that is not supported", name.escape_debug());
                return Err(message.code(Code::UnsupportedOp));
            }
        };
        attrs.insert(name.to_owned(), value);
    }
    Ok(attrs.into_iter().collect())
}

/// The value of an attribute that holds numbers or text.
pub fn plain_value(attribute: &Attribute) -> Option<Attr> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Some(match kind(attribute) {
        FLOAT => attribute.float().into(),
        INT => attribute.int().into(),
        STRING => text(attribute.text()).into(),
        FLOATS => attribute.floats.clone().into(),
        INTS => attribute.ints.clone().into(),
        STRINGS => attribute.texts.iter().map(Bytes::as_ref).map(text).collect::<Vec<_>>().into(),
        _ => return None,
    })
}

/// Early exporters leave the kind out, and then the field that is set decides.
fn kind(attribute: &Attribute) -> i32 {
    let fields = [
        (FLOAT, attribute.float.is_some()),
        (INT, attribute.int.is_some()),
        (STRING, attribute.text.is_some()),
        (TENSOR, attribute.tensor.is_some()),
        (GRAPH, attribute.graph.is_some()),
        (FLOATS, !attribute.floats.is_empty()),
        (STRINGS, !attribute.texts.is_empty()),
    ];
    match attribute.kind() {
        0 => fields.into_iter().find_map(|(kind, set)| set.then_some(kind)).unwrap_or(INTS),
        kind => kind,
    }
}
