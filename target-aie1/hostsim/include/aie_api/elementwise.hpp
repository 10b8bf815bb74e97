// Lane-wise arithmetic, comparison and selection. A scalar operand has exactly the element type.
#pragma once

#include "mask.hpp"
#include "vector.hpp"

namespace hostsim {

template <class T, unsigned N> aie::vector<T, N> arithmetic(Op op, Operand a, Operand b) {
  aie::vector<T, N> out;
  lanewise(op, element<T>, &out, a, b, N);
  return out;
}

template <class T, unsigned N> aie::vector<T, N> bitwise(Op op, Operand a, Operand b) {
  static_assert(!__is_same(T, float), "bit operations take integer lanes");
  return arithmetic<T, N>(op, a, b);
}

template <class T, unsigned N> aie::mask<N> comparison(Op op, Operand a, Operand b) {
  return {compare(op, element<T>, a, b, N)};
}

template <class T, unsigned N> aie::vector<T, N> selection(Operand a, Operand b, const aie::mask<N>& mask) {
  aie::vector<T, N> out;
  select(element<T>, &out, a, b, mask.hostsim_bits, N);
  return out;
}

template <class T, unsigned N> aie::vector<T, N> shifted(const aie::vector<T, N>& in, unsigned up, unsigned down) {
  aie::vector<T, N> out;
  shift(element<T>, &out, &in, up, down, N);
  return out;
}

} // namespace hostsim

namespace aie {

#define HOSTSIM_BINARY(name, kind)                                                        \
  template <class T, unsigned N> auto name(const vector<T, N>& a, const vector<T, N>& b) { \
    return hostsim::kind<T, N>(hostsim::Op::name, {&a, 1}, {&b, 1});                      \
  }                                                                                       \
  template <class T, unsigned N> auto name(const vector<T, N>& a, T b) {                  \
    return hostsim::kind<T, N>(hostsim::Op::name, {&a, 1}, {&b, 0});                      \
  }                                                                                       \
  template <class T, unsigned N> auto name(T a, const vector<T, N>& b) {                  \
    return hostsim::kind<T, N>(hostsim::Op::name, {&a, 0}, {&b, 1});                      \
  }

HOSTSIM_BINARY(add, arithmetic)
HOSTSIM_BINARY(sub, arithmetic)
HOSTSIM_BINARY(min, arithmetic)
HOSTSIM_BINARY(max, arithmetic)
HOSTSIM_BINARY(lt, comparison)
HOSTSIM_BINARY(ge, comparison)
HOSTSIM_BINARY(eq, comparison)
HOSTSIM_BINARY(bit_and, bitwise)
HOSTSIM_BINARY(bit_or, bitwise)
HOSTSIM_BINARY(bit_xor, bitwise)

#undef HOSTSIM_BINARY

template <class A, class B> auto gt(const A& a, const B& b) { return lt(b, a); }
template <class A, class B> auto le(const A& a, const B& b) { return ge(b, a); }
template <class A, class B> auto neq(const A& a, const B& b) { return ~eq(a, b); }

template <class T, unsigned N> vector<T, N> neg(const vector<T, N>& a) {
  static_assert(!__is_same(T, uint8), "neg takes signed lanes");
  return hostsim::arithmetic<T, N>(hostsim::Op::neg, {&a, 1}, {&a, 1});
}

template <class T, unsigned N> vector<T, N> abs(const vector<T, N>& a) {
  return hostsim::arithmetic<T, N>(hostsim::Op::abs, {&a, 1}, {&a, 1});
}

template <class T, unsigned N> vector<T, N> select(const vector<T, N>& a, const vector<T, N>& b, const mask<N>& m) {
  return hostsim::selection<T, N>({&a, 1}, {&b, 1}, m);
}

template <class T, unsigned N> vector<T, N> select(const vector<T, N>& a, T b, const mask<N>& m) {
  return hostsim::selection<T, N>({&a, 1}, {&b, 0}, m);
}

template <class T, unsigned N> vector<T, N> select(T a, const vector<T, N>& b, const mask<N>& m) {
  return hostsim::selection<T, N>({&a, 0}, {&b, 1}, m);
}

template <class T, unsigned N> requires(!__is_same(T, float))
vector<T, N> upshift(const vector<T, N>& a, unsigned bits) { return hostsim::shifted(a, bits, 0); }

template <class T, unsigned N> requires(!__is_same(T, float))
vector<T, N> downshift(const vector<T, N>& a, unsigned bits) { return hostsim::shifted(a, 0, bits); }

inline float inv(float value) { return hostsim::reciprocal(value); }

} // namespace aie
