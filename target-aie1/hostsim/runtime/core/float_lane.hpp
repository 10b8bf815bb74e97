// One lane of the float unit: nearest-even, subnormals flushed, undefined in gives undefined out.
#pragma once

#include "../../include/hostsim/core.hpp"
#include "../word.hpp"

namespace hostsim {

inline uint32_t flushed(uint32_t bits) { return bits & 0x7F800000 ? bits : bits & 0x80000000; }
inline float float_input(uint32_t bits) { return to_float(flushed(bits)); }

inline uint32_t float_product(uint32_t a, uint32_t b) {
  return is_poison(a) || is_poison(b) ? poison_bits : flushed(to_bits(float_input(a) * float_input(b)));
}

inline uint32_t float_lane(Op op, uint32_t a, uint32_t b) {
  if (is_poison(a) || is_poison(b)) return poison_bits;
  const float x = float_input(a), y = float_input(b);
  switch (op) {
    case Op::add: return flushed(to_bits(x + y));
    case Op::sub: return flushed(to_bits(x - y));
    // What the hardware makes of a NaN here is not documented. Passing it on keeps it visible.
    case Op::min: return to_bits(y < x || y != y ? y : x);
    case Op::max: return to_bits(y > x || y != y ? y : x);
    case Op::neg: return to_bits(-x);
    default: return to_bits(__builtin_fabsf(x));
  }
}

} // namespace hostsim
