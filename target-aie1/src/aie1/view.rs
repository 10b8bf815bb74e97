//! A typed, read-only view of a module's graph, shared by placement, the printer and the timing model.

use std::ops::{Range, RangeInclusive};

use gaia_dialects::builtin::events_per_call;
use gaia_dialects::ir::{Module, Op, Region, Type, Value, ValueMap};
use gaia_dialects::kernel::{Port, RELOADABLE};
use gaia_dialects::{Result, bail, ensure, error, feedback};
use itertools::Itertools;

use super::{BUFFER, CLOSE, Channel, FEEDBACK, FIFO_DEPTHS, HOPS, INPUT, KERNEL, OUTPUT, TABLE};
use crate::Platform;
use crate::device::{ALIGNMENT, BANK_BYTES, DMA_CHANNELS, Tile, WORD_BYTES};
use crate::interface::Interface;

#[derive(Debug)]
pub struct Graph<'m> {
    pub platform: Platform,
    pub interface: Interface<'m>,
    /// The events of one graph iteration.
    pub events: usize,
    /// The groups of PLIOs that take turns on them.
    pub groups: usize,
    /// The values in a row of model inputs.
    pub input_width: usize,
    /// In dataflow order.
    pub kernels: Vec<Kernel<'m>>,
    pub inputs: Vec<Plio<'m>>,
    pub outputs: Vec<Plio<'m>>,
    pub nets: Vec<Net>,
}

#[derive(Debug)]
pub struct Kernel<'m> {
    pub op: &'m Op,
    pub name: &'m str,
    pub body: &'m Region,
    pub tile: Option<Tile>,
    /// The net of each argument of the body: those that it reads, then those that it writes.
    pub nets: Vec<usize>,
    /// Its windows, then its tables and buffers.
    pub arrays: Vec<Array<'m>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Table,
    Buffer,
    /// The body's argument of this index.
    Window(usize),
}

#[derive(Debug)]
pub struct Array<'m> {
    pub value: &'m Value,
    pub role: Role,
    /// The op that defines a table or a buffer.
    pub op: Option<&'m Op>,
    /// Where it starts in the tile's memory: nothing before placement, and ping then pong for a window.
    pub addresses: Vec<usize>,
}

#[derive(Debug)]
pub struct Plio<'m> {
    pub op: &'m Op,
    pub port: Port,
    /// The model input or output that it carries a slice of.
    pub tensor: usize,
    /// Where that slice starts in a row of all inputs, or of all outputs.
    pub row_offset: usize,
    pub column: Option<usize>,
    pub net: usize,
}

/// One end of a net. The numbers index the lists of a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    Input(usize),
    Output(usize),
    /// An argument of a kernel's body.
    Kernel {
        kernel: usize,
        argument: usize,
    },
}

#[derive(Debug)]
pub struct Net {
    pub channel: Channel,
    pub writer: End,
    pub readers: Vec<Reader>,
}

#[derive(Clone, Copy, Debug)]
pub struct Reader {
    pub end: End,
    /// The switches between the writer and this reader, both ends included; 0 on a cascade or before placement.
    pub hops: usize,
    /// The words of FIFO beyond what the switches hold.
    pub fifo_depth: usize,
    /// Its op in the function's body, and the operand of that op.
    position: (usize, usize),
}

impl End {
    pub fn kernel(self) -> Option<usize> {
        if let Self::Kernel { kernel, .. } = self { Some(kernel) } else { None }
    }
}

impl Array<'_> {
    /// The bytes of one copy.
    pub fn bytes(&self) -> usize {
        self.value.ty().count() * WORD_BYTES
    }

    /// A window has a ping and a pong.
    pub fn copies(&self) -> usize {
        if matches!(self.role, Role::Window(_)) { 2 } else { 1 }
    }

    /// The banks that its first copy lies in, once placed.
    pub fn banks(&self) -> Option<RangeInclusive<usize>> {
        self.addresses.first().map(|start| start / BANK_BYTES..=(start + self.bytes().max(1) - 1) / BANK_BYTES)
    }
}

impl<'m> Kernel<'m> {
    fn new(op: &'m Op, nets: Vec<usize>) -> Result<Self> {
        let [body] = &op.regions[..] else { bail!("a kernel has one region") };
        let placed: Vec<usize> = op.attrs.optional("window_addresses")?.unwrap_or_default();
        let (mut halves, mut arrays) = (placed.chunks(2), Vec::new());
        for (index, value) in body.args.iter().enumerate().filter(|(_, arg)| matches!(arg.ty(), Type::MemRef(..))) {
            let addresses = halves.next().unwrap_or_default().to_vec();
            arrays.push(Array { value, role: Role::Window(index), op: None, addresses });
        }
        let mut definitions = Vec::new();
        body.walk(&mut |op| definitions.extend((op.name == TABLE || op.name == BUFFER).then_some(op)));
        for op in definitions {
            let role = if op.name == TABLE { Role::Table } else { Role::Buffer };
            let addresses = Vec::from_iter(op.attrs.optional::<usize>("address")?);
            arrays.push(Array { value: op.result()?, role, op: Some(op), addresses });
        }
        let tile = match op.attrs.optional::<Vec<usize>>("tile")?.as_deref() {
            Some(&[column, row]) => Some(Tile { column, row }),
            _ => None,
        };
        Ok(Self { op, name: op.attrs.get("name")?, body, tile, nets, arrays })
    }

