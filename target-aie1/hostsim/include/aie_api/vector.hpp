// aie::vector, and the operations that only move lanes between registers.
#pragma once

#include "../hostsim/core.hpp"

namespace aie {

template <class T, unsigned N> class vector : public hostsim::Register<T, N> {
public:
  using value_type = T;
  static constexpr unsigned size() { return N; }

  vector() { hostsim::poison(this, N * sizeof(T) / 4); }
  vector(const hostsim::Register<T, N>& native) : hostsim::Register<T, N>(native) {}

  T get(unsigned lane) const { return this->hostsim_lanes[hostsim::checked_index(lane, N, "get")]; }
  void set(T value, unsigned lane) { this->hostsim_lanes[hostsim::checked_index(lane, N, "set")] = value; }
  T operator[](unsigned lane) const { return get(lane); }
  T& operator[](unsigned lane) { return this->hostsim_lanes[hostsim::checked_index(lane, N, "[]")]; }

  template <unsigned M> vector<T, M> extract(unsigned piece) const {
    static_assert(M <= N, "extract cannot widen a vector");
    vector<T, M> out;
    __builtin_memcpy(out.hostsim_lanes, this->hostsim_lanes + M * hostsim::checked_index(piece, N / M, "extract"), sizeof out);
    return out;
  }

  template <unsigned M> vector& insert(unsigned piece, const vector<T, M>& part) {
    static_assert(M <= N, "the inserted vector is the wider one");
    __builtin_memmove(this->hostsim_lanes + M * hostsim::checked_index(piece, N / M, "insert"), part.hostsim_lanes, sizeof part);
    return *this;
  }

  template <unsigned M> vector<T, M> grow(unsigned piece = 0) const {
    static_assert(M >= N, "grow cannot narrow a vector");
    return vector<T, M>().insert(piece, *this);
  }

  template <class U> vector<U, N * sizeof(T) / sizeof(U)> cast_to() const {
    vector<U, N * sizeof(T) / sizeof(U)> out;
    __builtin_memcpy(out.hostsim_lanes, this->hostsim_lanes, sizeof out);
    return out;
  }

  template <class U = int16> requires(sizeof(T) == 1 && sizeof(U) == 2)
  vector<U, N> unpack() const { return repacked<U>(); }

  template <class U = int8> requires(sizeof(T) == 2 && sizeof(U) == 1)
  vector<U, N> pack() const { return repacked<U>(); }

private:
  template <class U> vector<U, N> repacked() const {
    vector<U, N> out;
    hostsim::repack(&out, hostsim::element<U>, this, hostsim::element<T>, N);
    return out;
  }
};

template <class T, unsigned N, class... Rest>
vector<T, N * (1 + sizeof...(Rest))> concat(const vector<T, N>& first, const Rest&... rest) {
  static_assert((__is_same(Rest, vector<T, N>) && ...), "concat joins vectors of one type and size");
  vector<T, N * (1 + sizeof...(Rest))> out;
  unsigned piece = 0;
  out.insert(piece, first);
  (out.insert(++piece, rest), ...);
  return out;
}

template <class T, unsigned N> vector<T, N> broadcast(T value) {
  vector<T, N> out;
  hostsim::broadcast(hostsim::element<T>, &out, &value, N);
  return out;
}

template <class T, unsigned N> requires(!hostsim::is_accumulator(hostsim::element<T>))
vector<T, N> zeros() { return hostsim::Register<T, N>{}; }

} // namespace aie
