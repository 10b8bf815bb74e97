// 32-bit lanes, and the value that marks one as undefined.
#pragma once

#include <stdint.h>

namespace hostsim {

// A quiet NaN with a payload of its own, so that it also survives a kernel's scalar code.
constexpr uint32_t poison_bits = 0x7FDEAD5B;

inline bool is_poison(uint32_t bits) { return (bits & 0x7FFFFFFF) == poison_bits; }

// Integers have no value to spare. Once real data has had these bits, they are an integer like any other.
inline bool poison_is_also_data = false;
inline uint32_t as_data(uint32_t bits) {
  poison_is_also_data |= bits == poison_bits;
  return bits;
}

// Only a float can be negated and stay undefined. As an integer, the negated pattern is an ordinary small number.
inline bool is_integer_poison(uint32_t bits) { return bits == poison_bits && !poison_is_also_data; }

inline float to_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline uint32_t to_bits(float value) { return __builtin_bit_cast(uint32_t, value); }

} // namespace hostsim
