// The intrinsics. Lane i of an operand is buffer[(start + nibble i of offsets) % length].
// As under Vitis they return a bare register, which must be assigned to an aie::vector before
// the API will take it.
#pragma once

#include "../hostsim/core.hpp"

namespace hostsim {

// Not a constant expression, so its name becomes the compiler's message.
void only_four_bits_of_zstart_count();

// The instruction encodes zstart, so a run-time value must not compile.
struct CompileTimeZstart {
  unsigned value;
  consteval CompileTimeZstart(unsigned zstart) : value(zstart) {
    if (zstart > 15) only_four_bits_of_zstart_count();
  }
};

} // namespace hostsim

using v8float = hostsim::Register<float, 8>;
using v16float = hostsim::Register<float, 16>;
using v16int32 = hostsim::Register<int32, 16>;

// Bit i is set if lane i of x is less than lane i of y. The offsets of lanes 8 to 15 are in a second word.
unsigned lt16(const v16int32& x, int xstart, unsigned xoffsets, unsigned xoffsets_high, const v16int32& y, int ystart, unsigned yoffsets, unsigned yoffsets_high);

// The leading zeros, or the leading ones of a negative number.
inline unsigned clb(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline unsigned clb(int bits) { return clb(unsigned(bits < 0 ? ~bits : bits)); }

v8float fpmul(const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets);
v8float fpmac(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets);
v8float fpmsc(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets);
v8float fpadd(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpsub(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpmax(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpmin(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpneg(const v16float& x, int xstart, unsigned xoffsets);
v8float fpabs(const v16float& x, int xstart, unsigned xoffsets);
// A multiply by 1.0, so it flushes subnormals. fpshuffle16 moves bits.
v8float fpshuffle(const v16float& x, int xstart, unsigned xoffsets);
v16float fpshuffle16(const v16float& x, int xstart, unsigned xoffsets, unsigned xoffsets_high);
