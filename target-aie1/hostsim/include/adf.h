// Host emulation of AMD's adaptive data flow API for AIE1.
//
// Besides what GAIA emits, a kernel may use the following. Anything else does not compile.
//
// - Products: `mul`, `mac`, `msc`, `negmul`; `mmul` in every AIE1 shape; `sliding_mul_ops` on floats. Floats are summed
//   in the order of AMD's headers.
// - Lanes: `broadcast`, `neg`, `abs`, the six comparisons, `bit_and`, `bit_or`, `bit_xor`, `reduce_add`, `reduce_min`,
//   `reduce_max`, `filter_even`, `filter_odd`, `pack`, `unpack`, `store_unaligned_v`; a mask's `test`, `count` and
//   `to_uint32`.
// - Ports: `writeincr_v`; `input_window`, `output_window`, `window_readincr`, `window_readincr_v`, `window_writeincr`.
// - Graph: `connect<window<N>>`, `samples_per_iteration`, `end(cycles)`.
//
// What it refuses.
//
// - Compiling: A vector size or element type that AIE1 lacks; a `zstart` that is not a constant from 0 to 15; a scalar
//   operand of another type; a cascade transfer of another size or type; operands that no form of `mac8`, `mac16` or
//   `lmac8` takes; an `mmul` shape or a product that AIE1 lacks.
// - `init()`: A third stream or second cascade on a kernel; an unconnected port; two kernels on a tile; a tile or PLIO
//   column that the part lacks; a cascade against its row's direction; a window that is not a multiple of 16 bytes;
//   memory that is out of reach, overlaps or overflows a tile or bank; a third DMA channel; a FIFO over 8188 words; two
//   ends with different `samples_per_iteration`; a PLIO whose type is not that of its kernel's port.
// - Reading `INPUT`: A missing value on an integer port; a value beyond its accepted range; an integer or double whose
//   lost digits would show.
// - Running: A misaligned `load_v` or `store_v`, which hardware would silently move; a vector access outside its table
//   or window, or into another kernel's; an undefined lane in `lt16`, in an integer reduction or in a mask that is
//   read; `pack` of a value out of range; a false `samples_per_iteration`; an accumulator that overflows; a shift
//   outside -1 to 62; a start or step that splits the unit which its operand is permuted in; packed 8- or 16-bit
//   samples at one end of a stream and a scalar call, which moves one a word, at the other; an undefined lane in a
//   declared output value; a deadlock, with the cycle of kernels that wait for each other.
// - `end()`: Words left in a channel; a tail stuck in a DMA FIFO; a last beat that is short and has no TLAST.
//
// How it runs.
//
// One kernel runs at a time, in a fixed order, until a channel blocks it. A stream holds 16 words plus its
// `fifo_depth`, a cascade 4 transfers, and a window its ping and pong. A multicast moves only when every reader has
// room. Each kernel has its own rounding and saturation modes. Samples wait in files in `hostsim_output/`, so memory
// does not grow with the number of rows.
//
// Where AMD's documents are silent, the emulation makes the same assumptions as the compiler.
//
// The integer intrinsics select their operands as AMD's kernel programming guide describes. The tests give them the
// constants of AMD's `mmul` shapes and require matrix products, and check the lane maps that AMD publishes.
//
// Undefined lanes.
//
// A default-constructed vector, the lanes that `grow` adds and an unwritten output window are undefined, and so is what
// is computed from them. An integer zero times an undefined lane is zero. The mark is a 32-bit pattern, which has two
// effects.
//
// - 8- and 16-bit lanes are undefined a word at a time: a word that gets one undefined lane is undefined as a whole.
// - If a run's real data ever has that pattern, integer operations take it for a number from then on.
//
// Lockstep.
//
// A stall in lockstep names the word and where it is held:
//
// - An output PLIO: A beat that is not full and has no TLAST. A 32-bit PLIO is 64 bits inside.
// - An input PLIO: An unpaired word that its file gives no TLAST. Rows from `INPUT` always end with one.
// - A FIFO in memory: What is left over from four words.
// - A kernel or its window: A result, while it waits for a later event.
//
// The emulation runs statements in their order. That the vendor's compiler cannot move a read ahead of a result is
// checked by the timing model.
//
// Counters.
//
// - `vector_ops`: Vector-unit intrinsics, as the API expands each call. An unaligned load counts its shuffle.
//   Conversions between a vector and an accumulator use other slots, and are not counted.
// - `loads`, `stores`: Vector accesses, in units of 256 bits. Scalar accesses are plain C++ and are not counted.
// - `stream_words_in`, `stream_words_out`: 32-bit words on streams. Cascades and windows are not counted.
// - `saturated_inputs`: Beside `events`, if the inputs have ranges: the values of `INPUT` that saturate. A note says so
//   too.
#pragma once

#include "adf/arguments.hpp"
#include "adf/constraints.hpp"
#include "adf/graph.hpp"
