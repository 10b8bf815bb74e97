// The float intrinsics. Lane i of an operand is buffer[(start + nibble i of offsets) % length].
// As under Vitis they return a bare register, which must be assigned to an aie::vector before
// the API will take it.
#pragma once

#include "../hostsim/core.hpp"

namespace hostsim {

// The instruction encodes zstart, so a run-time value must not compile.
struct CompileTimeZstart {
  unsigned value;
  consteval CompileTimeZstart(unsigned zstart) : value(zstart) {}
};

} // namespace hostsim

using v8float = hostsim::Register<float, 8>;
using v16float = hostsim::Register<float, 16>;

v8float fpmul(const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets);
v8float fpmac(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets);
v8float fpmsc(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets);
v8float fpadd(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpsub(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpmax(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpmin(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets);
v8float fpneg(const v16float& x, int xstart, unsigned xoffsets);
v8float fpabs(const v16float& x, int xstart, unsigned xoffsets);
v8float fpshuffle(const v16float& x, int xstart, unsigned xoffsets);
