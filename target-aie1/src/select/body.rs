//! Walks one program, and keeps what is known about its values.

mod arithmetic;
mod arrays;
mod lanes;
mod memory;
mod sums;
mod transfer;
mod words;

use std::borrow::Cow;

use gaia_dialects::ir::{Attrs, Elem, Location, Op, Region, Tensor, Type, Value, ValueMap};
use gaia_dialects::{Result, attrs, ensure, error, kernel};
use rustc_hash::{FxHashMap, FxHashSet};

use self::arrays::Arrays;
use self::lanes::{Lane, Lanes};
use self::memory::Place;
use self::sums::takes_sums;
use self::words::takes_words;
use super::convert_channel;
use super::order::interleave;
use crate::aie1;
use crate::device::{HALF, LANES};

/// A register that has not been used for this many ops is made again, not kept: there are only 8, and loads
/// have slots to spare.
const REUSE_DISTANCE: usize = 24;

/// What a register holds, so that it can be used again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Contents {
    Zeros,
    Immediate(u32),
    /// Some words of a memory, after that many stores to it.
    Loaded {
        place: Place,
        lanes: usize,
        stores: usize,
    },
    /// These lanes, in order.
    Arranged(Elem, Vec<Lane>),
    /// The scalars among these lanes.
    Inserted(Elem, Vec<Lane>),
}

#[derive(Default)]
pub struct Selector {
    /// The block being written.
    ops: Vec<Op>,
    /// Its registers, with the length of the block when each was last used.
    recent: FxHashMap<Contents, (Value, usize)>,
    location: Location,
    values: ValueMap<Lanes>,
    channels: ValueMap<Value>,
    uses: ValueMap<usize>,
    /// Multiplications that wait for their only user, which may absorb them.
    pub products: ValueMap<[Lanes; 2]>,
    /// When the float unit made each register, counting from 1.
    pub computed: ValueMap<usize>,
    /// The registers on a chain of accumulations that a loop carries.
    pub carried: FxHashSet<Value>,
    pub trip_counts: ValueMap<usize>,
    /// The lane offsets that the kernel has used, the latest last.
    pub offsets: Vec<u32>,
    pub arrays: Arrays,
    pub shifts: bool,
    /// Whether the kernel has integer sums, which round to nearest.
    pub rounds: bool,
}

pub fn select_body(program: &Region) -> Result<Region> {
    let mut widest = 0;
    program.walk(&mut |op| {
        widest = op
            .results
            .iter()
            .filter(|value| matches!(value.ty(), Type::Vector(..)) && *value.ty() != kernel::SUM_PAIR)
            .map(|value| value.ty().count())
            .fold(widest, usize::max)
    });
    ensure!(widest <= LANES, "an AI Engine's vectors have {LANES} lanes, not {widest}");
    let mut selector = Selector { uses: program.use_counts(), ..Selector::default() };
    program.walk(&mut |op| selector.rounds |= takes_sums(op));
    let args: Vec<_> = program.args.iter().map(|arg| convert_channel(arg).unwrap_or_else(|| arg.clone())).collect();
    selector.channels = program.args.iter().cloned().zip(args.iter().cloned()).collect();
    let mut code = selector.block(program)?;
    let (mut ops, arrays) = selector.arrays.define()?;
    code.iter_mut().for_each(|op| op.substitute(&arrays));
    if selector.shifts || selector.rounds {
        // The modes belong to the tile, and outlive whatever ran on it before.
        let modes = if selector.rounds { aie1::NEAREST_MODES } else { aie1::FLOOR_MODES };
        let modes = [aie1::SET_ROUNDING, aie1::SET_SATURATION].into_iter().zip(modes);
        ops.extend(modes.map(|(name, mode)| Op::new(name, Vec::new(), attrs! { mode = mode }, Vec::new())));
    }
    ops.append(&mut code);
    let mut body = Region { args, ops };
    interleave(&mut body);
    Ok(body)
}

pub fn register_type(elem: Elem) -> Type {
    Type::Vector(LANES, elem)
}

impl Selector {
    /// Adds an op with one result.
    pub fn value(&mut self, name: impl Into<Cow<'static, str>>, operands: Vec<Value>, attrs: Attrs, ty: Type) -> Value {
        let op = Op::new(name, operands, attrs, vec![ty]).at(&self.location);
        let result = op.results[0].clone();
        self.ops.push(op);
        result
    }

    /// Adds an op with no result.
    pub fn effect(&mut self, name: &'static str, operands: Vec<Value>, attrs: Attrs) {
        self.ops.push(Op::new(name, operands, attrs, Vec::new()).at(&self.location));
    }

    /// A register that held these contents a moment ago, else a new one.
    pub fn reusing(&mut self, contents: Contents, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let found = self.recent.get(&contents).filter(|(_, used)| self.ops.len() - used <= REUSE_DISTANCE);
        let register = found.map(|(register, _)| register.clone()).unwrap_or_else(|| make(self));
        self.recent.insert(contents, (register.clone(), self.ops.len()));
        register
    }

    /// Where the lanes of a `kernel` value are.
    pub fn lanes(&mut self, value: &Value) -> Result<Lanes> {
        if let Some(factors) = self.products.remove(value) {
            let product = self.multiply(aie1::FPMUL, None, factors);
            self.bind_register(value, product);
        }
        self.values.get(value).cloned().ok_or_else(|| error!("expected a vector, found {}", value.ty()))
    }

    /// A register with the lanes of a `kernel` value in order.
    pub fn register(&mut self, value: &Value) -> Result<Value> {
        self.lanes(value).map(|lanes| self.arrange(&lanes))
    }

