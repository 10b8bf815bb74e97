// aie::mask. A lane that was compared with an undefined value stays undefined.
#pragma once

#include "../hostsim/core.hpp"

namespace aie {

template <unsigned N> class mask {
  static_assert(N >= 4 && N <= 128 && !(N & (N - 1)), "a mask has a bit for each lane of a vector");

public:
  hostsim::MaskBits hostsim_bits{};

  static mask from_uint32(uint32 bits) { return {{bits, 0}}; }

  bool test(unsigned lane) const { return hostsim::defined_bits(hostsim_bits, hostsim::checked_index(lane, N, "mask"), 1); }
  uint32 to_uint32(unsigned word = 0) const {
    return hostsim::defined_bits(hostsim_bits, 32 * hostsim::checked_index(word, (N + 31) / 32, "mask"), N < 32 ? N : 32);
  }
  unsigned count() const {
    unsigned ones = 0;
    for (unsigned word = 0; 32 * word < N; ++word) ones += __builtin_popcount(to_uint32(word));
    return ones;
  }

  mask operator~() const { return {{~hostsim_bits.set, hostsim_bits.undefined}}; }
  mask operator|(const mask& other) const { return ~(~*this & ~other); }
  mask operator&(const mask& other) const {
    const hostsim::MaskBits a = hostsim_bits, b = other.hostsim_bits;
    const auto may_be_set = (a.set | a.undefined) & (b.set | b.undefined);
    return {{a.set & b.set, (a.undefined | b.undefined) & may_be_set}};
  }
};

} // namespace aie
