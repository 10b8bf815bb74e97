//! The graph: the model's ports, the programs, and the channels between them.

use super::prepare_kernel;
use super::{INPUT, OUTPUT, PACKED_WORDS, PROGRAM, Turn, YIELD};
use crate::fixed_point::{Format, STORAGE_TYPES, is_packed, pack, per_word, sample};
use crate::ir::{Attrs, Elem, Op, OpDef, Tensor, Type, check_isolated, element_count};
use crate::{Result, ensure, error};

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
        self.carrying(Elem::F32)
    }

    pub fn carrying(self, elem: Elem) -> Type {
        Type::Dialect(self.name().into(), elem)
    }

    /// Whether it can carry numbers of this type. A link takes the bits of integers as floats.
    pub fn can_carry(self, elem: Elem) -> bool {
        elem == Elem::F32 || (self != Self::Link && STORAGE_TYPES.contains(&elem))
    }

    pub fn of(ty: &Type) -> Result<Self> {
        let found = [Self::Stream, Self::Link, Self::Window]
            .into_iter()
            .find(|channel| channel.carrying(ty.elem()) == *ty && channel.can_carry(ty.elem()));
        found.ok_or_else(|| error!("expected a stream, link or window, found {ty}"))
    }
}

/// What a program sees the words of a channel as.
pub fn word_type(channel: &Type) -> Elem {
    if channel.elem() == Elem::F32 { Elem::F32 } else { Elem::I32 }
}

pub fn check_transfer(channel: &Type, words: usize) -> Result<()> {
    let fits = !is_packed(channel.elem()) || words.is_multiple_of(PACKED_WORDS);
    ensure!(fits, "a stream of {} moves {PACKED_WORDS} words at a time", channel.elem());
    Ok(())
}

/// What one port of the graph carries of each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// The first element of the tensor, in row-major order.
    pub offset: usize,
    pub count: usize,
    /// The words on the wire: the elements, then padding.
    pub wire: usize,
    /// Present if it carries integers.
    pub format: Option<Format>,
    pub turn: Turn,
}

impl Port {
    /// For some elements of every event, with no padding beyond what they fill.
    pub fn new(offset: usize, count: usize, format: Option<Format>) -> Self {
        let port = Self { offset, count, wire: 0, format, turn: Turn::ALWAYS };
        Self { wire: port.filled_words(), ..port }
    }

    pub fn read(attrs: &Attrs) -> Result<Self> {
        let (offset, count, wire) = (attrs.get("offset")?, attrs.get("count")?, attrs.get("wire")?);
        let port = Self { offset, count, wire, format: Format::optional(attrs)?, turn: Turn::read(attrs)? };
        ensure!(0 < port.count && port.count <= port.wire_samples(), "a port needs 1 <= count <= wire");
        Ok(port)
    }

    /// The ports of an output op, one for each operand.
    pub fn read_all(attrs: &Attrs) -> Result<Vec<Self>> {
        attrs.get::<Vec<Attrs>>("ports")?.iter().map(Self::read).collect()
    }

    pub fn attrs(self) -> Attrs {
        let mut attrs = self.format.map(Format::attrs).unwrap_or_default();
        for (name, value) in [("offset", self.offset), ("count", self.count), ("wire", self.wire)] {
            attrs.set(name, value);
        }
        self.turn.write(&mut attrs);
        attrs
    }

    pub fn elem(self) -> Elem {
        self.format.map_or(Elem::F32, |format| format.elem)
    }

    /// The numbers of an event on the wire, with its padding.
    pub fn wire_samples(self) -> usize {
        self.wire * per_word(self.elem())
    }

    /// The words that are more than padding. Packed samples go [`PACKED_WORDS`] at a time.
    pub fn filled_words(self) -> usize {
        let unit = if is_packed(self.elem()) { PACKED_WORDS } else { 1 };
        self.count.div_ceil(per_word(self.elem())).next_multiple_of(unit)
    }

