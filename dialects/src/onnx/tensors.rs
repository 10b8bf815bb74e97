//! Decodes a file's tensors, wherever their bytes are kept.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use rustc_hash::FxHashMap;

use super::data_type::{DOUBLE_BITS, DataType, Encoding, four_bits, stored};
use super::numbers::MAX_COMPUTED;
use super::proto;
use crate::ir::{Code, Elem, MAX_ELEMENTS, Quant, Tensor, element_count};
use crate::{Error, Result, bail, ensure, error};

const EXTERNAL: i32 = 1;
/// Folding may make this many elements for each that is read, beyond what it may make from nothing.
const FOLDING_GROWTH: usize = 16;

pub struct TensorReader<'m> {
    folder: &'m Path,
    /// The float types met so far that were converted to float32.
    pub converted: BTreeSet<&'static str>,
    /// The doubles and integers that float32 does not hold, by the bits of the nearest float32.
    pub originals: FxHashMap<u32, f64>,
    /// How many more elements may be read.
    budget: usize,
    /// How many were computed from those.
    folded: usize,
}

impl<'m> TensorReader<'m> {
    pub fn new(folder: &'m Path) -> Self {
        Self { folder, converted: BTreeSet::new(), originals: FxHashMap::default(), budget: MAX_ELEMENTS, folded: 0 }
    }

    pub fn data_type(&mut self, code: impl Into<i64>) -> Result<&'static DataType> {
        let data_type = DataType::from_code(code)?;
        if data_type.is_converted() {
            self.converted.insert(data_type.name);
        }
        Ok(data_type)
    }

    /// Computes constants, unless a small file is asking for many elements. At least `foreseen` will be made.
    pub fn fold(&mut self, foreseen: usize, compute: impl FnOnce() -> Result<Vec<Tensor>>) -> Result<Vec<Tensor>> {
        let limit = (MAX_COMPUTED + FOLDING_GROWTH * (MAX_ELEMENTS - self.budget)).min(MAX_ELEMENTS);
        let check = |total: usize| {
            ensure!(total <= limit, "the constants that the model computes exceed the limit of {limit} elements");
            Ok(())
        };
        check(self.folded + foreseen)?;
        let tensors = compute()?;
        self.folded += tensors.iter().map(Tensor::count).sum::<usize>();
        check(self.folded).map(|()| tensors)
    }

    pub fn read(&mut self, tensor: &proto::Tensor) -> Result<Tensor> {
        let data_type = self.data_type(stored(tensor.data_type()));
        data_type.and_then(|data_type| self.decode(tensor, data_type)).map_err(blame(tensor))
    }

    /// A tensor of floats. Doubles are not rounded, but given as their bits.
    pub fn read_unrounded(&mut self, tensor: &proto::Tensor) -> Result<Tensor> {
        let decoded = self.data_type(tensor.data_type()).and_then(|data_type| {
            ensure!(data_type.elem == Elem::F32, "expected floats, found {}", data_type.name);
            self.decode(tensor, if data_type.name == DOUBLE_BITS.name { &DOUBLE_BITS } else { data_type })
        });
        decoded.map_err(blame(tensor))
    }

    fn decode(&mut self, tensor: &proto::Tensor, data_type: &DataType) -> Result<Tensor> {
        let shape: Result<Vec<usize>, _> = tensor.dims.iter().map(|&dim| dim.try_into()).collect();
        let shape = shape.map_err(|_| error!("shape {:?} has a negative size", tensor.dims))?;
        let count = element_count(&shape)?;
        ensure!(count <= self.budget, "the model's constants exceed the limit of {MAX_ELEMENTS} elements");
        // Only what is really there counts, since it earns room for folding.
        let elements = match four_bits(tensor.data_type()) {
            Some(quant) => {
                self.elements(tensor, data_type, &[count.div_ceil(2)]).and_then(|it| unpack(&it, &shape, quant))
            }
            None => self.elements(tensor, data_type, &shape),
        };
        elements.inspect(|_| self.budget -= count)
    }

    fn elements(&mut self, tensor: &proto::Tensor, data_type: &DataType, shape: &[usize]) -> Result<Tensor> {
        let count = shape.iter().product::<usize>();
        let mut from_bits =
            |bits: &mut dyn Iterator<Item = u64>| from_bits(shape, data_type, bits, &mut self.originals);
        let mut from_bytes = |bytes: &[u8]| {
            let needed = count * data_type.bytes;
            ensure!(bytes.len() == needed, "shape {shape:?} needs {needed} bytes, found {}", bytes.len());
            let little_endian = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            from_bits(&mut bytes.chunks(data_type.bytes).map(little_endian))
        };
        if tensor.data_location() == EXTERNAL {
            return from_bytes(&read_external(self.folder, tensor, (count * data_type.bytes) as u64)?);
        }
        if !tensor.raw_data().is_empty() {
            return from_bytes(tensor.raw_data());
        }
        match data_type.name {
            "float32" => Tensor::from_floats(shape, tensor.float_data.clone()),
            "double" => from_bits(&mut tensor.double_data.iter().map(|value| value.to_bits())),
            "int64" => from_bits(&mut tensor.int64_data.iter().map(|&value| value as u64)),
            "uint32" | "uint64" => from_bits(&mut tensor.uint64_data.iter().copied()),
            _ => from_bits(&mut tensor.int32_data.iter().map(|&value| value as u64)),
        }
    }
}

