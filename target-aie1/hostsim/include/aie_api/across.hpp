// Operations across the lanes of one vector.
#pragma once

#include "vector.hpp"

namespace hostsim {

template <class T, unsigned N> T reduced(Op op, const aie::vector<T, N>& lanes) {
  T out;
  reduce(op, element<T>, &out, &lanes, N);
  return out;
}

template <class T, unsigned N> aie::vector<T, N / 2> filtered(const aie::vector<T, N>& lanes, unsigned chunk, bool odd) {
  aie::vector<T, N / 2> out;
  filter(element<T>, &out, &lanes, N, chunk, odd);
  return out;
}

} // namespace hostsim

namespace aie {

template <class T, unsigned N> T reduce_add(const vector<T, N>& lanes) { return hostsim::reduced(hostsim::Op::add, lanes); }
template <class T, unsigned N> T reduce_min(const vector<T, N>& lanes) { return hostsim::reduced(hostsim::Op::min, lanes); }
template <class T, unsigned N> T reduce_max(const vector<T, N>& lanes) { return hostsim::reduced(hostsim::Op::max, lanes); }

template <class T, unsigned N> auto filter_even(const vector<T, N>& lanes, unsigned chunk = 1) { return hostsim::filtered(lanes, chunk, false); }
template <class T, unsigned N> auto filter_odd(const vector<T, N>& lanes, unsigned chunk = 1) { return hostsim::filtered(lanes, chunk, true); }

} // namespace aie
