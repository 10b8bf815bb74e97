// aie::accum. AIE1 keeps float accumulators in ordinary vector registers, and integer ones in 48 or 80 bits.
#pragma once

#include "vector.hpp"

namespace hostsim {

template <class Tag, unsigned N> struct storage {
  static_assert(is_accumulator(element<Tag>), "an accumulator is accfloat or acc32 to acc80");
  using type = Accumulator<element<Tag>, N>;
};
template <unsigned N> struct storage<accfloat, N> { using type = Register<float, N>; };

} // namespace hostsim

namespace aie {

template <class Tag, unsigned N> class accum : public hostsim::storage<Tag, N>::type {
  using Base = typename hostsim::storage<Tag, N>::type;
  static constexpr bool is_float = __is_same(Tag, accfloat);

public:
  using value_type = Tag;
  static constexpr unsigned size() { return N; }

  accum() { hostsim::poison(this->hostsim_lanes, N); }

  // From an intrinsic's result, but not implicitly from a vector, which shares the base class.
  template <class Native> requires(__is_same(Native, Base))
  accum(const Native& native) : Base(native) {}

  // Floats ignore the shift in these three.
  template <class T> explicit accum(const vector<T, N>& lanes, int shift = 0) { from_vector(lanes, shift); }

  template <class T> void from_vector(const vector<T, N>& lanes, [[maybe_unused]] int shift = 0) {
    static_assert(is_float == __is_same(T, float), "accfloat is made from float, and only accfloat");
    static_assert(hostsim::element<Tag> != hostsim::Element::acc80 || sizeof(T) > 1, "8-bit lanes do not widen to 80 bits");
    if constexpr (is_float) __builtin_memcpy(this->hostsim_lanes, lanes.hostsim_lanes, sizeof lanes);
    else hostsim::widen(this->hostsim_lanes, hostsim::element<Tag>, &lanes, hostsim::element<T>, shift, N);
  }

  template <class T = float> vector<T, N> to_vector([[maybe_unused]] int shift = 0) const {
    static_assert(is_float == __is_same(T, float), "accfloat converts to float, and only accfloat");
    vector<T, N> out;
    if constexpr (is_float) __builtin_memcpy(out.hostsim_lanes, this->hostsim_lanes, sizeof out);
    else hostsim::narrow(&out, hostsim::element<T>, this->hostsim_lanes, shift, N);
    return out;
  }

  template <unsigned M> accum<Tag, M> extract(unsigned piece) const {
    static_assert(M <= N, "extract cannot widen an accumulator");
    accum<Tag, M> out;
    __builtin_memcpy(out.hostsim_lanes, this->hostsim_lanes + M * hostsim::checked_index(piece, N / M, "extract"), sizeof out);
    return out;
  }

  template <unsigned M> accum& insert(unsigned piece, const accum<Tag, M>& part) {
    static_assert(M <= N, "the inserted accumulator is the wider one");
    __builtin_memmove(this->hostsim_lanes + M * hostsim::checked_index(piece, N / M, "insert"), part.hostsim_lanes, sizeof part);
    return *this;
  }

  template <unsigned M> accum<Tag, M> grow() const { return accum<Tag, M>().insert(0, *this); }
};

template <class Tag, unsigned N, class... Rest>
accum<Tag, N * (1 + sizeof...(Rest))> concat(const accum<Tag, N>& first, const Rest&... rest) {
  static_assert((__is_same(Rest, accum<Tag, N>) && ...), "concat joins accumulators of one type and size");
  accum<Tag, N * (1 + sizeof...(Rest))> out;
  unsigned piece = 0;
  out.insert(piece, first);
  (out.insert(++piece, rest), ...);
  return out;
}

template <class Tag, unsigned N> requires(hostsim::is_accumulator(hostsim::element<Tag>))
accum<Tag, N> zeros() { return typename hostsim::storage<Tag, N>::type{}; }

} // namespace aie
