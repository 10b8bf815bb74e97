// Many small graphs in one program. The environment's CASE picks one.
#pragma once

#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

using In = input_stream<float>*;
using Out = output_stream<float>*;
using BufferIn = adf::input_buffer<float>&;
using BufferOut = adf::output_buffer<float>&;
using Floats = aie::vector<float, 8>;
using Ints = aie::vector<int32, 8>;

struct Case {
  static inline const Case* last;
  const Case* previous;
  const char* name;
  void (*build)();
  Case(const char* name, void (*build)()) : previous(last), name(name), build(build) { last = this; }
};

#define CASE(name)                             \
  static void name##_graph();                  \
  static Case name##_case(#name, name##_graph); \
  static void name##_graph()

// One kernel between the PLIOs, which maps the vector `x` to the one it returns.
#define LANES(name)                           \
  static Floats name##_lanes(Floats x);       \
  CASE(name) { alone(mapped<name##_lanes>); } \
  static Floats name##_lanes([[maybe_unused]] Floats x)

// A number from the environment.
int knob(const char* name, int otherwise = 0);

inline adf::input_plio input;
inline adf::output_plio output;

// Kernels are named a and b in the order of their creation.
adf::kernel placed(adf::kernel k, int column, int row);
template <class... A> adf::kernel at(void (*function)(A...), int column, int row = 0) {
  return placed(adf::kernel::create(function), column, row);
}

inline void between_plios(adf::kernel first, adf::kernel last) {
  adf::connect(input.out[0], first.in[0]);
  adf::connect(last.out[0], output.in[0]);
}

template <class... A> adf::kernel alone(void (*function)(A...)) {
  const adf::kernel k = at(function, 10, 2);
  between_plios(k, k);
  return k;
}

template <Floats (*lanes)(Floats)> void mapped(In in, Out out) { writeincr(out, lanes(readincr_v<8>(in))); }
inline void copy(In in, Out out) { writeincr(out, readincr_v<8>(in)); }
inline void to_buffer(In in, BufferOut out) { aie::store_v(out.data(), readincr_v<8>(in)); }
inline void from_buffer(BufferIn in, Out out) { writeincr(out, aie::load_v<8>(in.data())); }