    /// A kernel outside its graph. Its nets mean nothing.
    pub(crate) fn alone(op: &'m Op) -> Result<Self> {
        Self::new(op, vec![0; op.operands.len() + op.results.len()])
    }

    /// How many of its arguments it reads. They come first.
    pub fn input_count(&self) -> usize {
        self.op.operands.len()
    }

    /// The type of the channel that each argument stands for.
    pub fn channels(&self) -> impl Iterator<Item = &'m Type> {
        self.op.operands.iter().chain(&self.op.results).map(Value::ty)
    }

    pub fn is_reloadable(&self) -> bool {
        self.op.attrs.get(RELOADABLE).is_ok_and(|is_set: bool| is_set)
    }

    /// Each table that is placed, with its address.
    pub fn tables(&self) -> impl Iterator<Item = (&Array<'m>, usize)> {
        self.arrays.iter().filter(|it| it.role == Role::Table).filter_map(|it| Some((it, *it.addresses.first()?)))
    }

    /// The bytes of each run-time parameter. Neighbouring tables share one, since each costs locks.
    pub fn parameters(&self) -> Vec<Range<usize>> {
        let tables = self.tables().filter(|_| self.is_reloadable());
        let spans = tables.map(|(table, start)| start..start + table.bytes().next_multiple_of(ALIGNMENT));
        let join = |a: Range<usize>, b: Range<usize>| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) };
        spans.sorted_by_key(|span| span.start).coalesce(join).collect()
    }

    pub fn array(&self, value: &Value) -> Option<&Array<'m>> {
        self.arrays.iter().find(|array| array.value == value)
    }
}

impl<'m> Graph<'m> {
    /// For a verified module whose model is in the `aie1` dialect, placed or not.
    pub fn new(module: &'m Module) -> Result<Self> {
        let model = module.model()?;
        let [body] = &model.regions[..] else { bail!("a function has one region") };
        let (events, platform) = (events_per_call(model)?, Platform::read(&module.attrs)?);
        let mut graph = Self {
            platform,
            interface: Interface::read(&module.attrs, &platform)?,
            events,
            groups: 1,
            input_width: body.args.iter().map(|arg| arg.ty().count() / events).sum(),
            kernels: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            nets: Vec::new(),
        };
        let mut net_of = ValueMap::default();
        // A stream that is fed back has readers before it has its writer.
        for (feedback, close) in
            feedback::cycles(body)?.into_iter().map(|(start, end)| (&body.ops[start], &body.ops[end]))
        {
            let written = body.ops.iter().any(|op| op.name == KERNEL && op.results.contains(&close.operands[0]));
            if !written || net_of.contains_key(&close.operands[0]) {
                return Err(error!("only a kernel's stream can be fed back, and only once").at(&close.location));
            }
            let net = graph.add_net(&close.operands[0], End::Input(0), &mut net_of)?;
            net_of.insert(feedback.result()?.clone(), net);
        }
        for (position, op) in body.body().iter().enumerate() {
            graph.add(op, position, body, &mut net_of).map_err(|error| error.at(&op.location))?;
        }
        let is_carried = |tensor| graph.outputs.iter().any(|plio| plio.tensor == tensor);
        ensure!((0..body.yielded().len()).all(is_carried), "each result must come from its own '{OUTPUT}' op");
        graph.groups = graph.outputs.first().map_or(1, |plio| plio.port.turn.groups);
        let is_even = graph.inputs.iter().chain(&graph.outputs).all(|plio| plio.port.turn.groups == graph.groups);
        ensure!(
            is_even && events.is_multiple_of(graph.groups),
            "all PLIOs need one count of groups, which divides the events"
        );
        Ok(graph)
    }

    /// Those that cross each PLIO in one iteration.
    pub fn events_on_port(&self) -> usize {
        self.events / self.groups
    }

