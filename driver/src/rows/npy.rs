//! The events of a NumPy array, along its first axis.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use itertools::Itertools;
use npyz::half::f16;
use npyz::{DType, Deserialize, NpyHeader, Order, TypeRead};
use tempfile::SpooledTempFile;

use super::{Columns, Limits, Rows, chunk_rows, scratch, unreadable};
use gaia_dialects::ir::shape;
use gaia_dialects::{Error, Result, ensure, error};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
/// A header's brackets hold the keys, the shape and at most a few fields.
const MAX_HEADER_DEPTH: usize = 4;

pub struct Array<'r> {
    name: String,
    element: Element,
    storage: Storage<'r>,
    events: usize,
    width: usize,
    columns: Columns,
    /// How many events have left the storage.
    done: usize,
    ready: std::vec::IntoIter<Vec<f32>>,
}

enum Storage<'r> {
    ByEvent(Box<dyn Read + 'r>),
    /// Fortran order, which a pandas frame's values have. `columns` says where each value of an event is stored.
    ByColumn {
        copy: SpooledTempFile,
        columns: Vec<usize>,
    },
}

type Decode = dyn Fn(&[u8]) -> io::Result<f64>;

struct Element {
    bytes: usize,
    decode: Box<Decode>,
}

impl<'r> Array<'r> {
    pub fn new(name: &str, mut source: impl Read + 'r, columns: &Columns) -> Result<Self> {
        let width = columns.width;
        let header = header(&mut source).map_err(|cause| error!("{name} has a damaged .npy header: {cause}"))?;
        let element = Element::of(&header.dtype()).ok_or_else(|| {
            error!("{name} holds elements of type {}, not plain real numbers", header.dtype().descr())
                .help("save array.astype('float32')")
        })?;
        let shape = header.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect_vec();
        let holds_event =
            |axes: &[usize]| axes.iter().try_fold(1usize, |all, &size| all.checked_mul(size)) == Some(width);
        let (events, event) = match &shape[..] {
            [events, event @ ..] if holds_event(event) => (*events, event),
            event if holds_event(event) && columns.shape().is_none_or(|own| only_joins(event, &own)) => (1, event),
            _ => {
                let fault =
                    error!("{name} has the shape ({}), but an event has {width} values", shape.iter().format(", "));
                return Err(fault.help("the first axis counts the events, and the others hold one"));
            }
        };
        if let Some(own) = columns.shape().filter(|own| !is_in_order(event, own, columns.fields.len())) {
            let (found, own) = (shape.iter().format(", "), own.iter().format(", "));
            let fault = error!("{name} has the shape ({found}), but an event has the shape ({own})");
            return Err(fault.help("put its axes in the model's order with numpy.transpose, or give flat rows"));
        }
        ensure!(events > 0, "{name} holds no events");
        let storage = match header.order() {
            Order::C => Storage::ByEvent(Box::new(BufReader::new(source))),
            Order::Fortran => {
                let mut copy = scratch();
                let size = io::copy(&mut source, &mut copy).map_err(|cause| unreadable(name, cause))?;
                if events.checked_mul(width * element.bytes).is_none_or(|needed| size < needed as u64) {
                    return Err(truncated(name, events));
                }
                let strides = event.iter().scan(1, |stride, size| Some(std::mem::replace(stride, *stride * size)));
                Storage::ByColumn { copy, columns: shape::offsets(event, &strides.collect_vec()).collect() }
            }
        };
        let (name, columns, ready) = (name.to_owned(), columns.clone(), Rows::new().into_iter());
        Ok(Self { name, element, storage, events, width, columns, done: 0, ready })
    }

    /// The next `count` events, as doubles.
    fn load(&mut self, count: usize) -> io::Result<Vec<f64>> {
        match &mut self.storage {
            Storage::ByEvent(source) => self.element.read(source, count * self.width),
            Storage::ByColumn { copy, columns } => {
                let mut values = vec![0.0; count * self.width];
                for (at, column) in columns.iter().enumerate() {
                    copy.seek(SeekFrom::Start(((column * self.events + self.done) * self.element.bytes) as u64))?;
                    let read = self.element.read(copy, count)?;
                    values[at..].iter_mut().step_by(self.width).zip(read).for_each(|(slot, value)| *slot = value);
                }
                Ok(values)
            }
        }
    }

