// Derives a kernel's ports from its function type, and calls it.
#pragma once

#include "../hostsim/builder.hpp"
#include "window.hpp"

namespace hostsim {

template <class Object, Transport transport, bool is_input> struct Bound {
  static constexpr PortType type{transport, is_input, element<typename Object::value_type>};
  Object object;
  explicit Bound(Port**& next) {
    object.hostsim_port = *next++;
    if constexpr (requires { object.ptr; }) object.ptr = static_cast<decltype(object.ptr)>(buffer_data(object.hostsim_port));
  }
  operator Object*() { return &object; }
  operator Object&() { return object; }
};

template <class A> struct Argument {
  static_assert(sizeof(Argument<A>*) == 0, "a kernel takes pointers to streams, cascades and windows, and references to buffers");
};
template <class T> struct Argument<input_stream<T>*> { using bound = Bound<input_stream<T>, Transport::stream, true>; };
template <class T> struct Argument<output_stream<T>*> { using bound = Bound<output_stream<T>, Transport::stream, false>; };
template <class T> struct Argument<input_cascade<T>*> { using bound = Bound<input_cascade<T>, Transport::cascade, true>; };
template <class T> struct Argument<output_cascade<T>*> { using bound = Bound<output_cascade<T>, Transport::cascade, false>; };
template <class T> struct Argument<input_window<T>*> { using bound = Bound<input_window<T>, Transport::buffer, true>; };
template <class T> struct Argument<output_window<T>*> { using bound = Bound<output_window<T>, Transport::buffer, false>; };
template <class T> struct Argument<adf::input_buffer<T>&> { using bound = Bound<adf::input_buffer<T>, Transport::buffer, true>; };
template <class T> struct Argument<adf::output_buffer<T>&> { using bound = Bound<adf::output_buffer<T>, Transport::buffer, false>; };
template <> struct Argument<input_stream<accfloat>*> { using bound = Bound<input_stream<accfloat>, Transport::cascade, true>; };
template <> struct Argument<output_stream<accfloat>*> { using bound = Bound<output_stream<accfloat>, Transport::cascade, false>; };
template <class T, unsigned long N> struct Argument<const T (&)[N]> {
  struct bound {
    using Array = const T[N];
    static constexpr PortType type{Transport::parameter, true, element<T>, sizeof(Array)};
    Array& array;
    explicit bound(Port**& next) : array(*static_cast<Array*>(parameter_data(*next++))) {}
    operator Array&() { return array; }
  };
};

template <class... A> struct Call {
  Call(void (*function)(A...), typename Argument<A>::bound... arguments) { function(arguments...); }

  // A constructor, because only a braced list is evaluated from left to right.
  static void with_ports(void (*function)(), Port** ports) {
    Call{reinterpret_cast<void (*)(A...)>(function), typename Argument<A>::bound(ports)...};
  }
};

template <class... A> Node* add_kernel(void (*function)(A...)) {
  const PortType types[] = {Argument<A>::bound::type..., PortType{}};
  return add_kernel({reinterpret_cast<void (*)()>(function), Call<A...>::with_ports}, types, sizeof...(A));
}

} // namespace hostsim
