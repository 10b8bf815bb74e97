// Vector loads and stores.
#pragma once

#include "vector.hpp"

namespace aie {

template <unsigned N, class T> vector<T, N> load_v(const T* address) {
  vector<T, N> out;
  hostsim::load(&out, address, sizeof out);
  return out;
}

template <unsigned N, class T> vector<T, N> load_unaligned_v(const T* address, unsigned aligned_elements = 1) {
  vector<T, N> out;
  hostsim::load_unaligned(&out, address, sizeof out, aligned_elements * sizeof(T));
  return out;
}

template <class T, unsigned N> T* store_v(T* address, const vector<T, N>& lanes) {
  hostsim::store(address, &lanes, sizeof lanes);
  return address;
}

template <class T, unsigned N> T* store_unaligned_v(T* address, const vector<T, N>& lanes, unsigned aligned_elements = 1) {
  hostsim::store_unaligned(address, &lanes, sizeof lanes, aligned_elements * sizeof(T));
  return address;
}

} // namespace aie
