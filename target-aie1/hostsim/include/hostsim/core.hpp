// What a kernel asks of its core. The API headers forward to these untyped calls, so that a
// kernel compiles quickly without optimisation and the lanes are still computed by optimised code.
#pragma once

#include "language.hpp"

namespace hostsim {

struct Port;

enum class Element { float32, int32 };
enum class Op { add, sub, min, max, neg, abs, lt, ge, eq };
enum class Rounding { floor, ceil, positive_inf, negative_inf, symmetric_inf, symmetric_zero, conv_even, conv_odd };
enum class Saturation { none = 0, saturate = 1, symmetric = 3 };

template <class T> struct element;
template <> struct element<float> { static constexpr Element kind = Element::float32; };
template <> struct element<int32> { static constexpr Element kind = Element::int32; };

// A vector register: what the intrinsics take and return, and the base of aie::vector and aie::accum.
template <class T, unsigned N> struct Register {
  static_assert(__is_same(T, float) || __is_same(T, int32), "the emulated vector elements are float and int32");
  static_assert(N * sizeof(T) == 16 || N * sizeof(T) == 32 || N * sizeof(T) == 64 || N * sizeof(T) == 128,
                "an AIE1 vector has 128, 256, 512 or 1024 bits");
  T hostsim_lanes[N];
};

// An operand of a lane-wise operation. A scalar has step 0.
struct Operand {
  const void* lanes;
  unsigned step;
};

struct MaskBits {
  uint32 set;
  uint32 undefined;
};

void poison(void* lanes, unsigned count);
unsigned checked_index(unsigned index, unsigned count, const char* call);

void broadcast(void* out, const void* scalar, unsigned count);
void lanewise(Op op, Element element, void* out, Operand a, Operand b, unsigned count);
MaskBits compare(Op op, Element element, Operand a, Operand b, unsigned count);
void select(void* out, Operand if_clear, Operand if_set, MaskBits mask, unsigned count);
void shift(int32* out, const int32* in, unsigned up, unsigned down, unsigned count);
float reciprocal(float value);
void set_rounding(Rounding mode);
void set_saturation(Saturation mode);

void load(void* out, const void* address, unsigned bytes);
void load_unaligned(void* out, const void* address, unsigned bytes, unsigned alignment);
void store(void* address, const void* lanes, unsigned bytes);

void read_words(Port* port, void* out, unsigned count);
void write_words(Port* port, const void* words, unsigned count, bool tlast);
void* buffer_data(Port* port);

} // namespace hostsim
