// The integer multiply-accumulate intrinsics. Lane r gains the sum over the columns c of x[ix] * z[iz],
// where each operand's scheme finds its index from r, c and the arguments that follow the operand.
#pragma once

#include "intrinsics.hpp"

namespace hostsim {

// `general` picks any lane. The others pick 32 bits of x or 16 bits of z, which `square` then permutes.
enum class Scheme { general, x16, z8_for_x16, x8, z8 };

struct Selection {
  const void* lanes;
  unsigned count;
  Element element;
  Scheme scheme;
  int start;
  unsigned offsets, offsets_high;
  int step;
  unsigned square;
};

// Adds the products to `acc`.
void multiply(Wide* acc, Element accumulator, unsigned lanes, unsigned columns, const Selection& x, const Selection& z);

template <Element type, unsigned lanes>
Accumulator<type, lanes> multiplied(Accumulator<type, lanes> acc, unsigned columns, const Selection& x, const Selection& z) {
  multiply(acc.hostsim_lanes, type, lanes, columns, x, z);
  return acc;
}

template <class T, unsigned N> concept XBuffer = N * sizeof(T) >= 64;
template <class T> concept Byte = sizeof(T) == 1;
template <class X, unsigned N, class Z, unsigned M>
concept MixedWidths = XBuffer<X, N> && M * sizeof(Z) == 32 &&
                      ((__is_same(X, int32) && __is_same(Z, int16)) || (__is_same(X, int16) && __is_same(Z, int32)));

} // namespace hostsim

using v8acc48 = hostsim::Accumulator<hostsim::Element::acc48, 8>;
using v16acc48 = hostsim::Accumulator<hostsim::Element::acc48, 16>;
using v8acc80 = hostsim::Accumulator<hostsim::Element::acc80, 8>;
using v16int16 = hostsim::Register<int16, 16>;
using v8int32 = hostsim::Register<int32, 8>;

#define HOSTSIM_LIST(...) __VA_ARGS__

// Defines the form that adds to an accumulator and the form that starts from zero.
#define HOSTSIM_MULTIPLY(head, Acc, mac, mul, parameters, ...)                                        \
  HOSTSIM_LIST head Acc mac(const Acc& acc, HOSTSIM_LIST parameters) { return hostsim::multiplied(acc, __VA_ARGS__); } \
  HOSTSIM_LIST head Acc mul(HOSTSIM_LIST parameters) { return hostsim::multiplied(Acc{}, __VA_ARGS__); }

#define HOSTSIM_8_BY_8(Acc, mac, mul, columns)                                                                               \
  HOSTSIM_MULTIPLY((template <hostsim::Byte X, unsigned N, hostsim::Byte Z> requires hostsim::XBuffer<X, N>), Acc, mac, mul, \
                   (const hostsim::Register<X, N>& x, int xstart, unsigned xoffsets, int xstep, unsigned xsquare,            \
                    const hostsim::Register<Z, 32>& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets, int zstep,      \
                    unsigned zsquare),                                                                                       \
                   columns, {&x, N, hostsim::element<X>, hostsim::Scheme::x8, xstart, xoffsets, 0, xstep, xsquare},          \
                   {&z, 32, hostsim::element<Z>, hostsim::Scheme::z8, int(zstart.value), zoffsets, 0, zstep, zsquare})

HOSTSIM_8_BY_8(v8acc48, mac8, mul8, 16)
HOSTSIM_8_BY_8(v16acc48, mac16, mul16, 8)

HOSTSIM_MULTIPLY((template <unsigned N, hostsim::Byte Z> requires hostsim::XBuffer<int16, N>), v16acc48, mac16, mul16,
                 (const hostsim::Register<int16, N>& x, int xstart, unsigned xoffsets, unsigned xoffsets_high, int xstep, unsigned xsquare,
                  const hostsim::Register<Z, 32>& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets, unsigned zoffsets_high, int zstep,
                  unsigned zsquare),
                 4, {&x, N, hostsim::Element::int16, hostsim::Scheme::x16, xstart, xoffsets, xoffsets_high, xstep, xsquare},
                 {&z, 32, hostsim::element<Z>, hostsim::Scheme::z8_for_x16, int(zstart.value), zoffsets, zoffsets_high, zstep, zsquare})

