// Vector access to streams, windows and cascades.
#pragma once

#include "../adf/window.hpp"
#include "aie.hpp"

template <unsigned N, class T> requires(!__is_same(T, accfloat)) aie::vector<T, N> readincr_v(input_stream<T>* stream) {
  aie::vector<T, N> out;
  hostsim::read_words(stream->hostsim_port, &out, sizeof out / 4);
  return out;
}

template <class T, unsigned N> void writeincr(output_stream<T>* stream, const aie::vector<T, N>& lanes, bool tlast = false) {
  hostsim::write_words(stream->hostsim_port, &lanes, sizeof lanes / 4, tlast);
}

// Deprecated. As in AMD's header, it drops `tlast`.
template <unsigned N, class T> void writeincr_v(output_stream<T>* stream, const aie::vector<T, N>& lanes, bool /* tlast */ = false) {
  writeincr(stream, lanes);
}

template <unsigned N, class T> aie::vector<T, N> window_readincr_v(input_window<T>* window) { return aie::load_v<N>(window->hostsim_advance(N)); }

template <class T, unsigned N> void window_writeincr(output_window<T>* window, const aie::vector<T, N>& lanes) {
  aie::store_v(window->hostsim_advance(N), lanes);
}

// The narrowest integer accumulators are a whole transfer already.
template <unsigned N, class Tag> aie::accum<Tag, N> readincr_v(input_cascade<Tag>* cascade) {
  static_assert(N % 8 == 0 || !__is_same(Tag, accfloat), "a cascade transfer is 8 accfloat lanes");
  aie::accum<Tag, N> out;
  hostsim::read_words(cascade->hostsim_port, &out, sizeof out / 4);
  return out;
}

template <class Tag, unsigned N> void writeincr(output_cascade<Tag>* cascade, const aie::accum<Tag, N>& lanes) {
  static_assert(N % 8 == 0 || !__is_same(Tag, accfloat), "a cascade transfer is 8 accfloat lanes");
  hostsim::write_words(cascade->hostsim_port, &lanes, sizeof lanes / 4, false);
}
