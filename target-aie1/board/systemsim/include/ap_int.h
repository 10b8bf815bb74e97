// As much of HLS's unsigned integers as the mover uses. Ranges and shifts must be whole 32-bit words.
#pragma once

#include "../array.hpp"

struct ap_range {
  uint32_t* words;
  int bits;

  template <class Value> void operator=(const Value& value) const {
    if (size_t(bits) != 8 * sizeof value) systemsim::fail("%zu bits are put into a range of %d", 8 * sizeof value, bits);
    __builtin_memcpy(words, &value, sizeof value);
  }
};

template <int BITS> struct ap_uint {
  static constexpr int count = (BITS + 31) / 32;
  uint32_t words[count];

  ap_uint(uint32_t value = 0) : words{BITS < 32 ? value & ((1u << BITS % 32) - 1) : value} {}

  ap_uint(ap_range range) {
    if (range.bits != BITS) systemsim::fail("a range of %d bits is put into %d", range.bits, BITS);
    __builtin_memcpy(words, range.words, sizeof words);
  }

  ap_range range(int high, int low) {
    if (low < 0 || high >= BITS || low % 32 || (high + 1) % 32) systemsim::fail("bits %d to %d are not whole words of %d bits", low, high, BITS);
    return {words + low / 32, high + 1 - low};
  }

  void operator>>=(int bits) {
    if (bits % 32) systemsim::fail("a shift by %d bits is not by whole words", bits);
    for (int to = 0, from = bits / 32; to < count; ++to, ++from) words[to] = from < count ? words[from] : 0;
  }
};
