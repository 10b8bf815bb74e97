// The types of lanes, and the registers that hold them.
#pragma once

#include "language.hpp"

namespace hostsim {

enum class Element { none, float32, int8, uint8, int16, int32, accfloat, acc48, acc80 };

template <class T> constexpr Element element = Element::none;
template <> inline constexpr Element element<float> = Element::float32;
template <> inline constexpr Element element<int8> = Element::int8;
template <> inline constexpr Element element<uint8> = Element::uint8;
template <> inline constexpr Element element<int16> = Element::int16;
template <> inline constexpr Element element<int32> = Element::int32;
template <> inline constexpr Element element<accfloat> = Element::accfloat;
template <unsigned bits> inline constexpr Element element<AccumulatorTag<bits>> = bits <= 48 ? Element::acc48 : Element::acc80;

constexpr bool is_accumulator(Element type) { return type >= Element::accfloat; }
constexpr bool is_sample(Element type) { return type != Element::none && !is_accumulator(type); }

// A vector register: what the intrinsics take and return, and the base of aie::vector.
template <class T, unsigned N> struct Register {
  static_assert(is_sample(element<T>), "the elements of an AIE1 vector are float, int8, uint8, int16 and int32");
  static_assert(N * sizeof(T) == 16 || N * sizeof(T) == 32 || N * sizeof(T) == 64 || N * sizeof(T) == 128,
                "an AIE1 vector has 128, 256, 512 or 1024 bits");
  alignas(4) T hostsim_lanes[N];
};

// Holds any integer lane, with room to see an overflow.
using Wide = __int128;

template <Element type, unsigned N> struct Accumulator {
  static_assert(!(N & (N - 1)) && (type == Element::acc48 ? N >= 8 && N <= 128 : N >= 4 && N <= 64),
                "acc48 has 8 to 128 lanes and acc80 has 4 to 64, in powers of two");
  Wide hostsim_lanes[N];
};

} // namespace hostsim
