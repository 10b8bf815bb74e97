//! ONNX's element types, and the IR's type for each.

use crate::ir::{Code, Elem};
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
