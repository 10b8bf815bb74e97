//! The graph: the model's ports, the programs, and the channels between them.

use super::{INPUT, OUTPUT, PROGRAM, YIELD};
use crate::ir::machine::prepare_kernel;
use crate::ir::{Attrs, Elem, Op, OpDef, Tensor, Type, check_isolated, element_count};
use crate::{Result, attrs, ensure, error};

/// How words travel from one writer to its readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// Words in order. Each reader gets them all.
    Stream,
    /// Whole registers in order, to one reader. A transfer counts as 8 words whatever its lanes.
    Link,
    /// All the words of one call at once, which a program sees as memory.
    Window,
}

impl Channel {
    fn name(self) -> &'static str {
        match self {
            Self::Stream => "kernel.stream",
            Self::Link => "kernel.link",
            Self::Window => "kernel.window",
        }
    }

    pub fn ty(self) -> Type {
        Type::Dialect(self.name().into(), Elem::F32)
    }

    pub fn of(ty: &Type) -> Result<Self> {
        let found = [Self::Stream, Self::Link, Self::Window].into_iter().find(|channel| channel.ty() == *ty);
        found.ok_or_else(|| error!("expected a stream, link or window, found {ty}"))
    }
}

/// What one port of the graph carries of each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// The first element of the tensor, in row-major order.
    pub offset: usize,
    pub count: usize,
    /// The words on the wire: the elements, then padding.
    pub wire: usize,
}

impl Port {
    pub fn read(attrs: &Attrs) -> Result<Self> {
        let port = Self { offset: attrs.get("offset")?, count: attrs.get("count")?, wire: attrs.get("wire")? };
        ensure!(0 < port.count && port.count <= port.wire, "a port needs 1 <= count <= wire");
        Ok(port)
    }

    /// The ports of an output op, one for each operand.
    pub fn read_all(attrs: &Attrs) -> Result<Vec<Self>> {
        attrs.get::<Vec<Attrs>>("ports")?.iter().map(Self::read).collect()
    }

    pub fn attrs(self) -> Attrs {
        attrs! { offset = self.offset, count = self.count, wire = self.wire }
    }
}

fn events(attrs: &Attrs) -> Result<usize> {
    let events = attrs.optional("events")?.unwrap_or(1);
    ensure!(events > 0, "'events' must be at least 1");
    Ok(events)
}

/// The words that an input op with these attributes sends for one call.
pub fn slice_input(tensor: &Tensor, attrs: &Attrs) -> Result<Tensor> {
    let (port, events) = (Port::read(attrs)?, events(attrs)?);
    let (width, mut words) = (tensor.count() / events, Vec::new());
    ensure!(port.offset + port.count <= width, "the port reaches past the {width} elements of an event");
    element_count(&[events, port.wire])?;
    for event in tensor.floats()?.chunks(width) {
        words.extend(&event[port.offset..][..port.count]);
        words.resize(words.len() + port.wire - port.count, 0.0);
    }
    Tensor::from_floats(&[words.len()], words)
}

/// The tensor that an output op with these attributes makes of the words of one call.
pub fn gather_output(channels: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (ports, events, mut values) = (Port::read_all(attrs)?, events(attrs)?, Vec::new());
    for (port, words) in ports.iter().zip(channels) {
        let expected = events * port.wire;
        ensure!(words.count() == expected, "an output port got {} words, not {expected}", words.count());
    }
    for event in 0..events {
        for (port, words) in ports.iter().zip(channels) {
            values.extend(&words.floats()?[event * port.wire..][..port.count]);
        }
    }
    Tensor::from_floats(&attrs.get::<Vec<usize>>("shape")?, values)
}

/// Checks that an input op's slice lies within an event of its tensor.
pub fn check_slice(op: &Op) -> Result<()> {
    let (port, width) = (Port::read(&op.attrs)?, op.operands[0].ty().count() / events(&op.attrs)?);
    crate::nn::float_shape(op.operands[0].ty())?;
    ensure!(port.offset + port.count <= width, "the port reaches past the {width} elements of an event");
    Ok(())
}