HOSTSIM_MULTIPLY((template <unsigned N> requires hostsim::XBuffer<int16, N>), v8acc48, mac8, mul8,
                 (const hostsim::Register<int16, N>& x, int xstart, unsigned xoffsets, int xstep, unsigned xsquare, const v16int16& z,
                  hostsim::CompileTimeZstart zstart, unsigned zoffsets, int zstep),
                 4, {&x, N, hostsim::Element::int16, hostsim::Scheme::x16, xstart, xoffsets, 0, xstep, xsquare},
                 {&z, 16, hostsim::Element::int16, hostsim::Scheme::general, int(zstart.value), zoffsets, 0, zstep, 0})

HOSTSIM_MULTIPLY((template <unsigned N> requires hostsim::XBuffer<int16, N>), v16acc48, mac16, mul16,
                 (const hostsim::Register<int16, N>& x, int xstart, unsigned xoffsets, unsigned xoffsets_high, unsigned xsquare,
                  const v16int16& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets, unsigned zoffsets_high, int zstep),
                 2, {&x, N, hostsim::Element::int16, hostsim::Scheme::x16, xstart, xoffsets, xoffsets_high, 0, xsquare},
                 {&z, 16, hostsim::Element::int16, hostsim::Scheme::general, int(zstart.value), zoffsets, zoffsets_high, zstep, 0})

#define HOSTSIM_32_BY_16(Acc, mac, mul)                                                                                            \
  HOSTSIM_MULTIPLY((template <class X, unsigned N, class Z, unsigned M> requires hostsim::MixedWidths<X, N, Z, M>), Acc, mac, mul, \
                   (const hostsim::Register<X, N>& x, int xstart, unsigned xoffsets, int xstep, const hostsim::Register<Z, M>& z,  \
                    hostsim::CompileTimeZstart zstart, unsigned zoffsets, int zstep),                                              \
                   2, {&x, N, hostsim::element<X>, hostsim::Scheme::general, xstart, xoffsets, 0, xstep, 0},                       \
                   {&z, M, hostsim::element<Z>, hostsim::Scheme::general, int(zstart.value), zoffsets, 0, zstep, 0})

HOSTSIM_32_BY_16(v8acc48, mac8, mul8)
HOSTSIM_32_BY_16(v8acc80, lmac8, lmul8)

HOSTSIM_MULTIPLY((template <class X, unsigned N, class Z, unsigned M> requires hostsim::MixedWidths<X, N, Z, M>), v16acc48, mac16, mul16,
                 (const hostsim::Register<X, N>& x, int xstart, unsigned xoffsets, unsigned xoffsets_high, const hostsim::Register<Z, M>& z,
                  hostsim::CompileTimeZstart zstart, unsigned zoffsets, unsigned zoffsets_high),
                 1, {&x, N, hostsim::element<X>, hostsim::Scheme::general, xstart, xoffsets, xoffsets_high, 0, 0},
                 {&z, M, hostsim::element<Z>, hostsim::Scheme::general, int(zstart.value), zoffsets, zoffsets_high, 0, 0})

HOSTSIM_MULTIPLY((template <unsigned N> requires hostsim::XBuffer<int32, N>), v8acc80, lmac8, lmul8,
                 (const hostsim::Register<int32, N>& x, int xstart, unsigned xoffsets, const v8int32& z, hostsim::CompileTimeZstart zstart,
                  unsigned zoffsets),
                 1, {&x, N, hostsim::Element::int32, hostsim::Scheme::general, xstart, xoffsets, 0, 0, 0},
                 {&z, 8, hostsim::Element::int32, hostsim::Scheme::general, int(zstart.value), zoffsets, 0, 0, 0})

#undef HOSTSIM_32_BY_16
#undef HOSTSIM_8_BY_8
#undef HOSTSIM_MULTIPLY
#undef HOSTSIM_LIST

v16int32 shuffle16(const v16int32& x, int xstart, unsigned xoffsets, unsigned xoffsets_high);
