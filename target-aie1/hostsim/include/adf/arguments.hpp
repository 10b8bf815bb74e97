// The types of a kernel's arguments, and scalar access to streams.
#pragma once

#include "../hostsim/core.hpp"

namespace hostsim {

template <class T> struct SampleArgument {
  static_assert(is_sample(element<T>), "streams and buffers of float, int8, uint8, int16 and int32 are emulated");
  using value_type = T;
  Port* hostsim_port;
};

template <class Tag> struct CascadeArgument {
  static_assert(__is_same(Tag, accfloat) || __is_same(Tag, acc48) || __is_same(Tag, acc80), "a cascade carries accfloat, acc48 or acc80");
  using value_type = Tag;
  Port* hostsim_port;
};

template <class T> struct BufferArgument : SampleArgument<T> {
  T* data() const { return static_cast<T*>(buffer_data(this->hostsim_port)); }
};

} // namespace hostsim

template <class T> struct input_stream : hostsim::SampleArgument<T> {};
template <class T> struct output_stream : hostsim::SampleArgument<T> {};
template <class T> struct input_cascade : hostsim::CascadeArgument<T> {};
template <class T> struct output_cascade : hostsim::CascadeArgument<T> {};
// A cascade as Vitis 2022.2 spells it.
template <> struct input_stream<accfloat> : input_cascade<accfloat> {};
template <> struct output_stream<accfloat> : output_cascade<accfloat> {};

namespace adf {
template <class T> struct input_buffer : hostsim::BufferArgument<T> {};
template <class T> struct output_buffer : hostsim::BufferArgument<T> {};
} // namespace adf

template <class T> T readincr(input_stream<T>* stream) {
  T value;
  hostsim::read_sample(stream->hostsim_port, &value, hostsim::element<T>);
  return value;
}

template <class T> void writeincr(output_stream<T>* stream, typename output_stream<T>::value_type value, bool tlast = false) {
  hostsim::write_sample(stream->hostsim_port, &value, hostsim::element<T>, tlast);
}
