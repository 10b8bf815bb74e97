// The API's products: lane by lane, of matrices, and sliding. Each counts the intrinsics that AMD's headers expand it to.
#pragma once

#include "accum.hpp"
#include "intrinsics.hpp"

namespace hostsim {

template <class A, class B> constexpr bool multiplies = __is_same(A, float) == __is_same(B, float) && sizeof(A) + sizeof(B) != 5;

template <class A, class B, class Tag> struct product_tag {
  static_assert(multiplies<A, B>, "AIE1 multiplies neither an integer by a float nor 8 bits by 32");
  static_assert(__is_same(A, float) == __is_same(Tag, accfloat), "accfloat holds the products of floats, and only accfloat");
  static_assert(element<Tag> != Element::acc48 || sizeof(A) + sizeof(B) < 8, "int32 times int32 needs acc80");
  static_assert(element<Tag> != Element::acc80 || sizeof(A) + sizeof(B) >= 6, "acc80 needs an int32 factor");
  using type = Tag;
};
template <class A, class B> struct product_tag<A, B, accauto> : product_tag<A, B, acc48> {};
template <> struct product_tag<int32, int32, accauto> { using type = acc80; };
template <> struct product_tag<float, float, accauto> { using type = accfloat; };

template <class A, class B, class Tag, unsigned N> using Product = aie::accum<typename product_tag<A, B, Tag>::type, N>;

// What adds nothing to a product. Among floats only -0 keeps the sign of a zero.
template <class Acc> Acc empty_sum() {
  Acc acc = aie::zeros<typename Acc::value_type, Acc::size()>();
  if constexpr (__is_same(typename Acc::value_type, accfloat)) {
    for (float& lane : acc.hostsim_lanes) lane = -0.0f;
  }
  return acc;
}

template <class T, unsigned N> Lane lane(const Register<T, N>& lanes, unsigned index) { return {&lanes, element<T>, index % N}; }

template <class Tag, unsigned N> void accumulate(aie::accum<Tag, N>& acc, unsigned index, Op op, Lane a, Lane b) {
  accumulate(&acc.hostsim_lanes[index], element<Tag>, op, a, b);
}

template <class Tag, unsigned N, class A, class B>
Product<A, B, Tag, N> lane_products(aie::accum<Tag, N> acc, Op op, const Register<A, N>& a, const Register<B, N>& b) {
  static_assert(element<Tag> != Element::acc80 || sizeof(A) == 4, "int16 times int32 has no acc80 form");
  for (unsigned i = 0; i < N; ++i) accumulate(acc, i, op, lane(a, i), lane(b, i));
  const unsigned at_once = element<Tag> == Element::acc48 && sizeof(B) < 4 ? 16 : 8;
  const unsigned unpacks = ((sizeof(A) == 1) + (sizeof(B) == 1)) * ((N + 31) / 32);
  count_vector_ops((N + at_once - 1) / at_once + unpacks);
  return acc;
}

template <class T> concept Scalar = is_sample(element<T>);

template <unsigned N, Scalar T> aie::vector<T, N> as_lanes(T value) { return aie::broadcast<T, N>(value); }
template <unsigned N, class T> const aie::vector<T, N>& as_lanes(const aie::vector<T, N>& lanes) { return lanes; }

// Shape {M, K, N} takes so many intrinsics. The lists end in the first shape that takes none.
struct Shape {
  unsigned m, k, n, intrinsics;
};

template <class A, class B> constexpr unsigned mmul_intrinsics(unsigned m, unsigned k, unsigned n) {
  constexpr Shape floats[] = {{2, 2, 2, 2}, {4, 2, 2, 2}, {2, 4, 4, 4}, {4, 2, 4, 4}, {4, 4, 2, 4}, {2, 4, 2, 2}, {4, 4, 1, 2}, {2, 8, 2, 4}, {}};
  constexpr Shape integers[3][3][9] = {
      {{{1, 16, 8, 1}, {2, 8, 8, 1}, {4, 8, 4, 1}, {2, 16, 8, 2}, {4, 8, 8, 2}, {4, 16, 4, 2}, {8, 8, 4, 2}, {4, 16, 8, 4}},
       {{4, 4, 4, 2}, {4, 4, 8, 4}, {8, 8, 1, 4}},
       {}},
      {{{4, 4, 4, 1}, {4, 4, 8, 2}, {4, 8, 4, 2}, {8, 4, 4, 2}},
       {{2, 4, 8, 2}, {4, 2, 8, 2}, {4, 4, 4, 2}, {4, 4, 8, 4}, {8, 8, 1, 4}},
       {{4, 2, 2, 1}, {2, 4, 8, 4}, {4, 4, 4, 4}}},
      {{},
       {{2, 2, 4, 1}, {2, 2, 8, 2}, {2, 4, 4, 2}, {4, 2, 4, 2}, {4, 4, 2, 2}, {2, 4, 8, 4}, {4, 4, 4, 4}},
       {{2, 2, 2, 1}, {2, 4, 2, 2}, {4, 2, 2, 2}, {4, 4, 1, 2}, {2, 4, 4, 4}, {2, 8, 2, 4}, {4, 2, 4, 4}, {4, 4, 2, 4}}}};
  const Shape* shape = __is_same(A, float) ? floats : integers[sizeof(A) / 2][sizeof(B) / 2];
  while (shape->intrinsics && (shape->m != m || shape->k != k || shape->n != n)) ++shape;
  return shape->intrinsics;
}

} // namespace hostsim

