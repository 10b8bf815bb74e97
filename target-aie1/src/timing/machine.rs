//! Every constant of the timing model, in core cycles unless it says otherwise.
//!
//! Sources: AM009 and UG1079 are AMD's manuals; "llvm-aie" is the AIE1 schedule and formats in Xilinx/llvm-aie;
//! "tutorial n" is an AIE feature tutorial in Xilinx/Vitis-Tutorials; M1 to M22 are the measurements in validation.md.
//! Sizes that also decide what is legal are in [`crate::device`].

use crate::device::{LANES, PROGRAM_BYTES};

/// A part of the register set. The three vector files do not overlap (llvm-aie).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// wr0 and wr1.
    Low,
    /// wc0 and wc1, the only source of a multiply's Z operand.
    Z,
    /// wr2, wr3, wd0 and wd1, which hold every float result (tutorial 25).
    Result,
    /// The integer accumulators, as pairs.
    Accumulator,
    Scalar,
    /// The lane offsets and the mode of a vector operation.
    Configuration,
    Pointer,
    /// What an access adds to its pointer, if no immediate can say it.
    Modifier,
}

/// The files that an operand or a result may use, the preferred one first.
pub type Files = &'static [File];

impl File {
    pub const ALL: [Self; 8] = [
        Self::Low,
        Self::Z,
        Self::Result,
        Self::Accumulator,
        Self::Scalar,
        Self::Configuration,
        Self::Pointer,
        Self::Modifier,
    ];
    /// The files that hold only constants.
    pub const SETTINGS: [Self; 3] = [Self::Configuration, Self::Pointer, Self::Modifier];

    pub fn registers(self) -> usize {
        match self {
            Self::Low | Self::Z => 2,
            Self::Result | Self::Accumulator => 4,
            Self::Configuration | Self::Pointer | Self::Modifier => 8,
            Self::Scalar => 16,
        }
    }

    pub fn alone(self) -> Files {
        &Self::ALL[self as usize..=self as usize]
    }

    pub fn name(self) -> &'static str {
        ["X", "Z", "float result", "accumulator", "scalar", "configuration", "pointer", "modifier"][self as usize]
    }
}

pub const VECTOR: Files = &[File::Low, File::Z, File::Result];
/// ya and yd (llvm-aie).
pub const X: Files = &[File::Low, File::Result];
pub const Z: Files = &[File::Z];
pub const RESULT: Files = &[File::Result];
pub const ACCUMULATOR: Files = &[File::Accumulator];
pub const SCALAR: Files = &[File::Scalar];
/// xa and xc, which shuffles and selects write (llvm-aie).
pub const PERMUTED: Files = &[File::Low, File::Z];

/// A field of the bundle (llvm-aie).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    Lda,
    Ldb,
    St,
    Alu,
    Mv0,
    Mv1,
    Vec,
}

impl Slot {
    pub const ALL: [Self; 7] = [Self::Lda, Self::Ldb, Self::St, Self::Alu, Self::Mv0, Self::Mv1, Self::Vec];
}

/// Beside a multiply, all but one of these fit (llvm-aie).
pub const SHARED_WITH_MULTIPLY: [Slot; 4] = [Slot::Ldb, Slot::St, Slot::Alu, Slot::Mv0];

/// A class of instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Load,
    /// A load of 128 bits into the other half of a register that a load fills (llvm-aie).
    LoadMore,
    Store,
    /// fpmul, or another float operation that reads no accumulator.
    FloatMul,
    /// fpmac, fpmsc, fpadd, fpsub, fpmin or fpmax. Its first input is the accumulator.
    FloatMac,
    FloatCompare,
    IntCompare,
    IntMul,
    IntMac,
    /// A shuffle, a select, or an integer add, minimum or maximum. Unpacking samples is assumed to cost as much.
    Permute,
    Ups,
    /// Words into the upper half of an accumulator.
    UpsMore,
    Srs,
    Move,
    /// Up to 20 bits of a constant. It takes both move slots.
    LongMove,
    /// Further bits of it.
    LongMoveMore,
    Insert,
    Extract,
    /// Scalar integer add, logic, shift, compare, select or clz.
    Integer,
    /// A computed distance, moved from a scalar register and added to a pointer.
    PointerAdd,
    /// inv, sqrt or invsqrt.
    Nonlinear,
    /// One of the [`CONVERSION_STEPS`] that take a vector between float and integer.
    Convert,
    Get,
    /// A stream read into part of a register that holds something already.
    GetMore,
    Put,
    CascadeGet,
    CascadePut,
}

pub struct Spec {
    pub name: &'static str,
    /// Any one of these carries it.
    pub slots: &'static [Slot],
    /// From its issue to that of an instruction that reads its result.
    pub latency: i32,
    /// Where its result can go. Empty if it follows the value: any file for a load or a move.
    pub writes: Files,
}

