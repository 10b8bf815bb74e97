// Values, undefined lanes and counters.
#include "../cases.hpp"

constexpr unsigned in_order = 0x76543210;

static Ints whole(Floats x) {
  Ints out;
  for (int i = 0; i < 8; ++i) out.set(int32(x.get(i)), i);
  return out;
}

static Floats real(Ints n) {
  Floats out;
  for (int i = 0; i < 8; ++i) out[i] = float(n[i]);
  return out;
}

static Floats half_defined(Floats x) { return x.extract<4>(0).grow<8>(); }

LANES(identity) { return x; }
LANES(offsets) { return fpmul(aie::concat(x, aie::neg(x)), 14, in_order, x, 7, 0x22221111); }
LANES(shuffled) { return fpshuffle(x.grow<16>(1), 8, 0x01234567); }
static Floats subnormals(Floats x) { return whole(x).cast_to<float>(); }
LANES(shuffle_flushes) { return real(Floats(fpshuffle(subnormals(x).grow<16>(), 0, 0x01234567)).cast_to<int32>()); }
LANES(shuffle_keeps_bits) { return real(aie::vector<float, 16>(fpshuffle16(subnormals(x).grow<16>(), 0, 0, 0x01234567)).extract<8>(1).cast_to<int32>()); }
LANES(mac) { return fpmac(aie::broadcast<float, 8>(-1), x.grow<16>(), 0, in_order, x, 0, in_order); }
LANES(msc) { return fpmsc(x, x.grow<16>(), 0, in_order, x, 1, 0); }
LANES(add_sub) { return fpsub(fpadd(x, x.grow<16>(), 7, 0), x.grow<16>(), 0, 0); }
LANES(clamped) { return fpmin(fpmax(x, x.grow<16>(), 2, 0), x.grow<16>(), 5, 0); }
LANES(halved) { return fpmul(x.grow<16>(), 0, in_order, aie::broadcast<float, 8>(0.5f), 0, 0); }
LANES(distance) { return aie::min(aie::abs(aie::sub(4.0f, x)), 3.0f); }
LANES(chosen) { return aie::select(x, 0.0f, (aie::lt(x, 3.0f) | aie::ge(x, 7.0f)) & ~aie::eq(x, 8.0f)); }
LANES(integers) { return real(aie::max(aie::abs(aie::neg(aie::sub(whole(x), 5))), aie::add(aie::zeros<int32, 8>(), 2))); }
LANES(inverted) { return aie::broadcast<float, 8>(aie::inv(x[3])); }
LANES(exponents) { return aie::upshift(aie::add(whole(x), 127), 23).cast_to<float>(); }
LANES(picked_less) {
  const auto both = aie::concat(whole(x), aie::neg(whole(x)));
  const unsigned bits = lt16(both, 0, in_order, 0xfedcba98, both, 0, 0x00007777, 0xffff0000);
  return aie::select(aie::broadcast<float, 8>(float(bits)), float(clb(bits)), aie::mask<8>::from_uint32(0xf0));
}
LANES(picked_undefined) {
  const auto half = whole(x).grow<16>();
  return aie::broadcast<float, 8>(float(lt16(half, 0, in_order, in_order, half, 0, in_order, 0x00000800)));
}
LANES(leading_bits) {
  for (int i = 0; i < 8; ++i) x[i] = float(i < 4 ? clb(int32(x[i])) : clb(uint32(int32(x[i]))));
  return x;
}
LANES(bad_lane) { return aie::broadcast<float, 8>(x.get(8)); }
LANES(bad_piece) { return x.insert(2, x.extract<4>(0)); }
LANES(bad_shift) { return real(aie::downshift(whole(x), 63)); }

LANES(rounded) {
  aie::set_rounding(aie::rounding_mode(knob("MODE")));
  return real(aie::downshift(whole(x), 2));
}

// The low byte tells the three saturation modes apart.
LANES(saturated) {
  aie::set_saturation(aie::saturation_mode(knob("MODE")));
  Ints n = aie::upshift(whole(x), 30);
  for (int i = 0; i < 8; ++i) n[i] &= 255;
  return real(n);
}

static Floats halved_up(Floats x) {
  aie::set_rounding(aie::rounding_mode::ceil);
  return real(aie::downshift(whole(x), 1));
}
static Floats halved_by_default(Floats x) { return real(aie::downshift(whole(x), 1)); }

CASE(modes_per_kernel) {
  const adf::kernel a = at(mapped<halved_up>, 0), b = at(mapped<halved_by_default>, 1);
  between_plios(a, b);
  adf::connect(a.out[0], b.in[0]);
}

LANES(undefined_default) { return Floats().insert(0, x.extract<4>(0)); }
LANES(undefined_times_zero) { return fpmac(x, half_defined(x).grow<16>(), 0, in_order, aie::zeros<float, 8>(), 0, 0); }
LANES(undefined_max) { return aie::max(x, half_defined(x)); }
LANES(undefined_mask) { return aie::select(x, x, aie::lt(half_defined(x), x)); }
LANES(undefined_shift) { return aie::downshift(aie::upshift(aie::add(half_defined(x).cast_to<int32>(), 0), 0), 0).cast_to<float>(); }
LANES(undefined_masked_out) { return aie::select(half_defined(x), x, aie::mask<8>::from_uint32(0xF0)); }

LANES(undefined_in_memory) {
  alignas(32) static float scratch[16];
  aie::store_v(scratch, half_defined(x));
  for (int i = 0; i < 8; ++i) scratch[8 + i] = scratch[i];
  return aie::load_v<8>(scratch + 8);
}

LANES(counted) {
  alignas(32) static float scratch[40];
  const aie::vector<float, 32> wide = aie::concat(x, x, x, x);
  aie::store_v(scratch, aie::add(wide, wide));                         // 4 operations, 4 stores
  aie::store_v(scratch, aie::load_v<4>(scratch));                      // 1 load, 1 store
  const auto n = aie::load_v<32>(scratch).cast_to<int32>();            // 4 loads
  aie::select(aie::add(n, n), aie::upshift(n, 1), aie::eq(n, n));      // 2 + 4 + 4 + 2 operations
  return aie::load_unaligned_v<8>(scratch + 1);                        // 2 loads, 1 operation
}
