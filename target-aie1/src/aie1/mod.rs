//! The `aie1` dialect: an ADF graph, and kernel bodies in which one op is one API call or intrinsic.
//!
//! Every vector has 8 lanes, but for a pair of sums, and packed samples are the bits of its words. The second half of a
//! 16-lane X operand is an extra operand, because `grow` and `concat` only name registers.

mod graph;
mod memory;
mod selections;
mod sums;
mod vector;
mod view;
mod words;

use gaia_dialects::ir::{Dialect, Elem, OpDef, Type};
use gaia_dialects::kernel::for_loop;
use gaia_dialects::{Result, ensure};
pub use graph::Channel;
pub use selections::Selection;
pub use sums::{FLOOR_MODES, NEAREST_MODES};
pub use vector::{FLOAT_INTRINSICS, FloatIntrinsic, FloatOperands, Pick};
pub use view::{Array, End, Graph, Kernel, Net, Plio, Reader, Role, set_reader_attr};

use crate::device::LANES;

pub const INPUT: &str = "aie1.input";
pub const OUTPUT: &str = "aie1.output";
pub const FEEDBACK: &str = "aie1.feedback";
pub const CLOSE: &str = "aie1.close";
pub const KERNEL: &str = "aie1.kernel";
pub const FOR: &str = "aie1.for";
pub const YIELD: &str = "aie1.yield";

pub const TABLE: &str = "aie1.table";
pub const BUFFER: &str = "aie1.buffer";
pub const LOAD: &str = "aie1.load";
pub const LOAD_V: &str = "aie1.load_v";
pub const LOAD_UNALIGNED_V: &str = "aie1.load_unaligned_v";
pub const STORE: &str = "aie1.store";
pub const STORE_V: &str = "aie1.store_v";
pub const READ: &str = "aie1.read";
pub const READ_V: &str = "aie1.read_v";
pub const WRITE: &str = "aie1.write";
pub const WRITE_V: &str = "aie1.write_v";
pub const FENCE: &str = "aie1.fence";

pub const FPMUL: &str = "aie1.fpmul";
pub const FPMAC: &str = "aie1.fpmac";
pub const FPMSC: &str = "aie1.fpmsc";
pub const FPADD: &str = "aie1.fpadd";
pub const FPSUB: &str = "aie1.fpsub";
pub const FPMAX: &str = "aie1.fpmax";
pub const FPMIN: &str = "aie1.fpmin";
pub const FPNEG: &str = "aie1.fpneg";
pub const FPABS: &str = "aie1.fpabs";
pub const FPSHUFFLE: &str = "aie1.fpshuffle";
pub const LT: &str = "aie1.lt";
pub const GE: &str = "aie1.ge";
pub const SELECT: &str = "aie1.select";
pub const ADD: &str = "aie1.add";
pub const SUB: &str = "aie1.sub";
pub const MAX: &str = "aie1.max";
pub const MIN: &str = "aie1.min";
pub const SHUFFLE: &str = "aie1.shuffle";
pub const UPS: &str = "aie1.ups";
pub const SRS: &str = "aie1.srs";
pub const SRS_PACK: &str = "aie1.srs_pack";
pub const MUL8: &str = "aie1.mul8";
pub const MAC8: &str = "aie1.mac8";
pub const MUL16: &str = "aie1.mul16";
pub const MAC16: &str = "aie1.mac16";
pub const MUL16_LANES: &str = "aie1.mul16_lanes";
pub const MAC16_LANES: &str = "aie1.mac16_lanes";
pub const HALF_SUM: &str = "aie1.half";
pub const UNPACK: &str = "aie1.unpack";
pub const INSERT_HALF: &str = "aie1.insert_half";
pub const MAC8_WORDS: &str = "aie1.mac8_words";
pub const LMUL8: &str = "aie1.lmul8";
pub const LMAC8: &str = "aie1.lmac8";
pub const UPSHIFT: &str = "aie1.upshift";
pub const DOWNSHIFT: &str = "aie1.downshift";
pub const CAST: &str = "aie1.cast";
pub const ZEROS: &str = "aie1.zeros";
pub const UNDEFINED: &str = "aie1.undefined";
pub const INSERT: &str = "aie1.insert";
pub const EXTRACT: &str = "aie1.extract";
pub const INV: &str = "aie1.inv";
pub const SET_ROUNDING: &str = "aie1.set_rounding";
pub const SET_SATURATION: &str = "aie1.set_saturation";
pub const IMMEDIATE: &str = "aie1.immediate";
pub const LOOKUP: &str = "aie1.lookup";
pub const WORD_MASK: &str = "aie1.mask";
pub const LESS_PICKED: &str = "aie1.less_picked";

/// The integers that fit a short move.
pub const IMMEDIATES: std::ops::Range<i64> = -2048..2048;

/// Attributes of a kernel or an output op, with one entry for each operand.
/// Attribute of a write: when its last word ends an event.
pub const TLAST: &str = "tlast";
pub const ANY_TRIP: i64 = -1;
pub const HOPS: &str = "hops";
pub const FIFO_DEPTHS: &str = "fifo_depths";

pub const FLOATS: Type = Type::Vector(LANES, Elem::F32);
pub const INTEGERS: Type = Type::Vector(LANES, Elem::I32);
pub const WORD: Type = Type::Scalar(Elem::I32);
pub const MASK: Type = Type::Vector(LANES, Elem::I1);

pub fn dialect() -> Dialect {
    let mut ops = Vec::from(graph::ops());
    ops.extend([for_loop(FOR, YIELD), OpDef::terminator(YIELD, "Ends a kernel, or a trip with the carried values.")]);
    ops.extend(gaia_dialects::feedback::stream_ops("aie1", Channel::Stream.ty()));
    ops.extend(memory::ops());
    ops.extend(vector::ops().chain(sums::ops()).chain(words::ops()));
    Dialect { name: "aie1", summary: "An AI Engine v1 graph whose kernels are loops over machine operations.", ops }
}

fn expect(found: &Type, expected: &Type) -> Result<()> {
    ensure!(found == expected, "expected {expected}, found {found}");
    Ok(())
}

/// The element type of a register that holds words.
fn words_in(ty: &Type) -> Result<Elem> {
    ensure!(*ty == FLOATS || *ty == INTEGERS, "expected {FLOATS} or {INTEGERS}, found {ty}");
    Ok(ty.elem())
}

/// Whether each trip of this loop is all of a kernel's work for some events.
pub(crate) fn is_event_loop(op: &gaia_dialects::ir::Op) -> bool {
    op.name == FOR && op.attrs.get("name").is_ok_and(|name: &str| name == gaia_dialects::kernel::EVENT_LOOP)
}
