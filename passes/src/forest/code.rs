//! Shorthand for writing kernel IR on integers.

use gaia_dialects::ir::{Attrs, Builder, Elem, Op, Region, Registry, Tensor, Type, Value, types_of};
use gaia_dialects::kernel::{self, Address};
use gaia_dialects::{Result, attrs};

/// Loops of at most this many trips are written out, if their bodies are short.
pub const SHORT_LOOP: usize = 4;

/// A word of a memory, which may move with the loops around it.
#[derive(Clone)]
pub struct Place {
    memory: Value,
    offset: usize,
    terms: Vec<(Value, i64)>,
}

impl Place {
    pub fn plus(&self, words: usize) -> Self {
        Self { offset: self.offset + words, ..self.clone() }
    }

    /// The place that moves on by `stride` words with each trip.
    pub fn on(&self, trip: &Trip, stride: usize) -> Self {
        match trip {
            Trip::Known(number) => self.plus(number * stride),
            Trip::Counter(index) => {
                Self { terms: [&self.terms[..], &[(index.clone(), stride as i64)]].concat(), ..self.clone() }
            }
        }
    }

    /// The operands and attributes of an access, with `distance` between the memory and its indices.
    fn access(&self, distance: Option<&Value>) -> (Vec<Value>, Attrs) {
        let (indices, strides): (Vec<_>, _) = self.terms.iter().map(|(index, stride)| (index, *stride)).unzip();
        let operands = std::iter::once(&self.memory).chain(distance).chain(indices).cloned().collect();
        (operands, Address { offset: self.offset, strides, step: 1 }.attrs())
    }
}

impl From<&Value> for Place {
    fn from(memory: &Value) -> Self {
        Self { memory: memory.clone(), offset: 0, terms: Vec::new() }
    }
}

pub enum Trip {
    Known(usize),
    Counter(Value),
}

pub struct Code<'r> {
    arrays: Builder<'r>,
    block: Builder<'r>,
}

pub fn integers(words: impl IntoIterator<Item = i32>) -> Result<Tensor> {
    let words: Vec<i64> = words.into_iter().map(i64::from).collect();
    Tensor::from_ints(&[words.len()], Elem::I32, words)
}

impl<'r> Code<'r> {
    pub fn new(registry: &'r Registry) -> Self {
        Self { arrays: Builder::new(registry), block: Builder::new(registry) }
    }

    pub fn finish(self, yielded: Vec<Value>) -> (Vec<Op>, Region) {
        (self.arrays.ops, self.block.finish(Vec::new(), kernel::YIELD, yielded))
    }

    pub fn buffer(&mut self, name: &str, words: usize) -> Result<Value> {
        self.arrays.value(kernel::BUFFER, &[], attrs! { size = words, integers = true, name = name })
    }

    pub fn table(&mut self, name: &str, value: Tensor) -> Result<Place> {
        self.arrays.value(kernel::TABLE, &[], attrs! { value = value, name = name }).map(|table| Place::from(&table))
    }

    /// The `kernel` op of this name that has no attributes.
    pub fn op<const N: usize>(&mut self, name: &str, operands: [&Value; N]) -> Result<Value> {
        self.block.value(format!("kernel.{name}"), &operands.map(Value::clone), attrs!())
    }

    /// An op on a word and a constant.
    pub fn with(&mut self, name: &str, word: &Value, constant: i32) -> Result<Value> {
        let constant = self.splat(constant, 1)?;
        self.op(name, [word, &constant])
    }

    pub fn constant(&mut self, value: Tensor) -> Result<Value> {
        self.block.value(kernel::CONSTANT, &[], attrs! { value = value })
    }

    pub fn splat(&mut self, value: i32, lanes: usize) -> Result<Value> {
        self.constant(integers(vec![value; lanes])?)
    }

    pub fn less(&mut self, a: &Value, b: &Value) -> Result<Value> {
        self.block.value("kernel.compare", &[a.clone(), b.clone()], attrs! { predicate = "lt" })
    }

    pub fn shuffle(&mut self, sources: &[Value], picks: impl IntoIterator<Item = usize>) -> Result<Value> {
        self.block.value(kernel::SHUFFLE, sources, attrs! { picks = Vec::from_iter(picks) })
    }

    fn read(&mut self, name: &'static str, place: &Place, distance: Option<&Value>, lanes: usize) -> Result<Value> {
        let (operands, mut attrs) = place.access(distance);
        attrs.set("lanes", lanes);
        self.block.value(name, &operands, attrs)
    }

    pub fn load(&mut self, place: &Place, lanes: usize) -> Result<Value> {
        self.read(kernel::LOAD, place, None, lanes)
    }

    pub fn lookup(&mut self, place: &Place, bytes: &Value, lanes: usize) -> Result<Value> {
        self.read(kernel::LOOKUP, place, Some(bytes), lanes)
    }

    pub fn store(&mut self, value: &Value, place: &Place) -> Result<()> {
        let (operands, attrs) = place.access(None);
        self.block.op(kernel::STORE, &[vec![value.clone()], operands].concat(), attrs).map(drop)
    }

    /// Runs `body` on the carried values `count` times: written out if that is at most `flat`, else in a loop.
    pub fn repeat(
        &mut self,
        name: &str,
        [count, flat]: [usize; 2],
        initial: Vec<Value>,
        mut body: impl FnMut(&mut Self, &Trip, Vec<Value>) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        if count <= flat.max(1) {
            return (0..count).try_fold(initial, |carried, trip| body(self, &Trip::Known(trip), carried));
        }
        let (index, types) = (Value::new(Type::Index), types_of(&initial));
        let carried: Vec<_> = types.iter().cloned().map(Value::new).collect();
        let outer = std::mem::replace(&mut self.block, Builder::new(self.arrays.registry));
        let yielded = body(self, &Trip::Counter(index.clone()), carried.clone())?;
        let region =
            std::mem::replace(&mut self.block, outer).finish([vec![index], carried].concat(), kernel::YIELD, yielded);
        let attrs = attrs! { count = count, name = name, walks = name };
        Ok(self.block.push(Op::new(kernel::FOR, initial, attrs, types).with_region(region)))
    }

    /// A loop that carries nothing.
    pub fn each(
        &mut self,
        name: &str,
        count: usize,
        mut body: impl FnMut(&mut Self, &Trip) -> Result<()>,
    ) -> Result<()> {
        self.repeat(name, [count, 1], Vec::new(), |code, trip, none| body(code, trip).map(|()| none)).map(drop)
    }
}
