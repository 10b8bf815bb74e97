// aie::accum. AIE1 keeps float accumulators in ordinary vector registers.
#pragma once

#include "vector.hpp"

namespace aie {

template <class Tag, unsigned N> class accum : public hostsim::Register<float, N> {
  static_assert(__is_same(Tag, accfloat), "the emulated accumulator is accfloat");
  using Base = hostsim::Register<float, N>;

public:
  using value_type = Tag;
  static constexpr unsigned size() { return N; }

  accum() { hostsim::poison(this, N); }

  // From an intrinsic's result, but not implicitly from a vector, which shares the base class.
  template <class Native> requires(__is_same(Native, Base))
  accum(const Native& native) : Base(native) {}

  // Floats ignore the shift in these three.
  explicit accum(const vector<float, N>& lanes, int = 0) : Base(lanes) {}
  void from_vector(const vector<float, N>& lanes, int = 0) { *this = accum(lanes); }
  template <class T = float> vector<T, N> to_vector(int = 0) const {
    static_assert(__is_same(T, float), "accfloat converts to float only");
    return static_cast<const Base&>(*this);
  }
};

template <class Tag, unsigned N> requires(__is_same(Tag, accfloat))
accum<Tag, N> zeros() { return hostsim::Register<float, N>{}; }

} // namespace aie