    fn check_channel(self, channel: &Type) -> Result<()> {
        ensure!(channel.elem() == self.elem(), "a port of {} cannot be on {channel}", self.elem());
        Ok(())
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
    for event in port.turn.pick(tensor.floats()?.chunks(width)) {
        let (values, end) = (&event[port.offset..][..port.count], words.len() + port.wire);
        match port.format {
            None => words.extend(values),
            Some(format) => {
                let samples: Vec<_> = values.iter().map(|&value| format.encode(value)).collect();
                words.extend(pack(&samples, format.elem).map(f32::from_bits));
            }
        }
        words.resize(end, 0.0);
    }
    Tensor::from_floats(&[words.len()], words)
}

/// The tensor that an output op with these attributes makes of the words of one call.
pub fn gather_output(channels: &[Tensor], attrs: &Attrs) -> Result<Tensor> {
    let (ports, events, mut values) = (Port::read_all(attrs)?, events(attrs)?, Vec::new());
    for (port, words) in ports.iter().zip(channels) {
        let expected = port.turn.share(events) * port.wire;
        ensure!(words.count() == expected, "an output port got {} words, not {expected}", words.count());
    }
    for event in 0..events {
        for (port, words) in ports.iter().zip(channels) {
            let Some(own) = port.turn.own(event) else { continue };
            let words = &words.floats()?[own * port.wire..][..port.wire];
            match port.format {
                None => values.extend(&words[..port.count]),
                Some(format) => {
                    let words: Vec<_> = words.iter().map(|word| word.to_bits()).collect();
                    values.extend((0..port.count).map(|at| format.decode(sample(&words, at, format.elem))));
                }
            }
        }
    }
    Tensor::from_floats(&attrs.get::<Vec<usize>>("shape")?, values)
}

/// Checks that an input op's slice lies within an event of its tensor.
pub fn check_slice(op: &Op) -> Result<()> {
    let (port, width) = (Port::read(&op.attrs)?, op.operands[0].ty().count() / events(&op.attrs)?);
    crate::ir::float_shape(op.operands[0].ty())?;
    ensure!(port.offset + port.count <= width, "the port reaches past the {width} elements of an event");
    port.check_channel(op.result()?.ty())
}

/// Checks that the ports of an output op cover its tensor in order, and gives the tensor's type.
pub fn check_ports(channels: &[Type], attrs: &Attrs) -> Result<Type> {
    let (ports, shape) = (Port::read_all(attrs)?, attrs.get::<Vec<usize>>("shape")?);
    ensure!(ports.len() == channels.len(), "expected {} ports, found {}", channels.len(), ports.len());
    ports.iter().zip(channels).try_for_each(|(port, channel)| port.check_channel(channel))?;
    let (count, groups) = (element_count(&shape)?, ports.chunk_by(|a, b| a.turn == b.turn).collect::<Vec<_>>());
    let covers = |(group, ports): (usize, &&[Port])| {
        let end = ports.iter().try_fold(0, |end, port| (port.offset == end).then_some(end + port.count));
        ports[0].turn == Turn { group, groups: groups.len() }
            && end.and_then(|end| end.checked_mul(events(attrs).ok()?)) == Some(count)
    };
    ensure!(
        !groups.is_empty() && groups.iter().enumerate().all(covers),
        "the ports must cover each event once, in order"
    );
    Ok(Type::tensor(&shape, Elem::F32))
}

pub const LAYERS: &str = "For people, the `name` of each layer that it has a piece of, and the `work` of that.";
const EVENTS: &str = "The events of one call, which cross the port in turn; 1 if absent.";

pub(super) fn ops() -> [OpDef; 3] {
    let input = Turn::declare(Format::declare_optional(OpDef::new(
        INPUT,
        "A port that sends a slice of a model input, as a stream or a window.",
    )))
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
        .attr::<Vec<Attrs>>("ports", "For each channel, its slice, number type and group, as an input gives them.")
        .optional_attr::<usize>("events", EVENTS)
        .infer(|types, attrs| {
            types.iter().try_for_each(|ty| {
                ensure!(Channel::of(ty)? != Channel::Link, "a port cannot be a link");
                Ok(())
            })?;
            Ok(vec![check_ports(types, attrs)?])
        })
        .eval(|channels, attrs| Ok(vec![gather_output(channels, attrs)?]));
    let summary = "One kernel. Its body has an argument for each channel that it reads, then for each that it writes.";
    let program = OpDef::new(PROGRAM, summary)
        .variadic("channels")
        .attr::<String>("name", "A label for people. Any text will do.")
        .optional_attr::<String>("implementation", "The strategy that made it.")
        .optional_attr::<String>("kind", "What it does, if it only moves data.")
        .optional_attr::<Vec<Attrs>>("layers", LAYERS)
        .optional_attr::<bool>(super::RELOADABLE, "Whether its tables are run-time parameters.")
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
            true => *arg.ty() == Type::MemRef(arg.ty().count(), word_type(channel.ty())),
            false => arg.ty() == channel.ty(),
        };
        ensure!(fits, "an argument of type {} cannot stand for {}", arg.ty(), channel.ty());
        element_count(&[arg.ty().count()])?;
    }
    ensure!(body.yielded().is_empty(), "a kernel yields nothing");
    check_isolated(body)
}