    fn add(&mut self, op: &'m Op, position: usize, body: &Region, net_of: &mut ValueMap<usize>) -> Result<()> {
        if op.name == INPUT || op.name == OUTPUT {
            let events = op.attrs.optional("events")?.unwrap_or(1);
            ensure!(events == self.events, "this PLIO carries {events} events a call, and the model {}", self.events);
        }
        match &*op.name {
            INPUT => {
                let (tensor, start) =
                    self.locate(&body.args, &op.operands[0], "an input PLIO must read an argument")?;
                let net = self.add_net(op.result()?, End::Input(self.inputs.len()), net_of)?;
                let (port, column) = (Port::read(&op.attrs)?, op.attrs.optional("column")?);
                self.inputs.push(Plio { op, port, tensor, row_offset: start + port.offset, column, net });
            }
            OUTPUT => {
                let (tensor, start) = self.locate(body.yielded(), op.result()?, "an output must be returned")?;
                let (first, columns) = (self.outputs.len(), entries(op, "columns")?);
                let nets = self.add_readers(op, position, net_of, |operand| End::Output(first + operand))?;
                for (operand, (port, net)) in Port::read_all(&op.attrs)?.into_iter().zip(nets).enumerate() {
                    let column = columns.get(operand).copied();
                    self.outputs.push(Plio { op, port, tensor, row_offset: start + port.offset, column, net });
                }
            }
            KERNEL => {
                let kernel = self.kernels.len();
                let mut nets = self.add_readers(op, position, net_of, |argument| End::Kernel { kernel, argument })?;
                for result in &op.results {
                    nets.push(self.add_net(result, End::Kernel { kernel, argument: nets.len() }, net_of)?);
                }
                self.kernels.push(Kernel::new(op, nets)?);
            }
            FEEDBACK | CLOSE => {}
            other => {
                let error = error!("expected a model in the aie1 dialect, found '{other}'");
                return Err(error.help("run --gaia-aie1-pipeline first"));
            }
        }
        Ok(())
    }

    /// Which of some tensors a value is, and where its elements start in a row of them all.
    fn locate(&self, tensors: &[Value], value: &Value, otherwise: &str) -> Result<(usize, usize)> {
        let index = tensors.iter().position(|tensor| tensor == value).ok_or_else(|| error!("{otherwise}"))?;
        Ok((index, tensors[..index].iter().map(|tensor| tensor.ty().count() / self.events).sum()))
    }

    fn add_net(&mut self, value: &Value, writer: End, net_of: &mut ValueMap<usize>) -> Result<usize> {
        if let Some(&fed_back) = net_of.get(value) {
            self.nets[fed_back].writer = writer;
            return Ok(fed_back);
        }
        net_of.insert(value.clone(), self.nets.len());
        self.nets.push(Net { channel: Channel::of(value.ty())?, writer, readers: Vec::new() });
        Ok(self.nets.len() - 1)
    }

    fn add_readers(
        &mut self,
        op: &Op,
        position: usize,
        net_of: &ValueMap<usize>,
        end: impl Fn(usize) -> End,
    ) -> Result<Vec<usize>> {
        let (hops, depths) = (entries(op, HOPS)?, entries(op, FIFO_DEPTHS)?);
        let add = |(operand, value)| {
            let net = *net_of.get(value).ok_or_else(|| error!("a channel must come from a PLIO or a kernel"))?;
            let [hops, fifo_depth] = [&hops, &depths].map(|entries| entries.get(operand).copied().unwrap_or(0));
            self.nets[net].readers.push(Reader { end: end(operand), hops, fifo_depth, position: (position, operand) });
            Ok(net)
        };
        op.operands.iter().enumerate().map(add).collect()
    }

    /// The pairs of DMA channels, one each way, that a kernel's windows leave on its tile.
    pub fn free_dma_channels(&self, kernel: &Kernel) -> usize {
        let windows = |nets: &[usize]| nets.iter().filter(|&&net| self.nets[net].channel == Channel::Window).count();
        let (reads, writes) = kernel.nets.split_at(kernel.input_count());
        DMA_CHANNELS.saturating_sub(windows(reads).max(windows(writes)))
    }

    /// The op that an end belongs to.
    pub fn op(&self, end: End) -> &'m Op {
        match end {
            End::Input(index) => self.inputs[index].op,
            End::Output(index) => self.outputs[index].op,
            End::Kernel { kernel, .. } => self.kernels[kernel].op,
        }
    }

    /// An end in words, for messages.
    pub fn label(&self, end: End) -> String {
        match end {
            End::Input(index) => format!("input PLIO {index}"),
            End::Output(index) => format!("output PLIO {index}"),
            End::Kernel { kernel, .. } => format!("kernel '{}'", self.kernels[kernel].name.escape_debug()),
        }
    }
}

fn entries(op: &Op, name: &str) -> Result<Vec<usize>> {
    Ok(op.attrs.optional(name)?.unwrap_or_default())
}

/// Writes [`HOPS`] or [`FIFO_DEPTHS`] for some readers of the module's graph.
pub fn set_reader_attr(module: &mut Module, name: &'static str, values: &[(Reader, usize)]) -> Result<()> {
    for body in module.bodies_mut() {
        for &(Reader { position: (op, operand), .. }, value) in values {
            let op = body.ops.get_mut(op).ok_or_else(|| error!("the reader is not of this module"))?;
            let mut all = entries(op, name)?;
            all.resize(op.operands.len().max(operand + 1), 0);
            all[operand] = value;
            op.attrs.set(name, all);
        }
    }
    Ok(())
}
