// The older form of a buffer argument, which keeps a position that wraps at the window's end.
#pragma once

#include "arguments.hpp"

namespace hostsim {

template <class T> struct WindowArgument : SampleArgument<T> {
  T* ptr; // The start of the window. It does not follow the position.
  unsigned hostsim_position = 0;
  T* hostsim_advance(unsigned samples) { return static_cast<T*>(advance_window(this->hostsim_port, hostsim_position, samples)); }
};

} // namespace hostsim

template <class T> struct input_window : hostsim::WindowArgument<T> {};
template <class T> struct output_window : hostsim::WindowArgument<T> {};

template <class T> T window_readincr(input_window<T>* window) { return *window->hostsim_advance(1); }
template <class T> void window_writeincr(output_window<T>* window, typename output_window<T>::value_type value) { *window->hostsim_advance(1) = value; }
