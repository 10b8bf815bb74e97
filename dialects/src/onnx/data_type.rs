//! ONNX's element types, and the IR's type for each.

use crate::ir::{Code, Elem, Quant, Tensor};
use crate::{Result, error};

pub struct DataType {
    code: i64,
    pub name: &'static str,
    pub elem: Elem,
    pub bytes: usize,
    pub encoding: Encoding,
}

/// The value of an element's bits.
#[derive(Clone, Copy)]
pub enum Encoding {
    Float(fn(u64) -> f64),
    Int(fn(u64) -> i64),
}

const fn float(code: i64, name: &'static str, bytes: usize, decode: fn(u64) -> f64) -> DataType {
    DataType { code, name, elem: Elem::F32, bytes, encoding: Encoding::Float(decode) }
}

const fn int(code: i64, name: &'static str, bytes: usize, elem: Elem, decode: fn(u64) -> i64) -> DataType {
    DataType { code, name, elem, bytes, encoding: Encoding::Int(decode) }
}

static DATA_TYPES: [DataType; 13] = [
    float(1, "float32", 4, |bits| f32::from_bits(bits as u32).into()),
    int(2, "uint8", 1, Elem::U8, |bits| (bits as u8).into()),
    int(3, "int8", 1, Elem::I8, |bits| (bits as i8).into()),
    int(4, "uint16", 2, Elem::I32, |bits| (bits as u16).into()),
    int(5, "int16", 2, Elem::I16, |bits| (bits as i16).into()),
    int(6, "int32", 4, Elem::I32, |bits| (bits as i32).into()),
    int(7, "int64", 8, Elem::I64, |bits| bits as i64),
    int(9, "bool", 1, Elem::I1, |bits| (bits != 0).into()),
    float(10, "float16", 2, |bits| half::f16::from_bits(bits as u16).into()),
    float(11, "double", 8, f64::from_bits),
    int(12, "uint32", 4, Elem::I64, |bits| (bits as u32).into()),
    int(13, "uint64", 8, Elem::I64, |bits| bits.try_into().unwrap_or(i64::MAX)),
    float(16, "bfloat16", 2, |bits| half::bf16::from_bits(bits as u16).into()),
];

/// Doubles, each held as the integer of the same bits.
pub static DOUBLE_BITS: DataType = int(11, "double", 8, Elem::I64, |bits| bits as i64);

/// ONNX's numbers for uint4 and int4, each with that of the type which stores it, and its bounds.
const FOUR_BITS: [(i64, i64, Elem, [i64; 2]); 2] = [(21, 2, Elem::U8, [0, 15]), (22, 3, Elem::I8, [-8, 7])];

/// The type that marks a constant of 4 bits while the importer folds it.
pub fn four_bits(code: impl Into<i64>) -> Option<Quant> {
    let code = code.into();
    let (_, _, storage, bounds) = FOUR_BITS.into_iter().find(|known| known.0 == code)?;
    Quant::new(storage, 1.0, 0, bounds).ok()
}

pub fn four_bit_code(elem: Elem) -> Option<i64> {
    FOUR_BITS.iter().map(|known| known.0).find(|&code| four_bits(code).map(Elem::Quant) == Some(elem))
}

/// A constant without that mark, as the IR holds it.
pub fn in_bytes(tensor: &Tensor) -> Result<Tensor> {
    match tensor.elem() {
        Elem::Quant(quant) => Tensor::from_ints(tensor.shape(), quant.storage(), tensor.ints()?.to_vec()),
        _ => Ok(tensor.clone()),
    }
}

/// The number of the type that holds the elements of this one: 4 bits are stored in 8.
pub fn stored(code: impl Into<i64>) -> i64 {
    let code = code.into();
    FOUR_BITS.iter().find(|known| known.0 == code).map_or(code, |known| known.1)
}

impl DataType {
    pub fn from_code(code: impl Into<i64>) -> Result<&'static Self> {
        let code = code.into();
        DATA_TYPES.iter().find(|known| known.code == code).ok_or_else(|| {
            let kind = match code {
                8 => "string".to_owned(),
                14 | 15 => "complex".to_owned(),
                17..=20 => "float8".to_owned(),
                21 | 22 => "4-bit integer".to_owned(),
                _ => format!("number {code}"),
            };
            error!("element type {kind} is not supported").code(Code::UnsupportedOp)
        })
    }

    /// Whether it is a float type that GAIA replaces by float32.
    pub fn is_converted(&self) -> bool {
        self.elem == Elem::F32 && self.bytes != 4
    }
}
