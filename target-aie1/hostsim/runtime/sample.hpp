// Integer lanes: their sizes and ranges, and how they are packed into words.
#pragma once

#include "../include/hostsim/core.hpp"
#include "word.hpp"

namespace hostsim {

constexpr unsigned most_lanes = 128;

// No accumulator reaches this value.
constexpr Wide undefined_lane = Wide(1) << 126;

inline unsigned bytes_of(Element type) { return type == Element::int8 || type == Element::uint8 ? 1 : type == Element::int16 ? 2 : 4; }
inline unsigned bits_of(Element type) { return type == Element::acc48 ? 48 : type == Element::acc80 ? 80 : 8 * bytes_of(type); }
inline Wide greatest(Element type) { return (Wide(1) << (bits_of(type) - (type != Element::uint8))) - 1; }
inline Wide least(Element type) { return type == Element::uint8 ? 0 : -greatest(type) - 1; }

inline const char* name_of(Element type) {
  static const char* const names[] = {"none", "float32", "int8", "uint8", "int16", "int32", "accfloat", "acc48", "acc80"};
  return names[int(type)];
}

inline int32 sample_at(Element type, const void* lanes, unsigned index) {
  switch (type) {
    case Element::int8: return static_cast<const int8*>(lanes)[index];
    case Element::uint8: return static_cast<const uint8*>(lanes)[index];
    case Element::int16: return static_cast<const int16*>(lanes)[index];
    default: return static_cast<const int32*>(lanes)[index];
  }
}

// A narrow lane is undefined with the word that holds it.
inline Wide lane_at(Element type, const void* lanes, unsigned index) {
  return is_integer_poison(static_cast<const uint32_t*>(lanes)[index * bytes_of(type) / 4]) ? undefined_lane : sample_at(type, lanes, index);
}

// Unwrapped: the result may lie outside the operands' type.
Wide integer_lane(Op op, Wide a, Wide b);

// Keeps the low bits of each value. One undefined value makes its whole word undefined.
void pack_lanes(void* out, Element type, const Wide* values, unsigned count);

} // namespace hostsim
