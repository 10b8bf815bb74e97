// How a project's events lie in the mover's buffers, and which run-time parameters its graph has.
#pragma once

#include <xrt/xrt_graph.h>

#include <cstdint>
#include <vector>

namespace gaia::board {

constexpr size_t word_bytes = 64;

// In the order of the mover's arguments.
struct Buffer {
  bool is_input;
  size_t round_words;
};

// As the mover numbers them.
struct Port {
  const char* plio;
  size_t buffer, first_word, event_bits;
};

struct Parameter {
  const char* name;
  size_t words;
  void (*update)(xrt::graph&, const char* name, const uint32_t* words);
};

// XRT sends as many bytes as its argument's type has.
template <size_t N> void update(xrt::graph& graph, const char* name, const uint32_t* words) {
  graph.update(name, *reinterpret_cast<const uint32_t(*)[N]>(words));
}

struct Design {
  const char* kernel;
  const char* fingerprint;
  double clock_hz;
  size_t groups;
  // A launch has a multiple of this many events: a round, or an iteration if the host starts the graph.
  size_t unit;
  std::vector<Buffer> buffers;
  std::vector<Port> ports;
  std::vector<Parameter> parameters;
};

} // namespace gaia::board
