// The API's products and its operations across lanes.
#include "../cases.hpp"

template <class T, unsigned N> static aie::vector<T, N> counting(int from) {
  aie::vector<T, N> out;
  for (unsigned i = 0; i < N; ++i) out[i] = T(from + int(i));
  return out;
}

template <class T, unsigned N> static Floats first_eight(aie::vector<T, N> lanes) {
  Floats out;
  for (unsigned i = 0; i < 8; ++i) out[i] = float(lanes[i % N]);
  return out;
}

static Floats everywhere(float value) { return aie::broadcast<float, 8>(value); }

LANES(api_products) { return aie::msc(aie::mac(aie::negmul(x, x), 10.0f, x), x, 2.0f).to_vector<float>(); }
LANES(api_negative_zero) { return aie::mul(aie::neg(x), 0.0f).to_vector<float>(); }
LANES(api_integer_products) {
  const auto n = counting<int8, 16>(-2);
  return first_eight(aie::msc(aie::mul(n, counting<int16, 16>(1000)), n, int8(-100)).to_vector<int32>());
}

LANES(api_float_mmul) {
  aie::mmul<2, 8, 2, float> c;
  if (!knob("UNSET")) c.mul(aie::concat(x, x), aie::broadcast<float, 16>(1));
  c.mac(aie::concat(x, aie::neg(x)), counting<float, 16>(0));
  return first_eight(c.to_vector<float>());
}

LANES(api_mmul_order) {
  aie::mmul<2, 4, 2, float> c;
  c.mul(x, everywhere(1));
  return first_eight(c.to_vector<float>());
}

LANES(api_integer_mmul) {
  aie::mmul<4, 2, 4, int32> c(counting<int32, 16>(0), 1);
  c.mac(counting<int32, 8>(-3), counting<int32, 8>(1));
  return first_eight(c.to_vector<int32>());
}

LANES(api_sliding) {
  using Sliding = aie::sliding_mul_ops<8, 2, 2, 1, 3, float, float>;
  return Sliding::mul(x, 1, counting<float, 32>(0), 4).to_vector<float>();
}

LANES(api_reduce_add) { return everywhere(aie::reduce_add(x)); }
LANES(api_reduce_32) { return everywhere(aie::reduce_add(aie::concat(everywhere(1e8f), everywhere(-1e8f), x, everywhere(0)))); }
LANES(api_reduce_integers) {
  const auto n = counting<int8, 32>(-7);
  return everywhere(aie::reduce_add(n) * 10000 + aie::reduce_max(n) * 100 - aie::reduce_min(n));
}
LANES(api_reduce_undefined) { return everywhere(aie::reduce_add(counting<int32, 4>(0).grow<8>())); }
LANES(api_filtered) { return aie::concat(aie::filter_even(x), aie::filter_odd(x, 2)); }
LANES(api_bits) { return first_eight(aie::bit_xor(aie::bit_or(aie::bit_and(counting<int32, 8>(0), 6), 8), 1)); }
LANES(api_repacked) { return first_eight(aie::add(counting<int8, 16>(-4).unpack(), int16(knob("PLUS"))).pack()); }
LANES(api_masks) { return everywhere((aie::gt(x, 2.0f) & aie::le(x, 6.0f) & aie::neq(x, 4.0f)).to_uint32() * 10 + aie::gt(x, 5.0f).count()); }
LANES(api_mask_undefined) { return everywhere(aie::gt(x.extract<4>(0).grow<8>(), 0.0f).count()); }

LANES(api_store_unaligned) {
  alignas(32) static float scratch[16];
  aie::store_unaligned_v(scratch + 3, x, knob("PROMISE", 1));
  return aie::load_v<8>(scratch);
}

CASE(api_windows) {
  const adf::kernel k = at(+[](input_window<float>* in, output_window<float>* out) {
    for (int i = knob("SKIP"); i; --i) window_readincr(in);
    window_writeincr(out, window_readincr_v<4>(in));
    for (int i = 0; i < 4; ++i) window_writeincr(out, window_readincr(in));
  }, 0);
  adf::connect<adf::window<32>>(input.out[0], k.in[0]);
  adf::connect<adf::window<32>>(k.out[0], output.in[0]);
}

CASE(api_rates) {
  const adf::kernel a = at(copy, 0), b = at(copy, 1);
  between_plios(a, b);
  adf::connect(a.out[0], b.in[0]);
  adf::samples_per_iteration(a.out[0]) = knob("OUT");
  adf::samples_per_iteration(b.in[0]) = knob("IN");
}