/// Checks that the ports of an output op cover its tensor in order, and gives the tensor's type.
pub fn check_ports(channels: usize, attrs: &Attrs) -> Result<Type> {
    let (ports, shape) = (Port::read_all(attrs)?, attrs.get::<Vec<usize>>("shape")?);
    ensure!(ports.len() == channels, "expected {channels} ports, found {}", ports.len());
    let end = ports.iter().try_fold(0, |end, port| (port.offset == end).then_some(end + port.count));
    let total = end.and_then(|end| end.checked_mul(events(attrs).ok()?));
    ensure!(total == Some(element_count(&shape)?), "the ports must cover each event once, in order");
    Ok(Type::tensor(&shape, Elem::F32))
}

const EVENTS: &str = "The events of one call, which cross the port in turn; 1 if absent.";

pub(super) fn ops() -> [OpDef; 3] {
    let input = OpDef::new(INPUT, "A port that sends a slice of a model input, as a stream or a window.")
        .operands(&["tensor"])
        .attr::<usize>("offset", "The first element of each event that it sends.")
        .attr::<usize>("count", "How many elements it sends.")
        .attr::<usize>("wire", "The words of each event, with zeros after the elements.")
        .optional_attr::<usize>("events", EVENTS)
        .effects()
        .verify(|op| {
            check_slice(op)?;
            ensure!(Channel::of(op.result()?.ty())? != Channel::Link, "a port cannot be a link");
            Ok(())
        })
        .eval(|operands, attrs| Ok(vec![slice_input(&operands[0], attrs)?]));
    let output = OpDef::new(OUTPUT, "A model output, put together from one port for each channel.")
        .variadic("channels")
        .attr::<Vec<usize>>("shape", "The output's shape.")
        .attr::<Vec<Attrs>>("ports", "For each channel, the `offset`, `count` and `wire` of its slice.")
        .optional_attr::<usize>("events", EVENTS)
        .infer(|types, attrs| {
            types.iter().try_for_each(|ty| {
                ensure!(Channel::of(ty)? != Channel::Link, "a port cannot be a link");
                Ok(())
            })?;
            Ok(vec![check_ports(types.len(), attrs)?])
        })
        .eval(|channels, attrs| Ok(vec![gather_output(channels, attrs)?]));
    let summary = "One kernel. Its body has an argument for each channel that it reads, then for each that it writes.";
    let program = OpDef::new(PROGRAM, summary)
        .variadic("channels")
        .attr::<String>("name", "A label for people. Any text will do.")
        .optional_attr::<String>("implementation", "The strategy that made it.")
        .optional_attr::<String>("kind", "What it does, if it only moves data.")
        .regions(&["body"], YIELD)
        .effects()
        .verify(verify_program)
        .prepare(prepare_kernel);
    [input, output, program]
}

fn verify_program(op: &Op) -> Result<()> {
    check_body(op, |ty| Ok(Channel::of(ty)? == Channel::Window))
}

/// Checks the region of a kernel, in which a window is memory and any other channel stands for itself.
pub fn check_body(op: &Op, is_window: fn(&Type) -> Result<bool>) -> Result<()> {
    let body = &op.regions[0];
    let channels: Vec<_> = op.operands.iter().chain(&op.results).collect();
    ensure!(channels.len() == body.args.len(), "the body needs an argument for each operand and result");
    for (channel, arg) in channels.into_iter().zip(&body.args) {
        let fits = match is_window(channel.ty())? {
            true => matches!(arg.ty(), Type::MemRef(_, Elem::F32)),
            false => arg.ty() == channel.ty(),
        };
        ensure!(fits, "an argument of type {} cannot stand for {}", arg.ty(), channel.ty());
        element_count(&[arg.ty().count()])?;
    }
    ensure!(body.yielded().is_empty(), "a kernel yields nothing");
    check_isolated(body)
}