impl Kind {
    /// Slots and latencies are from llvm-aie, except where noted.
    pub const fn spec(self) -> Spec {
        let (name, slots, latency, writes): (_, &[Slot], _, Files) = match self {
            Self::Load | Self::LoadMore => ("load", &[Slot::Lda, Slot::Ldb], 8, &[]),
            Self::Store => ("store", &[Slot::St], 1, &[]),
            // Tutorials 7 and 25 give the latencies of the multiplies.
            Self::FloatMul => ("fpmul", &[Slot::Vec], 7, RESULT),
            Self::FloatMac => ("fpmac", &[Slot::Vec], 7, RESULT),
            Self::FloatCompare => ("fpcmp", &[Slot::Vec], 7, SCALAR),
            Self::IntCompare => ("cmp", &[Slot::Vec], 2, SCALAR),
            Self::IntMul => ("mul", &[Slot::Vec], 6, ACCUMULATOR),
            Self::IntMac => ("mac", &[Slot::Vec], 6, ACCUMULATOR),
            Self::Permute => ("permute", &[Slot::Vec], 2, PERMUTED),
            // The slot and the latency are assumed. M12 shows that it takes no VEC slot.
            Self::Ups | Self::UpsMore => ("ups", &[Slot::Mv0], 4, ACCUMULATOR),
            Self::Srs => ("srs", &[Slot::Mv1, Slot::St], 3, VECTOR),
            Self::Move => ("move", &[Slot::Mv0], 1, &[]),
            Self::LongMove | Self::LongMoveMore => ("constant", &[Slot::Mv0], 1, &[]),
            Self::Insert => ("insert", &[Slot::Mv0], 1, VECTOR),
            Self::Extract => ("extract", &[Slot::Mv1], 1, SCALAR),
            Self::PointerAdd => ("padd", &[Slot::Mv0], 2, SCALAR),
            // AM009.
            Self::Integer => ("alu", &[Slot::Alu], 1, SCALAR),
            Self::Nonlinear => ("inv", &[Slot::Alu], 4, SCALAR),
            // Assumed.
            Self::Convert => ("convert", &[Slot::Vec], 1, VECTOR),
            // A 128-bit access is assumed to take the slots of a 32-bit one.
            Self::Get | Self::GetMore => ("get", &[Slot::Mv1, Slot::Mv0], 1, &[]),
            Self::Put => ("put", &[Slot::Mv1, Slot::St], 1, &[]),
            // UG1079 calls them moves; the latency is assumed.
            Self::CascadeGet => ("cascade.get", &[Slot::Mv0], 1, RESULT),
            Self::CascadePut => ("cascade.put", &[Slot::Mv0], 1, &[]),
        };
        Spec { name, slots, latency, writes }
    }

    /// The latency to the first input of `reader`: shorter along an accumulator (tutorials 7 and 25; M2, M8).
    pub fn latency_to_first_input(self, reader: Self) -> i32 {
        match (self, reader) {
            (Self::FloatMul | Self::FloatMac, Self::FloatMac) => 2,
            (Self::IntMul | Self::IntMac, Self::IntMac) => 1,
            (Self::Ups, Self::UpsMore) | (Self::Load, Self::LoadMore) => 1,
            _ => self.spec().latency,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::FloatMul | Self::FloatMac | Self::FloatCompare)
    }

    pub fn multiplies(self) -> bool {
        self.is_float() || matches!(self, Self::IntMul | Self::IntMac)
    }

    pub fn accumulates(self) -> bool {
        matches!(self, Self::FloatMac | Self::IntMac)
    }

    /// Whether it changes its first input and cannot write elsewhere.
    pub fn updates(self) -> bool {
        matches!(
            self,
            Self::Insert | Self::LoadMore | Self::UpsMore | Self::GetMore | Self::Convert | Self::LongMoveMore
        )
    }

    pub fn loads(self) -> bool {
        matches!(self, Self::Load | Self::LoadMore)
    }

    pub fn is_long_move(self) -> bool {
        matches!(self, Self::LongMove | Self::LongMoveMore)
    }

    pub fn receives(self) -> bool {
        matches!(self, Self::Get | Self::GetMore | Self::CascadeGet)
    }
}

/// The long moves that put a word in a register (llvm-aie).
pub fn long_moves(word: u32) -> usize {
    if word < 1 << 20 { 1 } else { WORD_MOVES }
}
/// Those of a word that is not known to be short: a mode, or an address that the linker fills in.
pub const WORD_MOVES: usize = 2;
/// Those of an integer operation's mode, which has 50 bits (llvm-aie).
pub const INTEGER_MODE_MOVES: usize = WORD_MOVES + 1;
/// An access moves its pointer on at no cost (AM009), by a modifier register or by so many times its own size (llvm-aie).
pub const IMMEDIATE_STEPS: std::ops::Range<i64> = -8..8;

