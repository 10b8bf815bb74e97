// Integer lanes, accumulators and ports.
#include <stdlib.h>

#include "../cases.hpp"

template <class T, unsigned N> using V = aie::vector<T, N>;
using Acc8 = aie::accum<acc48, 8>;
using Acc16 = aie::accum<acc48, 16>;
using Long8 = aie::accum<acc80, 8>;

// One kernel between the PLIOs, which maps eight int32 samples to the vector that it returns.
template <class T, unsigned N, V<T, N> (*lanes)(Ints)> static void mapped_integers(input_stream<int32>* in, output_stream<T>* out) {
  aie::set_rounding(aie::rounding_mode(knob("ROUND")));
  aie::set_saturation(aie::saturation_mode(knob("SATURATE")));
  writeincr(out, lanes(readincr_v<8>(in)));
}

#define INTEGERS(name, T, N)                                 \
  static V<T, N> name##_lanes(Ints x);                       \
  CASE(name) { alone(mapped_integers<T, N, name##_lanes>); } \
  static V<T, N> name##_lanes(Ints x)

template <class T, unsigned N> static V<T, N> random_lanes(unsigned most_bits = 8 * sizeof(T)) {
  V<T, N> out;
  for (unsigned i = 0; i < N; ++i) out[i] = T(int32(mrand48()) >> (32 - most_bits));
  return out;
}

// How many lanes of `acc` differ from `times` the row-major product of a (M by K) and b (K by N), less its lowest `shift` bits.
template <unsigned M, unsigned K, unsigned N, class Acc, class A, class B> static int32 wrong(Acc acc, A a, B b, int times = 1, int shift = 0) {
  const auto got = acc.template to_vector<int32>(shift);
  int32 count = 0;
  for (unsigned lane = 0; lane < M * N; ++lane) {
    __int128 sum = 0;
    for (unsigned k = 0; k < K; ++k) sum += __int128(a[lane / N * K + k]) * b[k * N + lane % N];
    count += got[lane] != int32(times * sum >> shift);
  }
  return count;
}

// These two use the constants with which AMD's API builds its mmul shapes. The first sample seeds them.
INTEGERS(byte_products, int32, 8) {
  srand48(x[0]);
  const auto a = random_lanes<int8, 32>();
  const auto u = random_lanes<uint8, 32>();
  const auto b = random_lanes<int8, 128>();
  const auto half = b.extract<64>(0);
  const Acc8 row = ::mul8(b, 0, 0x11101110, 16, 0x3120, a.extract<16>(0).grow<32>(), 0, 0, 2, 0x3210);
  x[0] = wrong<1, 16, 8>(Acc8(::mac8(row, b, 0, 0x11101110, 16, 0x3120, a, 0, 0, 2, 0x3210)), a, b, 2);
  x[1] = wrong<1, 16, 8>(Acc8(::mul8(b, 0, 0x11101110, 16, 0x3120, u, 0, 0, 2, 0x3210)), u, b);
  x[2] = wrong<2, 16, 4>(Acc8(::mul8(half, 0, 0, 8, 0x3120, a, 0, 0x00008800, 2, 0x3210)), a, b);
  x[3] = wrong<4, 8, 4>(Acc16(::mul16(b.extract<32>(0).grow<64>(), 0, 0, 8, 0x3120, a, 0, 0xcc884400, 2, 0x3210)), a, b);
  const Acc16 upper = ::mul16(half, 0, 0x11101110, 16, 0x3120, a, 0, 0x44440000, 2, 0x3210);
  const Acc16 lower = ::mul16(half, 0, 0x11101110, 16, 0x3120, a, 0, 0xcccc8888, 2, 0x3210);
  x[4] = wrong<4, 8, 8>(aie::concat(upper, lower), a, b);
  const Acc16 begun = ::mul16(half, 0, 0x11101110, 16, 0x3120, u, 0, 0x88880000, 2, 0x3210);
  x[5] = wrong<2, 16, 8>(Acc16(::mac16(begun, b.extract<64>(1), 0, 0x11101110, 16, 0x3120, u, 8, 0x88880000, 2, 0x3210)), u, b);
  V<int8, 16> walked;
  for (unsigned k = 0; k < 16; ++k) walked[k] = a[(26 + k / 2 * 6 + k % 2) % 32];
  x[6] = wrong<1, 16, 8>(Acc8(::mul8(b, 0, 0x11101110, 16, 0x3120, a, 10, 0x8888, 6, 0x3210)), walked, b);
  const auto wide = random_lanes<int16, 32>();
  const Acc16 left = ::mul16(wide, 0, 0x04040000, 0x0c0c0808, 2, 0x1010, a, 0, 0x31203120, 0x31203120, 8, 0x3120);
  x[7] = wrong<4, 8, 4>(Acc16(::mac16(left, wide, 4, 0x04040000, 0x0c0c0808, 2, 0x1010, a, 0, 0xb9a8b9a8, 0xb9a8b9a8, 8, 0x3120)), wide, a);
  return x;
}

INTEGERS(wide_products, int32, 8) {
  srand48(x[0]);
  const auto a = random_lanes<int16, 32>();
  const auto b = random_lanes<int16, 16>();
  const auto n = random_lanes<int32, 16>(), m = random_lanes<int32, 16>(30);
  const Acc16 begun = ::mul16(a, 0, 0x02020000, 0x06060404, 0x1010, b, 0, 0x32103210, 0x32103210, 4);
  x[0] = wrong<4, 4, 4>(Acc16(::mac16(begun, a, 2, 0x02020000, 0x06060404, 0x1010, b, 8, 0x32103210, 0x32103210, 4)), a, b, 1, 2);
  x[1] = wrong<8, 4, 1>(Acc8(::mac8(aie::zeros<acc48, 8>(), a, 0, 0x1c181410, 2, 0x3210, b, 0, 0, 1)), a, b, 1, 2);
  x[2] = wrong<8, 4, 1>(Acc8(::mul8(a.grow<64>(1), 32, 0x1c181410, 2, 0x3210, b, 0, 0, 1)), a, b, 1, 2);
  const Acc8 left = ::mul8(m, 0, 0x44440000, 1, b, 0, 0x32103210, 4);
  x[3] = wrong<2, 4, 4>(Acc8(::mac8(left, m, 2, 0x44440000, 1, b, 8, 0x32103210, 4)), m, b, 1, 16);
  x[4] = wrong<2, 2, 4>(Long8(::lmul8(n, 0, 0x22220000, 1, b, 0, 0x32103210, 4)), n, b, 1, 17);
  x[5] = wrong<2, 2, 4>(Acc8(::mul8(a, 0, 0x22220000, 1, m.extract<8>(0), 0, 0x32103210, 4)), a, m, 1, 16);
  x[6] = wrong<4, 1, 4>(Acc16(::mul16(n, 0, 0x11110000, 0x33332222, b, 0, 0x32103210, 0x32103210)), n, b, 1, 16);
  const Long8 first = ::lmul8(n, 0, 0x22220000, m.extract<8>(0), 0, 0x32103210);
  x[7] = wrong<2, 2, 4>(Long8(::lmac8(first, n, 1, 0x22220000, m.extract<8>(0), 4, 0x32103210)), n, m, 1, 32);
  return x;
}

// The manual's example: the pair 0x24 picks lanes 8, 9 and 14, 15, and the square 0x2103 deals them as (15, 8) and (9, 14).
INTEGERS(manual_square, int32, 8) {
  V<int16, 32> indices;
  for (int i = 0; i < 32; ++i) indices[i] = i;
  auto z = aie::zeros<int16, 16>();
  z[0] = 100 * x[0];
  z[1] = 1;
  return Acc8(::mul8(indices, knob("XSTART"), 0x24, knob("XSTEP"), knob("SQUARE", 0x2103), z, 0, 0, 1)).to_vector<int32>();
}

INTEGERS(odd_byte_step, int32, 8) {
  const auto z = x.cast_to<int8>();
  return Acc8(::mul8(z.grow<128>(), 0, 0, knob("XSTEP"), 0x3120, z, 0, 0, knob("ZSTEP"), 0x3210)).to_vector<int32>();
}

static Acc16 twice(Ints x) { return aie::concat(Acc8(x, knob("UP")), Acc8(x, knob("UP"))); }

INTEGERS(to_int8, int8, 16) { return twice(x).to_vector<int8>(knob("DOWN")); }
INTEGERS(to_uint8, uint8, 16) { return twice(x).to_vector<uint8>(knob("DOWN")); }
INTEGERS(to_int16, int16, 8) { return Acc8(x, knob("UP")).to_vector<int16>(knob("DOWN")); }
INTEGERS(to_int32, int32, 8) { return Long8(x, knob("UP")).to_vector<int32>(knob("DOWN")); }

INTEGERS(squared, int32, 8) {
  Acc8 acc = aie::zeros<acc48, 8>();
  const auto z = aie::broadcast<int16, 16>(-32768);
  for (int i = knob("TIMES"); i; --i) acc = ::mac8(acc, x.grow<16>(), 0, 0x76543210, 0, z, 0, 0, 0);
  return acc.to_vector<int32>(40);
}

INTEGERS(reversed, int32, 8) { return V<int32, 16>(::shuffle16(x.grow<16>(1), 9, 0, 0xf0123456)).extract<8>(1); }
INTEGERS(rectified, int32, 8) { return aie::select(aie::max(x, aie::sub(x, x)), aie::min(aie::add(x, x), 7), aie::lt(3, x)); }
INTEGERS(narrow_lanes, int8, 32) {
  const auto bytes = x.cast_to<int8>();
  return aie::downshift(aie::select(aie::max(bytes, int8(-2)), int8(100), aie::eq(bytes, int8(0))), 1);
}

// The second column is undefined, and is multiplied by FACTOR.
static Acc8 with_undefined_column(Ints x) {
  auto z = aie::broadcast<int16, 16>(1);
  z[1] = knob("FACTOR");
  return ::mul8(x.grow<16>(), 0, 0x76543210, 8, z, 0, 0, 1);
}

INTEGERS(undefined_column, int32, 8) { return with_undefined_column(x).to_vector<int32>(); }
INTEGERS(undefined_column_bytes, int8, 16) { return with_undefined_column(x).grow<16>().to_vector<int8>(); }
INTEGERS(undefined_bytes, int32, 8) {
  const auto z = x.extract<4>(0).cast_to<int8>().grow<32>();
  return Acc8(::mul8(aie::broadcast<int8, 128>(knob("FACTOR")), 0, 0, 0, 0x3120, z, 2, 0, 2, 0x3210)).to_vector<int32>();
}

// x * 2^16 + 0xad5b, less the same, whatever bits lie between.
INTEGERS(any_bits, int32, 8) {
  const Ints sum = aie::add(Acc8(x, 16).to_vector<int32>(), 0xad5b);
  return aie::downshift(Long8(sum).to_vector<int32>(), 16);
}

template <class T> static void copied(input_stream<T>* in, output_stream<T>* out) { writeincr(out, readincr_v<16 / sizeof(T)>(in)); }

CASE(copy_int8) { alone(copied<int8>); }
CASE(copy_uint8) { alone(copied<uint8>); }
CASE(copy_int16) { alone(copied<int16>); }
CASE(copy_int32) { alone(copied<int32>); }

template <class First, class Second> static void chain(First* first, Second* second) {
  const adf::kernel a = at(first, 0), b = at(second, 1);
  between_plios(a, b);
  adf::connect(a.out[0], b.in[0]);
}

CASE(bits_as_floats) {
  chain(+[](input_stream<int16>* in, Out out) { writeincr(out, readincr_v<16>(in).cast_to<float>()); },
        +[](In in, output_stream<int16>* out) {
          Floats words;
          for (int i = 0; i < 8; ++i) words.set(readincr(in), i);
          writeincr(out, aie::accum<accfloat, 8>(words).to_vector<float>().cast_to<int16>());
        });
}

template <class Written, class Read> static void cascade_of() {
  chain(+[](input_stream<int32>* in, output_cascade<Written>* out) { writeincr(out, aie::accum<Written, 8>(readincr_v<8>(in), 40)); },
        +[](input_cascade<Read>* in, output_stream<int32>* out) { writeincr(out, readincr_v<8>(in).template to_vector<int32>(40)); });
}

CASE(cascade_48) { cascade_of<acc48, acc48>(); }
CASE(cascade_80) { cascade_of<acc80, acc80>(); }
CASE(cascade_mixed) { cascade_of<acc48, acc80>(); }

CASE(narrow_buffer) {
  const adf::kernel k = alone(+[](adf::input_buffer<int8>& in, adf::output_buffer<int8>& out) {
    aie::store_v((int32*)out.data(), aie::load_v<4>((int32*)in.data() + knob("AT")));
  });
  adf::dimensions(k.in[0]) = {knob("SAMPLES", 16)};
  adf::dimensions(k.out[0]) = {16};
}

static void scalars_out(input_stream<int16>* in, output_stream<int16>* out) {
  const auto samples = readincr_v<8>(in);
  for (int i = 0; i < 8; ++i) writeincr(out, samples[i]);
}

static void scalars_in(input_stream<int16>* in, output_stream<int16>* out) {
  V<int16, 8> samples;
  for (int i = 0; i < 8; ++i) samples[i] = readincr(in);
  writeincr(out, samples);
}

CASE(scalar_read) { alone(scalars_in); }
CASE(scalar_write) { alone(scalars_out); }
CASE(scalar_to_vector) { chain(scalars_out, &copied<int16>); }
CASE(scalar_to_scalar) { chain(scalars_out, scalars_in); }

// Which sample of z each lane takes in its first column.
INTEGERS(byte_lanes_of_z, int32, 8) {
  V<int8, 64> first_column = aie::zeros<int8, 64>();
  V<int8, 32> z;
  first_column[0] = first_column[1] = 1;
  for (int i = 0; i < 32; ++i) z[i] = int8(i * x[0]);
  const Acc16 sums = ::mul16(first_column, 0, 0, 4, 0x1010, z, 0, 0x43322110, 2, knob("SQUARE", 0x3210));
  return sums.extract<8>(knob("HALF")).to_vector<int32>();
}
