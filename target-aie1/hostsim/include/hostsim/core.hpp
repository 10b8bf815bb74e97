// What a kernel asks of its core. The API headers forward to these untyped calls, so that a
// kernel compiles quickly without optimisation and the lanes are still computed by optimised code.
#pragma once

#include "element.hpp"

namespace hostsim {

struct Port;

enum class Op { add, sub, min, max, neg, abs, bit_and, bit_or, bit_xor, lt, ge, eq };
enum class Rounding { floor, ceil, positive_inf, negative_inf, symmetric_inf, symmetric_zero, conv_even, conv_odd };
enum class Saturation { none = 0, saturate = 1, symmetric = 3 };

// An operand of a lane-wise operation. A scalar has step 0.
struct Operand {
  const void* lanes;
  unsigned step;
};

// One lane of a vector.
struct Lane {
  const void* lanes;
  Element element;
  unsigned index;
};

struct MaskBits {
  unsigned __int128 set, undefined;
};

void poison(void* lanes, unsigned words);
void poison(Wide* lanes, unsigned count);
unsigned checked_index(unsigned index, unsigned count, const char* call);

void broadcast(Element element, void* out, const void* scalar, unsigned count);
void lanewise(Op op, Element element, void* out, Operand a, Operand b, unsigned count);
MaskBits compare(Op op, Element element, Operand a, Operand b, unsigned count);
void select(Element element, void* out, Operand if_clear, Operand if_set, MaskBits mask, unsigned count);
void shift(Element element, void* out, const void* in, unsigned up, unsigned down, unsigned count);
unsigned defined_bits(MaskBits mask, unsigned first, unsigned count);
void reduce(Op op, Element element, void* out, const void* in, unsigned count);
void filter(Element element, void* out, const void* in, unsigned count, unsigned chunk, bool odd);
void repack(void* out, Element to, const void* in, Element from, unsigned count);
float reciprocal(float value);
void set_rounding(Rounding mode);
void set_saturation(Saturation mode);
Rounding get_rounding();
Saturation get_saturation();

// The instructions ups and srs, into an integer accumulator and out of it.
void widen(Wide* out, Element accumulator, const void* in, Element element, int shift, unsigned count);
void narrow(void* out, Element element, const Wide* in, int shift, unsigned count);
// An undefined factor leaves the sum undefined, unless the other factor is zero.
Wide add_product(Wide sum, Wide a, Wide b);
void check_overflow(const Wide* lanes, Element accumulator, unsigned count);
// Adds a product to one lane of an accumulator, or subtracts it. The caller counts the intrinsics.
void accumulate(void* sum, Element accumulator, Op op, Lane a, Lane b);
void count_vector_ops(unsigned count);

void load(void* out, const void* address, unsigned bytes);
void load_unaligned(void* out, const void* address, unsigned bytes, unsigned alignment);
void store(void* address, const void* lanes, unsigned bytes);
void store_unaligned(void* address, const void* lanes, unsigned bytes, unsigned alignment);

void read_words(Port* port, void* out, unsigned count);
void write_words(Port* port, const void* words, unsigned count, bool tlast);
// One sample, which takes a whole word however narrow it is.
void read_sample(Port* port, void* out, Element element);
void write_sample(Port* port, const void* sample, Element element, bool tlast);
void* buffer_data(Port* port);
// The address at `position`, which then moves on.
void* advance_window(Port* port, unsigned& position, unsigned samples);

} // namespace hostsim