/// The API emulates the conversion of a vector, at an unknown cost. Assumed.
pub const CONVERSION_STEPS: usize = 16;

/// The bytes of a bundle of this many operations (llvm-aie). One that is not empty is assumed to carry one more
/// than the model sees; the unrolled kernel of M9 is the evidence.
pub fn bundle_bytes(operations: usize) -> usize {
    match operations {
        0 => 2,
        1 => 8,
        2 | 3 => 12,
        _ => 16,
    }
}

/// The one long program whose size is published (M9), and the least that the model can make of it: when each write
/// shares a bundle with a read, which is down to the phase of the schedule.
const LONG_PROGRAM_BYTES: usize = 13792;
const LONG_PROGRAM_LEAST_BYTES: usize = 11938;
/// The code that a kernel may have by the model, in bytes: it fits if the model is as short of it as that.
pub const MOST_CODE_BYTES: usize = PROGRAM_BYTES * LONG_PROGRAM_LEAST_BYTES / LONG_PROGRAM_BYTES;
/// A trivial kernel with its wrapper (M5), in bytes.
pub const WRAPPER_BYTES: usize = 1150;
/// The code that locks and swaps one buffer (M5), in bytes.
pub const BUFFER_CODE_BYTES: usize = 140;
/// The stack of a kernel that spills nothing, in bytes. Assumed.
pub const FRAME_BYTES: usize = 256;
/// One spilled register, in words.
pub const SPILL_WORDS: usize = LANES;

/// A loop whose trip has a chain of this many float operations, each awaiting the whole result of the one before,
/// is not interleaved by the vendor's compiler: its trips' vector operations do not overlap (M13).
pub const DEEP_FLOAT_CHAIN: usize = 3;
/// The counter and pointers of a loop. Assumed. Scalar work, so it overlaps the code before the loop,
/// the delay slots of the call (M9), and the filling of a pipeline (M19).
pub const LOOP_SETUP: u64 = 10;
/// The part of it that the first load awaits: a pointer is copied and moved to the loop's first address.
pub const LOOP_ADDRESS: u64 = (Kind::Move.spec().latency + Kind::PointerAdd.spec().latency) as u64;
/// A branch and its five delay slots (llvm-aie). Only an innermost loop needs none.
pub const BRANCH: u64 = 6;

/// From the end of one call to the start of the next (M14).
pub const CALL: u64 = 14;
/// At least 7 each (AIE design tutorial 2), and 15 together (M5).
pub const LOCK_ACQUIRE: u64 = 8;
pub const LOCK_RELEASE: u64 = 7;
/// The two halves of a ping-pong buffer (UG1079).
pub const BUFFER_HALVES: usize = 2;
/// A bank serves those that meet at it in turn (AM009), so the core loses this share of its meetings with a DMA.
pub const LOST_TO_DMA: f64 = 0.5;
/// From one buffer's last word to the next one's first (M6).
pub const DMA_SWAP: f64 = 4.0;
/// Each end of a transfer: the 18 cycles of M7, less its two switches.
pub const DMA_LATENCY: f64 = 5.0;

/// The delay and the words of each stream switch (AM009).
pub const SWITCH_LATENCY: f64 = 4.0;
pub const SWITCH_WORDS: usize = 8;
/// The switches that any route has, one at each end.
pub const LEAST_SWITCHES: usize = 2;
/// A switch has two FIFOs of 16 words (AM009), which serve a `fifo_depth` under 40 (UG1079).
pub const SWITCH_FIFO_WORDS: usize = 16;
pub const SWITCH_FIFO_MOST: usize = 2 * SWITCH_FIFO_WORDS;
/// The delay of each. Assumed.
pub const SWITCH_FIFO_LATENCY: f64 = 2.0;
/// The delay of a deeper FIFO, which is in memory: out of the route and back into it, as the transfer of M7.
pub const DMA_FIFO_LATENCY: f64 = 18.0;

/// The values that a cascade holds (AM009), and its delay (assumed).
pub const CASCADE_VALUES: usize = 4;
pub const CASCADE_LATENCY: f64 = 8.0;

/// The clock-crossing FIFO of a PLIO: 12 beats of at most 64 bits (AM009).
pub const PLIO_FIFO_BEATS: usize = 12;
pub const PLIO_BEAT_BITS: usize = 64;
/// Its delay, each way: half of what the kernel and four switches leave of the 71 cycles of M9.
pub const PLIO_LATENCY: f64 = 20.0;