    pub fn channel(&self, value: &Value) -> Result<Value> {
        self.channels.get(value).cloned().ok_or_else(|| error!("expected a channel of this program"))
    }

    pub fn is_used_once(&self, value: &Value) -> bool {
        self.uses.get(value) == Some(&1)
    }

    pub fn bind(&mut self, value: &Value, lanes: Vec<Lane>) {
        self.values.insert(value.clone(), Lanes { elem: value.ty().elem(), lanes });
    }

    pub fn bind_register(&mut self, value: &Value, register: Value) {
        self.bind(value, (0..value.ty().count()).map(|lane| Lane::Of(register.clone(), lane)).collect());
    }

    fn block(&mut self, region: &Region) -> Result<Vec<Op>> {
        let outer = (std::mem::take(&mut self.ops), std::mem::take(&mut self.recent));
        for op in &region.ops {
            self.location.clone_from(&op.location);
            self.op(op).map_err(|error| error.at(&op.location))?;
        }
        self.recent = outer.1;
        Ok(std::mem::replace(&mut self.ops, outer.0))
    }

    fn op(&mut self, op: &Op) -> Result<()> {
        match &*op.name {
            kernel::TABLE | kernel::BUFFER => self.arrays.declare(op)?,
            _ if let Some(load) = kernel::Load::of(op) => self.load(load)?,
            kernel::LOOKUP => self.lookup(op)?,
            _ if let Some(store) = kernel::Store::of(op) => self.store(store)?,
            _ if let Some(get) = kernel::Get::of(op) => self.get(get)?,
            _ if let Some(put) = kernel::Put::of(op) => self.put(put)?,
            kernel::FENCE => self.effect(aie1::FENCE, Vec::new(), attrs!()),
            kernel::FOR => self.counted_loop(op)?,
            kernel::YIELD => {
                let registers = self.machine_values(&op.operands)?;
                self.effect(aie1::YIELD, registers, attrs!());
            }
            kernel::CONSTANT => {
                let value: Tensor = op.attrs.get("value")?;
                self.bind(op.result()?, value.bits().map(|bits| Lane::Constant(bits as u32)).collect());
            }
            _ if let Some(shuffle) = kernel::Shuffle::of(op)
                && self.joins_halves(shuffle)? =>
            {
                let halves = self.registers(&op.operands)?;
                let joined = self.value(aie1::INSERT_HALF, halves, attrs!(), aie1::INTEGERS);
                self.bind_register(op.result()?, joined);
            }
            _ if let Some(shuffle) = kernel::Shuffle::of(op) => {
                let mut available = Vec::new();
                for operand in &op.operands {
                    available.append(&mut self.lanes(operand)?.lanes);
                }
                self.bind(op.result()?, shuffle.picks()?.into_iter().map(|pick| available[pick].clone()).collect());
            }
            _ if takes_sums(op) => self.on_sums(op)?,
            _ if takes_words(op) => self.on_words(op)?,
            _ => self.arithmetic(op)?,
        }
        Ok(())
    }

    /// Whether a shuffle only sets the words of two cells end to end, which nothing else reads.
    fn joins_halves(&self, op: kernel::Shuffle) -> Result<bool> {
        let is_cell = |value: &Value| {
            let is_in_order = self.values.get(value).and_then(Lanes::in_order).is_some();
            *value.ty() == Type::Vector(HALF, Elem::I32) && is_in_order && self.is_used_once(value)
        };
        let are_cells = op.operands.len() == 2 && op.operands.iter().all(is_cell);
        Ok(are_cells && op.picks()?.into_iter().eq(0..LANES))
    }

    pub fn registers(&mut self, values: &[Value]) -> Result<Vec<Value>> {
        values.iter().map(|value| self.register(value)).collect()
    }

    fn counted_loop(&mut self, op: &Op) -> Result<()> {
        let body = &op.regions[0];
        self.hoist_out_of(body)?;
        let initial = self.machine_values(&op.operands)?;
        let mut args = vec![body.args[0].clone()];
        self.trip_counts.insert(body.args[0].clone(), op.attrs.get("count")?);
        for arg in &body.args[1..] {
            let register = Value::new(Self::machine_type(arg.ty()));
            self.carried.insert(register.clone());
            self.bind_machine_value(arg, register.clone());
            args.push(register);
        }
        let types = initial.iter().map(|register| register.ty().clone()).collect();
        let region = Region { args, ops: self.block(body)? };
        let converted = Op::new(aie1::FOR, initial, op.attrs.clone(), types).with_region(region).at(&op.location);
        for (result, register) in op.results.iter().zip(&converted.results) {
            self.computed.insert(register.clone(), self.computed.len() + 1);
            self.bind_machine_value(result, register.clone());
        }
        self.ops.push(converted);
        // The loop needs the registers.
        self.recent.clear();
        Ok(())
    }

    /// Finishes the work that was put off on the values that a loop uses, so that it is not done on every trip.
    fn hoist_out_of(&mut self, body: &Region) -> Result<()> {
        let mut captured = Vec::new();
        let is_known = |value: &&Value| self.values.contains_key(value) || self.products.contains_key(value);
        body.walk(&mut |op| captured.extend(op.operands.iter().filter(is_known)));
        for value in captured {
            let mut lanes = self.lanes(value)?;
            if !lanes.is_constant() && *value.ty() != kernel::WORD {
                self.settle(&mut lanes);
                self.values.insert(value.clone(), lanes);
            }
        }
        Ok(())
    }
}
