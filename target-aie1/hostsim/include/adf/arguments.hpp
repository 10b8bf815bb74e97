// The types of a kernel's arguments, and scalar access to streams.
#pragma once

#include "../hostsim/core.hpp"

namespace hostsim {

template <class T, class Emulated> struct PortArgument {
  static_assert(__is_same(T, Emulated), "streams and buffers of float and cascades of accfloat are emulated");
  using value_type = T;
  Port* hostsim_port;
};

template <class T> struct BufferArgument : PortArgument<T, float> {
  T* data() const { return static_cast<T*>(buffer_data(this->hostsim_port)); }
};

} // namespace hostsim

template <class T> struct input_stream : hostsim::PortArgument<T, float> {};
template <class T> struct output_stream : hostsim::PortArgument<T, float> {};
template <class T> struct input_cascade : hostsim::PortArgument<T, accfloat> {};
template <class T> struct output_cascade : hostsim::PortArgument<T, accfloat> {};

namespace adf {
template <class T> struct input_buffer : hostsim::BufferArgument<T> {};
template <class T> struct output_buffer : hostsim::BufferArgument<T> {};
} // namespace adf

inline float readincr(input_stream<float>* stream) {
  float value;
  hostsim::read_words(stream->hostsim_port, &value, 1);
  return value;
}

inline void writeincr(output_stream<float>* stream, float value, bool tlast = false) {
  hostsim::write_words(stream->hostsim_port, &value, 1, tlast);
}