/// Each byte holds two elements, the first in its low bits.
fn unpack(bytes: &Tensor, shape: &[usize], quant: Quant) -> Result<Tensor> {
    let least = quant.bounds()[0];
    let halves = bytes.ints()?.iter().flat_map(|&byte| [byte, byte >> 4]).take(shape.iter().product());
    Tensor::from_ints(shape, Elem::Quant(quant), halves.map(|bits| (bits - least).rem_euclid(16) + least).collect())
}

fn blame(tensor: &proto::Tensor) -> impl Fn(Error) -> Error {
    |error| error.context(format_args!("tensor '{}'", tensor.name().escape_debug())).code(Code::CompileException)
}

fn from_bits(
    shape: &[usize],
    data_type: &DataType,
    bits: impl Iterator<Item = u64>,
    originals: &mut FxHashMap<u32, f64>,
) -> Result<Tensor> {
    let mut record = |value: f64| {
        if value.is_finite() && f64::from(value as f32) != value {
            originals.insert((value as f32).to_bits(), value);
        }
    };
    let decode = match data_type.encoding {
        Encoding::Float(decode) => decode,
        Encoding::Int(decode) => {
            let values = bits.map(decode).inspect(|&value| record(value as f64));
            return Tensor::from_ints(shape, data_type.elem, values.collect());
        }
    };
    let mut largest = 0.0f64;
    let narrow = |value: f64| {
        ensure!((value as f32).is_finite() || !value.is_finite(), "{value:e} is too large for float32");
        record(value);
        largest = largest.max(value.abs());
        Ok(value as f32)
    };
    let values = bits.map(decode).map(narrow).collect::<Result<_>>()?;
    // A weight may vanish beside others, but a guard or a factor on its own may not.
    let vanishes = largest < f32::MIN_POSITIVE.into() && f64::from(largest as f32) != largest;
    ensure!(!vanishes, "{largest:e} is too small for float32");
    Tensor::from_floats(shape, values)
}

fn entry<'t>(tensor: &'t proto::Tensor, key: &str) -> Option<&'t str> {
    tensor.external_data.iter().find(|entry| entry.key() == key).map(proto::Entry::value)
}

/// The file that holds a tensor's bytes, relative to the model's folder.
pub fn external_location(tensor: &proto::Tensor) -> Option<&str> {
    entry(tensor, "location").filter(|_| tensor.data_location() == EXTERNAL)
}

/// A tensor with its external data inside it, if it has any.
pub fn embedded(folder: &Path, tensor: &proto::Tensor) -> Result<Option<proto::Tensor>> {
    if tensor.data_location() != EXTERNAL {
        return Ok(None);
    }
    let size = |bytes: usize| tensor.dims.iter().fold(bytes as u64, |size, &dim| size.saturating_mul(dim as u64));
    let needed = match entry(tensor, "length").and_then(|length| length.parse().ok()) {
        Some(length) => length,
        None if four_bits(tensor.data_type()).is_some() => size(1).div_ceil(2),
        None => size(DataType::from_code(tensor.data_type()).map_err(blame(tensor))?.bytes),
    };
    let raw_data = Some(read_external(folder, tensor, needed).map_err(blame(tensor))?.into());
    Ok(Some(proto::Tensor { raw_data, external_data: Vec::new(), data_location: None, ..tensor.clone() }))
}

fn read_external(folder: &Path, tensor: &proto::Tensor, needed: u64) -> Result<Vec<u8>> {
    let Some(location) = external_location(tensor) else { bail!("its external data has no location") };
    let number = |key| {
        let parse = |text: &str| text.parse::<u64>().map_err(|_| error!("its external {key} {text:?} is not a count"));
        entry(tensor, key).map(parse).transpose()
    };
    let (offset, length) = (number("offset")?.unwrap_or(0), number("length")?.unwrap_or(needed));
    ensure!(length == needed, "its shape needs {needed} bytes, but its external length is {length}");

    let unreadable =
        |cause| error!("cannot read external data {location:?}: {cause}").help("keep that file in the model's folder");
    let outside = || {
        error!("external data {location:?} lies outside the model's folder")
            .help("copy the data next to the model, and refer to it by a relative path")
    };
    if !Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let path = folder.join(location).canonicalize().map_err(unreadable)?;
    if !path.starts_with(folder.canonicalize().map_err(unreadable)?) {
        return Err(outside());
    }
    let metadata = path.metadata().map_err(unreadable)?;
    ensure!(metadata.is_file(), "external data {location:?} is not a regular file");
    let (size, end) = (metadata.len(), offset.saturating_add(length));
    ensure!(end <= size, "external data {location:?} is truncated: it has {size} bytes, and {end} are needed");

    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?, vec![0; length as usize]);
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}