    fn refill(&mut self) -> Result<()> {
        let count = chunk_rows(self.width).min(self.events - self.done);
        let values = self.load(count).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => truncated(&self.name, self.events),
            _ => unreadable(&self.name, cause),
        })?;
        let row = |(row, values): (usize, &[f64])| {
            let admit = |(column, (&value, limits)): (usize, (&f64, Limits))| {
                let place = |error: Error| error.context(format_args!("{}, row {row}, column {column}", self.name));
                limits.admit(value, || format!("{value:?}")).map_err(place)
            };
            (1..).zip(values.iter().zip(self.columns.limits())).map(admit).collect()
        };
        let rows: Result<Rows> = (self.done + 1..).zip(values.chunks(self.width.max(1))).map(row).collect();
        self.ready = rows?.into_iter();
        self.done += count;
        Ok(())
    }
}

impl Iterator for Array<'_> {
    type Item = Result<Vec<f32>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.len() == 0
            && self.done < self.events
            && let Err(error) = self.refill()
        {
            return Some(Err(error));
        }
        self.ready.next().map(Ok)
    }
}

/// How many elements lie before each axis that is longer than 1.
fn divisions(shape: &[usize]) -> BTreeSet<usize> {
    let products = shape.iter().scan(1, |count: &mut usize, &size| Some(std::mem::replace(count, *count * size)));
    products.zip(shape).filter(|&(before, &size)| before > 1 && size > 1).map(|(before, _)| before).collect()
}

/// Whether the array only joins axes of the model's. Any other might count events of another size.
fn only_joins(array: &[usize], own: &[usize]) -> bool {
    divisions(array).is_subset(&divisions(own))
}

/// Whether both list the elements alike. The axes of a single tensor may also be split, as a flattened image's are.
fn is_in_order(array: &[usize], own: &[usize], tensors: usize) -> bool {
    only_joins(array, own) || (tensors == 1 && only_joins(own, array))
}

fn truncated(name: &str, events: usize) -> Error {
    error!("{name} is truncated: its header promises {events} events")
}

/// The library trusts a header's length, nesting and sizes, so those are checked first.
fn header(source: &mut impl Read) -> io::Result<NpyHeader> {
    let mut take = |count: usize| {
        let mut bytes = vec![0; count];
        source.read_exact(&mut bytes).map(|()| bytes)
    };
    let start = take(MAGIC.len() + 2)?;
    let size = take(if start[MAGIC.len()] == 1 { 2 } else { 4 })?;
    let length = size.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(io::Error::other("it is too long"));
    }
    let text = take(length)?;
    let depths = text.iter().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(byte))).saturating_sub(b")]}".contains(byte).into());
        Some(*depth)
    });
    let shape = String::from_utf8_lossy(&text).split_once("shape").map(|(_, rest)| rest.to_owned()).unwrap_or_default();
    let sizes = shape.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<f64>().ok());
    if depths.max() > Some(MAX_HEADER_DEPTH) || sizes.map(|size| size.max(1.0)).product::<f64>() > 1e18 {
        return Err(io::Error::other("it describes no plain array"));
    }
    NpyHeader::from_reader(Cursor::new([start, size, text].concat()))
}

impl Element {
    fn of(dtype: &DType) -> Option<Self> {
        fn typed<T: Deserialize + 'static>(dtype: &DType, widen: fn(T) -> f64) -> Option<Element> {
            let reader = T::reader(dtype).ok()?;
            Some(Element { bytes: size_of::<T>(), decode: Box::new(move |bytes| reader.read_one(bytes).map(widen)) })
        }
        let floats = [typed(dtype, f16::to_f64), typed::<f32>(dtype, f64::from), typed::<f64>(dtype, f64::from)];
        let signed = [typed::<i8>(dtype, f64::from), typed::<i16>(dtype, f64::from), typed::<i32>(dtype, f64::from)];
        let unsigned = [typed::<u8>(dtype, f64::from), typed::<u16>(dtype, f64::from), typed::<u32>(dtype, f64::from)];
        let others =
            [typed(dtype, |x: i64| x as f64), typed(dtype, |x: u64| x as f64), typed::<bool>(dtype, f64::from)];
        [floats, signed, unsigned, others].into_iter().flatten().flatten().next()
    }

    fn read(&self, source: &mut impl Read, count: usize) -> io::Result<Vec<f64>> {
        let mut bytes = vec![0; count * self.bytes];
        source.read_exact(&mut bytes)?;
        bytes.chunks(self.bytes).map(&self.decode).collect()
    }
}
