// aie::mask. A lane that was compared with an undefined value stays undefined.
#pragma once

#include "../hostsim/core.hpp"

namespace aie {

template <unsigned N> class mask {
  static_assert(N >= 4 && N <= 128 && !(N & (N - 1)), "a mask has a bit for each lane of a vector");

public:
  hostsim::MaskBits hostsim_bits{};

  static mask from_uint32(uint32 bits) { return {{bits, 0}}; }

  mask operator~() const { return {{~hostsim_bits.set, hostsim_bits.undefined}}; }
  mask operator|(const mask& other) const { return ~(~*this & ~other); }
  mask operator&(const mask& other) const {
    const hostsim::MaskBits a = hostsim_bits, b = other.hostsim_bits;
    const auto may_be_set = (a.set | a.undefined) & (b.set | b.undefined);
    return {{a.set & b.set, (a.undefined | b.undefined) & may_be_set}};
  }
};

} // namespace aie
