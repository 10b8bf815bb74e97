//! The graph: PLIOs, kernels and the channels between them. Placement fills in the optional attributes.

use gaia_dialects::fixed_point::{Format, STORAGE_TYPES};
use gaia_dialects::ir::{Attrs, Elem, Op, OpDef, Type};
use gaia_dialects::kernel::{LAYERS, Turn, check_body, check_ports, check_slice, gather_output, slice_input};
use gaia_dialects::{Result, ensure, error};

use super::{FIFO_DEPTHS, HOPS, INPUT, KERNEL, OUTPUT, YIELD};
use gaia_dialects::kernel::prepare_kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// 32-bit words through the switches, to any number of readers.
    Stream,
    /// Whole accumulators to the next tile along the row.
    Cascade,
    /// A ping-pong buffer that a DMA fills or drains, which a kernel sees as memory.
    Window,
}

impl Channel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stream => "stream",
            Self::Cascade => "cascade",
            Self::Window => "window",
        }
    }

    pub fn ty(self) -> Type {
        self.carrying(Elem::F32)
    }

    pub fn carrying(self, elem: Elem) -> Type {
        Type::Dialect(format!("aie1.{}", self.name()).into(), elem)
    }

    pub fn of(ty: &Type) -> Result<Self> {
        let name = if let Type::Dialect(name, _) = ty { name.strip_prefix("aie1.") } else { None };
        let found = [Self::Stream, Self::Cascade, Self::Window].into_iter().find(|kind| Some(kind.name()) == name);
        let found = found
            .filter(|&kind| ty.elem() == Elem::F32 || (kind != Self::Cascade && STORAGE_TYPES.contains(&ty.elem())));
        found.ok_or_else(|| error!("expected a stream, cascade or window, found {ty}"))
    }
}

const EVENTS: &str = "The events of one graph iteration, which cross the PLIO in turn; 1 if absent.";

fn check_plio_channel(ty: &Type) -> Result<()> {
    ensure!(Channel::of(ty)? != Channel::Cascade, "a PLIO cannot be on a cascade");
    Ok(())
}

fn reads_channels(def: OpDef) -> OpDef {
    def.variadic("channels")
        .optional_attr::<Vec<usize>>(HOPS, "For each operand, the switches that its words pass through.")
        .optional_attr::<Vec<usize>>(FIFO_DEPTHS, "For each operand, the words of FIFO that are added to its route.")
}

fn check_reader_attrs(operands: usize, attrs: &Attrs, names: &[&str]) -> Result<()> {
    for name in names {
        let entries = attrs.optional::<Vec<usize>>(name)?.map_or(operands, |entries| entries.len());
        ensure!(entries == operands, "'{name}' needs an entry for each of the {operands} operands");
    }
    Ok(())
}

pub(super) fn ops() -> [OpDef; 3] {
    let input = OpDef::new(INPUT, "An input PLIO, which sends a slice of a model input.");
    let input = Turn::declare(Format::declare_optional(input))
        .operands(&["tensor"])
        .attr::<usize>("offset", "The first element of each event that it sends.")
        .attr::<usize>("count", "How many elements it sends.")
        .attr::<usize>("wire", "The words of each event, with zeros after the elements.")
        .optional_attr::<usize>("events", EVENTS)
        .optional_attr::<usize>("column", "The column of its interface tile.")
        .effects()
        .verify(|op| check_slice(op).and_then(|_| check_plio_channel(op.result()?.ty())))
        .eval(|operands, attrs| Ok(vec![slice_input(&operands[0], attrs)?]));
    let output = reads_channels(OpDef::new(OUTPUT, "A model output, put together from one PLIO for each channel."))
        .attr::<Vec<usize>>("shape", "The output's shape.")
        .attr::<Vec<Attrs>>("ports", "For each channel, its slice, number type and group, as an input gives them.")
        .optional_attr::<usize>("events", EVENTS)
        .optional_attr::<Vec<usize>>("columns", "For each channel, the column of its interface tile.")
        .infer(|types, attrs| {
            types.iter().try_for_each(check_plio_channel)?;
            check_reader_attrs(types.len(), attrs, &[HOPS, FIFO_DEPTHS, "columns"])?;
            Ok(vec![check_ports(types, attrs)?])
        })
        .eval(|channels, attrs| Ok(vec![gather_output(channels, attrs)?]));
    let summary =
        "One tile's kernel. Its body has an argument for each channel that it reads, then each that it writes.";
    let kernel = reads_channels(OpDef::new(KERNEL, summary))
        .attr::<String>("name", "A label for people. Any text will do.")
        .optional_attr::<String>("implementation", "The strategy that made it.")
        .optional_attr::<String>("kind", "What it does, if it only moves data.")
        .optional_attr::<Vec<Attrs>>("layers", LAYERS)
        .optional_attr::<bool>(gaia_dialects::kernel::RELOADABLE, "Whether its tables are run-time parameters.")
        .optional_attr::<Vec<usize>>("tile", "Its column and row.")
        .optional_attr::<usize>("stack_bytes", "The size of its stack.")
        .optional_attr::<usize>("stack_address", "Where its stack and heap start in the tile's memory.")
        .optional_attr::<Vec<usize>>("window_addresses", "Where the ping and the pong of each window start.")
        .regions(&["body"], YIELD)
        .effects()
        .verify(verify_kernel)
        .prepare(prepare_kernel);
    [input, output, kernel]
}

fn verify_kernel(op: &Op) -> Result<()> {
    check_body(op, |ty| Ok(Channel::of(ty)? == Channel::Window))?;
    super::sums::check_modes(&op.regions[0])?;
    check_reader_attrs(op.operands.len(), &op.attrs, &[HOPS, FIFO_DEPTHS])?;
    ensure!(op.attrs.optional::<Vec<usize>>("tile")?.is_none_or(|tile| tile.len() == 2), "a tile is [column, row]");
    Ok(())
}