namespace aie {

// Either factor may be a scalar.
#define HOSTSIM_PRODUCT(mac, mul, op, First, Second)                                                              \
  template <class Tag, unsigned N, hostsim::Scalar A, hostsim::Scalar B> auto mac(const accum<Tag, N>& acc, First a, Second b) { \
    return hostsim::lane_products(acc, hostsim::Op::op, hostsim::as_lanes<N>(a), hostsim::as_lanes<N>(b));         \
  }                                                                                                               \
  template <class Tag = accauto, unsigned N, hostsim::Scalar A, hostsim::Scalar B> auto mul(First a, Second b) {  \
    return mac(hostsim::empty_sum<hostsim::Product<A, B, Tag, N>>(), a, b);                                       \
  }
#define HOSTSIM_LANES(T) const vector<T, N>&

HOSTSIM_PRODUCT(mac, mul, add, HOSTSIM_LANES(A), HOSTSIM_LANES(B))
HOSTSIM_PRODUCT(mac, mul, add, HOSTSIM_LANES(A), B)
HOSTSIM_PRODUCT(mac, mul, add, A, HOSTSIM_LANES(B))
HOSTSIM_PRODUCT(msc, negmul, sub, HOSTSIM_LANES(A), HOSTSIM_LANES(B))
HOSTSIM_PRODUCT(msc, negmul, sub, HOSTSIM_LANES(A), B)
HOSTSIM_PRODUCT(msc, negmul, sub, A, HOSTSIM_LANES(B))

#undef HOSTSIM_LANES
#undef HOSTSIM_PRODUCT

// C = A B, each row-major. On AIE1 a default-constructed C is undefined, whatever AMD's documentation says.
template <unsigned Rows, unsigned Depth, unsigned Columns, class A, class B = A, class Tag = accauto> class mmul {
  static constexpr unsigned intrinsics = hostsim::mmul_intrinsics<A, B>(Rows, Depth, Columns);
  static_assert(intrinsics, "AIE1 has no mmul of this shape for these types");

public:
  static constexpr unsigned M = Rows, K = Depth, N = Columns, size_A = M * K, size_B = K * N, size_C = M * N;
  using accum_type = hostsim::Product<A, B, Tag, size_C>;
  static constexpr unsigned size() { return size_C; }

  mmul() {}
  mmul(const accum_type& acc) : sums_(acc) {}
  template <class T> mmul(const vector<T, size_C>& lanes, int shift = 0) : sums_(lanes, shift) {}

  accum_type to_accum() const { return sums_; }
  operator accum_type() const { return sums_; }
  template <class T> vector<T, size_C> to_vector(int shift = 0) const { return sums_.template to_vector<T>(shift); }

  void mul(const vector<A, size_A>& a, const vector<B, size_B>& b) {
    if constexpr (has_two_halves) {
      sums_ = sum_of_halves(a, b);
    } else {
      sums_ = hostsim::empty_sum<accum_type>();
      mac(a, b);
    }
  }

  void mac(const vector<A, size_A>& a, const vector<B, size_B>& b) {
    if constexpr (has_two_halves) {
      add(sums_, sum_of_halves(a, b));
    } else {
      add_products(sums_, a, b, 0, 1);
      hostsim::count_vector_ops(intrinsics);
    }
  }

private:
  // These shapes fill the eight lanes with separate sums over even and odd k.
  static constexpr bool has_two_halves = __is_same(A, float) && size_C == 4 && K > 2;

  static void add_products(accum_type& sums, const vector<A, size_A>& a, const vector<B, size_B>& b, unsigned first, unsigned step) {
    for (unsigned i = 0; i < size_C; ++i) {
      for (unsigned k = first; k < K; k += step) {
        hostsim::accumulate(sums, i, hostsim::Op::add, hostsim::lane(a, i / N * K + k), hostsim::lane(b, k * N + i % N));
      }
    }
  }

  static void add(accum_type& sums, const accum_type& more) {
    hostsim::lanewise(hostsim::Op::add, hostsim::Element::float32, &sums, {&sums, 1}, {&more, 1}, size_C);
  }

  static accum_type sum_of_halves(const vector<A, size_A>& a, const vector<B, size_B>& b) {
    accum_type even = hostsim::empty_sum<accum_type>(), odd = even;
    add_products(even, a, b, 0, 2);
    add_products(odd, a, b, 1, 2);
    hostsim::count_vector_ops(intrinsics);
    add(even, odd);
    return even;
  }

  accum_type sums_;
};

// Lane l gains coeff[coeff_start + p * CoeffStep] * data[data_start + l * DataStepY % 16 + p * DataStepX] for each point p.
template <unsigned Lanes, unsigned Points, int CoeffStep, int DataStepX, int DataStepY, class Coeff, class Data, class Tag = accauto>
struct sliding_mul_ops {
  static_assert(__is_same(Coeff, float) && __is_same(Data, float), "only the float form of sliding_mul is emulated");
  static_assert(Lanes == 8 && Points > 0, "a float sliding_mul has 8 lanes and at least one point");
  using accum_type = hostsim::Product<Coeff, Data, Tag, Lanes>;

  template <unsigned C, unsigned D> requires(C <= 8)
  static accum_type mac(accum_type acc, const vector<Coeff, C>& coeff, hostsim::CompileTimeZstart coeff_start, const vector<Data, D>& data, unsigned data_start) {
    for (unsigned l = 0; l < Lanes; ++l) {
      for (unsigned p = 0; p < Points; ++p) {
        hostsim::accumulate(acc, l, hostsim::Op::add, hostsim::lane(coeff, coeff_start.value + p * CoeffStep),
                            hostsim::lane(data, data_start + l * DataStepY % 16 + p * DataStepX));
      }
    }
    hostsim::count_vector_ops(Points);
    return acc;
  }

  template <unsigned C, unsigned D>
  static accum_type mul(const vector<Coeff, C>& coeff, hostsim::CompileTimeZstart coeff_start, const vector<Data, D>& data, unsigned data_start) {
    return mac(hostsim::empty_sum<accum_type>(), coeff, coeff_start, data, data_start);
  }
};

} // namespace aie
