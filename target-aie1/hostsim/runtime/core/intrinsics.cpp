// The intrinsics. Each on vectors is one vector operation.
#include "../../include/aie_api/intrinsics.hpp"

#include "../graph.hpp"
#include "float_lane.hpp"

namespace hostsim {

template <unsigned N> static uint32_t picked(const Register<float, N>& buffer, unsigned start, unsigned offsets, unsigned lane) {
  return to_bits(buffer.hostsim_lanes[(start + (offsets >> 4 * lane & 15)) % N]);
}

static v8float combined(Op op, const v8float& acc, const v8float& term) {
  v8float out;
  for (unsigned i = 0; i < 8; ++i) out.hostsim_lanes[i] = to_float(float_lane(op, to_bits(acc.hostsim_lanes[i]), to_bits(term.hostsim_lanes[i])));
  return out;
}

} // namespace hostsim

unsigned lt16(const v16int32& x, int xstart, unsigned xoffsets, unsigned xoffsets_high, const v16int32& y, int ystart, unsigned yoffsets, unsigned yoffsets_high) {
  unsigned bits = 0;
  for (unsigned i = 0; i < 16; ++i) {
    const int32 a = x.hostsim_lanes[(xstart + ((i < 8 ? xoffsets : xoffsets_high) >> 4 * (i % 8) & 15)) % 16];
    const int32 b = y.hostsim_lanes[(ystart + ((i < 8 ? yoffsets : yoffsets_high) >> 4 * (i % 8) & 15)) % 16];
    // A bare word cannot carry undefined bits on.
    if (hostsim::is_integer_poison(a) || hostsim::is_integer_poison(b)) hostsim::fail("lt16 compares an undefined value in lane %u", i);
    bits |= unsigned(a < b) << i;
  }
  ++hostsim::running->counters.vector_ops;
  return bits;
}

v8float fpshuffle(const v16float& x, int xstart, unsigned xoffsets) {
  v8float out;
  for (unsigned i = 0; i < 8; ++i) out.hostsim_lanes[i] = hostsim::to_float(hostsim::flushed(picked(x, xstart, xoffsets, i)));
  ++hostsim::running->counters.vector_ops;
  return out;
}

v16float fpshuffle16(const v16float& x, int xstart, unsigned xoffsets, unsigned xoffsets_high) {
  v16float out;
  for (unsigned i = 0; i < 16; ++i) out.hostsim_lanes[i] = hostsim::to_float(picked(x, xstart, i < 8 ? xoffsets : xoffsets_high, i % 8));
  ++hostsim::running->counters.vector_ops;
  return out;
}

v8float fpmul(const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets) {
  v8float out;
  for (unsigned i = 0; i < 8; ++i) {
    out.hostsim_lanes[i] = hostsim::to_float(hostsim::float_product(picked(x, xstart, xoffsets, i), picked(z, zstart.value, zoffsets, i)));
  }
  ++hostsim::running->counters.vector_ops;
  return out;
}

// The multiplier and the adder are separate stages, so these two round twice.
v8float fpmac(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets) {
  return combined(hostsim::Op::add, acc, fpmul(x, xstart, xoffsets, z, zstart, zoffsets));
}

v8float fpmsc(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets, const v8float& z, hostsim::CompileTimeZstart zstart, unsigned zoffsets) {
  return combined(hostsim::Op::sub, acc, fpmul(x, xstart, xoffsets, z, zstart, zoffsets));
}

v8float fpadd(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets) {
  return combined(hostsim::Op::add, acc, fpshuffle(x, xstart, xoffsets));
}

v8float fpsub(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets) {
  return combined(hostsim::Op::sub, acc, fpshuffle(x, xstart, xoffsets));
}

v8float fpmax(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets) {
  return combined(hostsim::Op::max, acc, fpshuffle(x, xstart, xoffsets));
}

v8float fpmin(const v8float& acc, const v16float& x, int xstart, unsigned xoffsets) {
  return combined(hostsim::Op::min, acc, fpshuffle(x, xstart, xoffsets));
}

v8float fpneg(const v16float& x, int xstart, unsigned xoffsets) {
  const v8float lanes = fpshuffle(x, xstart, xoffsets);
  return combined(hostsim::Op::neg, lanes, lanes);
}

v8float fpabs(const v16float& x, int xstart, unsigned xoffsets) {
  const v8float lanes = fpshuffle(x, xstart, xoffsets);
  return combined(hostsim::Op::abs, lanes, lanes);
}
